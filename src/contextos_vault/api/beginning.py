"""What `init` is told."""

from contextos_vault.edits.scaffold import Answers, local_timezone

__all__ = ["Answers", "local_timezone"]
