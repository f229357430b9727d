"""Read a domain's standing decisions: those in its log that nothing has replaced or withdrawn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.facts import CONFIRM, bare_value
from contextos_vault.vault.vocabulary import Vocabulary

REPLACES = "  - Replaces: "
_LOGGED = lazy_pattern(
    r"(?:[-*+] )?(?:(?P<outcome>Confirmed|Rejected|Removed): )?"
    r"[*_]{0,2}(?P<marker>[^\W_][^:：*_]{0,39})[*_]{0,2}[:：][*_]{0,2} ?(?P<text>.*)"
)


@dataclass(frozen=True)
class Decision:
    """Holds one decision from a log."""

    day: date
    line: int
    text: str  # without its marker, mark and source
    unconfirmed: bool
    replaces: str  # the text of the decision that it replaces


class _DecisionLine(NamedTuple):
    """Holds the parts of a log line that records a decision."""

    outcome: str | None  # "Confirmed", "Rejected" or "Removed", if it settles an earlier decision
    text: str
    key: str  # the text in the form in which decisions are compared
    unconfirmed: bool


def standing_decisions(log: Note, vocabulary: Vocabulary) -> list[Decision]:
    """Return the decisions that still hold, newest first."""
    return list(log.cached(_standing, vocabulary))


def is_decision(line: str, vocabulary: Vocabulary) -> bool:
    """Return whether a line of a log records a decision, standing or not."""
    return _parse(line, vocabulary) is not None


def decision_history(log: Note, vocabulary: Vocabulary, text: str) -> list[int]:
    """Return the lines that record a decision, and the earlier decisions that it replaced."""
    keys, numbers = {words(text)}, []
    for _, number, logged in reversed(list(_decision_lines(log, vocabulary))):
        if logged.key in keys:
            numbers.append(number)
            if replaced := words(_replaced(log, number)):
                keys.add(replaced)
    return numbers


def _standing(log: Note, vocabulary: Vocabulary) -> list[Decision]:
    """Replay a log from its oldest entry, and return the decisions that remain, newest first."""
    standing: dict[str, Decision] = {}
    for day, number, logged in _decision_lines(log, vocabulary):
        earlier = standing.pop(logged.key, None)
        if logged.outcome == "Confirmed" and earlier:
            decision = replace(earlier, line=number, unconfirmed=False)
        elif logged.outcome or not logged.key:
            continue
        else:
            decision = Decision(
                day, number, logged.text, logged.unconfirmed, _replaced(log, number)
            )
        if decision.replaces and not decision.unconfirmed:
            standing.pop(words(decision.replaces), None)
        standing[logged.key] = decision
    return sorted(standing.values(), key=lambda decision: decision.day)[::-1]


def _decision_lines(log: Note, vocabulary: Vocabulary) -> Iterator[tuple[date, int, _DecisionLine]]:
    """Yield the day, number and parts of each line that records a decision, oldest entry first."""
    entries = [(day, heading.lines) for day, heading in entry_headings(log) if day]
    for day, lines in sorted(entries, key=lambda entry: entry[0]):
        for number in lines[1:]:
            if log.visible[number].strip() and (logged := _parse(log.lines[number], vocabulary)):
                yield day, number, logged


def _parse(line: str, vocabulary: Vocabulary) -> _DecisionLine | None:
    """Return the parts of a line that records a decision, or None for any other line."""
    match = _LOGGED.fullmatch(line)
    if not match or vocabulary.marker(match["marker"]) != "decision":
        return None
    return _decision_line(match["outcome"], match["text"])


@lru_cache(maxsize=50_000)  # each edit of a log makes a new `Note` with nearly the same lines
def _decision_line(outcome: str | None, written: str) -> _DecisionLine:
    text = bare_value(written)
    return _DecisionLine(outcome, text, words(text), bool(CONFIRM.search(written)))


def _replaced(log: Note, number: int) -> str:
    """Return the text of the "Replaces:" bullet under a line, or "" if it has none."""
    below = log.lines[number + 1] if number + 1 < len(log.lines) else ""
    return below.removeprefix(REPLACES) if below.startswith(REPLACES) else ""
