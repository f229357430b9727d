import pytest

from contextos_vault import VaultError
from contextos_vault.frontends.mcp.tools.registry import tools_for


@pytest.fixture
def call(folder):
    """Calls a tool in one conversation. An error comes back as text too."""
    handlers = folder.open().desk()

    def call(tool, /, **arguments):
        try:
            return handlers.call(tool, arguments, tools_for(read_only=False)[tool].schema)
        except VaultError as error:
            return f"error[{error.code}]: {error}"

    return call
