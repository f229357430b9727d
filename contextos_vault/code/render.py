"""From the planner's verdicts to the text, on which the budget is counted."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from contextos_vault.code.candidates import (
    DEPENDENCIES,
    FILE,
    HISTORY,
    SUMMARIES,
    Body,
    Offers,
    Summary,
    header_of,
    summary_of,
)
from contextos_vault.code.codebase import Piece, Source
from contextos_vault.code.history import Remark
from contextos_vault.code.ranking import Ranked
from contextos_vault.markdown.text import clipped, counted
from contextos_vault.search.context.plan import OVER_BUDGET, PlanDecision, PlanItem, plan
from contextos_vault.vault.tokens import count_tokens, shrink_to_fit

_CUTOFF = 0.15
_NAMED_IN_FOOTER = 3


@dataclass(frozen=True)
class Packed:
    text: str
    parts: dict[str, str]  # by path
    whole: set[Piece]
    verdicts: dict[PlanItem, PlanDecision]
    shares: Counter[str]


def pack(
    offers: Offers, token_limit: int, shares: Mapping[str, float], title: str, warning: str
) -> Packed:
    """Plan with an ever smaller allowance until the text, with its footer, really fits."""

    def attempt(allowance: int) -> tuple[Packed, int]:
        verdicts = _plan(offers, allowance, shares)
        paid = [key for bid, v in verdicts.items() if v.included for key in (bid.key, *bid.needs)]
        whole = {key.piece for key in paid if isinstance(key, Body)}
        summed = {key.piece for key in paid if isinstance(key, Summary)} - whole
        remarks = list(dict.fromkeys(key for key in paid if isinstance(key, Remark)))
        sources = dict.fromkeys(key for key in paid if isinstance(key, Source))
        parts = {one.path: "\n".join([*_file_lines(one, whole, summed), ""]) for one in sources}
        history = "\n".join([title, *(remark.text for remark in remarks), ""]) if remarks else ""
        footer = _footer(offers, verdicts, whole, warning, brief=token_limit < 400)
        text = "\n".join(filter(None, [history, *parts.values(), footer]))
        spent = Counter({HISTORY: count_tokens(history)})
        spent[SUMMARIES] = sum(count_tokens(summary_of(piece)) for piece in summed)
        spent.update({FILE: 0, DEPENDENCIES: 0})  # in this order, since that of `whole` varies
        for piece in whole:
            spent[FILE if piece.source is offers.main else DEPENDENCIES] += count_tokens(piece.text)
        return Packed(text, parts, whole, verdicts, +spent), count_tokens(text)

    return shrink_to_fit(attempt, token_limit)


def _plan(
    offers: Offers, token_limit: int, shares: Mapping[str, float]
) -> dict[PlanItem, PlanDecision]:
    """What comes whole needs no summary, and the room for one goes to the next."""
    bids = list(offers.bids)
    while True:
        verdicts = plan(bids, token_limit, shares, _CUTOFF, offers.first)
        paid = {key for bid, v in verdicts.items() if v.included for key in (bid.key, *bid.needs)}
        needless = {b for b in bids if isinstance(b.key, Summary) and Body(b.key.piece) in paid}
        if not needless:
            return verdicts
        bids = [bid for bid in bids if bid not in needless]


def _file_lines(source: Source, whole: set[Piece], summed: set[Piece]) -> Iterator[str]:
    yield header_of(source)
    run: list[Piece] = []
    for piece in (*source.pieces, None):
        if piece and piece in whole:
            run.append(piece)
            continue
        if run:
            first, last = run[0].symbol.start, run[-1].symbol.end
            yield from (f"@@ {first}-{last}", source.between(first, last))
            head = run[-1].symbol
            yield from [f"… {head.name} goes on to line {head.last}"] * (head.last > last)
            run = []
        if piece and piece in summed:
            yield summary_of(piece)


def _footer(
    offers: Offers,
    verdicts: dict[PlanItem, PlanDecision],
    whole: set[Piece],
    warning: str,
    *,
    brief: bool,
) -> str:
    unmet = (
        offers.bids[bid]
        for bid, verdict in verdicts.items()
        if verdict.reason == OVER_BUDGET and bid.score
    )
    missing = list(
        dict.fromkeys(o.piece for o in unmet if isinstance(o, Ranked) and o.piece not in whole)
    )
    names = [
        clipped(one.symbol.name or one.place, 60)
        for one in missing[: 0 if brief else _NAMED_IN_FOOTER]
    ]
    said = [
        "A line with … is only a signature."
        * (not brief and any(v.included and b.category == SUMMARIES for b, v in verdicts.items())),
        warning,
    ]
    if untold := sum(
        isinstance(b.key, Remark) and bool(b.key.path) and not v.included
        for b, v in verdicts.items()
    ):
        said.append(f"Left out of the project's notes: {untold}.")
    if missing:
        first = f", such as {', '.join(names)}" * bool(names)
        said.append(
            f"Not whole, for the budget: {counted(len(missing), 'match', 'matches')}{first}."
        )
    return f"{' '.join(filter(None, said))}\n".lstrip()
