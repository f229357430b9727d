"""What was written and finished on some days."""

from collections.abc import Iterator
from datetime import date

from contextos_vault.editing.links import relocated
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.rituals.propagate import domains_among
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.items import Item, ItemKind, ItemReader
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.content.meetings import public_meetings
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.tasks import finished_on
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

_EXCERPT = 110


def journals_between(snapshot: Snapshot, since: date, until: date) -> list[tuple[date, PublicNote]]:
    days = ((day, p) for day, p in by_day(snapshot, Kind.DAILY).items() if since <= day <= until)
    return [(day, note) for day, path in days if (note := snapshot.note(path))]


def notes_between(snapshot: Snapshot, since: date, until: date) -> list[tuple[date, PublicNote]]:
    """The journals and meeting notes, oldest first."""
    held = [
        (h.day, note)
        for h in public_meetings(snapshot, since, until)
        if (note := snapshot.note(h.note.path))
    ]
    return sorted([*held, *journals_between(snapshot, since, until)], key=lambda pair: pair[0])


def unwritten(snapshot: Snapshot, note: Note) -> set[int]:
    is_meeting = snapshot.kind(note.path) is Kind.MEETING
    return unwritten_lines(snapshot, note, "Meeting-Note" if is_meeting else "Daily-Journal")


def items_between(snapshot: Snapshot, since: date, until: date) -> Iterator[Item]:
    vocabulary = snapshot.settings.vocabulary
    for day, note in notes_between(snapshot, since, until):
        yield from ItemReader(note, day, vocabulary, unwritten(snapshot, note)).items()


def domains_touched(run: Run) -> list[Domain]:
    """Those that the day's notes, or the run's input, are about."""
    router = Router(run.snapshot)
    routes = (router.route(i.note, i.lines) for i in items_between(run.snapshot, run.day, run.day))
    return domains_among(run.snapshot, router.named_in(run.record.input).union(*routes))


def decisions_between(run: Run, since: date, until: date) -> list[str]:
    items = (i for i in items_between(run.snapshot, since, until) if i.kind is ItemKind.DECISION)
    # Cut short, it must not lose the mark that says it is unverified.
    return [
        run.excerpt(without_tags(item.text).replace(" [confirm]", ""), _EXCERPT)
        + " [confirm]" * (item.imported or "[confirm]" in item.text)
        + f" ({run.link_to(item.note.path)})"
        for item in items
    ]


def finished_between(run: Run, since: date, until: date) -> list[tuple[date, str]]:
    """A task ticked with no date counts for today, or for the Monday that it was filed under."""
    snapshot = run.snapshot
    note = snapshot.note(TASKS) or Note(TASKS, "")
    days = ((finished_on(note, t) or snapshot.today, t) for t in note.tasks if t.is_done)
    home = snapshot.layout.daily(run.day)
    return [
        (day, relocated(snapshot, task.title, note.path, home))
        for day, task in days
        if since <= day <= until
        and (since < until or task.completed or not finished_on(note, task))
    ]
