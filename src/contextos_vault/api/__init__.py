"""The one door to the library, for the command line and any other front end."""

from typing import TYPE_CHECKING

from contextos_vault.api.door import Vault

if TYPE_CHECKING:  # for annotations; importing them would load the whole library
    from contextos_vault.api.edits import Edits
    from contextos_vault.board.board import Board
    from contextos_vault.code.said import Said
    from contextos_vault.code.workshop import Workshop
    from contextos_vault.config import RepoLink
    from contextos_vault.context.result import Context
    from contextos_vault.desk.desk import Desk
    from contextos_vault.edits.workspace import Written
    from contextos_vault.filing.service import Filing, ForgetReport
    from contextos_vault.rituals.conductor import Rituals
    from contextos_vault.rituals.result import Question, RunResult

__all__ = [
    "Board",
    "Context",
    "Desk",
    "Edits",
    "Filing",
    "ForgetReport",
    "Question",
    "RepoLink",
    "Rituals",
    "RunResult",
    "Said",
    "Vault",
    "Workshop",
    "Written",
]
