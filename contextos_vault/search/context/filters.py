"""Where a passage stands: its day and its domains. And the filters that go by those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import as_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import fold
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.passages import Passage
from contextos_vault.vault.content.domains import Domain, Project, domain_named
from contextos_vault.vault.content.journals import day_from_metadata
from contextos_vault.vault.content.logs import entry_date
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import normalize_vault_path
from contextos_vault.vault.snapshot import Snapshot

_DATED_HEADING = lazy_pattern(r"^ *#.*[0-9]{4}", re.M)
_OF_ONE_DOMAIN = (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD)


@dataclass(frozen=True)
class Filters:
    domains: Sequence[Domain] = ()
    folder: str = ""
    tag: str = ""
    since: date | None = None
    until: date | None = None
    keeps_unrouted: bool = False  # with `domains`: what belongs to none may still be about them

    def __bool__(self) -> bool:
        return bool(self.domains) or self.is_narrow

    @property
    def is_narrow(self) -> bool:
        return bool(self.folder or self.tag or self.since or self.until)


def filters_for(
    snapshot: Snapshot,
    domains: str | Sequence[str] | None = None,
    folder: str | None = None,
    tag: str | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
) -> Filters:
    names = [domains] if isinstance(domains, str) else domains or ()
    chosen = list(dict.fromkeys(domain_named(snapshot, name) for name in names))
    place = normalize_vault_path(folder or "").lstrip("/")
    if place and not any(fold(path).startswith(f"{fold(place)}/") for path in snapshot.index.kinds):
        raise InputError(
            "no-such-path",
            f'No note is in a folder "{place[:100]}". Give its path from the vault\'s top.',
        )
    first, last = as_date(since), as_date(until)
    if first and last and first > last:
        raise InputError("bad-option", f"Since {first} is later than until {last}. Swap them.")
    return Filters(chosen, place, (tag or "").lstrip("#"), first, last)


class PassageMetadata:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.router = Router(snapshot)
        self._days: dict[str, date | None] = {}
        self._domains: dict[Passage, list[Domain]] = {}

    def note_day(self, path: str) -> date | None:
        """The day that it is about, else the day on which it was last brought up to date."""
        if path not in self._days:
            card = self._snapshot.metadata[path]
            names = ("date", "updated", "created", "saved") if card.values else ()
            written = filter(None, map(card.properties.date, names))
            self._days[path] = day_from_metadata(self._snapshot, path) or next(written, None)
        return self._days[path]

    def day(self, one: IndexedPassage) -> date | None:
        """Under a dated heading, as in a log, that heading's."""
        return one.heading_day or self.note_day(one.note.path)

    def passage_day(self, passage: Passage) -> date | None:
        dated = (entry_date(section) for section in reversed(passage.headings))
        return next(filter(None, dated), None) or self.note_day(passage.note.path)

    def event_day(self, one: IndexedPassage) -> date | None:
        """Not the day of `updated`, on which nothing need have happened."""
        note, day = one.note, self.day(one)
        if one.heading_day or day_from_metadata(self._snapshot, note.path):
            return day
        is_update = not note.properties.date("date") and day == note.properties.date("updated")
        return None if is_update else day

    def domains(self, one: IndexedPassage) -> list[Domain]:
        if not self.router.domains:
            return []
        if (passage := one.passage) not in self._domains:
            note = passage.note
            is_its_own = self._snapshot.kind(note.path) in _OF_ONE_DOMAIN
            owners = (
                self.router.of_note(note)
                if is_its_own
                else self.router.route(note, passage.block.lines)
            )
            names = {o.name for o in owners if isinstance(o, Domain)}
            names = names or {name for o in owners if isinstance(o, Project) for name in o.domains}
            self._domains[passage] = [d for d in self.router.domains if d.name in names]
        return self._domains[passage]

    def may_hold(self, path: str, filters: Filters) -> bool:
        """What can be told of a note without cutting it into passages."""
        folder, tag = fold(filters.folder), fold(filters.tag)
        if folder and not fold(path).startswith(f"{folder}/"):
            return False
        is_within = _is_within(self.note_day(path), filters)
        if is_within and not tag:
            return True
        note = self._snapshot.note(path)
        if note is None:
            return False
        if tag and not (
            tag in fold(note.text)
            and any(f"{fold(t.name)}/".startswith(f"{tag}/") for t in note.tags)
        ):
            return False
        return is_within or bool(_DATED_HEADING.search(note.text))

    def passes(self, one: IndexedPassage, filters: Filters) -> bool:
        if not _is_within(self.day(one), filters):
            return False
        own = self.domains(one) if filters.domains else ()
        return (
            not filters.domains
            or any(d in filters.domains for d in own)
            or (filters.keeps_unrouted and not own)
        )


def _is_within(day: date | None, filters: Filters) -> bool:
    if not (filters.since or filters.until):
        return True
    return day is not None and (filters.since or day) <= day <= (filters.until or day)
