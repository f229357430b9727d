"""Resolve links by Obsidian's rules. Aliases and titles never resolve a link."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote

from contextos_vault.markdown.links import anchor_for
from contextos_vault.markdown.text import fold


class Resolver:
    """Finds the file that a link leads to, and writes the link that leads to a file."""

    def __init__(self, paths: Iterable[str]) -> None:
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

    def link_to(self, path: str, heading: str = "", label: str = "") -> str:
        """Return a link to a file, or to a heading in it."""
        if any(mark in path for mark in "#|[]^"):  # a wikilink cannot name such a file
            return f"[{anchor_for(label or posixpath.basename(path))}]({quote(path)})"
        anchor = anchor_for(heading)
        destination = self.target_for(path) + (f"#{anchor}" if anchor else "")
        return f"[[{destination}]]" if label in ("", destination) else f"[[{destination}|{label}]]"
