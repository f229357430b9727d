"""Report the state of each source, and the age of its export."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from contextos_vault.markdown.dates import days_ago
from contextos_vault.markdown.text import counted
from contextos_vault.sources import external_sources
from contextos_vault.sources.configured import SourceResult, all_sources, fetch
from contextos_vault.sources.formats import build_request
from contextos_vault.sources.items import SourceKind
from contextos_vault.vault.snapshot import Snapshot

OLD_AFTER_DAYS = 7


@dataclass(frozen=True)
class SourceStatus:
    """Describes one source as `vault sources` lists it."""

    fetched: SourceResult
    where: str
    today: date
    from_host: bool = False

    @property
    def age_days(self) -> int | None:
        """Return the age of the newest record, if any has a date."""
        reading = self.fetched.reading
        return (self.today - reading.newest).days if reading and reading.newest else None

    @property
    def state(self) -> str:
        """Return "ok", "old", "unreadable", or "unused" for files that are no exports."""
        if self.fetched.is_unused:
            return "unused"
        if not self.fetched.reading:
            return "unreadable"
        return "old" if _age_advice(self.fetched) else "ok"

    @property
    def remarks(self) -> list[str]:
        """Return what the user should know: a failure, old age, skipped records and notes."""
        reading = self.fetched.reading
        if not reading:
            return [self.fetched.problem]
        remarks = []
        if advice := _age_advice(self.fetched):
            remarks.append(advice)
        if reading.skipped:
            remarks.append(
                f"{counted(reading.skipped_count, 'record')} skipped. {reading.skipped[0]}"
            )
        return [*remarks, *reading.notes]

    def as_json(self) -> dict[str, Any]:
        """Return the status as `vault sources --json` prints it."""
        reading = self.fetched.reading
        return {
            "name": self.fetched.name,
            "kind": self.fetched.kind,
            "format": reading.format if reading else None,
            "where": self.where,
            "state": self.state,
            "newest": str(reading.newest) if reading and reading.newest else None,
            "age_days": self.age_days,
            "remarks": self.remarks,
        }

    @property
    def lines(self) -> list[str]:
        """Return a line with the name and state, then indented lines of detail."""
        fetched, reading = self.fetched, self.fetched.reading
        what = f"{fetched.kind or 'kind unknown'}"
        what += f" ({reading.format})" if reading and reading.format else ""
        age = "" if self.age_days is None else f", newest record {days_ago(self.age_days)}"
        head = f"{fetched.name}: {self.state}{age}"
        return [head, *(f"  {line}" for line in (f"{what}, {self.where}", *self.remarks))]


def list_sources(snapshot: Snapshot) -> list[SourceStatus]:
    """Read every source, and return the status of each."""
    today = snapshot.today
    sources, failures = all_sources(snapshot)
    request = build_request(snapshot.settings, today, today, today)
    return [
        *(
            SourceStatus(fetch(snapshot, source, request), source.where, today, source.from_host)
            for source in sources
        ),
        *(
            SourceStatus(fetched, str(external_sources.sources_file()), today)
            for fetched in failures
        ),
    ]


def _age_advice(fetched: SourceResult) -> str:
    """Return advice to export again if the export is old, or else nothing.

    Transcripts and subscriptions never count as old, since they are not exported again.
    """
    reading = fetched.reading
    if not reading or fetched.kind is SourceKind.TRANSCRIPT or reading.format == "subscription":
        return ""
    if reading.newest and (reading.request.today - reading.newest).days > OLD_AFTER_DAYS:
        return f"Nothing in it is newer than {reading.newest}. Export it again, to the same place."
    return ""
