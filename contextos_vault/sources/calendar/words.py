"""Who is at a calendar event, and what its description says."""

import re
from collections.abc import Iterator

from contextos_vault.markdown.text import words
from contextos_vault.sources.calendar.records import Record, split_line
from contextos_vault.sources.html_text import html_to_text
from contextos_vault.sources.items import Contact, Request, given_name_first

_NAME_AND_PARAMETERS = re.compile(r'(?:[^:"]|"[^"]*")*+:')
# By name, since Outlook's plain text has <https://…> and <mira@example.com> in it.
_TAG = re.compile(r"(?i)</?(?:a|b|i|u|p|br|strong|span|div|[ou]l|table|html|html-blob)[\s/>]")


def is_declined(record: Record, request: Request) -> bool:
    mine = _addresses(request)
    guests = _guests(record) if mine else ()
    replies = {params.get("PARTSTAT") for who, params in guests if who.email in mine}
    return "DECLINED" in replies and "ACCEPTED" not in replies


def people_at(record: Record, request: Request) -> tuple[Contact, ...]:
    """The organiser first. Not the user, rooms, or those who declined."""
    people: dict[str, Contact] = {}
    absent, me = {"", *_addresses(request)}, words(request.my_name)
    for who, params in _guests(record):
        key = who.email or who.name
        # Google gives rooms and shared calendars addresses of their own.
        thing = params.get("CUTYPE") in ("ROOM", "RESOURCE") or key.endswith(".calendar.google.com")
        if thing or params.get("PARTSTAT") == "DECLINED" or (me and words(who.name) == me):
            absent.add(key)
        if key not in people or people[key].name == who.email:
            people[key] = who
    return tuple(who for key, who in people.items() if key not in absent)


def description(record: Record) -> str:
    """As plain text. Google writes HTML."""
    line = record.lines.get("DESCRIPTION", [""])[0]
    start = _NAME_AND_PARAMETERS.match(line)
    escaped = line[start.end() :] if start else line.partition(":")[2]
    text = re.sub(r"\\([nN,;\\])", lambda m: "\n" if m[1] in "nN" else m[1], escaped)
    if _TAG.search(text):
        text = html_to_text(text.replace("\n", "<br>"))
    return text.strip()


def _addresses(request: Request) -> set[str]:
    return {email.strip().lower() for email in request.my_emails} - {""}


def _guests(record: Record) -> Iterator[tuple[Contact, dict[str, str]]]:
    for line in [*record.lines.get("ORGANIZER", ()), *record.lines.get("ATTENDEE", ())]:
        params, value = split_line(line)
        addresses = [value.lower().removeprefix("mailto:").strip(), params.get("EMAIL", "").lower()]
        email = next((address for address in addresses if "@" in address), "")
        name = given_name_first(params.get("CN", "").strip("'\" "))
        yield Contact(name or email, email), {k: v.upper() for k, v in params.items()}
