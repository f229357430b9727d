"""Jotting something down: in a domain's log, or in the inbox."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_lines
from contextos_vault.editing.log import log_today
from contextos_vault.editing.sections import add_bullets, with_section
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import domain_named
from contextos_vault.vault.content.fact_history import RECORD
from contextos_vault.vault.layout import INBOX


def log_text(draft: Draft, name: str, text: str) -> str:
    domain = domain_named(draft.snapshot, name)
    first, *rest = as_lines(draft.snapshot, text)
    # `why` must not take it for the record of a change to the context.
    first = first.replace(":", "\\:", 1) if RECORD.fullmatch(f"- {first}") else first
    log_today(draft, domain, [first, *rest])
    return f"Logged in {domain.name} under {draft.snapshot.today}."


def capture(draft: Draft, text: str) -> str:
    inbox = draft.open(INBOX, bundled("template")[INBOX])
    note, section = with_section(
        inbox, draft.snapshot.settings.vocabulary, "to_process", ["archive"]
    )
    draft.write(note.path, add_bullets(note, section, ["\n".join(as_lines(draft.snapshot, text))]))
    return f"Added to {note.path}."
