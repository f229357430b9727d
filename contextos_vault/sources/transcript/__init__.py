"""Reads meeting transcripts."""
