"""What a meeting's note says of the meeting."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from contextos_vault.notes.note import Note, Section
from contextos_vault.notes.tasks import Task
from contextos_vault.notes.text import plain, words
from contextos_vault.store.paths import legal_name
from contextos_vault.vault.domains import choice
from contextos_vault.vault.generated import block_named
from contextos_vault.vault.journals import day_of
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.templates import unwritten_lines
from contextos_vault.vault.vocabulary import Vocabulary

PREP_SECTIONS = ("background", "meeting_questions", "watch_for")


@dataclass(frozen=True)
class Held:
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
        """A link counts by the note that it names, whatever its label."""
        names = (
            text.partition("|")[0].strip("[]") for text in self.note.properties.texts("attendees")
        )
        return [plain(name).rpartition("/")[2] for name in names if words(name)]

    def is_called(self, title: str) -> bool:
        return not _spellings(title).isdisjoint(map(_key, (self.title, self._name)))

    @property
    def _name(self) -> str:
        return self.note.name.replace(str(self.day), "").strip(" -–—")


@lru_cache(maxsize=50_000)
def _key(title: str) -> str:
    return words(title) or title


@lru_cache(maxsize=1000)
def _spellings(title: str) -> frozenset[str]:
    return frozenset({_key(title), words(legal_name(title))} - {""})


def meetings_held(snapshot: Snapshot) -> list[Held]:
    """Oldest first."""
    found = (
        Held(day, snapshot.note(path) or Note(path, ""))
        for path in snapshot.paths_of(Kind.MEETING)
        if (day := day_of(snapshot, path))
    )
    return sorted(found, key=lambda held: (held.day, len(held.note.path), held.note.path))


def shareable_meetings(snapshot: Snapshot) -> list[Held]:
    return [held for held in meetings_held(snapshot) if snapshot.shareable(held.note.path)]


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
