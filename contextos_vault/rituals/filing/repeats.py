"""Recognise an operation whose result is there already, though its passage counts as unread.

That happens when a sync keeps one computer's log and the other's ledger. A reader seldom words a
passage the same way twice, so the two lines are compared by what each takes from the passage.
"""

from typing import NamedTuple

from contextos_vault.editing.receipts import receipt_for, stored_receipts
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import prefix_of, words
from contextos_vault.rituals.filing.operation import Operation
from contextos_vault.search.context.plan import NEGATIONS
from contextos_vault.search.index.terms import stop_words, terms_of
from contextos_vault.vault.content.decisions import is_decision
from contextos_vault.vault.content.domains import domains, projects
from contextos_vault.vault.content.inbox import FROM_THE_INBOX
from contextos_vault.vault.content.receipts import (
    is_rewording,
    lines_citing,
    lines_from_inbox,
    statement_of,
    was_captured_again,
)
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text
from contextos_vault.vault.snapshot import Snapshot


class EarlierResult(NamedTuple):
    """Holds a line that an earlier filing of the same passage may have written."""

    path: str
    line: str
    is_certain: bool


def earlier_result(
    snapshot: Snapshot, operation: Operation, passage: SourcePassage
) -> EarlierResult | None:
    """Return the line that says what the operation would, if the passage has led to one."""
    note = _destination(snapshot, operation)
    if note is None or operation.old:
        return None
    lines = [] if passage.is_in_inbox else lines_citing(snapshot, note, passage.path)
    # A task or an event may well be captured again in the same words, but hardly a decision.
    through_inbox = []
    if operation.op == "decision" and _was_in_inbox(snapshot, passage):
        said = f"Decision: {operation.text}"
        from_inbox = lines_from_inbox(snapshot, note, passage.day)
        through_inbox = [line for line in from_inbox if is_rewording(said, line)]
    lines += through_inbox
    lines = [line for line in lines if _is_of_its_kind(snapshot, operation, line)]
    if not lines:
        return None
    code = passage.code.partition(".")[0]
    receipts = stored_receipts(snapshot)
    of_this_passage = {receipt.result for receipt in receipts if code in receipt.codes}
    of_other_passages = {receipt.result for receipt in receipts} - of_this_passage
    written, new = _terms(passage_text(snapshot, passage)), _terms(operation.text)
    likely = None
    for line in lines:
        text = statement_of(line)
        old = _terms(text.partition(":")[2] if operation.op == "decision" else text)
        is_alike = bool(old & new) and 2 * len(old & new) >= min(len(old), len(new))
        result = receipt_for(snapshot, passage.path, (), note.path, line).result
        is_anothers = result in of_other_passages and line not in through_inbox
        if not is_alike or is_anothers or _numbers(old) - written - new:
            continue
        says_no_more = new & written <= old and _numbers(new) <= old
        # Without a receipt, a word that the passage lacks may come from another passage.
        kept = old & written if result in of_this_passage else old
        only_adds_words = kept <= new and not (new - old) & (NEGATIONS | _numbers(new))
        if says_no_more or only_adds_words:
            return EarlierResult(note.path, line, is_certain=True)
        if 2 * len(old & written) >= len(old):
            likely = EarlierResult(note.path, line, is_certain=False)
    return likely


def _was_in_inbox(snapshot: Snapshot, passage: SourcePassage) -> bool:
    """Return whether a passage is in the inbox or came from there, and was written only once."""
    note = snapshot.note(passage.path)
    if note is None or was_captured_again(snapshot, note.lines[passage.lines[0]]):
        return False
    titles = (section.title for section in note.sections_around(passage.lines[0]))
    return passage.is_in_inbox or FROM_THE_INBOX in titles


def _destination(snapshot: Snapshot, operation: Operation) -> Note | None:
    """Return the note to which an operation adds a line, if it is of a kind that can repeat."""
    if operation.op == "promise":
        return snapshot.note(snapshot.layout.tasks)
    name = words(operation.domain)
    domain = next((domain for domain in domains(snapshot) if words(domain.name) == name), None)
    if operation.op == "question":
        return snapshot.note(domain.context) if domain else None
    if operation.op not in ("decision", "event"):
        return None
    if domain:
        return snapshot.note(domain.log)
    return next((snapshot.note(p.home) for p in projects(snapshot) if words(p.name) == name), None)


def _is_of_its_kind(snapshot: Snapshot, operation: Operation, line: str) -> bool:
    text = statement_of(line)
    if operation.op == "promise":
        return bool(prefix_of(line)["box"]) and words(operation.who) in f"{words(text)} me i"
    if operation.op == "question":
        return text.endswith(("?", "？"))
    return is_decision(text, snapshot.settings.vocabulary) == (operation.op == "decision")


def _terms(text: str) -> set[str]:
    """Return the terms that carry a text's meaning. A single letter may name an option."""
    terms = terms_of(text)
    return {t for t in terms if len(t) == 1 or t in NEGATIONS or t not in stop_words()}


def _numbers(terms: set[str]) -> set[str]:
    return {term for term in terms if any(map(str.isdigit, term))}
