"""One module for each family of rules."""

from contextos_vault.contracts.rules import (  # noqa: F401
    contexts,
    domains,
    files,
    links,
    logs,
    projects,
    properties,
    rituals,
    wording,
)
