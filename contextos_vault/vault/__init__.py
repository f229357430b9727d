"""What the notes mean: a read-only `Snapshot`, and functions that read ContextOS out of it."""
