"""Search the vault, and build a context that fits a token budget."""
