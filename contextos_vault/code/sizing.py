"""Decide from the scores where the evidence ends, for a context that was given no budget.

A task that names a symbol puts nearly all the odds on a few chunks, and so gets little else. A
vague task spreads them over many, and may fill the default budget.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import inf

from contextos_vault.code.candidates import SUMMARIES, BodyKey, CodeCandidates
from contextos_vault.code.codebase import SourceFile
from contextos_vault.code.ranking import RankedChunk
from contextos_vault.search.context.plan import PlanItem
from contextos_vault.vault.tokens import count_tokens

_RIVALS = 50  # the best chunks, among which the chance of being needed is divided
_TOKENS_PER_FIND = 100_000  # so a chunk of 1,000 tokens needs a chance of 1%
_CLEAR_CHANCE = 0.25  # of the best chunk; with less, a named file does not tell where to look
_AMPLE_TOKENS = 1500  # if the place is clear, the chance that is needed rises steeply from here
_RISE_EXPONENT = 8
_MEANING_EXPONENT = 0.75  # meaning partly repeats the words, so together they overstate the odds
_SUMMARY_TOKENS = 200
_FILE_FACTOR = 1.25  # times the named file's tokens is the most that a context takes
_MIN_ALLOWANCE = 300  # tokens, so that even a tiny file comes with what it uses


def drop_weak_items(
    candidates: CodeCandidates,
    ranked: Sequence[RankedChunk],
    file: SourceFile | None,
    history_tokens: int,
    *,
    has_meaning: bool,
) -> CodeCandidates:
    """Return the candidates, with those that are not worth their tokens marked as irrelevant.

    What the task names always stays. Other code stays within a little more than `file` would cost,
    and the project's history within `history_tokens`. `has_meaning` says that a model helped rank.
    """
    matches = {
        item: match for item, match in candidates.items.items() if isinstance(match, RankedChunk)
    }
    required = [item for item in candidates.priority if matches[item].is_named]
    exponent = _MEANING_EXPONENT if has_meaning else 1
    odds = {BodyKey(match.chunk): match.odds**exponent for match in ranked}
    rivals = list(odds.values())[:_RIVALS]
    odds_per_token = sum(rivals) / _TOKENS_PER_FIND
    allowance = inf
    is_place_clear = bool(required)
    if file:
        is_place_clear = max(rivals, default=0.0) >= _CLEAR_CHANCE * sum(rivals)
        allowance = max(_FILE_FACTOR * count_tokens("\n".join(file.lines)), _MIN_ALLOWANCE)
    summary_allowance = _SUMMARY_TOKENS
    ample = _AMPLE_TOKENS if is_place_clear else inf
    spent = 0

    kept: set[PlanItem] = set()
    paid: set[Hashable] = set()
    for item in dict.fromkeys([*required, *sorted(matches, key=lambda item: -item.score)]):
        costs = {**item.needs, item.key: item.cost}
        unpaid = [key for key in costs if key not in paid]
        cost = sum(costs[key] for key in unpaid)
        if item.category == SUMMARIES:
            if BodyKey(matches[item].chunk) in paid:
                cost = 0  # it is shown only if the whole chunk does not fit after all
            is_worth_it = cost <= summary_allowance
        else:
            gain = sum(odds.get(key, 0.0) for key in unpaid if isinstance(key, BodyKey))
            price = odds_per_token * max(spent / ample, 1) ** _RISE_EXPONENT
            is_worth_it = gain >= price * cost or (item.request_order is not None and spent < ample)
        if item in required or not cost or (is_worth_it and spent + cost <= allowance):
            kept.add(item)
            paid.update(costs)
            spent += cost
            if item.category == SUMMARIES:
                summary_allowance -= cost

    dropped = matches.keys() - kept
    weak = {matches[item].chunk for item in dropped if item.score and item.key not in paid}
    for item in candidates.items.keys() - matches.keys():
        if item.cost + sum(item.needs.values()) > history_tokens:
            dropped.add(item)
    for item in dropped:
        item.cutoff, item.request_order = inf, None
    priority = [item for item in candidates.priority if item in kept]
    return replace(candidates, priority=priority, weak=frozenset(weak))
