"""Works out what a path or address given by the user would be as a source."""

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import LINE_END, fold, split_lines
from contextos_vault.sources import external_sources
from contextos_vault.sources.configured import (
    Fetched,
    Source,
    fetch,
    is_address,
    masked,
    require_read,
)
from contextos_vault.sources.formats import request_for
from contextos_vault.sources.items import Reading, SourceKind
from contextos_vault.sources.listing import Listed
from contextos_vault.vault.settings import FORMAT, SourceEntry, read_settings
from contextos_vault.vault.snapshot import Snapshot

_NAME = re.compile(r"\w[\w .-]{0,59}(?<! )")


def source_at(snapshot: Snapshot, place: str, options: SourceEntry) -> Source:
    """A relative path starts from the working folder, or failing that from the vault."""
    if is_address(place):
        return Source("", options, False, place.strip())
    path = Path(os.path.expanduser(place))  # noqa: PTH111
    if not os.path.lexists(path) and os.path.lexists(snapshot.root / path):
        path = snapshot.root / path
    real = Path(os.path.realpath(path))
    # Settings would turn a plain Obsidian vault into one that every contract applies to.
    in_vault = real.is_relative_to(snapshot.root) and snapshot.layout.is_contextos
    named = real.relative_to(snapshot.root).as_posix() if in_vault else str(real)
    return Source("", replace(options, path=named), in_vault)


def tried(snapshot: Snapshot, source: Source, *, keep_copy: bool) -> tuple[Source, Reading]:
    """The source with its kind. Raises if it cannot be read."""
    today = snapshot.today
    request = request_for(snapshot.settings, today, today, today)
    fetched = fetch(snapshot, source, request, keep_copy=keep_copy)
    reading, entry = require_read(fetched), source.entry
    if entry.bodies and fetched.kind is not SourceKind.MAIL:
        raise InputError("bad-option", "--bodies is for mail only. Leave it out.")
    if entry.columns and fetched.kind is not SourceKind.TRACKER:
        raise InputError("bad-option", "--column is for a tracker's CSV only. Leave it out.")
    return replace(source, entry=replace(entry, kind=str(fetched.kind))), reading


def named_among(source: Source, wanted: str | None, others: Sequence[Source]) -> Source:
    """With the name asked for, or else that of its kind."""
    for other in others:
        if (other.url, fold(other.entry.path)) == (source.url, fold(source.entry.path)):
            raise InputError(
                "source-exists",
                f'That is already the source "{other.name}". '
                "To change its options, remove it and add it again.",
            )
    taken = {fold(other.name) for other in others}
    if wanted is None:
        return replace(source, name=_first_free(str(source.kind), taken))
    if not _NAME.fullmatch(wanted):
        message = "A source's name has up to 60 letters, digits, spaces, dots and dashes."
        raise InputError("bad-name", f"{message} Choose another.")
    if fold(wanted) in taken:
        raise InputError("source-exists", f'There is a source "{wanted}". Choose another name.')
    return replace(source, name=wanted)


def source_named(name: str, sources: Sequence[Source]) -> Source | None:
    exact = (source for source in sources if source.name == name)
    alike = (source for source in sources if fold(source.name) == fold(name))
    return next(exact, None) or next(alike, None)


def no_such_source(
    name: str, sources: Sequence[Source], trouble: Sequence[Fetched], what: str = "source"
) -> InputError:
    shown = masked(name) if is_address(name) else name
    hint = did_you_mean(name, (source.name for source in sources))
    advice = trouble[0].problem if trouble else "`vault sources` lists the sources by name."
    return InputError("no-source", f'There is no {what} "{shown}".{hint} {advice}')


def said_of(source: Source, reading: Reading, dry_run: bool) -> str:
    done = "Would add" if dry_run else "Added"
    said = [f'{done} {source.where} as "{source.name}": {source.kind} ({reading.format}).']
    if not source.in_vault:
        said.append(f"It is for this computer only, in {external_sources.file()}.")
        said.append(f"`vault sources remove {shlex.quote(source.name)}` takes it out again.")
    listed = Listed(Fetched(source.name, source.kind, reading), source.where, reading.request.today)
    return "\n".join([*said, *listed.remarks])


def _first_free(name: str, taken: Collection[str]) -> str:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def add_source(draft: Draft, name: str, entry: SourceEntry) -> None:
    text = draft.open(draft.snapshot.layout.settings, f"format: {FORMAT}\n").text
    pair = f"{yaml_parser.one_line(name)}: {_flow(entry.as_values())}"
    _write(draft, _with(text, pair), {**draft.snapshot.settings.sources, name: entry})


def remove_source(draft: Draft, name: str) -> None:
    text = draft.open(draft.snapshot.layout.settings).text
    kept = {key: entry for key, entry in draft.snapshot.settings.sources.items() if key != name}
    _write(draft, _without(text, name), kept)


def _write(draft: Draft, text: str, sources: Mapping[str, SourceEntry]) -> None:
    """Only if the new text means the old settings with just these sources."""
    path = draft.snapshot.layout.settings
    with suppress(InputError):
        if read_settings(text, path).sources == sources:
            before = draft.open(path, f"format: {FORMAT}\n").text
            if _other_settings(text) == _other_settings(before):
                return draft.write(path, text)
    raise RefusedError(
        "settings-layout",
        f"{path} is laid out in a way that cannot be edited safely. Nothing was written. "
        "Change `sources` there by hand.",
    )


def _other_settings(text: str) -> dict[str, Any]:
    return dict(yaml_parser.load("\n".join(split_lines(text))).value or {}, sources=None)


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(inner)}' for key, inner in value.items())}}}"
    return "true" if value is True else yaml_parser.one_line(value)


def _with(text: str, pair: str) -> str:
    splice, (key, node) = Splice(text), _sources_in(text)
    if node is None:
        splice.insert(len(split_lines(text)), ["sources:", f"  {pair}"])
    elif not isinstance(node, yaml.MappingNode):  # left empty, or `null`
        splice = Splice(text[: node.start_mark.index] + text[node.end_mark.index :])
        splice.insert(_line(text, key.end_mark.index) + 1, [f"  {pair}"])
    elif node.flow_style:
        at = _end(node.value[-1][1]) if node.value else node.start_mark.index + 1
        return text[:at] + ", " * bool(node.value) + pair + text[at:]
    else:
        indent = " " * node.value[0][0].start_mark.column
        splice.insert(_line(text, _end(node) - 1) + 1, [indent + pair])
    return splice.text()


def _without(text: str, name: str) -> str:
    _, node = _sources_in(text)
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value != name:
            continue
        before, after = text[: key.start_mark.index], text[_end(value) :]
        if node.flow_style:
            if after.lstrip(" ").startswith(","):
                return before + after.lstrip(" ")[1:].lstrip(" ")
            return before.removesuffix(", ") + after
        splice, lines = Splice(text), split_lines(text)
        span = range(_line(text, len(before)), _line(text, _end(value) - 1) + 1)
        splice.remove(number for number in span if not lines[number].lstrip().startswith("#"))
        return splice.text()
    return text


def _sources_in(text: str) -> tuple[Any, Any]:
    """The key `sources` and its value, with their places."""
    root = yaml.compose(text, Loader=yaml.BaseLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else ()
    return next((pair for pair in pairs if pair[0].value == "sources"), (None, None))


def _end(node: Any) -> int:
    """A block's own end mark lies past the comments that follow it."""
    is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
    return _end(node.value[-1][1]) if is_block else int(node.end_mark.index)


def _line(text: str, index: int) -> int:
    return len(LINE_END.findall(text[:index]))
