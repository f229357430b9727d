"""Rename, merge and split domains."""
