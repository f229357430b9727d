"""Check every note of a vault, reusing the cached findings that no change can have affected.

`LinkAwareCache` drops a note's findings when a file that the note links to is added, is removed, or
changes its privacy. Whatever else a rule reads must be covered in this module:

- `_vault_key` covers what the rules of any note may read, such as the settings.
- `_note_keys` covers a note's own text and privacy, and the day.
- `_Result.inputs` covers the other files whose text a rule reads.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from contextos_vault.markdown.note import Note
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.access import files_behind_links, leads_behind_link
from contextos_vault.vault.cache import (
    MetadataNeededError,
    NoteMetadata,
    UnbuiltMetadataCache,
    digest_of,
    metadata_of,
    unreadable_metadata,
)
from contextos_vault.vault.content.meetings import is_transcript_unprocessed
from contextos_vault.vault.content.seals import finished_entries, seal_path, stored_seals
from contextos_vault.vault.content.tags import known_tags, suggestible_tags
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.link_cache import LinkAwareCache, name_codes
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, note_findings
from contextos_vault.vault.validation.registry import CHECKED_KINDS, Severity

_MAX_KEPT_PARSED = 2000  # notes; a larger vault would overflow the cache of parsed notes
# These are few, and their rules read other notes.
_NEVER_CACHED = (Kind.DASHBOARD, Kind.RITUAL, Kind.CONFLICT)
_ALL_NAMES = "*"  # an input that is no file: the names and aliases of all files

_FindingRow = tuple[str, str, int, str]  # rule, severity, line and message


class _Result(NamedTuple):
    """Holds the findings of one note, and what they depend on."""

    path: str
    findings: tuple[_FindingRow, ...]
    digest: str = ""  # of the text that was checked; empty if the result must not be cached
    linked: tuple[int, ...] = ()  # the `name_codes` of the note's links
    inputs: tuple[tuple[str, str], ...] = ()  # the path and digest of each other file that was read


def all_note_findings(snapshot: Snapshot) -> list[Finding]:
    """Return the findings of the rules that check one note, for all notes."""
    results = _check_while_building_metadata(snapshot)
    states = dict.fromkeys(snapshot.private_paths, "private")
    cache = LinkAwareCache(snapshot, "findings", _vault_key(snapshot), states)
    keys = _note_keys(snapshot)

    rows: dict[str, tuple[_FindingRow, ...]] = {}
    for path, key in keys.items():
        if entry := cache.get(path, key):
            findings, inputs = entry
            if not inputs or all(_digest_now(snapshot, name) == old for name, old in inputs):
                rows[path] = findings
    unchecked = keys.keys() - rows.keys() - {result.path for result in results}
    results += parallel_map(_check_notes, snapshot, sorted(unchecked))

    for result in results:
        rows[result.path] = result.findings
        # The two digests differ if the note was saved while this command ran.
        if result.digest and result.digest == snapshot.metadata[result.path].digest:
            entry = result.findings, result.inputs
            cache.put(result.path, keys[result.path], result.linked, entry)
    cache.save()
    return [
        Finding(rule, Severity(severity), path, line, message)
        for path, findings in rows.items()
        for rule, severity, line, message in findings
    ]


def _vault_key(snapshot: Snapshot) -> str:
    """Return a key that changes when the findings of any note may change."""
    settings = snapshot.settings
    private = snapshot.private_text
    schemas = [_file_digest(snapshot, path) for path in settings.schemas.values()]
    tags = None
    if snapshot.layout.is_contextos:
        tags = sorted(known_tags(snapshot)), suggestible_tags(snapshot)
    withheld = sorted(private.citing), private.cited.sorted(), private.quoted.sorted()
    chosen = settings.text, settings.never_store, settings.stale_days
    return repr([*chosen, snapshot.layout, tags, schemas, withheld])


def _note_keys(snapshot: Snapshot) -> dict[str, str]:
    """Return, for each note, a key that changes with its text, its privacy and, if due, the day."""
    metadata = snapshot.metadata
    keys = {path: entry.digest for path, entry in metadata.items()}
    for path in snapshot.private_paths:
        keys[path] += " private"
    for path in snapshot.paths_of(Kind.CONFLICT):
        keys[path] += " copy"
    # A context goes stale with time, and a transcript becomes overdue.
    meetings = snapshot.paths_of(Kind.MEETING)
    waiting = [path for path in meetings if is_transcript_unprocessed(metadata[path].properties)]
    for path in (*snapshot.paths_of(Kind.CONTEXT), *waiting):
        keys[path] += f" {snapshot.today}"
    return keys


def _digest_now(snapshot: Snapshot, name: str) -> str:
    """Return the present digest of one of a result's inputs, without reading a note."""
    if name == _ALL_NAMES:
        return snapshot.cached(_names_digest)
    if name in snapshot.metadata:
        return snapshot.metadata[name].digest
    return _file_digest(snapshot, name)


def _file_digest(snapshot: Snapshot, path: str) -> str:
    """Return the digest of a file's text as the rules read it, or "" if it cannot be read."""
    note = snapshot.note_including_private(path)
    return note.cached(_text_digest) if note else ""


def _text_digest(note: Note) -> str:
    return digest_of(note.text)


def _names_digest(snapshot: Snapshot) -> str:
    """Return a digest of all that the advice for a broken link is based on."""
    metadata = snapshot.metadata
    unreadable = sorted(path for path, entry in metadata.items() if not entry.digest)
    aliases = [(path, e.values.get("aliases")) for path, e in metadata.items() if e.values]
    paths = "\n".join([*snapshot.index.paths, *files_behind_links(snapshot)])
    return digest_of(paths + ascii([sorted(snapshot.private_paths), unreadable, aliases]))


def _check_while_building_metadata(snapshot: Snapshot) -> list[_Result]:
    """Check the notes in the same pass that builds their metadata, if none is cached yet.

    Return the results of those checks. A note whose rules need the metadata has none.
    """
    # Without this, `validate` takes 28% longer with an empty cache.
    if snapshot.edited or snapshot.origins:
        return []
    paths = [
        path for path, _, old_digest in snapshot.metadata_cache.stale_entries if not old_digest
    ]
    if len(paths) < len(snapshot.index.kinds) or not paths:
        return []
    without_metadata = replace(snapshot, metadata_cache=UnbuiltMetadataCache())
    rows = list(parallel_map(_build_metadata_and_check, without_metadata, paths))
    snapshot.metadata_cache.complete((path, metadata) for path, metadata, _ in rows)
    return [result for _, _, result in rows if result]


def _build_metadata_and_check(
    snapshot: Snapshot, paths: list[str]
) -> list[tuple[str, NoteMetadata, _Result | None]]:
    """Return the path, metadata and result of each note. This may run in a worker process."""
    snapshot = snapshot.without_loaded_notes()
    is_large = len(snapshot.index.kinds) > _MAX_KEPT_PARSED
    rows = []
    for path in paths:
        loaded = snapshot.load_from_disk(path, once=is_large)
        note = snapshot.note_including_private(path)
        metadata = metadata_of(note) if note else unreadable_metadata(loaded)
        result = None
        with suppress(MetadataNeededError):  # raised, for one, by the advice for a broken link
            result = _check_note(snapshot, path, metadata.digest)
        rows.append((path, metadata, result))
    return rows


def _check_notes(snapshot: Snapshot, paths: list[str]) -> list[_Result]:
    """Return the result of each note. This may run in a worker process."""
    snapshot = snapshot.without_loaded_notes()
    return [_check_note(snapshot, path, _file_digest(snapshot, path)) for path in paths]


def _check_note(snapshot: Snapshot, path: str, digest: str) -> _Result:
    """Run the rules on one note, whose text has this digest."""
    rows = {(f.rule, str(f.severity), f.line, f.message) for f in note_findings(snapshot, path)}
    findings = tuple(sorted(rows))
    note = snapshot.note_including_private(path)
    if note is None or not _is_cacheable(snapshot, note):
        return _Result(path, findings)
    if snapshot.kind(path) not in CHECKED_KINDS:
        return _Result(path, findings, digest)
    inputs = {other: _file_digest(snapshot, other) for other in _files_read(snapshot, note)}
    targets = {link.target for link in note.visible_links}
    is_behind_link = snapshot.confined and any(
        not snapshot.resolver.best(target, path) and leads_behind_link(snapshot, target, path)
        for target in targets
    )
    if is_behind_link or any(rule == "link-broken" for rule, *_ in findings):
        inputs[_ALL_NAMES] = snapshot.cached(_names_digest)
    linked = name_codes(targets)
    return _Result(path, findings, digest, linked, tuple(inputs.items()))


def _is_cacheable(snapshot: Snapshot, note: Note) -> bool:
    """Return whether the cache can tell when a note's findings change."""
    kind = snapshot.kind(note.path)
    if kind is not Kind.LOG:
        return kind not in _NEVER_CACHED
    # The findings of a log that does not match its seals exactly depend on the day and on git.
    seals = stored_seals(snapshot, note.path)
    return seals is not None and seals <= finished_entries(snapshot, note, date.max).keys()


def _files_read(snapshot: Snapshot, note: Note) -> Iterator[str]:
    """Yield the other files whose text the rules read when they check a note."""
    if snapshot.kind(note.path) is Kind.LOG:
        yield seal_path(note.path)
    for link in note.visible_links:
        if link.anchor:  # only a link to a heading or a block depends on its target's text
            target = snapshot.resolver.resolve(link.target, note.path)
            if target and target != note.path and target in snapshot.index.kinds:
                yield target
