"""Read mail: mbox, Maildir and .eml."""
