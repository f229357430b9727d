"""Correct, retire and answer a domain's statements. The log keeps the old text."""

import re

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import remove_lines, require_unlinked, set_date_to_today
from contextos_vault.editing.given_text import clean_for_log
from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.log import LogWriter
from contextos_vault.editing.sections import add_bullets, ensure_section
from contextos_vault.editing.tasks import TaskList
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import without_block_id, without_prefix
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.fact_history import replacement_record
from contextos_vault.vault.content.statements import (
    Statement,
    StatementKind,
    find_one_match,
    statements_of,
)


def change_statement(draft: Draft, statement: Statement, new: str, log: LogWriter) -> None:
    """Replace a sentence with `new`, or answer a question with it. With no `new`, retire it."""
    domain = statement.domain
    if statement.kind is StatementKind.DECISION:
        log(domain, [f"Removed: Decision: {statement.text}"])
        return
    context = draft.open(domain.context)
    if statement.kind is StatementKind.SENTENCE:
        old = _for_log(draft, domain, _replace_sentence(draft, context, statement, new))
        log(domain, replacement_record(f"Corrected: {new}", [old]) if new else [f"Retired: {old}"])
    else:
        first, *rest = (
            _for_log(draft, domain, line) for line in _remove_statement(draft, context, statement)
        )
        if new:
            question = statement.text if statement.text[-1] in "?.？" else f"{statement.text}."
            log(domain, [f"Resolved: {question} {new}", *rest])
        else:
            label = "Removed" if statement.kind is StatementKind.FACT else "Retired"
            log(domain, [f"{label}: {first}", *rest])
    set_date_to_today(draft, context.path)


def add_sentence(draft: Draft, domain: Domain, text: str) -> None:
    """Add a bullet to "What's True Now"."""
    vocabulary = draft.snapshot.settings.vocabulary
    note, section = ensure_section(
        draft.open(domain.context), vocabulary, "true_now", ["key_facts"]
    )
    draft.write(note.path, add_bullets(note, section, [text]))


def propose_change(draft: Draft, statement: Statement, new: str, source: str) -> None:
    """Write an unverified change beside the statement, in the form that `PROPOSAL` reads."""
    verb = "is answered" if statement.kind is StatementKind.QUESTION else "is now"
    change = f"{verb}: {new}" if new else "no longer holds"
    add_sentence(draft, statement.domain, f"[confirm] “{statement.text}” {change} {source}")


def accept_proposal(draft: Draft, domain: Domain, proposal: re.Match[str], log: LogWriter) -> None:
    """Make the change that a proposal describes. The caller has removed the proposal's line."""
    known = statements_of(draft.snapshot, domain)
    statement = find_one_match(
        draft.snapshot, proposal["old"], known, lambda s: s.text, "statement"
    )
    is_retired = proposal.string[: proposal.start("new")].endswith("holds")
    change_statement(draft, statement, "" if is_retired else proposal["new"].strip(), log)


def _replace_sentence(draft: Draft, context: Note, statement: Statement, new: str) -> str:
    """Splice `new` in place of the sentence, and return the sentence as it was written."""
    lines = statement.lines
    start, end = statement.span
    text = "\n".join(context.lines[lines.start : lines.stop])
    before = text[:start]
    after = text[end:]
    if new:
        edited = before + new + after
    elif without_prefix(before):
        edited = before.rstrip() + after
    else:
        edited = before + after.lstrip()
    splice = Splice(context.text)
    if without_block_id(without_prefix(edited)):
        splice.remove(lines)
        splice.insert(lines.start, edited.split("\n"))
    else:
        require_unlinked(draft, context, lines)
        splice.remove_blocks(lines)
    draft.write(context.path, splice.text())
    return " ".join(text[start:end].split())


def _remove_statement(draft: Draft, context: Note, statement: Statement) -> list[str]:
    """Remove a fact or a question with all that stands under it, and return those lines.

    Open tasks among them move to the task list.
    """
    lines = range(statement.lines.start, context.content_end(0, statement.lines.stop))
    require_unlinked(draft, context, lines)
    draft.write(context.path, remove_lines(context, lines))
    tasks = TaskList(draft)
    for task in context.tasks:
        if task.is_open and task.line in lines[1:]:
            tasks.add_new(without_prefix(context.lines[task.line]), draft.snapshot.today)
    tasks.save()
    rest = (f"  {context.lines[number]}" for number in lines[1:])
    return [without_prefix(context.lines[lines.start]), *rest]


def _for_log(draft: Draft, domain: Domain, line: str) -> str:
    """Return a line of the context as the log may keep it, with links that work there."""
    moved = relocate_links(draft.snapshot, without_block_id(line), domain.context, domain.log)
    return clean_for_log(draft.snapshot, moved)
