"""Just the context that a task needs, within a hard token budget."""
