"""Which meeting is meant, among the notes and the calendar. In doubt, none is picked."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice

from contextos_vault.editing.links import relocated
from contextos_vault.editing.meetings import NewMeeting, start_note
from contextos_vault.editing.sections import put_generated, with_section
from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import without_block_id, without_prefix, words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.events import events_between, tasks_naming
from contextos_vault.rituals.propagate import domains_of
from contextos_vault.rituals.run import Part, Run, SkippedError
from contextos_vault.vault.content.items import ItemKind, ItemReader
from contextos_vault.vault.content.journals import day_of
from contextos_vault.vault.content.meetings import (
    PREP_SECTIONS,
    Meeting,
    attended_before,
    meetings_on,
    series_before,
    their_open_actions,
    written_lines,
)
from contextos_vault.vault.facts import confirm_lines, open_questions
from contextos_vault.vault.generated import block_named, generated_lines
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

MEETING = "meeting"  # the key in a run's memo

_FILLER = {"the", "my", "our", "a", "an", "with", "for", "on", "at", "and", "please"}
_GENERIC = {"meeting", "call", "next", "last"}
_MAX_OPTIONS = 6
_CLOCK = re.compile(
    r"(?<![:\w])([0-2]?[0-9])(?=:[0-5][0-9]|\s?[ap]m\b)(?::([0-9]{2}))?\s?([ap]m)?\b", re.I
)


@dataclass(frozen=True)
class Candidate:
    meeting: NewMeeting
    note: str | None = None

    @property
    def label(self) -> str:
        return " ".join(
            filter(None, [str(self.meeting.day), self.meeting.time, self.meeting.title])
        )

    @property
    def people(self) -> set[str]:
        return {words(name) for name, _ in self.meeting.attendees}


def candidates_between(run: Run, since: date, until: date) -> list[Candidate]:
    """Earliest first."""
    found = []
    with suppress(SkippedError):
        found = [
            Candidate(e.meeting, e.note) for e in events_between(run, since, until) if e.meeting
        ]
    known = {candidate.note for candidate in found}
    for held in (h for h in meetings_on(run.snapshot, since, until) if h.note.path not in known):
        attendees = tuple((name, "") for name in held.attendees)
        found.append(
            Candidate(NewMeeting(held.title, held.day, held.time, attendees), held.note.path)
        )
    wanted = (c for c in found if since <= c.meeting.day <= until)
    return sorted(wanted, key=lambda candidate: (candidate.meeting.day, candidate.meeting.time))


def when_in(phrase: str, today: date, *, ahead: bool) -> tuple[str, date | None, str]:
    """The phrase less a day ("tomorrow's", "Friday") and a time ("2pm") in it, then those."""
    time = ""
    if clock := _CLOCK.search(phrase):
        hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "pm") if clock[3] else int(clock[1])
        phrase, time = phrase.replace(clock[0], " "), f"{hour:02}:{clock[2] or '00'}"
    week = (today + DAY * (n if ahead else -n) for n in range(7))
    days = {WEEKDAYS[day.weekday()].lower(): day for day in week}
    days |= {"today": today, "tomorrow": today + DAY, "yesterday": today - DAY}
    if named := re.search(rf"\b({'|'.join(days)})(?:['’]s)?\b", phrase, re.I):
        return phrase.replace(named[0], " "), days[named[1].lower()], time
    return phrase, None, time


def called(candidates: Sequence[Candidate], phrase: str) -> list[Candidate]:
    """Those with that title, else with all its words in their title or among their people."""
    exact = [c for c in candidates if words(c.meeting.title) == words(phrase)]
    said = set(words(phrase).split()) - _FILLER
    for wanted in () if exact else filter(None, (said, said - _GENERIC)):
        for text_of in (lambda c: c.label, lambda c: " ".join([c.label, *c.people])):
            if fitting := [c for c in candidates if wanted <= set(words(text_of(c)).split())]:
                return fitting
    return exact or ([] if telling_words(phrase) else list(candidates))


def telling_words(phrase: str) -> str:
    """What is left of it without "my", "meeting with" and the like."""
    return " ".join(word for word in words(phrase).split() if word not in _FILLER | _GENERIC)


def the_one(fitting: Sequence[Candidate]) -> Candidate:
    """The first, unless another of the same day fits as well."""
    rivals = [c for c in fitting if c.meeting.day == fitting[0].meeting.day]
    if len(rivals) > 1:
        options = "; ".join(candidate.label for candidate in rivals[:_MAX_OPTIONS])
        message = f"Several meetings fit. Add words or the time to tell them apart: {options}."
        raise InputError("ambiguous-meeting", message)
    return fitting[0]


def settle_on(run: Run, candidate: Candidate) -> str:
    """Its note, started if there is none, is what the run's later steps are about."""
    if candidate.note and run.snapshot.is_private(candidate.note):
        raise InputError("private", "That meeting's note is private. Nothing was written.")
    path = run.draft.open(candidate.note).path if candidate.note else None
    run.record.memo[MEETING] = path or start_note(run.draft, candidate.meeting)
    return run.record.memo[MEETING]


def meeting_note(run: Run, path: str | None = None) -> PublicNote:
    path = path or run.record.memo.get(MEETING, "")
    note = run.snapshot.note(path) if run.snapshot.kind(path) is Kind.MEETING else None
    if note is None:
        raise SkippedError(
            "its meeting note was renamed, removed or made private; run the ritual again"
            if path
            else "no meeting was found"
        )
    return note


_EARLIER = 2  # meetings of the series, and as many more with its people
_LIMIT = 4  # lines of each sort


def earlier_meetings(snapshot: Snapshot, note: Note) -> tuple[list[Meeting], list[Meeting]]:
    """Those of its series, and others with its people. Newest first, and none left empty."""
    this = Meeting(day_of(snapshot, note.path) or snapshot.today, note)
    present = set(map(words, this.attendees)) - {words(snapshot.settings.name)}
    others = (
        h for h in attended_before(snapshot, present, this.day) if not h.is_called(this.title)
    )
    series = series_before(snapshot, this.title, this.day)
    return _first_written(snapshot, series), _first_written(snapshot, others)


def _first_written(snapshot: Snapshot, meetings: Iterable[Meeting]) -> list[Meeting]:
    return list(islice((held for held in meetings if written_lines(snapshot, held.note)), _EARLIER))


def write_background(run: Run, path: str) -> list[Part]:
    snapshot, note = run.snapshot, run.draft.open(path)
    vocabulary = snapshot.settings.vocabulary
    contexts = [c for domain in domains_of(snapshot, note) if (c := snapshot.note(domain.context))]
    asked = [(c, text) for c in contexts for text, _ in open_questions(c, vocabulary)]
    doubted = [(c, without_prefix(c.lines[n])) for c in contexts for n in confirm_lines(c)]
    parts = [
        Part("Background", _background(run, note)),
        Part.listing("Questions", _copies(snapshot, note, asked), _LIMIT, " in the context"),
        Part.listing("Watch For", _copies(snapshot, note, doubted), _LIMIT, " in the context"),
    ]
    for kind, part in zip(PREP_SECTIONS, parts, strict=True):
        if part.lines or block_named(note, kind):
            note, section = with_section(note, vocabulary, kind, ("notes", "decisions"))
            note = Note(path, put_generated(note, section, kind, run.without_secrets(part.lines)))
    run.draft.write(path, note.text)
    return parts


def _background(run: Run, note: Note) -> list[str]:
    snapshot, vocabulary = run.snapshot, run.snapshot.settings.vocabulary
    series, others = earlier_meetings(snapshot, note)
    lines = [f"- Last time: {run.link_to(held.note.path)}" for held in series[:1]]
    lines += [f"  - Decided: {text}" for held in series[:1] for text in _decided(run, held, note)]
    lines = lines or ["- No earlier meeting of this title has notes."]
    if others:
        lines.append(f"- With these people: {', '.join(run.link_to(h.note.path) for h in others)}")
    lines += [
        f"- Context: {run.link_to(d.context, label=d.name)}" for d in domains_of(snapshot, note)
    ]
    attendees = [(name, "") for name in Meeting(run.day, note).attendees]
    task_list = snapshot.note(TASKS) or Note(TASKS, "")
    mine = [(task_list, task.title) for task in tasks_naming(snapshot, attendees)]
    theirs = [
        (held.note, task.title)
        for held in (*series, *others)
        for task in their_open_actions(held.note, vocabulary)
    ]
    for label, texts in (("Open task", mine), ("Left open by others", theirs)):
        copies = [f"{label}: {text}" for text in _copies(snapshot, note, texts)]
        lines += Part.listing("", copies, _LIMIT).lines
    return lines


def _decided(run: Run, held: Meeting, home: Note) -> list[str]:
    vocabulary = run.snapshot.settings.vocabulary
    items = ItemReader(held.note, held.day, vocabulary, generated_lines(held.note)).items()
    texts = [(held.note, item.text) for item in items if item.kind is ItemKind.DECISION]
    return _copies(run.snapshot, home, texts[:_LIMIT])


def _copies(snapshot: Snapshot, home: Note, texts: Sequence[tuple[Note, str]]) -> list[str]:
    bare = ((note.path, without_tags(without_block_id(text))) for note, text in texts)
    return [relocated(snapshot, text, source, home.path) for source, text in bare]
