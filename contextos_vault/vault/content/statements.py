"""What a domain says now, one statement at a time: facts, sentences, questions and decisions."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import TypeVar

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import (
    clipped,
    prefix_of,
    sentence_spans,
    without_block_id,
    words,
)
from contextos_vault.vault.content.decisions import standing_decisions
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.evidence import dated_notes
from contextos_vault.vault.content.journals import day_of, days_of
from contextos_vault.vault.facts import SOURCE, bare_value, key_facts, open_questions
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import WITHHELD, PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens, note_tokens

T = TypeVar("T")

# An unverified change to a statement waits in this form until it is confirmed.
PROPOSAL = lazy_pattern(
    r"\[confirm\] “(?P<old>.+)” (?:no longer holds|(?:is now|is answered):(?= ))(?P<new>.*)"
)
_MAX_NAMED = 4


class StatementKind(StrEnum):
    FACT = "fact"
    SENTENCE = "sentence"  # of "What's True Now"
    QUESTION = "question"
    DECISION = "decision"


@dataclass(frozen=True)
class Statement:
    """One thing that a domain's context or log says, and where it stands."""

    kind: StatementKind
    domain: Domain
    text: str  # without its mark and source
    lines: range
    day: date | None = None  # of its source
    span: tuple[int, int] = (0, 0)  # of a sentence, within its lines joined
    key: str = ""  # of a fact


def statements_of(snapshot: Snapshot, domain: Domain) -> list[Statement]:
    """Return the statements of a public domain, without any that is forgotten or withheld."""
    context, log = snapshot.note(domain.context), snapshot.note(domain.log)
    if context is None:
        return []
    vocabulary, found = snapshot.settings.vocabulary, []
    for fact in key_facts(context, vocabulary):
        item = context.item_at(fact.line)
        lines, text = item.lines if item else fact.lines, f"{fact.key}: {fact.value}"
        day = source_day(snapshot, context, fact.source)
        found.append(Statement(StatementKind.FACT, domain, text, lines, day, key=fact.key))
    found += _sentences(snapshot, domain, context)
    for text, lines in open_questions(context, vocabulary):
        source = SOURCE.search(context.lines[lines.start])
        day = source_day(snapshot, context, source[1] if source else "")
        found.append(Statement(StatementKind.QUESTION, domain, text, lines, day))
    for decision in standing_decisions(log, vocabulary) if log else []:
        lines = range(decision.line, decision.line + 1)
        found.append(Statement(StatementKind.DECISION, domain, decision.text, lines, decision.day))
    never_store = snapshot.settings.never_store
    shown = (statement for statement in found if WITHHELD not in statement.text)
    return [statement for statement in shown if not has_forgotten(statement.text, never_store)]


def source_day(snapshot: Snapshot, note: Note, source: str) -> date | None:
    """Return the day of the note that a `(source: …)` links to, or else the date in it."""
    link = next(links_in(source, source), None)
    path = snapshot.resolver.resolve(link.target, note.path) if link else None
    return (day_of(snapshot, path) if path else None) or first_iso_date(source)


def matching(wanted: str, candidates: Sequence[T], text_of: Callable[[T], str]) -> list[T]:
    """Return the candidates that are the wanted phrase, else hold it, else have all its words."""
    phrase = words(bare_value(wanted))
    texts = [words(text_of(candidate)) for candidate in candidates]
    tests: tuple[Callable[[str], bool], ...] = (
        lambda text: text == phrase,
        lambda text: f" {phrase} " in f" {text} ",
        lambda text: set(phrase.split()) <= set(text.split()),
    )
    for test in tests:
        found = [one for one, text in zip(candidates, texts, strict=True) if test(text)]
        if phrase and found:
            return found
    return []


def the_one_meant(
    snapshot: Snapshot, wanted: str, candidates: Sequence[T], text_of: Callable[[T], str], what: str
) -> T:
    """Return the one candidate that has the wanted words. If none or several do, raise an error."""
    fitting = matching(wanted, candidates, text_of)
    if len(fitting) == 1:
        return fitting[0]
    shown = [snapshot.redact(text_of(c)) for c in fitting or candidates]
    if fitting:
        options = "; ".join(f'"{clipped(text, 80)}"' for text in shown[:_MAX_NAMED])
        message = f'More than one {what} has "{wanted}": {options}. Give more of its words.'
        raise InputError("ambiguous-statement", message)
    hint = did_you_mean(wanted, shown) or " Copy some of its words exactly."
    raise InputError("unknown-statement", f'No {what} has the words "{wanted}".{hint}')


def _sentences(snapshot: Snapshot, domain: Domain, context: PublicNote) -> Iterator[Statement]:
    section = snapshot.settings.vocabulary.find(context, "true_now")
    for lines in _runs_of_prose(context, section.lines if section else range(0)):
        text = without_block_id("\n".join(context.lines[lines.start : lines.stop]))
        lead = prefix_of(text).end()
        if PROPOSAL.match(text, lead):
            continue
        for first, last in sentence_spans(text[lead:]):
            span = lead + first, lead + last
            sentence = text[span[0] : span[1]]
            source = SOURCE.search(sentence)
            day = source_day(snapshot, context, source[1] if source else "")
            if words(said := bare_value(sentence)):
                yield Statement(StatementKind.SENTENCE, domain, said, lines, day, span)


def _runs_of_prose(note: Note, within: range) -> Iterator[range]:
    """Yield each paragraph, and each bullet without its sub-bullets."""
    paragraphs = (block for block in note.blocks if block.kind == "paragraph")
    for block in (block for block in paragraphs if block.start in within):
        # An edit to a line with a comment could leave the comment open.
        text = "\n".join(note.lines[block.start : block.end])
        if "%%" not in text and "<!--" not in text:
            yield block.lines


NEAR, AIM = 0.8, 0.65  # shares of the limit: when to ask, and how far to shorten
_RECENT = timedelta(days=90)
_SOURCE_TOKENS = 12  # about what a line's bullet and source cost
_COMMON_SHARE = 0.2  # a word in more of the recent lines than this tells nothing


def tokens_to_retire(snapshot: Snapshot, domain: Domain) -> int:
    """Return how many tokens should leave a public context: none unless it is near its limit."""
    context = snapshot.note(domain.context)
    tokens = note_tokens(context) if context else 0
    limit = snapshot.settings.context_limit
    return tokens - int(AIM * limit) if tokens > NEAR * limit else 0


def first_to_retire(snapshot: Snapshot, domain: Domain, tokens: int) -> list[Statement]:
    """Return statements that add up to `tokens`, the longest unused first.

    A statement was last used when it was written, or when a journal or a meeting note of the last
    90 days had most of its telling words in one line.
    """
    recent = _recent_lines(snapshot)
    spread = Counter(word for _, line in recent for word in line)
    common = {word for word, count in spread.items() if count > _COMMON_SHARE * len(recent) + 1}

    def last_use(statement: Statement) -> tuple[date, date]:
        telling = _long_words(statement.key or statement.text) - common
        uses = [day for day, line in recent if telling and len(telling & line) > len(telling) / 2]
        written = statement.day or date.min
        return max([written, *uses]), written

    own = [s for s in statements_of(snapshot, domain) if s.kind is not StatementKind.DECISION]
    chosen = []
    for statement in sorted(own, key=last_use):
        if tokens <= 0:
            break
        chosen.append(statement)
        tokens -= count_tokens(statement.text) + (_SOURCE_TOKENS if statement.day else 0)
    return chosen


def _recent_lines(snapshot: Snapshot) -> list[tuple[date, set[str]]]:
    found = []
    for path, day in days_of(snapshot, dated_notes(snapshot)).items():
        note = day and snapshot.today - _RECENT <= day <= snapshot.today and snapshot.note(path)
        if day and note:
            skip = generated_lines(note)
            lines = (line for number, line in enumerate(note.visible) if number not in skip)
            found += [(day, _long_words(line)) for line in lines if line.strip()]
    return found


def _long_words(text: str) -> set[str]:
    return {word for word in words(text).split() if len(word) > 3 or word.isdigit()}
