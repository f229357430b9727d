"""Report what an earlier week's journal carries forward."""

from contextos_vault.editing.links import relocate_links
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import (
    counted,
    prefix_of,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.vault.content.journals import WEEK, notes_by_day
from contextos_vault.vault.generated import lines_of_block
from contextos_vault.vault.layout import Kind

_LIMIT = 8
_CARRY_FORWARD = "carry forward"


def report_last_week(run: Run) -> ActionResult:
    """Report what an earlier week's journal carries forward."""
    snapshot = run.snapshot
    monday = monday_of(run.day)
    paths = [path for day, path in notes_by_day(snapshot, Kind.WEEKLY).items() if day < monday]
    # Weeks away have a report and no more, so the last one that carries something counts.
    for path in reversed(paths[-5:]):
        note = snapshot.note(path)
        if note is None:
            continue
        if carried := _carried_texts(note):
            part = _section(run, note, carried, snapshot.layout.weekly(monday))
            return ActionResult(counted(len(carried), "item"), [part])
        if lines_of_block(note, "reflection"):
            break
    raise SkippedError("nothing was carried forward" if paths else "there is no earlier week")


def carried_forward(run: Run) -> list[OutputSection]:
    """Return the briefing's section on what the week before this one carries forward, if any."""
    snapshot = run.snapshot
    path = notes_by_day(snapshot, Kind.WEEKLY).get(monday_of(run.day) - WEEK)
    note = snapshot.note(path) if path else None
    if note is None:
        return []
    return [_section(run, note, _carried_texts(note), snapshot.layout.daily(run.day))]


def _section(run: Run, note: Note, texts: list[str], destination: str) -> OutputSection:
    """Return the texts of a note as a section, with links that work from `destination`."""
    moved = [relocate_links(run.snapshot, text, note.path, destination) for text in texts]
    return OutputSection.listing(f"Carried forward from {run.link_to(note.path)}", moved, _LIMIT)


def _carried_texts(note: Note) -> list[str]:
    """Return the text of each `Carry forward: …` line, and the bullets under a bare label."""
    texts = []
    is_under_label = False
    for number, line in enumerate(note.visible):
        text = without_tags(without_block_id(without_prefix(note.lines[number])))
        label, _, rest = text.partition(":")
        if line.strip() and words(label) == _CARRY_FORWARD:
            if words(rest):
                texts.append(rest.strip("* "))
            is_under_label = not words(rest)
        elif is_under_label and note.item_at(number):
            if prefix_of(line)["box"] not in ("x", "X", "-"):
                texts.append(text)
        elif line.strip():
            is_under_label = False
    return texts
