"""The actions of a morning, other than those about meetings."""

from datetime import date, timedelta

from contextos_vault.edits.journals import open_daily
from contextos_vault.edits.sections import put_generated, with_heading
from contextos_vault.edits.tasks import file_finished_tasks
from contextos_vault.notes.dates import WEEKDAYS
from contextos_vault.notes.note import Note
from contextos_vault.notes.tasks import Task
from contextos_vault.notes.text import counted, words
from contextos_vault.rituals import rollover
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.health import DomainHealth, domain_health
from contextos_vault.vault.journals import find_gaps
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.task_list import open_tasks, why_no_tasks

_BRIEFING = "Daily Briefing"
_MAX_TASKS = 12  # in each list, so that the briefing stays one screen


def file_tasks(run: Run) -> str:
    if not run.draft.snapshot.exists(TASKS):
        raise SkippedError(f"there is no {TASKS}")
    if run.draft.snapshot.is_private(TASKS):
        raise SkippedError(f"{TASKS} is private")
    filed = file_finished_tasks(run.draft)
    said = f"{counted(filed, 'finished task')} filed under Completed"
    run.remarks += [f"{said}."] if filed else []
    return said


def alarms(run: Run) -> str:
    snapshot = run.draft.snapshot
    gaps = find_gaps(snapshot, ignore_today=True)
    lines = []
    if stale := [f"{d.name} ({d.age})" for d in domain_health(snapshot) if d.stale]:
        lines.append(f"- Stale: {', '.join(stale)}.")
    if gaps.journal_alarm:
        lines.append(f"- {gaps.journal_alarm}")
    if gaps.week_alarm:
        lines.append(f"- {gaps.week_alarm} Run `vault distill`.")
    run.parts["Alarms"] = lines
    return counted(len(lines), "alarm")


def tasks(run: Run) -> str:
    snapshot = run.draft.snapshot
    if reason := why_no_tasks(snapshot):
        run.notices.append(reason)
        raise SkippedError(reason)
    today, found = snapshot.today, open_tasks(snapshot)
    horizon = today + timedelta(days=6)
    groups = {
        "Overdue": [task for task in found if task.due and task.due < today],
        "Due within a week": [task for task in found if task.due and today <= task.due <= horizon],
        "Due date not understood (write it as YYYY-MM-DD)": [t for t in found if t.unread_due],
    }
    for title, group in groups.items():
        lines = [_task_line(snapshot, task) for task in group[:_MAX_TASKS]]
        more = len(group) - len(lines)
        run.parts[title] = [*lines, f"- and {more} more"] if more else lines
    shown = {task for group in groups.values() for task in group}
    rest = [task for task in found if task not in shown]
    if rest:
        link = snapshot.resolver.link_to(snapshot.spelled(TASKS))
        line, soonest = f"- {len(rest)} open in {link}.", rest[0]
        line += (
            f" The next is due {soonest.due}: {_title(snapshot, soonest)}" if soonest.due else ""
        )
        run.parts["Other tasks"] = [line]
    return counted(len(found), "open task")


def domain_lines(run: Run) -> str:
    health = domain_health(run.draft.snapshot)
    if not health:
        raise SkippedError("the vault has no domains")
    run.parts["Domains"] = [f"- {domain.name}: {_state(domain)}" for domain in health]
    return counted(len(health), "domain")


def journal(run: Run) -> str:
    """Write what the earlier steps produced into today's journal, around the person's own text."""
    snapshot = run.draft.snapshot
    note = open_daily(run.draft, snapshot.today)
    rollover_section = snapshot.settings.vocabulary.find(note, "rollover")
    apart = rollover.TITLE if rollover_section and run.parts.get(rollover.TITLE) else ""
    if apart:
        note = Note(note.path, put_generated(note, rollover_section, "rollover", run.parts[apart]))
    section = next((s for s in note.sections if words(s.title).startswith(words(_BRIEFING))), None)
    if section is None:
        title = f"{_BRIEFING} – {WEEKDAYS[snapshot.today.weekday()]}"
        vocabulary = snapshot.settings.vocabulary
        later = (s for s in note.sections if s.level == 2 and vocabulary.kind_of(s) != "rollover")
        note, section = with_heading(note, title, next(later, None))
    run.draft.write(note.path, put_generated(note, section, "briefing", run.lines(without=apart)))
    return note.path


def _title(snapshot: Snapshot, task: Task) -> str:
    return rollover.for_today(snapshot, task.title, snapshot.spelled(TASKS))


def _task_line(snapshot: Snapshot, task: Task) -> str:
    when = _when(task.due, snapshot.today) if task.due else ""
    return f"- {_title(snapshot, task)} {when}".rstrip()


def _when(due: date, today: date) -> str:
    if due < today:
        return f"(due {due}, {counted((today - due).days, 'day')} late)"
    return "(today)" if due == today else f"({WEEKDAYS[due.weekday()]} {due})"


def _state(domain: DomainHealth) -> str:
    if domain.problem:
        return domain.problem
    parts = [domain.age]
    if domain.unreviewed:
        parts.append(f"{counted(domain.unreviewed, 'passage')} to review")
    if domain.confirms:
        parts.append(f"{domain.confirms} to confirm")
    return ", ".join(parts)
