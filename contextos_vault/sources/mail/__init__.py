"""Reads mail: mbox, Maildir and .eml."""
