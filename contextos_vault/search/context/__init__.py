"""Find the passages that a query needs, and fit them into a hard token budget."""
