"""Normalize the paths that people type, and match those in settings against files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import translate
from functools import lru_cache

from contextos_vault.markdown.text import fold


def normalize_vault_path(typed: str) -> str:
    """Return a typed path with forward slashes, and with no `./` before it or slash after it."""
    return typed.replace("\\", "/").removeprefix("./").rstrip("/")


def matches(entry: str, path: str) -> bool:
    """Whether a folder, note or glob covers a path. A bare name does at any depth."""
    return bool(_compiled(entry).match(fold(path)))


@lru_cache(maxsize=256)
def _compiled(entry: str) -> re.Pattern[str]:
    pattern = normalize_vault_path(fold(entry))
    # Brackets are likelier part of a folder's name than a character class.
    pattern = pattern.replace("[", "[[]")
    starts = [pattern.lstrip("/")] if "/" in pattern else [pattern, f"*/{pattern}"]
    globs = (start + end for start in starts for end in ("", ".md", "/*"))
    return re.compile("|".join(map(translate, globs)))


def is_excluded(filters: Sequence[str], path: str) -> bool:
    """By Obsidian's "Excluded files": the start of a path, or a regular expression in slashes."""
    for entry in filters:
        if len(entry) > 2 and entry[0] == entry[-1] == "/":
            with suppress(re.error):
                if re.search(entry[1:-1], path, re.I):
                    return True
        elif entry and fold(path).startswith(fold(entry)):
            return True
    return False
