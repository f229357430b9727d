"""Look back on a working session or a day, and ahead to the next working day."""

from contextlib import suppress

from contextos_vault.editing.distill.run import distill
from contextos_vault.markdown.text import clipped, counted, escape
from contextos_vault.rituals.actions.tasks import task_line
from contextos_vault.rituals.days import (
    DAY,
    decisions_between,
    domains_touched,
    finished_between,
    nearest_working_day,
    short_weekday,
)
from contextos_vault.rituals.events import events_between
from contextos_vault.rituals.propagate import summarize_distillation
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.rituals.signals import unwrapped_chats
from contextos_vault.vault.content.meetings import public_meetings, written_lines
from contextos_vault.vault.content.tasks import open_tasks

_LIMIT = 6
_PRIORITIES = 3


def distill_touched_domains(run: Run) -> ActionResult:
    """Distill the domains that the day's notes are about, without waiting for the week's end."""
    touched = domains_touched(run)
    if not touched:
        raise SkippedError("nothing written that day names a domain")
    names = ", ".join(domain.name for domain in touched)
    changes = summarize_distillation(distill(run.draft, touched))
    return ActionResult(
        names, remarks=[f"Domains touched: {names}.", *(f"- {change}" for change in changes)]
    )


def report_day(run: Run) -> ActionResult:
    """Report the day's finished tasks, its decisions, and its meetings that have no notes yet."""
    snapshot = run.snapshot
    day = run.day
    finished = [title for _, title in finished_between(run, day, day)]
    decided = decisions_between(run, day, day)
    meeting_notes = [meeting.note for meeting in public_meetings(snapshot, day, day)]
    empty = [run.link_to(note.path) for note in meeting_notes if not written_lines(snapshot, note)]
    parts = [
        OutputSection.listing("Finished", finished, _LIMIT),
        OutputSection.listing("Decided", decided, _LIMIT),
        OutputSection.listing("Meetings with no notes yet", empty, _LIMIT),
    ]
    return ActionResult(
        f"{counted(len(finished), 'task')}, {counted(len(decided), 'decision')}", parts
    )


def report_unwrapped_chats(run: Run) -> ActionResult:
    """Report the day's assistant chats that no session has wrapped up."""
    if run.invocation.late:
        raise SkippedError("the briefing catches up on them")
    chats = unwrapped_chats(run, run.day)
    if chats is None:
        raise SkippedError("no assistant chats were read")
    texts = [f"“{escape(clipped(chat.title, 70))}” ({chat.details['tool']})" for chat in chats]
    return ActionResult(
        counted(len(chats), "chat"), [OutputSection.listing("Chats not wrapped", texts, _LIMIT)]
    )


def report_tomorrow(run: Run) -> ActionResult:
    """Report the most pressing tasks, and the first meeting of the next working day."""
    if run.invocation.late:
        raise SkippedError("that day has come")
    day = nearest_working_day(run.snapshot, run.day, DAY)
    dated = [(task.due, task) for task in open_tasks(run.snapshot) if task.due]
    # Tasks that are due by that day come first. In each group, the nearest due date leads.
    dated.sort(key=lambda pair: (pair[0] > day, abs(pair[0] - day)))
    lines = [f"- {task_line(run, task)}" for _, task in dated[:_PRIORITIES]]
    with suppress(SkippedError):
        meetings = [event.meeting for event in events_between(run, day, day) if event.meeting]
        if meetings:
            first = meetings[0]
            count = counted(len(meetings), "meeting")
            lines.append(f"- {count}, from {first.time} ({escape(first.title)})")
    return ActionResult(str(day), [OutputSection(f"Next, on {short_weekday(day)} {day}", lines)])
