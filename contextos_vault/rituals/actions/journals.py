"""What earlier journals left for today."""

from collections.abc import Iterator
from datetime import timedelta

from contextos_vault.editing.links import relocated
from contextos_vault.editing.templates import open_daily
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import counted, without_block_id, without_prefix, words
from contextos_vault.rituals.journals import BRIEFING, put_in_daily, put_in_weekly
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.generated import block_named, lines_of_block
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.snapshot import Snapshot

TITLE = "Rollover"

_LOOK_BACK = timedelta(days=14)  # from the last journal, so that a holiday drops nothing
_LIMIT = 6  # from each journal


def rollover(run: Run) -> Done:
    """The last journal's End of Day, and recent boxes that were never ticked."""
    snapshot = run.snapshot
    earlier = {day: path for day, path in by_day(snapshot, Kind.DAILY).items() if day < run.day}
    if not earlier:
        raise SkippedError("there is no earlier journal")
    last = max(earlier)
    if not snapshot.note(earlier[last]):
        run.notices.append("The last journal is private or unreadable, so it does not roll over.")
    listed = (snapshot.note(TASKS) or Note(TASKS, "")).tasks
    seen = {
        words(task.title)
        for task in listed
        if task.is_open or not task.completed or task.completed >= last - _LOOK_BACK
    }
    lines: list[str] = []
    home = snapshot.layout.daily(run.day)
    for day in (day for day in reversed(earlier) if last - day <= _LOOK_BACK):
        if note := snapshot.note(earlier[day]):
            texts = _left_over(snapshot, note, seen, with_prose=day == last)
            copies = [relocated(snapshot, without_tags(text), note.path, home) for text in texts]
            lines += ["", f"From {run.link_to(note.path)}:"] if copies else []
            lines += Part.listing("", copies, _LIMIT, " there").lines
    count = sum(line.startswith("- ") for line in lines)
    return Done(counted(count, "item"), [Part(TITLE, lines[1:])])


def _left_over(
    snapshot: Snapshot, note: Note, seen: set[str], *, with_prose: bool
) -> Iterator[str]:
    """Journals are read newest first, so a box ticked later is in `seen` by now."""
    skip = unwritten_lines(snapshot, note, "Daily-Journal")
    tasks = [task for task in note.tasks if task.line not in skip]
    seen.update(words(task.title) for task in tasks if not task.is_open)
    said = [(task.title, f" **due {task.due}**" if task.due else "") for task in tasks]
    if with_prose:
        said += [(without_prefix(x), "") for x in lines_of_block(note, "priorities") if x[0] == "-"]
        said += [(text, "") for text in _end_of_day(snapshot, note, skip | {t.line for t in tasks})]
    for text, due in said:
        if (key := words(without_tags(text))) not in seen:
            seen.add(key)
            yield text + due


def _end_of_day(snapshot: Snapshot, note: Note, skip: set[int]) -> Iterator[str]:
    section = snapshot.settings.vocabulary.find(note, "end_of_day")
    for block in note.top_blocks:
        if section and block.start in section.lines and block.kind in ("item", "paragraph"):
            shown = (n for n in block.lines if n not in skip and note.visible[n].strip())
            parts = [without_block_id(without_prefix(note.lines[number])) for number in shown]
            if block.start not in skip and any(parts):
                yield " ".join(parts)


def journal(run: Run) -> Done:
    note = open_daily(run.draft, run.day)
    section = run.snapshot.settings.vocabulary.find(note, "rollover")
    rolled = run.parts.get(TITLE) if section else None
    if rolled and section and (rolled.lines or block_named(note, "rollover")):
        put_in_daily(run, section.title, "rollover", rolled.lines)
    is_briefing = run.scene.ritual == "morning" and not run.step.section
    title, name = (BRIEFING, "briefing") if is_briefing else _place(run)
    return Done(put_in_daily(run, title, name, _lines(run, TITLE if rolled else "")))


def weekly_journal(run: Run) -> Done:
    path = put_in_weekly(run, *_place(run), _lines(run))
    return Done(path, remarks=[f"Written to {run.link_to(path)}."])


def _place(run: Run) -> tuple[str, str]:
    ritual = run.scene.ritual
    title = run.step.section or ritual.replace("-", " ").capitalize()
    return title, f"ritual-{'-'.join(ritual.split())}"


def _lines(run: Run, without: str = "") -> list[str]:
    late = [f"Written late, on {run.snapshot.today}.", ""] if run.scene.late else []
    return [*late, *(run.lines(without, whole=True) or ["Nothing to report."])]
