"""Answer the calls of the page's forms. None of them writes to the vault."""

from typing import Any

from contextos_vault.editing.workspace import Workspace
from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.typed_text import TypedText

# The methods of `FormsApi` that the page may call, with the types of their arguments.
FORM_CALLS: dict[str, dict[str, tuple[type, ...]]] = {
    "typed": {},
    "keep_typed": {"key": (str,), "value": (dict, str, type(None))},
}
# These read no note, so any thread may run them, and typed text never waits behind a slow view.
IMMEDIATE_CALLS = ("typed", "keep_typed")


class FormsApi:
    """Gives the forms what they show, and keeps what is typed into them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._typed = TypedText(workspace.root)

    def typed(self) -> Json:
        """Return all typed text that is kept for this vault, by its key."""
        return {"vault": vault_key(self._workspace.root), "values": self._typed.load()}

    def keep_typed(self, key: str, value: Any) -> None:
        """Keep typed text under a key, or with None discard it."""
        self._typed.keep(key, value)
