"""Keep an Obsidian vault true and small enough to be an assistant's working memory.

Start with `Vault.open`. Only the names in `__all__` are a stable interface, and every submodule is
internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from contextos_vault.errors import VaultError

if TYPE_CHECKING:
    from contextos_vault.api import EditResult, Vault
    from contextos_vault.editing.distill.report import DistillReport
    from contextos_vault.editing.workspace import WriteResult
    from contextos_vault.rituals.result import Question, RunResult
    from contextos_vault.search.context.results import Context
    from contextos_vault.search.context.search import SearchHit, SearchResults
    from contextos_vault.storage.journal import ChangeRecord
    from contextos_vault.vault.content.status import VaultStatus
    from contextos_vault.vault.validation.check import Finding
    from contextos_vault.vault.validation.validate import Validation

__all__ = [
    "ChangeRecord",
    "Context",
    "DistillReport",
    "EditResult",
    "Finding",
    "Question",
    "RunResult",
    "SearchHit",
    "SearchResults",
    "Validation",
    "Vault",
    "VaultError",
    "VaultStatus",
    "WriteResult",
]

_MODULES = {
    "ChangeRecord": "storage.journal",
    "Context": "search.context.results",
    "DistillReport": "editing.distill.report",
    "EditResult": "api",
    "Finding": "vault.validation.check",
    "Question": "rituals.result",
    "RunResult": "rituals.result",
    "SearchHit": "search.context.search",
    "SearchResults": "search.context.search",
    "VaultStatus": "vault.content.status",
    "Validation": "vault.validation.validate",
    "Vault": "api",
    "WriteResult": "editing.workspace",
}


def __getattr__(name: str) -> Any:
    """Import an exported name on first use, so that `vault --help` does not load the library."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
