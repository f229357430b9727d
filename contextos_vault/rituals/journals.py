"""Writing a ritual's own block into a journal, around whatever the person wrote there."""

from collections.abc import Sequence

from contextos_vault.editing.journals import open_daily, open_weekly
from contextos_vault.editing.sections import put_generated, with_heading, with_title
from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import escape, words
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.generated import block_named
from contextos_vault.vault.vocabulary import SECTIONS

BRIEFING = "Daily Briefing"

_KINDS = {words(names[0]): kind for kind, names in SECTIONS.items()}


def put_in_daily(run: Run, title: str, name: str, lines: Sequence[str]) -> str:
    return _put(run, open_daily(run.draft, run.day), title, name, lines)


def put_in_weekly(run: Run, title: str, name: str, lines: Sequence[str]) -> str:
    return _put(run, open_weekly(run.draft, monday_of(run.day)), title, name, lines)


def with_place(run: Run, note: Note, title: str) -> tuple[Note, Section]:
    """The note and its section of that title, added where it belongs if it is absent."""
    vocabulary, kind = run.snapshot.settings.vocabulary, _KINDS.get(words(title))
    if kind and (section := vocabulary.find(note, kind)):
        return note, section
    main = [section for section in note.sections if section.level == 2]
    if title == BRIEFING and not any(
        words(s.title).startswith(words(title)) for s in note.sections
    ):
        later = (section for section in main if vocabulary.kind_of(section) != "rollover")
        return with_heading(note, f"{title} – {WEEKDAYS[run.day.weekday()]}", next(later, None))
    before = next(iter(main), None) if kind == "week_plan" else vocabulary.find(note, "end_of_day")
    return with_title(note, escape(title), before)


def _put(run: Run, note: Note, title: str, name: str, lines: Sequence[str]) -> str:
    section = None
    if not block_named(note, name):
        note, section = with_place(run, note, title)
    run.draft.write(note.path, put_generated(note, section, name, run.without_secrets(lines)))
    return note.path
