"""The user's own config."""
