"""A domain's standing decisions: those in its log that nothing has replaced or withdrawn."""

from dataclasses import dataclass, replace
from datetime import date

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.facts import CONFIRM, bare_value
from contextos_vault.vault.vocabulary import Vocabulary

REPLACES = "  - Replaces: "
_LOGGED = lazy_pattern(
    r"(?:[-*+] )?(?:(?P<verdict>Confirmed|Rejected|Removed): )?"
    r"[*_]{0,2}(?P<marker>[^\W_][^:：*_]{0,39})[*_]{0,2}[:：][*_]{0,2} ?(?P<text>.*)"
)


@dataclass(frozen=True)
class Decision:
    """One decision in a log."""

    day: date
    line: int
    text: str  # without its marker, mark and source
    unconfirmed: bool
    replaces: str  # the text of the decision that it replaces


def standing_decisions(log: Note, vocabulary: Vocabulary) -> list[Decision]:
    """Return the decisions that still hold, newest first."""
    return list(log.cached(_standing, vocabulary))


def is_decision(line: str, vocabulary: Vocabulary) -> bool:
    """Return whether a line of a log records a decision, standing or not."""
    match = _LOGGED.fullmatch(line)
    return bool(match and vocabulary.marker(match["marker"]) == "decision")


def _standing(log: Note, vocabulary: Vocabulary) -> list[Decision]:
    standing: dict[str, Decision] = {}
    entries = [(day, heading.lines) for day, heading in entry_headings(log) if day]
    for day, lines in sorted(entries, key=lambda entry: entry[0]):
        for number in lines[1:]:
            match = _LOGGED.fullmatch(log.lines[number]) if log.visible[number].strip() else None
            if not match or vocabulary.marker(match["marker"]) != "decision":
                continue
            text, below = bare_value(match["text"]), "".join(log.lines[number + 1 : number + 2])
            earlier = standing.pop(words(text), None)
            if match["verdict"] == "Confirmed" and earlier:
                decision = replace(earlier, line=number, unconfirmed=False)
            elif match["verdict"] or not words(text):
                continue
            else:
                old = below.removeprefix(REPLACES) if below.startswith(REPLACES) else ""
                decision = Decision(day, number, text, bool(CONFIRM.search(match["text"])), old)
            if not decision.unconfirmed:
                standing.pop(words(decision.replaces), None)
            standing[words(text)] = decision
    return sorted(standing.values(), key=lambda decision: decision.day)[::-1]
