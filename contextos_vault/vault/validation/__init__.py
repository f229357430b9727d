"""The contracts of a vault, as small pure rules in one registry."""
