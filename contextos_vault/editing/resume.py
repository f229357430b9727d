"""The resume note holds enough for a new conversation to pick up where the last one stopped."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import product

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import clipped, escape, unescaped
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

MAX_TOKENS = 100
AS_OF = "As of"
INTENT = "Intent"
DOMAINS = "Domains"
RESULT = "Last result"
NEXT = "Next"
LATEST = "Latest activity"
_FIELDS = (AS_OF, INTENT, DOMAINS, RESULT, NEXT, LATEST)
_PHRASE_LENGTHS = (120, 90, 60, 40)  # characters; a shorter phrase would say nothing


def resume_fields(snapshot: Snapshot) -> dict[str, str]:
    """Return the value of each field in the resume note, by the field's name."""
    note = snapshot.note(snapshot.layout.resume)
    lines = _field_lines(note) if note else {}
    return {name: unescaped(value) for name, (_, value) in lines.items()}


def write_resume(draft: Draft, updates: Mapping[str, str]) -> None:
    """Set these fields, and drop the empty ones. The note's other lines are the user's, and stay.

    Nothing is written if the note is private or unreadable, or the vault is not set up.
    """
    snapshot = draft.snapshot
    if not _is_writable(snapshot):
        return
    values = resume_fields(snapshot) | dict(updates) | {AS_OF: str(snapshot.today), LATEST: ""}
    lines = _render_fields({name: snapshot.redact(values.get(name, "")) for name in _FIELDS})
    _replace_fields(draft, lines)


def write_latest_activity(draft: Draft, day: date, phrases: Sequence[str]) -> None:
    """Add a line on what was done after the other fields were written, with the newest phrase last.

    Those fields say more, so none is shortened, and the line gets only the tokens that are left.
    If too few are, those of an earlier day give way, except the next step.
    """
    snapshot = draft.snapshot
    if not _is_writable(snapshot):
        return
    note = draft.open(snapshot.layout.resume)
    fields = _field_lines(note)
    kept = {name: note.lines[number] for name, (number, _) in fields.items() if name != LATEST}
    is_older = AS_OF in fields and fields[AS_OF][1] < str(day)
    phrases = [snapshot.redact(phrase) for phrase in phrases]
    for dropped in (None, INTENT, DOMAINS, RESULT) if is_older else (None,):
        kept = {name: line for name, line in kept.items() if name != dropped}
        for first, length in product(range(len(phrases)), _PHRASE_LENGTHS):
            text = "; ".join(clipped(phrase, length) for phrase in phrases[first:])
            lines = [*kept.values(), f"- {LATEST}: {day}, {escape(text)}"]
            if _fits(lines):
                _replace_fields(draft, lines)
                return


def _is_writable(snapshot: Snapshot) -> bool:
    path = snapshot.layout.resume
    is_hidden = snapshot.exists(path) and not snapshot.note(path)
    return snapshot.layout.is_contextos and not is_hidden


def _fits(lines: Sequence[str]) -> bool:
    return count_tokens("\n".join([*lines, ""])) <= MAX_TOKENS


def _replace_fields(draft: Draft, lines: list[str]) -> None:
    """Put `lines` in place of the note's fields."""
    note = draft.open(draft.snapshot.layout.resume)
    old_numbers = [number for number, _ in _field_lines(note).values()]
    splice = Splice(note.text)
    splice.remove(old_numbers)
    splice.insert(min(old_numbers, default=note.properties.end), lines)
    draft.write(note.path, splice.text())


def _render_fields(values: Mapping[str, str]) -> list[str]:
    """Return a bullet for each field that has a value, clipped until all fit in `MAX_TOKENS`."""
    for length in range(200, 0, -5):
        lines = [
            f"- {name}: {escape(value if name == AS_OF else clipped(value, length))}"
            for name, value in values.items()
            if value
        ]
        if _fits(lines):
            break
    return lines


def _field_lines(note: Note) -> dict[str, tuple[int, str]]:
    """Return the line number and value of each field. Of two with one name, the first counts."""
    fields: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(note.lines):
        name, _, value = line.removeprefix("- ").partition(": ")
        if line.startswith("- ") and name in _FIELDS:
            fields.setdefault(name, (number, value))
    return fields
