"""Applying a review to a context. Whatever leaves it is logged, and that is checked."""

from collections.abc import Sequence

from contextos_vault.editing.distill.proof import require_nothing_lost
from contextos_vault.editing.edits_links import relocated
from contextos_vault.editing.facts import add_questions, remove_lines, require_unlinked, touch
from contextos_vault.editing.given_text import as_line, as_record
from contextos_vault.editing.key_facts import set_fact, suggest_fact
from contextos_vault.editing.log import NewEntry, add_entries, open_log
from contextos_vault.editing.statements import change_statement
from contextos_vault.errors import did_you_mean
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_block_id, without_prefix, words
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import Answer, refusal
from contextos_vault.rituals.judgements.statements import is_inferred
from contextos_vault.rituals.judgements.true_now import replace_true_now
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.facts import CONFIRM, bare_value, key_facts, open_questions
from contextos_vault.vault.content.statements import Statement, StatementKind, statements_of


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
