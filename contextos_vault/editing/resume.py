"""The resume note holds enough for a new conversation to pick up where the last one stopped."""

from collections.abc import Mapping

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
_FIELDS = (AS_OF, INTENT, DOMAINS, RESULT, NEXT)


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
    path = snapshot.layout.resume
    if not snapshot.layout.is_contextos or (snapshot.exists(path) and not snapshot.note(path)):
        return
    values = resume_fields(snapshot) | dict(updates) | {AS_OF: str(snapshot.today)}
    lines = _render_fields({name: snapshot.redact(values.get(name, "")) for name in _FIELDS})
    note = draft.open(path)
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
        if count_tokens("\n".join([*lines, ""])) <= MAX_TOKENS:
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
