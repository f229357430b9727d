"""The sources as a ritual reads them: each window once, and nothing wrong with them unsaid."""

from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted, escape
from contextos_vault.sources.configured import Fetched, read_sources
from contextos_vault.sources.items import Item, SourceKind
from contextos_vault.vault.snapshot import Snapshot

_OLD_EXPORT = timedelta(days=7)
_MAX_DOUBTS = 2  # for each source; `vault sources read` gives the rest
_NAMES = {SourceKind.ASSISTANT: "assistant chats", SourceKind.TRANSCRIPT: "transcripts"}


@dataclass(frozen=True)
class Found:
    source: str
    item: Item


class SourceReader:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._read: dict[tuple[SourceKind, date, date], list[Fetched]] = {}
        self._absent: dict[str, None] = {}
        self._old: dict[str, date] = {}
        self._troubles: dict[str, None] = {}

    def read(
        self,
        kind: SourceKind,
        since: date,
        until: date,
        *,
        optional: bool = False,
        overdue: bool = True,
    ) -> list[Found] | None:
        """None when no source of that kind could be read. An `optional` one is not missed."""
        if (key := (kind, since, until)) not in self._read:
            self._read[key] = read_sources(self._snapshot, [kind], since, until, overdue=overdue)
            self._look_over(kind, since, self._read[key])
            if not optional and not any(one.kind is kind for one in self._read[key]):
                self._absent[_NAMES.get(kind, str(kind))] = None
        readings = [(one.name, one.reading) for one in self._read[key] if one.reading]
        found = [Found(name, item) for name, reading in readings for item in reading.items]
        return found if readings else None

    @property
    def notices(self) -> list[str]:
        notices = list(self._troubles)
        if self._old:
            old = ", ".join(f"{escape(name)} (from {day})" for name, day in self._old.items())
            notices.append(f"Export again, or newer things may be missing: {old}.")
        if self._absent:
            notices.append(
                Message(f"Not set up: {', '.join(self._absent)}. ", Hint.ADD_SOURCE, ".")
            )
        return notices

    def _look_over(self, kind: SourceKind, since: date, fetched: list[Fetched]) -> None:
        # Mail and chat arrive daily, so an export that ends before the window has missed some.
        is_daily = kind in (SourceKind.MAIL, SourceKind.CHAT)
        expected = max(since if is_daily else date.min, self._snapshot.today - _OLD_EXPORT)
        for one in fetched:
            self._troubles |= dict.fromkeys(map(escape, _troubles_of(one)))
            newest = one.reading.newest if one.reading else None
            if newest and newest < expected and kind is not SourceKind.TRANSCRIPT:
                self._old[one.name] = newest


def _troubles_of(one: Fetched) -> list[str]:
    if one.reading is None:
        return [f"The source {one.name} could not be read. {one.problem}"]
    reading = one.reading
    said = [f"{one.name}: {sentence}" for sentence in reading.notes[:_MAX_DOUBTS]]
    if reading.skipped:
        skipped = counted(reading.skipped_count, "record")
        said.append(f"{one.name}: {skipped} skipped. {reading.skipped[0]}")
    return said
