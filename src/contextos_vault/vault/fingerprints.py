"""Short codes by which a line is known again, after a sync or after Obsidian renamed a link."""

import hashlib
import re
import string

from contextos_vault.notes.tags import without_tags
from contextos_vault.notes.text import fold, without_block_id, without_prefix

SHAPE_LENGTH = 7

_DIGITS = string.digits + string.ascii_letters
_DESTINATION = re.compile(r"(?<=\[\[)[^\[\]]*(?=\]\])|(?<=\]\()(?!\w+:)[^()]*(?=\))")


def fingerprint(line: str, state: str = "") -> str:
    """The line's shape, which ignores link targets, then a check that does not.

    Bullets, checkboxes, tags, block ids, letter case and spacing count in neither.
    """
    text = state + fold(without_tags(without_block_id(without_prefix(line))))
    return digest(without_destinations(text), SHAPE_LENGTH) + digest(text, 2)


def without_destinations(line: str) -> str:
    return _DESTINATION.sub("", line)


def digest(text: str, length: int) -> str:
    data = hashlib.sha256(text.encode(errors="replace")).digest()
    return "".join(_DIGITS[byte % len(_DIGITS)] for byte in data[:length])
