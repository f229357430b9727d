"""What every reader is asked for, and what it gives back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from enum import StrEnum
from typing import Any

_MAX_SENTENCES = 20  # a file of nothing but bad records must not fill the screen or the memory
_SURNAME_FIRST = re.compile(r"([^,(@]+), ?([^,(@]+?)( \(.*\))?")
_SUFFIX = re.compile(r"(?i)(jr|sr|ii|iii|iv|ph\.?d|m\.?d|mba|cpa|esq|inc|llc|ltd|gmbh)\.?")


class SourceKind(StrEnum):
    CALENDAR = "calendar"
    MAIL = "mail"
    CHAT = "chat"
    TRACKER = "tracker"
    ASSISTANT = "assistant"
    TRANSCRIPT = "transcript"


@dataclass(frozen=True)
class Contact:
    name: str
    email: str = ""


@dataclass(frozen=True)
class Request:
    """`since` and `until` are both included, and are days in `zone`."""

    since: date
    until: date
    zone: tzinfo
    today: date
    my_name: str = ""
    my_emails: tuple[str, ...] = ()
    bodies: bool = False  # of mail
    overdue: bool = False  # also the open tasks that were due before `since`
    date_order: str | None = None  # "dmy" or "mdy"
    columns: Mapping[str, str] = field(default_factory=dict)  # a tracker's header for each field

    def day_of(self, moment: date) -> date:
        return self.local(moment).date() if isinstance(moment, datetime) else moment

    def local(self, moment: datetime) -> datetime:
        """A time with no zone is taken for UTC."""
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(self.zone)

    def holds(self, moment: date) -> bool:
        return self.since <= self.day_of(moment) <= self.until


@dataclass(frozen=True)
class Item:
    """One record. Times are in the request's zone; a whole day is a `date`.

    The text is as the source has it, uncut: secrets are removed afterwards, and half of one
    could not be recognised.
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
    def likeness(self) -> tuple[object, ...]:
        """The same for one event that two programs each gave an id."""
        return self.title, self.start, self.end, frozenset(self.people)


@dataclass
class Reading:
    """What a reader fills in."""

    request: Request
    format: str = ""
    items: list[Item] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # the first few, a sentence each
    skipped_count: int = 0
    notes: list[str] = field(default_factory=list)  # doubts about what was read all the same
    newest: date | None = None  # of any record, in the window or not: the export's age

    def skip(self, sentence: str) -> None:
        """Count a record that could not be read. The sentence says where and why."""
        self.skipped_count += 1
        if len(self.skipped) < _MAX_SENTENCES:
            self.skipped.append(sentence)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes and len(self.notes) < _MAX_SENTENCES:
            self.notes.append(sentence)

    def saw(self, moment: date) -> None:
        """A record was written then. One dated after today says nothing of the export's age."""
        day = self.request.day_of(moment)
        if day <= self.request.today and (self.newest is None or day > self.newest):
            self.newest = day


def given_name_first(name: str) -> str:
    """`Vale, Mira` as `Mira Vale`. Any other name is left as it is."""
    match = _SURNAME_FIRST.fullmatch(name)
    if not match or _SUFFIX.fullmatch(match[2]):
        return name
    return f"{match[2]} {match[1].strip()}{match[3] or ''}"
