"""Recognise a line again by a short code, without keeping its words."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property

from contextos_vault.markdown.fingerprints import fingerprint, path_code, without_destinations
from contextos_vault.markdown.links import targets_in
from contextos_vault.markdown.note import Note
from contextos_vault.vault.path_index import PathIndex


class LineCodes:
    """Makes the codes by which a line is recognised, even after a link in it was renamed.

    A line's code is its fingerprint. If the line links to files, there follow, after dots, the
    fingerprint of the line without its links' destinations, and a hash of each file's path.
    """

    def __init__(self, index: PathIndex) -> None:
        self._index = index

    def of(self, note: Note, number: int) -> str:
        """Return the code of a note's line, by its number."""
        return self.of_line(note.path, note.lines[number])

    def of_line(self, source: str, line: str) -> str:
        """Return the code of a line whose links are resolved from the note at `source`."""
        if "[" not in line:
            return fingerprint(line)
        paths = (self._index.resolver.resolve(target, source) for target in targets_in(line))
        path_codes = [path_code(path) for path in paths if path]
        without_links = [fingerprint(without_destinations(line))] if path_codes else []
        return ".".join([fingerprint(line), *without_links, *path_codes])

    def match(self, codes: Mapping[int, str], seen: Counter[str]) -> tuple[set[int], Counter[str]]:
        """Pair lines with the codes seen before. Return the keys and the codes left unpaired."""
        if not seen:
            return set(codes), Counter()
        new = dict.fromkeys(codes)
        unpaired = seen.copy()

        def pair_by(part: int, is_eligible: Callable[[list[str]], bool]) -> None:
            """Pair each new line with an eligible seen code that is equal in this part."""
            candidates: dict[str, list[str]] = {}
            for code in unpaired.elements():
                parts = code.split(".")
                if is_eligible(parts):
                    candidates.setdefault(parts[part], []).append(code)
            for number in list(new):
                parts = codes[number].split(".")
                if len(parts) > part and (equal := candidates.get(parts[part])):
                    unpaired[equal.pop()] -= 1
                    del new[number]

        pair_by(0, lambda parts: True)
        # The same words with another link are the same line only if the old target was renamed.
        if new:
            pair_by(1, lambda parts: len(parts) > 2 and not self._path_codes.issuperset(parts[2:]))
        return set(new), +unpaired

    @cached_property
    def _path_codes(self) -> set[str]:
        return set(map(path_code, self._index.paths))
