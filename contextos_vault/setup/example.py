"""The example vault, moved in time so that it is always this week's."""

from datetime import date, timedelta

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.setup.example_dates import shifted
from contextos_vault.setup.init import Answers
from contextos_vault.vault.bundled import bundled

# The Monday of the week that the example was written to end in.
_LAST_WEEK = date(2026, 3, 9)
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def weeks_moved(today: date) -> timedelta:
    """Return how far the example's dates move, so that it ends in the present week."""
    return monday_of(today) - _LAST_WEEK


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
    shift = weeks_moved(today)
    for path, text in bundled("examples/northwind").items():
        path = shifted(path, shift)
        day = first_iso_date(path)
        # Readers go by date, so a later record is simply not read yet. A transcript would be.
        is_record = path.startswith("Exports/") and not path.startswith("Exports/transcripts/")
        if is_record or day is None or day < today:
            draft.write(path, shifted(text, shift, path))
