"""Find the meeting that a ritual is about.

Meetings come from the calendar and from the notes. If several fit a phrase, none is picked.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from contextos_vault.editing.meetings import NewMeeting, create_meeting_note
from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.text import words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.events import MEETING_WORDS, events_between
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.meetings import (
    meetings_including_private,
)
from contextos_vault.vault.content.nicknames import doubt_between, people_directory
from contextos_vault.vault.content.people import Person, find_person
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.short_names import guessed_forms
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

MEETING_KEY = "meeting"  # in `RunRecord.memo`: the path of the selected meeting's note

_FILLER_WORDS = {"the", "my", "our", "a", "an", "with", "for", "on", "at", "and", "please"}
_GENERIC_WORDS = {"meeting", "call", "next", "last"}
_CATCH_UP_WORDS = {"catch", "up", "catchup", "chat", "check", "in"}
_ONE_TO_ONE = re.compile(r"\b(?:(?:1|one) ?(?:on|to|2) ?(?:1|one)|1 1)\b")
_MAX_OPTIONS = 6
_CLOCK = re.compile(
    r"(?<![:\w])([0-2]?[0-9])(?=:[0-5][0-9]|\s?[ap]m\b)(?::([0-9]{2}))?\s?([ap]m)?\b", re.I
)


@dataclass(frozen=True)
class MeetingCandidate:
    """Holds a meeting that may be the one meant, and the path of its note if it has one."""

    meeting: NewMeeting
    note: str | None = None

    @property
    def label(self) -> str:
        """Return the day, time and title, as they are listed for the user."""
        parts = [str(self.meeting.day), self.meeting.time, self.meeting.title]
        return " ".join(part for part in parts if part)

    @property
    def people(self) -> set[str]:
        """Return the attendees' names, normalized for comparing."""
        return {words(name) for name, _ in self.meeting.attendees}


def candidates_between(run: Run, since: date, until: date) -> list[MeetingCandidate]:
    """Return the meetings in the range, from the calendar and the notes, earliest first."""
    candidates = []
    with suppress(SkippedError):
        events = events_between(run, since, until)
        candidates = [MeetingCandidate(e.meeting, e.note) for e in events if e.meeting]
    in_calendar = {candidate.note for candidate in candidates}
    for meeting in meetings_including_private(run.snapshot, since, until):
        if meeting.note.path not in in_calendar:
            attendees = tuple((name, "") for name in meeting.attendees)
            details = NewMeeting(meeting.title, meeting.day, meeting.time, attendees)
            candidates.append(MeetingCandidate(details, meeting.note.path))
    in_range = (c for c in candidates if since <= c.meeting.day <= until)
    return sorted(in_range, key=lambda candidate: (candidate.meeting.day, candidate.meeting.time))


def split_day_and_time(phrase: str, today: date, *, ahead: bool) -> tuple[str, date | None, str]:
    """Take a day ("tomorrow's", "Friday") and a time ("2pm") out of a phrase.

    Returns the rest of the phrase, the day, and the time as HH:MM. A weekday is the coming one if
    `ahead` is set, and otherwise the last one.
    """
    time = ""
    if clock := _CLOCK.search(phrase):
        hour = int(clock[1])
        if clock[3]:
            hour = hour % 12 + (12 if clock[3].lower() == "pm" else 0)
        time = f"{hour:02}:{clock[2] or '00'}"
        phrase = phrase.replace(clock[0], " ")
    week = (today + DAY * (n if ahead else -n) for n in range(7))
    days = {WEEKDAYS[day.weekday()].lower(): day for day in week}
    days |= {"today": today, "tomorrow": today + DAY, "yesterday": today - DAY}
    if named := re.search(rf"\b({'|'.join(days)})(?:['’]s)?\b", phrase, re.I):
        return phrase.replace(named[0], " "), days[named[1].lower()], time
    return phrase, None, time


def matching_meetings(
    snapshot: Snapshot, candidates: Sequence[MeetingCandidate], phrase: str
) -> list[MeetingCandidate]:
    """Return the meetings with that title, else with all its words in their label or attendees.

    A nickname stands for the person's other names. If nothing fits a phrase that has no
    significant word, such as "next call", all are returned.
    """
    if exact := [c for c in candidates if words(c.meeting.title) == words(phrase)]:
        return exact
    phrase_words = set(words(phrase).split()) - _FILLER_WORDS
    for required in (phrase_words, phrase_words - _GENERIC_WORDS):
        if not required:
            continue
        for text_of in (lambda c: c.label, lambda c: " ".join([c.label, *c.people])):
            matches = [c for c in candidates if required <= set(words(text_of(c)).split())]
            if matches := [c for c in matches if _is_of_the_size_asked(c, phrase)]:
                return matches
    if not significant_words(phrase):
        return list(candidates)
    matches = meetings_with(snapshot, candidates, phrase)
    return [c for c in matches if _is_of_the_size_asked(c, phrase)]


def people_in_phrase(snapshot: Snapshot, phrase: str) -> tuple[list[Person], list[str]]:
    """Return the people whom a phrase names, and its other significant words.

    Raises InputError if a name may mean several people.
    """
    directory = people_directory(snapshot)
    phrase = words(re.sub(r"['’]s\b", "", phrase))
    names = directory.names_in(phrase)
    rest = significant_words(_ONE_TO_ONE.sub(" ", phrase)).split()
    rest = [word for word in rest if word not in " ".join(names).split()]
    # In so short a phrase, even a common word such as "ben" is a name.
    names += [word for word in rest if directory.candidates(word)]
    for name in names:
        if not directory.named(name):
            raise InputError("ambiguous-meeting", directory.doubt_about(name))
    return directory.all_named(names), [word for word in rest if word not in names]


def meetings_with(
    snapshot: Snapshot, candidates: Sequence[MeetingCandidate], phrase: str
) -> list[MeetingCandidate]:
    """Return the meetings with the people whom a phrase names, by any of their names.

    Each other word must be in the title, or be short for the name of an attendee who has no note.
    """
    directory = people_directory(snapshot)
    wanted, rest = people_in_phrase(snapshot, phrase)
    if not wanted and not rest:
        return []
    matches = []
    strangers: dict[str, set[str]] = {}  # the attendees whom each word may mean
    for candidate in candidates:
        meeting = candidate.meeting
        present = set(directory.mentioned_in(meeting.title))
        unknown = []
        for name, email in meeting.attendees:
            if person := find_person(directory.people, name, email) or directory.named(name):
                present.add(person)
            else:
                unknown.append(name)
        title = words(meeting.title).split()
        guesses = {
            word: {name for name in unknown if word in guessed_forms(name)}
            for word in rest
            if word not in title and not (wanted and word in _CATCH_UP_WORDS)
        }
        if present.issuperset(wanted) and all(guesses.values()):
            matches.append(candidate)
            for word, names in guesses.items():
                strangers.setdefault(word, set()).update(names)
    for word, names in strangers.items():
        if len(names) > 1:
            raise InputError("ambiguous-meeting", doubt_between(word, sorted(names)))
    return matches


def _is_of_the_size_asked(candidate: MeetingCandidate, phrase: str) -> bool:
    """Return False for a group's meeting if the phrase asks for a one-to-one."""
    if not _ONE_TO_ONE.search(words(phrase)):
        return True
    meeting = candidate.meeting
    if _ONE_TO_ONE.search(words(meeting.title)):
        return True
    return len(meeting.attendees) <= 1 and not meeting.title.count(",")


def significant_words(phrase: str) -> str:
    """Return the phrase without "my", "meeting", "with" and the like."""
    return " ".join(
        word for word in words(phrase).split() if word not in _FILLER_WORDS | _GENERIC_WORDS
    )


def first_unambiguous(snapshot: Snapshot, matches: Sequence[MeetingCandidate]) -> MeetingCandidate:
    """Return the first match, or raise if another match is on the same day."""
    same_day = [c for c in matches if c.meeting.day == matches[0].meeting.day]
    if len(same_day) > 1:
        options = "; ".join(labels_of(snapshot, same_day))
        message = f"Several meetings fit. Add words or the time to tell them apart: {options}."
        raise InputError("ambiguous-meeting", message)
    return matches[0]


def labels_of(snapshot: Snapshot, candidates: Sequence[MeetingCandidate]) -> list[str]:
    """Return the labels of the first few meetings, to choose from."""
    return [
        "a private meeting" if c.note and snapshot.is_private(c.note) else c.label
        for c in candidates[:_MAX_OPTIONS]
    ]


def select_meeting(run: Run, candidate: MeetingCandidate) -> str:
    """Make this the meeting of the run's later steps, and return the path of its note.

    The note is created if there is none.
    """
    if candidate.note and run.snapshot.is_private(candidate.note):
        raise InputError("private", "That meeting's note is private. Nothing was written.")
    path = run.draft.open(candidate.note).path if candidate.note else None
    run.record.memo[MEETING_KEY] = path or create_meeting_note(run.draft, candidate.meeting)
    return run.record.memo[MEETING_KEY]


def meeting_note(run: Run, path: str | None = None) -> PublicNote:
    """Return the note at `path`, or else that of the run's meeting.

    Raises SkippedError if there is no such meeting note, or it is private.
    """
    path = path or run.record.memo.get(MEETING_KEY, "")
    note = run.snapshot.note(path) if run.snapshot.kind(path) is Kind.MEETING else None
    if note is None:
        raise SkippedError(
            "its meeting note was renamed, removed or made private; run the ritual again"
            if path
            else "no meeting was found"
        )
    return note


def subjects_in(snapshot: Snapshot, title: str) -> list[str]:
    """Return the words of a title that may name a company or a topic, and those words together."""
    names = " ".join(people_directory(snapshot).names_in(title)).split()
    rest = [
        word
        for word in significant_words(MEETING_WORDS.sub(" ", words(title))).split()
        if word not in names and word not in _CATCH_UP_WORDS and not word.isdigit()
    ]
    uncommon = [word for word in rest if not is_common_word(word)]
    return [*uncommon, " ".join(rest)] if len(rest) > 1 else uncommon
