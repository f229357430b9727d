"""The ritual runner and the actions that a spec can name."""
