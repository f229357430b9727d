"""Read the task list. `owed.py` adds the checkboxes of other notes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.tasks_plugin import TasksPlugin
from contextos_vault.markdown.text import words
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary

WAITING_ON = lazy_pattern(r"^Waiting on ([^:]{1,200}): ")  # opens another person's promise
# The sub-bullet that proposes to close a task, by the status that confirming it would set.
CLOSING_PROPOSALS = {"x": "[confirm] This is done", "-": "[confirm] This is called off"}
_MAX_FILTER_LETTERS = 40


def open_tasks(snapshot: Snapshot) -> list[Task]:
    """Return the open tasks, soonest due first and undated last, with their secrets masked.

    A private list has none.
    """
    note = snapshot.note(snapshot.layout.tasks)
    if note is None:
        return []
    never_store = snapshot.settings.never_store
    tasks = [
        replace(task, description=snapshot.redact(task.description))
        for task in open_tasks_in(note)
        if not has_forgotten(task.description, never_store)
    ]
    return sorted(tasks, key=lambda task: task.due or date.max)


def open_tasks_in(note: Note) -> list[Task]:
    """Return the open tasks of a note, without parsing its ticked ones, which may be many."""
    x_is_closed = (note.task_statuses or {}).get("x", "x") in "xX-"
    numbers = (n for n, line in enumerate(note.visible) if not x_is_closed or line[:6] != "- [x] ")
    return [task for task in tasks_on(note, numbers) if task.is_open]


def tasks_on(note: Note, numbers: Iterable[int]) -> Iterator[Task]:
    """Yield the tasks on these lines of a note."""
    for number in numbers:
        visible = note.visible[number]
        if "]" in visible and (
            task := task_in(note.lines[number], visible, number, note.task_statuses)
        ):
            yield task


def tasks_titled(note: Note, title: str, plugin: TasksPlugin) -> Iterator[Task]:
    """Yield the tasks whose title, normalized with `words`, is `title`.

    To save time, only the lines that have the title's letters in order are parsed.
    """
    letters = re.findall("[a-z0-9]", title)
    has_letters = re.compile("".join(f"[^{c}]*+{c}" for c in letters[:_MAX_FILTER_LETTERS])).match
    numbers = (number for number, line in enumerate(note.lines) if has_letters(line.lower()))
    tasks = tasks_on(note, numbers)
    return (task for task in tasks if words(plugin.without_filter(task.title)) == title)


def overdue_tasks(snapshot: Snapshot) -> list[Task]:
    """Return the open tasks that were due before today."""
    return [task for task in open_tasks(snapshot) if task.due and task.due < snapshot.today]


def why_no_tasks(snapshot: Snapshot) -> str | None:
    """Return why the task list cannot be used, or None if it can."""
    path = snapshot.layout.tasks
    if reason := snapshot.why_unreadable(path):
        return f"{path} cannot be read: {reason}."
    if not snapshot.exists(path) and not snapshot.layout.own:  # there the first task makes it
        return Message(f"There is no {path}, so no tasks are shown. ", Hint.INIT, " adds it.")
    return f"{path} is private, so no tasks are shown." if snapshot.is_private(path) else None


def completed_sections(note: Note, vocabulary: Vocabulary) -> list[Section]:
    """Return the sections that hold finished tasks, such as "Completed → Week of …"."""
    names = tuple(f"{words(name)} " for name in vocabulary.names("completed_tasks"))
    return [section for section in note.sections if f"{words(section.title)} ".startswith(names)]


def finished_on(note: Note, task: Task) -> date | None:
    """Return a task's completion date, or else the date in the heading above it."""
    weeks = (first_iso_date(section.title) for section in note.sections_around(task.line))
    return task.completed or next((week for week in weeks if week), None)
