"""Adding to what is written in today's journal."""

from contextos_vault.editing.inbox import copy_of
from contextos_vault.editing.journals import open_daily
from contextos_vault.editing.sections import add_bullets
from contextos_vault.errors import RefusedError
from contextos_vault.rituals.journals import with_place
from contextos_vault.rituals.propagate import tag_of
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.inbox import InboxItem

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
