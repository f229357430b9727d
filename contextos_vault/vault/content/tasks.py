"""`Daily/Tasks.md`, the only list whose tasks count. A copy anywhere else is a record."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import words
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary

WAITING_ON = lazy_pattern(r"^Waiting on ([^:]{1,200}): ")  # opens another person's promise
# Under a task, a claim that it is closed, until it is confirmed.
PERHAPS_CLOSED = {"x": "[confirm] This is done", "-": "[confirm] This is called off"}
_TELLING_LETTERS = 40


def open_tasks(snapshot: Snapshot) -> list[Task]:
    """Those with a due date first, soonest first."""
    note = snapshot.note(TASKS)
    never_store, tasks = snapshot.settings.never_store, open_in(note) if note else []
    tasks = [task for task in tasks if not has_forgotten(task.description, never_store)]
    return sorted(tasks, key=lambda task: task.due or date.max)


def open_in(note: Note) -> list[Task]:
    """Years of finished tasks are passed over unparsed."""
    is_standard = (note.task_statuses or {}).get("x", "x") in "xX-"
    numbers = (n for n, line in enumerate(note.visible) if not is_standard or line[:6] != "- [x] ")
    return [task for task in tasks_on(note, numbers) if task.is_open]


def tasks_on(note: Note, numbers: Iterable[int]) -> Iterator[Task]:
    """As `note.tasks`, for those lines."""
    lines, visible, statuses = note.lines, note.visible, note.task_statuses
    boxed = (number for number in numbers if "]" in visible[number])
    return filter(None, (task_in(lines[n], visible[n], n, statuses) for n in boxed))


def tasks_titled(note: Note, title: str) -> Iterator[Task]:
    """Those whose title has these `words`. Only lines with its letters in order are parsed."""
    letters = re.findall("[a-z0-9]", title)
    may_fit = re.compile("".join(f"[^{c}]*+{c}" for c in letters[:_TELLING_LETTERS])).match
    numbers = (number for number, line in enumerate(note.lines) if may_fit(line.lower()))
    return (task for task in tasks_on(note, numbers) if words(task.title) == title)


def overdue_tasks(snapshot: Snapshot) -> list[Task]:
    return [task for task in open_tasks(snapshot) if task.due and task.due < snapshot.today]


def why_no_tasks(snapshot: Snapshot) -> str | None:
    """Why the list gives no tasks, when the reason is not that it is empty."""
    if reason := snapshot.why_unreadable(TASKS):
        return f"{TASKS} cannot be read: {reason}."
    if not snapshot.exists(TASKS):
        return f"There is no {TASKS}, so no tasks are shown. `vault init` adds it."
    return f"{TASKS} is private, so no tasks are shown." if snapshot.is_private(TASKS) else None


def completed_sections(note: Note, vocabulary: Vocabulary) -> list[Section]:
    names = tuple(f"{words(name)} " for name in vocabulary.names("completed_tasks"))
    return [section for section in note.sections if f"{words(section.title)} ".startswith(names)]


def finished_on(note: Note, task: Task) -> date | None:
    """Its own date, else that of the week it was filed under."""
    weeks = (first_iso_date(section.title) for section in note.sections_around(task.line))
    return task.completed or next((week for week in weeks if week), None)
