"""Read a client's JSON or TOML config whole, and write it back with only our values changed."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

from contextos_vault.errors import InputError
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.storage.user_files import Replacement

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
            line = _line_of(self._text, f'"{keys[-1]}"') if keys else 1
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
        return tomllib.loads(text) if self._is_toml else parse_json(text)

    def _unparsable(self, error: Exception) -> BadConfigError:
        """Never quotes the line, which may hold a key."""
        fix = "Correct that line in a text editor, then try again."
        if isinstance(error, _DuplicateKeyError):
            key = json.dumps(str(error), ensure_ascii=False)
            cause = f"It is not plain JSON: {key} is there twice"
            fix = "Merge the two into one, then try again."
            return BadConfigError(self.file, _line_of(self._text, key, count=2), cause, fix)
        if isinstance(error, _NonFiniteError):
            cause = f"It is not plain JSON: {error} is not allowed"
            return BadConfigError(self.file, _line_of(self._text, str(error)), cause, fix)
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
        return BadConfigError(self.file, line, f"It is not plain JSON: {cause}", fix)

    def _texts(self) -> Iterator[str]:
        if not self._is_toml:
            yield format_json(self.values, like=self._text)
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


@dataclass(frozen=True)
class _Decimal:
    """Holds a JSON number with a fraction or an exponent as written. A float could round it."""

    text: str

    def __str__(self) -> str:
        return self.text


class _DuplicateKeyError(ValueError):
    """Names a key that one JSON object has twice."""


class _NonFiniteError(ValueError):
    """Names a NaN or an Infinity, which Python accepts and JSON does not."""


def parse_json(text: str) -> Any:
    """Parse JSON strictly, so that writing it back loses no value."""
    return json.loads(
        text, object_pairs_hook=_unique_keys, parse_float=_Decimal, parse_constant=_reject_constant
    )


def format_json(values: Any, like: str) -> str:
    """Return what `parse_json` gave as text, with the indentation and line ends of `like`."""
    indented = re.search(r'\n([ \t]+)"', like)
    # `json.dumps` cannot write a number from its text, so each goes through as a marked string.
    marker = uuid4().hex
    text = json.dumps(
        values,
        ensure_ascii=False,
        indent=indented[1] if indented else 2,
        default=lambda number: f"{marker}{number}",
    )
    text = re.sub(f'"{marker}([^"]+)"', r"\1", text)
    # Half of an emoji, as in a history entry that was cut short, can only be written as an escape.
    text = text.encode(errors="backslashreplace").decode()
    if like.endswith("\n") or not like.strip():
        text += "\n"
    return text.replace("\n", "\r\n") if "\r\n" in like else text


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, and raise where Python would drop the first of two equal keys."""
    values = {}
    for key, value in pairs:
        if key in values:
            raise _DuplicateKeyError(key)
        values[key] = value
    return values


def _reject_constant(name: str) -> NoReturn:
    raise _NonFiniteError(name)


def _line_of(text: str, token: str, count: int = 1) -> int:
    """Return the last line with the token if the text has it `count` times, or else 0."""
    if text.count(token) != count:
        return 0
    return text.count("\n", 0, text.rindex(token)) + 1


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
