"""Read meeting transcripts."""
