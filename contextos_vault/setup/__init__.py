"""Connecting the vault to its clients, and checking that it all works."""
