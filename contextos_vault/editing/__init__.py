"""Change a vault. Each edit works on a `Draft`, which yields one `Change`."""
