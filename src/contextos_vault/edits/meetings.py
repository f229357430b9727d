"""Preparing a meeting's note from what the vault already knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.links import relocated
from contextos_vault.edits.sections import put_generated, with_heading
from contextos_vault.edits.templated import from_template
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import numbered, words
from contextos_vault.store.paths import legal_name
from contextos_vault.vault.journals import day_of
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.people import Person, people, person_called
from contextos_vault.vault.routing import Router
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.task_list import open_tasks

_MAX_TASKS = 5


@dataclass(frozen=True)
class Meeting:
    title: str
    start: datetime
    attendees: Sequence[tuple[str, str]]  # name and address

    @property
    def time(self) -> str:
        return f"{self.start:%H:%M}"


def prepare_meetings(draft: Draft, meetings: Sequence[Meeting]) -> list[str]:
    """The path of each meeting's note. One that exists is left as it is."""
    snapshot, router = draft.snapshot, Router(draft.snapshot)
    series = [_series(snapshot, meeting.title) for meeting in meetings]
    paths: dict[int, str] = {}
    # By the time of day first, so that a second "Interview" does not take the first one's note.
    for by_time in (True, False):
        for index, meeting in enumerate(meetings):
            for day, path in series[index]:
                start = (snapshot.note(path) or Note(path, "")).properties.text("start").zfill(5)
                fits = day == meeting.start.date() and (not by_time or start == meeting.time)
                if fits and path not in paths.values():
                    paths.setdefault(index, path)
    return [
        paths.get(index) or _create(draft, router, meeting, series[index])
        for index, meeting in enumerate(meetings)
    ]


def _create(draft: Draft, router: Router, meeting: Meeting, series: list[tuple[date, str]]) -> str:
    snapshot, day = draft.snapshot, meeting.start.date()
    stem = f"{snapshot.layout.meetings}/{day} {legal_name(meeting.title)}"
    path = snapshot.spelled(
        next(path for path in numbered(stem, ".md") if not draft.is_taken(path))
    )
    earlier = (snapshot.shareable(path) for held, path in reversed(series) if held < day)
    last = next(filter(None, earlier), None)
    known = people(snapshot)
    present = [(name, person_called(known, name, email)) for name, email in meeting.attendees]
    owners = router.named_in(meeting.title) | (router.of_note(last) if last else set())
    domains = [domain for domain in router.domains if domain in owners]
    link_to = snapshot.resolver.link_to
    properties: dict[str, str | list[str]] = {
        "date": str(day),
        "title": meeting.title,
        "start": meeting.time,
        "attendees": [link_to(p.path) if p else legal_name(name) for name, p in present],
        **({"domain": domains[0].name} if len(domains) == 1 else {}),
    }
    background = [
        f"- Last time: {link_to(last.path)}" if last else "- No earlier note has this title."
    ]
    background += [f"- Context: {link_to(domain.context, label=domain.name)}" for domain in domains]
    background += _open_with(snapshot, [person for _, person in present if person], path)
    note = Note(
        path, from_template(snapshot, "Meeting-Note", day, legal_name(meeting.title), properties)
    )
    section = next((s for s in note.sections if words(s.title) == "background"), None)
    if section is None:
        note, section = with_heading(note, "Background")
    draft.write(path, put_generated(note, section, "background", background))
    return path


def _series(snapshot: Snapshot, title: str) -> list[tuple[date, str]]:
    """The notes of meetings with that title, oldest first."""
    wanted = {words(title) or title, words(legal_name(title))} - {""}
    found = []
    for path in snapshot.paths_of(Kind.MEETING):
        note, day = snapshot.note(path) or Note(path, ""), day_of(snapshot, path)
        titles = (note.properties.text("title"), note.name.replace(str(day), ""))
        if day and any((words(text) or text) in wanted for text in titles):
            found.append((day, path))
    return sorted(found, key=lambda pair: (pair[0], len(pair[1]), pair[1]))


def _open_with(snapshot: Snapshot, attendees: list[Person], home: str) -> list[str]:
    names = {words(person.name).partition(" ")[0] for person in attendees}
    titles = [t.title for t in open_tasks(snapshot) if names & set(words(t.title).split())]
    source = snapshot.spelled(TASKS)
    return [f"- Open task: {relocated(snapshot, t, source, home)}" for t in titles[:_MAX_TASKS]]
