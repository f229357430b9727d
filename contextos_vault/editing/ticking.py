"""Adding a task by hand, and ticking one off."""

import re
from datetime import date, timedelta

from contextos_vault.editing.copies import settle_task_copies, task_copies
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_line
from contextos_vault.editing.tasks import TaskList
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import WEEKDAYS, first_iso_date
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import prefix_of, without_block_id, words
from contextos_vault.vault.content.domains import domain_named
from contextos_vault.vault.content.tasks import (
    completed_sections,
    open_tasks,
    tasks_on,
    why_no_tasks,
)
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.privacy import WITHHELD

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
    note = draft.snapshot.shareable(TASKS)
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
