"""Whether a ritual was missed, told from the notes alone. However long ago, it is run once."""

from datetime import date

from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.rituals.chats import unwrapped_chats
from contextos_vault.rituals.days import DAY, last_journal_before, last_looked, sunday_of
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.generated import generated_lines
from contextos_vault.vault.content.journals import by_day, find_gaps
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


def missed_day(run: Run, ritual: str) -> tuple[date, str]:
    """The day to run it for, and a sentence on what is being caught up."""
    if not run.snapshot.layout.is_contextos:
        raise SkippedError("only a ContextOS vault is caught up")
    if run.day != run.snapshot.today:
        raise SkippedError("the run is for another day")
    return {"wrap": _wrap, "eod": _end_of_day, "eow": _end_of_week}[ritual](run)


def is_written(snapshot: Snapshot, note: Note, kind: str, template: str) -> bool:
    """Whether that section of a journal holds more than its template's hints."""
    section = snapshot.settings.vocabulary.find(note, kind)
    hints = unwritten_lines(snapshot, note, template) - generated_lines(note)
    return any(
        words(note.lines[n]) for n in (section.lines[1:] if section else ()) if n not in hints
    )


def _wrap(run: Run) -> tuple[date, str]:
    chats = unwrapped_chats(run, last_looked(run.snapshot, run.day))
    if chats is None:
        raise SkippedError("no assistant chats were read")
    if not (earlier := [c for c in chats if c.end and str(c.end)[:10] < str(run.day)]):
        raise SkippedError("nothing was missed")
    return run.day - DAY, f"Assistant chats to wrap: {len(earlier)}."


def _end_of_day(run: Run) -> tuple[date, str]:
    snapshot = run.snapshot
    day = last_journal_before(snapshot, run.day)
    note = snapshot.shareable(by_day(snapshot, Kind.DAILY)[day]) if day else None
    if not day or not note:
        raise SkippedError("there is no earlier journal that may be read")
    if is_written(snapshot, note, "end_of_day", "Daily-Journal"):
        raise SkippedError("nothing was missed")
    return day, f"Closed {run.link_to(note.path)}."


def _end_of_week(run: Run) -> tuple[date, str]:
    snapshot = run.snapshot
    weeks = find_gaps(snapshot, ignore_today=True).missed_weeks
    if not weeks or not domains(snapshot):
        raise SkippedError("the vault has no domains" if weeks else "nothing was missed")
    # After a holiday, the week to look back on is the last one that was worked.
    worked = [monday_of(day) for day in by_day(snapshot, Kind.DAILY) if monday_of(day) in weeks]
    week = max(worked, default=weeks[-1])
    which = "the week" if len(weeks) == 1 else f"{len(weeks)} weeks, up to that"
    return sunday_of(week), f"Distilled {which} of {weeks[-1]} into the contexts and logs."
