"""Opening the journal of a day or a week, from its template when there is none yet."""

from datetime import date
from posixpath import basename

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.content.templates import new_note
from contextos_vault.vault.layout import Kind


def open_daily(draft: Draft, day: date) -> Note:
    return _open(draft, Kind.DAILY, day, draft.snapshot.layout.daily(day), "Daily-Journal")


def open_weekly(draft: Draft, monday: date) -> Note:
    return _open(draft, Kind.WEEKLY, monday, draft.snapshot.layout.weekly(monday), "Weekly-Journal")


def _open(draft: Draft, kind: Kind, day: date, path: str, template: str) -> Note:
    if not draft.snapshot.exists(path):
        path = by_day(draft.snapshot, kind).get(day, path)
    return draft.open(path, new_note(draft.snapshot, template, day, basename(path)[:-3]))
