"""Bring unfinished items over from earlier journals, and write a ritual's output in a journal."""

from collections.abc import Iterator
from datetime import date, timedelta

from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.templates import open_daily
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import counted, without_prefix, words
from contextos_vault.rituals.actions.tasks import recent_owed_items
from contextos_vault.rituals.journals import BRIEFING, put_in_daily, put_in_weekly
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.rituals.screen import ordered_sections
from contextos_vault.vault.content.end_of_day import handed_on
from contextos_vault.vault.content.journals import notes_by_day, set_up_day
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.generated import block_named, lines_of_block
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_ROLLOVER = "Rollover"

_LOOK_BACK = timedelta(days=14)  # from the last journal, so that a holiday drops nothing
_LIMIT = 6  # from each journal


def report_rollover(run: Run) -> ActionResult:
    """Report the last journal's End of Day, and recent checkboxes that were never ticked."""
    snapshot = run.snapshot
    # A journal from long before the vault was set up has nothing to hand on.
    first = max(min(set_up_day(snapshot), run.day), date.min + _LOOK_BACK) - _LOOK_BACK
    journals = notes_by_day(snapshot, Kind.DAILY)
    earlier = {day: path for day, path in journals.items() if first <= day < run.day}
    if not earlier:
        raise SkippedError("there is no earlier journal")
    last = max(earlier)
    if not snapshot.note(earlier[last]):
        run.notices.append("The last journal is private or unreadable, so it does not roll over.")
    listed = (snapshot.note(snapshot.layout.tasks) or Note(snapshot.layout.tasks, "")).tasks
    seen = {
        words(task.title)
        for task in listed
        if task.is_open or not task.completed or task.completed >= last - _LOOK_BACK
    }
    # The `tasks` step lists these, each when its day is near.
    seen |= {words(item.text) for item in recent_owed_items(run) if item.due or item.owed_by}
    lines: list[str] = []
    journal = snapshot.layout.daily(run.day)
    for day in (day for day in reversed(earlier) if last - day <= _LOOK_BACK):
        if note := snapshot.note(earlier[day]):
            texts = _unfinished_texts(snapshot, note, seen, with_prose=day == last)
            copies = [
                relocate_links(snapshot, without_tags(text), note.path, journal) for text in texts
            ]
            if copies:
                lines += ["", f"From {run.link_to(note.path)}:"]
            lines += OutputSection.listing("", copies, _LIMIT, " there").lines
    count = sum(line.startswith("- ") for line in lines)
    return ActionResult(counted(count, "item"), [OutputSection(_ROLLOVER, lines[1:])])


def _unfinished_texts(
    snapshot: Snapshot, note: Note, seen: set[str], *, with_prose: bool
) -> Iterator[str]:
    """Yield a journal's open tasks that are not in `seen`, and add them to it.

    `with_prose` adds its priorities and its End of Day. Journals are read newest first, so a box
    that was ticked in a later journal is in `seen` already.
    """
    skip = unwritten_lines(snapshot, note, "Daily-Journal")
    tasks = [task for task in note.tasks if task.line not in skip]
    seen.update(words(task.title) for task in tasks if not task.is_open)
    candidates = [(task.title, f" **due {task.due}**" if task.due else "") for task in tasks]
    if with_prose:
        candidates += [
            (without_prefix(line), "")
            for line in lines_of_block(note, "priorities")
            if line[0] == "-"
        ]
        candidates += [
            (text, "") for text in _end_of_day_texts(snapshot, note, skip | {t.line for t in tasks})
        ]
    for text, due in candidates:
        if (key := words(without_tags(text))) not in seen:
            seen.add(key)
            yield text + due


def _end_of_day_texts(snapshot: Snapshot, note: Note, skip: set[int]) -> Iterator[str]:
    section = snapshot.settings.vocabulary.find(note, "end_of_day")
    if section:
        yield from handed_on(note, section, skip)


def write_daily_journal(run: Run) -> ActionResult:
    """Write the output so far in the day's journal. Rolled-over items go in their own section."""
    note = open_daily(run.draft, run.day)
    section = run.snapshot.settings.vocabulary.find(note, "rollover")
    rollover = run.parts.get(_ROLLOVER) if section else None
    if rollover and section and (rollover.lines or block_named(note, "rollover")):
        put_in_daily(run, section.title, "rollover", rollover.lines)
    is_briefing = run.invocation.ritual == "morning" and not run.step.section
    title, name = (BRIEFING, "briefing") if is_briefing else _title_and_block_name(run)
    return ActionResult(
        put_in_daily(run, title, name, _journal_lines(run, _ROLLOVER if rollover else ""))
    )


def write_weekly_journal(run: Run) -> ActionResult:
    """Write the output so far in the week's journal."""
    path = put_in_weekly(run, *_title_and_block_name(run), _journal_lines(run))
    return ActionResult(path, remarks=[f"Written to {run.link_to(path)}."])


def _title_and_block_name(run: Run) -> tuple[str, str]:
    """Return the title of this step's journal section, and the name of its generated block."""
    ritual = run.invocation.ritual
    title = run.step.section or ritual.replace("-", " ").capitalize()
    return title, f"ritual-{'-'.join(ritual.split())}"


def _journal_lines(run: Run, without: str = "") -> list[str]:
    """Return the output as it is written in a journal, except the section titled `without`."""
    late = [f"Written late, on {run.snapshot.today}.", ""] if run.invocation.late else []
    parts = [part for part in ordered_sections(run) if part.title != without]
    return [
        *late,
        *(run.lines(run.all_notices(), parts, with_overflow=True) or ["Nothing to report."]),
    ]
