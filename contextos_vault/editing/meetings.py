"""Finding the note of a meeting, or starting one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.templates import from_template
from contextos_vault.markdown.text import numbered
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.content.meetings import meetings_held, series_before
from contextos_vault.vault.content.people import people, person_called
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Meeting:
    title: str
    day: date
    time: str = ""  # HH:MM
    attendees: tuple[tuple[str, str], ...] = ()  # name and address


def notes_of(snapshot: Snapshot, meetings: Sequence[Meeting]) -> list[str | None]:
    """The path of each meeting's note, if it has one."""
    days = {meeting.day for meeting in meetings}
    candidates = meetings_held(snapshot, min(days), max(days)) if days else []
    paths: dict[int, str] = {}
    # By the time of day first, so that a second "Interview" does not take the first one's note.
    for by_time in (True, False):
        for index, meeting in enumerate(meetings):
            for held in (h for h in candidates if h.day == meeting.day):
                fits = held.is_called(meeting.title) and (not by_time or held.time == meeting.time)
                if fits and held.note.path not in paths.values():
                    paths.setdefault(index, held.note.path)
    return [paths.get(index) for index in range(len(meetings))]


def start_note(draft: Draft, meeting: Meeting) -> str:
    """A new note, with its people and, where the title or last time's note tells it, its domain."""
    snapshot, day = draft.snapshot, meeting.day
    name = legal_name(meeting.title)
    options = numbered(f"{snapshot.layout.meetings}/{day} {name}", ".md")
    path = snapshot.spelled(next(path for path in options if not draft.is_taken(path)))
    router = Router(snapshot)
    last = next(series_before(snapshot, meeting.title, day), None)
    owners = router.named_in(meeting.title) | (router.of_note(last.note) if last else set())
    domains = [domain for domain in router.domains if domain in owners]
    properties: dict[str, str | list[str]] = {
        "date": str(day),
        "title": meeting.title,
        **({"start": meeting.time} if meeting.time else {}),
        "attendees": attendee_links(snapshot, meeting.attendees),
        **({"domain": domains[0].name} if len(domains) == 1 else {}),
    }
    draft.write(path, from_template(snapshot, "Meeting-Note", day, name, properties))
    return path


def attendee_links(snapshot: Snapshot, attendees: Sequence[tuple[str, str]]) -> list[str]:
    known = people(snapshot)
    found = ((name, person_called(known, name, email)) for name, email in attendees)
    return [snapshot.resolver.link_to(p.path) if p else legal_name(name) for name, p in found]
