"""Short codes by which a line is known again after small changes to its markup."""

import hashlib
import re
import string

from contextos_vault.notes.tags import without_tags
from contextos_vault.notes.text import fold, plain, prefix_of, without_block_id

_LENGTH = 7
_DIGITS = string.digits + string.ascii_letters
_DESTINATION = re.compile(r"(?<=\[\[)[^\[\]]*(?=\]\])|(?<=\]\()(?!\w+:)[^()]*(?=\))")


def fingerprint(line: str) -> str:
    """Of what the line says. Bullets, tags, block ids, emphasis and letter case do not count."""
    prefix = prefix_of(line)
    text = without_tags(without_block_id(line[prefix.end() :]))
    ticked = "x " if prefix["box"] in ("x", "X") else ""
    return digest(ticked + fold(plain(with_bare_links(text))), _LENGTH)


def with_bare_links(line: str) -> str:
    """Each link reduced to its label or its note's name, which distillation's redirects keep."""

    def bare(match: re.Match[str]) -> str:
        if "|" in match[0]:
            return fold(match[0].partition("|")[2])
        name = fold(match[0].partition("#")[0].rpartition("/")[2].strip(" <>"))
        name = name.removesuffix(".md").replace("%20", " ")
        return "" if name in ("_context", "_log") else name

    return _DESTINATION.sub(bare, line)


def without_destinations(line: str) -> str:
    return _DESTINATION.sub("", line)


def digest(text: str, length: int) -> str:
    data = hashlib.sha256(text.encode(errors="replace")).digest()
    return "".join(_DIGITS[byte % len(_DIGITS)] for byte in data[:length])
