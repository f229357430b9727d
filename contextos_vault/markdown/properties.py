"""Read and edit the properties block at the top of a note."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from contextos_vault.errors import RefusedError
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import split_lines

_KEY_LINE = lazy_pattern(r"""[ \t]*["']?([\w-]+)["']?[ \t]*:(.*)""")


@dataclass(frozen=True)
class Properties:
    """Holds a note's properties by lower-cased name, since Obsidian ignores their case.

    When the block does not parse, `error` says why and `values` holds the lines that still make
    sense alone, so that one bad title does not hide a note's date or its `private: true`.
    """

    end: int = 0  # the first line of the body
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    error: yaml_parser.YamlError | None = None
    other_names: Mapping[str, str] = field(default_factory=dict)  # the vault's, for the usual ones

    @property
    def is_plugins_file(self) -> bool:
        """Return whether the note is a board or a drawing, whose end holds its plugin's data."""
        return "kanban-plugin" in self.values or "excalidraw-plugin" in self.values

    def key(self, name: str) -> str:
        """Return the name under which a property stands: the vault's own for it, if it is there."""
        other = self.other_names.get(name, name).lower()
        return other if other in self.values else name

    def value(self, name: str) -> Any:
        """Return a property as it was parsed, or None if it is missing."""
        return self.values.get(self.key(name))

    def text(self, name: str) -> str:
        """Return a single value as text, or "" for a list or a missing property."""
        value = self.value(name)
        return "" if value is None or isinstance(value, list | dict) else str(value).strip()

    def texts(self, name: str) -> list[str]:
        """Return a list property's items. A single value counts as a list of one."""
        return _flatten(self.value(name))

    def date(self, name: str) -> date | None:
        """Return a property as a date, if it is one."""
        return date_value(self.text(name))

    def line(self, name: str) -> int:
        """Return the line on which a property stands, or 0 if it is missing."""
        return self.lines.get(self.key(name), 0)


def read_properties(lines: Sequence[str]) -> Properties:
    """Parse the properties block of a note's lines. This never fails."""
    if not lines or lines[0].rstrip() != "---":
        return Properties()
    close = next((n for n in range(1, len(lines)) if lines[n].rstrip() == "---"), None)
    if close is None:
        return Properties()
    try:
        values, key_lines = yaml_parser.load_lines(lines[1:close])
        if not isinstance(values, dict | None):
            raise yaml_parser.YamlError("it is not a set of `name: value` lines", 0)
    except yaml_parser.YamlError as error:
        return _salvage(lines, close, yaml_parser.YamlError(str(error), error.line + 1))
    return Properties(
        end=close + 1,
        values={key.lower(): value for key, value in (values or {}).items()},
        lines={key.lower(): number + 1 for key, number in key_lines.items()},
    )


def set_property(text: str, name: str, value: str | float | list[str]) -> str:
    """Return the text with one single-line property set, and all else left as it is.

    The result is read back, and the edit is refused if any other value has changed.
    """
    lines = split_lines(text)
    properties = read_properties(lines)
    if properties.error:
        raise RefusedError(
            "frontmatter-invalid", f"its properties do not parse: {properties.error}"
        )
    splice, written = Splice(text), yaml_parser.one_line(value)
    if not properties.end:
        splice.insert(0, ["---", f"{name}: {written}", "---"])
        return splice.text()
    document = yaml_parser.load("\n".join(lines[1 : properties.end - 1]))
    entry = next((e for key, e in document.entries.items() if key.lower() == name.lower()), None)
    if entry is None:
        splice.insert(properties.end - 1, [f"{name}: {written}"])
    else:
        (row, start), (last_row, end) = entry.value_start, entry.value_end
        if last_row != row:
            raise _not_plain(name)
        line = lines[row + 1]
        if entry.quote in ("'", '"') and written == value:
            written = f"{entry.quote}{value}{entry.quote}"
        gap = " " if start == end else ""
        splice.set(row + 1, line[:start] + gap + written + line[end:])
    result = splice.text()
    after = read_properties(split_lines(result))
    if after.error or after.values != {**properties.values, name.lower(): value}:
        raise _not_plain(name)
    return result


def add_to_list(text: str, name: str, value: str) -> str:
    """Return `text` with one more item in a list property, whichever way the list is written."""
    lines = split_lines(text)
    properties = read_properties(lines)
    wanted, end = [*properties.texts(name), value], properties.line(name) + 1
    while name in properties.values and lines[end].lstrip().startswith("- "):
        end += 1
    if end == properties.line(name) + 1:
        return set_property(text, name, wanted)
    splice = Splice(text)
    splice.insert(end, [f"{lines[end - 1].partition('-')[0]}- {yaml_parser.one_line(value)}"])
    if read_properties(split_lines(splice.text())).texts(name) != wanted:
        raise _not_plain(name)
    return splice.text()


def _not_plain(name: str) -> RefusedError:
    return RefusedError("frontmatter-layout", f"`{name}` is not a plain one-line property")


def _flatten(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _flatten(item)]
    return [] if value is None or isinstance(value, dict) else [str(value).strip()]


def _salvage(lines: Sequence[str], close: int, error: yaml_parser.YamlError) -> Properties:
    """Read each property of a block that does not parse as a whole, by itself."""
    values: dict[str, Any] = {}
    numbers: dict[str, int] = {}
    for number in range(1, min(close, 200)):
        match = _KEY_LINE.match(lines[number])
        if not match or (key := match[1].lower()) in values:
            continue
        stop = number + 1
        while stop < close and lines[stop].lstrip().startswith("- "):
            stop += 1
        try:
            values[key] = yaml_parser.load("\n".join([match[2], *lines[number + 1 : stop]])).value
        except yaml_parser.YamlError:
            values[key] = match[2].strip()
        if isinstance(values[key], dict):
            values[key] = match[2].strip()
        numbers[key] = number
    return Properties(close + 1, values, numbers, error)
