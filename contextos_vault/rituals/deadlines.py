"""Find the deadlines that no task holds: in unread prose, in contexts and in properties.

No reader has judged them, so each is quoted. A later sentence that seems to finish or move one is
named with it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property

from contextos_vault.markdown.dates import MONTHS, WEEKDAYS, DateReader
from contextos_vault.markdown.due_dates import DueDate, due_dates_in
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import (
    clipped,
    plain,
    prefix_of,
    sentence_spans,
    without_block_id,
    without_prefix,
)
from contextos_vault.rituals.days import DAY
from contextos_vault.search.index.terms import stop_words, terms_of
from contextos_vault.vault.content.domains import domains, projects, public_domains
from contextos_vault.vault.content.evidence import lines_not_written
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.content.written_dates import (
    date_reader,
    notes_with_deadlines,
    recent_notes,
)
from contextos_vault.vault.facts import SOURCE
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import is_excluded
from contextos_vault.vault.snapshot import Snapshot

_QUOTE_LENGTH = 200
_TOPIC_LENGTH = 40
_SHORT_SENTENCE = 6  # terms; with fewer, the sentence before it must say what it is about
_RARE = 3  # a term in more of the later sentences than this does not tell what one is about
_DONE = lazy_pattern(
    r"\b(?:done|sent|finished|submitted|delivered|arrived|signed|paid|booked|handed|received|gave"
    r"|took|wrote|written|posted|emailed|served|filed|completed|fixed|sorted|swapped|shipped"
    r"|(?:went|gone|came|are|is) (?:in|out|off|to|back)|landed|cancelled|called off|scrapped)\b",
    re.I,
)
_NOT_YET = lazy_pattern(
    r"n['’]t\b|['’]ll\b|\b(?:not|no|never|nothing|still|yet|will|would|should|must|if|once|when"
    r"|until|needs?|wants?|half|nearly|almost|be|(?:have|has|had)nt)\b|\?",
    re.I,
)
_FINISHED_STATUS = lazy_pattern(
    r"done|complete|finished|shipped|launched|closed|cancel|archived|dropped|abandoned|paid", re.I
)
# They tell when, or that something is owed, but not what.
_COMMON_TEXT = (
    "said told tell say promised owe need want get give send sent done week month day end next "
    "due deadline today tomorrow have will would one new back put weds tues thurs ll ve"
)


@dataclass(frozen=True)
class Deadline:
    """Holds a due day, with the words and the note that give it."""

    due: date
    text: str  # plain, with secrets masked
    path: str
    written: date
    is_unfiled: bool = False
    is_quote: bool = True
    subject: str = ""  # the words by which a later mention is recognised
    later: str = ""  # the note that seems to say that it is done or has moved
    moved_to: date | None = None

    @cached_property
    def terms(self) -> set[str]:
        return subject_terms(self.subject)


def deadlines_between(snapshot: Snapshot, first: date, last: date) -> list[Deadline]:
    """Return the deadlines in that range, soonest first. Of two for one thing, the later stays."""
    reader = date_reader(snapshot)
    found = [
        *reversed(list(_in_unread_prose(snapshot, reader, first, last))),
        *_in_standing_notes(snapshot, reader),
        *_in_properties(snapshot, first, last),
    ]
    kept: list[Deadline] = []
    for deadline in (d for d in found if first <= d.due <= last):
        if not any(o.due == deadline.due and is_same_thing(o.terms, deadline.terms) for o in kept):
            kept.append(deadline)
    return sorted(with_later_word(snapshot, reader, kept), key=lambda deadline: deadline.due)


def subject_terms(text: str) -> set[str]:
    """Return the terms that say what a text is about."""
    terms = set(terms_of(text)) - _common_terms()
    return {term for term in terms if len(term) > 1 and not term[0].isdigit()}


@cache
def _common_terms() -> frozenset[str]:
    names = (*MONTHS, *WEEKDAYS)
    text = " ".join([_COMMON_TEXT, *names, *(name[:3] for name in names)])
    return stop_words() | set(terms_of(text))


def is_same_thing(terms: set[str], others: set[str]) -> bool:
    """Return whether most terms of the shorter of two texts are in the other."""
    return len(terms & others) >= max(2, 0.6 * min(len(terms), len(others)))


def _in_unread_prose(
    snapshot: Snapshot, reader: DateReader, first: date, last: date
) -> Iterator[Deadline]:
    """Yield the deadlines in the dated notes, oldest note first, except what has been read."""
    paths = notes_with_deadlines(snapshot, first, last)
    queue = unread_queue(snapshot)
    passages = (p for p in (*queue.passages, *queue.backlog) if p.path in paths)
    unread = {(p.path, number): p.day for p in passages for number in p.lines}
    is_ever_read = bool(domains(snapshot))
    for note in filter(None, map(snapshot.note, paths)):
        day = recent_notes(snapshot)[note.path]
        for number, text in _prose(snapshot, note, lines_not_written(snapshot, note)).items():
            if (note.path, number) in unread or not is_ever_read:
                for due in due_dates_in(text, day, reader):
                    deadline = _quoted(snapshot, note, number, text, due, day)
                    yield replace(deadline, is_unfiled=True)


def _in_standing_notes(snapshot: Snapshot, reader: DateReader) -> Iterator[Deadline]:
    """Yield the deadlines that name a month, in contexts, dashboards and live projects."""
    paths = [path for d in public_domains(snapshot) for path in (d.context, d.dashboard)]
    paths += [project.home for project in projects(snapshot) if project.is_live]
    yesterday = snapshot.today - DAY
    for note in filter(None, map(snapshot.note, paths)):
        day = min(note.properties.date("updated") or yesterday, yesterday)
        for number, text in _prose(snapshot, note, generated_lines(note)).items():
            for due in due_dates_in(text, day, reader):
                if due.names_month:
                    yield _quoted(snapshot, note, number, text, due, day)


def _in_properties(snapshot: Snapshot, first: date, last: date) -> Iterator[Deadline]:
    """Yield the targets of live projects, and the `deadline` or `due` of other unfinished notes."""
    known = projects(snapshot)
    dates = {p.home: (p.name, p.target) for p in known if p.is_live and p.target}
    for path in snapshot.paths_of(Kind.OTHER):
        if (entry := snapshot.metadata[path]).values:
            day = entry.properties.date("deadline") or entry.properties.date("due")
            if day and not is_excluded(snapshot.layout.excluded, path):
                dates[path] = "", day
    for path, (name, day) in dates.items():
        note = snapshot.note(path) if day and first <= day <= last else None
        if day and note and not _FINISHED_STATUS.match(note.properties.text("status")):
            yield Deadline(day, name or note.name, path, snapshot.today, is_quote=False)


def _prose(snapshot: Snapshot, note: Note, skip: set[int]) -> dict[int, str]:
    """Return the plain text of each line, by number, without checkboxes and a transcript."""
    transcript = snapshot.settings.vocabulary.find(note, "raw_transcript")
    skip = {*skip, *(transcript.lines if transcript else ())}
    texts = {}
    for number, line in enumerate(_redacted_lines(snapshot, note)):
        if line.strip() and number not in skip and not prefix_of(line)["box"] and "~~" not in line:
            texts[number] = _as_plain(line)
    return texts


def _redacted_lines(snapshot: Snapshot, note: Note) -> list[str]:
    # The whole note is redacted at once, since a secret may span lines.
    return snapshot.redact("\n".join(note.visible), keep_lines=True).split("\n")


def _as_plain(line: str) -> str:
    text = SOURCE.sub("", without_block_id(without_prefix(line)))
    return plain(without_tags(re.sub(f"{CODE}+", "…", text))).lstrip("# ")


def _quoted(
    snapshot: Snapshot, note: Note, number: int, text: str, due: DueDate, written: date
) -> Deadline:
    """Return a deadline that quotes its sentence, after as much of its line as fits."""
    starts = [start for start, _ in sentence_spans(text) if start < due.start]
    start = next((start for start in starts if due.end - start <= _QUOTE_LENGTH), due.start)
    quote = text[start:] if len(text) - start <= _QUOTE_LENGTH else text[start : due.end]
    quote = ("… " if start else "") + clipped(quote, 2 * _QUOTE_LENGTH)
    subject = text[due.start : due.end]
    if starts and len(subject_terms(subject)) < _SHORT_SENTENCE:
        subject = text[starts[-1] : due.end]
    # In an outline, the bullet above says who or what "he" and "it" are.
    block = note.block_at(number)
    if block and block.kind == "item" and block.start < number:
        topic = _as_plain(_redacted_lines(snapshot, note)[block.start])
        quote = f"{clipped(topic, _TOPIC_LENGTH)} › {quote}"
        subject = f"{clipped(topic, _TOPIC_LENGTH)} {subject}"
    return Deadline(due.day, quote, note.path, written, subject=subject)


@dataclass(frozen=True)
class _Report:
    """Holds a sentence that says that something is done, or gives it a date."""

    path: str
    day: date
    terms: set[str]
    moved_to: date | None


def with_later_word(
    snapshot: Snapshot, reader: DateReader, deadlines: list[Deadline]
) -> Iterator[Deadline]:
    """Yield each deadline, with the newest later note that seems to finish or move it."""
    since = min((d.written for d in deadlines if d.is_quote), default=date.max)
    reports = list(_reports(snapshot, reader, since))
    for deadline in deadlines:
        later = [r for r in reports if r.day > deadline.written and r.moved_to != deadline.due]
        counts = Counter(term for report in later for term in report.terms & deadline.terms)
        for report in reversed(later):
            shared = report.terms & deadline.terms
            rare = sum(counts[term] <= _RARE for term in shared)
            if rare >= 2 or (rare and len(shared) > 2):
                yield replace(deadline, later=report.path, moved_to=report.moved_to)
                break
        else:
            yield deadline


def _reports(snapshot: Snapshot, reader: DateReader, since: date) -> Iterator[_Report]:
    """Yield the sentences after that day that report something as done or moved, oldest first."""
    with_dates = set(notes_with_deadlines(snapshot, since, date.max))
    for path, day in recent_notes(snapshot).items():
        note = snapshot.note(path) if day > since else None
        if note is None:
            continue
        skip = generated_lines(note)
        for number, line in enumerate(note.lines):
            box = prefix_of(line)["box"]
            if box in ("x", "X", "-"):
                yield _Report(path, day, subject_terms(_as_plain(line)), None)
            elif not box and number not in skip and (path in with_dates or _DONE.search(line)):
                text = _as_plain(line)
                dates = {due.start: due.day for due in due_dates_in(text, day, reader)}
                for start, end in sentence_spans(text):
                    sentence = text[start:end]
                    if start in dates or _says_done(sentence):
                        yield _Report(path, day, subject_terms(sentence), dates.get(start))


def _says_done(sentence: str) -> bool:
    """Return whether a sentence, or its part before a colon and details, reports a thing done."""
    parts = (sentence, sentence.partition(": ")[0])
    return any(_DONE.search(part) and not _NOT_YET.search(part) for part in parts)
