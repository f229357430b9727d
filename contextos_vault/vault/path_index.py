"""Index all that can be known of a vault from its paths, and which are conflict copies."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from contextos_vault.markdown.dates import date_value, first_iso_date
from contextos_vault.markdown.memoize import Memoized
from contextos_vault.markdown.text import fold
from contextos_vault.vault.layout import Kind, Layout
from contextos_vault.vault.resolver import Resolver


class PathIndex(Memoized):
    """Holds a vault's paths, with each note's kind and the resolver for links."""

    def __init__(
        self,
        paths: list[str],
        layout: Layout,
        like: "PathIndex | None" = None,
        copies: Mapping[str, str] | None = None,
    ) -> None:
        """Index the paths, reusing what the index `like` has worked out.

        `copies` has the original of each conflict copy. It defaults to those of `like`.
        """
        self.paths = paths
        self.known = set(paths)
        self.layout = layout
        if copies is None:
            copies = like.copies if like else {}
        self.copies: dict[str, str] = {c: o for c, o in copies.items() if c in self.known}
        self._earlier_kinds: dict[str, Kind] = {}
        self._days: dict[str, date | None] = {}
        if like and like.layout == layout and like.copies == self.copies:
            self._earlier_kinds, self._days = like.kinds, like._days

    def __reduce__(self) -> tuple[Any, ...]:
        return PathIndex, (self.paths, self.layout, None, self.copies)

    def spelled(self, path: str) -> str:
        """Return `path` as the disk spells it, as far as it exists."""
        if path in self.known:
            return path
        folder, _, name = path.rpartition("/")
        found = self.spellings.get(fold(path))
        return found or (f"{self.spelled(folder)}/{name}" if folder else path)

    def named_day(self, path: str) -> date | None:
        """Return the day in a file's name, if it has one."""
        if path not in self._days:
            name = path.rpartition("/")[2]
            day = self.layout.daily_note_date(path) or self.layout.weekly_note_date(path)
            self._days[path] = day or first_iso_date(name) or date_value(name[:-3])
        return self._days[path]

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.paths, self.layout.link_style)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Return the kind of each Markdown file, by path."""
        earlier, self._earlier_kinds = self._earlier_kinds, {}
        notes = (path for path in self.paths if path[-3:].lower() == ".md")
        kinds = {path: earlier.get(path) or self.layout.kind(path) for path in notes}
        kinds.update({path: Kind.CONFLICT for path in self.copies if path in kinds})
        return kinds

    @cached_property
    def by_kind(self) -> dict[Kind, list[str]]:
        """Return the paths of each kind."""
        found: dict[Kind, list[str]] = {kind: [] for kind in Kind}
        for path, kind in self.kinds.items():
            found[kind].append(path)
        return found

    @cached_property
    def system_paths(self) -> list[str]:
        """Return the paths that may be in the toolkit's own folder."""
        return [path for path in self.paths if path[:2].lower() == "z_"]

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Return each file and folder as the disk spells it, by its folded path."""
        folders = {path.rpartition("/")[0] for path in self.paths}
        above = folders
        while above := {folder.rpartition("/")[0] for folder in above} - folders:
            folders |= above
        return {fold(path): path for path in (".", *sorted(folders), *self.paths)}
