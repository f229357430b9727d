"""Context: the plan for a question, beside what plain top-k search would give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.markdown.text import clipped
from contextos_vault.search.context.build import build_context
from contextos_vault.search.context.candidates import category_of, cost_of
from contextos_vault.search.context.evaluate import ranked_by_keyword, top_k
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.results import Candidate, Context
from contextos_vault.search.index.search_index import with_index
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

STAGES = ("keyword", "vector", "fused", "rerank")
_EXCERPT = 240


def comparison(snapshot: Snapshot, query: str, budget: int | None) -> Json:
    context = build_context(snapshot, query, Filters(), budget)
    baseline = _top_k(snapshot, query.strip(), context.budget) if query.strip() else None
    return {"plan": explained(context), "top_k": baseline}


def explained(context: Context) -> Json:
    """With each candidate's rank at each stage, and the order in which the planner decided."""
    trace = context.trace
    ranks = {stage: _ranks(trace.candidates, stage) for stage in STAGES}
    considered = (n for n, one in enumerate(trace.candidates) if one.turn is not None)
    return context.as_json() | {
        "shares": trace.shares,
        "candidates": [
            asdict(one)
            | {
                "text": clipped(one.text, _EXCERPT),
                "ranks": {stage: ranks[stage].get(getattr(one, stage)) for stage in STAGES},
            }
            for one in trace.candidates
        ],
        "replay": sorted(considered, key=lambda n: trace.candidates[n].turn or 0),
    }


def _ranks(candidates: Sequence[Candidate], stage: str) -> dict[float, int]:
    """Equal scores share a rank. A score of 0 is no match, and has none."""
    scores = sorted(filter(None, (getattr(one, stage) for one in candidates)), reverse=True)
    return {score: rank for rank, score in reversed(list(enumerate(scores, 1)))}


def _top_k(snapshot: Snapshot, query: str, budget: int) -> Json:
    taken = top_k(with_index(snapshot, lambda library: ranked_by_keyword(library, query)), budget)
    texts = [snapshot.redact(passage.text) for passage in taken]
    shares: Counter[str] = Counter()
    for passage, text in zip(taken, texts, strict=True):
        shares[category_of(snapshot, passage.note.path)] += cost_of(text)
    whole = "\n\n".join(texts)
    return {
        "text": whole,
        "tokens": count_tokens(whole),
        "shares": shares,
        "passages": [{"path": passage.note.path, "line": passage.line} for passage in taken],
    }
