"""Report the tasks that are due, and file the finished ones."""

from collections.abc import Mapping
from datetime import date

from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.tasks import file_finished_tasks, sync_ticked_tasks
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.days import DAY, short_weekday, sunday_of
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.vault.content.tasks import open_tasks, why_no_tasks
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.privacy import WITHHELD

_LIMIT = 4  # in each list, so that the briefing stays one screen
_BAD_DUE_TITLE = "Due date not understood (write it as YYYY-MM-DD)"


def file_tasks(run: Run) -> ActionResult:
    """Move the finished tasks to the task list's Completed section."""
    if not run.snapshot.exists(TASKS):
        raise SkippedError(f"there is no {TASKS}")
    if run.snapshot.is_private(TASKS):
        raise SkippedError(f"{TASKS} is private")
    sync_ticked_tasks(run.draft)
    filed = file_finished_tasks(run.draft)
    detail = f"{counted(filed, 'finished task')} filed under Completed"
    return ActionResult(detail, remarks=[f"{detail}."] if filed else [])


def report_tasks(run: Run) -> ActionResult:
    """Report the tasks that are overdue or due within a week."""
    tasks = _open_tasks(run)
    day = run.day
    groups = {
        # The latest first: in a long list, what slipped last week matters more than last year.
        "Overdue": [task for task in reversed(tasks) if task.due and task.due < day],
        "Due within a week": [t for t in tasks if t.due and day <= t.due <= day + 7 * DAY],
    }
    return _report_groups(run, tasks, groups, _LIMIT)


def report_week_tasks(run: Run) -> ActionResult:
    """Report the tasks that are due by today, and those due later this week."""
    tasks = _open_tasks(run)
    day = run.day
    groups = {
        "Today": [task for task in reversed(tasks) if task.due and task.due <= day],
        "Not today": [task for task in tasks if task.due and day < task.due <= sunday_of(day)],
    }
    return _report_groups(run, tasks, groups, 2 * _LIMIT)


def task_line(run: Run, task: Task) -> str:
    """Return a task's title and due date, with links that work from the day's journal."""
    snapshot = run.snapshot
    title = relocate_links(
        snapshot, task.title, snapshot.spelled(TASKS), snapshot.layout.daily(run.day)
    )
    return f"{title} ({_describe_due(task.due, run.day)})" if task.due else title


def _open_tasks(run: Run) -> list[Task]:
    """Return the open tasks, and add a notice if the list or some of its tasks cannot be shown."""
    if reason := why_no_tasks(run.snapshot):
        run.notices.append(reason)
        raise SkippedError(reason)
    tasks = open_tasks(run.snapshot)
    if count := sum(WITHHELD in task.title for task in tasks):
        run.notices.append(f"Withheld, being from private notes: {counted(count, 'open task')}.")
    return tasks


def _report_groups(
    run: Run, tasks: list[Task], groups: Mapping[str, list[Task]], limit: int
) -> ActionResult:
    """Return a section for each group, or one line on the open tasks if all groups are empty."""
    groups = {**groups, _BAD_DUE_TITLE: [task for task in tasks if task.unread_due]}
    where = f" in {run.link_to(TASKS)}"
    parts = [
        OutputSection.listing(title, [task_line(run, task) for task in group], limit, where)
        for title, group in groups.items()
    ]
    if tasks and not any(groups.values()):
        soonest = tasks[0]
        line = f"- {len(tasks)} open{where}, none due soon."
        parts.append(
            OutputSection(
                "Tasks", [f"{line} Next: {task_line(run, soonest)}" if soonest.due else line]
            )
        )
    return ActionResult(counted(len(tasks), "open task"), parts)


def _describe_due(due: date, day: date) -> str:
    if due < day:
        return f"due {due}, {counted((day - due).days, 'day')} late"
    return "today" if due == day else f"{short_weekday(due)} {due}"
