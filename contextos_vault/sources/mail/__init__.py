"""Mail: mbox, Maildir and .eml."""
