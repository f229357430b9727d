"""Days, as the rituals count and name them."""

from datetime import date, datetime, timedelta

from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

DAY = timedelta(days=1)
_LONGEST_ABSENCE = timedelta(days=30)


def working_day(snapshot: Snapshot, day: date, step: timedelta) -> date:
    """The nearest one before or after `day`."""
    around = (day + step * n for n in range(1, 8))
    return next((d for d in around if d.weekday() in snapshot.settings.working_days), day + step)


def last_journal_before(snapshot: Snapshot, day: date) -> date | None:
    return max((other for other in by_day(snapshot, Kind.DAILY) if other < day), default=None)


def last_looked(snapshot: Snapshot, day: date) -> date:
    """The last working day, or after time away the day of the last journal."""
    usual = working_day(snapshot, day, -DAY)
    return max(min(usual, last_journal_before(snapshot, day) or usual), day - _LONGEST_ABSENCE)


def sunday_of(day: date) -> date:
    return monday_of(day) + 6 * DAY


def short_name(day: date) -> str:
    return WEEKDAYS[day.weekday()][:3]


def day_in(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment
