"""The baseline that the dashboard shows: symbols by keyword alone, until the budget is full."""

from typing import Any

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.keywords import keyword_scores
from contextos_vault.context.bids import cost_of
from contextos_vault.vault.tokens import count_tokens


def top_k(codebase: Codebase, task: str, budget: int) -> dict[str, Any]:
    scores, taken = keyword_scores(codebase.pieces, task), []
    for piece in sorted(scores, key=lambda one: -scores[one])[: budget // 20]:
        if (cost := cost_of(piece.text)) <= budget:
            taken.append(piece)
            budget -= cost
    text = "\n\n".join(piece.text for piece in taken)
    return {
        "text": text,
        "tokens": count_tokens(text),
        "shares": {"symbols": count_tokens(text)} if taken else {},
        "passages": [{"path": piece.source.path, "line": piece.symbol.start} for piece in taken],
    }
