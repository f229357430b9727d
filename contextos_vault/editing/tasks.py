"""Add, close and repeat the tasks of the task list, and file the finished ones."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from contextos_vault.editing.copies import close_task_copies, find_task_copies
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import escape_line
from contextos_vault.editing.sections import (
    add_bullets,
    add_section,
    append_lines,
    end_before_subsections,
)
from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.tasks_plugin import field_values
from contextos_vault.markdown.text import words
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import domain_named, domain_tag
from contextos_vault.vault.content.tasks import (
    completed_sections,
    finished_on,
    open_tasks,
    open_tasks_in,
    tasks_on,
    tasks_titled,
    why_no_tasks,
)
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.vocabulary import Vocabulary

_WORKING_SECTIONS = {"running_tasks", "active_tasks", "system_tasks"}


class TaskList:
    """Collects tasks to add, so that the task list is parsed and written only once."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._plugin = draft.snapshot.layout.tasks_plugin
        self._unsaved: dict[str, list[str]] = {}  # bullets, by kind of section
        self._added: dict[str, list[tuple[Task, date | None]]] = {}  # by the words of the title
        # An unreadable list is refused only when there is something to save.
        path = draft.snapshot.layout.tasks
        self._note = Note(path, "") if draft.snapshot.why_unreadable(path) else draft.open(path)

    def has(self, task: Task, since: date) -> bool:
        """Return whether the list has a task with this title, or one was just added.

        A task that was finished before `since` does not count. Nor does one that came from a note
        and has another due date.
        """
        title = self._title_words(task)
        for known, finished in (*self._listed_with_title(title), *self._added.get(title, ())):
            is_current = known.is_open or finished is None or finished >= since
            has_other_date = known.has_source and known.due and task.due and known.due != task.due
            if is_current and not has_other_date:
                return True
        return False

    def add_new(self, text: str, since: date) -> bool:
        """Add a task unless the list has it, and return whether it was added."""
        task = task_in(f"- [ ] {text}", f"- [ ] {text}")
        is_new = task is not None and not self.has(task, since)
        if is_new:
            self.add(text)
        return is_new

    def add(self, text: str, status: str = " ", under: Sequence[str] = ()) -> None:
        """Add a task with the sub-bullets `under`. One with a due date goes to "Running Tasks"."""
        line = self._plugin.written(f"- [{status}] {text}")
        if task := task_in(line, line):
            section = "running_tasks" if task.due else "active_tasks"
            self._unsaved.setdefault(section, []).append("\n".join([line[2:], *under]))
            self._added.setdefault(self._title_words(task), []).append((task, None))

    def save(self) -> None:
        """Write the collected tasks to the draft, and create their sections if they are missing."""
        vocabulary = self._draft.snapshot.settings.vocabulary
        for kind, texts in self._unsaved.items():
            note = self._draft.open(self._draft.snapshot.layout.tasks, bundled("template")[TASKS])
            section = vocabulary.find(note, kind)
            if section is None:
                later = [
                    vocabulary.find(note, "active_tasks"),
                    *completed_sections(note, vocabulary),
                ]
                title = vocabulary.names(kind)[0]
                note, section = add_section(note, title, next(filter(None, later), None))
            self._draft.write(note.path, add_bullets(note, section, texts))
        self._unsaved = {}

    def _title_words(self, task: Task) -> str:
        return words(self._plugin.without_filter(task.title))

    def _listed_with_title(self, title: str) -> Iterator[tuple[Task, date | None]]:
        """Yield each listed task with this title, and the latest day it can have been finished."""
        for task in tasks_titled(self._note, title, self._plugin):
            # One filed under a week may have been finished as late as its Sunday.
            week = finished_on(self._note, task)
            yield task, task.completed or (week and week + timedelta(days=6))


def file_finished_tasks(draft: Draft) -> int:
    """Move each ticked task, with its sub-bullets, under its week, and return how many moved."""
    vocabulary = draft.snapshot.settings.vocabulary
    note = draft.open(draft.snapshot.layout.tasks)
    by_week: dict[date, list[str]] = {}
    finished = _tasks_to_file(note, vocabulary, draft.snapshot.layout.is_owners(note.path))
    for task, lines in finished:
        week = monday_of(task.completed or draft.snapshot.today)
        by_week.setdefault(week, []).extend(note.lines[number] for number in lines)
    splice = Splice(note.text)
    splice.remove_blocks(number for _, lines in finished for number in lines)
    note = Note(note.path, splice.text())
    for monday, moved in by_week.items():
        note = _file_under_week(note, vocabulary, monday, moved)
    draft.write(note.path, note.text)
    return len(finished)


def _tasks_to_file(note: Note, vocabulary: Vocabulary, is_owners: bool) -> list[tuple[Task, range]]:
    """Return each ticked top-level task that has no open sub-task, with its lines.

    Tasks in a section that the user added are left out. In a list that they kept before, so are
    those in no section, whose order and day are not ours to change.
    """
    open_lines = {task.line for task in open_tasks_in(note)}
    found = []
    for task in _unfiled_tasks(note, vocabulary):
        item = note.item_at(task.line)
        if not task.is_done or item is None or item.depth > 0:
            continue
        kinds = [vocabulary.kind_of(s) for s in note.sections_around(task.line) if s.level > 1]
        if (kinds or is_owners) and _WORKING_SECTIONS.isdisjoint(kinds):
            continue
        unindented = (n for n in item.lines[1:] if note.lines[n][:1].strip())
        lines = range(item.start, note.content_end(item.start, next(unindented, item.end)))
        if open_lines.isdisjoint(lines):
            found.append((task, lines))
    return found


def _unfiled_tasks(note: Note, vocabulary: Vocabulary) -> Iterator[Task]:
    """Yield the tasks that are outside the "Completed" sections."""
    filed = {number for section in completed_sections(note, vocabulary) for number in section.lines}
    return tasks_on(note, (number for number in range(len(note.lines)) if number not in filed))


def _file_under_week(note: Note, vocabulary: Vocabulary, monday: date, lines: list[str]) -> Note:
    """Return the note with these lines under the week's heading, which is added if absent."""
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
        note, section = add_section(note, f"Completed → Week of {monday}", next(older, None))
    return Note(note.path, append_lines(note, end_before_subsections(note, section), lines))


def add_task(draft: Draft, text: str, due: date | None = None, domain: str = "") -> str:
    """Add a typed task to the task list, and return a message."""
    snapshot = draft.snapshot
    line = f"- [ ] {escape_line(snapshot, text)}"
    typed = task_in(line, line)
    if typed is None or not typed.description:
        raise InputError("text-empty", "The task says nothing. Nothing was written.")
    if (typed.unread_due and not due) or (due and typed.due):
        message = Message("Give the task one due date, as ", Hint.DUE_OPTION, " YYYY-MM-DD.")
        raise InputError("bad-date", message)
    tag = domain_tag(domain_named(snapshot, domain).name) if domain else ""
    parts = (typed.description, tag, f"**due {due}**" if due else "", typed.fields)
    tasks = TaskList(draft)
    tasks.add(" ".join(filter(None, parts)))
    tasks.save()
    due = due or typed.due
    path = snapshot.layout.tasks
    return f"Added to {path}, due {due}." if due else f"Added to {path}."


def finish_task(draft: Draft, query: str) -> str:
    """Tick the one open task that `query` names by its words or its line number."""
    if reason := why_no_tasks(draft.snapshot):
        raise InputError("no-tasks", reason)
    return close_task(draft, _find_task(open_tasks(draft.snapshot), query))


def close_task(draft: Draft, task: Task, status: str = "x", day: date | None = None) -> str:
    """Tick a listed task and its copies, or with the status "-" cancel them. Return a message.

    The task is dated `day`, or else today. Ticking a repeating task adds its next occurrence.
    """
    if WITHHELD in task.title:
        path = draft.snapshot.layout.tasks
        message = f"That task comes from a private note. Tick it by hand in {path}."
        raise InputError("unknown-task", message)
    note = draft.open(draft.snapshot.layout.tasks)
    day = day or draft.snapshot.today
    task = next(tasks_on(note, [task.line]))  # with its secrets, by which its copies are found
    line = note.lines[task.line]
    plugin = draft.snapshot.layout.tasks_plugin
    fields = field_values(task) if status == "x" else {}
    title = draft.snapshot.redact(plugin.without_filter(task.title))
    reply = f"{'Done' if status == 'x' else 'Cancelled'}: {title}"
    lines = [plugin.closed(line, task, status, day)]
    if fields.get("onCompletion", "").lower() == "delete" and _can_delete(note, task):
        lines = []
        reply += ". It was removed from the list, as it asks"
    if "repeat" in fields:
        lines.insert(1 if plugin.repeats_below else 0, plugin.next_occurrence(line, task, day))
        reply += ". Its next occurrence was added."
    splice = Splice(note.text)
    if lines:
        splice.insert(task.line, lines[:-1])
        splice.set(task.line, lines[-1])
    else:
        splice.remove([task.line])
    draft.write(note.path, splice.text())
    close_task_copies(draft, task, status)
    return reply


def _can_delete(note: Note, task: Task) -> bool:
    """Return whether a task's line can go without stranding its sub-bullets or a link to it."""
    if task.line in note.block_ids.values():
        return False
    item = note.item_at(task.line)
    has_details = item and note.content_end(item.start, item.end) > task.line + 1
    return not has_details or "repeat" in field_values(task)


def sync_ticked_tasks(draft: Draft) -> None:
    """Carry a tick that was made by hand from the task list to the task's source note, or back."""
    note = draft.snapshot.note(draft.snapshot.layout.tasks)
    if note is None:
        return
    # From the bottom up, since closing a task may remove its line.
    for task in reversed(list(_unfiled_tasks(note, draft.snapshot.settings.vocabulary))):
        if not task.is_open:
            close_task_copies(draft, task, "x" if task.is_done else "-")
        elif "repeat" not in field_values(task):
            copies = [copy for _, copy in find_task_copies(draft.snapshot, task)]
            if copies and all(copy.is_done for copy in copies):
                close_task(draft, task, "x", copies[0].completed)


def _find_task(tasks: list[Task], query: str) -> Task:
    """Return the one task with this line number, else this title, else these words in its title."""
    key = words(query)
    found = [task for task in tasks if str(task.line + 1) == query.strip()]
    if not found and key:
        found = [task for task in tasks if words(task.title) == key]
    if not found and key and not key.isdigit():
        found = [task for task in tasks if f" {key}" in f" {words(task.title)}"]
    if len(found) == 1:
        return found[0]
    if found:
        options = "; ".join(f"{task.line + 1}: {task.title}" for task in found[:8])
        raise InputError("ambiguous-task", f"Several tasks fit. Give one's number. {options}")
    guess = did_you_mean(query, (task.title for task in tasks))
    hint = guess or Message(" ", Hint.LIST_TASKS, " shows them.")
    raise InputError("unknown-task", Message(f'No open task fits "{query}".', hint))
