"""Looking back on a working session or a day."""

from contextlib import suppress

from contextos_vault.editing.distill.run import distill
from contextos_vault.markdown.text import clipped, counted, escape
from contextos_vault.rituals.actions.tasks import task_line
from contextos_vault.rituals.activity import decisions_between, domains_touched, finished_between
from contextos_vault.rituals.chats import unwrapped_chats
from contextos_vault.rituals.days import DAY, short_name, working_day
from contextos_vault.rituals.events import events_between
from contextos_vault.rituals.propagate import deeds_in
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.vault.content.meetings import public_meetings, written_lines
from contextos_vault.vault.content.tasks import open_tasks

_LIMIT = 6
_PRIORITIES = 3


def carry(run: Run) -> Done:
    """Bring the domains that the day has touched up to date, without waiting for Friday."""
    touched = domains_touched(run)
    if not touched:
        raise SkippedError("nothing written that day names a domain")
    names = ", ".join(domain.name for domain in touched)
    deeds = deeds_in(distill(run.draft, touched))
    return Done(names, remarks=[f"Domains touched: {names}.", *(f"- {deed}" for deed in deeds)])


def day_done(run: Run) -> Done:
    snapshot, day = run.snapshot, run.day
    finished = [title for _, title in finished_between(run, day, day)]
    decided = decisions_between(run, day, day)
    held = [h.note for h in public_meetings(snapshot, day, day)]
    empty = [run.link_to(note.path) for note in held if not written_lines(snapshot, note)]
    parts = [
        Part.listing("Finished", finished, _LIMIT),
        Part.listing("Decided", decided, _LIMIT),
        Part.listing("Meetings with no notes yet", empty, _LIMIT),
    ]
    return Done(f"{counted(len(finished), 'task')}, {counted(len(decided), 'decision')}", parts)


def unwrapped(run: Run) -> Done:
    if run.scene.late:
        raise SkippedError("the briefing catches up on them")
    chats = unwrapped_chats(run, run.day)
    if chats is None:
        raise SkippedError("no assistant chats were read")
    texts = [f"“{escape(clipped(chat.title, 70))}” ({chat.details['tool']})" for chat in chats]
    return Done(counted(len(chats), "chat"), [Part.listing("Chats not wrapped", texts, _LIMIT)])


def tomorrow(run: Run) -> Done:
    """The tasks that press most, and how the next working day begins."""
    if run.scene.late:
        raise SkippedError("that day has come")
    day = working_day(run.snapshot, run.day, DAY)
    dated = [(task.due, task) for task in open_tasks(run.snapshot) if task.due]
    # Due by then before due later, and among the late ones the most recent.
    dated.sort(key=lambda pair: (pair[0] > day, abs(pair[0] - day)))
    lines = [f"- {task_line(run, task)}" for _, task in dated[:_PRIORITIES]]
    with suppress(SkippedError):
        meetings = [event.meeting for event in events_between(run, day, day) if event.meeting]
        for first in meetings[:1]:
            count = counted(len(meetings), "meeting")
            lines.append(f"- {count}, from {first.time} ({escape(first.title)})")
    return Done(str(day), [Part(f"Next, on {short_name(day)} {day}", lines)])
