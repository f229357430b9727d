"""Accept or reject the lines marked `[confirm]`. A log keeps each rejected line."""

from collections.abc import Sequence
from functools import partial

from contextos_vault.editing.copies import decide_source_lines, normalize_claim
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import put_fact, remove_lines, require_unlinked
from contextos_vault.editing.given_text import clean_for_log
from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.log import log_today
from contextos_vault.editing.sections import add_at_top
from contextos_vault.editing.statements import accept_proposal
from contextos_vault.editing.tasks import close_task
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import without_block_id, without_prefix
from contextos_vault.vault.content.confirms import Unconfirmed, unconfirmed_lines
from contextos_vault.vault.content.domains import Domain, domain_at
from contextos_vault.vault.content.statements import PROPOSAL
from contextos_vault.vault.content.tasks import CLOSING_PROPOSALS, tasks_on
from contextos_vault.vault.facts import (
    SOURCE,
    parse_key_value,
    proposed_values,
    without_confirm_mark,
)
from contextos_vault.vault.layout import TASKS, Kind


def accept_or_reject(draft: Draft, codes: Sequence[str], *, accept: bool) -> str:
    """Accept or reject marked lines by their ids, each together with its copies."""
    decide = _accept if accept else _reject
    messages = []
    done_ids: set[str] = set()
    for code in dict.fromkeys(code.strip().lower() for code in codes):
        item = next((item for item in unconfirmed_lines(draft.snapshot) if item.id == code), None)
        if item is None and code not in done_ids:
            message = Message(
                f'Nothing to confirm has the id "{code}" now. ', Hint.CONFIRM, " lists them."
            )
            raise InputError("unknown-id", message)
        while item:
            claim, source = _claim_and_source(draft, item)
            messages.append(decide(draft, draft.open(item.path), item.line - 1))
            decide_source_lines(draft, item.text, item.path, claim, accept=accept)
            done_ids.add(item.id)
            item = _next_copy(draft, claim, source, done_ids) if source else None
    return "\n".join(dict.fromkeys(messages))


def _next_copy(draft: Draft, claim: str, source: str, done_ids: set[str]) -> Unconfirmed | None:
    """Return a line that is still marked, and makes the same claim from the same source."""
    for item in unconfirmed_lines(draft.snapshot):
        if item.id not in done_ids and _claim_and_source(draft, item) == (claim, source):
            return item
    return None


def _claim_and_source(draft: Draft, item: Unconfirmed) -> tuple[str, str]:
    """Return what a line claims, and its source. Lines that agree in both are copies."""
    if item.text.startswith(tuple(CLOSING_PROPOSALS.values())):
        return "", ""  # it is about whichever task it stands under, so it has no copies
    source = SOURCE.search(item.text)
    proposals = proposed_values(Note(item.path, item.text))
    text = f"{proposals[0].key}: {proposals[0].value}" if proposals else item.text
    return normalize_claim(draft.snapshot, text), source[1] if source else ""


def _accept(draft: Draft, note: Note, number: int) -> str:
    """Accept one marked line, and return a message.

    A line that proposes a value, a change to a statement or the closing of a task is carried out.
    Any other line only loses its mark.
    """
    line = note.lines[number]
    domain = _domain_of(draft, note)
    fact = next((fact for fact in proposed_values(note) if fact.line == number), None)
    if fact and domain:
        return put_fact(draft, domain, fact, line[fact.start : fact.end])
    text = without_prefix(line)
    record = clean_for_log(
        draft.snapshot, without_block_id(without_prefix(without_confirm_mark(line)))
    )
    message = f"Confirmed: {record}"
    if domain and (proposal := PROPOSAL.fullmatch(text)):
        draft.write(note.path, remove_lines(note, [number]))
        accept_proposal(draft, domain, proposal, partial(log_today, draft))
        return message
    status = next((box for box, claim in CLOSING_PROPOSALS.items() if text.startswith(claim)), None)
    parents = [parent.start for parent in note.items_around(number)]
    task = next(tasks_on(note, parents[:1]), None)
    if status and task and note.path == TASKS:
        draft.write(note.path, remove_lines(note, [number]))
        return close_task(draft, task, status) if task.is_open else message
    if draft.snapshot.kind(note.path) is not Kind.LOG:  # a log's entries are never edited
        draft.write(note.path, _remove_mark(note, number))
    if domain:
        log_today(draft, domain, [message])
    return message


def _remove_mark(note: Note, number: int) -> str:
    """Return the note's text without this line's mark, or without the line if that was all."""
    line = without_confirm_mark(note.lines[number])
    if not without_prefix(line):
        return remove_lines(note, [number])
    splice = Splice(note.text)
    splice.set(number, line)
    return splice.text()


def lines_to_reject(note: Note, number: int) -> range | None:
    """Return the lines that rejecting this one would remove: itself and all that stands under it.

    Return None if it cannot be removed alone, as with a heading or one line of a long paragraph.
    """
    if item := note.item_at(number):
        return item.lines
    block = note.block_at(number)
    if block is None:
        return None
    is_row = block.kind == "table" and number > block.start + 1
    is_statement = block.kind == "paragraph" and (
        len(block.lines) == 1 or parse_key_value(note.lines[number])
    )
    return range(number, number + 1) if is_row or is_statement else None


def _reject(draft: Draft, note: Note, number: int) -> str:
    """Move one marked line to its domain's log, or else to `Rejected.md`, and return a message."""
    line = note.lines[number]
    lines = lines_to_reject(note, number)
    if not lines:
        raise RefusedError(
            "not-rejectable",
            f"{note.path}:{number + 1} is no statement of its own that could be taken out. "
            "Edit it in the note, or accept it. Nothing was written.",
        )
    snapshot = draft.snapshot
    domain = _domain_of(draft, note)
    log_path = domain.log if domain else f"{snapshot.layout.system}/x_archive/Rejected.md"
    indent = len(line) - len(line.lstrip())
    texts = [without_prefix(line)]
    for below in note.lines[lines.start + 1 : lines.stop]:
        texts.append(below[indent:] if below[:indent].isspace() else below)
    first, *rest = (
        clean_for_log(snapshot, relocate_links(snapshot, t, note.path, log_path)) for t in texts
    )
    if snapshot.kind(note.path) is Kind.LOG:
        rest = []  # the entry stays as it is
    else:
        require_unlinked(draft, note, lines)
        draft.write(note.path, remove_lines(note, lines))
    if domain:
        log_today(draft, domain, [f"Rejected: {first}", *rest])
    else:
        entry = f"- {snapshot.today}, from {snapshot.resolver.link_to(note.path)}: {first}"
        draft.write(log_path, add_at_top(draft.open(log_path, "# Rejected\n"), [entry, *rest]))
    return f"Rejected, and kept in {log_path}: {first}"


def _domain_of(draft: Draft, note: Note) -> Domain | None:
    """Return the domain whose context or log this note is, if it is either."""
    has_log = draft.snapshot.kind(note.path) in (Kind.CONTEXT, Kind.LOG)
    return domain_at(draft.snapshot, note.path.split("/")[-2]) if has_log else None
