"""Keeps an Obsidian vault true and small enough to be an assistant's working memory.

Only the names in `__all__` are a stable interface. Every submodule is internal.
"""

from typing import TYPE_CHECKING, Any

from contextos_vault.errors import VaultError

if TYPE_CHECKING:
    from contextos_vault.api import Vault

__all__ = ["Vault", "VaultError"]


def __getattr__(name: str) -> Any:
    # On first use, so that `vault --help` does not pay for the parser.
    if name == "Vault":
        from contextos_vault.api import Vault

        return Vault
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
