"""Turn ranked chunks into items for the planner. A chunk can come whole, or as a summary."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from contextos_vault.code.codebase import Chunk, SourceFile
from contextos_vault.code.history import HistoryLine
from contextos_vault.code.ranking import RankedChunk
from contextos_vault.code.syntax import LINES
from contextos_vault.search.context.plan import PlanItem
from contextos_vault.vault.tokens import line_cost

# The categories that share the budget.
FILE = "file"
DEPENDENCIES = "dependencies"
SUMMARIES = "summaries"
HISTORY = "history"
SHARES = {HISTORY: 0.15, FILE: 0.35, DEPENDENCIES: 0.30, SUMMARIES: 0.20}  # spent in this order

_TOKENS_PER_CANDIDATE = 15  # the budget divided by this is how many chunks are considered
_MIN_CANDIDATES = 60
_MAX_FROM_MAIN_FILE = 100  # chunks that are considered besides
_TYPICAL_COST = 60  # tokens; a longer chunk needs a somewhat higher score
_COST_EXPONENT = 0.2
_MIN_SUMMARY_SCORE = 0.15
_MAX_SUMMARIES = 12  # the best chunks, which alone have one outside the named file
_PRIORITY_SCORE = 0.75
_SMALL_CLASS_LINES = 45  # such a class may come whole
_AFTER_SUMMARIES = 1_000_000  # a position in the order of what comes even without a score
_RANGE_MARKER_COST = 8  # tokens for a line such as `@@ 120-145`


@dataclass(frozen=True)
class BodyKey:
    """Identifies, in a plan, a chunk's full text."""

    chunk: Chunk


@dataclass(frozen=True)
class SummaryKey:
    """Identifies, in a plan, a chunk's signature and first line of documentation."""

    chunk: Chunk


@dataclass(frozen=True)
class WholeClassKey:
    """Identifies, in a plan, a class together with all its members."""

    chunk: Chunk


@dataclass(frozen=True)
class CodeCandidates:
    """Holds all that the planner may choose from."""

    main_file: SourceFile | None
    items: dict[PlanItem, RankedChunk | HistoryLine]  # each with what it was made from
    priority: list[PlanItem]  # to be taken before any others
    weak: frozenset[Chunk] = frozenset()  # matches that are left out although there may be room


def build_candidates(
    ranked: Sequence[RankedChunk],
    file: SourceFile | None,
    history: Sequence[HistoryLine],
    token_limit: int,
    history_title: str,
    shares: Mapping[str, float],
    selected: Sequence[Chunk],
) -> CodeCandidates:
    """Return the planner's items. With no `file` named, the best chunk's file is the main one."""
    main_file = file or (ranked[0].chunk.source if ranked else None)
    scores = {match.chunk: match.score for match in ranked}
    best = ranked[: max(token_limit // _TOKENS_PER_CANDIDATE, _MIN_CANDIDATES)]
    in_main_file = [match for match in ranked if match.chunk.source is main_file]
    items: dict[PlanItem, RankedChunk] = {}
    for position, match in enumerate(dict.fromkeys([*best, *in_main_file[:_MAX_FROM_MAIN_FILE]])):
        chunk = match.chunk
        has_signature = chunk.symbol.kind != LINES
        category = FILE if chunk.source is main_file else DEPENDENCIES
        for item in _full_text_items(match, category, scores):
            if chunk.source is file and not has_signature:  # it has no summary to fall back on
                item.request_order = _AFTER_SUMMARIES + position
            items[item] = match
        is_good = position < _MAX_SUMMARIES and match.score >= _MIN_SUMMARY_SCORE
        if has_signature and (chunk.source is file or match.is_named or is_good):
            cost = line_cost(summary_line(chunk))
            item = PlanItem(
                SummaryKey(chunk), SUMMARIES, 0.0, cost, _headers(chunk), request_order=position
            )
            items[item] = match
    code_share = int(token_limit * (shares[FILE] + shares[DEPENDENCIES]))
    return CodeCandidates(
        main_file,
        {**_history_items(history, history_title), **items},
        _priority_items(items, token_limit, code_share, selected),
    )


def file_header(source: SourceFile) -> str:
    """Return the line that opens a file's part of the context."""
    warning = " (not all of it could be parsed)" if source.has_syntax_error else ""
    return f"=== {source.path}{warning}"


def summary_line(chunk: Chunk) -> str:
    """Return a chunk as one line: its signature, its line range and its documentation."""
    symbol = chunk.symbol
    first = chunk.source.lines[symbol.code_start - 1]
    indent = first.removesuffix(first.lstrip())[:8]
    summary = f"{indent}{symbol.signature} … {symbol.start}-{symbol.full_end}"
    return f"{summary} {symbol.doc}" if symbol.doc else summary


def _history_items(history: Sequence[HistoryLine], title: str) -> dict[PlanItem, HistoryLine]:
    items = {}
    for position, line in enumerate(history):
        needs: dict[Hashable, int] = {HISTORY: line_cost(title)}
        if (
            line.path
        ):  # it needs those before it, so that a short old entry never displaces the goal
            needs |= {earlier: line_cost(earlier.text) for earlier in history[:position]}
        items[PlanItem(line, HISTORY, 0.0, line_cost(line.text), needs, request_order=position)] = (
            line
        )
    return items


def _full_text_items(
    match: RankedChunk, category: str, scores: Mapping[Chunk, float]
) -> Iterator[PlanItem]:
    """Yield an item for the whole class, if it is a small or named one, and one for the chunk."""
    chunk = match.chunk
    is_small = chunk.symbol.full_end - chunk.symbol.start < _SMALL_CLASS_LINES
    if chunk.members and (match.is_named or is_small):
        parts = [chunk, *chunk.members]
        needs = _headers(chunk) | {BodyKey(part): line_cost(part.text) + 1 for part in parts}
        score = _discount(max(scores.get(part, 0.0) for part in parts), sum(needs.values()))
        yield PlanItem(WholeClassKey(chunk), category, score, _RANGE_MARKER_COST, needs)
    cost = line_cost(chunk.text) + _RANGE_MARKER_COST
    yield PlanItem(BodyKey(chunk), category, _discount(match.score, cost), cost, _headers(chunk))


def _priority_items(
    items: Mapping[PlanItem, RankedChunk],
    token_limit: int,
    code_share: int,
    selected: Sequence[Chunk],
) -> list[PlanItem]:
    """Return what the task names, as a summary at least, and then the best that fit `code_share`.

    That is the shares of the file and its dependencies together, as a long chunk would fit neither.
    """
    named = [item for item, match in items.items() if match.is_named]
    # The summaries of a long selection would take the room that its own text needs.
    priority = [
        item
        for item in named
        if isinstance(item.key, SummaryKey) and item.key.chunk not in selected
    ]
    counted: set[Hashable] = set()
    for item in dict.fromkeys([*named, *sorted(items, key=lambda item: -item.score)]):
        match = items[item]
        costs = {**item.needs, item.key: item.cost}
        cost = sum(costs[key] for key in costs.keys() - counted)
        # To name a large class is seldom to ask for all of it. Its members then compete.
        is_required = match.is_named and (not match.chunk.members or cost <= token_limit // 4)
        if item.score and (is_required or (match.score >= _PRIORITY_SCORE and cost <= code_share)):
            priority.append(item)
            counted.update(costs)
            code_share -= cost
    return priority


def _discount(score: float, cost: int) -> float:
    """Return a score, lowered if its text costs more tokens than is typical."""
    return float(score * (_TYPICAL_COST / max(cost, _TYPICAL_COST)) ** _COST_EXPONENT)


def _headers(chunk: Chunk) -> dict[Hashable, int]:
    """Return the cost of each line that must come with a chunk: its file's and its class's."""
    costs: dict[Hashable, int] = {chunk.source: line_cost(file_header(chunk.source)) + 1}
    for outer in reversed(chunk.source.chunks):
        if outer.symbol.end < chunk.symbol.start <= outer.symbol.full_end:
            costs[SummaryKey(outer)] = line_cost(summary_line(outer))
            break
    return costs
