"""A client's config, in JSON or TOML: read whole or refused, and changed in place."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from contextos_vault.errors import InputError
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.storage.user_files import Replacement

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


_MAX_BYTES = 200_000_000  # Claude Code keeps its history in its config


class BadConfigError(InputError):
    def __init__(self, file: Path, line: int, cause: str, fix: str) -> None:
        self.problem = f"{file}{f', line {line}' if line else ''}: {cause}."
        self.fix = fix
        super().__init__("client-config", f"{self.problem} Nothing was written. {fix}")


class ConfigFile:
    """Change `values`, then ask for the `replacement`."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._is_toml = file.suffix == ".toml"
        try:
            self.data = read_bytes(file, _MAX_BYTES) if file.exists() else None
            decoded = decode(self.data or b"")
        except (UnreadableError, OSError) as error:
            cause = f"It cannot be read: {error}"
            raise BadConfigError(file, 0, cause, "Then try again.") from None
        self._text, self.has_mark = decoded.text, bool(decoded.mark)
        try:
            self._original = self._parsed(self._text)
        except (ValueError, RecursionError) as error:
            raise self._unparsable(error) from None
        self.values = deepcopy(self._original)
        self.part(dict)

    def part(self, shape: type, *keys: str) -> Any:
        """What stands under those keys, or an empty one that is not yet in `values`."""
        found = self.part(dict, *keys[:-1]).get(keys[-1], shape()) if keys else self.values
        if isinstance(found, shape):
            return found
        what = f"`{'.'.join(keys)}`" if keys else "The whole file"
        wanted = "a list in [ ]" if shape is list else "a set of names and values in { }"
        if self._is_toml:
            lines = enumerate(self._text.split("\n"), 1)
            line = next((n for n, text in lines if keys[-1] in text.partition("#")[0]), 0)
        else:
            line = line_of(self._text, keys)
        cause = f"{what} must be {'a table' if self._is_toml else wanted}"
        raise BadConfigError(self.file, line, cause, "Correct or remove it, then try again.")

    def replacement(self, *, drop_mark: bool = False) -> Replacement | None:
        """Always plain UTF-8, which is what the clients read."""
        if self.values == self._original:
            needed = drop_mark and self.has_mark
            return Replacement(self.file, self.data, self._text.encode()) if needed else None
        for text in self._texts():
            with suppress(ValueError):
                if _filled(self._parsed(text)) == _filled(self.values):
                    return Replacement(self.file, self.data, text.encode())
        cause = "It is laid out in a way that cannot be changed safely"
        fix = "Give each server a section of its own, then try again."
        raise BadConfigError(self.file, 0, cause, fix)

    def _parsed(self, text: str) -> Any:
        if not text.strip():
            return {}
        return tomllib.loads(text) if self._is_toml else parse(text)

    def _unparsable(self, error: Exception) -> BadConfigError:
        """Never quotes the line, which may hold a key."""
        fix = "Correct that line in a text editor, then try again."
        if not isinstance(error, json.JSONDecodeError):
            cause, _, place = str(error).partition(" (at ")
            number = re.match(r"line (\d+)", place)
            line = int(number[1]) if number else len(self._text.splitlines()) if place else 0
            kind = "TOML" if self._is_toml else "JSON"
            return BadConfigError(self.file, line, f"It is not valid {kind}: {cause}", fix)
        before, rest = self._text[: error.pos].rstrip(), self._text[error.pos :]
        cause, line = error.msg.removesuffix(" at"), error.lineno
        if rest.startswith(("//", "/*", "#")):
            cause, fix = "it has a comment", "Remove the comment, then try again."
        elif re.match(r",\s*[]}]", before[-1:] + rest) or re.match(r",\s*[]}]", rest):
            line = line if rest[0] == "," else before.count("\n") + 1
            cause, fix = "no entry follows the last comma", "Remove that comma, then try again."
        elif rest.startswith(("“", "”", "„", "'")):
            fix = 'Use straight double quotes ("), then try again.'
        elif "escape" in cause:
            fix = "Write each \\ in a path as \\\\, then try again."
        elif cause.endswith("twice"):
            fix = "Merge the two into one, then try again."
        return BadConfigError(self.file, line, f"It is not plain JSON: {cause}", fix)

    def _texts(self) -> Iterator[str]:
        if not self._is_toml:
            yield changed(self._text, self.values)
            return
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        is_crlf = 0 < self._text.count("\r\n") == self._text.count("\n")
        text, newline = (
            (self._text.replace("\r\n", "\n"), "\r\n") if is_crlf else (self._text, "\n")
        )
        # At the end if it can be: tomlkit would put it between a comment and the next table.
        gap = "" if not text.strip() else "\n" if text.endswith("\n") else "\n\n"
        added = tomlkit.dumps(_added(self._original, self.values))
        yield (text + gap + added).replace("\n", newline)
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(text)
            _update(document, self._original, self.values)
            yield _with_comments(text, tomlkit.dumps(document)).replace("\n", newline)


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    """A TOML table that was only implied goes with its last entry."""
    return {key: value for key, value in values.items() if value != {}}


def _added(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _added(old[key], value) if key in old else value
        for key, value in new.items()
        if key not in old or (old[key] != value and type(old[key]) is type(value) is dict)
    }


def _update(table: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if type(old.get(key)) is type(value) is dict:
            _update(table[key], old[key], value)
        elif old.get(key) != value:
            table[key] = value


def _with_comments(old: str, new: str) -> str:
    """tomlkit removes, with a table, the comments between it and the next one."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines = []
    for tag, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        lines += after[c:d]
        lines += [line for line in before[a:b] if tag != "equal" and line.lstrip()[:1] == "#"]
    return "".join(lines)
