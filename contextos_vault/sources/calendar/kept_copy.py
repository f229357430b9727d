"""What is kept of a downloaded calendar: enough to read it again, and nothing private."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from contextos_vault.sources.calendar.events import is_private_series
from contextos_vault.sources.calendar.records import Header, Record
from contextos_vault.sources.calendar.words import description, is_declined
from contextos_vault.sources.cleaning import clean_text
from contextos_vault.sources.items import Request

_WORDLESS = (
    *("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID", "SEQUENCE"),
    *("DTSTAMP", "LAST-MODIFIED", "STATUS", "CLASS", "TRANSP"),
    *("X-MICROSOFT-CDO-BUSYSTATUS", "X-MICROSOFT-CDO-ALLDAYEVENT"),
)


def safe_copy(records: list[Record], request: Request, never_store: Sequence[str]) -> bytes:
    private = {record.uid for record in records if is_private_series([record])}
    lines: list[str] = []
    for header, group in groupby(records, key=lambda record: record.header):
        lines += _opening(header)
        for record in group:
            lines += ["BEGIN:VEVENT", f"UID:{record.uid}"]
            if record.complete and not record.private and record.uid not in private:
                lines += _words(record, never_store)
            elif is_declined(record, request):
                lines.append("STATUS:CANCELLED")  # the line that said so is not kept
            lines += (line for name in _WORDLESS for line in record.lines.get(name, ()))
            lines += ["END:VEVENT"] * record.complete
        lines.append("END:VCALENDAR")
    return "\n".join(lines or ["BEGIN:VCALENDAR", "END:VCALENDAR"]).encode()


def _opening(header: Header) -> Iterator[str]:
    yield from ("BEGIN:VCALENDAR", f"X-WR-TIMEZONE:{header.default_zone}")
    yield from ["METHOD:CANCEL"] * header.cancels
    for zone in header.zones.values():
        yield from ("BEGIN:VTIMEZONE", *zone, "END:VTIMEZONE")


def _words(record: Record, never_store: Sequence[str]) -> Iterator[str]:
    texts = {name: record.text(name) for name in ("SUMMARY", "LOCATION")}
    for name, text in (texts | {"DESCRIPTION": description(record)}).items():
        escaped = re.sub(r"[\\,;]", r"\\\g<0>", clean_text(text, never_store))
        yield f"{name}:" + escaped.replace("\n", "\\n")
    for line in (*record.lines.get("ORGANIZER", ()), *record.lines.get("ATTENDEE", ())):
        yield clean_text(line, never_store).replace("\n", " ")
