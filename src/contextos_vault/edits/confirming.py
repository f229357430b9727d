"""Accepting or rejecting what is marked `[confirm]`. A rejected line is kept, in a log."""

import re
from collections.abc import Sequence

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.facts import remove_lines, touch
from contextos_vault.edits.given_text import as_record
from contextos_vault.edits.key_facts import put_fact
from contextos_vault.edits.links import relocated
from contextos_vault.edits.log import log_today
from contextos_vault.edits.sections import add_at_top
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.notes.note import Note
from contextos_vault.notes.splice import Splice
from contextos_vault.notes.text import without_block_id, without_prefix
from contextos_vault.vault.confirms import unconfirmed
from contextos_vault.vault.domains import Domain, domain_at
from contextos_vault.vault.facts import CONFIRM, doubts, key_value
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.review import NOTICE

_MARK = re.compile(rf"^((?:[\s>*+-]|[0-9]+[.)])*){CONFIRM.pattern} ?| ?{CONFIRM.pattern}", re.I)


def settle(draft: Draft, codes: Sequence[str], *, accept: bool) -> str:
    said = []
    for code in dict.fromkeys(code.strip().lower() for code in codes):
        item = next((item for item in unconfirmed(draft.snapshot) if item.id == code), None)
        if item is None:
            message = f'Nothing to confirm has the id "{code}" now. `vault confirm` lists them.'
            raise InputError("unknown-id", message)
        note = draft.open(item.path)
        said.append((_accept if accept else _reject)(draft, note, item.line - 1))
    return "\n".join(said)


def _accept(draft: Draft, note: Note, number: int) -> str:
    line, domain = note.lines[number], _domain_of(draft, note)
    doubt = next((doubt for doubt in doubts(note) if doubt.line == number), None)
    if doubt and domain:
        return put_fact(draft, domain, doubt, line[doubt.start : doubt.end])
    is_notice = NOTICE.search(line)
    kept = NOTICE.sub("", line) if is_notice else _MARK.sub(lambda m: m[1] or "", line)
    splice = Splice(note.text)
    splice.set(number, kept)
    draft.write(note.path, splice.text() if without_prefix(kept) else remove_lines(note, [number]))
    if is_notice:
        problem = touch(draft, note.path, "reviewed")
        return " ".join(filter(None, [f"{note.path} counts as reviewed.", problem]))
    record = as_record(draft.snapshot, without_block_id(without_prefix(kept)))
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
    if NOTICE.search(line) or not stands_alone:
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
    require_unlinked(draft, note, lines)
    indent = len(line) - len(line.lstrip())
    texts = [
        without_prefix(line),
        *(
            note.lines[n][indent:] if note.lines[n][:indent].isspace() else note.lines[n]
            for n in lines[1:]
        ),
    ]
    first, *rest = (as_record(snapshot, relocated(snapshot, t, note.path, home)) for t in texts)
    draft.write(note.path, remove_lines(note, lines))
    if domain:
        log_today(draft, domain, [f"Rejected: {first}", *rest])
    else:
        entry = f"- {snapshot.today}, from {snapshot.resolver.link_to(note.path)}: {first}"
        draft.write(home, add_at_top(draft.open(home, "# Rejected\n"), [entry, *rest]))
    return f"Rejected, and kept in {home}: {first}"


def require_unlinked(draft: Draft, note: Note, lines: range) -> None:
    anchors = [f"#^{name}" for name, number in note.block_ids.items() if number in lines]
    for other in draft.snapshot.notes_of(*Kind) if anchors else ():
        if any(anchor in other.text.lower() for anchor in anchors):
            message = f"{other.path} links to that very line. Remove the link first."
            raise RefusedError("not-rejectable", message)


def _domain_of(draft: Draft, note: Note) -> Domain | None:
    is_context = draft.snapshot.kind(note.path) is Kind.CONTEXT
    return domain_at(draft.snapshot, note.path.split("/")[-2]) if is_context else None
