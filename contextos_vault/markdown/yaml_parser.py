"""YAML as Obsidian reads it: version 1.2 scalars, no repeated keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from contextos_vault.markdown.lazy import lazy_pattern

MAX_CHARACTERS = 256_000

_FEW_LINES = 200
_SIMPLE_LINE = lazy_pattern(
    r"(?:(?:([A-Za-z][A-Za-z0-9_-]*+):|( *+)-)"
    r"""(?: ++(?:(\w(?:[^:#]++|:(?=\S)|(?<! )#)*+)|"([^"\\]*+)"))?)? *+"""
)
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = lazy_pattern(r"[-+]?[0-9]{1,100}")
_RADIX = lazy_pattern(r"0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100}")
_FLOAT = lazy_pattern(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")

Position = tuple[int, int]


class YamlError(ValueError):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


@dataclass(frozen=True)
class Entry:
    """Where a top-level key and its value stand."""

    line: int
    value_start: Position
    value_end: Position
    quote: str


@dataclass
class Document:
    value: Any = None
    entries: dict[str, Entry] = field(default_factory=dict)


def load(text: str) -> Document:
    """Parse `text`, whose lines end in a bare newline."""
    if len(text) > MAX_CHARACTERS:
        raise YamlError(f"longer than the limit of {MAX_CHARACTERS:,} characters", 0)
    from contextos_vault.markdown.yaml_events import read_document

    return read_document(text)


def load_simple(lines: Sequence[str]) -> dict[str, tuple[int, Any]] | None:
    """Each key's line and value, if there are only plain keys, values and lists, as in most notes.

    None leaves it to `load`, which gives the same more slowly.
    """
    found: dict[str, tuple[int, Any]] = {}
    open_key, indent = None, None
    for number, line in enumerate(lines if len(lines) <= _FEW_LINES else ["?"]):
        match = _SIMPLE_LINE.fullmatch(line) if line.isprintable() and len(line) < 500 else None
        if not match:
            return None
        key, spaces, plain, quoted = match.groups()
        value = plain_value((plain or "").rstrip(" ")) if quoted is None else quoted
        if key:
            if key in found or key in _CONSTANTS:
                return None
            found[key] = number, value
            open_key, indent = (key if plain is None and quoted is None else None), None
        elif spaces is not None:
            if not open_key or indent not in (None, spaces):
                return None
            if indent is None:
                found[open_key], indent = (found[open_key][0], []), spaces
            found[open_key][1].append(value)
    return found


def one_line(value: str | bool | list[str]) -> str:
    """`value` as YAML that reads back the same."""
    if isinstance(value, bool):
        return str(value).lower()
    return _scalar(value) if isinstance(value, str) else f"[{', '.join(map(_scalar, value))}]"


def _scalar(text: str) -> str:
    if re.fullmatch(r"\w[\w .@/+-]*(?<! )", text) and isinstance(plain_value(text), str):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def plain_value(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text[0].isalpha():
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _RADIX.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text
