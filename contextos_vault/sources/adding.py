"""Add a source to a vault's settings or remove it, after checking that it can be read."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message, join_messages, restore_commands
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import LINE_END, fold, split_lines
from contextos_vault.sources import external_sources
from contextos_vault.sources.configured import (
    Source,
    SourceResult,
    fetch,
    is_address,
    mask_address,
    require_read,
)
from contextos_vault.sources.formats import build_request
from contextos_vault.sources.items import Reading, SourceKind
from contextos_vault.sources.listing import SourceStatus
from contextos_vault.storage.quoting import command_line
from contextos_vault.vault.settings import FORMAT_WITHOUT_LAYOUT, SourceEntry, read_settings
from contextos_vault.vault.snapshot import Snapshot

_NAME = re.compile(r"\w[\w .-]{0,59}(?<! )")


def source_at(snapshot: Snapshot, location: str, options: SourceEntry) -> Source:
    """Return an unnamed source for a path or web address that the user gave.

    A relative path starts from the working folder, or failing that from the vault.
    """
    if is_address(location):
        return Source("", options, False, location.strip())
    path = Path(os.path.expanduser(location))  # noqa: PTH111
    if not os.path.lexists(path) and os.path.lexists(snapshot.root / path):
        path = snapshot.root / path
    real = Path(os.path.realpath(path))
    # Settings would turn a plain Obsidian vault into one that every validation rule applies to.
    in_vault = real.is_relative_to(snapshot.root) and snapshot.layout.is_contextos
    recorded_path = real.relative_to(snapshot.root).as_posix() if in_vault else str(real)
    return Source("", replace(options, path=recorded_path), in_vault)


def trial_read(snapshot: Snapshot, source: Source, *, keep_copy: bool) -> tuple[Source, Reading]:
    """Read the source once, and return it with its kind filled in. Raise if it cannot be read."""
    today = snapshot.today
    request = build_request(snapshot.settings, today, today, today)
    fetched = fetch(snapshot, source, request, keep_copy=keep_copy)
    reading = require_read(fetched)
    entry = source.entry
    if entry.bodies and fetched.kind is not SourceKind.MAIL:
        raise _unsuited_option(Hint.TERMINAL_ONLY.of(" (--bodies)"), "mail")
    if (entry.columns or entry.done_statuses) and fetched.kind is not SourceKind.TRACKER:
        option = Hint.TERMINAL_ONLY.of(" (--column)" if entry.columns else " (--done-status)")
        raise _unsuited_option(option, "a tracker's CSV")
    return replace(source, entry=replace(entry, kind=str(fetched.kind))), reading


def _unsuited_option(name: str, kind: str) -> InputError:
    message = Message("That option", name, f" is for {kind} only. Leave it out.")
    return InputError("bad-option", message)


def with_unique_name(source: Source, name: str | None, others: Sequence[Source]) -> Source:
    """Return the source under `name`, or named after its kind. Raise if it is a duplicate."""
    for other in others:
        if (other.url, fold(other.entry.path)) == (source.url, fold(source.entry.path)):
            raise InputError(
                "source-exists",
                f'That is already the source "{other.name}". '
                "To change its options, remove it and add it again.",
            )
    taken = {fold(other.name) for other in others}
    if name is None:
        return replace(source, name=_first_free_name(str(source.kind), taken))
    if not _NAME.fullmatch(name):
        message = "A source's name has up to 60 letters, digits, spaces, dots and dashes."
        raise InputError("bad-name", f"{message} Choose another.")
    if fold(name) in taken:
        raise InputError("source-exists", f'There is a source "{name}". Choose another name.')
    return replace(source, name=name)


def find_source(name: str, sources: Sequence[Source]) -> Source | None:
    """Return the source of that name, preferring one that matches in letter case too."""
    exact = (source for source in sources if source.name == name)
    alike = (source for source in sources if fold(source.name) == fold(name))
    return next(exact, None) or next(alike, None)


def no_such_source(
    name: str, sources: Sequence[Source], failures: Sequence[SourceResult], what: str = "source"
) -> InputError:
    """Return the error for an unknown name, with a suggestion or the reason that none is known."""
    shown = mask_address(name) if is_address(name) else name
    hint = did_you_mean(name, (source.name for source in sources))
    advice = f" {failures[0].problem}" if failures else Hint.LIST_SOURCES
    return InputError("no-source", Message(f'There is no {what} "{shown}".{hint}', advice))


def added_message(source: Source, reading: Reading, dry_run: bool) -> str:
    """Return the message that tells the user what was added, and anything wrong with it."""
    done = "Would add" if dry_run else "Added"
    lines = [f'{done} {source.where} as "{source.name}": {source.kind} ({reading.format}).']
    if not source.in_vault:
        lines.append(f"It is for this computer only, in {external_sources.sources_file()}.")
        remove = Hint.REMOVE_SOURCE.of(command_line([source.name]))
        lines.append(Message("To take it out again, use ", remove, "."))
    status = SourceStatus(
        SourceResult(source.name, source.kind, reading), source.where, reading.request.today
    )
    return join_messages("\n", [*lines, *map(restore_commands, status.remarks)])


def _first_free_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, or else the first of `name-2`, `name-3` and so on that is not taken."""
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def add_source(draft: Draft, name: str, entry: SourceEntry) -> None:
    """Add an entry under `sources` in the vault's settings."""
    text = draft.open(draft.snapshot.layout.settings, f"format: {FORMAT_WITHOUT_LAYOUT}\n").text
    pair = f"{yaml_parser.one_line(name)}: {_flow_yaml(entry.as_values())}"
    _write_settings(
        draft, _insert_entry(text, pair), {**draft.snapshot.settings.sources, name: entry}
    )


def remove_source(draft: Draft, name: str) -> None:
    """Remove an entry from `sources` in the vault's settings."""
    text = draft.open(draft.snapshot.layout.settings).text
    kept = {key: entry for key, entry in draft.snapshot.settings.sources.items() if key != name}
    _write_settings(draft, _delete_entry(text, name), kept)


def _write_settings(draft: Draft, text: str, sources: Mapping[str, SourceEntry]) -> None:
    """Write the new settings if they hold just these sources and all else is unchanged."""
    path = draft.snapshot.layout.settings
    with suppress(InputError):
        if read_settings(text, path).sources == sources:
            before = draft.open(path, f"format: {FORMAT_WITHOUT_LAYOUT}\n").text
            if _other_settings(text) == _other_settings(before):
                return draft.write(path, text)
    raise RefusedError(
        "settings-layout",
        f"{path} is laid out in a way that cannot be edited safely. Nothing was written. "
        "Change `sources` there by hand.",
    )


def _other_settings(text: str) -> dict[str, Any]:
    """Return the values of all settings but `sources`."""
    return dict(yaml_parser.load("\n".join(split_lines(text))).value or {}, sources=None)


def _flow_yaml(value: Any) -> str:
    """Return a value as YAML on one line."""
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{_flow_yaml(key)}: {_flow_yaml(inner)}" for key, inner in value.items())
        return f"{{{pairs}}}"
    return "true" if value is True else yaml_parser.one_line(value)


def _insert_entry(text: str, pair: str) -> str:
    """Return the settings' text with `pair` as the last entry under `sources`."""
    splice = Splice(text)
    key, node = _sources_nodes(text)
    if node is None:
        splice.insert(len(split_lines(text)), ["sources:", f"  {pair}"])
    elif not isinstance(node, yaml.MappingNode):  # left empty, or `null`
        splice = Splice(text[: node.start_mark.index] + text[node.end_mark.index :])
        splice.insert(_line_number(text, key.end_mark.index) + 1, [f"  {pair}"])
    elif node.flow_style:
        at = _end_index(node.value[-1][1]) if node.value else node.start_mark.index + 1
        separator = ", " if node.value else ""
        return text[:at] + separator + pair + text[at:]
    else:
        indent = " " * node.value[0][0].start_mark.column
        splice.insert(_line_number(text, _end_index(node) - 1) + 1, [indent + pair])
    return splice.text()


def _delete_entry(text: str, name: str) -> str:
    """Return the settings' text without the named source. Lines of comment stay."""
    _, node = _sources_nodes(text)
    if not isinstance(node, yaml.MappingNode):
        return text
    for key, value in node.value:
        if key.value != name:
            continue
        before, after = text[: key.start_mark.index], text[_end_index(value) :]
        if node.flow_style:
            if after.lstrip(" ").startswith(","):
                return before + after.lstrip(" ")[1:].lstrip(" ")
            return before.removesuffix(", ") + after
        splice = Splice(text)
        lines = split_lines(text)
        span = range(_line_number(text, len(before)), _line_number(text, _end_index(value) - 1) + 1)
        splice.remove(number for number in span if not lines[number].lstrip().startswith("#"))
        return splice.text()
    return text


def _sources_nodes(text: str) -> tuple[Any, Any]:
    """Return the YAML nodes of the key `sources` and of its value, or two Nones."""
    root = yaml.compose(text, Loader=yaml.BaseLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else ()
    return next((pair for pair in pairs if pair[0].value == "sources"), (None, None))


def _end_index(node: Any) -> int:
    """Return the index in the text at which a node's content ends.

    A block's own end mark lies past the comments that follow it.
    """
    is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
    return _end_index(node.value[-1][1]) if is_block else int(node.end_mark.index)


def _line_number(text: str, index: int) -> int:
    """Return the number, from 0, of the line that holds `index`."""
    return len(LINE_END.findall(text[:index]))
