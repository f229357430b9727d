"""Applying a review to a context. Whatever leaves it is logged, and that is checked."""

from collections.abc import Sequence

from contextos_vault.distill.proof import require_nothing_lost
from contextos_vault.edits.confirming import require_unlinked
from contextos_vault.edits.facts import add_question, remove_lines, touch
from contextos_vault.edits.given_text import as_line, as_record
from contextos_vault.edits.key_facts import set_fact, suggest_fact
from contextos_vault.edits.links import relocated
from contextos_vault.edits.log import NewEntry, add_entries, open_log
from contextos_vault.edits.sections import own_end, with_section
from contextos_vault.errors import did_you_mean
from contextos_vault.notes.note import Note
from contextos_vault.notes.splice import Splice
from contextos_vault.notes.text import (
    counted,
    prefix_of,
    trim_blank,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.rituals.judgements.base import Answer, marked, refusal
from contextos_vault.rituals.judgements.statements import is_inferred
from contextos_vault.rituals.run import Answerer, Run
from contextos_vault.vault.domains import Domain, Owner
from contextos_vault.vault.facts import CONFIRM, SOURCE, bare_value, key_facts, open_questions
from contextos_vault.vault.fingerprints import fingerprint
from contextos_vault.vault.review import notice_lines
from contextos_vault.vault.tokens import note_tokens

_MAX_SOURCES = 3


def line_codes(run: Run, owner: Owner) -> list[str]:
    """Of "What's True Now", to know later which lines the reviewer cannot have seen."""
    note = run.draft.open(owner.home)
    return [fingerprint(note.lines[n]) for n in _true_now(run, note) if note.lines[n].strip()]


def rewrite_context(
    run: Run, domain: Domain, answer: Answer, sources: list[str], seen: Sequence[str]
) -> list[str]:
    draft, today = run.draft, run.snapshot.today
    before, old_log = draft.open(domain.context), open_log(draft, domain)
    cited = ", ".join(sources[-_MAX_SOURCES:]) or f"the review of {today}"
    dropped = [line for wanted in answer.get("drop", ()) for line in _drop(run, domain, wanted)]
    said = [f"Moved to the log: {line[11:]}" for line in dropped if line.startswith("- Removed: ")]
    was = (
        _replace_true_now(run, domain, answer["true_now"], cited, seen)
        if "true_now" in answer
        else None
    )
    if was is not None:
        said.append(
            f"What's True Now was rewritten. The log has its old text, {counted(len(was), 'line')}."
        )
    if dropped or was:
        by = f"Reviewed by the {run.by}" + (f", from {cited}." if sources else ".")
        old = ["", "What's True Now said:", "", *was] if was else []
        lines = [by, *[""] * bool(dropped), *dropped, *old]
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


def _true_now(run: Run, note: Note) -> list[int]:
    section = run.snapshot.settings.vocabulary.find(note, "true_now")
    lines = range(section.body, own_end(note, section)) if section else ()
    return [number for number in lines if number not in notice_lines(note)]


def _replace_true_now(
    run: Run, domain: Domain, text: str, cited: str, seen: Sequence[str]
) -> list[str] | None:
    """The old lines as the log keeps them, or None if the text is the same."""
    vocabulary = run.snapshot.settings.vocabulary
    note, section = with_section(
        run.draft.open(domain.context), vocabulary, "true_now", ["key_facts"]
    )
    numbers = _true_now(run, note)
    old = trim_blank([note.lines[number] for number in numbers])
    standing = {_gist(line): line for line in old if words(line)}
    given = trim_blank(
        [line.rstrip() for line in text.splitlines() if words(line) != words(section.title)]
    )
    new = [standing.get(_gist(line)) or _new_line(run, line, cited) for line in given]
    if [line for line in new if line] == [line for line in old if line.strip()]:
        return None
    _require_substance(run, note, old, given)
    for number in (n for n in numbers if note.lines[n].strip() and note.lines[n] not in new):
        require_unlinked(run.draft, note, range(number, number + 1))
        if fingerprint(note.lines[number]) not in seen:
            line = run.without_secrets([note.lines[number]])[0]
            raise refusal(
                f'The line "{line}" was written after the question was put. '
                "Keep it in `true_now`, or list it under `drop`."
            )
    splice = Splice(note.text)
    splice.remove(numbers)
    follows = (
        section.body + len(numbers) < len(note.lines) and note.lines[own_end(note, section)].strip()
    )
    splice.insert(section.body, ["", *new, *[""] * bool(follows)])
    run.draft.write(note.path, splice.text())
    return [_for_log(run, domain, line) for line in old]


def _require_substance(run: Run, note: Note, old: list[str], given: list[str]) -> None:
    was, now = (len(words(" ".join(lines))) for lines in (old, given))
    may_shrink = (
        run.by is not Answerer.MODEL or note_tokens(note) > run.snapshot.settings.context_limit
    )
    if not now or (now < was / 2 and not may_shrink):
        raise refusal(
            "`true_now` lacks most of what the section says. Keep all that is still true."
        )


def _new_line(run: Run, line: str, cited: str) -> str:
    """It may be a bullet. A guess carries its source."""
    prefix = prefix_of(line)
    is_bullet = bool(prefix["bullet"]) and not prefix["box"] and ">" not in prefix["quote"]
    lead, rest = (prefix[0], line[prefix.end() :]) if is_bullet else ("", line)
    if not rest.strip():
        return ""
    text = marked(as_line(run.snapshot, rest), inferred=run.by is Answerer.MODEL)
    return lead + (
        f"{text} (source: {cited})" if CONFIRM.search(text) and not SOURCE.search(text) else text
    )


def _gist(line: str) -> str:
    """Signs and digits count: "-5" is not "5"."""
    return " ".join(without_block_id(line).replace("\\", "").split())


def _drop(run: Run, domain: Domain, wanted: str) -> list[str]:
    """Take out a fact, bullet or line, with what stands under it. Returns its lines for the log."""
    note, key = run.draft.open(domain.context), words(bare_value(without_prefix(wanted)))
    blocks = (b for b in note.top_blocks if b.kind in ("item", "paragraph", "quote", "table"))
    body = [n for b in blocks for n in (b.lines[2:] if b.kind == "table" else b.lines)]
    texts = {
        n: bare_value(without_prefix(note.lines[n])) for n in body if n not in notice_lines(note)
    }
    facts = key_facts(note, run.snapshot.settings.vocabulary)
    found = [n for n, text in texts.items() if key and words(text) == key]
    found = found or [fact.line for fact in facts if words(fact.key) == key]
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


def _open_questions(run: Run, domain: Domain, questions: Sequence[str], cited: str) -> list[str]:
    vocabulary, said = run.snapshot.settings.vocabulary, []
    for question in (as_line(run.snapshot, question) for question in questions):
        note = run.draft.open(domain.context)
        if words(question) not in (words(text) for text, _ in open_questions(note, vocabulary)):
            run.draft.write(
                note.path, add_question(note, vocabulary, f"{question} (source: {cited})")
            )
            said.append(f"Opened: {question}")
    return said


def _for_log(run: Run, domain: Domain, line: str) -> str:
    moved = relocated(run.snapshot, without_block_id(line), domain.context, domain.log)
    return as_record(run.snapshot, moved)
