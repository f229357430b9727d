"""The findings of every note, checked again only where a change can have altered them.

A rule that reads the day or another note must be covered here.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from contextos_vault.markdown.note import Note
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.storage.reading import NO_SIGNATURE, file_signatures
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.cache import (
    CardsNeededError,
    NoteMetadata,
    Unmade,
    digest_of,
    metadata_of,
)
from contextos_vault.vault.content.meetings import transcript_waits
from contextos_vault.vault.content.seals import finished_entries, seal_path, stored_seals
from contextos_vault.vault.content.tags import known_tags, suggestible_tags
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.link_cache import name_codes
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, note_findings
from contextos_vault.vault.validation.registry import CHECKED_KINDS, Severity

_NAME = "findings"
_MORE_THAN_ARE_KEPT = 2000  # notes, on the shelf
_SAVED_MEANWHILE = "?"  # in place of a digest: whatever the note holds next time counts as an edit
# These are few, and their rules read other notes.
_ALWAYS = (Kind.DASHBOARD, Kind.RITUAL)


class Checked(NamedTuple):
    digest: str  # of the text
    found: tuple[tuple[str, str, int, str], ...]  # each finding's rule, level, line and message
    linked: tuple[int, ...]  # codes for the names that it links to
    anchored: tuple[int, ...]  # those of them whose headings or blocks it names
    # Of a log that agrees with its seals to the letter, their digest. Any other log may be judged
    # by the day or by git.
    seals: str


class _Whole(NamedTuple):
    """What the vault was like when its notes were checked."""

    day: str
    attachments: set[str]
    private: set[str]
    aliases: str  # a digest
    withheld: str  # a digest of what tells the lines that came from private notes


def all_note_findings(snapshot: Snapshot) -> list[Finding]:
    basis = _basis(snapshot)
    was, rows = load_cached(snapshot.root, _NAME, basis) or (None, {})
    old = dict(zip(rows, map(Checked._make, rows.values()), strict=True))
    done = {} if was or snapshot.edited or snapshot.origins else _checked_while_carding(snapshot)
    metadata = snapshot.metadata
    aliases = [(path, c.values.get("aliases")) for path, c in metadata.items() if c.values]
    attachments = snapshot.index.known - metadata.keys()
    now = _Whole(
        str(snapshot.today),
        attachments,
        snapshot.private_paths,
        digest_of(ascii(aliases)),
        _withheld_digest(snapshot),
    )
    due = _due(snapshot, old, _Whole(*was), now) if was else metadata.keys() - done.keys()
    notes = {path: old[path] for path in metadata if path in old} | done
    notes.update(parallel_map(_check, snapshot, sorted(due)))
    if was != now or notes != old:
        rows = {path: tuple(checked) for path, checked in notes.items()}
        save_cached(snapshot.root, _NAME, basis, (tuple(now), rows))
    return [
        Finding(rule, Severity(level), path, line, message)
        for path, checked in notes.items()
        for rule, level, line, message in checked.found
    ]


def _withheld_digest(snapshot: Snapshot) -> str:
    private = snapshot.private_text
    openings = sorted(opening for group in private.openings.values() for opening in group)
    return digest_of(ascii([sorted(private.citing), openings]))


def _checked_while_carding(snapshot: Snapshot) -> dict[str, Checked]:
    """From nothing, one reading serves for a note's card and its check. No worker needs cards."""
    metadata_cache, paths = snapshot.metadata_cache, list(snapshot.index.kinds)
    unsure = {path for path, _, _ in metadata_cache.unsure}
    results = list(parallel_map(_card_and_check, replace(snapshot, metadata_cache=Unmade()), paths))
    if unsure:
        metadata_cache.completed((path, card) for path, card, _ in results if path in unsure)
    done = {path: checked for path, _, checked in results if checked}
    for path, stamp in file_signatures(snapshot.root, done).items():
        card = metadata_cache.metadata[path]
        if done[path].digest != card.digest or card.stamp not in (stamp, NO_SIGNATURE):
            done[path] = done[path]._replace(digest=_SAVED_MEANWHILE)
    return done


def _basis(snapshot: Snapshot) -> str:
    """What any note may be judged by."""
    files = map(snapshot.note_including_private, snapshot.settings.schemas.values())
    tags = (
        (sorted(known_tags(snapshot)), suggestible_tags(snapshot))
        if snapshot.layout.is_contextos
        else None
    )
    settings, schemas = snapshot.settings, [file and file.text for file in files]
    return repr([settings.text, settings.never_store, snapshot.layout, tags, schemas])


def _due(snapshot: Snapshot, old: dict[str, Checked], was: _Whole, now: _Whole) -> set[str]:
    metadata = snapshot.metadata
    if was.withheld != now.withheld:
        return set(metadata)
    moved = (old.keys() ^ metadata.keys()) | (was.attachments ^ now.attachments)
    edited = {path for path in old.keys() - moved if old[path].digest != metadata[path].digest}
    hidden = was.private ^ now.private
    unreadable = {path for path, card in metadata.items() if not card.digest}
    due = {*moved, *edited, *hidden, *unreadable, *snapshot.paths_of(*_ALWAYS)}
    logs = set(snapshot.paths_of(Kind.LOG)) - due
    due.update(path for path in logs if old[path].seals != _seals_digest(snapshot, path))
    if was.day != now.day:
        due.update(snapshot.paths_of(Kind.CONTEXT))
        meetings = snapshot.paths_of(Kind.MEETING)
        due.update(path for path in meetings if transcript_waits(metadata[path].properties))
    # Only a link to a heading or block cares what a note says.
    gone, reworded = set(name_codes(moved | hidden)), set(name_codes(edited | hidden))
    # The advice for a broken link comes from the names of all notes that may be shown.
    garbled = [path for path in edited if not (old[path].digest and metadata[path].digest)]
    renamed = moved or hidden or garbled or was.aliases != now.aliases
    for path, checked in old.items() if renamed or edited else ():
        is_advised = renamed and any(rule == "link-broken" for rule, *_ in checked.found)
        is_relinked = not gone.isdisjoint(checked.linked)
        if is_advised or is_relinked or not reworded.isdisjoint(checked.anchored):
            due.add(path)
    return due & metadata.keys()


def _card_and_check(
    snapshot: Snapshot, paths: list[str]
) -> list[tuple[str, NoteMetadata, Checked | None]]:
    snapshot, results = snapshot.without_loaded_notes(), []
    for path in paths:
        snapshot.stored(path, once=len(snapshot.index.kinds) > _MORE_THAN_ARE_KEPT)
        card, checked = (
            metadata_of(note)
            if (note := snapshot.note_including_private(path))
            else NoteMetadata(),
            None,
        )
        with suppress(CardsNeededError):  # as for the advice on a broken link
            checked = _checked(snapshot, path, card.digest)
        results.append((path, card, checked))
    return results


def _check(snapshot: Snapshot, paths: list[str]) -> list[tuple[str, Checked]]:
    snapshot, results = snapshot.without_loaded_notes(), []
    for path in paths:
        digest = digest_of(note.text) if (note := snapshot.note_including_private(path)) else ""
        digest = digest if digest == snapshot.metadata[path].digest else _SAVED_MEANWHILE
        results.append((path, _checked(snapshot, path, digest)))
    return results


def _checked(snapshot: Snapshot, path: str, digest: str) -> Checked:
    found = {(f.rule, str(f.severity), f.line, f.message) for f in note_findings(snapshot, path)}
    note = snapshot.note_including_private(path)
    links = note.visible_links if note and snapshot.kind(path) in CHECKED_KINDS else ()
    linked = name_codes({link.target for link in links})
    anchored = name_codes({link.target for link in links if link.anchor})
    is_log = snapshot.kind(path) is Kind.LOG
    seals = _seals_digest(snapshot, path) if note and is_log and _agrees(snapshot, note) else ""
    return Checked(digest, tuple(sorted(found)), linked, anchored, seals)


def _agrees(snapshot: Snapshot, log: Note) -> bool:
    sealed = stored_seals(snapshot, log.path)
    return sealed is not None and sealed <= finished_entries(snapshot, log, date.max).keys()


def _seals_digest(snapshot: Snapshot, log: str) -> str:
    file = snapshot.record(seal_path(log))
    return digest_of(file.text) if file else "none"
