"""Telling whether a line is one seen before, even when Obsidian has renamed a link in it.

A line's code is its fingerprint. If it links to notes, there follow, after dots, the fingerprint
of the line without its links and a digest of each linked note's path.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property

from contextos_vault.markdown.fingerprints import fingerprint, path_code, without_destinations
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.targets import targets_in
from contextos_vault.vault.path_index import PathIndex


class LineCodes:
    def __init__(self, index: PathIndex) -> None:
        self._index = index

    def of(self, note: Note, number: int) -> str:
        return self.of_line(note.path, note.lines[number])

    def of_line(self, source: str, line: str) -> str:
        if "[" not in line:
            return fingerprint(line)
        paths = (self._index.resolver.resolve(target, source) for target in targets_in(line))
        files = [path_code(path) for path in paths if path]
        shape = [fingerprint(without_destinations(line))] if files else []
        return ".".join([fingerprint(line), *shape, *files])

    def match(self, codes: Mapping[int, str], seen: Counter[str]) -> tuple[set[int], Counter[str]]:
        """The lines that no seen code accounts for, and the seen codes left over."""
        if not seen:
            return set(codes), Counter()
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
        return set(map(path_code, self._index.paths))


def codes_of(index: PathIndex, notes: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    """For each path and its lines, in a form that another process can run."""
    codes = LineCodes(index)
    return [(path, [codes.of_line(path, line) for line in lines]) for path, lines in notes]
