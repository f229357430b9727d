"""Repositories in the Context and Map views. `code` is loaded only for those who have one."""

from contextlib import suppress
from typing import TYPE_CHECKING

from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError, VaultError
from contextos_vault.frontends.dashboard.comparison import explained
from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.storage.user_dirs import may_link_repos

if TYPE_CHECKING:
    from contextos_vault.code.repo import Repo
    from contextos_vault.code.service import RepoService


class Repos:
    def __init__(self, workspace: Workspace, folder: str | None) -> None:
        self._workspace = workspace
        self._given: list[Repo] = []
        if folder:
            from contextos_vault.code.repo import choose_repo

            self._given.append(choose_repo(workspace, folder, None))

    def names(self) -> list[str]:
        return list(self._by_name())

    def comparison(self, name: str, task: str, file: str, budget: int | None) -> Json:
        workshop = self._workshop(name)
        if not task.strip():
            return {"plan": {"budget": workshop.budget(budget)}, "top_k": None, "domains": []}
        context = workshop.context(task, file.strip() or None, budget)
        return {"plan": explained(context), "top_k": workshop.top_k(task, context.budget)}

    def map(self, name: str) -> Json:
        return self._workshop(name).drawing()

    def _workshop(self, name: str) -> "RepoService":
        from contextos_vault.code.opening import repo_service_for

        repo = self._by_name().get(name)
        if not (repo and repo.root.is_dir()):
            raise InputError(
                "no-repo", f"The folder or the link of {name} is gone. Check your config."
            )
        return repo_service_for(repo)

    def _by_name(self) -> dict[str, "Repo"]:
        repos = list(self._given)
        if may_link_repos():
            from contextos_vault.code.repo import Repo, links_of

            with suppress(VaultError):  # the views say what is wrong with settings or config
                repos += (
                    Repo(link, self._workspace) for link in links_of(self._workspace.snapshot())
                )
        return {repo.link.project or repo.root.name: repo for repo in repos}
