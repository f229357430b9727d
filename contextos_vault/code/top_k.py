"""The baseline that the dashboard shows: symbols by keyword alone, until the budget is full."""

from typing import Any

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.keywords import keyword_scores
from contextos_vault.search.context.evaluate import top_k as filled
from contextos_vault.vault.tokens import count_tokens


def top_k(codebase: Codebase, task: str, budget: int) -> dict[str, Any]:
    scores = keyword_scores(codebase.pieces, task)
    taken = filled(sorted(scores, key=lambda one: -scores[one]), budget)
    text = "\n\n".join(piece.text for piece in taken)
    return {
        "text": text,
        "tokens": count_tokens(text),
        "shares": {"symbols": count_tokens(text)} if taken else {},
        "passages": [{"path": piece.source.path, "line": piece.symbol.start} for piece in taken],
    }
