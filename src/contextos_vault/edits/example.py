"""The example vault, moved in time so that it is always this week's."""

import re
from datetime import date, timedelta

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.scaffold import Answers
from contextos_vault.errors import InputError
from contextos_vault.notes.dates import ISO_DATE, first_iso_date, monday_of
from contextos_vault.vault.bundled import bundled

# The Monday of the week that the example was written to end in.
_LAST_WEEK = date(2026, 3, 9)
# Years from 2000 only: a time zone's rules begin in 1970 and must stay there.
_CALENDAR_DATE = re.compile(r"(?<=[:,=])(20[0-9]{2})([0-9]{2})([0-9]{2})(?![0-9])")
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def add_example(draft: Draft, answers: Answers) -> None:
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
    shift = monday_of(today) - _LAST_WEEK
    for path, text in bundled("examples/northwind").items():
        path = _shifted(path, ISO_DATE, shift, "%Y-%m-%d")
        day = first_iso_date(path)
        if day is None or day < today:
            style = (_CALENDAR_DATE, "%Y%m%d") if path.endswith(".ics") else (ISO_DATE, "%Y-%m-%d")
            draft.write(path, _shifted(text, style[0], shift, style[1]))


def _shifted(text: str, pattern: re.Pattern[str], shift: timedelta, style: str) -> str:
    def moved(match: re.Match[str]) -> str:
        return (date(*map(int, match.groups())) + shift).strftime(style)

    return pattern.sub(moved, text)
