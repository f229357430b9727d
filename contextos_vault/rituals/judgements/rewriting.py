"""Apply a review's answer to a context, and prove that the log keeps whatever was removed."""

from collections.abc import Callable, Collection, Sequence
from difflib import SequenceMatcher

from contextos_vault.editing.distill.proof import require_nothing_lost
from contextos_vault.editing.facts import (
    add_questions,
    remove_lines,
    require_unlinked,
    set_date_to_today,
    set_fact,
    suggest_fact,
)
from contextos_vault.editing.given_text import check_given_text, clean_for_log, escape_line
from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.log import NewEntry, add_entries, open_log
from contextos_vault.editing.sections import end_before_subsections, ensure_section
from contextos_vault.editing.statements import change_statement
from contextos_vault.errors import did_you_mean
from contextos_vault.markdown.fingerprints import digest, fingerprint
from contextos_vault.markdown.merge import merge
from contextos_vault.markdown.note import Note, visible_text
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import (
    find_block_id,
    prefix_of,
    sentence_spans,
    trim_blank,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import Answer, refusal, with_confirm_mark
from contextos_vault.rituals.judgements.statements import is_inferred
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.logs import REVIEW_LABEL
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.content.statements import Statement, StatementKind, statements_of
from contextos_vault.vault.facts import CONFIRM, SOURCE, bare_value, key_facts, open_questions
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.tokens import note_tokens


def line_codes(run: Run, path: str) -> list[str]:
    """Return a code for each line of What's True Now, to tell later what has been edited."""
    return [_line_code(line) for line in _true_now(run, run.draft.open(path)) if line.strip()]


def true_now_version(run: Run, path: str) -> str:
    """Return a code that changes with any edit to What's True Now."""
    return digest("\n".join(_true_now(run, run.draft.open(path))), 8)


def editable_text(run: Run, path: str) -> str | None:
    """Return the text of What's True Now for a person to edit, or None if part of it is secret."""
    lines = _true_now(run, run.snapshot.mask(run.draft.open(path)))
    return "\n".join(lines) if run.without_secrets(lines) == lines else None


def _unseen_lines(run: Run, note: Note, answer: Answer, seen: Sequence[str]) -> set[str]:
    """Return the lines that the answerer may not have seen. Refuse an answer to an older text.

    An answer's `version` says which text it was written from. An answer with none is taken to be
    from the day of the question, whose line codes are `seen`.
    """
    if "version" in answer:
        if answer["version"] == true_now_version(run, note.path):
            return set()
        raise refusal(
            "What's True Now was edited after it was shown, and this could undo that edit. "
            "Read the question again, and answer from the present text."
        )

    def was_seen(line: str) -> bool:
        # Earlier releases recorded fingerprints, which miss a change of tags or emphasis.
        return _line_code(line) in seen or fingerprint(line) in seen

    present = set(map(_normalized, note.lines))
    still_there = set(map(fingerprint, note.lines))
    for line in answer["true_now"].splitlines():
        was_removed = _line_code(line) in seen or (
            was_seen(line) and fingerprint(line) not in still_there
        )
        if line.strip() and was_removed and _normalized(line) not in present:
            raise refusal(
                f'The line "{line.strip()}" was changed or deleted in the note after the question '
                "was put. Read the question again, and answer from the present text."
            )
    return {line for line in _true_now(run, note) if not was_seen(line)}


def _replace_true_now(
    run: Run, path: str, text: str, *, source: str, unseen: Collection[str], inferred: bool
) -> list[str] | None:
    """Replace the text of What's True Now, and return its old lines, or None if nothing changed.

    Unchanged lines keep their exact text, and a person's lines are written as they were typed.
    `source` is cited on whatever is marked `[confirm]`, as all that is new is if `inferred`. No
    line in `unseen` may be removed.
    """
    vocabulary = run.snapshot.settings.vocabulary
    note, section = ensure_section(run.draft.open(path), vocabulary, "true_now", ["key_facts"])
    numbers = _true_now_lines(run, note)
    is_typed = run.answerer is Answerer.PERSON
    given = _given_lines(note, section.title, text, is_typed=is_typed)
    old_lines = trim_blank([note.lines[number] for number in numbers])
    public = run.snapshot.mask(note).lines
    shown = trim_blank([public[number] for number in numbers])
    kept = _match_lines(shown, given, str.rstrip if is_typed else _normalized)
    if any(line != shown[n] and n not in kept.values() for n, line in enumerate(old_lines)):
        raise refusal(f'A line that reads "{WITHHELD}" can be changed only in the note. Keep each.')
    if is_typed:
        if given == [line.rstrip() for line in shown]:
            return None
    elif len(kept) == len(_filled_lines(given)) == len(_filled_lines(old_lines)):
        return None
    else:
        _require_substance(run, note, shown, given, inferred)
    known = {_normalized(s) for line in shown for s in _sentences(without_prefix(line)).values()}
    new: list[str] = []
    for index, line in enumerate(given):
        if index in kept and index - 1 in kept and not is_typed:
            gap = old_lines[kept[index - 1] + 1 : kept[index]]
            if not _filled_lines(gap):
                new += gap  # blank lines that the answer left out
        if index in kept:
            new.append(old_lines[kept[index]])
        else:
            new.append(line if is_typed else _new_line(run, line, source, inferred, known))
    for number in (n for n in numbers if note.lines[n].strip() and note.lines[n] not in new):
        _require_removable(run, note, number, new, unseen)
    end = end_before_subsections(note, section)
    if end < len(note.lines) and note.lines[end].strip():
        new.append("")
    splice = Splice(note.text)
    splice.remove(numbers)
    splice.insert(section.body, ["", *new])
    if [s.title for s in Note(path, splice.text()).sections] != [s.title for s in note.sections]:
        raise refusal("`true_now` leaves a code block or a comment open. Keep both of its ends.")
    run.draft.write(note.path, splice.text())
    return old_lines


def _true_now(run: Run, note: Note) -> list[str]:
    """Return the lines of What's True Now, without the white space around them."""
    return trim_blank([note.lines[number].rstrip() for number in _true_now_lines(run, note)])


def _line_code(line: str) -> str:
    return digest(_normalized(line), 8)


def _true_now_lines(run: Run, note: Note) -> list[int]:
    """Return the numbers of the lines directly under What's True Now, without any notice."""
    section = run.snapshot.settings.vocabulary.find(note, "true_now")
    lines = range(section.body, end_before_subsections(note, section)) if section else ()
    return [number for number in lines if number not in notice_lines(note)]


def _given_lines(note: Note, title: str, text: str, *, is_typed: bool) -> list[str]:
    """Return the lines of an answer's `true_now`, without its heading or any subsection.

    A subsection is refused unless it only repeats lines of the note, as a model's text may.
    """
    if is_typed and text.strip():
        text = check_given_text(text, "text")
    lines = trim_blank([line.rstrip() for line in text.splitlines()])
    if lines and not is_typed and words(lines[0]) == words(title):
        lines = lines[1:]
    given = Note("", "\n".join(["", *lines]))
    end = given.sections[0].start - 1 if given.sections else len(lines)
    existing = set() if is_typed else {"", *map(_normalized, note.lines)}
    if any(_normalized(line) not in existing for line in lines[end:]):
        raise refusal("`true_now` is only the text directly under its heading. Give no headings.")
    return trim_blank(lines[:end])


def _match_lines(old: list[str], given: list[str], key: Callable[[str], str]) -> dict[int, int]:
    """Map the index of each given line that was there before to its index among the old lines."""
    before, after = _filled_lines(old), _filled_lines(given)
    old_texts = [key(old[index]) for index in before]
    new_texts = [key(given[index]) for index in after]
    blocks = SequenceMatcher(None, old_texts, new_texts, autojunk=False).get_matching_blocks()
    return {after[b + n]: before[a + n] for a, b, size in blocks for n in range(size)}


def _filled_lines(lines: list[str]) -> list[int]:
    """Return the indexes of the lines that are not blank."""
    return [index for index, line in enumerate(lines) if line.strip()]


def _normalized(line: str) -> str:
    """Return a line without its block id, escapes and extra spaces. Signs stay: "-5" is not "5"."""
    return " ".join(without_block_id(line).replace("\\", "").split())


def _sentences(text: str) -> dict[int, str]:
    """Return each sentence of a line by the column where it ends. A stop in code ends none."""
    return {end: text[start:end] for start, end in sentence_spans(visible_text(text))}


def _new_line(run: Run, line: str, source: str, inferred: bool, known: Collection[str]) -> str:
    """Return a new line as plain text or a bullet. What is marked `[confirm]` gets a source.

    A bullet is marked as one claim. In a paragraph each sentence is marked that is not `known`,
    since rejecting removes only the marked sentences.
    """
    prefix = prefix_of(line)
    is_bullet = bool(prefix["bullet"]) and not prefix["box"] and ">" not in prefix["quote"]
    lead, rest = (prefix[0], line[prefix.end() :]) if is_bullet else ("", line)
    if not rest.strip():
        return ""
    text = escape_line(run.snapshot, rest)
    claims = {len(text): text} if is_bullet else _sentences(text)
    for end, claim in reversed(claims.items()):
        if is_bullet or _normalized(claim) not in known:
            marked = with_confirm_mark(claim, inferred=inferred)
            if CONFIRM.search(marked) and not SOURCE.search(marked):
                marked += f" (source: {source})"
            text = text[: end - len(claim)] + marked + text[end:]
    return lead + text


def _require_substance(
    run: Run, note: Note, old: list[str], given: list[str], inferred: bool
) -> None:
    """Refuse a text that is empty, or that is inferred and drops over half without need."""
    old_length, new_length = (len(words(" ".join(lines))) for lines in (old, given))
    may_shrink = not inferred or note_tokens(note) > run.snapshot.settings.context_limit
    if not new_length or (new_length < old_length / 2 and not may_shrink):
        advice = ", or set `stated`" if new_length and run.answerer is Answerer.ASSISTANT else ""
        raise refusal(f"`true_now` lacks most of the section. Keep all that is still true{advice}.")


def _require_removable(
    run: Run, note: Note, number: int, new: list[str], unseen: Collection[str]
) -> None:
    """Refuse to remove a block id that is linked to, or a line that the reviewer has not seen."""
    block_id = find_block_id(note.lines[number])
    if not block_id or block_id[1] not in (m[1] for m in map(find_block_id, new) if m):
        require_unlinked(run.draft, note, range(number, number + 1))
    if note.lines[number].rstrip() in unseen:
        raise refusal(
            f'The line "{run.without_secrets([note.lines[number]])[0]}" was written after the '
            "question was put. Keep it in `true_now`, or list it under `drop`."
        )


def rewrite_context(
    run: Run, domain: Domain, answer: Answer, sources: list[str], seen: Sequence[str]
) -> list[str]:
    """Apply a review's answer to the domain's context and log, and return lines on what changed.

    `sources` has links to the passages that were shown. `seen` has the codes of the lines
    that were there when the question was asked.
    """
    draft = run.draft
    today = run.snapshot.today
    before = draft.open(domain.context)
    old_log = open_log(draft, domain)
    source = sources[0] if len(sources) == 1 else f"the review of {today}"
    unseen = _unseen_lines(run, before, answer, seen) if "true_now" in answer else set()
    dropped = [
        line
        for text_to_drop in answer.get("drop", ())
        for line in _drop_line(run, domain, text_to_drop)
    ]
    messages = [
        f"Moved to the log: {line.partition(': ')[2]}"
        for line in dropped
        if line.startswith(("- Removed: ", "- Retired: "))
    ]
    replaced = None
    inferred = is_inferred(run, answer)
    if "true_now" in answer:
        text = answer["true_now"]
        if dropped:  # the new text must not bring back what `drop` has just taken out
            old, now = ("\n".join(_true_now(run, n)) for n in (before, draft.open(domain.context)))
            text = merge(old, now, text) or text
        replaced = _replace_true_now(
            run, domain.context, text, source=source, unseen=unseen, inferred=inferred
        )
    if replaced is not None:
        change = "rewritten" if answer["true_now"].strip() else "emptied"
        messages.append(f"What's True Now was {change}, and the log has its old text.")
    # The entry names the sources. That only a model has read them is worth keeping by itself.
    if answer.keys() & {"true_now", "drop", "questions"} or run.answerer is Answerer.MODEL:
        byline = f"Reviewed by the {run.answerer}" + (
            f", from {', '.join(sources)}." if sources else "."
        )
        lines = [byline]
        if dropped:
            lines += ["", *dropped]
        if replaced:
            lines += ["", "What's True Now said:", ""]
            lines += [_for_log(run, domain, line) for line in replaced]
        add_entries(draft, domain, [NewEntry(today, f"{today} — {REVIEW_LABEL}", lines)])
    messages += _open_questions(run, domain, answer.get("questions", ()), source)
    has_changed = draft.open(domain.context).text != before.text
    if has_changed and (problem := set_date_to_today(draft, domain.context)):
        messages.append(problem)
    for fact in answer.get("facts", ()):
        parts = (fact["key"], fact["value"], fact["source"])
        is_guess = is_inferred(run, fact) or CONFIRM.search(fact["value"])
        messages.append(
            suggest_fact(draft, domain, *parts)
            if is_guess
            else set_fact(draft, domain.name, *parts)
        )
    after = draft.open(domain.context)
    # A secret is the one thing that may not reach the log.
    kept = (
        line if line in after.lines else clean_for_log(run.snapshot, line) for line in before.lines
    )
    require_nothing_lost(
        Note(before.path, "\n".join(kept)), after, old_log, open_log(draft, domain)
    )
    return messages or ["Nothing changed."]


def _drop_line(run: Run, domain: Domain, given: str) -> list[str]:
    """Remove a fact, bullet or line with what stands under it, and return its lines for the log."""
    note = run.draft.open(domain.context)
    key = words(bare_value(without_prefix(given)))
    body: list[int] = []
    for block in note.top_blocks:
        if block.kind == "table":
            body += block.lines[2:]  # its rows, without the header
        elif block.kind in ("item", "paragraph", "quote"):
            body += block.lines
    shown = run.snapshot.mask(note)
    texts = {
        n: bare_value(without_prefix(note.lines[n]))
        for n in body
        if shown.lines[n] == note.lines[n]
    }
    facts = key_facts(shown, run.snapshot.settings.vocabulary)
    matches = [n for n, text in texts.items() if key and words(text) == key]
    matches = matches or [fact.line for fact in facts if words(fact.key) == key]
    sentences = (s for s in statements_of(run.snapshot, domain) if s.kind is StatementKind.SENTENCE)
    if not matches:
        same = [sentence for sentence in sentences if words(sentence.text) == key]
        if len(same) == 1:
            return _drop_sentence(run, domain, same[0])
    if len(matches) != 1:
        hint = (
            did_you_mean(given, run.without_secrets(list(texts.values())))
            or " Give the whole line."
        )
        raise refusal(
            f'`drop`: {"several lines fit" if matches else "no line fits"} "{given}".{hint}'
        )
    item = note.item_at(matches[0])
    lines = item.lines if item else range(matches[0], matches[0] + 1)
    require_unlinked(run.draft, note, lines)
    run.draft.write(note.path, remove_lines(note, lines))
    rest = (f"  {note.lines[number]}" for number in lines[1:])
    return [
        _for_log(run, domain, line)
        for line in (f"- Removed: {without_prefix(note.lines[lines[0]])}", *rest)
    ]


def _drop_sentence(run: Run, domain: Domain, sentence: Statement) -> list[str]:
    """Take one sentence out of its paragraph, and return its lines for the log."""
    context = run.draft.open(domain.context)
    change_statement(run.draft, sentence, "", lambda *_: None)
    old = (f"  - From: {without_prefix(context.lines[number])}" for number in sentence.lines)
    return [_for_log(run, domain, line) for line in (f"- Retired: {sentence.text}", *old)]


def _open_questions(run: Run, domain: Domain, questions: Sequence[str], source: str) -> list[str]:
    """Add each question that is not open already, and return a line for each one added."""
    vocabulary = run.snapshot.settings.vocabulary
    messages = []
    for question in (escape_line(run.snapshot, question) for question in questions):
        note = run.draft.open(domain.context)
        if words(question) not in (words(text) for text, _ in open_questions(note, vocabulary)):
            run.draft.write(
                note.path, add_questions(note, vocabulary, [f"{question} (source: {source})"])
            )
            messages.append(f"Opened: {question}")
    return messages


def _for_log(run: Run, domain: Domain, line: str) -> str:
    """Return a context's line as the log keeps it, with working links and no secret."""
    moved = relocate_links(run.snapshot, without_block_id(line), domain.context, domain.log)
    return clean_for_log(run.snapshot, moved)
