"""The task list: what is due, and filing what is finished."""

from collections.abc import Mapping
from datetime import date

from contextos_vault.editing.links import relocated
from contextos_vault.editing.tasks import file_finished_tasks, settle_ticked_tasks
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.days import DAY, short_name, sunday_of
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.vault.content.tasks import open_tasks, why_no_tasks
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.privacy import WITHHELD

_LIMIT = 4  # in each list, so that the briefing stays one screen
_UNREAD = "Due date not understood (write it as YYYY-MM-DD)"


def file_tasks(run: Run) -> Done:
    if not run.snapshot.exists(TASKS):
        raise SkippedError(f"there is no {TASKS}")
    if run.snapshot.is_private(TASKS):
        raise SkippedError(f"{TASKS} is private")
    settle_ticked_tasks(run.draft)
    filed = file_finished_tasks(run.draft)
    said = f"{counted(filed, 'finished task')} filed under Completed"
    return Done(said, remarks=[f"{said}."] if filed else [])


def tasks(run: Run) -> Done:
    found, day = _open_tasks(run), run.day
    groups = {
        # The latest first: in a long list, what slipped last week matters more than last year.
        "Overdue": [task for task in reversed(found) if task.due and task.due < day],
        "Due within a week": [t for t in found if t.due and day <= t.due <= day + 7 * DAY],
    }
    return _listed(run, found, groups, _LIMIT)


def week_tasks(run: Run) -> Done:
    found, day = _open_tasks(run), run.day
    groups = {
        "Today": [task for task in reversed(found) if task.due and task.due <= day],
        "Not today": [task for task in found if task.due and day < task.due <= sunday_of(day)],
    }
    return _listed(run, found, groups, 2 * _LIMIT)


def task_line(run: Run, task: Task) -> str:
    snapshot = run.snapshot
    title = relocated(snapshot, task.title, snapshot.spelled(TASKS), snapshot.layout.daily(run.day))
    return f"{title} ({_when(task.due, run.day)})" if task.due else title


def _open_tasks(run: Run) -> list[Task]:
    if reason := why_no_tasks(run.snapshot):
        run.notices.append(reason)
        raise SkippedError(reason)
    found = open_tasks(run.snapshot)
    if count := sum(WITHHELD in task.title for task in found):
        run.notices.append(f"Withheld, being from private notes: {counted(count, 'open task')}.")
    return found


def _listed(run: Run, found: list[Task], groups: Mapping[str, list[Task]], limit: int) -> Done:
    groups = {**groups, _UNREAD: [task for task in found if task.unread_due]}
    where = f" in {run.link_to(TASKS)}"
    parts = [
        Part.listing(title, [task_line(run, task) for task in group], limit, where)
        for title, group in groups.items()
    ]
    if found and not any(groups.values()):
        soonest = found[0]
        line = f"- {len(found)} open{where}, none due soon."
        parts.append(
            Part("Tasks", [f"{line} Next: {task_line(run, soonest)}" if soonest.due else line])
        )
    return Done(counted(len(found), "open task"), parts)


def _when(due: date, day: date) -> str:
    if due < day:
        return f"due {due}, {counted((day - due).days, 'day')} late"
    return "today" if due == day else f"{short_name(due)} {due}"
