"""Report what is due and what is owed, and file the finished tasks."""

from collections import Counter
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.tasks import file_finished_tasks, sync_ticked_tasks
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import counted, escape, plain, words
from contextos_vault.rituals.actions.carry_forward import carried_forward
from contextos_vault.rituals.days import DAY, nearest_working_day, short_weekday, sunday_of
from contextos_vault.rituals.deadlines import (
    Deadline,
    deadlines_between,
    is_same_thing,
    subject_terms,
    with_later_word,
)
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.vault.content.owed import OwedItem, owed_items
from contextos_vault.vault.content.tasks import why_no_tasks
from contextos_vault.vault.content.written_dates import date_reader
from contextos_vault.vault.facts import bare_value
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import WITHHELD

_LIMIT = 4  # in each list, so that the briefing stays one screen
_MAX_IN_JOURNAL = 50
_MAX_NOTES = 3
_NEW = 14 * DAY
_OLD_NOTE = 180 * DAY
_FOLLOWED = 60 * DAY  # for so long after a box is written, later notes are searched for its outcome
_BAD_DUE_TITLE = "Due date not understood (write it as YYYY-MM-DD)"


class _Entry(NamedTuple):
    """Holds the line for something that is due."""

    due: date
    line: str
    is_theirs: bool  # another person owes it
    is_doubtful: bool = False  # it may be done already


def file_tasks(run: Run) -> ActionResult:
    """Move the finished tasks to the task list's Completed section."""
    if not run.snapshot.exists(run.snapshot.layout.tasks):
        raise SkippedError(f"there is no {run.snapshot.layout.tasks}")
    if run.snapshot.is_private(run.snapshot.layout.tasks):
        raise SkippedError(f"{run.snapshot.layout.tasks} is private")
    sync_ticked_tasks(run.draft)
    filed = file_finished_tasks(run.draft)
    detail = f"{counted(filed, 'finished task')} filed under Completed"
    return ActionResult(detail, remarks=[f"{detail}."] if filed else [])


def report_tasks(run: Run) -> ActionResult:
    """Report what the owner must do or chase within a week, and what last week carries forward."""
    day = run.day
    items = _owed_items(run)
    entries = _entries(run, items, day + 7 * DAY)
    mine = [entry for entry in entries if not entry.is_theirs]
    undated = [item for item in items if not item.due and not item.has_unclear_date]
    undated.sort(key=lambda item: item.written or date.min, reverse=True)
    theirs = [entry for entry in entries if entry.is_theirs and entry.due != day]
    theirs.sort(key=lambda entry: (entry.is_doubtful, entry.due > day, abs(entry.due - day)))
    # The latest first: in a long list, what slipped last week matters more than last year.
    overdue = sorted((e for e in reversed(mine) if e.due < day), key=lambda e: e.is_doubtful)
    today = sorted((e for e in entries if e.due == day), key=lambda entry: entry.is_doubtful)
    parts = [
        _section("Due today", [entry.line for entry in today], 3 * _LIMIT),
        _section("Overdue", [entry.line for entry in overdue]),
        _section(
            "Owed to you",
            [*(e.line for e in theirs), *(_item_line(run, i) for i in undated if i.owed_by)],
        ),
        _section("Due within a week", [entry.line for entry in mine if entry.due > day]),
        _unclear_dates(run, items),
        *carried_forward(run),
        _undated(run, [item for item in undated if not item.owed_by]),
    ]
    if not any(part.lines for part in parts) and items:
        parts.append(_next_due(run, items))
    return ActionResult(counted(len(items), "open task"), parts)


def report_week_tasks(run: Run) -> ActionResult:
    """Report what is due by today, and what is due later this week."""
    day = run.day
    items = _owed_items(run)
    entries = _entries(run, items, sunday_of(day))
    parts = [
        _section("Today", [e.line for e in reversed(entries) if e.due <= day], 2 * _LIMIT),
        _section("Not today", [entry.line for entry in entries if entry.due > day], 2 * _LIMIT),
        _unclear_dates(run, items),
    ]
    if not any(part.lines for part in parts) and items:
        parts.append(_next_due(run, items))
    return ActionResult(counted(len(items), "open task"), parts)


def task_line(run: Run, task: Task) -> str:
    """Return a task's title and due date, with links that work from the day's journal."""
    snapshot = run.snapshot
    title = relocate_links(
        snapshot,
        task.title,
        snapshot.spelled(snapshot.layout.tasks),
        snapshot.layout.daily(run.day),
    )
    return f"{title} ({_describe_due(task.due, run.day)})" if task.due else title


def recent_owed_items(run: Run) -> list[OwedItem]:
    """Return the open checkboxes, less those of old notes that have no date with a year."""
    return owed_items(run.snapshot, run.day - _OLD_NOTE)


def _owed_items(run: Run) -> list[OwedItem]:
    """Return the open boxes, and add a notice if the list or some of its tasks cannot be shown."""
    snapshot = run.snapshot
    if reason := why_no_tasks(snapshot):
        if snapshot.exists(snapshot.layout.tasks):
            run.notices.append(reason)
        elif run.is_new_advice("task-list"):
            run.notices.append(Message("There is no task list. ", Hint.INIT, " adds one."))
    items = recent_owed_items(run)
    if count := sum(WITHHELD in item.text for item in items):
        run.notices.append(f"Withheld, being from private notes: {counted(count, 'open task')}.")
    return items


def _entries(run: Run, items: list[OwedItem], last: date) -> list[_Entry]:
    """Return the tasks and the other deadlines that are due by `last`, soonest first."""
    day = run.day
    dated = [(item.due, item) for item in items if item.due and item.due <= last]
    outcomes = _outcomes(run, dated)
    entries = []
    for due, item in dated:
        outcome = outcomes.get(item, "")
        line = outcome + _item_line(run, item)
        entries.append(_Entry(due, line, bool(item.owed_by), bool(outcome)))
    # Prose cannot be ticked, so a day that has passed is shown only until the next working day.
    first = nearest_working_day(run.snapshot, day, -DAY)
    for deadline in deadlines_between(run.snapshot, first, last):
        same_day = (subject_terms(item.text) for due, item in dated if due == deadline.due)
        is_a_task = any(is_same_thing(deadline.terms, terms) for terms in same_day)
        # A guess that it is done must not silence the reminder on the day itself.
        if not is_a_task and (not deadline.later or deadline.due == day):
            is_doubtful = bool(deadline.later) or deadline.due < day
            entries.append(_Entry(deadline.due, _deadline_line(run, deadline), False, is_doubtful))
    return sorted(entries, key=lambda entry: entry.due)


def _outcomes(run: Run, dated: list[tuple[date, OwedItem]]) -> dict[OwedItem, str]:
    """Return what later notes seem to say about overdue boxes, since people forget to tick them."""
    late = {
        item: Deadline(due, "", item.path, item.written, subject=plain(bare_value(item.text)))
        for due, item in dated
        if due < run.day and item.written and item.written >= run.day - _FOLLOWED
    }
    if not late:
        return {}
    checked = with_later_word(run.snapshot, date_reader(run.snapshot), list(late.values()))
    return {item: _outcome(run, deadline) for item, deadline in zip(late, checked, strict=True)}


def _item_line(run: Run, item: OwedItem) -> str:
    """Return an open box with who owes it, when and from where. Its links work from the journal."""
    snapshot = run.snapshot
    text = relocate_links(snapshot, item.text, item.path, snapshot.layout.daily(run.day))
    if words(item.owed_by) not in words(text):
        text = f"{escape(item.owed_by)}: {text}"
    details = [_describe_due(item.due, run.day)] if item.due else []
    if item.source != snapshot.spelled(snapshot.layout.tasks):
        details.append(f"from {_link(run, item.source)}")
    return f"{text} ({', '.join(details)})" if details else text


def _deadline_line(run: Run, deadline: Deadline) -> str:
    """Return a deadline with its day, its note, and what a later note seems to say about it."""
    is_past = deadline.due < run.day
    when = _describe_due(deadline.due, run.day)
    if is_past:
        when = f"was for {short_weekday(deadline.due)} {deadline.due}: done?"
    if not deadline.is_quote:
        return f"Deadline of {run.link_to(deadline.path, label=deadline.text)} ({when})"
    source = f"{'unfiled, ' if deadline.is_unfiled else ''}from {_link(run, deadline.path)}"
    line = f"“{escape(deadline.text)}” ({when}{' ' if is_past else ', '}{source})"
    return _outcome(run, deadline) + line


def _outcome(run: Run, deadline: Deadline) -> str:
    """Return the words that open a line if a later note seems to finish or move its deadline."""
    if not deadline.later:
        return ""
    outcome = f"moved to {deadline.moved_to}" if deadline.moved_to else "done"
    return f"Perhaps {outcome}, see {_link(run, deadline.later)}: "


def _link(run: Run, path: str) -> str:
    """Return a link to a note. One such as `_context` is called by its folder."""
    folder, _, name = path.rpartition("/")
    return run.link_to(path, label=folder.rpartition("/")[2] if name.startswith("_") else "")


def _section(title: str, texts: list[str], limit: int = _LIMIT) -> OutputSection:
    """Return a list whose texts past `limit` are folded away in the journal."""
    part = OutputSection.listing(title, texts, limit, ", in the journal")
    if len(part.lines) == len(texts):
        return part
    rest = OutputSection.listing("", texts[limit:], _MAX_IN_JOURNAL)
    return replace(part, overflow=rest.lines)


def _unclear_dates(run: Run, items: list[OwedItem]) -> OutputSection:
    return _section(_BAD_DUE_TITLE, [_item_line(run, i) for i in items if i.has_unclear_date])


def _undated(run: Run, items: list[OwedItem]) -> OutputSection:
    """Return the new boxes that have no date, and count the others. The journals' roll over."""
    snapshot = run.snapshot
    lines = []
    older = []
    for item in items:
        if not item.written or item.written < run.day - _NEW:
            older.append(item)
        elif snapshot.kind(item.path) is not Kind.DAILY:
            lines.append(_item_line(run, item))
    # The rest never change from day to day, so they are named once a week.
    is_start_of_week = nearest_working_day(snapshot, run.day, -DAY) < monday_of(run.day)
    if is_start_of_week and len(older) <= _LIMIT:
        lines += [_item_line(run, item) for item in older]
    elif is_start_of_week:
        others = Counter(item.path for item in older)
        notes = ", ".join(_link(run, path) for path, _ in others.most_common(_MAX_NOTES))
        more = " and other notes" if len(others) > _MAX_NOTES else ""
        lines.append(f"{len(older):,} open boxes in {notes}{more}")
    return _section("No date", lines)


def _next_due(run: Run, items: list[OwedItem]) -> OutputSection:
    line = f"- {len(items)} open, none due soon."
    if items[0].due:
        line += f" Next: {_item_line(run, items[0])}"
    return OutputSection("Tasks", [line])


def _describe_due(due: date, day: date) -> str:
    if due < day:
        return f"due {due}, {counted((day - due).days, 'day')} late"
    return "today" if due == day else f"{short_weekday(due)} {due}"
