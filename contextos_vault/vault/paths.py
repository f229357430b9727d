"""Normalize typed paths, match the settings' patterns, and know how sync tools name copies."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import translate
from functools import lru_cache

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import fold

_MAX_ORIGINALS = 64  # each suffix in a path doubles their number
# The owner would give no note such a name.
_CERTAIN = (
    r" ?\([^()/]*(?i:conflicted copy|case conflict|konflikt\b[^()/]*[0-9]{4}-)[^()/]*\)",  # Dropbox
    r"\.sync-conflict-[0-9]{8}[\w-]*",  # Syncthing
    r"_conflict-[0-9]{8}[\w-]*",  # ownCloud
)
_WITH_CONFLICT = r" ?\([^()/]*(?i:[ck]onfli[ckt])[^()/]*\)| ?\[(?i:conflict)[^\[\]/]*\]"
# In any language, Dropbox writes a few words with the owner's name, and then the day.
_WITH_WORDS_AND_DAY = r" \((?:[^ ()/]+ ){2,}[0-9]{4}-[0-9]{2}-[0-9]{2}\)"
_NUMBERED = r" [0-9]{1,2}| ?\([0-9]{1,3}\)"  # iCloud and Google Drive
# OneDrive adds the computer's name, which Windows writes in capitals.
_COMPUTER = (
    r"-(?=[0-9-]{0,14}[A-Z])[A-Z0-9][A-Z0-9-]{1,17}",
    r"-(?i:[^/]{0,40}?\b(?:macbook|imac|mac|desktop|laptop|pc)\b[^/.]{0,20})",
)
_DUPLICATED = r"(?: -)? (?i:copy)"  # by hand, in Finder or Explorer

CERTAIN_SUFFIX = lazy_pattern("|".join(_CERTAIN))
_LIKELY = (_WITH_CONFLICT, _WITH_WORDS_AND_DAY, _NUMBERED, *_COMPUTER)
# These have the form of a computer's name, but are how people mark a version of their own.
_OWN_VERSION = r"-(?:[A-Z]{1,3}(?<!PC)|[VQH][0-9]+|FINAL|DRAFT|BACKUP|COPY|[a-z]+)$"
SYNC_SUFFIX = lazy_pattern(f"(?!{_OWN_VERSION})(?:{'|'.join(_LIKELY)})")
NUMBER_SUFFIX = lazy_pattern(_NUMBERED)
UNMISTAKABLE_SUFFIX = lazy_pattern(
    r"-(?:DESKTOP|LAPTOP)-[A-Z0-9]{6,8}(?:-[0-9]+)?| ?\[Conflict(?: [0-9]+)?\]"
)
OUR_NUMBER_SUFFIX = lazy_pattern(r" \((?!1\))[0-9]+\)")
_SUFFIXES = "|".join([*_CERTAIN, _DUPLICATED, *_LIKELY])
# A lookahead finds overlapping matches too: any hyphen may be the one before a computer's name.
_ANY_SUFFIX = lazy_pattern(rf"(?<=[^/])(?=[ (\[._-])(?=({_SUFFIXES})(?:/|\.\w+$|$))")
# No note of the owner's is likely to begin with one of the toolkit's own names.
_AFTER_OWN_NAME = lazy_pattern(r"(?i)/_(?:context|log|review)([ .(-][^/]*)\.md$")


def normalize_vault_path(typed: str) -> str:
    """Return a typed path with forward slashes, and with no `./` before it or slash after it."""
    return typed.replace("\\", "/").removeprefix("./").rstrip("/")


def matches(entry: str, path: str) -> bool:
    """Return whether a folder, note or glob covers a path. A bare name does so at any depth."""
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
    """Return whether Obsidian's "Excluded files" covers a path.

    A filter is the start of a path, or a regular expression between slashes.
    """
    for entry in filters:
        if len(entry) > 2 and entry[0] == entry[-1] == "/":
            with suppress(re.error):
                if re.search(entry[1:-1], path, re.I):
                    return True
        elif entry and fold(path).startswith(fold(entry)):
            return True
    return False


@lru_cache(maxsize=20_000)
def possible_originals(path: str) -> tuple[str, ...]:
    """Return the paths of which this one may be a copy, or a copy of a copy.

    It goes by the name alone, so `Chapter 2.md` may be a copy of `Chapter.md`. Privacy goes by
    this, since in doubt a note is private.
    """
    found = [path]
    for copy in found:  # the list grows as it is read
        for match in (*_ANY_SUFFIX.finditer(copy), *_AFTER_OWN_NAME.finditer(copy)):
            original = copy[: match.start(1)] + copy[match.end(1) :]
            if original not in found and len(found) <= _MAX_ORIGINALS:
                found.append(original)
    return tuple(found[1:])
