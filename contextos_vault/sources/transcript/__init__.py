"""Meeting transcripts."""

from contextos_vault.sources.transcript.speakers import is_anonymous

__all__ = ["is_anonymous"]
