"""Serve the vault to an assistant over the Model Context Protocol."""
