"""Writing a ritual's own block into a journal, around whatever the person wrote there."""

from collections.abc import Sequence

from contextos_vault.editing.inbox import copy_of
from contextos_vault.editing.sections import add_bullets, put_generated, with_heading, with_title
from contextos_vault.editing.templates import open_daily, open_weekly
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import escape, words
from contextos_vault.rituals.propagate import tag_of
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.inbox import InboxItem
from contextos_vault.vault.generated import block_named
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


FROM_THE_INBOX = "From the inbox"


def jot(run: Run, title: str, bullets: list[str]) -> str:
    note, section = with_place(run, open_daily(run.draft, run.snapshot.today), title)
    run.draft.write(note.path, add_bullets(note, section, bullets))
    return note.path


def is_journal_private(run: Run) -> bool:
    """Return whether today's journal is private, or will be once it is made."""
    snapshot = run.snapshot
    path, template = (
        snapshot.layout.daily(snapshot.today),
        snapshot.layout.template("Daily-Journal"),
    )
    return snapshot.is_private(path) or (
        not snapshot.exists(path) and snapshot.is_private(template)
    )


def to_journal(run: Run, item: InboxItem, domain: Domain, reworded: str = "") -> str:
    """The journal is where a context takes its news from, and what it cites."""
    if is_journal_private(run):
        raise RefusedError("private", "Today's journal is private, so it cannot feed a context.")
    first, *rest = copy_of(run.draft, item, run.snapshot.layout.daily(run.snapshot.today), reworded)
    tag = tag_of(domain.name)
    return jot(
        run, FROM_THE_INBOX, ["\n".join([first if tag in first else f"{first} {tag}", *rest])]
    )
