"""Build the Context view: the plan for a question, beside what plain top-k search would give."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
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
    from contextos_vault.code.listing import RepoListing
    from contextos_vault.code.repo import Repo
    from contextos_vault.code.service import RepoService


_STAGES = ("keyword", "vector", "fused", "rerank")  # each is a score of `Candidate`
_EXCERPT_CHARACTERS = 240
_CHECKING_SHARE = 0.02  # of a core, at most, goes to looking for edits in repositories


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
        self._shown: dict[Path, RepoListing] = {}  # the files as the page last got them
        self._next_check = 0.0
        if folder:
            from contextos_vault.code.repo import choose_repo

            self._unlinked.append(choose_repo(workspace, folder, None))

    def names(self) -> list[str]:
        """Return the name of each repository: its project's, or else its folder's."""
        return list(self._by_name())

    def compare_with_top_k(self, name: str, task: str, file: str, budget: int | None) -> Json:
        """Return the planned context for a task, and top-k's for the same budget."""
        with self._open(name) as service:
            if not task.strip():
                return {"plan": {"budget": service.budget(budget)}, "top_k": None, "domains": []}
            context = service.context(task, file.strip() or None, service.budget(budget))
            plan = _plan_view(self._workspace.snapshot(), context)
            return {"plan": plan, "top_k": service.top_k(task, context.budget)}

    def module_map(self, name: str, folder: str) -> Json:
        """Return the modules in a folder of a repository, and what each imports."""
        with self._open(name) as service:
            return service.drawing(folder)

    def have_changed(self) -> bool:
        """Return whether a repository was edited since it was shown. Any thread may ask.

        File events are not used, since they would have to watch folders such as node_modules.
        """
        if time.monotonic() < self._next_check:
            return False
        started = time.thread_time()
        changed = [root for root, files in self._shown.copy().items() if files.is_outdated(root)]
        for root in changed:
            del self._shown[root]
        self._next_check = time.monotonic() + (time.thread_time() - started) / _CHECKING_SHARE
        return bool(changed)

    @contextmanager
    def _open(self, name: str) -> Iterator["RepoService"]:
        """Yield a repository's service, and note the files that it saw for `have_changed`."""
        from contextos_vault.code.opening import repo_service_for

        repo = self._by_name().get(name)
        if not (repo and repo.root.is_dir()):
            raise InputError(
                "no-repo", f"The folder or the link of {name} is gone. Check your config."
            )
        service = repo_service_for(repo)
        try:
            yield service
        finally:  # an edit may also mend an error, such as a file that is missing
            if service.first_listing:
                self._shown[repo.root] = service.first_listing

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
