"""Footnotes and link definitions when part of a note moves to another."""

import re
from collections.abc import Iterable
from itertools import count

from contextos_vault.markdown.footnotes import FOOTNOTE, definitions, labels_used
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold


class Carrier:
    """A definition goes with the text that uses it, and stays too if what stays uses it.

    A footnote whose label the new home already uses is given another.
    """

    def __init__(self, source: Note, home: Note, moving: set[int]) -> None:
        self._source = source
        self._definitions = definitions(source)
        defining = {number for lines in self._definitions.values() for number in lines}
        staying = set(range(len(source.lines))) - moving - defining
        self._going = self._needed_by(moving - defining)
        kept = self._needed_by(staying)
        self.leaving = moving.union(*(self._definitions[label] for label in self._going))
        self.leaving.difference_update(*(self._definitions[label] for label in kept))
        self._placed = {
            label
            for label, lines in self._definitions.items()
            if lines.start in moving and label not in kept
        }
        used = labels_used(home, range(len(home.lines)))
        self._renamed = {
            label: next(
                f"{label}-{n}"
                for n in count(2)
                if f"{label}-{n}" not in {*used, *self._definitions}
            )
            for label in self._definitions
            if label.startswith("^") and label in used
        }

    def line(self, number: int) -> str:
        """The line as it must read in its new home."""
        visible = self._source.visible[number]

        def renamed(match: re.Match[str]) -> str:
            is_code = visible[match.start()] != "["
            return match[0] if is_code else f"[{self._renamed.get(fold(match[1]), match[1])}]"

        return FOOTNOTE.sub(renamed, self._source.lines[number])

    def definitions_for(self, numbers: Iterable[int]) -> list[str]:
        """The definitions that these lines need and that no moved text has brought yet."""
        labels = (self._needed_by(numbers) & self._going) - self._placed
        self._placed |= labels
        spans = sorted((self._definitions[label] for label in labels), key=lambda r: r.start)
        return [line for span in spans for line in ("", *map(self.line, span))]

    def _needed_by(self, numbers: Iterable[int]) -> set[str]:
        needed: set[str] = set()
        while found := (labels_used(self._source, numbers) & self._definitions.keys()) - needed:
            needed |= found
            numbers = [number for label in found for number in self._definitions[label]]
        return needed
