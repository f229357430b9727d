"""Define the markers and section titles that the toolkit knows. Settings can only add to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import words

MARKERS = {
    "decision": ("Decision", "Decided"),
    "question": ("Question",),
    "resolved": ("Resolved",),
    "fact": ("Fact",),
}
# The first name of each is the one that the toolkit writes.
SECTIONS = {
    "true_now": ("What's True Now",),
    "key_facts": ("Key Facts",),
    "open_questions": ("Open Questions",),
    "related_domains": ("Related Domains",),
    "current_state": ("Current State (at a glance)", "Current State"),
    "threads": ("Active Threads",),
    "stakeholders": ("Key Stakeholders", "Stakeholders"),
    "decisions": ("Decisions", "Decision", "Decisions made", "Key decisions"),
    "actions": ("Actions", "Action items"),
    "mine": ("Mine",),
    "raw_transcript": ("Raw Transcript", "Transcript"),
    "context_written": ("Context Written This Week",),
    "end_of_day": ("End of Day",),
    "background": ("Background",),
    "meeting_questions": ("Questions",),
    "watch_for": ("Watch For",),
    "notes": ("Notes",),
    "week_plan": ("Week Plan",),
    "weekly_review": ("Weekly Review",),
    "weekly_summary": ("Weekly Summary",),
    "rollover": ("Rollover Items for Today",),
    "log": ("Log",),
    "running_tasks": ("Running Tasks",),
    "active_tasks": ("Active",),
    "to_process": ("To Process",),
    "archive": ("Archive",),
    "system_tasks": ("System",),
    "completed_tasks": ("Completed",),
}
HISTORY_WORDS = (
    *("Update", "Updates", "Status update", "Weekly update", "Week of", "Week ending"),
    *("Note", "Notes", "Log", "Entry", "Session", "Recap"),
    *WEEKDAYS,
    *(day[:3] for day in WEEKDAYS),
    *("Tues", "Thur", "Thurs"),
)


@dataclass(frozen=True)
class Vocabulary:
    """Holds the built-in words, together with those from a vault's settings."""

    extra_markers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    extra_sections: Mapping[str, Sequence[str]] = field(default_factory=dict)
    extra_history_words: Sequence[str] = ()

    def __hash__(self) -> int:
        return hash(repr(self))  # its mappings have no hash of their own

    @property
    def history_words(self) -> tuple[str, ...]:
        """Return the words that may stand before the date of a piece of history."""
        return (*HISTORY_WORDS, *self.extra_history_words)

    def marker(self, word: str) -> str | None:
        """Return the kind of marker that a word is, such as "decision" for "Decided"."""
        return self._markers.get(words(word))

    def names(self, section: str) -> tuple[str, ...]:
        """Return the titles of a kind of section. The toolkit writes the first."""
        return (*SECTIONS[section], *self.extra_sections.get(section, ()))

    def kind_of(self, section: Section) -> str | None:
        """Return a section's kind. A bracket may follow its title: "Key Facts (as of May)"."""
        title = section.title
        return self._sections.get(words(title)) or self._sections.get(words(title.split("(")[0]))

    def find(self, note: Note, kind: str) -> Section | None:
        """Return a note's outermost, then first, section of that kind."""
        matching = (section for section in note.sections if self.kind_of(section) == kind)
        return min(matching, key=lambda section: section.level, default=None)

    @cached_property
    def _markers(self) -> dict[str, str]:
        return {
            words(word): kind
            for kind, built_in in MARKERS.items()
            for word in (*built_in, *self.extra_markers.get(kind, ()))
        }

    @cached_property
    def _sections(self) -> dict[str, str]:
        return {words(name): kind for kind in SECTIONS for name in self.names(kind)}
