"""Apply the operations that cite passages, and take those passages out of the unread queue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import escape_phrase
from contextos_vault.editing.inbox import archive_items, ask_about
from contextos_vault.editing.receipts import written_receipts
from contextos_vault.editing.unread import (
    add_filing_receipts,
    mark_read,
    migrate_review_lists,
    update_questions,
)
from contextos_vault.errors import NOTHING_WRITTEN, RefusedError, VaultError
from contextos_vault.hints import Hint, Message, join_messages
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted, plain
from contextos_vault.rituals.filing.filer import Filer
from contextos_vault.rituals.filing.operation import (
    INBOX_AGE,
    Answerer,
    Operation,
    OperationOrigin,
    require_parts,
)
from contextos_vault.rituals.filing.repeats import earlier_result
from contextos_vault.rituals.filing.trust import TrustCheck
from contextos_vault.vault.content.filed_changes import FiledChange, Hunk
from contextos_vault.vault.content.receipts import CITATION, Receipt, statement_of
from contextos_vault.vault.content.source_passages import SourcePassage, source_link
from contextos_vault.vault.content.unread import ledger_of_read_passages, unread_queue
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

_MAX_PROBLEMS = 8


@dataclass(frozen=True)
class CitedOperation:
    """Holds an operation and the passage that it cites."""

    operation: Operation
    passage: SourcePassage
    number: int  # its place in the answer, from 1


def file_passages(
    draft: Draft,
    cited: Sequence[CitedOperation],
    dismissed: Sequence[SourcePassage],
    answerer: Answerer,
) -> list[str]:
    """Apply the operations and dismiss the other passages. Return the lines that tell the owner."""
    start = draft.snapshot
    asks = [citation for citation in cited if citation.operation.op == "ask"]
    asked = {citation.passage: citation.operation.text for citation in asks}
    filed = list(
        dict.fromkeys(citation.passage for citation in cited if citation.passage not in asked)
    )
    migrate_review_lists(draft)
    mark_read(draft, (p for p in filed if not p.is_in_inbox), filed=True)
    mark_read(draft, (p for p in dismissed if not p.is_in_inbox))
    changes = _apply_operations(draft, start, cited, answerer)
    archive_items(draft, [(p.code, "") for p in (*filed, *dismissed) if p.is_in_inbox])
    questions = {passage: escape_phrase(start, text) for passage, text in asked.items()}
    for passage in (passage for passage in asked if passage.is_in_inbox):
        ask_about(draft, passage.code, asked[passage])
    update_questions(draft, [(p, text) for p, text in questions.items() if not p.is_in_inbox])
    return _summary_lines(
        draft.snapshot, changes, len(filed), len(dismissed), list(questions.values())
    )


def _apply_operations(
    draft: Draft, start: Snapshot, cited: Sequence[CitedOperation], answerer: Answerer
) -> list[FiledChange]:
    """Try every operation, so that one refusal names all problems. Passages are as in `start`."""
    filer = Filer(draft)
    since = ledger_of_read_passages(start).since
    problems = []
    results: list[tuple[SourcePassage, Hunk]] = []
    check = TrustCheck(start, answerer)
    # A nickname that is taught anywhere in the answer counts in all of it.
    for citation in sorted(
        cited, key=lambda citation: (citation.operation.op != "name", citation.passage.day)
    ):
        try:
            if citation.operation.op == "ask":
                require_parts(citation.operation, "text")
                continue
            doubt = check.doubt(draft.snapshot, citation.operation, citation.passage)
            origin = replace(_origin(start, citation.passage, since), doubt=doubt)
            results += [(citation.passage, h) for h in _apply_once(filer, start, citation, origin)]
        except VaultError as error:
            label = f"Operation {citation.number}: " if len(cited) > 1 else ""
            problems.append(Message(label, error.reason))
    if len(problems) > _MAX_PROBLEMS:
        problems[_MAX_PROBLEMS:] = [Message(f"And {len(problems) - _MAX_PROBLEMS} more.")]
    if problems:
        raise RefusedError("bad-operation", join_messages(" ", [*problems, NOTHING_WRITTEN]))
    changes = filer.finish()
    add_filing_receipts(draft, _receipts(draft, results))
    return changes


def _apply_once(
    filer: Filer, start: Snapshot, citation: CitedOperation, origin: OperationOrigin
) -> list[Hunk]:
    """Apply an operation unless an earlier filing did, and return the lines that record it."""
    earlier = earlier_result(start, citation.operation, citation.passage)
    if earlier and earlier.is_certain:
        filer.pass_over(f"Filed already: {plain(statement_of(earlier.line))}", origin)
        return [Hunk(earlier.path, new=[earlier.line])]
    if earlier:
        origin = replace(origin, doubt=origin.doubt or "a like line from this note is there")
    return filer.apply(citation.operation, origin)


def _receipts(draft: Draft, results: list[tuple[SourcePassage, Hunk]]) -> set[Receipt]:
    """Return a receipt for each of these lines that cites its source and is really in its note."""
    lines = (
        (passage.path, [passage.code], hunk.path, line)
        for passage, hunk in results
        for line in hunk.new
        if CITATION in line and not line.startswith((" ", "\t"))
    )
    return written_receipts(draft, lines)


def _origin(snapshot: Snapshot, passage: SourcePassage, since: date) -> OperationOrigin:
    """Return the origin of a passage's operations. A passage before `since` counts as old."""
    note = snapshot.note(passage.path) or Note(passage.path, "")
    boxes = [
        task for task in note.tasks if task.line in passage.lines and WITHHELD not in task.title
    ]
    is_one_box = len(boxes) == 1 and boxes[0].is_open and passage.lines == (boxes[0].line,)
    return OperationOrigin(
        source=source_link(snapshot, passage),
        day=passage.day,
        path=passage.path,
        is_old=passage.day < since or not (passage.is_dated or passage.is_in_inbox),
        earliest=passage.day - INBOX_AGE if passage.is_in_inbox else None,
        task_title=boxes[0].title if is_one_box and not passage.is_in_inbox else "",
    )


def _summary_lines(
    snapshot: Snapshot, changes: list[FiledChange], filed: int, dismissed: int, asked: list[str]
) -> list[str]:
    """Return the lines that tell the user what was filed, what is asked and what is left."""
    left = unread_queue(snapshot).summary or "nothing unread"
    lines = [f"Filed {counted(filed, 'passage')} and dismissed {dismissed}. Left: {left}."]
    lines += [change.line for change in changes]
    lines += [f"- For the owner: {question}" for question in asked]
    if any(change.id for change in changes):
        lines.append(Message(Hint.TAKE_BACK))
    return lines
