"""Check a vault against small rules that are kept in one registry."""
