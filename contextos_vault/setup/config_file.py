"""A client's config, in JSON or TOML: read whole or refused, and changed in place."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from contextos_vault.errors import InputError
from contextos_vault.setup import json_text
from contextos_vault.storage.reading import UnreadableError, decode, read_bytes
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
            line = json_text.line_of(self._text, keys)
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
        return tomllib.loads(text) if self._is_toml else json_text.parse(text)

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
            yield json_text.changed(self._text, self.values)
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
