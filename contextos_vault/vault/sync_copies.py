"""Recognising the names that sync tools give to their copies of a file or folder."""

from contextos_vault.markdown.lazy import lazy_pattern

_MAX_ORIGINALS = 64  # each suffix in a path doubles their number
_SUFFIXES = (
    r" ?\([^()/]*(?i:[ck]onfli[ckt])[^()/]*\)",  # Obsidian Sync, Dropbox and Nextcloud
    r"\.sync-conflict-[0-9]{8}[\w-]*",  # Syncthing
    r" [0-9]{1,2}",  # iCloud
    r" ?\([0-9]{1,3}\)| ?\[(?i:conflict)[^\[\]/]*\]",  # Google Drive
    # OneDrive adds the computer's name, which Windows writes in capitals.
    r"-(?=[0-9-]{0,14}[A-Z])[A-Z0-9][A-Z0-9-]{1,17}",
    r"-(?i:[^/]{0,40}?\b(?:macbook|imac|mac|desktop|laptop|pc)\b[^/.]{0,20})",
)
# A lookahead finds overlapping matches too: any hyphen may be the one before a computer's name.
_SUFFIX = lazy_pattern(rf"(?<=[^/])(?=[ (\[.-])(?=({'|'.join(_SUFFIXES)})(?:/|\.\w+$|$))")
# No note of the owner's is likely to begin with one of the toolkit's own names.
_AFTER_OWN_NAME = lazy_pattern(r"(?i)/_(?:context|log|review)([ .(-][^/]*)\.md$")


def possible_originals(path: str) -> list[str]:
    """Return the paths of which this one may be a copy, or a copy of a copy.

    It goes by the name alone, so `Chapter 2.md` may be a copy of `Chapter.md`.
    """
    found = [path]
    for copy in found:  # the list grows as it is read
        for match in (*_SUFFIX.finditer(copy), *_AFTER_OWN_NAME.finditer(copy)):
            original = copy[: match.start(1)] + copy[match.end(1) :]
            if original not in found and len(found) <= _MAX_ORIGINALS:
                found.append(original)
    return found[1:]
