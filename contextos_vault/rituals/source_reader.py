"""Read the configured sources for a ritual, and collect notices about their problems."""

from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.hints import map_text, restore_commands
from contextos_vault.markdown.text import counted, escape
from contextos_vault.sources.configured import SourceResult, read_sources
from contextos_vault.sources.items import SourceItem, SourceKind
from contextos_vault.vault.snapshot import Snapshot

_OLD_EXPORT = timedelta(days=7)
_MAX_NOTES = 2  # for each source; `vault sources read` gives the rest
_KIND_NAMES = {SourceKind.ASSISTANT: "assistant chats", SourceKind.TRANSCRIPT: "transcripts"}


@dataclass(frozen=True)
class SourcedItem:
    """Holds an item, and the name of the source that it came from."""

    source: str
    item: SourceItem


class RitualSources:
    """Reads each kind of source once for each range of days, and remembers what went wrong."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._results: dict[tuple[SourceKind, date, date], list[SourceResult]] = {}
        self.missing_kinds: dict[str, None] = {}  # the names of those that are not set up
        self.unused_files = ""  # a notice on the files in the exports folder that are no exports
        self._old_exports: dict[str, date] = {}
        self._problems: dict[str, None] = {}

    def read(
        self,
        kind: SourceKind,
        since: date,
        until: date,
        *,
        optional: bool = False,
        overdue: bool = True,
    ) -> list[SourcedItem] | None:
        """Return the items of that kind in the range, or None if no such source could be read.

        Unless the kind is `optional`, it joins `missing_kinds` if no source of that kind is set up.
        """
        if (key := (kind, since, until)) not in self._results:
            self._results[key] = read_sources(self._snapshot, [kind], since, until, overdue=overdue)
            self._note_problems(kind, since, self._results[key])
            if not optional and not any(fetched.kind is kind for fetched in self._results[key]):
                self.missing_kinds[_KIND_NAMES.get(kind, str(kind))] = None
        readings = [
            (fetched.name, fetched.reading) for fetched in self._results[key] if fetched.reading
        ]
        found = [SourcedItem(name, item) for name, reading in readings for item in reading.items]
        return found if readings else None

    @property
    def notices(self) -> list[str]:
        """Return sentences on the sources that were unreadable or out of date."""
        notices = list(self._problems)
        if self._old_exports:
            old = ", ".join(
                f"{escape(name)} (from {day})" for name, day in self._old_exports.items()
            )
            notices.append(f"Export again, or newer things may be missing: {old}.")
        return notices

    def _note_problems(self, kind: SourceKind, since: date, results: list[SourceResult]) -> None:
        # Mail and chat arrive daily, so an export that ends before the window has missed some.
        is_daily = kind in (SourceKind.MAIL, SourceKind.CHAT)
        expected = max(since if is_daily else date.min, self._snapshot.today - _OLD_EXPORT)
        for fetched in results:
            if fetched.is_unused:
                notice = restore_commands(f"{fetched.name}: {fetched.problem}")
                self.unused_files = map_text(notice, escape)
                continue
            self._problems |= dict.fromkeys(
                map_text(restore_commands(problem), escape) for problem in _problems_of(fetched)
            )
            newest = fetched.reading.newest if fetched.reading else None
            if newest and newest < expected and kind is not SourceKind.TRANSCRIPT:
                self._old_exports[fetched.name] = newest


def _problems_of(fetched: SourceResult) -> list[str]:
    """Return sentences on what could not be read from one source."""
    if fetched.reading is None:
        return [f"The source {fetched.name} could not be read. {fetched.problem}"]
    reading = fetched.reading
    problems = [f"{fetched.name}: {sentence}" for sentence in reading.notes[:_MAX_NOTES]]
    if reading.skipped:
        skipped = counted(reading.skipped_count, "record")
        problems.append(f"{fetched.name}: {skipped} skipped. {reading.skipped[0]}")
    return problems
