"""Adding to the task list, and filing what is finished."""

from datetime import date

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.sections import add_bullet, own_end, with_heading
from contextos_vault.notes.dates import first_iso_date, monday_of
from contextos_vault.notes.note import Note, Section
from contextos_vault.notes.splice import Splice
from contextos_vault.notes.tasks import Task
from contextos_vault.notes.text import words
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.task_list import finished_on
from contextos_vault.vault.vocabulary import Vocabulary


def is_listed(draft: Draft, title: str, since: date) -> bool:
    """Whether the list has that task, other than as finished in a week before `since`."""
    note = draft.snapshot.note(TASKS)
    if note is None:
        return False
    same = (task for task in note.tasks if words(task.title) == words(title))
    # A task filed under a week has only that week's Monday for a date.
    return any(t.is_open or (finished_on(note, t) or since) >= monday_of(since) for t in same)


def add_task(draft: Draft, text: str, *, has_deadline: bool, status: str = " ") -> None:
    note = draft.open(TASKS, bundled("template")[TASKS])
    vocabulary = draft.snapshot.settings.vocabulary
    kind = "running_tasks" if has_deadline else "active_tasks"
    section = vocabulary.find(note, kind)
    if section is None:
        later = vocabulary.find(note, "active_tasks") or next(
            iter(_completed(note, vocabulary)), None
        )
        note, section = with_heading(note, vocabulary.names(kind)[0], later)
    draft.write(note.path, add_bullet(note, section, f"[{status}] {text}"))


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
    """Ticked top-level tasks outside the completed sections, unless a sub-task is still open."""
    filed = _completed(note, vocabulary)
    still_open = {task.line for task in note.tasks if task.is_open}
    return [
        (task, item.lines)
        for task in note.tasks
        if task.is_done and (item := note.item_at(task.line)) and item.depth == 0
        if still_open.isdisjoint(item.lines)
        if not any(task.line in section.lines for section in filed)
    ]


def _completed(note: Note, vocabulary: Vocabulary) -> list[Section]:
    names = tuple(f"{words(name)} " for name in vocabulary.names("completed_tasks"))
    return [section for section in note.sections if f"{words(section.title)} ".startswith(names)]


def _file_under(note: Note, vocabulary: Vocabulary, monday: date, lines: list[str]) -> Note:
    filed = _completed(note, vocabulary)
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
