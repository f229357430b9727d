"""The example vault, moved in time so that it is always this week's."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime, parsedate_to_datetime
from posixpath import splitext
from zoneinfo import ZoneInfo

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.setup.init import InitAnswers
from contextos_vault.vault.bundled import bundled

_ZONE = "Europe/Berlin"  # Northwind's

Mover = Callable[[str, timedelta], str]


def shifted(text: str, shift: timedelta, file: str = "") -> str:
    """`file` is the name of the file that holds the text."""
    spellings = _SPELLINGS.get(splitext(file)[1], _PLAIN)
    movers = list(spellings.values())
    # In one pass, so that nothing moves twice.
    pattern = re.compile("|".join(f"({spelling})" for spelling in spellings), re.M)
    return pattern.sub(lambda found: movers[(found.lastindex or 1) - 1](found[0], shift), text)


def _on_the_clock(moment: datetime, shift: timedelta) -> datetime:
    """Nine o'clock stays nine, in summer time too."""
    return moment.astimezone(ZoneInfo(_ZONE)) + shift


def _day(text: str, shift: timedelta) -> str:
    return str(date.fromisoformat(text) + shift)


def _calendar_day(text: str, shift: timedelta) -> str:
    return _day(text, shift).replace("-", "")


def _instant(text: str, shift: timedelta) -> str:
    moved = _on_the_clock(datetime.fromisoformat(text), shift).astimezone(UTC)
    return f"{moved:%Y-%m-%dT%H:%M:%S}Z"


def _epoch(text: str, shift: timedelta) -> str:
    return str(int(_on_the_clock(datetime.fromtimestamp(int(text), UTC), shift).timestamp()))


def _mail_date(text: str, shift: timedelta) -> str:
    return format_datetime(_on_the_clock(parsedate_to_datetime(text), shift))


def _mbox_date(text: str, shift: timedelta) -> str:
    return _on_the_clock(parsedate_to_datetime(f"{text} +0000"), shift).astimezone(UTC).ctime()


_DAY = r"(?<![0-9])[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])"
_PLAIN: dict[str, Mover] = {_DAY: _day}
_SPELLINGS: dict[str, dict[str, Mover]] = {
    # Years from 2000 only: a time zone's rules begin in 1970 and must stay there.
    ".ics": {r"(?<=[:,=])20[0-9]{6}(?![0-9])": _calendar_day},
    ".json": {rf"{_DAY}T[0-9:]{{8}}Z": _instant, r'(?<=ts": ")[0-9]{10}': _epoch, **_PLAIN},
    ".mbox": {
        r"(?<=^Date: ).+": _mail_date,
        r"\w{3} \w{3} [ 0-9][0-9] [0-9:]{8} [0-9]{4}$": _mbox_date,
        **_PLAIN,
    },
}


# The Monday of the week that the example was written to end in.
_LAST_WEEK = date(2026, 3, 9)
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def weeks_moved(today: date) -> timedelta:
    """Return how far the example's dates move, so that it ends in the present week."""
    return monday_of(today) - _LAST_WEEK


def add_example(draft: Draft, answers: InitAnswers) -> None:
    if answers.name or answers.emails or answers.timezone:
        raise InputError(
            "bad-option", "The example has its own owner and time zone. Leave those options out."
        )
    root, today = draft.snapshot.root, draft.snapshot.today
    if root.exists() and any(entry.name not in _CLUTTER for entry in root.iterdir()):
        raise InputError(
            "not-empty",
            f"{root} is not empty, and invented notes must not mix with real ones. "
            "Nothing was written. Give the example a new or empty folder.",
        )
    shift = weeks_moved(today)
    for path, text in bundled("examples/northwind").items():
        path = shifted(path, shift)
        day = first_iso_date(path)
        # Readers go by date, so a later record is simply not read yet. A transcript would be.
        is_record = path.startswith("Exports/") and not path.startswith("Exports/transcripts/")
        if is_record or day is None or day < today:
            draft.write(path, shifted(text, shift, path))
