"""Keeps one item for a meeting that was saved twice, as Teams offers VTT and Word."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from datetime import datetime

from contextos_vault.markdown.text import fold
from contextos_vault.sources.items import Item, Reading


@dataclass
class Meetings:
    """Those outside the window count too: only one of two copies may have the date."""

    reading: Reading
    _by_words: dict[bytes, list[Item]] = field(default_factory=dict)

    def add(self, item: Item) -> None:
        alike = self._by_words.setdefault(_words(item), [])
        alike.append(item if self.is_wanted(item) else replace(item, text="", details={}))

    def is_wanted(self, item: Item) -> bool:
        return not item.start or self.reading.request.holds(item.start)

    def finish(self) -> None:
        for alike in self._by_words.values():
            kept: list[Item] = []
            for item in sorted(alike, key=_fullness, reverse=True):
                better = next((other for other in kept if self._could_be_one(item, other)), None)
                if not better:
                    kept.append(item)
                elif better.details and item.details:
                    self.reading.note(
                        f"{item.details['file']} was left out: "
                        f"it is the same meeting as {better.details['file']}."
                    )
            self.reading.items.extend(filter(self.is_wanted, kept))

    def _could_be_one(self, item: Item, fuller: Item) -> bool:
        if not (item.start and fuller.start):
            return True
        if isinstance(item.start, datetime) and isinstance(fuller.start, datetime):
            return item.start == fuller.start
        day_of = self.reading.request.day_of
        return day_of(item.start) == day_of(fuller.start)


def _words(item: Item) -> bytes:
    """In any order, since formats sort people who talk at once differently."""
    said = " ".join(turn["text"] for turn in item.details["turns"])
    words = sorted(re.findall(r"\w+", fold(said))) or [item.id]
    return hashlib.sha256(" ".join(words).encode(errors="replace")).digest()


def _fullness(item: Item) -> tuple[int, ...]:
    summed_up = bool(item.details.get("summary") or item.details.get("next_steps"))
    return bool(item.start), summed_up, len(item.people), isinstance(item.start, datetime)
