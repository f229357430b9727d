"""Find the last meeting that the notes record with each person."""

from collections.abc import Iterator
from datetime import date

from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_prefix, words
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.vault.content.journals import days_of
from contextos_vault.vault.content.meetings import Meeting, written_lines
from contextos_vault.vault.content.nicknames import PeopleDirectory, people_directory
from contextos_vault.vault.content.people import Person
from contextos_vault.vault.content.templates import template_path
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.meeting_keys import key_code
from contextos_vault.vault.snapshot import Snapshot

_CACHE = "contacts"
_ALWAYS_READ = 50  # of the latest meetings; an older one is found by its file name or attendees
_MAX_NAME_WORDS = 3


def last_meetings(snapshot: Snapshot, until: date) -> dict[Person, Meeting]:
    """Return each person's latest public meeting up to that day, in whose note somebody wrote."""
    return snapshot.cached(_last_meetings, until)


def _last_meetings(snapshot: Snapshot, until: date) -> dict[Person, Meeting]:
    directory = people_directory(snapshot)
    # The cache holds each meeting's people by their positions in the directory.
    names = [(person.path, person.name, directory.nicknames(person)) for person in directory.people]
    template = snapshot.metadata.get(snapshot.spelled(template_path(snapshot, "Meeting-Note")))
    basis = [names, sorted(snapshot.private_paths), template.digest if template else ""]
    key = repr([snapshot.settings.text, snapshot.layout, basis])
    cached = load_cached(snapshot.root, _CACHE, key) or {}
    rows = {}
    found: dict[Person, Meeting] = {}
    for day, path in _meetings_worth_reading(snapshot, until, found):
        digest = snapshot.metadata[path].digest
        is_current = path in cached and cached[path][0] == digest
        if not is_current and snapshot.why_unreadable(path):  # it may be readable next time
            continue
        rows[path] = cached[path] if is_current else (digest, _positions(snapshot, day, path))
        for person in (directory.people[position] for position in rows[path][1]):
            if person not in found and (note := snapshot.note(path)):
                found[person] = Meeting(day, note)
    if cached | rows != cached:
        save_cached(snapshot.root, _CACHE, key, cached | rows)
    return found


def _positions(snapshot: Snapshot, day: date, path: str) -> tuple[int, ...]:
    """Return where a meeting's people stand in the directory, if somebody wrote in its note."""
    directory = people_directory(snapshot)
    note = snapshot.note(path)
    if note is None or not (written := written_lines(snapshot, note)):
        return ()
    present = _people_at(directory, Meeting(day, note), note.lines[written[0]])
    return tuple(map(directory.people.index, present))


def _meetings_worth_reading(
    snapshot: Snapshot, until: date, found: dict[Person, Meeting]
) -> Iterator[tuple[date, str]]:
    """Yield the day and path of each meeting that may add to `found`, newest first."""
    directory = people_directory(snapshot)
    by_code = {
        key_code(words(name)): person
        for person in directory.people
        for name in (person.name, *directory.nicknames(person))
    }
    by_title: dict[str, list[Person]] = {}
    days = days_of(snapshot, snapshot.paths_of(Kind.MEETING))
    dated = sorted(
        ((day, path) for path, day in days.items() if day and day <= until), reverse=True
    )
    for number, (day, path) in enumerate(dated):
        if len(found) == len(directory.people):
            return
        if number >= _ALWAYS_READ:
            title = Note(path, "").name.replace(str(day), "")
            if title not in by_title:
                by_title[title] = directory.mentioned_in(title)
            listed = (by_code[c] for c in snapshot.metadata[path].key_codes if c in by_code)
            if all(person in found for person in (*by_title[title], *listed)):
                continue
        yield day, path


def _people_at(directory: PeopleDirectory, meeting: Meeting, first_line: str) -> list[Person]:
    """Return who is in a meeting's attendees or title, or in a list of names that opens it."""
    names = without_prefix(first_line).rpartition(":")[2].split(",")
    short = [name for name in names if len(name.split()) <= _MAX_NAME_WORDS]
    is_list = len(short) > max(len(names) / 2, 1)
    listed = [*meeting.attendees, *(names if is_list else ())]
    return [*directory.all_named(listed), *directory.mentioned_in(meeting.title)]
