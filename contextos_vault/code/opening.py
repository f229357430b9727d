"""Open a `RepoService`. This module imports without the `code` extra, to say that it is missing."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from contextos_vault.code.repo import Repo, choose_repo
from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message

if TYPE_CHECKING:
    from contextos_vault.code.service import RepoService

_EXTRA_MODULES = (
    "pathspec",
    "tree_sitter",
    "tree_sitter_python",
    "tree_sitter_javascript",
    "tree_sitter_typescript",
)


def open_repo_service(
    workspace: Workspace | None, folder: str | None, project: str | None
) -> "RepoService":
    """Return the service for the repository that `choose_repo` picks."""
    _require_extra()
    return repo_service_for(choose_repo(workspace, folder, project))


def repo_service_for(repo: Repo) -> "RepoService":
    """Return the service for a repository that is already chosen."""
    _require_extra()
    from contextos_vault.code.service import RepoService

    return RepoService(repo)


def _require_extra() -> None:
    """Raise, saying how to install it, if the `code` extra is missing."""
    if not all(map(find_spec, _EXTRA_MODULES)):
        raise InputError(
            "extra-missing",
            Message("Repositories need the `code` extra. ", Hint.INSTALL_EXTRA.of("code"), "."),
        )
