"""Context, commands and changes for code repositories. This package needs the `code` extra."""
