"""Resolve links by Obsidian's rules. Aliases and titles never resolve a link."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote

from contextos_vault.markdown.links import LinkStyle, anchor_for, encoded, links_in
from contextos_vault.markdown.text import fold

_NOT_IN_WIKILINKS = frozenset("#|[]^")


class Resolver:
    """Finds the file that a link leads to, and writes the link that leads to a file."""

    def __init__(self, paths: Iterable[str], style: LinkStyle | None = None) -> None:
        self.style = style or LinkStyle()
        self._by_name: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._unique: dict[str, str] = {}  # the bare names asked for that only one file has
        for path in paths:
            folded = fold(path)
            self._by_name[folded.rpartition("/")[2]].append((folded, path))

    def resolve(self, target: str, source: str) -> str | None:
        """Return the file that a target leads to from the note `source`, or None."""
        return next(iter(self.best(target, source)), None)

    def best(self, target: str, source: str) -> list[str]:
        """Return the files that tie for a link: none if it is broken, several if ambiguous."""
        if not target:
            return [source]
        if unique := self._unique.get(target):
            return [unique]
        wanted = fold(target)
        name = wanted.rpartition("/")[2]
        if "." not in name or name not in self._by_name:
            wanted, name = f"{wanted}.md", f"{name}.md"
        candidates = self._by_name.get(name, [])
        if wanted == name and len(candidates) == 1:
            self._unique[target] = candidates[0][1]
            return [candidates[0][1]]
        folder = posixpath.dirname(fold(source))
        if wanted.startswith(("./", "../")):
            wanted = posixpath.normpath(posixpath.join(folder, wanted))
        exact = [path for folded, path in candidates if folded == wanted.removeprefix("/")]
        if exact or wanted.startswith("/"):
            return exact
        ranked = [
            ((not folded.startswith(folder), len(folded)), path)
            for folded, path in candidates
            if folded.endswith(wanted)
        ]
        top = min((rank for rank, _ in ranked), default=None)
        return [path for rank, path in ranked if rank == top]

    def target_for(self, path: str) -> str:
        """Return the shortest target that leads to a path from anywhere in the vault."""
        parts = path.split("/")
        namesakes = [
            other for other, real in self._by_name.get(fold(parts[-1]), []) if real != path
        ]
        # Every domain has its `_log`, so such a name is never safe alone for long.
        for length in range(2 if parts[-1].startswith("_") else 1, len(parts)):
            tail = "/".join(parts[-length:])
            if not any(namesake.endswith(fold(tail)) for namesake in namesakes):
                return tail.removesuffix(".md")
        return path.removesuffix(".md")

    def resolve_even_if_moved(self, target: str, source: str) -> str | None:
        """Return the file that a target leads to or, if its folder is wrong, one of that name."""
        return self.resolve(target, source) or self.resolve(posixpath.basename(target), source)

    def link_to(self, path: str, heading: str = "", label: str = "") -> str:
        """Return a link to a file, or to a heading in it, in the style that Obsidian is set to.

        A relative link begins at the vault's root, until `Draft.write` knows which note it is in.
        """
        if _NOT_IN_WIKILINKS.intersection(path):
            return self.short_link_to(path, heading, label)
        short = self.target_for(path)
        target = self.styled_target_for(path)
        anchor = f"#{anchor_for(heading)}" if anchor_for(heading) else ""
        # The label is what a short wikilink shows, so that a line reads the same in every style.
        label = label or short + anchor
        if self.style.is_markdown:
            extension = ".md" if path.endswith(".md") else ""
            return f"[{label}]({encoded(target + extension + anchor)})"
        destination = target + anchor
        return f"[[{destination}]]" if label == destination else f"[[{destination}|{label}]]"

    def styled_target_for(self, path: str) -> str:
        """Return a new link's target, without `.md`, in the format that Obsidian is set to."""
        if self.style.path_format == "relative":
            return f"/{path.removesuffix('.md')}"
        if self.style.path_format == "absolute":
            return path.removesuffix(".md")
        return self.target_for(path)

    def with_relative_links(self, line: str, masked: str, source: str) -> str:
        """Return a line of the note `source`, with links from the root made relative."""
        for link in sorted(links_in(line, masked), key=lambda link: -link.start):
            path = self.resolve(link.target, source) if link.target.startswith("/") else None
            if path and not _NOT_IN_WIKILINKS.intersection(path):
                target = posixpath.relpath(link.target, f"/{posixpath.dirname(source)}")
                is_clear = self.best(target, source) == [path]
                line = link.with_target(line, target if is_clear else f"./{target}")
        return line

    def short_link_to(self, path: str, heading: str = "", label: str = "") -> str:
        """Return the shortest wikilink, for properties and for text that the owner never reads."""
        if _NOT_IN_WIKILINKS.intersection(path):
            return f"[{anchor_for(label or posixpath.basename(path))}]({quote(path)})"
        anchor = anchor_for(heading)
        destination = self.target_for(path) + (f"#{anchor}" if anchor else "")
        return f"[[{destination}]]" if label in ("", destination) else f"[[{destination}|{label}]]"
