"""The actions of a morning, other than those about meetings."""

from datetime import date, timedelta

from contextos_vault.edits.journals import open_daily
from contextos_vault.edits.links import relocated
from contextos_vault.edits.sections import put_generated, with_heading
from contextos_vault.edits.tasks import file_finished_tasks
from contextos_vault.notes.dates import WEEKDAYS
from contextos_vault.notes.note import Note
from contextos_vault.notes.tags import without_tags
from contextos_vault.notes.tasks import Task
from contextos_vault.notes.text import counted, without_block_id, without_prefix, words
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.health import DomainHealth, domain_health
from contextos_vault.vault.journals import by_day, find_gaps
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.task_list import open_tasks, why_no_tasks
from contextos_vault.vault.templates import template_lines

_ROLLOVER = "Rollover"
_BRIEFING = "Daily Briefing"
_MAX_TASKS = 12  # in each list, so that the briefing stays one screen


def file_tasks(run: Run) -> str:
    if not run.draft.snapshot.exists(TASKS):
        raise SkippedError(f"there is no {TASKS}")
    return f"{counted(file_finished_tasks(run.draft), 'finished task')} filed"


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


def rollover(run: Run) -> str:
    """What the last journal left for the next day: its End of Day and its unticked boxes."""
    snapshot = run.draft.snapshot
    earlier = [path for day, path in by_day(snapshot, Kind.DAILY).items() if day < snapshot.today]
    if not earlier:
        raise SkippedError("there is no earlier journal")
    note = snapshot.shareable(earlier[-1])
    if note is None:
        run.notices.append("The last journal is private or unreadable, so nothing rolls over.")
        raise SkippedError("the last journal is private or unreadable")
    listed = {words(task.title) for task in open_tasks(snapshot)}
    texts = [
        text for text in dict.fromkeys(_left_over(snapshot, note)) if words(text) not in listed
    ]
    lines = [f"- {_for_today(snapshot, text, note.path)}" for text in texts]
    if lines:
        run.parts[_ROLLOVER] = [f"From {snapshot.resolver.link_to(note.path)}:", *lines]
    return counted(len(lines), "item")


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
        run.parts[title] = lines + [f"- and {len(group) - len(lines)} more"] * (
            len(group) > len(lines)
        )
    shown = {task for group in groups.values() for task in group}
    rest = [task for task in found if task not in shown]
    if rest:
        link = snapshot.resolver.link_to(snapshot.spelled(TASKS))
        soonest = (
            f" The next is due {rest[0].due}: {_title(snapshot, rest[0])}" if rest[0].due else ""
        )
        run.parts["Other tasks"] = [f"- {len(rest)} open in {link}.{soonest}"]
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
    apart = _ROLLOVER if rollover_section and _ROLLOVER in run.parts else ""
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


def _left_over(snapshot: Snapshot, note: Note) -> list[str]:
    section = snapshot.settings.vocabulary.find(note, "end_of_day")
    hints, generated = template_lines(snapshot, "Daily-Journal"), generated_lines(note)
    tasks = {task.line: task for task in note.tasks}
    texts = []
    for block in note.top_blocks:
        lines = [
            n for n in block.lines if n not in generated and note.lines[n].strip() not in hints
        ]
        if block.start not in tasks and section and block.start in section.lines:
            said = (
                without_prefix(note.lines[n])
                for n in lines
                if note.visible[n].strip() and n not in tasks
            )
            if block.kind in ("item", "paragraph") and (
                text := " ".join(map(without_block_id, said))
            ):
                texts.append(text)
        texts += [tasks[n].title for n in lines if n in tasks and tasks[n].is_open]
    return texts


def _for_today(snapshot: Snapshot, text: str, source: str) -> str:
    return relocated(snapshot, without_tags(text), source, snapshot.layout.daily(snapshot.today))


def _title(snapshot: Snapshot, task: Task) -> str:
    return _for_today(snapshot, task.title, snapshot.spelled(TASKS))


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
    if doubts := domain.confirms - bool(domain.unreviewed):
        parts.append(f"{doubts} to confirm")
    return ", ".join(parts)
