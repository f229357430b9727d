"""Accept or reject the lines marked `[confirm]`. A log keeps each rejected line."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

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
from contextos_vault.markdown.text import (
    prefix_of,
    sentence_spans,
    without_block_id,
    without_prefix,
)
from contextos_vault.vault.content.confirms import Unconfirmed, unconfirmed_lines
from contextos_vault.vault.content.domains import Domain, domain_at
from contextos_vault.vault.content.statements import PROPOSAL
from contextos_vault.vault.content.tasks import CLOSING_PROPOSALS, tasks_on
from contextos_vault.vault.facts import (
    CONFIRM,
    SOURCE,
    parse_key_value,
    proposed_values,
    without_confirm_mark,
)
from contextos_vault.vault.layout import Kind

_MARK_AND_SOURCE = re.compile(rf"{CONFIRM.pattern}(?: ?{SOURCE.pattern})?", re.I)
_GAP = re.compile(r"[ \t]*(?:\n[ \t>]*)?")  # between two sentences of a paragraph
_STOP = re.compile(r"[.!?](?!\w)|[。！？]")
# A short line was not wrapped, so it ends a sentence unless the next goes on in lower case.
_SHORT_LINE = re.compile(r"^.{1,50}(?=\n\s*[^\sa-zß-öø-ÿ\[(])", re.M)
_PAIRED_MARKS = ("**", "~~", "==", "%%")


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
            note = draft.open(item.path)
            if not accept and (split := _split_paragraph(note, item.line - 1)):
                claim = normalize_claim(draft.snapshot, split[1])
            messages.append(decide(draft, note, item.line - 1))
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
    if status and task and note.path == draft.snapshot.layout.tasks:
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


def text_to_reject(note: Note, number: int) -> list[str] | None:
    """Return the text that rejecting a line would remove, and then the lines that go with it.

    Return None if it cannot be removed alone, as with a heading.
    """
    if split := _split_paragraph(note, number):
        return [split[1]]
    lines = _lines_to_reject(note, number)
    if not lines:
        return None
    line = note.lines[lines.start]
    indent = len(line) - len(line.lstrip())
    texts = [without_prefix(line)]
    for below in note.lines[lines.start + 1 : lines.stop]:
        texts.append(below[indent:] if below[:indent].isspace() else below)
    return texts


def _lines_to_reject(note: Note, number: int) -> range | None:
    """Return the lines of a marked bullet, row or paragraph, with all that stands under it."""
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


def _split_paragraph(note: Note, number: int) -> tuple[str, str] | None:
    """Return the note's text without a line's marked sentences, and those sentences.

    Return None if the mark is about the whole paragraph or bullet.
    """
    block = next((b for b in note.blocks if b.kind == "paragraph" and number in b.lines), None)
    if block is None or note.name == "_log" or _is_one_claim(note.lines[number]):
        return None
    lines = block.lines
    if parse_key_value(note.lines[number]) and not note.item_at(number):
        lines = range(number, number + 1)  # each such line is a statement, with or without a stop
    # Bullets and quote marks are blanked, so that they belong to no sentence.
    visible = [
        " " * (start := prefix_of(note.lines[n]).end()) + note.visible[n][start:] for n in lines
    ]
    offset = sum(len(line) + 1 for line in visible[: number - lines.start])
    marks = [offset + mark.start() for mark in CONFIRM.finditer(visible[number - lines.start])]
    prose = without_block_id("\n".join(visible))
    spans = _sentences_with_marks(prose)
    marked = [(start, end) for start, end in spans if any(start <= mark < end for mark in marks)]
    if len(marked) in (0, len(spans)):
        return None
    if any("\n" in prose[a:b] and not _STOP.search(prose, a, b) for a, b in marked):
        return None  # lines with no full stop may be one sentence or several
    text = "\n".join(note.lines[lines.start : lines.stop])
    removed = " ".join(_GAP.sub(lambda gap: " " * bool(gap[0]), text[a:b]) for a, b in marked)
    for start, end in reversed(marked):
        before, after = text[:start], text[end:]
        is_last = not without_block_id(after).strip()
        if is_last or without_prefix(before.rpartition("\n")[2]):
            text = before.rstrip(" \t\n>" if is_last and "\n" in before else " \t") + after
        else:
            text = before + _GAP.sub("", after, count=1)
    splice = Splice(note.text)
    splice.remove(lines)
    splice.insert(lines.start, text.split("\n"))
    return splice.text(), removed


def _is_one_claim(line: str) -> bool:
    """Return whether a line is a task, or a bullet that the toolkit marked as a whole."""
    prefix = prefix_of(line)
    text = without_block_id(line)[prefix.end() :].rstrip()
    marks = list(_MARK_AND_SOURCE.finditer(text))
    if not prefix["bullet"] or len(marks) != 1:
        return bool(prefix["box"])
    ends_with_source = marks[0].end() == len(text) and marks[0][1]
    return bool(prefix["box"] or marks[0].start() == 0 or ends_with_source)


def _sentences_with_marks(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence, with any mark that follows it on its line.

    Sentences that share bold or another paired mark count as one, so that no half is left.
    """
    spans: list[tuple[int, int]] = []
    breaks = [0, *(line.end() for line in _SHORT_LINE.finditer(text)), len(text)]
    found = [
        (at + a, at + b) for at, to in pairwise(breaks) for a, b in sentence_spans(text[at:to])
    ]
    for first, end in found:
        start = first
        if spans and any(text[slice(*spans[-1])].count(pair) % 2 for pair in _PAIRED_MARKS):
            spans[-1] = spans[-1][0], end
            continue
        mark = _MARK_AND_SOURCE.match(text, start)
        if mark and spans and "\n" not in text[spans[-1][1] : start]:
            spans[-1] = spans[-1][0], mark.end()
            start = end - len(text[mark.end() : end].lstrip())
        if start < end:
            spans.append((start, end))
    return spans


def _reject(draft: Draft, note: Note, number: int) -> str:
    """Move what is marked to its domain's log, or else to `Rejected.md`, and return a message."""
    texts = text_to_reject(note, number)
    if not texts:
        raise RefusedError(
            "not-rejectable",
            f"{note.path}:{number + 1} is no statement of its own that could be taken out. "
            "Edit it in the note, or accept it. Nothing was written.",
        )
    snapshot = draft.snapshot
    domain = _domain_of(draft, note)
    log_path = domain.log if domain else f"{snapshot.layout.system}/x_archive/Rejected.md"
    first, *rest = (
        clean_for_log(snapshot, relocate_links(snapshot, t, note.path, log_path)) for t in texts
    )
    if snapshot.kind(note.path) is Kind.LOG:
        rest = []  # the entry stays as it is
    elif split := _split_paragraph(note, number):
        draft.write(note.path, split[0])
    elif lines := _lines_to_reject(note, number):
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
