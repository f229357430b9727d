"""Works out what a path or address given by the user would be as a source."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.text import fold
from contextos_vault.sources import external_sources
from contextos_vault.sources.configured import Fetched, fetch, require_read
from contextos_vault.sources.formats import request_for
from contextos_vault.sources.items import Reading, SourceKind
from contextos_vault.sources.listing import Listed
from contextos_vault.sources.places import Source, is_address, masked
from contextos_vault.vault.settings import SourceEntry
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
