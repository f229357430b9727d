"""Write the example vault, with its dates moved so that it always ends in the present week."""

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
from contextos_vault.storage.paths import is_clutter
from contextos_vault.vault.bundled import bundled

_ZONE = "Europe/Berlin"  # Northwind's
# The Monday of the week that the example was written to end in.
_LAST_WEEK = date(2026, 3, 9)
_ISO_DATE = r"(?<![0-9])[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])"

_Shifter = Callable[[str, timedelta], str]


def date_shift(today: date) -> timedelta:
    """Return how far the example's dates move, so that it ends in the present week."""
    return monday_of(today) - _LAST_WEEK


def add_example(draft: Draft, answers: InitAnswers) -> None:
    """Write the example's past notes and its exports. Raise unless the folder is empty."""
    if answers.name or answers.emails or answers.timezone:
        raise InputError(
            "bad-option", "The example has its own owner and time zone. Leave those options out."
        )
    root, today = draft.snapshot.root, draft.snapshot.today
    if root.exists() and not all(is_clutter(entry.name) for entry in root.iterdir()):
        raise InputError(
            "not-empty",
            f"{root} is not empty, and invented notes must not mix with real ones. "
            "Nothing was written. Give the example a new or empty folder.",
        )
    shift = date_shift(today)
    for path, text in bundled("examples/northwind").items():
        path = shift_dates(path, shift)
        day = first_iso_date(path)
        # An export's future records are not read until their day. A future transcript would be.
        is_export = path.startswith("Exports/") and not path.startswith("Exports/transcripts/")
        if is_export or day is None or day < today:
            draft.write(path, shift_dates(text, shift, path))


def shift_dates(text: str, shift: timedelta, file: str = "") -> str:
    """Return the text with every date moved. The extension of `file` says which formats it has."""
    formats = _FORMATS_BY_SUFFIX.get(splitext(file)[1], _DEFAULT_FORMATS)
    shifters = list(formats.values())
    # In one pass, so that nothing moves twice.
    pattern = re.compile("|".join(f"({date_pattern})" for date_pattern in formats), re.M)
    return pattern.sub(lambda match: shifters[(match.lastindex or 1) - 1](match[0], shift), text)


def _shift_local_time(moment: datetime, shift: timedelta) -> datetime:
    """Shift a moment by the local clock, so that nine o'clock stays nine in summer time too."""
    return moment.astimezone(ZoneInfo(_ZONE)) + shift


def _shift_iso_date(text: str, shift: timedelta) -> str:
    return str(date.fromisoformat(text) + shift)


def _shift_ics_date(text: str, shift: timedelta) -> str:
    return _shift_iso_date(text, shift).replace("-", "")


def _shift_utc_time(text: str, shift: timedelta) -> str:
    moved = _shift_local_time(datetime.fromisoformat(text), shift).astimezone(UTC)
    return f"{moved:%Y-%m-%dT%H:%M:%S}Z"


def _shift_epoch(text: str, shift: timedelta) -> str:
    return str(int(_shift_local_time(datetime.fromtimestamp(int(text), UTC), shift).timestamp()))


def _shift_mail_date(text: str, shift: timedelta) -> str:
    return format_datetime(_shift_local_time(parsedate_to_datetime(text), shift))


def _shift_mbox_date(text: str, shift: timedelta) -> str:
    return _shift_local_time(parsedate_to_datetime(f"{text} +0000"), shift).astimezone(UTC).ctime()


# For each kind of file: the patterns of its dates, and the function that shifts each.
_DEFAULT_FORMATS: dict[str, _Shifter] = {_ISO_DATE: _shift_iso_date}
_FORMATS_BY_SUFFIX: dict[str, dict[str, _Shifter]] = {
    # Years from 2000 only: a time zone's rules begin in 1970 and must stay there.
    ".ics": {r"(?<=[:,=])20[0-9]{6}(?![0-9])": _shift_ics_date},
    ".json": {
        rf"{_ISO_DATE}T[0-9:]{{8}}Z": _shift_utc_time,
        r'(?<=ts": ")[0-9]{10}': _shift_epoch,
        **_DEFAULT_FORMATS,
    },
    ".mbox": {
        r"(?<=^Date: ).+": _shift_mail_date,
        r"\w{3} \w{3} [ 0-9][0-9] [0-9:]{8} [0-9]{4}$": _shift_mbox_date,
        **_DEFAULT_FORMATS,
    },
}
