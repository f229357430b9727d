"""Each context's size over time, from what is on record anyway. Nothing is stored for it."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import groupby

from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.note import Note
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.journal import ChangeRecord, Journal
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.journals import FULL_REPORT, by_day
from contextos_vault.vault.generated import generated_blocks
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens

LOOK_BACK = timedelta(weeks=26)
_REPORTED = re.compile(r"- \*\*(.+)\*\*: [\w-]+, (\d[\d,]{0,11}) → (\d[\d,]{0,11}) tokens")

Point = tuple[date, int]


class Sizes:
    """Distillation's reports travel with the vault. Undo copies are finer, but only local."""

    def __init__(
        self, snapshot: Snapshot, journal: Journal, records: Sequence[ChangeRecord]
    ) -> None:
        self._today, self._journal, self._records = snapshot.today, journal, records
        self._reported = list(_reported(snapshot))

    def of(self, domain: Domain, now: int) -> list[Point]:
        """Oldest first, and ending on today's."""
        copied = [
            (date.fromisoformat(record.time[:10]), tokens)
            for record in reversed(self._records)
            if domain.context in record.paths
            for tokens in _tokens_in(self._journal, record, domain.context)
        ]
        covered = {day for day, _ in copied}
        reported = [p for name, p in self._reported if name == domain.name and p[0] not in covered]
        points = sorted([*reported, *copied], key=lambda point: point[0])
        recent = [p for p in points if self._today - LOOK_BACK <= p[0] <= self._today]
        return [point for point, _ in groupby([*recent, (self._today, now)])]


def _reported(snapshot: Snapshot) -> Iterator[tuple[str, Point]]:
    weeks = by_day(snapshot, Kind.WEEKLY).items()
    recent = (path for monday, path in weeks if snapshot.today - monday <= LOOK_BACK)
    for note in filter(None, map(snapshot.note, recent)):
        for block in (b for b in generated_blocks(note) if b.name.startswith(FULL_REPORT)):
            lines = note.lines[block.lines.start + 1 : block.lines.stop - 1]
            day = next(filter(None, map(first_iso_date, lines)), None)
            for name, *sizes in (m.groups() for m in map(_REPORTED.match, lines) if m):
                yield from ((name, (day, int(size.replace(",", "")))) for size in sizes if day)


@lru_cache(maxsize=4096)
def _tokens_in(journal: Journal, record: ChangeRecord, path: str) -> list[int]:
    try:
        return [note_tokens(Note(path, decode(c).text)) for c in journal.copies_of(record, path)]
    except UnreadableError:
        return []
