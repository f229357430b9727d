"""Add a turn to the note of a session."""

from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import check_given_text
from contextos_vault.editing.templates import compose_properties
from contextos_vault.errors import InputError
from contextos_vault.markdown.splice import Splice
from contextos_vault.vault.content import sessions
from contextos_vault.vault.privacy import SESSION_PROPERTY


def add_turn(
    draft: Draft,
    text: str,
    session: str,
    role: str,
    day: date | None,
    importance: float | None,
    notices: list[str],
) -> str:
    """Put a turn at the end of its session's note, which is made if need be, and return its path.

    A secret is masked and not refused, since a conversation must go on. `notices` gets a remark.
    """
    snapshot = draft.snapshot
    if not isinstance(text, str):
        raise InputError("text-empty", "A turn is a text. Give one.")
    if not isinstance(role, str) or not sessions.ROLE.fullmatch(role):
        message = 'A role is a name of up to 40 letters, such as "user", "assistant" or "Ana".'
        raise InputError("bad-role", f"{message} Nothing was written.")
    given = check_given_text(text, "text").strip("\n").rstrip()
    masked = snapshot.redact(given)
    paths = sessions.session_paths(snapshot, session)
    path = paths[0] if paths else sessions.usual_path(snapshot, session)
    key = sessions.session_key(session)
    blank = "" if paths else compose_properties({SESSION_PROPERTY: key, "format": sessions.FORMAT})
    note = draft.open(path, blank)
    sessions.check_format(note)
    lines = sessions.turn_lines(role, masked, importance)
    day = day or snapshot.today
    splice = Splice(note.text)
    if day == next(filter(None, map(sessions.day_of_heading, reversed(note.lines))), None):
        splice.insert(len(note.lines), lines)
    else:
        splice.insert_block(len(note.lines), [f"## {day}", "", *lines])
    draft.write(path, splice.text())
    if not paths:
        notices += sessions.unreadable_notices(snapshot)
    if masked != given:
        notices.append(f"A secret or a forgotten sentence was masked in the new turn of {path}.")
    return note.path
