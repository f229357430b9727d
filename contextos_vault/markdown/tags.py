"""Find the tags in a note's text."""

from collections.abc import Iterator
from dataclasses import dataclass

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import WIKILINK

TAG = lazy_pattern(r"(?<!\S)#([^\s\x00!-,.:-@\[-^`{-~\u2000-\u206f\u2e00-\u2e7f]+)")
_WIKILINK = lazy_pattern(WIKILINK)


@dataclass(frozen=True, slots=True)
class Tag:
    """Holds a tag and the line on which it stands."""

    line: int
    name: str  # without the `#`


def tags_in(masked: str, number: int = 0) -> Iterator[Tag]:
    """Yield the tags of a line whose code has been blanked out. `#12` is no tag."""
    if "#" not in masked:
        return
    for match in TAG.finditer(_WIKILINK.sub("[]", masked)):
        if not (match[1].isascii() and match[1].isdigit()):
            yield Tag(number, match[1])


def without_tags(text: str) -> str:
    """Return a text without its tags, and with single spaces."""
    kept = TAG.sub(lambda match: match[0] if match[1].isdigit() else "", text)
    return " ".join(kept.split())
