"""Turn a parsed transcript into a meeting's item, and drop second copies of a meeting."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, date, datetime, timedelta

from contextos_vault.markdown.text import fold
from contextos_vault.sources.items import Contact, Reading, ReadRequest, SourceItem
from contextos_vault.sources.transcript.captions import clock_difference
from contextos_vault.sources.transcript.plain_text import without_bullet
from contextos_vault.sources.transcript.speakers import is_anonymous, speaker_name, without_aside
from contextos_vault.sources.transcript.titles import ParsedTitle, parse_file_name, parse_heading
from contextos_vault.sources.transcript.turns import SpeakerTurn, Transcript, clock_seconds

_OWNER = re.compile(r"\[([^\[\]]{1,200})\]:?\s+|@([^@:]{1,80}?)(?: [-–—]|:) ")
_OWNER_LAST = re.compile(r" [-–—(] ?@([^@()]{1,80})\)?$")


@dataclass(frozen=True)
class TranscriptFile:
    """Names the file that a transcript came from, which may give its title and date."""

    file: str  # as the export calls it
    name: str  # without its folders
    folder: str = ""


@dataclass
class MeetingCollector:
    """Keeps one item for a meeting that was saved twice, as Teams offers VTT and Word.

    Meetings outside the window are collected too: only one of two copies may have the date.
    """

    reading: Reading
    _by_words: dict[bytes, list[SourceItem]] = field(default_factory=dict)

    def add(self, item: SourceItem) -> None:
        """Collect a meeting. One outside the window is kept without its text, to save memory."""
        copies = self._by_words.setdefault(_words_digest(item), [])
        copies.append(item if self.is_requested(item) else replace(item, text="", details={}))

    def is_requested(self, item: SourceItem) -> bool:
        """Return whether a meeting is in the window or has no date."""
        return not item.start or self.reading.request.includes(item.start)

    def finish(self) -> None:
        """Add the fullest copy of each requested meeting to the reading, and name the others."""
        for copies in self._by_words.values():
            kept: list[SourceItem] = []
            for item in sorted(copies, key=_completeness, reverse=True):
                better = next(
                    (other for other in kept if self._may_be_same_meeting(item, other)), None
                )
                if not better:
                    kept.append(item)
                elif better.details and item.details:
                    self.reading.note(
                        f"{item.details['file']} was left out: "
                        f"it is the same meeting as {better.details['file']}."
                    )
            self.reading.items.extend(filter(self.is_requested, kept))

    def _may_be_same_meeting(self, item: SourceItem, fuller: SourceItem) -> bool:
        """Return whether the starts of two transcripts with the same words do not conflict."""
        if not (item.start and fuller.start):
            return True
        if isinstance(item.start, datetime) and isinstance(fuller.start, datetime):
            return item.start == fuller.start
        day_of = self.reading.request.day_of
        return day_of(item.start) == day_of(fuller.start)


def meeting_item(transcript: Transcript, origin: TranscriptFile, reading: Reading) -> SourceItem:
    """Return a transcript as an item, whose id is a digest of what was said."""
    title, start = _title_and_start(transcript, origin, reading)
    if transcript.first_clock is not None and start:
        start = _align_with_clock(transcript, transcript.first_clock, start, reading)
    people = _people(transcript)
    details = {
        "file": origin.file,
        "turns": [asdict(turn) for turn in transcript.turns],
        "summary": "\n".join(transcript.summary),
        "notes": "\n".join(transcript.notes),
        "next_steps": [_parse_next_step(line, people) for line in transcript.steps],
    }
    lines = [
        f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text for turn in transcript.turns
    ]
    content = json.dumps(lines or [transcript.summary, transcript.steps])
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    end = _meeting_end(transcript, start)
    return SourceItem("transcript", title, start, end, people, "\n".join(lines), digest, details)


def _title_and_start(
    transcript: Transcript, origin: TranscriptFile, reading: Reading
) -> tuple[str, date | None]:
    """Return the meeting's title and start, from its headings, its file's name or its folder's."""
    request = reading.request
    from_file = parse_file_name(origin.name, request)
    from_headings = [parse_heading(heading, request) for heading in transcript.headings]
    titles = [parsed.title for parsed in (*from_headings, from_file)]
    candidates = [from_file, *from_headings]
    dated = _best_dated(candidates, request)
    if dated is None:
        dated = parse_heading(origin.folder, request)
        if dated.start:
            titles.append(dated.title)
        if dated.start and not isinstance(dated.start, datetime):
            reading.note(
                f'Files with no date of their own got that of their folder, "{origin.folder}".'
            )
    consulted = [dated] if dated.start else [*candidates, dated]
    for parsed in consulted:
        if parsed.warning:
            reading.note(f"{origin.file}: {parsed.warning}.")
    return next((title for title in titles if title), ""), dated.start


def _best_dated(candidates: Sequence[ParsedTitle], request: ReadRequest) -> ParsedTitle | None:
    """Return the first candidate with a date, or a later one that adds a time to that day."""
    first = next((parsed for parsed in candidates if parsed.start), None)
    if first is None or isinstance(first.start, datetime):
        return first
    for parsed in candidates:
        if isinstance(parsed.start, datetime) and request.day_of(parsed.start) == first.start:
            return parsed
    return first


def _align_with_clock(
    transcript: Transcript, first_clock: int, start: date, reading: Reading
) -> datetime:
    """Return the meeting's start, and shift the turns so that they count from it.

    This is for captions with the time of day. They may be turned on after their folder is made, or
    saved to it long after they began.
    """
    if not isinstance(start, datetime):
        midnight = datetime(start.year, start.month, start.day, tzinfo=reading.request.zone)
        return midnight + timedelta(seconds=first_clock)
    lag = clock_difference(first_clock, clock_seconds(f"{start:%H:%M:%S}"))
    if lag < 0:
        return start + timedelta(seconds=lag)
    transcript.turns = [_shift_turn(turn, lag) for turn in transcript.turns]
    transcript.length = (transcript.length or 0) + lag
    return start


def _shift_turn(turn: SpeakerTurn, lag: int) -> SpeakerTurn:
    return turn if turn.start is None else replace(turn, start=turn.start + lag)


def _meeting_end(transcript: Transcript, start: date | None) -> datetime | None:
    """Return the end, if the start has a time of day and the length is known."""
    length = transcript.length or max((turn.end or 0 for turn in transcript.turns), default=0)
    if not length or not isinstance(start, datetime):
        return None
    return (start.astimezone(UTC) + timedelta(seconds=round(length))).astimezone(start.tzinfo)


def _people(transcript: Transcript) -> tuple[Contact, ...]:
    """Return the named speakers and then the invitees, each once."""
    speakers = map(Contact, dict.fromkeys(turn.speaker for turn in transcript.turns))
    people: dict[str, Contact] = {}
    for person in (*speakers, *transcript.invited):
        name = without_aside(person.name)
        if not is_anonymous(name):
            known = people.get(fold(name))
            if known and known.email and person.email not in ("", known.email):
                people[person.email] = Contact(name, person.email)  # a namesake
            elif not known or person.email:
                people[fold(name)] = Contact(name, person.email)
    return tuple(people.values())


def _parse_next_step(line: str, people: Sequence[Contact]) -> dict[str, str]:
    """Return a next step's text, and who is to take it if the line says so."""
    text = without_bullet(line)
    if owner := _OWNER.match(text):
        who = owner[1] or owner[2]
        # With a comma and full names, it is a list of people and not "Vale, Mira".
        who = speaker_name(who) if len(who.split()) < 3 else who
        return {"who": who, "text": text[owner.end() :]}
    if owner := _OWNER_LAST.search(text):
        return {"who": owner[1].strip(), "text": text[: owner.start()]}
    names = (person.name for person in people if text.startswith(f"{person.name} will "))
    return {"who": next(names, ""), "text": text}


def _words_digest(item: SourceItem) -> bytes:
    """Return a digest that ignores word order, since formats differ on overlapping speech."""
    text = " ".join(turn["text"] for turn in item.details["turns"])
    words = sorted(re.findall(r"\w+", fold(text))) or [item.id]
    return hashlib.sha256(" ".join(words).encode(errors="replace")).digest()


def _completeness(item: SourceItem) -> tuple[int, ...]:
    """Return a sort key that is higher for the copy that says more about the meeting."""
    has_summary = bool(item.details.get("summary") or item.details.get("next_steps"))
    return bool(item.start), has_summary, len(item.people), isinstance(item.start, datetime)
