"""What was worked out from a note's text and from where its links lead, kept between commands."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from contextos_vault.markdown.text import fold
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.vault.snapshot import Snapshot


class LinkAwareCache:
    """An entry lapses when its note changes, or a file of a name that it links to comes or goes.

    It lapses too when such a file's entry in `states` changes. All lapse with the `basis`.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        name: str,
        basis: str = "",
        states: Mapping[str, str] | None = None,
    ) -> None:
        self._address = snapshot.root, name, basis
        self._files = dict.fromkeys(snapshot.index.paths, "") | dict(states or {})
        files, entries = load_cached(*self._address) or ({}, {})
        self._is_news = files != self._files
        if entries and self._is_news:
            changed = set(name_codes(path for path, _ in files.items() ^ self._files.items()))
            entries = {
                path: entry
                for path, entry in entries.items()
                if path in self._files and changed.isdisjoint(entry[1])
            }
        self._entries: dict[str, tuple[str, tuple[int, ...], Any]] = entries

    def get(self, path: str, digest: str) -> Any:
        entry = self._entries.get(path)
        return entry[2] if entry and entry[0] == digest else None

    def put(self, path: str, digest: str, linked: tuple[int, ...], value: Any) -> None:
        """`linked` is the `name_codes` of its links, and `value` is fit for `remember`."""
        self._entries[path] = digest, linked, value
        self._is_news = True

    def save(self) -> None:
        if self._is_news and self._entries:
            save_cached(*self._address, (self._files, self._entries))


def name_codes(targets: Iterable[str]) -> tuple[int, ...]:
    """A link has the code of every file that it could lead to. A shared code only costs time."""
    names = {fold(target).rpartition("/")[2].partition(".")[0] for target in targets}
    return tuple(sorted(zlib.crc32(name.encode(errors="replace")) for name in names))
