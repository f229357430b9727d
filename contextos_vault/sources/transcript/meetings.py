"""A transcript that has been read, as one meeting."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, date, datetime, timedelta

from contextos_vault.markdown.text import fold
from contextos_vault.sources.items import Contact, Item, Reading
from contextos_vault.sources.transcript.captions import clock_difference
from contextos_vault.sources.transcript.plain_text import BULLET
from contextos_vault.sources.transcript.speakers import is_anonymous, speaker_name, without_aside
from contextos_vault.sources.transcript.titles import Named, read_file_name, read_heading
from contextos_vault.sources.transcript.turns import SpeakerTurn, Transcript, seconds

_OWNER = re.compile(r"\[([^\[\]]{1,200})\]:?\s+|@([^@:]{1,80}?)(?: [-–—]|:) ")
_OWNER_LAST = re.compile(r" [-–—(] ?@([^@()]{1,80})\)?$")


@dataclass(frozen=True)
class Origin:
    file: str  # as the export calls it
    name: str  # without its folders
    folder: str = ""


def meeting(document: Transcript, origin: Origin, reading: Reading) -> Item:
    title, start = _title_and_start(document, origin, reading)
    if document.first_clock is not None and start:
        start = _align_with_clock(document, document.first_clock, start, reading)
    people = _people(document)
    details = {
        "file": origin.file,
        "turns": [asdict(turn) for turn in document.turns],
        "summary": "\n".join(document.summary),
        "notes": "\n".join(document.notes),
        "next_steps": [_step(line, people) for line in document.steps],
    }
    lines = [f"{t.speaker}: {t.text}" if t.speaker else t.text for t in document.turns]
    said = json.dumps(lines or [document.summary, document.steps])
    digest = hashlib.sha256(said.encode()).hexdigest()[:16]
    end = _end(document, start)
    return Item("transcript", title, start, end, people, "\n".join(lines), digest, details)


def _title_and_start(
    document: Transcript, origin: Origin, reading: Reading
) -> tuple[str, date | None]:
    request, folder = reading.request, origin.folder
    by_file = read_file_name(origin.name, request)
    inside = [read_heading(heading, request) for heading in document.headings]
    own = [by_file, *inside]
    dated = next((named for named in own if named.start), Named())
    if dated.start and not isinstance(dated.start, datetime):
        timed = (named for named in own if isinstance(named.start, datetime))
        dated = next(
            (n for n in timed if n.start and request.day_of(n.start) == dated.start), dated
        )
    titles = [named.title for named in (*inside, by_file)]
    if not dated.start and (dated := read_heading(folder, request)).start:
        titles.append(dated.title)
        if not isinstance(dated.start, datetime):
            reading.note(f'Files with no date of their own got that of their folder, "{folder}".')
    for named in [dated] if dated.start else [*own, dated]:
        if named.doubt:
            reading.note(f"{origin.file}: {named.doubt}.")
    return next(filter(None, titles), ""), dated.start


def _align_with_clock(document: Transcript, first: int, start: date, reading: Reading) -> datetime:
    """Captions may be turned on after the folder is made, or saved to it long after they began."""
    if not isinstance(start, datetime):
        midnight = datetime(start.year, start.month, start.day, tzinfo=reading.request.zone)
        return midnight + timedelta(seconds=first)
    lag = clock_difference(first, seconds(f"{start:%H:%M:%S}"))
    if lag < 0:
        return start + timedelta(seconds=lag)
    document.turns = [_later(turn, lag) for turn in document.turns]
    document.length = (document.length or 0) + lag
    return start


def _later(turn: SpeakerTurn, lag: int) -> SpeakerTurn:
    return turn if turn.start is None else replace(turn, start=turn.start + lag)


def _end(document: Transcript, start: date | None) -> datetime | None:
    length = document.length or max((turn.end or 0 for turn in document.turns), default=0)
    if not length or not isinstance(start, datetime):
        return None
    return (start.astimezone(UTC) + timedelta(seconds=round(length))).astimezone(start.tzinfo)


def _people(document: Transcript) -> tuple[Contact, ...]:
    speakers = map(Contact, dict.fromkeys(turn.speaker for turn in document.turns))
    people: dict[str, Contact] = {}
    for who in (*speakers, *document.invited):
        name = without_aside(who.name)
        if not is_anonymous(name):
            known = people.get(fold(name))
            if known and known.email and who.email not in ("", known.email):
                people[who.email] = Contact(name, who.email)  # a namesake
            elif not known or who.email:
                people[fold(name)] = Contact(name, who.email)
    return tuple(people.values())


def _step(line: str, people: Sequence[Contact]) -> dict[str, str]:
    text = line[bullet.end() :] if (bullet := BULLET.match(line)) else line
    if owner := _OWNER.match(text):
        who = owner[1] or owner[2]
        # With a comma and full names, it is a list of people and not "Vale, Mira".
        who = speaker_name(who) if len(who.split()) < 3 else who
        return {"who": who, "text": text[owner.end() :]}
    if owner := _OWNER_LAST.search(text):
        return {"who": owner[1].strip(), "text": text[: owner.start()]}
    names = (person.name for person in people if text.startswith(f"{person.name} will "))
    return {"who": next(names, ""), "text": text}


@dataclass
class Meetings:
    """Those outside the window count too: only one of two copies may have the date."""

    reading: Reading
    _by_words: dict[bytes, list[Item]] = field(default_factory=dict)

    def add(self, item: Item) -> None:
        alike = self._by_words.setdefault(_words(item), [])
        alike.append(item if self.is_wanted(item) else replace(item, text="", details={}))

    def is_wanted(self, item: Item) -> bool:
        return not item.start or self.reading.request.holds(item.start)

    def finish(self) -> None:
        for alike in self._by_words.values():
            kept: list[Item] = []
            for item in sorted(alike, key=_fullness, reverse=True):
                better = next((other for other in kept if self._could_be_one(item, other)), None)
                if not better:
                    kept.append(item)
                elif better.details and item.details:
                    self.reading.note(
                        f"{item.details['file']} was left out: "
                        f"it is the same meeting as {better.details['file']}."
                    )
            self.reading.items.extend(filter(self.is_wanted, kept))

    def _could_be_one(self, item: Item, fuller: Item) -> bool:
        if not (item.start and fuller.start):
            return True
        if isinstance(item.start, datetime) and isinstance(fuller.start, datetime):
            return item.start == fuller.start
        day_of = self.reading.request.day_of
        return day_of(item.start) == day_of(fuller.start)


def _words(item: Item) -> bytes:
    """In any order, since formats sort people who talk at once differently."""
    said = " ".join(turn["text"] for turn in item.details["turns"])
    words = sorted(re.findall(r"\w+", fold(said))) or [item.id]
    return hashlib.sha256(" ".join(words).encode(errors="replace")).digest()


def _fullness(item: Item) -> tuple[int, ...]:
    summed_up = bool(item.details.get("summary") or item.details.get("next_steps"))
    return bool(item.start), summed_up, len(item.people), isinstance(item.start, datetime)
