"""List what is owed in each direction: the task list, and the open checkboxes of every note."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from contextos_vault.markdown.dates import DateReader
from contextos_vault.markdown.due_dates import due_dates_in
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import plain, words
from contextos_vault.vault.content.evidence import is_dated_note, lines_not_written
from contextos_vault.vault.content.journals import day_of, notes_by_day
from contextos_vault.vault.content.nicknames import PeopleDirectory, people_directory
from contextos_vault.vault.content.tasks import WAITING_ON, open_tasks, open_tasks_in
from contextos_vault.vault.content.written_dates import date_reader
from contextos_vault.vault.facts import SOURCE, bare_value
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import is_excluded
from contextos_vault.vault.privacy import holds_transcript
from contextos_vault.vault.snapshot import Snapshot

SOMEONE = "someone"  # owes a task that is not the owner's, and names nobody

_KINDS = (
    *(Kind.DAILY, Kind.WEEKLY, Kind.MEETING, Kind.PERSON),
    *(Kind.PROJECT, Kind.DASHBOARD, Kind.CONTEXT, Kind.OTHER),
)
_NAME = r"@?(?P<who>[^\W\d][\w'’.-]*(?: [^\W\d][\w'’.-]*){0,2}?)"
_WAITING = lazy_pattern(rf"(?i:waiting (?:on|for)) {_NAME}(?::| to | for | re |$)")
_SUBJECT = lazy_pattern(rf"{_NAME}(?P<link>: | [-–—] | to | will | owes )(?P<next>\w+)")

_TICK = lazy_pattern(r"\[[xX-]\] ")
_DAYS_OF_ROLLOVER = 30
_MENTION = lazy_pattern(r"@(?P<who>[^\W\d][\w.-]*)")
# "Sam to send" names who will act, and "Reply to Sam" does not. A verb after "to" tells them apart.
_VERBS = lazy_pattern(
    r"ask|bring|book|call|chase|check|circulate|come|confirm|do|draft|email|find|finish|fix|follow"
    r"|get|give|look|make|order|prepare|pull|put|redo|report|ring|run|send|set|share|sort|speak"
    r"|talk|tell|update|write"
)
_NOT_A_NAME = lazy_pattern(
    r"i|we|me|you|all|needs?|remember|try|have|has|got|want|plan|time|forgot|offer|agree|promised?"
    r"|aim|ready|how|what|when|whether|who|where|decide|learn|start|continue|arrange|\w+ed"
)
_OTHERS = ("others", "theirs", "waiting", "waiting on", "waiting for", "delegated")  # headings
_THE_OWNER = ("i", "me", "we", "us")


@dataclass(frozen=True)
class OwedItem:
    """Holds one open checkbox, with who owes it, by when, and where it came from."""

    text: str  # Markdown with secrets masked, whose links lead from `path`
    path: str  # the note that has the box
    line: int
    source: str  # the note that it cites as its source, or else `path`
    written: date | None  # the day of `source`
    due: date | None
    owed_by: str  # a name as it was written, or "" if the vault's owner owes it
    debtor: str  # the path of that person's note, if there is one
    people: tuple[str, ...]  # the paths of the notes of all the people that it is about
    has_unclear_date: bool = False


def owed_items(snapshot: Snapshot, since: date = date.min) -> list[OwedItem]:
    """Return the open checkboxes of all public notes, soonest due first and undated last.

    A box that was copied counts once: in the task list, or else in its newest note. A note from
    before `since` is left out, unless one of its boxes has a date with a year.
    """
    return snapshot.cached(_owed_items, since, snapshot.today)


def owed_with(
    snapshot: Snapshot, person: str, since: date = date.min
) -> tuple[list[OwedItem], list[OwedItem]]:
    """Return the owner's items that are about a person, and the items that the person owes.

    `person` is the path of the person's note.
    """
    items = owed_items(snapshot, since)
    mine = [item for item in items if not item.owed_by and person in item.people]
    return mine, [item for item in items if item.debtor == person]


def task_key(title: str) -> str:
    """Return the form in which a task and its copies are the same."""
    return words(bare_value(WAITING_ON.sub("", title)))


def _owed_items(snapshot: Snapshot, since: date, _today: date) -> list[OwedItem]:
    reader = _ItemMaker(snapshot, people_directory(snapshot), date_reader(snapshot))
    task_list = snapshot.note(snapshot.layout.tasks) or Note(snapshot.layout.tasks, "")
    items = [reader.item(task_list, task) for task in open_tasks(snapshot)]
    seen = {task_key(item.text) for item in items}
    for note, task in _boxes_elsewhere(snapshot, since):
        if (
            key := task_key(snapshot.layout.tasks_plugin.without_filter(task.title))
        ) and key not in seen:
            seen.add(key)
            items.append(reader.item(note, task))
    return sorted(items, key=lambda item: item.due or date.max)


def _boxes_elsewhere(snapshot: Snapshot, since: date) -> Iterator[tuple[Note, Task]]:
    """Yield the open boxes that a person wrote outside the task list, the newest note first."""
    metadata, task_list = snapshot.metadata, snapshot.spelled(snapshot.layout.tasks)
    days = {
        path: day_of(snapshot, path) or snapshot.today
        for path in snapshot.paths_of(*_KINDS)
        if metadata[path].has_open_box and path != task_list
    }
    plugin = snapshot.layout.tasks_plugin
    for path in sorted(days, key=lambda path: days[path], reverse=True):
        if days[path] < since and not metadata[path].has_dated_box:
            continue
        if holds_transcript(path) or is_excluded(snapshot.layout.excluded, path):
            continue
        if note := snapshot.note(path):
            is_dated = is_dated_note(snapshot, path)
            skip = lines_not_written(snapshot, note) if is_dated else generated_lines(note)
            for task in filter(snapshot.layout.tasks_plugin.counts, open_tasks_in(note)):
                is_forgotten = has_forgotten(task.description, snapshot.settings.never_store)
                if task.line in skip or is_forgotten or not plugin.counts(task):
                    continue
                if not _was_ticked_later(snapshot, note, task, days[path]):
                    yield note, replace(task, description=plugin.without_filter(task.description))


def _was_ticked_later(snapshot: Snapshot, note: Note, task: Task, day: date) -> bool:
    """Return whether a journal's box rolled over, and was ticked in a later journal."""
    if snapshot.kind(note.path) is not Kind.DAILY:
        return False
    journals = snapshot.cached(_journals, snapshot.today)
    days = (day + timedelta(days=count) for count in range(1, _DAYS_OF_ROLLOVER))
    later = filter(None, (snapshot.note(journals[day]) for day in days if day in journals))
    key = task_key(task.title)
    return any(key in journal.cached(_ticked_keys) for journal in later)


def _journals(snapshot: Snapshot, _today: date) -> dict[date, str]:
    return notes_by_day(snapshot, Kind.DAILY)


def _ticked_keys(note: Note) -> set[str]:
    if not _TICK.search(note.text):
        return set()
    return {task_key(task.title) for task in note.tasks if not task.is_open}


@dataclass(frozen=True)
class _ItemMaker:
    """Works out who owes a task, and by when."""

    snapshot: Snapshot
    directory: PeopleDirectory
    dates: DateReader

    def item(self, note: Note, task: Task) -> OwedItem:
        """Return the item for a task in that note."""
        snapshot = self.snapshot
        text = snapshot.redact(snapshot.layout.tasks_plugin.without_filter(task.title))
        source = self._source(note, task)
        written = day_of(snapshot, source)
        due = task.due or self._due_in_words(plain(text), written)
        owed_by = self._owed_by(note, task)
        debtor = self._person(owed_by)
        named = {person.path for person in self.directory.mentioned_in(bare_value(text))}
        if snapshot.kind(note.path) is Kind.PERSON:
            named.add(note.path)
        about = tuple(sorted((named | {debtor}) - {""}))
        is_unclear = task.unread_due and not due
        return OwedItem(
            text, note.path, task.line, source, written, due, owed_by, debtor, about, is_unclear
        )

    def _source(self, note: Note, task: Task) -> str:
        for cited in SOURCE.finditer(task.description):
            for link in links_in(cited[1], cited[1]):
                path = self.snapshot.resolver.resolve(link.target, note.path)
                if path and not self.snapshot.is_private(path):
                    return path
        return note.path

    def _due_in_words(self, text: str, written: date | None) -> date | None:
        """Return the deadline in a task's words. "By Friday" means nothing in an undated note."""
        found = due_dates_in(text, written or self.snapshot.today, self.dates, is_task=True)
        return next((due.day for due in found if written or due.names_month), None)

    def _owed_by(self, note: Note, task: Task) -> str:
        """Return who is to do a task, by its words or its heading, or "" for the owner."""
        title = self.snapshot.layout.tasks_plugin.without_filter(task.title)
        title = plain(self.snapshot.redact(title))
        who = ""
        if match := WAITING_ON.match(title) or _WAITING.match(title) or _MENTION.match(title):
            who = match[1]
        elif (match := _SUBJECT.match(title)) and self._is_a_name(match):
            who = match["who"]
        elif section := note.section_at(task.line):
            # Outside a list of actions, a heading that names a person only gives the subject.
            outer = map(self.snapshot.settings.vocabulary.kind_of, note.sections_around(task.line))
            if "actions" in outer and self._person(section.title):
                who = plain(section.title)
            elif words(section.title) in _OTHERS:
                who = SOMEONE
        owner = words(self.snapshot.settings.name)
        return "" if words(who) in (*_THE_OWNER, owner, owner.partition(" ")[0]) else who

    def _is_a_name(self, match: re.Match[str]) -> bool:
        """Return whether the words before "to", "will" or a colon are somebody's name."""
        who = words(match["who"])
        if self._person(who):
            return True
        parts = match["who"].split()
        if len(parts) > 1 and not all(part[0].isupper() for part in parts):
            return False
        if any(_NOT_A_NAME.fullmatch(part) or _VERBS.fullmatch(part) for part in who.split()):
            return False
        link = match["link"].strip()
        return link == "owes" or (link in ("to", "will") and bool(_VERBS.fullmatch(match["next"])))

    def _person(self, who: str) -> str:
        """Return the path of the one person who goes by this name, or ""."""
        person = self.directory.named(who)
        return person.path if person else ""
