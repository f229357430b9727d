"""Build the Context view: the plan for a question, beside what plain top-k search would give."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError, VaultError
from contextos_vault.frontends.dashboard.inline_text import Json, spans
from contextos_vault.markdown.text import clipped, counted
from contextos_vault.search.context.build import build_context, is_weak
from contextos_vault.search.context.candidates import category_of, paragraph_cost
from contextos_vault.search.context.evaluate import rank_by_keyword, top_k
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.plan import OVER_BUDGET
from contextos_vault.search.context.results import Candidate, Context, OmittedForBudget
from contextos_vault.search.index.search_index import with_index
from contextos_vault.storage.user_dirs import may_link_repos
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

if TYPE_CHECKING:
    from contextos_vault.code.repo import Repo
    from contextos_vault.code.service import RepoService


_STAGES = ("keyword", "vector", "fused", "rerank")  # each is a score of `Candidate`
_EXCERPT_CHARACTERS = 240


def compare_with_top_k(snapshot: Snapshot, query: str, budget: int | None) -> Json:
    """Return the planned context for a query, and top-k's for the same budget."""
    context = build_context(snapshot, query, Filters(), budget)
    baseline = _top_k_view(snapshot, query.strip(), context.budget) if query.strip() else None
    return {"plan": _plan_view(snapshot, context), "top_k": baseline}


class RepoViews:
    """Builds the Context and Map views for repositories.

    The `code` package is imported only for a user who has a repository.
    """

    def __init__(self, workspace: Workspace, folder: str | None) -> None:
        """Offer the repository at `folder`, if one is given, beside the linked ones."""
        self._workspace = workspace
        self._unlinked: list[Repo] = []
        if folder:
            from contextos_vault.code.repo import choose_repo

            self._unlinked.append(choose_repo(workspace, folder, None))

    def names(self) -> list[str]:
        """Return the name of each repository: its project's, or else its folder's."""
        return list(self._by_name())

    def compare_with_top_k(self, name: str, task: str, file: str, budget: int | None) -> Json:
        """Return the planned context for a task, and top-k's for the same budget."""
        service = self._open(name)
        if not task.strip():
            return {"plan": {"budget": service.budget(budget)}, "top_k": None, "domains": []}
        context = service.context(task, file.strip() or None, budget)
        plan = _plan_view(self._workspace.snapshot(), context)
        return {"plan": plan, "top_k": service.top_k(task, context.budget)}

    def module_map(self, name: str) -> Json:
        """Return a repository's modules and what each imports."""
        return self._open(name).drawing()

    def _open(self, name: str) -> "RepoService":
        from contextos_vault.code.opening import repo_service_for

        repo = self._by_name().get(name)
        if not (repo and repo.root.is_dir()):
            raise InputError(
                "no-repo", f"The folder or the link of {name} is gone. Check your config."
            )
        return repo_service_for(repo)

    def _by_name(self) -> dict[str, "Repo"]:
        repos = list(self._unlinked)
        if may_link_repos():
            from contextos_vault.code.repo import Repo, linked_repos

            with suppress(VaultError):  # the views say what is wrong with settings or config
                links = linked_repos(self._workspace.snapshot())
                repos += [Repo(link, self._workspace) for link in links]
        return {repo.link.project or repo.root.name: repo for repo in repos}


def _plan_view(snapshot: Snapshot, context: Context) -> Json:
    """Return a context with each candidate's rank at each stage.

    `replay` lists the candidates' indexes in the order in which the planner decided on them.
    """
    candidates = context.trace.candidates
    ranks = {stage: _ranks_by_score(candidates, stage) for stage in _STAGES}
    turns = {index: c.turn for index, c in enumerate(candidates) if c.turn is not None}
    limit = snapshot.settings.token_limit(context.budget)
    return context.as_json() | {
        "is_weak": is_weak(context),
        "headroom": context.budget - limit,
        "notice_spans": [spans(snapshot, notice) for notice in context.notices],
        "unavailable": [
            asdict(gap) for gap in context.omitted if not isinstance(gap, OmittedForBudget)
        ],
        "shares": context.trace.shares,
        "candidates": [
            asdict(candidate)
            | {
                "text": clipped(candidate.text, _EXCERPT_CHARACTERS),
                "whole_text": candidate.text,  # for the page to search
                "reason": _reason_of(candidate, max(limit - context.tokens, 0)),
                "ranks": {stage: ranks[stage].get(getattr(candidate, stage)) for stage in _STAGES},
            }
            for candidate in candidates
        ],
        "replay": sorted(turns, key=turns.__getitem__),
    }


def _reason_of(candidate: Candidate, tokens_left: int) -> str:
    """Return why a candidate is in or out. For one that did not fit, say what room there was."""
    if candidate.reason != OVER_BUDGET:
        return candidate.reason
    if candidate.tokens > tokens_left:
        need = f"it needs {counted(candidate.tokens, 'token')}"
    else:
        need = "it needs its source's name and headings too"
    return f"{OVER_BUDGET}: {need}, and the plan leaves {tokens_left:,}"


def _ranks_by_score(candidates: Sequence[Candidate], stage: str) -> dict[float, int]:
    """Return the rank of each score at a stage. Equal scores share one, and 0 has none."""
    scores = [getattr(candidate, stage) for candidate in candidates]
    ranks: dict[float, int] = {}
    for rank, score in enumerate(sorted((score for score in scores if score), reverse=True), 1):
        ranks.setdefault(score, rank)
    return ranks


def _top_k_view(snapshot: Snapshot, query: str, budget: int) -> Json:
    """Return the best passages by keyword alone that fit the budget, with tokens by category."""
    passages = top_k(with_index(snapshot, lambda index: rank_by_keyword(index, query)), budget)
    texts = [snapshot.redact(passage.text) for passage in passages]
    shares: Counter[str] = Counter()
    for passage, text in zip(passages, texts, strict=True):
        shares[category_of(snapshot, passage.note.path)] += paragraph_cost(text)
    joined = "\n\n".join(texts)
    return {
        "text": joined,
        "tokens": count_tokens(joined),
        "shares": shares,
        "passages": [{"path": passage.note.path, "line": passage.line} for passage in passages],
    }
