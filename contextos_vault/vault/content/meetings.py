"""Find meetings by day, title and attendee, and read the parts of their notes."""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.properties import Properties
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import words
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.content.domains import normalize_choice
from contextos_vault.vault.content.journals import days_of
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.generated import block_named
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.meeting_keys import attendees_in, key_code, title_key
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary

PREP_SECTIONS = ("background", "meeting_questions", "watch_for")


@dataclass(frozen=True)
class Meeting:
    """Holds a meeting's day and its note, which is empty if it cannot be read."""

    day: date
    note: Note

    @property
    def title(self) -> str:
        return self.note.properties.text("title") or self._name

    @property
    def time(self) -> str:
        """Return the start time as HH:MM, or "" if the note gives none."""
        start = self.note.properties.text("start")
        return start.zfill(5) if start else ""

    @property
    def attendees(self) -> list[str]:
        return attendees_in(self.note.properties)

    def has_title(self, title: str) -> bool:
        """Return whether the meeting has this title, in its properties or its file name."""
        return title_key(self.title) in _spellings(title) or self.has_title_in_file_name(title)

    def has_title_in_file_name(self, title: str) -> bool:
        """Return whether the meeting has this title in its file name."""
        return title_key(self._name) in _spellings(title)

    @property
    def _name(self) -> str:
        """Return the note's name without the date."""
        return self.note.name.replace(str(self.day), "").strip(" -–—")


@lru_cache(maxsize=1000)
def _spellings(title: str) -> frozenset[str]:
    """Return the keys under which a title may be found, in a property or a file name."""
    return frozenset({title_key(title), words(legal_name(title))} - {""})


def meetings_including_private(
    snapshot: Snapshot, since: date = date.min, until: date = date.max
) -> list[Meeting]:
    """Return the meetings from `since` to `until`, oldest first, including private ones.

    Use it to find a meeting's existing note. For anything that is shown, use `public_meetings`.
    """
    return [
        Meeting(day, snapshot.note_including_private(path) or Note(path, ""))
        for day, path in _dated_paths(snapshot)
        if since <= day <= until
    ]


def public_meetings(snapshot: Snapshot, since: date, until: date) -> list[Meeting]:
    """Return the public meetings from `since` to `until`, oldest first."""
    in_period = [(day, path) for day, path in _dated_paths(snapshot) if since <= day <= until]
    return list(_load_public(snapshot, in_period))


def series_before(snapshot: Snapshot, title: str, day: date) -> Iterator[Meeting]:
    """Yield the public meetings with this title before `day`, newest first."""
    may_match = _key_filter(snapshot, _spellings(title))
    candidates = [
        (earlier, path)
        for earlier, path in reversed(_dated_paths(snapshot))
        if earlier < day
        and (may_match(path) or Meeting(earlier, Note(path, "")).has_title_in_file_name(title))
    ]
    return (meeting for meeting in _load_public(snapshot, candidates) if meeting.has_title(title))


def attended_before(snapshot: Snapshot, people: Set[str], day: date) -> Iterator[Meeting]:
    """Yield the public meetings before `day` that any of `people` attended, newest first.

    Each name must have been normalized with `words`.
    """
    may_match = _key_filter(snapshot, people)
    candidates = [
        (earlier, path)
        for earlier, path in reversed(_dated_paths(snapshot))
        if earlier < day and may_match(path)
    ]
    for meeting in _load_public(snapshot, candidates):
        if not people.isdisjoint(map(words, meeting.attendees)):
            yield meeting


def unprocessed_meetings(snapshot: Snapshot) -> list[Meeting]:
    """Return the public meetings whose transcripts have not been processed, oldest first."""
    metadata = snapshot.metadata
    candidates = [
        (day, path)
        for day, path in _dated_paths(snapshot)
        if is_transcript_unprocessed(metadata[path].properties)
    ]
    meetings = _load_public(snapshot, candidates)
    return [meeting for meeting in meetings if is_transcript_unprocessed(meeting.note.properties)]


def is_transcript_unprocessed(properties: Properties) -> bool:
    """Return whether a meeting note's properties mark its transcript as unprocessed."""
    return normalize_choice(properties.text("transcript-status")) == "unprocessed"


def _key_filter(snapshot: Snapshot, keys: Set[str]) -> Callable[[str], bool]:
    """Return a test for whether a meeting note may have one of `keys` as its title or an attendee.

    The test compares cached hashes, so that the other notes are never read.
    """
    # Without this, `briefing` takes 16% longer in a five-year vault.
    metadata = snapshot.metadata
    codes = set(map(key_code, keys))
    return lambda path: not codes.isdisjoint(metadata[path].key_codes)


def _dated_paths(snapshot: Snapshot) -> list[tuple[date, str]]:
    """Return the day and path of each meeting note that has a date, oldest first."""
    days = days_of(snapshot, snapshot.paths_of(Kind.MEETING))
    dated = ((day, path) for path, day in days.items() if day)
    return sorted(dated, key=lambda pair: (pair[0], len(pair[1]), pair[1]))


def _load_public(snapshot: Snapshot, dated: Iterable[tuple[date, str]]) -> Iterator[Meeting]:
    """Yield the meetings whose notes are public. Each note is read only when it is reached."""
    for day, path in dated:
        if note := snapshot.note(path):
            yield Meeting(day, note)


def is_transcript(note: Note) -> bool:
    """Return whether a note is tagged `type/transcript`."""
    return "type/transcript" in note.properties.texts("tags")


def transcript_status(note: Note) -> str:
    """Return a meeting note's `transcript-status` property, normalized."""
    return normalize_choice(note.properties.text("transcript-status"))


def written_lines(snapshot: Snapshot, note: Note, sections: tuple[str, ...] = ()) -> list[int]:
    """Return the lines that a person wrote in a meeting note, or in its sections of these kinds."""
    skip = unwritten_lines(snapshot, note, "Meeting-Note") | {s.start for s in note.sections}
    numbers = [n for n, line in enumerate(note.visible) if n not in skip and words(line)]
    if not sections:
        return numbers
    kind_of = snapshot.settings.vocabulary.kind_of
    return [n for n in numbers if any(kind_of(s) in sections for s in note.sections_around(n))]


def is_prepared(snapshot: Snapshot, note: Note) -> bool:
    """Return whether a meeting note has generated preparation, or anything written in it."""
    answered = any(block_named(note, f"prep-{kind}") for kind in PREP_SECTIONS)
    return answered or bool(written_lines(snapshot, note))


def my_actions(note: Note, vocabulary: Vocabulary) -> Section | None:
    """Return the section "Actions → Mine", whether that is one heading or two nested ones."""
    names = {
        words(f"{actions} {mine}")
        for actions in vocabulary.names("actions")
        for mine in vocabulary.names("mine")
    }
    for section in note.sections:
        title = words(section.title.replace("→", " ").replace("->", " "))
        if title in names or (section.parent and words(f"{section.parent.title} {title}") in names):
            return section
    return None


def their_open_actions(note: Note, vocabulary: Vocabulary) -> list[Task]:
    """Return the open tasks of a meeting note, except those under "Actions → Mine".

    Only the task list knows whether the user's own tasks are still open.
    """
    mine = my_actions(note, vocabulary)
    return [t for t in note.tasks if t.is_open and not (mine and t.line in mine.lines)]
