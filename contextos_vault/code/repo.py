"""Choose the repository that a command is about, and the vault that goes with it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from contextos_vault.config import RepoLink, load_config
from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.text import words
from contextos_vault.storage.user_dirs import config_path
from contextos_vault.vault.content.domains import projects
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Repo:
    """Holds a repository's settings and its vault."""

    link: RepoLink  # with the defaults, if the config does not list the repository
    workspace: Workspace | None  # the vault, if there is one

    @property
    def root(self) -> Path:
        return self.link.path


def linked_repos(snapshot: Snapshot) -> list[RepoLink]:
    """Return the config's repositories whose project is in this vault and is not private."""
    public = {words(project.name) for project in projects(snapshot) if snapshot.note(project.home)}
    return [
        link
        for link in load_config().repos
        if words(link.project) in public and link.vault in (None, snapshot.root)
    ]


def choose_repo(workspace: Workspace | None, folder: str | None, project: str | None) -> Repo:
    """Return the repository named by folder or by project, or else the default one."""
    links = [
        link
        for link in load_config().repos
        if not workspace or link.vault in (None, workspace.root)
    ]
    if folder is not None:
        root = Path(os.path.realpath(os.path.expanduser(folder)))  # noqa: PTH111
        link = next((link for link in links if link.path == root), RepoLink(root))
        link = replace(link, project=project or link.project)
    elif project:
        link = _link_for_project(links, project)
    else:
        link = _default_link(links, workspace)
    if not link.path.is_dir():
        where = "" if folder else f" in {config_path()}"
        raise InputError("no-repo", f"{link.path} is no folder. Check the path{where}.")
    if not workspace and link.vault and link.vault.is_dir():
        workspace = Workspace(link.vault, None)
    return Repo(link, workspace)


def _link_for_project(links: list[RepoLink], project: str) -> RepoLink:
    if link := next((link for link in links if words(link.project) == words(project)), None):
        return link
    hint = did_you_mean(project, [link.project for link in links]) or f" {_how_to_link()}"
    raise InputError("no-repo", f'No repository is linked to "{project}".{hint}')


def _default_link(links: list[RepoLink], workspace: Workspace | None) -> RepoLink:
    """Return the repository around the working folder, or else the only one that is linked."""
    here = Path.cwd().resolve()
    for folder in (here, *here.parents):
        if link := next((link for link in links if link.path == folder), None):
            return link
        if (folder / ".git").exists() and not (workspace and folder == workspace.root):
            return RepoLink(folder)
    if len(links) == 1:
        return links[0]
    names = ", ".join(link.project for link in links)
    advice = f"Choose one with --project: {names}." if links else _how_to_link()
    raise InputError("no-repo", f"It is not clear which repository is meant. {advice}")


def _how_to_link() -> str:
    return f"Give --repo DIR, or add `repos: {{PROJECT: {{path: DIR}}}}` to {config_path()}."
