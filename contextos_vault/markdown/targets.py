"""The quick way to the links of a line, for whoever goes through years of lines."""

from collections.abc import Sequence

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in

_BARE_LINK = lazy_pattern(r"\[\[([^\s\[\]|#][^\[\]|#]{0,999})(?<!\s)\]\]")


def split_at_bare_links(line: str) -> list[str] | None:
    """Text and targets by turns. None unless every link is a wikilink with no label or anchor."""
    parts = _BARE_LINK.split(line)
    return parts if line.count("[") == len(parts) - 1 and "\\" not in line else None


def targets_in(line: str) -> Sequence[str]:
    """As written, so those in code and comments too."""
    if "[" not in line:
        return ()
    parts = split_at_bare_links(line)
    return parts[1::2] if parts else [link.target for link in links_in(line, line)]
