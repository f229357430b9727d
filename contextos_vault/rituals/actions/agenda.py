"""The calendar of a day or a week, and a prepared note for each of the day's meetings."""

from contextos_vault.editing.meetings import start_note
from contextos_vault.markdown.text import counted, escape
from contextos_vault.rituals.background import write_background
from contextos_vault.rituals.days import short_name, sunday_of
from contextos_vault.rituals.events import event_text, events_between, warnings_on
from contextos_vault.rituals.run import Done, Part, Run, SkippedError

_FIRST = "Meetings to look at first"
_REST = "Meetings"
_LIMIT = 12


def calendar(run: Run) -> Done:
    """Those with a warning come first."""
    events = events_between(run, run.day, run.day)
    first, rest = [], []
    for event in events:
        line = f"{event.times(run.day)} {event_text(run, event)}"
        if warnings := warnings_on(run, event, events):
            first.append(f"{line}: {', '.join(warnings)}")
        else:
            rest.append(line)
    lines = [*first, *rest] or ["None today."]
    return Done(
        counted(len(events), "event"), [Part.listing(_REST, lines, _LIMIT, " in your calendar")]
    )


def meeting_notes(run: Run) -> Done:
    """A note that exists is left as it is."""
    events = [e for e in events_between(run, run.day, run.day) if e.meeting and e.day == run.day]
    if not events:
        raise SkippedError("no meetings today")
    new = [event.meeting for event in events if event.meeting and not event.note]
    for meeting in new:
        write_background(run, start_note(run.draft, meeting))
    detail = f"{counted(len(new), 'note')} prepared, {len(events) - len(new)} there already"
    return Done(detail, calendar(run).parts if _REST in run.parts else ())


def week_calendar(run: Run) -> Done:
    events = events_between(run, run.day, sunday_of(run.day))
    first, by_day = [], dict[str, list[str]]()
    for event in events:
        day = max(event.day, run.day)
        start = event.times(day).partition("–")[0] if event.day == day else "from earlier:"
        if warnings := warnings_on(run, event, events):
            first.append(
                f"{short_name(day)} {start} {event_text(run, event)}: {', '.join(warnings)}"
            )
        else:
            by_day.setdefault(short_name(day), []).append(f"{start} {escape(event.item.title)}")
    rest = [f"- {day}: {'; '.join(texts)}" for day, texts in by_day.items()]
    parts = [
        Part.listing(_FIRST, first, 2 * _LIMIT, " in your calendar"),
        Part(_REST, rest if events else ["- None this week."]),
    ]
    return Done(counted(len(events), "event"), parts)
