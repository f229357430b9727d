"""Symbols as bids for the planner. Each can come whole, or step down to its signature."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from contextos_vault.code.codebase import Piece, Source
from contextos_vault.code.history import Remark
from contextos_vault.code.ranking import Ranked
from contextos_vault.code.symbols import LINES
from contextos_vault.search.context.plan import PlanItem
from contextos_vault.vault.tokens import line_cost

FILE, DEPENDENCIES, SUMMARIES, HISTORY = "file", "dependencies", "summaries", "history"
SHARES = {HISTORY: 0.15, FILE: 0.35, DEPENDENCIES: 0.30, SUMMARIES: 0.20}  # spent in this order
_TOKENS_A_BID = 15  # so many of the best are priced
_USUAL_COST, _COST_PULL = 60, 0.2  # a long symbol must be worth a little more
_DESERVES_A_SUMMARY = 0.15
_AMONG_THE_BEST = 0.75
_SMALL_CLASS = 45  # lines; it is offered whole
_LAST = 1_000_000
_MARK = 8  # tokens for a line such as `@@ 120-145`


@dataclass(frozen=True)
class Body:
    piece: Piece


@dataclass(frozen=True)
class Summary:
    piece: Piece


@dataclass(frozen=True)
class WholeClass:
    piece: Piece


@dataclass
class Offers:
    main: Source | None
    bids: dict[PlanItem, Ranked | Remark] = field(default_factory=dict)
    first: list[PlanItem] = field(default_factory=list)


def offers_for(
    ranked: Sequence[Ranked],
    file: Source | None,
    history: Sequence[Remark],
    token_limit: int,
    title: str,
    shares: Mapping[str, float],
) -> Offers:
    """With no `file` named, the best symbol's stands in for it."""
    main = file or (ranked[0].piece.source if ranked else None)
    offers = Offers(main)
    for number, remark in enumerate(history):
        # Each needs those before it, so that a short old entry never displaces the goal.
        needs: dict[Hashable, int] = {HISTORY: line_cost(title)}
        needs |= {one: line_cost(one.text) for one in history[: number * bool(remark.path)]}
        offers.bids[
            PlanItem(remark, HISTORY, 0.0, line_cost(remark.text), needs, standing=number)
        ] = remark
    worths = {one.piece: one.worth for one in ranked}
    own = [one for one in ranked if one.piece.source is main]
    for number, one in enumerate(
        dict.fromkeys([*ranked[: max(token_limit // _TOKENS_A_BID, 60)], *own[:100]])
    ):
        piece = one.piece
        category = FILE if piece.source is main else DEPENDENCIES
        for bid in _whole_bids(one, category, worths):
            # Lines have no signature to step down to.
            is_wanted = piece.source is file and piece.symbol.kind == LINES
            bid.standing = _LAST + number if is_wanted else None
            offers.bids[bid] = one
        if piece.symbol.kind != LINES and (
            piece.source is main or one.worth >= _DESERVES_A_SUMMARY
        ):
            cost = line_cost(summary_of(piece))
            offers.bids[
                PlanItem(Summary(piece), SUMMARIES, 0.0, cost, _setting(piece), standing=number)
            ] = one
    offers.first = _first(
        offers, token_limit, int(token_limit * (shares[FILE] + shares[DEPENDENCIES]))
    )
    return offers


def header_of(source: Source) -> str:
    return f"=== {source.path}{' (not all of it could be parsed)' * source.is_broken}"


def summary_of(piece: Piece) -> str:
    symbol = piece.symbol
    first = piece.source.lines[symbol.code - 1]
    indent, doc = first[: len(first) - len(first.lstrip())], f" {symbol.doc}" * bool(symbol.doc)
    return f"{indent[:8]}{symbol.signature} … {symbol.start}-{symbol.last}{doc}"


def owner_of(piece: Piece) -> Piece | None:
    symbol, pieces = piece.symbol, piece.source.pieces
    return next((p for p in reversed(pieces) if p.symbol.end < symbol.start <= p.symbol.last), None)


def _whole_bids(one: Ranked, category: str, worths: Mapping[Piece, float]) -> Iterator[PlanItem]:
    piece, symbol = one.piece, one.piece.symbol
    if piece.members and (one.is_named or symbol.last - symbol.start < _SMALL_CLASS):
        parts = [piece, *piece.members]
        needs = _setting(piece) | {Body(part): line_cost(part.text) + 1 for part in parts}
        worth = max(worths.get(part, 0.0) for part in parts)
        yield PlanItem(
            WholeClass(piece), category, _for_its_cost(worth, sum(needs.values())), _MARK, needs
        )
    cost = line_cost(piece.text) + _MARK
    yield PlanItem(Body(piece), category, _for_its_cost(one.worth, cost), cost, _setting(piece))


def _first(offers: Offers, token_limit: int, pool: int) -> list[PlanItem]:
    """What is named, as a signature at least. Then the best, from the shares of the file and its
    dependencies together, since a long symbol would fit neither.
    """
    ranked = {bid: one for bid, one in offers.bids.items() if isinstance(one, Ranked)}
    named = [bid for bid, one in ranked.items() if one.is_named]
    first = [bid for bid in named if isinstance(bid.key, Summary)]
    paid: set[Hashable] = set()
    for bid in dict.fromkeys([*named, *sorted(ranked, key=lambda bid: -bid.score)]):
        one, owed = ranked[bid], {**bid.needs, bid.key: bid.cost}
        cost = sum(owed[key] for key in owed.keys() - paid)
        # To name a large class is seldom to ask for all of it. Its members then compete.
        is_due = one.is_named and (not one.piece.members or cost <= token_limit // 4)
        if bid.score and (is_due or (one.worth >= _AMONG_THE_BEST and cost <= pool)):
            first.append(bid)
            paid.update(owed)
            pool -= cost
    return first


def _for_its_cost(worth: float, cost: int) -> float:
    return float(worth * (_USUAL_COST / max(cost, _USUAL_COST)) ** _COST_PULL)


def _setting(piece: Piece) -> dict[Hashable, int]:
    needs: dict[Hashable, int] = {piece.source: line_cost(header_of(piece.source)) + 1}
    owner = owner_of(piece)
    return needs | ({Summary(owner): line_cost(summary_of(owner))} if owner else {})
