"""Split what a domain says now into statements, and choose among them."""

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

_MAX_NAMED = 4  # candidates, in an error message
_NEAR_LIMIT = 0.8  # the share of its token limit above which a context should be shortened
_RETIRE_TO = 0.65  # the share of the limit to shorten it to
_RECENT = timedelta(days=90)
_SOURCE_TOKENS = 12  # about what a line's bullet and source cost
_COMMON_SHARE = 0.2  # a word in a larger share of the recent lines is ignored


class StatementKind(StrEnum):
    """Names what a statement is."""

    FACT = "fact"
    SENTENCE = "sentence"  # of "What's True Now"
    QUESTION = "question"
    DECISION = "decision"


@dataclass(frozen=True)
class Statement:
    """Holds one fact, sentence, question or decision of a domain, and its position."""

    kind: StatementKind
    domain: Domain
    text: str  # without its mark and source
    lines: range
    day: date | None = None  # of its source
    span: tuple[int, int] = (0, 0)  # of a sentence, within its lines joined
    key: str = ""  # of a fact


def statements_of(snapshot: Snapshot, domain: Domain) -> list[Statement]:
    """Return the statements of a public domain, without any that is forgotten or withheld."""
    context = snapshot.note(domain.context)
    if context is None:
        return []
    found = context_statements(snapshot, domain, context)
    if log := snapshot.note(domain.log):
        for decision in standing_decisions(log, snapshot.settings.vocabulary):
            lines = range(decision.line, decision.line + 1)
            found.append(
                Statement(StatementKind.DECISION, domain, decision.text, lines, decision.day)
            )
    never_store = snapshot.settings.never_store
    shown = (statement for statement in found if WITHHELD not in statement.text)
    return [statement for statement in shown if not has_forgotten(statement.text, never_store)]


def context_statements(snapshot: Snapshot, domain: Domain, context: PublicNote) -> list[Statement]:
    """Return the facts, sentences and questions of a context, forgotten and withheld ones too."""
    vocabulary = snapshot.settings.vocabulary
    found = []
    for fact in key_facts(context, vocabulary):
        lines = (context.item_at(fact.line) or fact).lines
        text = f"{fact.key}: {fact.value}"
        day = source_day(snapshot, context, fact.source)
        found.append(Statement(StatementKind.FACT, domain, text, lines, day, key=fact.key))
    found += _sentence_statements(snapshot, domain, context)
    for text, lines in open_questions(context, vocabulary):
        day = _cited_day(snapshot, context, context.lines[lines.start])
        found.append(Statement(StatementKind.QUESTION, domain, text, lines, day))
    return found


def source_day(snapshot: Snapshot, note: Note, source: str) -> date | None:
    """Return the day of the note that a `(source: …)` links to, or else the date in it."""
    link = next(links_in(source, source), None)
    path = snapshot.resolver.resolve(link.target, note.path) if link else None
    return (day_of(snapshot, path) if path else None) or first_iso_date(source)


def find_matches(query: str, candidates: Sequence[T], text_of: Callable[[T], str]) -> list[T]:
    """Return the candidates whose text equals `query`, else contains it, else has its words."""
    phrase = words(bare_value(query))
    texts = [words(text_of(candidate)) for candidate in candidates]
    tests: tuple[Callable[[str], bool], ...] = (
        lambda text: text == phrase,
        lambda text: f" {phrase} " in f" {text} ",
        lambda text: set(phrase.split()) <= set(text.split()),
    )
    for test in tests:
        found = [candidate for candidate, text in zip(candidates, texts, strict=True) if test(text)]
        if phrase and found:
            return found
    return []


def find_one_match(
    snapshot: Snapshot, query: str, candidates: Sequence[T], text_of: Callable[[T], str], what: str
) -> T:
    """Return the one candidate that matches `query`. Raise if none or several do.

    `what` names the kind of candidate in the error message.
    """
    matches = find_matches(query, candidates, text_of)
    if len(matches) == 1:
        return matches[0]
    shown = [snapshot.redact(text_of(c)) for c in matches or candidates]
    if matches:
        options = "; ".join(f'"{clipped(text, 80)}"' for text in shown[:_MAX_NAMED])
        message = f'More than one {what} has "{query}": {options}. Give more of its words.'
        raise InputError("ambiguous-statement", message)
    hint = did_you_mean(query, shown) or " Copy some of its words exactly."
    raise InputError("unknown-statement", f'No {what} has the words "{query}".{hint}')


def _cited_day(snapshot: Snapshot, note: Note, text: str) -> date | None:
    """Return the day of the `(source: …)` in a text, if it has one."""
    source = SOURCE.search(text)
    return source_day(snapshot, note, source[1]) if source else None


def _sentence_statements(
    snapshot: Snapshot, domain: Domain, context: PublicNote
) -> Iterator[Statement]:
    """Yield each sentence under "What's True Now", except proposed changes."""
    section = snapshot.settings.vocabulary.find(context, "true_now")
    if section is None:
        return
    for lines in _paragraphs_in(context, section.lines):
        text = without_block_id("\n".join(context.lines[lines.start : lines.stop]))
        offset = prefix_of(text).end()
        if PROPOSAL.match(text, offset):
            continue
        for start, end in sentence_spans(text[offset:]):
            span = offset + start, offset + end
            sentence = text[slice(*span)]
            bare = bare_value(sentence)
            if words(bare):
                day = _cited_day(snapshot, context, sentence)
                yield Statement(StatementKind.SENTENCE, domain, bare, lines, day, span)


def _paragraphs_in(note: Note, within: range) -> Iterator[range]:
    """Yield the lines of each paragraph, and of each bullet without its sub-bullets."""
    for block in note.blocks:
        if block.kind != "paragraph" or block.start not in within:
            continue
        # An edit to a line with a comment could leave the comment open.
        text = "\n".join(note.lines[block.start : block.end])
        if "%%" not in text and "<!--" not in text:
            yield block.lines


def tokens_to_retire(snapshot: Snapshot, domain: Domain) -> int:
    """Return how many tokens should leave a public context: none unless it is near its limit."""
    context = snapshot.note(domain.context)
    tokens = note_tokens(context) if context else 0
    limit = snapshot.settings.context_limit
    return tokens - int(_RETIRE_TO * limit) if tokens > _NEAR_LIMIT * limit else 0


def first_to_retire(snapshot: Snapshot, domain: Domain, tokens: int) -> list[Statement]:
    """Return statements that add up to `tokens`, the longest unused first.

    A statement was last used when it was written, or when a journal or a meeting note of the last
    90 days had most of its distinctive words in one line.
    """
    recent = _recent_lines(snapshot)
    line_counts = Counter(word for _, line in recent for word in line)
    common = {
        word for word, count in line_counts.items() if count > _COMMON_SHARE * len(recent) + 1
    }

    def last_use(statement: Statement) -> tuple[date, date]:
        distinctive = _long_words(statement.key or statement.text) - common
        uses = [
            day
            for day, line in recent
            if distinctive and len(distinctive & line) > len(distinctive) / 2
        ]
        written = statement.day or date.min
        return max([written, *uses]), written

    in_context = [
        s for s in statements_of(snapshot, domain) if s.kind is not StatementKind.DECISION
    ]
    chosen = []
    for statement in sorted(in_context, key=last_use):
        if tokens <= 0:
            break
        chosen.append(statement)
        tokens -= count_tokens(statement.text) + (_SOURCE_TOKENS if statement.day else 0)
    return chosen


def _recent_lines(snapshot: Snapshot) -> list[tuple[date, set[str]]]:
    """Return the day and long words of each line that the user wrote in a recent dated note."""
    found = []
    for path, day in days_of(snapshot, dated_notes(snapshot)).items():
        if not day or not snapshot.today - _RECENT <= day <= snapshot.today:
            continue
        if note := snapshot.note(path):
            skip = generated_lines(note)
            lines = (line for number, line in enumerate(note.visible) if number not in skip)
            found += [(day, _long_words(line)) for line in lines if line.strip()]
    return found


def _long_words(text: str) -> set[str]:
    """Return a text's numbers, and its words of more than three letters."""
    return {word for word in words(text).split() if len(word) > 3 or word.isdigit()}
