"""`Daily/Tasks.md`, the only list whose tasks count. A copy anywhere else is a record."""

from datetime import date

from contextos_vault.notes.dates import first_iso_date
from contextos_vault.notes.note import Note, Section
from contextos_vault.notes.tasks import Task
from contextos_vault.notes.text import words
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary


def open_tasks(snapshot: Snapshot) -> list[Task]:
    """Those with a due date first, soonest first."""
    note = snapshot.shareable(TASKS)
    tasks = [task for task in note.tasks if task.is_open] if note else []
    return sorted(tasks, key=lambda task: task.due or date.max)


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
