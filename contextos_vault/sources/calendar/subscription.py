"""A calendar at a web address, and the copy that stands in when it cannot be fetched."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.sources.calendar.download import download
from contextos_vault.sources.calendar.events import add_events
from contextos_vault.sources.calendar.kept_copy import safe_copy
from contextos_vault.sources.calendar.reader import records_in
from contextos_vault.sources.calendar.records import opens_a_calendar, split_records
from contextos_vault.sources.items import Reading
from contextos_vault.storage import user_files
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.vault.snapshot import Snapshot


def read_subscription(
    snapshot: Snapshot, url: str, reading: Reading, fresh_for: timedelta, keep_copy: bool
) -> None:
    """A copy younger than `fresh_for` is read without asking the server."""
    data, age = _kept(snapshot, url)
    if not (data and timedelta() <= age < fresh_for):
        try:
            data = _downloaded(snapshot, url, reading)
            if keep_copy:
                user_files.write_cache_file(_cache_name(snapshot, url), data)
        except InputError as error:
            if not data:
                raise
            reading.note(f"This is the copy from {_said(age)} ago. {error.message}")
    reading.format = "subscription"
    add_events(records_in(data, "The calendar", reading), reading)


def _downloaded(snapshot: Snapshot, url: str, reading: Reading) -> bytes:
    """What may be kept of the calendar. That is also what is read, so offline reads the same."""
    data = download(url)
    if not opens_a_calendar(data):
        raise InputError(
            "source-unreadable",
            "The address gives no calendar, perhaps a page to sign in. "
            "Use the calendar's secret iCal address.",
        )
    records, whole = split_records(data, "The calendar", reading)
    if not whole:
        raise InputError("source-unreadable", "The download was cut short. Try again later.")
    return safe_copy(records, reading.request, snapshot.settings.never_store)


def forget(snapshot: Snapshot, url: str) -> None:
    user_files.forget_cached(_cache_name(snapshot, url))


def _cache_name(snapshot: Snapshot, url: str) -> str:
    # For each vault, since each has its own `never_store`.
    key = f"{snapshot.root}\n{url}".encode(errors="replace")
    return f"calendar-{sha256(key).hexdigest()[:32]}.ics"


def _kept(snapshot: Snapshot, url: str) -> tuple[bytes, timedelta]:
    """The copy and its age. A damaged one is as good as none."""
    file = cache_folder() / _cache_name(snapshot, url)
    try:
        data, saved = file.read_bytes(), datetime.fromtimestamp(file.stat().st_mtime, UTC)
    except OSError:
        return b"", timedelta()
    is_whole = opens_a_calendar(data) and data.endswith(b"END:VCALENDAR")
    return data if is_whole else b"", datetime.now(UTC) - saved


def _said(age: timedelta) -> str:
    minutes = max(int(age.total_seconds()) // 60, 0)
    if minutes < 120:
        return counted(minutes, "minute") if minutes else "under a minute"
    return counted(minutes // 60, "hour") if age.days < 2 else counted(age.days, "day")
