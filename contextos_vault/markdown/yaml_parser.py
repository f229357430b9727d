"""Read and write YAML as Obsidian does: with version 1.2 scalars, and no repeated keys.

Only PyYAML's event parser is used. Its loaders follow version 1.1, where `no` is false and `12:30`
is 750. They also give no positions, and recurse without limit.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from contextos_vault.markdown.lazy import lazy_pattern

MAX_CHARACTERS = 256_000
MAX_DEPTH = 32
MAX_VALUES = 50_000  # with aliases expanded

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
    """Says why a text is not valid YAML, and on which line, counted from 0."""

    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


@dataclass(frozen=True)
class KeyPosition:
    """Holds where a top-level key and its value stand, and the value's quote mark."""

    line: int
    value_start: Position
    value_end: Position
    quote: str


@dataclass
class Document:
    """Holds a parsed value, and the position of each top-level key."""

    value: Any = None
    entries: dict[str, KeyPosition] = field(default_factory=dict)


def load(text: str) -> Document:
    """Parse `text`, whose lines end in a bare newline."""
    if len(text) > MAX_CHARACTERS:
        raise YamlError(f"longer than the limit of {MAX_CHARACTERS:,} characters", 0)

    import yaml  # on use, since `load_simple` spares most commands this import

    reader = _EventReader(text)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        line = reader.position(mark)[0] if mark else 0
        raise YamlError(str(error.problem), min(line, text.rstrip("\n").count("\n"))) from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlError("it holds a control character", 0) from None


def load_lines(lines: Sequence[str]) -> tuple[Any, dict[str, int]]:
    """Parse lines of YAML, and return their value and the line of each top-level key."""
    if simple := load_simple(lines):
        values = {key: value for key, (_, value) in simple.items()}
        return values, {key: number for key, (number, _) in simple.items()}
    if simple is not None:
        return None, {}
    document = load("\n".join(lines))
    return document.value, {key: entry.line for key, entry in document.entries.items()}


def load_simple(lines: Sequence[str]) -> dict[str, tuple[int, Any]] | None:
    """Return each key's line and value, if the lines are plain keys, values and lists.

    It returns None for anything else, which `load` must parse. Without this short cut, `validate`
    with an empty cache takes 14% longer.
    """
    found: dict[str, tuple[int, Any]] = {}
    open_key, indent = None, None
    if len(lines) > _FEW_LINES:
        return None
    for number, line in enumerate(lines):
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


def one_line(value: str | float | list[str]) -> str:
    """Return a value as one line of YAML that reads back the same."""
    if isinstance(value, int | float):  # a bool is one too
        return str(value).lower()
    return _scalar(value) if isinstance(value, str) else f"[{', '.join(map(_scalar, value))}]"


def _scalar(text: str) -> str:
    if re.fullmatch(r"\w[\w .@/+-]*(?<! )", text) and isinstance(plain_value(text), str):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def plain_value(text: str) -> Any:
    """Convert an unquoted scalar to None, a boolean, a number or a string."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text[0].isalpha():
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _RADIX.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text


class _EventReader:
    """Builds a `Document` from PyYAML's events, within limits of depth and size."""

    def __init__(self, text: str) -> None:
        import yaml

        self._events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._end: Any = None  # of the value read last
        self._result = Document()

    def position(self, mark: Any) -> Position:
        """Return the line and column of one of PyYAML's marks."""
        # From the offset, since YAML also counts U+2028 and U+0085 as line ends.
        line = bisect_right(self._line_starts, mark.index) - 1
        return line, mark.index - self._line_starts[line]

    def document(self) -> Document:
        """Read all events, which must form a single document."""
        import yaml

        documents = 0
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                documents += 1
                if documents > 1:
                    raise self._error("it holds more than one document", event)
            elif isinstance(event, yaml.NodeEvent):
                self._result.value = self._value(event, 0)
        return self._result

    def _value(self, event: Any, depth: int) -> Any:
        import yaml

        if depth > MAX_DEPTH:
            raise self._error(f"nested deeper than the limit of {MAX_DEPTH}", event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(f'"*{event.anchor}" needs quotes', event)
            value, size = self._anchors[event.anchor]
            self._grow(size, event)
            self._end = event.end_mark
            return value
        size_before = self._size
        self._grow(1, event)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else plain_value(event.value)
            self._end = event.end_mark
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, depth + 1))
            self._end = item.end_mark
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        import yaml

        mapping: dict[str, Any] = {}
        while not isinstance(key_event := next(self._events), yaml.MappingEndEvent):
            key = str(self._value(key_event, depth + 1))
            if key in mapping:
                raise self._error(f'"{key}" appears twice', key_event)
            event = next(self._events)
            mapping[key] = self._value(event, depth + 1)
            if depth == 0:
                self._result.entries[key] = KeyPosition(
                    line=self.position(key_event.start_mark)[0],
                    value_start=self.position(event.start_mark),
                    value_end=self.position(self._end),
                    quote=getattr(event, "style", None) or "",
                )
        self._end = key_event.end_mark
        return mapping

    def _grow(self, values: int, event: Any) -> None:
        self._size += values
        if self._size > MAX_VALUES:
            raise self._error(f"more values than the limit of {MAX_VALUES:,}", event)

    def _error(self, problem: str, event: Any) -> YamlError:
        return YamlError(problem, self.position(event.start_mark)[0])
