"""Adding to the task list, and filing what is finished."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from contextos_vault.editing.copies import settle_task_copies, task_copies
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_line
from contextos_vault.editing.sections import add_bullets, own_end, with_heading
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import WEEKDAYS, first_iso_date, monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import prefix_of, without_block_id, words
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import domain_named
from contextos_vault.vault.content.tasks import (
    completed_sections,
    finished_on,
    open_in,
    open_tasks,
    tasks_on,
    tasks_titled,
    why_no_tasks,
)
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.vocabulary import Vocabulary

_WORKING_SECTIONS = {"running_tasks", "active_tasks", "system_tasks"}


class TaskList:
    """Tasks to add, gathered so that the list is parsed and written once."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._new: dict[str, list[str]] = {}
        self._added: dict[str, list[tuple[Task, date | None]]] = {}
        # An unreadable list is refused only when there is something to save.
        self._note = Note(TASKS, "") if draft.snapshot.why_unreadable(TASKS) else draft.open(TASKS)

    def has(self, task: Task, since: date) -> bool:
        """Not if it was finished before `since`, or is another note's with another due date."""
        title = words(task.title)
        return any(
            (known.is_open or (finished or since) >= since)
            and not (known.has_source and known.due and task.due and known.due != task.due)
            for known, finished in (*self._listed(title), *self._added.get(title, ()))
        )

    def add_new(self, text: str, since: date) -> bool:
        """Add a task unless the list has it."""
        task = task_in(f"- [ ] {text}", f"- [ ] {text}")
        is_new = task is not None and not self.has(task, since)
        if is_new:
            self.add(text)
        return is_new

    def add(self, text: str, status: str = " ", under: Sequence[str] = ()) -> None:
        wanted = self._draft.snapshot.layout.task_filter
        line = f"- [{status}] {text}" if wanted in text else f"- [{status}] {wanted} {text}"
        if task := task_in(line, line):
            section = "running_tasks" if task.due else "active_tasks"
            self._new.setdefault(section, []).append("\n".join([line[2:], *under]))
            self._added.setdefault(words(task.title), []).append((task, None))

    def save(self) -> None:
        vocabulary = self._draft.snapshot.settings.vocabulary
        for kind, texts in self._new.items():
            note = self._draft.open(TASKS, bundled("template")[TASKS])
            section = vocabulary.find(note, kind)
            if section is None:
                later = [
                    vocabulary.find(note, "active_tasks"),
                    *completed_sections(note, vocabulary),
                ]
                title = vocabulary.names(kind)[0]
                note, section = with_heading(note, title, next(filter(None, later), None))
            self._draft.write(note.path, add_bullets(note, section, texts))
        self._new = {}

    def _listed(self, title: str) -> Iterator[tuple[Task, date | None]]:
        for task in tasks_titled(self._note, title):
            # One filed under a week may have been finished as late as its Sunday.
            week = finished_on(self._note, task)
            yield task, task.completed or (week and week + timedelta(days=6))


def file_finished_tasks(draft: Draft) -> int:
    """Move each ticked task, with its sub-bullets, under the week in which it was finished."""
    vocabulary = draft.snapshot.settings.vocabulary
    note = draft.open(TASKS)
    by_week: dict[date, list[str]] = {}
    finished = _unfiled(note, vocabulary)
    for task, lines in finished:
        week = monday_of(task.completed or draft.snapshot.today)
        by_week.setdefault(week, []).extend(note.lines[number] for number in lines)
    splice = Splice(note.text)
    splice.remove_blocks(number for _, lines in finished for number in lines)
    note = Note(note.path, splice.text())
    for monday, moved in by_week.items():
        note = _file_under(note, vocabulary, monday, moved)
    draft.write(note.path, note.text)
    return len(finished)


def _unfiled(note: Note, vocabulary: Vocabulary) -> list[tuple[Task, range]]:
    """Ticked top-level tasks with no open sub-task. A section of the person's own is left alone."""
    filed = {n for section in completed_sections(note, vocabulary) for n in section.lines}
    still_open = {task.line for task in open_in(note)}
    found = []
    unfiled = tasks_on(note, (n for n in range(len(note.lines)) if n not in filed))
    for task in (task for task in unfiled if task.is_done):
        item = note.item_at(task.line)
        kinds = [vocabulary.kind_of(s) for s in note.sections_around(task.line) if s.level > 1]
        if item and item.depth == 0 and (not kinds or _WORKING_SECTIONS.intersection(kinds)):
            unindented = (n for n in item.lines[1:] if note.lines[n][:1].strip())
            lines = range(item.start, note.content_end(item.start, next(unindented, item.end)))
            found += [(task, lines)] if still_open.isdisjoint(lines) else []
    return found


def _file_under(note: Note, vocabulary: Vocabulary, monday: date, lines: list[str]) -> Note:
    filed = completed_sections(note, vocabulary)
    weeks = [
        (day, section)
        for section in note.sections
        if any(section.start in outer.lines for outer in filed)
        if (day := first_iso_date(section.title))
    ]
    section = next((section for day, section in weeks if day == monday), None)
    if section is None:
        older = (section for day, section in weeks if day < monday and section in filed)
        note, section = with_heading(note, f"Completed → Week of {monday}", next(older, None))
    splice, end = Splice(note.text), own_end(note, section)
    last = note.block_at(end - 1)
    if last and last.kind == "item":
        splice.insert(end, lines)
    else:
        splice.insert_block(end, lines)
    return Note(note.path, splice.text())


_REPEAT = re.compile(r"(?:🔁\ufe0f?|repeat::) *([A-Za-z0-9, !_-]+)")
_RULE = re.compile(r"every (?:([0-9]{1,3}) )?(day|week|month|year)s?")
_SHIFTED = re.compile(
    r"((?:[📅📆🗓⏳⌛🛫]\ufe0f?|\b(?:due|scheduled|start):{0,2}) *)([0-9]{4}-[0-9]{2}-[0-9]{2})",
    re.I,
)
_ID = re.compile(r" ?(?:🆔\ufe0f? *[\w-]+|[\[(]id:: *[\w-]+[\])])")


def add_task(draft: Draft, text: str, due: date | None = None, domain: str = "") -> str:
    snapshot = draft.snapshot
    line = f"- [ ] {as_line(snapshot, text)}"
    typed = task_in(line, line)
    if typed is None or not typed.description:
        raise InputError("text-empty", "The task says nothing. Nothing was written.")
    if (typed.unread_due and not due) or (due and typed.due):
        message = Message("Give the task one due date, as ", Hint.DUE_OPTION, " YYYY-MM-DD.")
        raise InputError("bad-date", message)
    tag = f"#domain/{domain_named(snapshot, domain).name}" if domain else ""
    parts = (typed.description, tag, f"**due {due}**" if due else "", typed.fields)
    tasks = TaskList(draft)
    tasks.add(" ".join(filter(None, parts)))
    tasks.save()
    return f"Added to {TASKS}" + (f", due {due or typed.due}." if due or typed.due else ".")


def finish_task(draft: Draft, wanted: str) -> str:
    """Tick the one open task whose words, or line number, are `wanted`."""
    if reason := why_no_tasks(draft.snapshot):
        raise InputError("no-tasks", reason)
    return close_task(draft, _the_task(open_tasks(draft.snapshot), wanted))


def close_task(draft: Draft, task: Task, status: str = "x", day: date | None = None) -> str:
    """Tick a listed task and its copies, or with the status "-" cancel them."""
    if WITHHELD in task.title:
        message = f"That task comes from a private note. Tick it by hand in {TASKS}."
        raise InputError("unknown-task", message)
    note, today = draft.open(TASKS), day or draft.snapshot.today
    line = note.lines[task.line]
    box = prefix_of(line).start("box")
    body = without_block_id(line)
    field, emoji, verb = (
        ("completion", "✅", "Done") if status == "x" else ("cancelled", "❌", "Cancelled")
    )
    stamp = f"[{field}:: {today}]" if "::" in task.fields else f"{emoji} {today}"
    splice, said = Splice(note.text), f"{verb}: {task.title}"
    splice.set(task.line, f"{body[:box]}{status}{body[box + 1 :]} {stamp}{line[len(body) :]}")
    if status == "x" and (repeat := _REPEAT.search(task.fields)):
        following = _next_occurrence(f"{body[:box]} {body[box + 1 :]}", task, repeat[1], today)
        splice.insert(task.line, [following])
        said += ". Its next occurrence was added."
    draft.write(note.path, splice.text())
    settle_task_copies(draft, task, status)
    return said


def settle_ticked_tasks(draft: Draft) -> None:
    """Follow up on boxes ticked by hand: in the list, or in the note that a task came from."""
    note = draft.snapshot.note(TASKS)
    if note is None:
        return
    sections = completed_sections(note, draft.snapshot.settings.vocabulary)
    filed = {number for section in sections for number in section.lines}
    for task in tasks_on(note, (n for n in range(len(note.lines)) if n not in filed)):
        if not task.is_open:
            settle_task_copies(draft, task, "x" if task.is_done else "-")
        elif not _REPEAT.search(task.fields):
            copies = [copy for _, copy in task_copies(draft.snapshot, task)]
            if copies and all(copy.is_done for copy in copies):
                close_task(draft, task, "x", copies[0].completed)


def _the_task(tasks: list[Task], wanted: str) -> Task:
    key = words(wanted)
    found = (
        [task for task in tasks if str(task.line + 1) == wanted.strip()]
        or [task for task in tasks if key and words(task.title) == key]
        or [
            task
            for task in tasks
            if key and not key.isdigit() and f" {key}" in f" {words(task.title)}"
        ]
    )
    if len(found) == 1:
        return found[0]
    if found:
        options = "; ".join(f"{task.line + 1}: {task.title}" for task in found[:8])
        raise InputError("ambiguous-task", f"Several tasks fit. Give one's number. {options}")
    guess = did_you_mean(wanted, (task.title for task in tasks))
    hint = guess or Message(" ", Hint.LIST_TASKS, " shows them.")
    raise InputError("unknown-task", Message(f'No open task fits "{wanted}".', hint))


def _next_occurrence(line: str, task: Task, rule: str, today: date) -> str:
    """Merely ticking a repeating task would end its series."""
    rule = " ".join(rule.lower().split())
    dates = [day for match in _SHIFTED.finditer(line) if (day := first_iso_date(match[2]))]
    reference = task.due or next(iter(dates), today)
    start = today if rule.endswith(" when done") else reference
    shift = _advance(start, rule.removesuffix(" when done")) - reference

    def moved(match: re.Match[str]) -> str:
        day = first_iso_date(match[2])
        return f"{match[1]}{day + shift}" if day else match[0]

    return _SHIFTED.sub(moved, _ID.sub("", line))


def _advance(day: date, rule: str) -> date:
    from dateutil.relativedelta import relativedelta

    if match := _RULE.fullmatch(rule):
        count = int(match[1] or 1)
        months, days = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "year": (12, 0)}[match[2]]
        return day + relativedelta(months=months * count, days=days * count)
    names = re.split(r", *(?:and )?| and ", rule.removeprefix("every ").removeprefix("week on "))
    weekdays = [name.lower() for name in WEEKDAYS]
    names = weekdays[:5] if names == ["weekday"] else names
    if not set(names) <= set(weekdays):
        raise RefusedError(
            "task-repeats",
            f'That task repeats "{rule}", and only the Tasks plugin can work out its next date. '
            "Tick it in Obsidian. Nothing was written.",
        )
    coming = (day + timedelta(days=n) for n in range(1, 8))
    return next(other for other in coming if weekdays[other.weekday()] in names)
