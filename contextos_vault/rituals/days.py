"""Count working days, and look up what was written, decided and finished on a range of days."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from contextos_vault.editing.links import relocate_links
from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.rituals.propagate import domains_among
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.items import Item, ItemKind, ItemReader
from contextos_vault.vault.content.journals import notes_by_day
from contextos_vault.vault.content.meetings import public_meetings
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.tasks import finished_on
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

DAY = timedelta(days=1)
_LONGEST_ABSENCE = timedelta(days=30)
_EXCERPT = 110


def nearest_working_day(snapshot: Snapshot, day: date, step: timedelta) -> date:
    """Return the working day after `day` if `step` is `DAY`, or before it if `step` is `-DAY`."""
    around = (day + step * n for n in range(1, 8))
    return next((d for d in around if d.weekday() in snapshot.settings.working_days), day + step)


def last_journal_before(snapshot: Snapshot, day: date) -> date | None:
    """Return the date of the latest daily journal before `day`, if there is one."""
    return max((other for other in notes_by_day(snapshot, Kind.DAILY) if other < day), default=None)


def last_active_day(snapshot: Snapshot, day: date) -> date:
    """Return the previous working day, or the day of the last journal if that is earlier.

    After a long absence, the result is at most 30 days before `day`.
    """
    usual = nearest_working_day(snapshot, day, -DAY)
    return max(min(usual, last_journal_before(snapshot, day) or usual), day - _LONGEST_ABSENCE)


def sunday_of(day: date) -> date:
    """Return the Sunday that ends the week of `day`."""
    return monday_of(day) + 6 * DAY


def short_weekday(day: date) -> str:
    """Return the weekday in three letters, such as "Mon"."""
    return WEEKDAYS[day.weekday()][:3]


def date_part(moment: date) -> date:
    """Return the date of a value that may be a date or a datetime."""
    return moment.date() if isinstance(moment, datetime) else moment


def journals_between(snapshot: Snapshot, since: date, until: date) -> list[tuple[date, PublicNote]]:
    """Return each public daily journal in the range with its day, oldest first."""
    days = (
        (day, p) for day, p in notes_by_day(snapshot, Kind.DAILY).items() if since <= day <= until
    )
    return [(day, note) for day, path in days if (note := snapshot.note(path))]


def notes_between(snapshot: Snapshot, since: date, until: date) -> list[tuple[date, PublicNote]]:
    """Return each public journal and meeting note in the range with its day, oldest first."""
    meetings = [
        (meeting.day, note)
        for meeting in public_meetings(snapshot, since, until)
        if (note := snapshot.note(meeting.note.path))
    ]
    return sorted([*meetings, *journals_between(snapshot, since, until)], key=lambda pair: pair[0])


def template_lines(snapshot: Snapshot, note: Note) -> set[int]:
    """Return the lines of a journal or meeting note that a template or the toolkit wrote."""
    is_meeting = snapshot.kind(note.path) is Kind.MEETING
    return unwritten_lines(snapshot, note, "Meeting-Note" if is_meeting else "Daily-Journal")


def items_between(snapshot: Snapshot, since: date, until: date) -> Iterator[Item]:
    """Yield each item that was written in a journal or meeting note in the range."""
    vocabulary = snapshot.settings.vocabulary
    for day, note in notes_between(snapshot, since, until):
        yield from ItemReader(note, day, vocabulary, template_lines(snapshot, note)).items()


def domains_touched(run: Run) -> list[Domain]:
    """Return the domains that the day's notes, or the run's input, are about."""
    router = Router(run.snapshot)
    routes = (router.route(i.note, i.lines) for i in items_between(run.snapshot, run.day, run.day))
    return domains_among(run.snapshot, router.named_in(run.record.input).union(*routes))


def decisions_between(run: Run, since: date, until: date) -> list[str]:
    """Return an excerpt of each decision in the range, with a link to its note."""
    decisions = []
    for item in items_between(run.snapshot, since, until):
        if item.kind is ItemKind.DECISION:
            text = run.excerpt(without_tags(item.text).replace(" [confirm]", ""), _EXCERPT)
            # The mark is added after clipping, so that a long decision does not lose it.
            if item.imported or "[confirm]" in item.text:
                text += " [confirm]"
            decisions.append(f"{text} ({run.link_to(item.note.path)})")
    return decisions


def finished_between(run: Run, since: date, until: date) -> list[tuple[date, str]]:
    """Return the day and title of each task that was finished in the range.

    A task ticked with no date counts for today. Once it is filed under a week, it counts for that
    Monday, and is left out of a range of one day.
    """
    snapshot = run.snapshot
    note = snapshot.note(snapshot.layout.tasks) or Note(snapshot.layout.tasks, "")
    days = ((finished_on(note, t) or snapshot.today, t) for t in note.tasks if t.is_done)
    journal = snapshot.layout.daily(run.day)
    return [
        (day, relocate_links(snapshot, task.title, note.path, journal))
        for day, task in days
        if since <= day <= until
        and (since < until or task.completed or not finished_on(note, task))
    ]
