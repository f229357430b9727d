"""Accepting or rejecting what is marked `[confirm]`. A rejected line is kept, in a log."""

from collections.abc import Sequence
from functools import partial

from contextos_vault.editing.copies import claim_of, settle_source_lines
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import put_fact, remove_lines, require_unlinked
from contextos_vault.editing.given_text import as_record
from contextos_vault.editing.links import relocated
from contextos_vault.editing.log import log_today
from contextos_vault.editing.sections import add_at_top
from contextos_vault.editing.statements import accept_proposal
from contextos_vault.editing.tasks import close_task
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import without_block_id, without_prefix
from contextos_vault.vault.content.confirms import Unconfirmed, unconfirmed
from contextos_vault.vault.content.domains import Domain, domain_at
from contextos_vault.vault.content.statements import PROPOSAL
from contextos_vault.vault.content.tasks import PERHAPS_CLOSED, tasks_on
from contextos_vault.vault.facts import SOURCE, key_value, proposed_values, without_mark
from contextos_vault.vault.layout import TASKS, Kind


def settle(draft: Draft, codes: Sequence[str], *, accept: bool) -> str:
    """Accept or reject marked lines by their ids, each together with its copies."""
    said, settled = [], set[str]()
    for code in dict.fromkeys(code.strip().lower() for code in codes):
        item = next((item for item in unconfirmed(draft.snapshot) if item.id == code), None)
        if item is None and code not in settled:
            message = Message(
                f'Nothing to confirm has the id "{code}" now. ', Hint.CONFIRM, " lists them."
            )
            raise InputError("unknown-id", message)
        while item:
            claim = _claim(draft, item)
            note = draft.open(item.path)
            said.append((_accept if accept else _reject)(draft, note, item.line - 1))
            settle_source_lines(draft, item.text, item.path, claim[0], accept=accept)
            settled.add(item.id)
            left = (other for other in unconfirmed(draft.snapshot) if other.id not in settled)
            item = next(
                (other for other in left if claim[1] and _claim(draft, other) == claim), None
            )
    return "\n".join(dict.fromkeys(said))


def _claim(draft: Draft, item: Unconfirmed) -> tuple[str, str]:
    """Return what a line claims, and its source. Lines that agree in both are copies."""
    if item.text.startswith(tuple(PERHAPS_CLOSED.values())):
        return "", ""  # it speaks of whichever task it stands under
    source, doubted = SOURCE.search(item.text), proposed_values(Note(item.path, item.text))
    text = f"{doubted[0].key}: {doubted[0].value}" if doubted else item.text
    return claim_of(draft.snapshot, text), source[1] if source else ""


def _accept(draft: Draft, note: Note, number: int) -> str:
    line, domain = note.lines[number], _domain_of(draft, note)
    doubt = next((doubt for doubt in proposed_values(note) if doubt.line == number), None)
    if doubt and domain:
        return put_fact(draft, domain, doubt, line[doubt.start : doubt.end])
    text, kept = without_prefix(line), without_mark(line)
    record = as_record(draft.snapshot, without_block_id(without_prefix(kept)))
    status = next((s for s, claim in PERHAPS_CLOSED.items() if text.startswith(claim)), None)
    parents = [parent.start for parent in note.items_around(number)]
    if domain and (proposal := PROPOSAL.fullmatch(text)):
        draft.write(note.path, remove_lines(note, [number]))
        accept_proposal(draft, domain, proposal, partial(log_today, draft))
    elif status and (task := next(tasks_on(note, parents[:1]), None)) and note.path == TASKS:
        draft.write(note.path, remove_lines(note, [number]))
        return close_task(draft, task, status) if task.is_open else f"Confirmed: {record}"
    else:
        if draft.snapshot.kind(note.path) is not Kind.LOG:
            splice = Splice(note.text)
            splice.set(number, kept)
            is_empty = not without_prefix(kept)
            draft.write(note.path, remove_lines(note, [number]) if is_empty else splice.text())
        if domain:
            log_today(draft, domain, [f"Confirmed: {record}"])
    return f"Confirmed: {record}"


def lines_to_reject(note: Note, number: int) -> range | None:
    """With all that stands under it. None if it is no statement of its own."""
    line, item, block = note.lines[number], note.item_at(number), note.block_at(number)
    is_row = block and block.kind == "table" and number > block.start + 1
    is_statement = (
        block and block.kind == "paragraph" and (len(block.lines) == 1 or key_value(line))
    )
    stands_alone = item or is_row or is_statement
    if not stands_alone:
        return None
    return item.lines if item else range(number, number + 1)


def _reject(draft: Draft, note: Note, number: int) -> str:
    line, lines = note.lines[number], lines_to_reject(note, number)
    if not lines:
        raise RefusedError(
            "not-rejectable",
            f"{note.path}:{number + 1} is no statement of its own that could be taken out. "
            "Edit it in the note, or accept it. Nothing was written.",
        )
    snapshot, domain = draft.snapshot, _domain_of(draft, note)
    home = domain.log if domain else f"{snapshot.layout.system}/x_archive/Rejected.md"
    indent = len(line) - len(line.lstrip())
    texts = [
        without_prefix(line),
        *(
            note.lines[n][indent:] if note.lines[n][:indent].isspace() else note.lines[n]
            for n in lines[1:]
        ),
    ]
    first, *rest = (as_record(snapshot, relocated(snapshot, t, note.path, home)) for t in texts)
    if snapshot.kind(note.path) is Kind.LOG:
        rest = []  # the entry stays as it is
    else:
        require_unlinked(draft, note, lines)
        draft.write(note.path, remove_lines(note, lines))
    if domain:
        log_today(draft, domain, [f"Rejected: {first}", *rest])
    else:
        entry = f"- {snapshot.today}, from {snapshot.resolver.link_to(note.path)}: {first}"
        draft.write(home, add_at_top(draft.open(home, "# Rejected\n"), [entry, *rest]))
    return f"Rejected, and kept in {home}: {first}"


def _domain_of(draft: Draft, note: Note) -> Domain | None:
    has_log = draft.snapshot.kind(note.path) in (Kind.CONTEXT, Kind.LOG)
    return domain_at(draft.snapshot, note.path.split("/")[-2]) if has_log else None
