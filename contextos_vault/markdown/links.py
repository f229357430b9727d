"""Find wikilinks, embeds and Markdown links."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import fold

# For use inside other patterns, which must step over a link or match a whole one.
WIKILINK = r"\[\[[^\[\]]*\]\]"
MARKDOWN_LINK = r"\[[^\[\]]*\]\([^()]*\)"

_LINK = lazy_pattern(
    r"\\."
    # The first branch of each pair is the quick way through the common case.
    r"|\[\[(?P<wiki>[^\[\]\n]{1,1000}+|(?:(?!\[\[|\]\]).){1,1000}?)\]\]"
    r"|\[(?P<label>[^\[\]]{0,500}+|(?:[^\[\]]|\[[^\[\]]{0,500}\]){0,500}+)\]\([ \t]*+"
    r"(?:<(?P<angled>[^<>]{1,2000})>"
    r"|(?P<bare>[^\s()]{1,2000}+|(?:[^\s()]|\([^\s()]{0,500}\)){1,2000}+))"
    r"""(?:[ \t]+(?:"[^"]{0,500}"|'[^']{0,500}'))?[ \t]*\)"""
)
_BARE_LINK = lazy_pattern(r"\[\[([^\s\[\]|#][^\[\]|#]{0,999})(?<!\s)\]\]")
_TARGET = lazy_pattern(r"\[\[([^\[\]|#\n]{1,300}+)|\]\(<?([^()<>:#\n]{1,300}+)[)>#]")
_EXTERNAL = lazy_pattern(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_HEADING_NOISE = lazy_pattern(r"""[!"#$%&()*+,.:;<=>?@^`{|}~/\[\]\\]""")


@dataclass(frozen=True)
class LinkStyle:
    """Holds Obsidian's settings for new links."""

    is_markdown: bool = False
    path_format: str = ""  # "relative" or "absolute"; anything else means the shortest path


@dataclass(frozen=True, slots=True)
class Link:
    """Holds one internal link. `start` and `end` are the columns of its path and anchor."""

    line: int
    start: int
    end: int
    target: str
    anchor: str  # after the first `#`; a block's begins with `^`
    label: str
    wiki: bool

    @property
    def destination(self) -> str:
        """Return the link's target with its anchor."""
        return f"{self.target}#{self.anchor}" if self.anchor else self.target

    def with_label(self, line: str, pipe: str, label: str) -> str:
        """Return the line with a label added to this link, if it is a bare wikilink.

        An embed gets none, since there a label is read as a size or a caption.
        """
        if not line.startswith("]]", self.end) or line[: self.start].endswith("![["):
            return line
        return f"{line[: self.end]}{pipe}{label}{line[self.end :]}"

    def with_target(self, line: str, target: str) -> str:
        """Return the line with only this link's path replaced."""
        written = line[self.start : self.end].partition("#")[0]
        return replace(self, end=self.start + len(written)).with_destination(line, target)

    def with_destination(self, line: str, destination: str) -> str:
        """Return the line with this link's destination replaced, in the link's own style."""
        if not self.wiki and line[self.start - 1] != "<":
            destination = encoded(destination)
        return line[: self.start] + destination + line[self.end :]


def encoded(destination: str) -> str:
    """Return a destination as a Markdown link holds it. Like Obsidian, it keeps other scripts."""
    return re.sub(r"[ ()%<>]", lambda match: quote(match[0]), destination)


def may_link(line: str) -> bool:
    """Return False for a line with no link or only web links, which needs no closer look."""
    return "[[" in line or line.count("](") > line.count("](https:")


def may_link_to(text: str, names: Iterable[str]) -> bool:
    """Return False if the text surely links to none of these names, so that it needs no parsing."""
    folded = fold(unquote(text) + text if "%" in text else text).replace("''", "'")
    # A short name is in nearly every note, so it counts only where a link's target can begin.
    found = (name for name in names if name in folded)
    return any(re.search(rf"(?:[\[/(<]|\]:)\s*{re.escape(name)}", folded) for name in found)


def links_in(line: str, masked: str, number: int = 0) -> Iterator[Link]:
    """Yield a line's internal links. `masked` is the line with its code blanked out."""
    if "[" not in masked:
        return
    for match in _matches(masked):
        if match["wiki"]:
            start, end = match.span("wiki")
            destination, pipe, label = line[start:end].partition("|")
            destination = destination.removesuffix("\\") if pipe else destination
            end = start + len(destination)
        elif match["label"] is not None:
            start, end = match.span("angled" if match["angled"] else "bare")
            if _EXTERNAL.match(line, start):
                continue
            destination, label = line[start:end], match["label"]
        else:
            continue
        target, _, anchor = destination.partition("#")
        wiki = bool(match["wiki"])
        if not wiki:
            target, anchor = unquote(target), unquote(anchor)
        if target.strip() or anchor.strip():
            yield Link(number, start, end, target.strip(), anchor.strip(), label.strip(), wiki)


def _matches(masked: str) -> Iterator[re.Match[str]]:
    for match in _LINK.finditer(masked):
        if "![" in (match["label"] or ""):  # an image that is itself a link
            yield from _LINK.finditer(masked, *match.span("label"))
        yield match


def defined_link(line: str, number: int) -> Link | None:
    """Return the internal link of a definition such as `[1]: Plan.md`."""
    match = re.match(r" {0,3}\[[^\[\]^][^\[\]]*\]: *(?:<([^<>]+)>|(\S+))", line)
    if not match or _EXTERNAL.match(match[1] or match[2]):
        return None
    start, end = match.span(1 if match[1] else 2)
    target, _, anchor = line[start:end].partition("#")
    return Link(number, start, end, unquote(target), unquote(anchor), "", wiki=False)


def anchor_for(title: str) -> str:
    """Return a heading's title in the form that a link's anchor can hold."""
    return " ".join(re.sub(r"[#|^\[\]\\`$]|%%", " ", title).split())


def anchor_key(text: str) -> str:
    """Return the form in which a link's anchor and a heading are compared."""
    return " ".join(fold(_HEADING_NOISE.sub(" ", text)).split())


def split_at_bare_links(line: str) -> list[str] | None:
    """Split a line into text and targets by turns, if all its links are `[[bare]]`.

    It returns None for a line with a label, an anchor or another kind of link. Without this short
    cut, `vault log` in a five-year vault takes 17% longer.
    """
    parts = _BARE_LINK.split(line)
    return parts if line.count("[") == len(parts) - 1 and "\\" not in line else None


def targets_in(line: str) -> Sequence[str]:
    """Return the targets of a line's links as written, in code and comments too."""
    if "[" not in line:
        return ()
    parts = split_at_bare_links(line)
    return parts[1::2] if parts else [link.target for link in links_in(line, line)]


def likely_targets(text: str) -> set[str]:
    """Return whatever looks like a link's target in a whole text, in code and comments too."""
    return {wiki.strip(" \\") or unquote(path) for wiki, path in _TARGET.findall(text)}


def link_parts(given: str) -> tuple[str, str]:
    """Return the target and the anchor of a typed link, with or without its brackets."""
    target, _, anchor = given.strip().strip("![]").partition("|")[0].partition("#")
    return target, anchor
