"""Adding to the task list, and filing what is finished."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import add_bullets, own_end, with_heading
from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import words
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.tasks import (
    completed_sections,
    finished_on,
    open_in,
    tasks_on,
    tasks_titled,
)
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.vocabulary import Vocabulary

_WORKING_SECTIONS = {"running_tasks", "active_tasks", "system_tasks"}


class TaskList:
    """Tasks to add, gathered so that the list is parsed and written once."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._new: dict[str, list[str]] = {}
        self._added: dict[str, list[tuple[Task, date | None]]] = {}
        self._note = draft.snapshot.note(TASKS) or Note(TASKS, "")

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
