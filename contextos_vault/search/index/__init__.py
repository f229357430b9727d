"""The search index: a cache that finds the notes worth reading closely. The notes are the truth."""
