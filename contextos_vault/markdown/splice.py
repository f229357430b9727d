"""Edit chosen lines of a text. A note is never rendered back from a parse."""

from collections import Counter
from collections.abc import Iterable, Sequence

from contextos_vault.markdown.text import LINE_END, split_lines


class Splice:
    """Collects edits to one text, all addressed by its original line numbers.

    Untouched lines keep their bytes, new lines take the text's usual line end, and a missing final
    newline stays missing.
    """

    def __init__(self, text: str) -> None:
        self._lines = split_lines(text)
        self._ends = LINE_END.findall(text)
        self._open_ended = len(self._ends) < len(self._lines)
        self._newline = Counter(self._ends).most_common(1)[0][0] if self._ends else "\n"
        self._inserted: dict[int, list[str]] = {}
        self._removed: set[int] = set()

    def set(self, number: int, line: str) -> None:
        """Replace one line."""
        self._lines[number] = line

    def insert(self, before: int, lines: Sequence[str]) -> None:
        """Insert lines above line `before`, after any that were inserted there earlier."""
        if not 0 <= before <= len(self._lines):
            raise IndexError(before)
        self._inserted.setdefault(before, []).extend(lines)

    def insert_block(self, before: int, lines: Sequence[str]) -> None:
        """Insert `lines` with a blank line on each side, unless one is there."""
        above = self._inserted.get(before) or self._lines[max(before - 1, 0) : before]
        below = self._lines[before : before + 1]
        lead = [""] if above and above[-1].strip() else []
        tail = [""] if below and below[0].strip() else []
        self.insert(before, [*lead, *lines, *tail])

    def remove(self, numbers: Iterable[int]) -> None:
        """Remove lines."""
        self._removed.update(numbers)

    def remove_blocks(self, numbers: Iterable[int]) -> None:
        """Remove lines, and the blank lines that would be left doubled or trailing."""
        gone = set(numbers)
        self._removed.update(gone)
        for last in sorted(number for number in gone if number + 1 not in gone):
            above = last
            while above in self._removed:
                above -= 1
            below = last + 1
            if above < 0 or not self._lines[above].strip():
                while below < len(self._lines) and not self._lines[below].strip():
                    self._removed.add(below)
                    below += 1
                while below == len(self._lines) and above >= 0 and not self._lines[above].strip():
                    self._removed.add(above)
                    above -= 1

    def text(self) -> str:
        """Return the text with all the edits applied."""
        pieces: list[str] = []
        for number in range(len(self._lines) + 1):
            for line in self._inserted.get(number, ()):
                pieces += (line, self._newline)
            if number < len(self._lines) and number not in self._removed:
                end = self._ends[number] if number < len(self._ends) else self._newline
                pieces += (self._lines[number], end)
        return "".join(pieces[:-1] if self._open_ended else pieces)
