"""Define what every reader is asked for (`ReadRequest`) and gives back (`Reading`)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from enum import StrEnum
from typing import Any

_MAX_SENTENCES = 20  # a file of nothing but bad records must not fill the screen or the memory
_SURNAME_FIRST = re.compile(r"([^,(@]+), ?([^,(@]+?)( \(.*\)| via .+)?")
_SUFFIX = re.compile(r"(?i)(jr|sr|ii|iii|iv|ph\.?d|m\.?d|mba|cpa|esq|inc|llc|ltd|gmbh)\.?")


class SourceKind(StrEnum):
    """Names the kinds of source. Each kind has one reader."""

    CALENDAR = "calendar"
    MAIL = "mail"
    CHAT = "chat"
    TRACKER = "tracker"
    ASSISTANT = "assistant"
    TRANSCRIPT = "transcript"


@dataclass(frozen=True)
class Contact:
    """Holds a person's name and email address, as a source gives them."""

    name: str
    email: str = ""


@dataclass(frozen=True)
class ReadRequest:
    """Says which days to read, for whom, and with which options.

    `since` and `until` are both included, and are days in `zone`. They are called the window.
    """

    since: date
    until: date
    zone: tzinfo
    today: date
    my_name: str = ""
    my_emails: tuple[str, ...] = ()
    bodies: bool = False  # whether to read the text of mail, and not only its headers
    overdue: bool = False  # also the open tasks that were due before `since`
    date_order: str | None = None  # "dmy" or "mdy"
    columns: Mapping[str, str] = field(default_factory=dict)  # a tracker's header for each field
    done_statuses: tuple[str, ...] = ()  # a tracker's own words for a finished task

    @property
    def my_addresses(self) -> set[str]:
        """Return the user's email addresses in lower case."""
        return {email.strip().lower() for email in self.my_emails} - {""}

    def day_of(self, moment: date) -> date:
        """Return the day on which a date or time falls in the request's zone."""
        return self.local(moment).date() if isinstance(moment, datetime) else moment

    def local(self, moment: datetime) -> datetime:
        """Return the time in the request's zone. A time with no zone is taken for UTC."""
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(self.zone)

    def includes(self, moment: date) -> bool:
        """Return whether a date or time falls on one of the requested days."""
        return self.since <= self.day_of(moment) <= self.until


@dataclass(frozen=True)
class SourceItem:
    """Holds one record of a source, such as an event, a mail or a task.

    Times are in the request's zone, and a whole day is a `date`. The text is uncut, because secrets
    are removed afterwards and half of one could not be recognised.
    """

    kind: str  # event, mail, message, task, conversation or transcript
    title: str
    start: datetime | date | None
    end: datetime | date | None = None
    people: tuple[Contact, ...] = ()  # the author first, where there is one
    text: str = ""
    id: str = ""  # the same for the same record in a later export
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values only

    @property
    def duplicate_key(self) -> tuple[object, ...]:
        """Return a key that is equal for one event to which two programs each gave an id."""
        return self.title, self.start, self.end, frozenset(self.people)


@dataclass
class Reading:
    """Collects what a reader found, what it skipped and what it is unsure of."""

    request: ReadRequest
    format: str = ""
    items: list[SourceItem] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # the first few, a sentence each
    skipped_count: int = 0
    notes: list[str] = field(default_factory=list)  # warnings about what was read nonetheless
    newest: date | None = None  # the day of the newest record, in the window or not

    def skip(self, sentence: str) -> None:
        """Count a record that could not be read. The sentence says where and why."""
        self.skipped_count += 1
        if len(self.skipped) < _MAX_SENTENCES:
            self.skipped.append(sentence)

    def note(self, sentence: str) -> None:
        """Add a warning, unless it was given already or there are too many."""
        if sentence not in self.notes and len(self.notes) < _MAX_SENTENCES:
            self.notes.append(sentence)

    def update_newest(self, moment: date) -> None:
        """Move `newest` up to a record's date. A date after today says nothing, and is ignored."""
        day = self.request.day_of(moment)
        if day <= self.request.today and (self.newest is None or day > self.newest):
            self.newest = day


def given_name_first(name: str) -> str:
    """Turn `Vale, Mira` into `Mira Vale`. Return any other name as it is."""
    match = _SURNAME_FIRST.fullmatch(name)
    if not match or _SUFFIX.fullmatch(match[2]):
        return name
    return f"{match[2]} {match[1].strip()}{match[3] or ''}"
