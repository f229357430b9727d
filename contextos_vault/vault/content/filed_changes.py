"""Read the record of the changes that filing has made, `.contextos/filed.json`."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date

from contextos_vault.errors import require_known_format
from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import unescaped
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.vault.content.domains import Domain, DomainOrProject
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
FILED_CHANGES = f"{BOOKKEEPING}filed.json"


@dataclass(frozen=True)
class Hunk:
    """Holds the old and new lines of one edit to a note. Blank lines are left out."""

    path: str
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    above: list[str] = field(default_factory=list)  # the preceding line, then the heading


@dataclass(frozen=True)
class FiledChange:
    """Holds what one filing operation changed. If it changed nothing, it has no id."""

    id: str
    day: str  # on which it was filed
    summary: str
    source: str  # the path of the passage's note
    hunks: list[Hunk]
    written: str = ""  # the day of the passage

    @classmethod
    def create(
        cls, snapshot: Snapshot, summary: str, source: str, written: date, hunks: list[Hunk]
    ) -> "FiledChange":
        """Return a change made today, with no id yet and with a summary that is safe to show."""
        shown = unescaped(snapshot.redact(summary))
        if snapshot.private_text.cited.occur_in(shown):
            shown = WITHHELD
        return cls("", str(snapshot.today), shown, source, hunks, str(written))

    @property
    def line(self) -> str:
        """Return the change as a bullet for a report."""
        return f"- {self.id} {self.summary}" if self.id else f"- {self.summary}"

    @property
    def text(self) -> str:
        """Return all the text that the change holds, to search for forgotten words."""
        lines = (line for hunk in self.hunks for line in (*hunk.old, *hunk.new, *hunk.above))
        return "\n\n".join([self.summary, *lines])


def recent_changes(snapshot: Snapshot) -> list[FiledChange]:
    """Return the changes that may be shown, newest first."""
    return [
        replace(change, summary=WITHHELD) if _is_withheld(snapshot, change) else change
        for change in reversed(stored_changes(snapshot))
        if not has_forgotten(change.text, snapshot.settings.never_store)
    ]


def _is_withheld(snapshot: Snapshot, change: FiledChange) -> bool:
    """Return whether a change's summary may give away something from a private note."""
    if any(map(snapshot.is_private, [change.source, *(hunk.path for hunk in change.hunks)])):
        return True
    # A summary names the value that was replaced, which may have had another source.
    replaced = "\n\n".join(line for hunk in change.hunks for line in hunk.old)
    is_repeat = snapshot.private_text.cited.occur_in(change.summary)
    return is_repeat or snapshot.mask_report(replaced) != replaced


def stored_changes(snapshot: Snapshot) -> list[FiledChange]:
    """Return all recorded changes, oldest first. A missing or damaged record has none."""
    record = snapshot.bookkeeping_file(FILED_CHANGES)
    return list(record.cached(_parse_changes)) if record else []


def changes_text(changes: Sequence[FiledChange]) -> str:
    """Return the text of a record that holds these changes."""
    rows = ",\n".join(json.dumps(asdict(change), ensure_ascii=False) for change in changes)
    return f'{{"format": {FORMAT}, "changes": [\n{rows}\n]}}\n'


def _parse_changes(record: Note) -> list[FiledChange]:
    try:
        data = json.loads(record.text)
        require_known_format(data["format"], FORMAT, FILED_CHANGES)
        return [
            FiledChange(**row | {"hunks": [Hunk(**hunk) for hunk in row["hunks"]]})
            for row in data["changes"]
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def filed_by_week(snapshot: Snapshot, owner: DomainOrProject) -> Counter[date]:
    """Count the changes to a domain or a project in each week, by Monday.

    A change counts both in the week in which it was filed and in the week of its passage.
    """
    paths = {owner.home, owner.log} if isinstance(owner, Domain) else {owner.home}
    weeks: Counter[date] = Counter()
    for change in stored_changes(snapshot):
        if any(hunk.path in paths for hunk in change.hunks):
            days = first_iso_date(change.day), first_iso_date(change.written)
            weeks.update({monday_of(day) for day in days if day})
    return weeks
