"""Telling whether a line is one seen before, even when Obsidian has renamed a link in it.

A line's code is its fingerprint. If it links to notes, there follow, after dots, the fingerprint
of the line without its links and a digest of each linked note's path.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property

from contextos_vault.notes.links import links_in
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import fold
from contextos_vault.vault.fingerprints import digest, fingerprint, without_destinations
from contextos_vault.vault.snapshot import Snapshot

_PATH_LENGTH = 5


class LineCodes:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def of(self, note: Note, number: int) -> str:
        line, resolver = note.lines[number], self._snapshot.resolver
        paths = (resolver.resolve(link.target, note.path) for link in links_in(line, line))
        files = [_path_code(path) for path in paths if path]
        shape = [fingerprint(without_destinations(line))] if files else []
        return ".".join([fingerprint(line), *shape, *files])

    def match(self, codes: Mapping[int, str], seen: Counter[str]) -> tuple[set[int], Counter[str]]:
        """The lines that no seen code accounts for, and the seen codes left over."""
        new, left = dict.fromkeys(codes), seen.copy()

        def pair_off(part: int, eligible: Callable[[list[str]], bool]) -> None:
            waiting: dict[str, list[str]] = {}
            for code in left.elements():
                if eligible(parts := code.split(".")):
                    waiting.setdefault(parts[part], []).append(code)
            for number in list(new):
                parts = codes[number].split(".")
                if len(parts) > part and (same := waiting.get(parts[part])):
                    left[same.pop()] -= 1
                    del new[number]

        pair_off(0, lambda parts: True)
        # Another link in the same words is a rename only if the note first linked to is gone.
        if new:
            pair_off(1, lambda parts: len(parts) > 2 and not self._paths.issuperset(parts[2:]))
        return set(new), +left

    @cached_property
    def _paths(self) -> set[str]:
        return set(map(_path_code, self._snapshot.index.paths))


def _path_code(path: str) -> str:
    return digest(fold(path), _PATH_LENGTH)
