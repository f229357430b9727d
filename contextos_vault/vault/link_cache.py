"""Cache on disk what depends on a note's text and on where its links lead."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from contextos_vault.markdown.text import fold
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.vault.snapshot import Snapshot


class LinkAwareCache:
    """Keeps a value for each note between commands, until the note or its links change.

    An entry lapses when its note changes, or when a file of a name that it links to comes, goes or
    changes its entry in `states`. All entries lapse when `cache_key` changes.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        name: str,
        cache_key: str = "",
        states: Mapping[str, str] | None = None,
    ) -> None:
        self._address = snapshot.root, name, cache_key
        self._files = dict.fromkeys(snapshot.index.paths, "") | dict(states or {})
        files, entries = load_cached(*self._address) or ({}, {})
        self._is_changed = files != self._files
        if entries and self._is_changed:
            changed = set(name_codes(path for path, _ in files.items() ^ self._files.items()))
            entries = {
                path: entry
                for path, entry in entries.items()
                if path in self._files and changed.isdisjoint(entry[1])
            }
        self._entries: dict[str, tuple[str, tuple[int, ...], Any]] = entries

    def get(self, path: str, digest: str) -> Any:
        """Return the value for a note, if its text still has that digest."""
        entry = self._entries.get(path)
        return entry[2] if entry and entry[0] == digest else None

    def put(self, path: str, digest: str, linked: tuple[int, ...], value: Any) -> None:
        """Keep a value of plain types for a note. `linked` is the `name_codes` of its links."""
        self._entries[path] = digest, linked, value
        self._is_changed = True

    def save(self) -> None:
        """Write the cache to disk, if anything changed."""
        if self._is_changed and self._entries:
            save_cached(*self._address, (self._files, self._entries))


def name_codes(targets: Iterable[str]) -> tuple[int, ...]:
    """Return a code for each link target or path, such that a link shares one with its file.

    Unrelated names may share a code too, which only costs time.
    """
    names = {fold(target).rpartition("/")[2].partition(".")[0] for target in targets}
    return tuple(sorted(zlib.crc32(name.encode(errors="replace")) for name in names))
