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
_CORRECT_THE_LINE = "Correct that line in a text editor, then try again."


class BadConfigError(InputError):
    """Says what is wrong with a client's config, on which line if that is known, and what to do."""

    def __init__(self, file: Path, line: int, cause: str, fix: str) -> None:
        self.problem = f"{file}, line {line}: {cause}." if line else f"{file}: {cause}."
        self.fix = fix
        super().__init__("client-config", f"{self.problem} Nothing was written. {fix}")


class ConfigFile:
    """Holds a config's values. Change `values`, and then ask for the `replacement`."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._is_toml = file.suffix == ".toml"
        try:
            self.data = read_bytes(file, _MAX_BYTES) if file.exists() else None
            decoded = decode(self.data or b"")
        except (UnreadableError, OSError) as error:
            cause = f"It cannot be read: {error}"
            raise BadConfigError(file, 0, cause, "Then try again.") from None
        self._text = decoded.text
        self.has_bom = bool(decoded.mark)
        try:
            self._original = self._parse(self._text)
        except (ValueError, RecursionError) as error:
            raise self._parse_error(error) from None
        self.values = deepcopy(self._original)
        self.get(dict)

    def get(self, expected_type: type, *keys: str) -> Any:
        """Return the dict or list under those keys, or raise if something else is there.

        If they are absent, return an empty one that is not part of `values`.
        """
        value = self.get(dict, *keys[:-1]).get(keys[-1], expected_type()) if keys else self.values
        if isinstance(value, expected_type):
            return value
        if self._is_toml:
            expected = "a table"
            lines = enumerate(self._text.split("\n"), 1)
            line = next((number for number, text in lines if keys[-1] in text.partition("#")[0]), 0)
        else:
            expected = (
                "a list in [ ]" if expected_type is list else "a set of names and values in { }"
            )
            line = _line_of(self._text, f'"{keys[-1]}"') if keys else 1
        subject = f"`{'.'.join(keys)}`" if keys else "The whole file"
        cause = f"{subject} must be {expected}"
        raise BadConfigError(self.file, line, cause, "Correct or remove it, then try again.")

    def replacement(self, *, drop_bom: bool = False) -> Replacement | None:
        """Return the write that stores `values` as plain UTF-8, or None if nothing has changed.

        The new text must read back as `values`. With `drop_bom`, a byte-order mark is a change.
        """
        if self.values == self._original:
            if drop_bom and self.has_bom:
                return Replacement(self.file, self.data, self._text.encode())
            return None
        for text in self._candidate_texts():
            with suppress(ValueError):
                if _without_empty_tables(self._parse(text)) == _without_empty_tables(self.values):
                    return Replacement(self.file, self.data, text.encode())
        cause = "It is laid out in a way that cannot be changed safely"
        fix = "Give each server a section of its own, then try again."
        raise BadConfigError(self.file, 0, cause, fix)

    def _parse(self, text: str) -> Any:
        if not text.strip():
            return {}
        return tomllib.loads(text) if self._is_toml else parse_json(text)

    def _parse_error(self, error: Exception) -> BadConfigError:
        """Return the error for a file that does not parse. No line is quoted: it may be secret."""
        fix = _CORRECT_THE_LINE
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
            if number := re.match(r"line (\d+)", place):
                line = int(number[1])
            else:  # tomllib also says "at end of document"
                line = len(self._text.splitlines()) if place else 0
            kind = "TOML" if self._is_toml else "JSON"
            return BadConfigError(self.file, line, f"It is not valid {kind}: {cause}", fix)
        return self._json_error(error)

    def _json_error(self, error: json.JSONDecodeError) -> BadConfigError:
        """Return the error for bad JSON, with advice for the usual mistakes."""
        before, rest = self._text[: error.pos].rstrip(), self._text[error.pos :]
        line = error.lineno
        cause = error.msg.removesuffix(" at")
        fix = _CORRECT_THE_LINE
        if rest.startswith(("//", "/*", "#")):
            cause = "it has a comment"
            fix = "Remove the comment, then try again."
        elif re.match(r",\s*[]}]", before[-1:] + rest) or re.match(r",\s*[]}]", rest):
            line = line if rest[0] == "," else before.count("\n") + 1
            cause = "no entry follows the last comma"
            fix = "Remove that comma, then try again."
        elif rest.startswith(("“", "”", "„", "'")):
            fix = 'Use straight double quotes ("), then try again.'
        elif "escape" in cause:
            fix = "Write each \\ in a path as \\\\, then try again."
        return BadConfigError(self.file, line, f"It is not plain JSON: {cause}", fix)

    def _candidate_texts(self) -> Iterator[str]:
        """Yield the texts that may hold `values`, the least invasive first."""
        if not self._is_toml:
            yield format_json(self.values, like=self._text)
            return
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        is_crlf = 0 < self._text.count("\r\n") == self._text.count("\n")
        newline = "\r\n" if is_crlf else "\n"
        text = self._text.replace(newline, "\n")
        # Appending is tried first: tomlkit would put a new table between a comment and its table.
        gap = ""
        if text.strip():
            gap = "\n" if text.endswith("\n") else "\n\n"
        added = tomlkit.dumps(_additions(self._original, self.values))
        yield (text + gap + added).replace("\n", newline)
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(text)
            _update_table(document, self._original, self.values)
            yield _restore_comments(text, tomlkit.dumps(document)).replace("\n", newline)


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


def _without_empty_tables(values: dict[str, Any]) -> dict[str, Any]:
    """Drop empty tables, since a TOML table that is only implied goes with its last entry."""
    return {key: value for key, value in values.items() if value != {}}


def _additions(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of `new` that `old` lacks, at any depth."""
    return {
        key: _additions(old[key], value) if key in old else value
        for key, value in new.items()
        if key not in old or (old[key] != value and type(old[key]) is type(value) is dict)
    }


def _update_table(table: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Make in a tomlkit table the changes that lead from `old` to `new`."""
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if type(old.get(key)) is type(value) is dict:
            _update_table(table[key], old[key], value)
        elif old.get(key) != value:
            table[key] = value


def _restore_comments(old: str, new: str) -> str:
    """Return `new` with the comment lines that it has lost since `old`.

    tomlkit removes, with a table, the comments between it and the next one.
    """
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines = []
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        lines += after[new_start:new_end]
        if tag != "equal":
            lines += [line for line in before[old_start:old_end] if line.lstrip().startswith("#")]
    return "".join(lines)
