"""What a meeting's note says of the meeting."""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.properties import Properties
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import words
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.content.domains import choice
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
    """A meeting that has a note, which may be private or unreadable."""

    day: date
    note: Note

    @property
    def title(self) -> str:
        return self.note.properties.text("title") or self._name

    @property
    def time(self) -> str:
        start = self.note.properties.text("start")
        return start.zfill(5) if start else ""

    @property
    def attendees(self) -> list[str]:
        return attendees_in(self.note.properties)

    def is_called(self, title: str) -> bool:
        return title_key(self.title) in _spellings(title) or self.is_named(title)

    def is_named(self, title: str) -> bool:
        """By its file's name alone."""
        return title_key(self._name) in _spellings(title)

    @property
    def _name(self) -> str:
        return self.note.name.replace(str(self.day), "").strip(" -–—")


@lru_cache(maxsize=1000)
def _spellings(title: str) -> frozenset[str]:
    return frozenset({title_key(title), words(legal_name(title))} - {""})


def meetings_on(
    snapshot: Snapshot, since: date = date.min, until: date = date.max
) -> list[Meeting]:
    """Oldest first."""
    dated = (pair for pair in _dated(snapshot) if since <= pair[0] <= until)
    return [
        Meeting(day, snapshot.note_including_private(path) or Note(path, "")) for day, path in dated
    ]


def public_meetings(snapshot: Snapshot, since: date, until: date) -> list[Meeting]:
    """Return the public meetings from `since` to `until`, oldest first."""
    in_period = [(day, path) for day, path in _dated(snapshot) if since <= day <= until]
    return list(_load_public(snapshot, in_period))


def series_before(snapshot: Snapshot, title: str, day: date) -> Iterator[Meeting]:
    """Yield the public meetings with this title before `day`, newest first."""
    may_match = _key_filter(snapshot, _spellings(title))
    candidates = [
        (earlier, path)
        for earlier, path in reversed(_dated(snapshot))
        if earlier < day and (may_match(path) or Meeting(earlier, Note(path, "")).is_named(title))
    ]
    return (meeting for meeting in _load_public(snapshot, candidates) if meeting.is_called(title))


def attended_before(snapshot: Snapshot, people: Set[str], day: date) -> Iterator[Meeting]:
    """Yield the public meetings before `day` that any of `people` attended, newest first.

    Each name must have been normalized with `words`.
    """
    may_match = _key_filter(snapshot, people)
    candidates = [
        (earlier, path)
        for earlier, path in reversed(_dated(snapshot))
        if earlier < day and may_match(path)
    ]
    for meeting in _load_public(snapshot, candidates):
        if not people.isdisjoint(map(words, meeting.attendees)):
            yield meeting


def unprocessed_meetings(snapshot: Snapshot) -> list[Meeting]:
    """Return the public meetings whose transcripts have not been processed, oldest first."""
    metadata = snapshot.metadata
    candidates = [
        (day, path) for day, path in _dated(snapshot) if transcript_waits(metadata[path].properties)
    ]
    meetings = _load_public(snapshot, candidates)
    return [meeting for meeting in meetings if transcript_waits(meeting.note.properties)]


def transcript_waits(properties: Properties) -> bool:
    return choice(properties.text("transcript-status")) == "unprocessed"


def _key_filter(snapshot: Snapshot, keys: Set[str]) -> Callable[[str], bool]:
    """Return a test for whether a meeting note may have one of `keys` as its title or an attendee.

    The test compares cached hashes, so that the other notes are never read.
    """
    # Without this, `briefing` takes 16% longer in a five-year vault.
    metadata, codes = snapshot.metadata, set(map(key_code, keys))
    return lambda path: not codes.isdisjoint(metadata[path].key_codes)


def _dated(snapshot: Snapshot) -> list[tuple[date, str]]:
    days = days_of(snapshot, snapshot.paths_of(Kind.MEETING))
    dated = ((day, path) for path, day in days.items() if day)
    return sorted(dated, key=lambda pair: (pair[0], len(pair[1]), pair[1]))


def _load_public(snapshot: Snapshot, dated: Iterable[tuple[date, str]]) -> Iterator[Meeting]:
    """Yield the meetings whose notes are public. Each note is read only when it is reached."""
    for day, path in dated:
        if note := snapshot.note(path):
            yield Meeting(day, note)


def is_transcript(note: Note) -> bool:
    return "type/transcript" in note.properties.texts("tags")


def transcript_status(note: Note) -> str:
    return choice(note.properties.text("transcript-status"))


def written_lines(snapshot: Snapshot, note: Note, sections: tuple[str, ...] = ()) -> list[int]:
    """The lines that somebody wrote, in the whole note or in sections of those kinds."""
    vocabulary = snapshot.settings.vocabulary
    skip = unwritten_lines(snapshot, note, "Meeting-Note") | {s.start for s in note.sections}
    numbers = (n for n, line in enumerate(note.visible) if n not in skip and words(line))
    return [
        number
        for number in numbers
        if not sections or {*map(vocabulary.kind_of, note.sections_around(number))} & {*sections}
    ]


def is_prepared(snapshot: Snapshot, note: Note) -> bool:
    answered = any(block_named(note, f"prep-{kind}") for kind in PREP_SECTIONS)
    return answered or bool(written_lines(snapshot, note))


def my_actions(note: Note, vocabulary: Vocabulary) -> Section | None:
    """ "Actions → Mine", as one heading or as two."""
    both = {
        words(f"{actions} {mine}")
        for actions in vocabulary.names("actions")
        for mine in vocabulary.names("mine")
    }
    for section in note.sections:
        own = words(section.title.replace("→", " ").replace("->", " "))
        if {own, words(f"{section.parent.title} {own}") if section.parent else own} & both:
            return section
    return None


def their_open_actions(note: Note, vocabulary: Vocabulary) -> list[Task]:
    """One's own are left out: only the task list knows whether those are still open."""
    mine = my_actions(note, vocabulary)
    return [t for t in note.tasks if t.is_open and not (mine and t.line in mine.lines)]
