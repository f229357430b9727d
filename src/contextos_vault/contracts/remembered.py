"""The findings of every note, checked again only where a change can have altered them.

A rule that reads the day or another note must be covered here.
"""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from contextos_vault.contracts.findings import Finding, note_findings
from contextos_vault.contracts.registry import CHECKED_KINDS, Severity
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import fold
from contextos_vault.store.cache import recall, remember
from contextos_vault.store.stamps import stamps_of
from contextos_vault.store.workers import spread
from contextos_vault.vault.catalog import Card, CardsNeededError, Unmade, card_of, digest_of
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.seals import finished_entries, seal_path, stored_seals
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tag_list import known_tags

_NAME = "findings"
_SAVED_MEANWHILE = "?"  # in place of a digest: whatever the note holds next time counts as an edit
# These are few, and their rules read other notes.
_ALWAYS = (Kind.DASHBOARD, Kind.RITUAL)

# The text's digest; each finding's rule, level, line and message; codes for the names that it
# links to; those for the names whose headings or blocks it links to; and of a log that agrees
# with its seals to the letter, their digest. Any other log may be judged by the day or by git.
Checked = tuple[str, tuple[tuple[str, str, int, str], ...], tuple[int, ...], tuple[int, ...], str]


class _State(NamedTuple):
    day: str
    attachments: set[str]
    private: set[str]
    aliases: str  # a digest
    notes: dict[str, Checked]


def all_note_findings(snapshot: Snapshot) -> list[Finding]:
    basis = _basis(snapshot)
    stored = recall(snapshot.root, _NAME, basis)
    old = _State(*stored) if stored else None
    done = {} if old or snapshot.edited or snapshot.origins else _checked_while_carding(snapshot)
    cards = snapshot.cards
    new = _State(
        day=str(snapshot.today),
        attachments=snapshot.index.known - cards.keys(),
        private=snapshot.private_paths,
        aliases=digest_of(
            ascii([card.values.get("aliases") for card in cards.values() if card.values])
        ),
        notes={path: old.notes[path] for path in cards if path in old.notes} if old else done,
    )
    due = sorted(_due(snapshot, old, new)) if old else [p for p in cards if p not in done]
    before = [new.notes.get(path) for path in due]
    new.notes.update(spread(_check, snapshot, due))
    is_same = old and old[:-1] == new[:-1] and len(old.notes) == len(new.notes)
    if not is_same or before != [new.notes[path] for path in due]:
        remember(snapshot.root, _NAME, basis, tuple(new))
    return [
        Finding(rule, Severity(level), path, line, message)
        for path, (_, found, _, _, _) in new.notes.items()
        for rule, level, line, message in found
    ]


def _checked_while_carding(snapshot: Snapshot) -> dict[str, Checked]:
    """From nothing, one reading of a note serves for its card and for its check."""
    stamps = {path: stamp for path, stamp, _ in snapshot.catalog.unsure}
    if not stamps:
        return {}
    results = list(spread(_card_and_check, replace(snapshot, catalog=Unmade()), list(stamps)))
    snapshot.catalog.completed((path, card) for path, card, _ in results)
    done = {path: checked for path, _, checked in results if checked}
    for path, stamp in stamps_of(snapshot.root, done).items():
        if stamp != stamps[path]:
            done[path] = _SAVED_MEANWHILE, *done[path][1:]
    return done


def _basis(snapshot: Snapshot) -> str:
    """What any note may be judged by."""
    files = map(snapshot.note, snapshot.settings.schemas.values())
    tags = sorted(known_tags(snapshot)) if snapshot.layout.is_contextos else None
    return repr([snapshot.settings.text, snapshot.layout, tags, [f and f.text for f in files]])


def _due(snapshot: Snapshot, old: _State, new: _State) -> set[str]:
    cards, kept = snapshot.cards, new.notes
    moved = (old.notes.keys() ^ cards.keys()) | (old.attachments ^ new.attachments)
    edited = {p for p, checked in kept.items() if checked[0] != cards[p].digest}
    hidden = old.private ^ new.private
    unreadable = {path for path, card in cards.items() if not card.digest}
    due = {*moved, *edited, *hidden, *unreadable, *snapshot.paths_of(*_ALWAYS)}
    logs = snapshot.paths_of(Kind.LOG)
    due.update(p for p in logs if p not in kept or kept[p][4] != _seals_digest(snapshot, p))
    if old.day != new.day:
        due.update(snapshot.paths_of(Kind.CONTEXT))
        meetings = snapshot.paths_of(Kind.MEETING)
        due.update(
            p for p in meetings if "un" in fold(cards[p].properties.text("transcript-status"))
        )
    # Only a link to a heading or block cares what a note says.
    gone, reworded = set(_codes(moved)), set(_codes(edited | hidden))
    # The advice for a broken link comes from the names of all notes that may be shown.
    was_unreadable = any(not kept[path][0] for path in edited)
    renamed = moved or hidden or old.aliases != new.aliases or was_unreadable or edited & unreadable
    for path, (_, found, linked, anchored, _) in kept.items() if renamed or edited else ():
        is_advised = renamed and any(rule == "link-broken" for rule, _, _, _ in found)
        if is_advised or not gone.isdisjoint(linked) or not reworded.isdisjoint(anchored):
            due.add(path)
    return due & cards.keys()


def _card_and_check(snapshot: Snapshot, paths: list[str]) -> list[tuple[str, Card, Checked | None]]:
    snapshot, results = snapshot.unread(), []
    for path in paths:
        card, checked = card_of(note) if (note := snapshot.note(path)) else Card(), None
        with suppress(CardsNeededError):  # as for the advice on a broken link
            checked = _checked(snapshot, path, card.digest)
        results.append((path, card, checked))
    return results


def _check(snapshot: Snapshot, paths: list[str]) -> list[tuple[str, Checked]]:
    snapshot, results = snapshot.unread(), []
    for path in paths:
        digest = digest_of(note.text) if (note := snapshot.note(path)) else ""
        digest = digest if digest == snapshot.cards[path].digest else _SAVED_MEANWHILE
        results.append((path, _checked(snapshot, path, digest)))
    return results


def _checked(snapshot: Snapshot, path: str, digest: str) -> Checked:
    found = {(f.rule, str(f.severity), f.line, f.message) for f in note_findings(snapshot, path)}
    note = snapshot.note(path)
    links = note.visible_links if note and snapshot.kind(path) in CHECKED_KINDS else ()
    linked = _codes({link.target for link in links})
    anchored = _codes({link.target for link in links if link.anchor})
    is_log = snapshot.kind(path) is Kind.LOG
    seals = _seals_digest(snapshot, path) if note and is_log and _agrees(snapshot, note) else ""
    return digest, tuple(sorted(found)), linked, anchored, seals


def _agrees(snapshot: Snapshot, log: Note) -> bool:
    sealed = stored_seals(snapshot, log.path)
    return sealed is not None and sealed <= finished_entries(snapshot, log, date.max).keys()


def _seals_digest(snapshot: Snapshot, log: str) -> str:
    file = snapshot.note(seal_path(log))
    return digest_of(file.text) if file else "none"


def _codes(targets: Iterable[str]) -> tuple[int, ...]:
    """Two names with one code only cost a needless check."""
    names = (fold(target.rpartition("/")[2]).removesuffix(".md") for target in targets)
    return tuple(sorted({zlib.crc32(name.encode(errors="replace")) for name in names}))
