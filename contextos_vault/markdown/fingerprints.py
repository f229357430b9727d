"""Compute short codes by which a line is recognised after small changes to its markup.

These codes are stored in users' vaults, so they must never change.
"""

import hashlib
import re
import string
from collections.abc import Sequence
from functools import lru_cache

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import fold, plain, prefix_of, without_spaced_block_id

_LENGTH = 7
_PATH_LENGTH = 5
_DIGIT_OF_BYTE = ((string.digits + string.ascii_letters) * 5)[:256].encode()
_DESTINATION = lazy_pattern(r"(?<=\[\[)[^\[\]]*(?=\]\])|(?<=\]\()(?!\w+:)[^()]*(?=\))")


@lru_cache(maxsize=4096)  # headings and generated lines recur in every journal
def fingerprint(line: str) -> str:
    """Return a code for a line's words, ignoring bullets, tags, block ids, emphasis and case."""
    prefix = prefix_of(line)
    text = line[prefix.end() :]
    text = without_spaced_block_id(text) if "^" in text else text
    text = without_tags(text) if "#" in text else " ".join(text.split())
    ticked = "x " if prefix["box"] in ("x", "X") else ""
    return digest(ticked + fold(plain(with_bare_links(text))), _LENGTH)


def with_bare_links(line: str) -> str:
    """Reduce each link to its label or its note's name, which survive a redirect."""
    return _DESTINATION.sub(_bare, line) if "]" in line else line


def without_destinations(line: str) -> str:
    """Return a line with the destination of each internal link removed."""
    return _DESTINATION.sub("", line) if "]" in line else line


def _bare(match: re.Match[str]) -> str:
    if "|" in match[0]:
        return fold(match[0].partition("|")[2])
    name = fold(match[0].partition("#")[0].rpartition("/")[2].strip(" <>"))
    name = name.removesuffix(".md").replace("%20", " ")
    return "" if name in ("_context", "_log") else name


@lru_cache(maxsize=50_000)
def path_code(path: str) -> str:
    """Return a short code for a path, whatever its letter case."""
    return digest(fold(path), _PATH_LENGTH)


def lines_code(lines: Sequence[str]) -> str:
    """Return a code for a whole note, whatever its line ends."""
    return digest("\n".join(lines), 8)


def digest(text: str, length: int) -> str:
    """Return a hash of a text, as `length` letters and digits."""
    data = hashlib.sha256(text.encode(errors="replace")).digest()
    return data[:length].translate(_DIGIT_OF_BYTE).decode()
