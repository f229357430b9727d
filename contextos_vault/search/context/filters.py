"""Work out the date and the domains of a passage, and filter passages by them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import as_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.search.index.indexed_note import IndexedNote, IndexedPassage
from contextos_vault.search.index.passages import Passage
from contextos_vault.vault.content.domains import Domain, Project, domain_named
from contextos_vault.vault.content.journals import day_of
from contextos_vault.vault.content.logs import entry_date
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import normalize_vault_path
from contextos_vault.vault.snapshot import Snapshot

_DATED_HEADING = lazy_pattern(r"^ *#.*[0-9]{4}", re.M)
_DATE_PROPERTIES = ("date", "updated", "created", "saved")  # the first that a note has is used
_SINGLE_DOMAIN_KINDS = (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD)


@dataclass(frozen=True)
class Filters:
    """Holds the limits that a request puts on passages. It is false if there are none."""

    domains: Sequence[Domain] = ()
    folder: str = ""
    tag: str = ""
    since: date | None = None
    until: date | None = None
    # With `domains`, also keep passages that belong to no domain: they may still be about these.
    keeps_unrouted: bool = False
    in_session: bool = False
    turns: IndexedNote | None = None  # a session's older turns, to search beside the notes

    def __bool__(self) -> bool:
        return bool(self.domains) or self.is_narrow

    @property
    def is_narrow(self) -> bool:
        """Return whether a folder, a tag or a date is given."""
        return bool(self.folder or self.tag or self.since or self.until)

    def allows_day(self, day: date | None) -> bool:
        """Return whether a day is within `since` and `until`. If either is given, None is not."""
        if not (self.since or self.until):
            return True
        return day is not None and (self.since or day) <= day <= (self.until or day)


def parse_filters(
    snapshot: Snapshot,
    domains: str | Sequence[str] | None = None,
    folder: str | None = None,
    tag: str | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
) -> Filters:
    """Return the filters for options as a user gives them, or raise if one is invalid."""
    names = [domains] if isinstance(domains, str) else domains or ()
    chosen = list(dict.fromkeys(domain_named(snapshot, name) for name in names))
    folder = normalize_vault_path(folder or "").lstrip("/")
    if folder:
        _require_folder(snapshot, folder)
    first, last = as_date(since), as_date(until)
    if first and last and first > last:
        raise InputError("bad-option", f"Since {first} is later than until {last}. Swap them.")
    return Filters(chosen, folder, (tag or "").lstrip("#"), first, last)


def _require_folder(snapshot: Snapshot, folder: str) -> None:
    """Raise unless the folder has a public note, so that a private folder looks like none."""
    wanted = f"/{fold(folder)}/"
    elsewhere = ""
    for path in snapshot.index.kinds:
        folded = f"/{fold(path)}"
        if wanted in folded and not snapshot.is_private(path):
            if folded.startswith(wanted):
                return
            depth = folded[: folded.index(wanted) + len(wanted)].count("/") - 1
            elsewhere = elsewhere or "/".join(path.split("/")[:depth])
    problem = f'No note that can be searched is in a folder "{folder[:100]}".'
    example = f', such as "{elsewhere}"' if elsewhere else ""
    raise InputError("no-such-path", f"{problem} Give its path from the vault's top{example}.")


class PassageMetadata:
    """Looks up the dates and domains of notes and passages, and caches them for one query."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.router = Router(snapshot)
        self._days: dict[str, date | None] = {}
        self._event_days: dict[str, date | None] = {}
        self._domains: dict[Passage, list[Domain]] = {}

    def note_day(self, path: str) -> date | None:
        """Return the day that a note is about, or else the date in one of its properties."""
        if path not in self._days:
            self._days[path] = day_of(self.snapshot, path) or self._property_day(path)
        return self._days[path]

    def day(self, indexed: IndexedPassage) -> date | None:
        """Return the date of the nearest dated heading above a passage, or else its note's day."""
        return indexed.heading_day or self.note_day(indexed.note.path)

    def passage_day(self, passage: Passage) -> date | None:
        """Return the same as `day`, for a passage that did not come from the index."""
        for section in reversed(passage.headings):
            if day := entry_date(section):
                return day
        return self.note_day(passage.note.path)

    def event_day(self, indexed: IndexedPassage) -> date | None:
        """Return the passage's day, unless that is only the day on which its note was updated."""
        note = indexed.note
        if note.path not in self._event_days:
            self._event_days[note.path] = self._note_event_day(note)
        return indexed.heading_day or self._event_days[note.path]

    def domains(self, indexed: IndexedPassage) -> list[Domain]:
        """Return the domains that a passage is routed to, or else those of its projects."""
        if not self.router.domains:
            return []
        passage = indexed.passage
        if passage not in self._domains:
            if self.snapshot.kind(passage.note.path) in _SINGLE_DOMAIN_KINDS:
                targets = self.router.of_note(passage.note)
            else:
                targets = self.router.route(passage.note, passage.block.lines)
            names = {target.name for target in targets if isinstance(target, Domain)}
            if not names:
                projects = (target for target in targets if isinstance(target, Project))
                names = {name for project in projects for name in project.domains}
            self._domains[passage] = [d for d in self.router.domains if d.name in names]
        return self._domains[passage]

    def note_may_pass(self, path: str, filters: Filters) -> bool:
        """Return whether a note has the folder and the tag, and may have a passage of the dates."""
        folder, tag = fold(filters.folder), fold(filters.tag)
        if folder and not fold(path).startswith(f"{folder}/"):
            return False
        is_in_range = filters.allows_day(self.note_day(path))
        if is_in_range and not tag:
            return True
        note = self.snapshot.note(path)
        if note is None or (tag and not _has_tag(note, tag)):
            return False
        return is_in_range or bool(_DATED_HEADING.search(note.text))

    def passage_passes(self, indexed: IndexedPassage, filters: Filters) -> bool:
        """Return whether a passage passes the filters by date and by domain."""
        if not filters.allows_day(self.day(indexed)):
            return False
        if not filters.domains:
            return True
        domains = self.domains(indexed)
        if not domains:
            return filters.keeps_unrouted
        return any(domain in filters.domains for domain in domains)

    def _note_event_day(self, note: Note) -> date | None:
        day = self.note_day(note.path)
        if day is None or day_of(self.snapshot, note.path):
            return day
        properties = note.properties
        is_update_day = not properties.date("date") and day == properties.date("updated")
        return None if is_update_day else day

    def _property_day(self, path: str) -> date | None:
        metadata = self.snapshot.metadata[path]
        if metadata.values:
            for name in _DATE_PROPERTIES:
                if day := metadata.properties.date(name):
                    return day
        return None


def _has_tag(note: Note, folded_tag: str) -> bool:
    """Return whether the note has the tag, or one that is nested under it."""
    if folded_tag not in fold(note.text):  # this spares most notes a parse
        return False
    return any(f"{fold(tag.name)}/".startswith(f"{folded_tag}/") for tag in note.tags)
