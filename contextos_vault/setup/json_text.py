"""Reading JSON strictly, and changing it without rewriting the parts that stay."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_SPACE = re.compile(r"[ \t\r\n]*")
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]|NaN|Infinity')
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | None
    lead: str  # from the comma before it to its value
    start: int
    value: Any
    end: int
    trail: str


def parse(text: str) -> Any:
    """Python would accept NaN, and would drop the first of two equal keys."""
    values = json.loads(text)
    objects: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            objects.append(set())
        elif token[0] == "}":
            objects.pop()
        elif not token[1]:
            raise json.JSONDecodeError(f"{token[0]} is not allowed", text, token.start())
        elif token[2]:
            if (key := json.loads(token[1])) in objects[-1]:
                raise json.JSONDecodeError(f"{token[1]} is there twice", text, token.start())
            objects[-1].add(key)
    return values


def line_of(text: str, keys: tuple[str, ...]) -> int:
    at = _past_space(text, 0)
    for key in keys:
        at = next(member.start for member in _members(text, at) if member.key == key)
    return text.count("\n", 0, at) + 1


def changed(text: str, values: dict[str, Any]) -> str:
    """`text`, with as little altered as will make it hold `values`."""
    text = text if text.strip() else "{}\n"
    indented = re.search(r'\n([ \t]+)"', text)
    style = _Style(text, indented[1] if indented else "  ", "\r\n" if "\r\n" in text else "\n")
    start = _past_space(text, 0)
    old, end = _DECODER.raw_decode(text, start)
    root = _Member(None, "", start, old, end, "")
    return text[:start] + style.spliced(root, values, style.newline) + text[end:]


@dataclass(frozen=True)
class _Style:
    text: str
    indent: str
    newline: str

    def fresh(self, value: Any, margin: str) -> str:
        indent = self.indent if "\n" in margin else None
        return json.dumps(value, ensure_ascii=False, indent=indent).replace("\n", margin)

    def spliced(self, old: _Member, new: Any, margin: str) -> str:
        if old.value == new:
            return self.text[old.start : old.end]
        if not (old.value and new and type(old.value) is type(new) and type(new) in (dict, list)):
            return self.fresh(new, margin)
        members = list(_members(self.text, old.start))
        last = members[-1]
        gap = last.lead[: _past_space(last.lead, 0)]
        if "\n" in gap:
            gap = self.newline + gap.rpartition("\n")[2]
        pieces = []
        for key, value in new.items() if isinstance(new, dict) else ((None, item) for item in new):
            same = (m for m in members if m.key == key and (key is not None or m.value == value))
            if kept := next(same, None):
                members.remove(kept)
                trail = "" if kept is last else kept.trail
                pieces.append(kept.lead + self.spliced(kept, value, gap) + trail)
            else:
                label = "" if key is None else f"{self.fresh(key, '')}: "
                pieces.append(gap + label + self.fresh(value, gap))
        return self.text[old.start] + ",".join(pieces) + last.trail + self.text[old.end - 1]


def _members(text: str, opening: int) -> Iterator[_Member]:
    """Of the object or list, not empty, that opens there."""
    at = opening
    while text[at] not in "}]":
        key, start = None, _past_space(text, at + 1)
        if text[opening] == "{":
            key, end = _DECODER.raw_decode(text, start)
            start = _past_space(text, _past_space(text, end) + 1)
        value, end = _DECODER.raw_decode(text, start)
        lead, at = text[at + 1 : start], _past_space(text, end)
        yield _Member(key, lead, start, value, end, text[end:at])


def _past_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
