"""Repositories: their context, their commands and their changes. It needs the `code` extra."""
