"""Run the planner on a repository's candidates, and render its choice within the budget."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from contextos_vault.code.candidates import (
    DEPENDENCIES,
    FILE,
    HISTORY,
    SUMMARIES,
    BodyKey,
    CodeCandidates,
    SummaryKey,
    file_header,
    summary_line,
)
from contextos_vault.code.codebase import Chunk, SourceFile
from contextos_vault.code.history import HistoryLine
from contextos_vault.code.ranking import RankedChunk
from contextos_vault.markdown.text import clipped, counted
from contextos_vault.search.context.plan import OVER_BUDGET, PlanDecision, PlanItem, plan
from contextos_vault.vault.tokens import count_tokens, shrink_to_fit

_CUTOFF = 0.15  # of the best score; what is below it stays out even if there is room
_MAX_NAMES_IN_FOOTER = 3
_BRIEF_FOOTER_LIMIT = 400  # tokens; under a smaller limit the footer only counts

_Decisions = dict[PlanItem, PlanDecision]


@dataclass(frozen=True)
class RenderedCode:
    """Holds a repository's context as text, and what went into it."""

    text: str
    history_text: str
    file_texts: dict[str, str]  # by path
    whole: set[Chunk]
    summarised: set[Chunk]
    decisions: _Decisions

    def tokens_by_category(self, main_file: SourceFile | None) -> Counter[str]:
        """Return the tokens that each category took, without those that took none."""
        tokens = Counter(
            {HISTORY: count_tokens(self.history_text), SUMMARIES: 0, FILE: 0, DEPENDENCIES: 0}
        )
        for chunk in self.summarised:
            tokens[SUMMARIES] += count_tokens(summary_line(chunk))
        for chunk in self.whole:
            tokens[FILE if chunk.source is main_file else DEPENDENCIES] += count_tokens(chunk.text)
        return +tokens


def plan_and_render(
    candidates: CodeCandidates,
    token_limit: int,
    shares: Mapping[str, float],
    history_title: str,
    warning: str,
) -> RenderedCode:
    """Plan with an ever smaller allowance until the text, with its footer, really fits."""

    def render(allowance: int) -> tuple[RenderedCode, int]:
        decisions = _plan(candidates, allowance, shares)
        keys = _included_keys(decisions)
        whole = _whole_chunks(decisions)
        summarised = {key.chunk for key in keys if isinstance(key, SummaryKey)} - whole
        history = [key.text for key in keys if isinstance(key, HistoryLine)]
        history_text = "\n".join([history_title, *history, ""]) if history else ""
        file_texts = {
            key.path: "\n".join([*_file_lines(key, whole, summarised), ""])
            for key in keys
            if isinstance(key, SourceFile)
        }
        footer = _footer(
            candidates, decisions, whole, warning, brief=token_limit < _BRIEF_FOOTER_LIMIT
        )
        text = "\n".join(part for part in (history_text, *file_texts.values(), footer) if part)
        rendered = RenderedCode(text, history_text, file_texts, whole, summarised, decisions)
        return rendered, count_tokens(text)

    return shrink_to_fit(render, token_limit)


def _plan(candidates: CodeCandidates, token_limit: int, shares: Mapping[str, float]) -> _Decisions:
    """Run the planner, and again without the summaries of what comes whole, to free their room."""
    items, priority = list(candidates.items), candidates.priority
    named = {item.key.chunk for item in priority if isinstance(item.key, SummaryKey)}
    decisions = plan(items, token_limit, shares, _CUTOFF, priority)
    while True:
        whole = _whole_chunks(decisions)
        redundant = {
            item for item in items if isinstance(item.key, SummaryKey) and item.key.chunk in whole
        }
        if not redundant:
            return decisions
        items = [item for item in items if item not in redundant]
        priority = [item for item in priority if item not in redundant]
        again = plan(items, token_limit, shares, _CUTOFF, priority)
        # A longer symbol may now fit, and push out a named one that has no summary any more.
        if (whole - _whole_chunks(again)) & named:
            return decisions
        decisions = again


def _whole_chunks(decisions: _Decisions) -> set[Chunk]:
    return {key.chunk for key in _included_keys(decisions) if isinstance(key, BodyKey)}


def _included_keys(decisions: _Decisions) -> list[Hashable]:
    """Return the keys of the included items and of all that they need, each once and in order."""
    included = (item for item, decision in decisions.items() if decision.included)
    return list(dict.fromkeys(key for item in included for key in (item.key, *item.needs)))


def _file_lines(source: SourceFile, whole: set[Chunk], summarised: set[Chunk]) -> Iterator[str]:
    """Yield a file's part of the context. Whole chunks that are adjacent form one range."""
    yield file_header(source)
    for is_whole, group in groupby(source.chunks, key=lambda chunk: chunk in whole):
        chunks = list(group)
        if not is_whole:
            yield from (summary_line(chunk) for chunk in chunks if chunk in summarised)
            continue
        first, last = chunks[0].symbol, chunks[-1].symbol
        yield f"@@ {first.start}-{last.end}"
        yield source.text_of_lines(first.start, last.end)
        if last.full_end > last.end:
            yield f"… {last.name} goes on to line {last.full_end}"


def _footer(
    candidates: CodeCandidates,
    decisions: _Decisions,
    whole: set[Chunk],
    warning: str,
    *,
    brief: bool,
) -> str:
    """Return the closing line, which says what was left out, or "" if there is nothing to say."""
    has_summary = False
    omitted_history = 0
    omitted: dict[Chunk, None] = {}  # an ordered set
    for item, decision in decisions.items():
        origin = candidates.items[item]
        if decision.included and item.category == SUMMARIES:
            has_summary = True
        if isinstance(origin, HistoryLine) and origin.path and not decision.included:
            omitted_history += 1
        is_over_budget = decision.reason == OVER_BUDGET and item.score
        if is_over_budget and isinstance(origin, RankedChunk) and origin.chunk not in whole:
            omitted[origin.chunk] = None

    sentences = []
    if has_summary and not brief:
        sentences.append("A line with … is only a signature.")
    if warning:
        sentences.append(warning)
    if omitted_history:
        sentences.append(f"Left out of the project's notes: {omitted_history}.")
    if omitted:
        names = [clipped(chunk.label, 60) for chunk in list(omitted)[:_MAX_NAMES_IN_FOOTER]]
        examples = "" if brief else f", such as {', '.join(names)}"
        matches = counted(len(omitted), "match", "matches")
        sentences.append(f"Not whole, for the budget: {matches}{examples}.")
    elif candidates.weak - whole:
        sentences.append("Weaker matches are left out; give a budget to get more.")
    return f"{' '.join(sentences)}\n" if sentences else ""
