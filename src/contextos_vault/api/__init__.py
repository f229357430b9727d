"""The one door to the library, for the command line and any other front end."""

from contextos_vault.api.door import Vault
from contextos_vault.api.edits import Edits
from contextos_vault.api.values import Written
from contextos_vault.edits.scaffold import Answers, local_timezone

__all__ = ["Answers", "Edits", "Vault", "Written", "local_timezone"]
