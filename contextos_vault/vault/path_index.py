"""All that can be known of a vault from its paths alone."""

from datetime import date
from functools import cached_property
from typing import Any

from contextos_vault.markdown.dates import date_value, first_iso_date
from contextos_vault.markdown.memoize import Memoized
from contextos_vault.markdown.text import fold
from contextos_vault.vault.layout import Kind, Layout
from contextos_vault.vault.resolver import Resolver


class PathIndex(Memoized):
    def __init__(self, paths: list[str], layout: Layout, like: "PathIndex | None" = None) -> None:
        """What was worked out for the paths of `like` is not worked out again."""
        self.paths = paths
        self.known = set(paths)
        self.layout = layout
        self._told: dict[str, Kind] = like.kinds if like and like.layout == layout else {}
        self._days: dict[str, date | None] = like._days if like and like.layout == layout else {}

    def __reduce__(self) -> tuple[Any, ...]:
        return PathIndex, (self.paths, self.layout)

    def spelled(self, path: str) -> str:
        """Return `path` as the disk spells it, as far as it exists."""
        if path in self.known:
            return path
        folder, _, name = path.rpartition("/")
        found = self.spellings.get(fold(path))
        return found or (f"{self.spelled(folder)}/{name}" if folder else path)

    def named_day(self, path: str) -> date | None:
        """The day that the file's name tells."""
        if path not in self._days:
            name = path.rpartition("/")[2]
            day = self.layout.daily_note_date(path)
            self._days[path] = day or first_iso_date(name) or date_value(name[:-3])
        return self._days[path]

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.paths)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        told, self._told, kind = self._told, {}, self.layout.kind
        return {p: told.get(p) or kind(p) for p in self.paths if p[-3:].lower() == ".md"}

    @cached_property
    def by_kind(self) -> dict[Kind, list[str]]:
        found: dict[Kind, list[str]] = {kind: [] for kind in Kind}
        for path, kind in self.kinds.items():
            found[kind].append(path)
        return found

    @cached_property
    def system_paths(self) -> list[str]:
        return [path for path in self.paths if path[:2].lower() == "z_"]

    @cached_property
    def spellings(self) -> dict[str, str]:
        folders = {path.rpartition("/")[0] for path in self.paths}
        above = folders
        while above := {folder.rpartition("/")[0] for folder in above} - folders:
            folders |= above
        return {fold(path): path for path in (".", *sorted(folders), *self.paths)}
