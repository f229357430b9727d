"""Download a calendar from a web address, and keep a copy for when that fails.

The address is a secret, so no message repeats it. The copy holds nothing private.
"""

import re
import ssl
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from http.client import HTTPException
from itertools import groupby
from threading import Thread
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, build_opener
from urllib.request import Request as HttpRequest

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.sources.calendar.events import (
    add_events,
    description,
    is_declined,
    is_private_series,
)
from contextos_vault.sources.calendar.reader import read_records
from contextos_vault.sources.calendar.records import (
    CalendarHeader,
    EventRecord,
    require_size,
    split_records,
    starts_as_calendar,
)
from contextos_vault.sources.cleaning import clean_text
from contextos_vault.sources.items import Reading, ReadRequest
from contextos_vault.storage import user_files
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.vault.snapshot import Snapshot

TIME_LIMIT = 15.0  # seconds, for everything

_SCHEMES = {"http": "http", "https": "https", "webcal": "https", "webcals": "https"}
_CHECK_ADDRESS = "Copy the calendar's secret iCal address again, and add that."
_PROPERTIES_WITHOUT_TEXT = (
    *("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID", "SEQUENCE"),
    *("DTSTAMP", "LAST-MODIFIED", "STATUS", "CLASS", "TRANSP"),
    *("X-MICROSOFT-CDO-BUSYSTATUS", "X-MICROSOFT-CDO-ALLDAYEVENT"),
)


class _SafeRedirectHandler(HTTPRedirectHandler):
    """Follows a redirect only to https, or to the scheme that is already in use."""

    def redirect_request(self, req: HttpRequest, *rest: Any) -> HttpRequest | None:
        if urlsplit(rest[-1]).scheme not in (req.type, "https"):
            return None
        return super().redirect_request(req, *rest)


def read_subscription(
    snapshot: Snapshot, url: str, reading: Reading, fresh_for: timedelta, keep_copy: bool
) -> None:
    """Add the events of the calendar at `url`, or of its stored copy if the download fails.

    A copy younger than `fresh_for` is read without asking the server. A new download is stored only
    if `keep_copy` is set.
    """
    data, age = _load_copy(snapshot, url)
    if not (data and timedelta() <= age < fresh_for):
        try:
            data = _download_safe_copy(snapshot, url, reading)
            if keep_copy:
                user_files.write_cache_file(_cache_name(snapshot, url), data)
        except InputError as error:
            if not data:
                raise
            reading.note(f"This is the copy from {_age_in_words(age)} ago. {error.message}")
    reading.format = "subscription"
    add_events(read_records(data, "The calendar", reading), reading)


def download(url: str, seconds: float = TIME_LIMIT) -> bytes:
    """Return what is at the address. Raise if that fails or takes longer than `seconds`."""
    address = _web_address(url)
    result = Future[bytes]()

    def work() -> None:
        try:
            result.set_result(_read_response(address, seconds))
        except Exception as error:
            result.set_exception(error)

    # A socket's time-out bounds neither a name look-up nor a server that sends very slowly.
    Thread(target=work, daemon=True).start()
    try:
        return result.result(seconds)
    except (OSError, HTTPException, ValueError) as error:
        raise _download_error(_failure_message(error, seconds)) from None


def delete_copy(snapshot: Snapshot, url: str) -> None:
    """Delete the stored copy of a calendar."""
    user_files.remove_cache_file(_cache_name(snapshot, url))


def _web_address(url: str) -> str:
    """Return the URL to request: encoded, and with webcal as https. Raise if it is unusable."""
    try:
        parts = urlsplit(url.strip())
        is_whole = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in _SCHEMES:
        raise _download_error(f"That is no whole https, http or webcal address. {_CHECK_ADDRESS}")
    if parts.username:
        raise _download_error(f"An address with a user name in it cannot be used. {_CHECK_ADDRESS}")
    path, query = (quote(part, safe="%/:@!$&'()*+,;=?") for part in (parts.path, parts.query))
    return parts._replace(scheme=_SCHEMES[parts.scheme], path=path, query=query).geturl()


def _read_response(address: str, seconds: float) -> bytes:
    """Request the address and return the body, within the limits of size and time."""
    deadline = time.monotonic() + seconds
    data = bytearray()
    request = HttpRequest(address, headers={"User-Agent": "contextos-vault"})
    with build_opener(_SafeRedirectHandler).open(request, timeout=seconds) as response:
        require_size(response.length or 0)
        while chunk := response.read1(65_536):
            data += chunk
            require_size(len(data))
            if time.monotonic() > deadline:
                raise TimeoutError
    return bytes(data)


def _failure_message(error: Exception, seconds: float) -> str:
    """Return why a download failed and what to do, without the address."""
    if isinstance(error, HTTPError):
        error.close()
        if error.code < 400:
            return f"The server redirects to where it is not followed. {_CHECK_ADDRESS}"
        advice = "Try again later." if error.code >= 500 or error.code == 429 else _CHECK_ADDRESS
        return f"The server answered with error {error.code}. {advice}"
    reason = error.reason if isinstance(error, URLError) else error
    if isinstance(reason, TimeoutError):
        return f"The download took more than {seconds:g} seconds. Try again later."
    if isinstance(reason, ssl.SSLError):
        return "No secure connection could be made. Check the address, and the network you are on."
    return "The server could not be reached. Check the address and your connection."


def _download_error(message: str) -> InputError:
    return InputError("source-unreadable", message)


def _safe_copy(
    records: list[EventRecord], request: ReadRequest, never_store: Sequence[str]
) -> bytes:
    """Return the calendar with no secrets, and with only the times of private events."""
    private = {record.uid for record in records if is_private_series([record])}
    lines: list[str] = []
    for header, group in groupby(records, key=lambda record: record.header):
        lines += _header_lines(header)
        for record in group:
            lines += ["BEGIN:VEVENT", f"UID:{record.uid}"]
            if record.complete and not record.private and record.uid not in private:
                lines += _text_lines(record, never_store)
            elif is_declined(record, request):
                lines.append("STATUS:CANCELLED")  # the line that said so is not kept
            lines += (
                line for name in _PROPERTIES_WITHOUT_TEXT for line in record.lines.get(name, ())
            )
            if record.complete:
                lines.append("END:VEVENT")
        lines.append("END:VCALENDAR")
    return "\n".join(lines or ["BEGIN:VCALENDAR", "END:VCALENDAR"]).encode()


def _header_lines(header: CalendarHeader) -> Iterator[str]:
    """Yield the lines that open a calendar, with its time zones."""
    yield from ("BEGIN:VCALENDAR", f"X-WR-TIMEZONE:{header.default_zone}")
    if header.cancels:
        yield "METHOD:CANCEL"
    for zone in header.zones.values():
        yield from ("BEGIN:VTIMEZONE", *zone, "END:VTIMEZONE")


def _text_lines(record: EventRecord, never_store: Sequence[str]) -> Iterator[str]:
    """Yield an event's title, location, description and people, with secrets masked."""
    texts = {name: record.text(name) for name in ("SUMMARY", "LOCATION")}
    for name, text in (texts | {"DESCRIPTION": description(record)}).items():
        escaped = re.sub(r"[\\,;]", r"\\\g<0>", clean_text(text, never_store))
        yield f"{name}:" + escaped.replace("\n", "\\n")
    for line in (*record.lines.get("ORGANIZER", ()), *record.lines.get("ATTENDEE", ())):
        yield clean_text(line, never_store).replace("\n", " ")


def _download_safe_copy(snapshot: Snapshot, url: str, reading: Reading) -> bytes:
    """Download the calendar, and return the part that may be stored.

    That part is also what is read, so that the answer is the same offline.
    """
    data = download(url)
    if not starts_as_calendar(data):
        raise InputError(
            "source-unreadable",
            "The address gives no calendar, perhaps a page to sign in. "
            "Use the calendar's secret iCal address.",
        )
    records, is_complete = split_records(data, "The calendar", reading)
    if not is_complete:
        raise InputError("source-unreadable", "The download was cut short. Try again later.")
    return _safe_copy(records, reading.request, snapshot.settings.never_store)


def _cache_name(snapshot: Snapshot, url: str) -> str:
    # For each vault, since each has its own `never_store`.
    key = f"{snapshot.root}\n{url}".encode(errors="replace")
    return f"calendar-{sha256(key).hexdigest()[:32]}.ics"


def _load_copy(snapshot: Snapshot, url: str) -> tuple[bytes, timedelta]:
    """Return the stored copy and its age. A missing or damaged copy is empty."""
    file = cache_folder() / _cache_name(snapshot, url)
    try:
        data = file.read_bytes()
        saved = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    except OSError:
        return b"", timedelta()
    is_whole = starts_as_calendar(data) and data.endswith(b"END:VCALENDAR")
    return data if is_whole else b"", datetime.now(UTC) - saved


def _age_in_words(age: timedelta) -> str:
    minutes = max(int(age.total_seconds()) // 60, 0)
    if minutes < 120:
        return counted(minutes, "minute") if minutes else "under a minute"
    return counted(minutes // 60, "hour") if age.days < 2 else counted(age.days, "day")
