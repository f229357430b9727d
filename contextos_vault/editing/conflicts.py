"""Settle a sync tool's conflict copy: keep the lines that the owner wants, and archive it."""

from collections.abc import Collection
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.log import NewEntry, add_entries
from contextos_vault.editing.move import archive, move
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import counted
from contextos_vault.vault.content.conflicts import lines_only_in_copy, repeated_lines
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.content.ledger import ledger_at
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind


def settle_copy(draft: Draft, path: str, keep: Collection[int] | None = None) -> str:
    """Add a copy's lines to its original, move the copy to the archive, and return a message.

    `keep` has the numbers, from 1, of the lines to add. None adds all that the original lacks,
    even in other words.
    """
    snapshot = draft.snapshot
    if path not in snapshot.index.copies:
        message = f"{path} is no conflict copy, or is gone already. Nothing was written."
        raise InputError("no-such-path", message)
    original = snapshot.index.copies[path]
    numbers = lines_only_in_copy(snapshot, path) or []
    repeats = repeated_lines(snapshot, path, numbers) if keep is None else []
    numbers = [number for number in numbers if number not in repeats]
    if keep is not None:
        if not {number - 1 for number in keep} <= set(numbers):
            message = f"{path} or its original has changed. Look at it again. Nothing was written."
            raise InputError("bad-option", message)
        numbers = [number for number in numbers if number + 1 in keep]
    if not snapshot.exists(original) and (keep is None or numbers):
        return move(draft, path, original)
    if numbers and snapshot.is_private(path) and not snapshot.is_private(original):
        message = f"{path} is private and {original} is not. Copy the lines over by hand."
        raise RefusedError("private", f"{message} Nothing was written.")
    if numbers and snapshot.kind(original) is Kind.LOG:
        _add_to_log(draft, draft.open(path), original, numbers)
    elif numbers:
        draft.write(original, _with_lines(draft.open(original), draft.open(path), numbers))
    if ledger := ledger_at(snapshot, original):
        ledger.absorb_copies()
        draft.write(ledger.path, ledger.text())
    if snapshot.is_private(path) and path in snapshot.index.kinds:
        # In the archive it no longer stands beside the note that makes it private.
        draft.write(path, set_property(draft.open(path).text, "private", True))
    sentences = [f"Added {counted(len(numbers), 'line')} to {original}."] if numbers else []
    if repeats:
        sentences.append(f"Left out {counted(len(repeats), 'line')} that it has in other words.")
    return " ".join([*sentences, archive(draft, path)])


def _add_to_log(draft: Draft, copy: Note, log: str, numbers: list[int]) -> None:
    """Add the lines as new entries under their own days, since finished entries never change."""
    days = {n: day for day, heading in entry_headings(copy) if day for n in heading.lines}
    by_day: dict[date, list[str]] = {}
    for number in numbers:
        by_day.setdefault(days.get(number, draft.snapshot.today), []).append(copy.lines[number])
    entries = [NewEntry(day, f"{day} — from a conflict copy", by_day[day]) for day in by_day]
    add_entries(draft, domain_at(draft.snapshot, log.split("/")[-2]), entries)


def _with_lines(original: Note, copy: Note, numbers: list[int]) -> str:
    """Return the original with these lines of the copy, each below the line that it follows there.

    A heading that the original lacks comes along, since it may say where a line belongs.
    """
    generated = generated_lines(original)
    places: dict[tuple[str, str], list[int]] = {}
    for number in range(original.properties.end, len(original.lines)):
        if original.lines[number].strip() and number not in generated:
            places.setdefault(_in_section(original, number), []).append(number)
    headings = {s.start for number in numbers for s in copy.sections_around(number)}
    wanted = headings.union(numbers)
    runs: dict[int, list[int]] = {}  # by the line of the original before which they go
    place = original.properties.end
    for number in range(copy.properties.end, len(copy.lines)):
        if same := places.get(_in_section(copy, number)):
            place = next((n for n in same if n >= place), same[0]) + 1
        elif number in wanted:
            runs.setdefault(place, []).append(number)
    splice = Splice(original.text)
    for place, run in runs.items():
        lines = [copy.lines[run[0]]]
        for number in run[1:]:
            if not copy.lines[number - 1].strip():
                lines.append("")
            lines.append(copy.lines[number])
        if headings.intersection(run):  # the original's own lines must not come under it
            later = (section.start for section in original.sections if section.start >= place)
            splice.insert_block(next(later, len(original.lines)), lines)
        elif copy.lines[run[0] - 1].strip():
            splice.insert(place, lines)
        else:
            splice.insert_block(place, lines)
    return splice.text()


def _in_section(note: Note, number: int) -> tuple[str, str]:
    """Return a line with its heading, since a line that moved to another section is no guide."""
    section = note.section_at(number)
    return section.title if section else "", note.lines[number]
