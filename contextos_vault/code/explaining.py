"""Say what became of each symbol in a context. The trace has several rows for one symbol."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from contextos_vault.code.candidates import (
    DEPENDENCIES,
    FILE,
    SUMMARIES,
    BodyKey,
    CodeCandidates,
    summary_line,
)
from contextos_vault.code.ranking import RankedChunk
from contextos_vault.code.render import RenderedCode
from contextos_vault.search.context.results import Context
from contextos_vault.vault.tokens import count_tokens

MAX_LEFT_OUT = 50  # symbols that are listed; the rest are only counted


@dataclass(frozen=True)
class SymbolOutcome:
    """Says whether a symbol is in a context, and why."""

    path: str
    line: int
    end: int
    symbol: str  # empty for a plain range of lines
    category: str  # SUMMARIES if only its signature is in
    tokens: int  # of what is in, or else of what it would take
    included: bool
    reason: str


@dataclass(frozen=True)
class CodeContext(Context):
    """Holds a repository's context, with the folder that its paths start from, and its symbols."""

    root: str = ""
    symbols: tuple[SymbolOutcome, ...] = field(default=(), repr=False)
    more_symbols: int = 0  # that were left out, and are not listed

    def as_json(self, *, explain: bool = False) -> dict[str, Any]:
        """Return the fields as JSON data. Only `explain` adds the trace and the symbols."""
        data = super().as_json(explain=explain)
        if not explain:
            del data["symbols"], data["more_symbols"]
        return data


def listed_symbols(
    candidates: CodeCandidates, rendered: RenderedCode
) -> tuple[tuple[SymbolOutcome, ...], int]:
    """Return the included symbols, then the best of the others, and the number of the rest."""
    outcomes = list(_outcomes(candidates, rendered))
    included = [outcome for outcome in outcomes if outcome.included]
    left_out = [outcome for outcome in outcomes if not outcome.included]
    return (*included, *left_out[:MAX_LEFT_OUT]), len(left_out[MAX_LEFT_OUT:])


def _outcomes(candidates: CodeCandidates, rendered: RenderedCode) -> Iterator[SymbolOutcome]:
    """Yield the outcome of each symbol that was considered or came with its class, best first."""
    reasons = {}
    for item, origin in candidates.items.items():
        if not (isinstance(item.key, BodyKey) and isinstance(origin, RankedChunk)):
            continue
        chunk, decision = origin.chunk, rendered.decisions[item]
        reason = decision.reason
        if chunk in rendered.summarised:
            reason = f"only its signature is in, and the rest: {reason}"
        elif chunk in rendered.whole and not decision.included:
            reason = "its whole class is in"
        reasons[chunk] = f"{reason}; {origin.reason}" if origin.reason else reason
    brought_along = (rendered.whole | rendered.summarised) - reasons.keys()
    for chunk in sorted(brought_along, key=lambda chunk: (chunk.source.path, chunk.symbol.start)):
        is_whole = chunk in rendered.whole
        reasons[chunk] = "its whole class is in" if is_whole else "one of its members is in"

    for chunk, reason in reasons.items():
        is_summary = chunk in rendered.summarised
        category = FILE if chunk.source is candidates.main_file else DEPENDENCIES
        yield SymbolOutcome(
            path=chunk.source.path,
            line=chunk.symbol.start,
            end=chunk.symbol.end,
            symbol=chunk.symbol.name,
            category=SUMMARIES if is_summary else category,
            tokens=count_tokens(summary_line(chunk) if is_summary else chunk.text),
            included=is_summary or chunk in rendered.whole,
            reason=reason,
        )
