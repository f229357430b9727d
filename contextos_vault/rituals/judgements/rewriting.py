"""Applying a review to a context. Whatever leaves it is logged, and that is checked."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from contextos_vault.editing.distill.proof import require_nothing_lost
from contextos_vault.editing.facts import (
    add_questions,
    remove_lines,
    require_unlinked,
    set_fact,
    suggest_fact,
    touch,
)
from contextos_vault.editing.given_text import as_line, as_record
from contextos_vault.editing.links import relocated
from contextos_vault.editing.log import NewEntry, add_entries, open_log
from contextos_vault.editing.sections import own_end, with_section
from contextos_vault.editing.statements import change_statement
from contextos_vault.errors import did_you_mean
from contextos_vault.markdown.fingerprints import fingerprint
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import (
    prefix_of,
    trim_blank,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import Answer, marked, refusal
from contextos_vault.rituals.judgements.statements import is_inferred
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.content.statements import Statement, StatementKind, statements_of
from contextos_vault.vault.facts import CONFIRM, SOURCE, bare_value, key_facts, open_questions
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.tokens import note_tokens


def line_codes(run: Run, path: str) -> list[str]:
    """To know later which lines the reviewer cannot have seen."""
    note = run.draft.open(path)
    return [fingerprint(note.lines[n]) for n in _own_lines(run, note) if note.lines[n].strip()]


def editable_text(run: Run, path: str) -> str | None:
    """None if editing would spoil it: a changed line is plain text, and a secret is masked."""
    note = run.snapshot.mask(run.draft.open(path))
    lines = trim_blank([note.lines[number].rstrip() for number in _own_lines(run, note)])
    if list(run.without_secrets(lines)) != lines:
        return None
    is_plain = all(_new_line(run, line, "", False).startswith(line) for line in lines)
    return "\n".join(lines) if is_plain else None


def replace_true_now(
    run: Run, path: str, text: str, *, cited: str, seen: Sequence[str], inferred: bool
) -> list[str] | None:
    """Returns the old lines, or None if the text is the same."""
    vocabulary = run.snapshot.settings.vocabulary
    note, section = with_section(run.draft.open(path), vocabulary, "true_now", ["key_facts"])
    numbers, given = _own_lines(run, note), _own_text(note, section.title, text)
    old = trim_blank([note.lines[number] for number in numbers])
    public = run.snapshot.mask(note).lines
    shown = trim_blank([public[number] for number in numbers])
    kept = _kept(shown, given)
    if any(line != shown[n] and n not in kept.values() for n, line in enumerate(old)):
        raise refusal(f'Only the owner can change a line that reads "{WITHHELD}". Keep each.')
    if len(kept) == sum(map(bool, given)) == sum(bool(line.strip()) for line in old):
        return None
    _require_substance(run, note, shown, given, inferred)
    new: list[str] = []
    for index, line in enumerate(given):
        if index in kept and kept.get(index - 1) is not None and not _between(old, kept, index):
            new += old[kept[index - 1] + 1 : kept[index]]  # blank lines that the answer left out
        new.append(old[kept[index]] if index in kept else _new_line(run, line, cited, inferred))
    for number in (n for n in numbers if note.lines[n].strip() and note.lines[n] not in new):
        _require_removable(run, note, number, seen)
    splice, end = Splice(note.text), own_end(note, section)
    splice.remove(numbers)
    splice.insert(
        section.body, ["", *new, *[""] * bool("".join(note.lines[end : end + 1]).strip())]
    )
    if [s.title for s in Note(path, splice.text()).sections] != [s.title for s in note.sections]:
        raise refusal("`true_now` leaves a code block or a comment open. Keep both of its ends.")
    run.draft.write(note.path, splice.text())
    return old


def _own_lines(run: Run, note: Note) -> list[int]:
    section = run.snapshot.settings.vocabulary.find(note, "true_now")
    lines = range(section.body, own_end(note, section)) if section else ()
    return [number for number in lines if number not in notice_lines(note)]


def _own_text(note: Note, title: str, text: str) -> list[str]:
    """Less its heading. A sub-section is no part of it, and may only be repeated as it is."""
    lines = trim_blank([line.rstrip() for line in text.splitlines()])
    lines = lines[bool(lines) and words(lines[0]) == words(title) :]
    given = Note("", "\n".join(["", *lines]))
    end = given.sections[0].start - 1 if given.sections else len(lines)
    standing = {"", *map(_gist, note.lines)}
    if any(_gist(line) not in standing for line in lines[end:]):
        raise refusal("`true_now` is only the text directly under its heading. Give no headings.")
    return trim_blank(lines[:end])


def _kept(old: list[str], given: list[str]) -> dict[int, int]:
    """For each given line that was there before, its place among the old ones."""
    before, after = ([n for n, x in enumerate(lines) if x.strip()] for lines in (old, given))
    gists = ([_gist(old[n]) for n in before], [_gist(given[n]) for n in after])
    blocks = SequenceMatcher(None, *gists, autojunk=False).get_matching_blocks()
    return {after[b + n]: before[a + n] for a, b, size in blocks for n in range(size)}


def _between(old: list[str], kept: dict[int, int], index: int) -> bool:
    return any(map(str.strip, old[kept[index - 1] + 1 : kept[index]]))


def _gist(line: str) -> str:
    """Signs and digits count: "-5" is not "5"."""
    return " ".join(without_block_id(line).replace("\\", "").split())


def _new_line(run: Run, line: str, cited: str, inferred: bool) -> str:
    """It may be a bullet. A guess carries its source."""
    prefix = prefix_of(line)
    is_bullet = bool(prefix["bullet"]) and not prefix["box"] and ">" not in prefix["quote"]
    lead, rest = (prefix[0], line[prefix.end() :]) if is_bullet else ("", line)
    if not rest.strip():
        return ""
    text = marked(as_line(run.snapshot, rest), inferred=inferred)
    lacks_source = CONFIRM.search(text) and not SOURCE.search(text)
    return f"{lead}{text} (source: {cited})" if lacks_source else lead + text


def _require_substance(
    run: Run, note: Note, old: list[str], given: list[str], inferred: bool
) -> None:
    was, now = (len(words(" ".join(lines))) for lines in (old, given))
    may_shrink = not inferred or note_tokens(note) > run.snapshot.settings.context_limit
    if not now or (now < was / 2 and not may_shrink):
        way = ", or set `stated`" if now and run.by is Answerer.ASSISTANT else ""
        raise refusal(f"`true_now` lacks most of the section. Keep all that is still true{way}.")


def _require_removable(run: Run, note: Note, number: int, seen: Sequence[str]) -> None:
    require_unlinked(run.draft, note, range(number, number + 1))
    if fingerprint(note.lines[number]) not in seen:
        raise refusal(
            f'The line "{run.without_secrets([note.lines[number]])[0]}" was written after the '
            "question was put. Keep it in `true_now`, or list it under `drop`."
        )


def rewrite_context(
    run: Run, domain: Domain, answer: Answer, sources: list[str], seen: Sequence[str]
) -> list[str]:
    draft, today = run.draft, run.snapshot.today
    before, old_log = draft.open(domain.context), open_log(draft, domain)
    cited = sources[0] if len(sources) == 1 else f"the review of {today}"
    dropped = [line for wanted in answer.get("drop", ()) for line in _drop(run, domain, wanted)]
    said = [
        f"Moved to the log: {line[11:]}"
        for line in dropped
        if line.startswith(("- Removed: ", "- Retired: "))
    ]
    was, inferred = None, is_inferred(run, answer)
    if text := answer.get("true_now"):
        was = replace_true_now(run, domain.context, text, cited=cited, seen=seen, inferred=inferred)
    if was is not None:
        said.append("What's True Now was rewritten, and the log has its old text.")
    # The entry names the sources. That only a model has read them is worth keeping by itself.
    if answer.keys() & {"true_now", "drop", "questions"} or run.by is Answerer.MODEL:
        by = f"Reviewed by the {run.by}" + (f", from {', '.join(sources)}." if sources else ".")
        old = ["", "What's True Now said:", "", *(_for_log(run, domain, x) for x in was or ())]
        lines = [by, *[""] * bool(dropped), *dropped, *(old if was else ())]
        add_entries(draft, domain, [NewEntry(today, f"{today} — review", lines)])
    said += _open_questions(run, domain, answer.get("questions", ()), cited)
    if draft.open(domain.context).text != before.text:
        said += filter(None, [touch(draft, domain.context)])
    for fact in answer.get("facts", ()):
        parts = (fact["key"], fact["value"], fact["source"])
        is_guess = is_inferred(run, fact) or CONFIRM.search(fact["value"])
        said.append(
            suggest_fact(draft, domain, *parts)
            if is_guess
            else set_fact(draft, domain.name, *parts)
        )
    after = draft.open(domain.context)
    # A secret is the one thing that may not reach the log.
    kept = (x if x in after.lines else as_record(run.snapshot, x) for x in before.lines)
    require_nothing_lost(
        Note(before.path, "\n".join(kept)), after, old_log, open_log(draft, domain)
    )
    return said or ["Nothing changed."]


def _drop(run: Run, domain: Domain, wanted: str) -> list[str]:
    """Take out a fact, bullet or line, with what stands under it. Returns its lines for the log."""
    note, key = run.draft.open(domain.context), words(bare_value(without_prefix(wanted)))
    blocks = (b for b in note.top_blocks if b.kind in ("item", "paragraph", "quote", "table"))
    body = [n for b in blocks for n in (b.lines[2:] if b.kind == "table" else b.lines)]
    shown = run.snapshot.mask(note)
    texts = {
        n: bare_value(without_prefix(note.lines[n]))
        for n in body
        if shown.lines[n] == note.lines[n]
    }
    facts = key_facts(shown, run.snapshot.settings.vocabulary)
    found = [n for n, text in texts.items() if key and words(text) == key]
    found = found or [fact.line for fact in facts if words(fact.key) == key]
    sentences = (s for s in statements_of(run.snapshot, domain) if s.kind is StatementKind.SENTENCE)
    if not found and len(same := [s for s in sentences if words(s.text) == key]) == 1:
        return _drop_sentence(run, domain, same[0])
    if len(found) != 1:
        hint = (
            did_you_mean(wanted, run.without_secrets(list(texts.values())))
            or " Give the whole line."
        )
        raise refusal(
            f'`drop`: {"several lines fit" if found else "no line fits"} "{wanted}".{hint}'
        )
    item = note.item_at(found[0])
    lines = item.lines if item else range(found[0], found[0] + 1)
    require_unlinked(run.draft, note, lines)
    run.draft.write(note.path, remove_lines(note, lines))
    rest = (f"  {note.lines[number]}" for number in lines[1:])
    return [
        _for_log(run, domain, x)
        for x in (f"- Removed: {without_prefix(note.lines[lines[0]])}", *rest)
    ]


def _drop_sentence(run: Run, domain: Domain, sentence: Statement) -> list[str]:
    """Take one sentence out of its paragraph, and return its lines for the log."""
    context = run.draft.open(domain.context)
    change_statement(run.draft, sentence, "", lambda *_: None)
    old = (f"  - From: {without_prefix(context.lines[number])}" for number in sentence.lines)
    return [_for_log(run, domain, line) for line in (f"- Retired: {sentence.text}", *old)]


def _open_questions(run: Run, domain: Domain, questions: Sequence[str], cited: str) -> list[str]:
    vocabulary, said = run.snapshot.settings.vocabulary, []
    for question in (as_line(run.snapshot, question) for question in questions):
        note = run.draft.open(domain.context)
        if words(question) not in (words(text) for text, _ in open_questions(note, vocabulary)):
            run.draft.write(
                note.path, add_questions(note, vocabulary, [f"{question} (source: {cited})"])
            )
            said.append(f"Opened: {question}")
    return said


def _for_log(run: Run, domain: Domain, line: str) -> str:
    moved = relocated(run.snapshot, without_block_id(line), domain.context, domain.log)
    return as_record(run.snapshot, moved)
