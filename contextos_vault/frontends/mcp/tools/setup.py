"""Define the `setup` tool, which is listed only while the folder is not set up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from contextos_vault.errors import VaultError
from contextos_vault.frontends.mcp.tool import BOOLEAN, TEXT, ToolResult, choice, tool
from contextos_vault.frontends.mcp.tools.rituals import ritual

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.session import Session
    from contextos_vault.vault.snapshot import Snapshot

_TEXTS = {"type": "array", "items": TEXT}
_TEXT_BY_NAME = {"type": "object", "additionalProperties": TEXT}


@tool(
    "Set up",
    'The notes folder is not set up yet: start here, even if the owner only says "hi" or '
    '"morning". Without confirm it writes nothing, and tells you what it found and what to ask. '
    "With confirm it sets the folder up and gives the first briefing. domains: their areas of "
    "work. private: folders that you must never see.",
    {
        "name": TEXT,
        "domains": _TEXTS,
        "timezone": TEXT,
        "emails": _TEXTS,
        "private": _TEXTS,
        "folders": choice("own", "standard"),
        "places": _TEXT_BY_NAME,
        "properties": _TEXT_BY_NAME,
        "confirm": BOOLEAN,
    },
    writes=True,
    open_world=True,
)
def setup(
    session: Session,
    snapshot: Snapshot,
    name: str = "",
    domains: Sequence[str] = (),
    timezone: str = "",
    emails: Sequence[str] = (),
    private: Sequence[str] = (),
    folders: str = "",
    places: Mapping[str, str] | None = None,
    properties: Mapping[str, str] | None = None,
    confirm: bool = False,
) -> ToolResult:
    """Say what setting up would do, or do it and run the first briefing."""
    from contextos_vault.frontends.mcp.onboarding import apply_setup, preview_text
    from contextos_vault.frontends.mcp.permissions import without_private_names
    from contextos_vault.frontends.mcp.wording import for_tools
    from contextos_vault.setup.adopt.proposal import AdoptAnswers
    from contextos_vault.setup.first_run import choose_method
    from contextos_vault.setup.init import InitAnswers

    owner = InitAnswers(
        name.strip(), _filled(emails), timezone.strip(), _filled(domains), _filled(private)
    )
    answers = AdoptAnswers(owner, _corrections(places), _corrections(properties))
    method = choose_method(snapshot, folders == "own" if folders else None)
    if not confirm:
        return ToolResult(preview_text(snapshot, answers, method))
    receipt = apply_setup(session, answers, method)
    after = session.workspace.snapshot()  # the reply's filter goes by the settings from before
    try:
        briefing = ritual.handler(session, after, "morning").text
    except VaultError as error:  # the set-up stands, so this must not read as its failure
        briefing = f"The first briefing could not be made: {for_tools(error.with_hints)}"
    return ToolResult(f"{receipt}\n{without_private_names(after, briefing)}")


def _filled(texts: Sequence[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


def _corrections(given: Mapping[str, str] | None) -> dict[str, str]:
    """Return the corrections with an empty string for "none"."""
    values = {key.strip().lower(): value.strip() for key, value in (given or {}).items()}
    return {key: "" if value.lower() == "none" else value for key, value in values.items()}


TOOLS = (setup,)
