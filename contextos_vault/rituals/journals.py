"""Write a ritual's text into a journal, without changing what the user wrote there."""

from collections.abc import Sequence

from contextos_vault.editing.inbox import item_as_bullet
from contextos_vault.editing.sections import (
    add_bullets,
    add_section,
    ensure_titled_section,
    set_generated_block,
)
from contextos_vault.editing.templates import open_daily, open_weekly
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import escape, words
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain, domain_tag
from contextos_vault.vault.content.inbox import FROM_THE_INBOX, InboxItem
from contextos_vault.vault.content.templates import template_path
from contextos_vault.vault.generated import block_named
from contextos_vault.vault.vocabulary import SECTIONS

BRIEFING = "Daily Briefing"

_SECTION_KINDS = {words(names[0]): kind for kind, names in SECTIONS.items()}


def put_in_daily(run: Run, title: str, name: str, lines: Sequence[str]) -> str:
    """Write the generated block `name` in the journal of the run's day, and return its path.

    A block of that name is replaced. A new one goes in the section `title`.
    """
    return _put_block(run, open_daily(run.draft, run.day), title, name, lines)


def put_in_weekly(run: Run, title: str, name: str, lines: Sequence[str]) -> str:
    """Write the generated block `name` in the journal of the run's week, and return its path."""
    return _put_block(run, open_weekly(run.draft, monday_of(run.day)), title, name, lines)


def with_journal_section(run: Run, note: Note, title: str) -> tuple[Note, Section]:
    """Return the note and its section of that title, which is added if it is missing."""
    vocabulary = run.snapshot.settings.vocabulary
    kind = _SECTION_KINDS.get(words(title))
    if kind and (section := vocabulary.find(note, kind)):
        return note, section
    top_sections = [section for section in note.sections if section.level == 2]
    if title == BRIEFING and not any(
        words(s.title).startswith(words(title)) for s in note.sections
    ):
        later = (section for section in top_sections if vocabulary.kind_of(section) != "rollover")
        return add_section(note, f"{title} – {WEEKDAYS[run.day.weekday()]}", next(later, None))
    before = (
        next(iter(top_sections), None)
        if kind == "week_plan"
        else vocabulary.find(note, "end_of_day")
    )
    return ensure_titled_section(note, escape(title), before)


def _put_block(run: Run, note: Note, title: str, name: str, lines: Sequence[str]) -> str:
    section = None
    if not block_named(note, name):
        note, section = with_journal_section(run, note, title)
    run.draft.write(note.path, set_generated_block(note, section, name, run.without_secrets(lines)))
    return note.path


def add_to_today(run: Run, title: str, bullets: list[str]) -> str:
    """Add bullets to a section of today's journal, and return the journal's path."""
    note, section = with_journal_section(run, open_daily(run.draft, run.snapshot.today), title)
    run.draft.write(note.path, add_bullets(note, section, bullets))
    return note.path


def is_journal_private(run: Run) -> bool:
    """Return whether today's journal is private, or will be once it is made."""
    snapshot = run.snapshot
    path = snapshot.layout.daily(snapshot.today)
    template = template_path(snapshot, "Daily-Journal")
    return snapshot.is_private(path) or (
        not snapshot.exists(path) and snapshot.is_private(template)
    )


def copy_to_journal(run: Run, item: InboxItem, domain: Domain, reworded: str = "") -> str:
    """Copy an inbox item to today's journal with the domain's tag, and return the journal's path.

    Distillation takes it from there to the domain's context, and cites the journal.
    """
    if is_journal_private(run):
        raise RefusedError("private", "Today's journal is private, so it cannot feed a context.")
    first, *rest = item_as_bullet(
        run.draft, item, run.snapshot.layout.daily(run.snapshot.today), reworded
    )
    tag = domain_tag(domain.name)
    return add_to_today(
        run, FROM_THE_INBOX, ["\n".join([first if tag in first else f"{first} {tag}", *rest])]
    )
