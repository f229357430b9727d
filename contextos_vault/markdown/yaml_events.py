"""YAML 1.2 values from PyYAML's event parser.

Its own loaders follow 1.1 (`no` is false, `12:30` is 750) and recurse without limit.
"""

import re
from bisect import bisect_right
from typing import Any

import yaml

from contextos_vault.markdown.yaml_parser import Document, Entry, Position, YamlError, plain_value

MAX_DEPTH = 32
MAX_VALUES = 50_000  # with aliases expanded

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_document(text: str) -> Document:
    reader = _Reader(text)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        line = reader.position(mark)[0] if mark else 0
        raise YamlError(str(error.problem), min(line, text.rstrip("\n").count("\n"))) from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlError("it holds a control character", 0) from None


class _Reader:
    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, Loader=_LOADER)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._end: Any = None  # of the value read last
        self._result = Document()

    def position(self, mark: Any) -> Position:
        # From the offset, since YAML also counts U+2028 and U+0085 as line ends.
        line = bisect_right(self._line_starts, mark.index) - 1
        return line, mark.index - self._line_starts[line]

    def document(self) -> Document:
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
        mapping: dict[str, Any] = {}
        while not isinstance(key_event := next(self._events), yaml.MappingEndEvent):
            key = str(self._value(key_event, depth + 1))
            if key in mapping:
                raise self._error(f'"{key}" appears twice', key_event)
            event = next(self._events)
            mapping[key] = self._value(event, depth + 1)
            if depth == 0:
                self._result.entries[key] = Entry(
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
