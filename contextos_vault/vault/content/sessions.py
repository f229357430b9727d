"""Find the note of a session, and read and spell its turns.

A turn is one list item, `- **user:** text`, below the heading of its day. Each further line of its
text is indented, so that no text can pass for another turn or for a part of the note's structure.
"""

import re
from dataclasses import dataclass
from datetime import date

from contextos_vault.errors import InputError, require_known_format
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.cache import digest_of
from contextos_vault.vault.content.logs import day_in_title
from contextos_vault.vault.own_layout import is_within
from contextos_vault.vault.privacy import session_in_name
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
ROLE = lazy_pattern(r"[^\W_](?:[\w .'’-]{0,38}[^\W_])?")

_NAME_CHARACTERS = 30  # of a session's id, in its note's name
# The owner, or a plugin that tidies notes, may change the bullet or move the colon.
_TURN = lazy_pattern(
    r"[-*+]\s+\*\*(?P<role>[^*:]{1,40}?)"
    r"(?::\*\*|\*\*(?:\s\(importance\s(?P<importance>[^()]{1,20})\))?:)\s?(?P<text>.*)"
)
_HEADING = lazy_pattern(r"#{1,6}\s+(.*)")
_INDENT = lazy_pattern(r"^(?:\t|\s{1,2})")
# These would hide the turns after them. A backslash goes inside each, beside any that are there.
_TO_ESCAPE = lazy_pattern(r"%(?=\\*%)|\$(?=\\*\$)|<(?=\\*!--)")
_ESCAPED = lazy_pattern(r"(?<=%)\\(?=\\*%)|(?<=\$)\\(?=\\*\$)|(?<=<)\\(?=\\*!--)")


@dataclass(frozen=True)
class Turn:
    """Holds what one speaker said at one time."""

    role: str
    text: str
    day: date | None
    importance: float | None
    line: int  # of the note, from 0


def session_key(session: str) -> str:
    """Return the code by which a session's note names it. Any two ids get different codes."""
    if not isinstance(session, str) or not session.strip():
        raise InputError("bad-session", 'A session is named by a text, such as "chat-42".')
    return f"id-{digest_of(ascii(session))[:16]}"


def usual_path(snapshot: Snapshot, session: str) -> str:
    """Return the path of a session's new note."""
    name = " ".join(re.findall(r"[^\W_]+", snapshot.redact(session)))[:_NAME_CHARACTERS]
    return f"{snapshot.layout.sessions}/{legal_name(name)} ({session_key(session)}).md"


def session_paths(snapshot: Snapshot, session: str) -> list[str]:
    """Return the notes of a session, wherever they are. The first is in use, and others copy it."""
    key, usual = session_key(session), snapshot.spelled(usual_path(snapshot, session))
    paths = [
        path
        for path, entry in snapshot.metadata.items()
        if key == (entry.session if entry.digest else session_in_name(path))
    ]
    copies = snapshot.index.copies
    return sorted(paths, key=lambda path: (path != usual, path in copies, len(path), path))


def unreadable_notices(snapshot: Snapshot) -> list[str]:
    """Return a notice for each renamed note among the sessions whose session cannot be read."""
    return [
        f"{path} cannot be read. If it holds this session's earlier turns, they are missing."
        for path, entry in snapshot.metadata.items()
        if not entry.digest and is_within(path, snapshot.layout.sessions)
        if not session_in_name(path)
    ]


def check_format(note: Note) -> None:
    """Raise if a newer version wrote a session's note."""
    stated = note.properties.text("format")
    if stated.isdecimal():
        require_known_format(int(stated), FORMAT, note.path)


def read_turns(note: Note) -> list[Turn]:
    """Return a note's turns in order. What the owner wrote below a turn counts as a part of it."""
    starts: list[tuple[re.Match[str], date | None, int, list[str]]] = []
    day = None
    hidden = _commented_lines(note)
    for number in range(note.properties.end, len(note.lines)):
        if number in hidden:
            continue
        line = note.lines[number]
        if match := _TURN.fullmatch(line):
            starts.append((match, day, number, [match["text"]]))
        elif heading_day := day_of_heading(line):
            day = heading_day
        elif starts:
            starts[-1][3].append(_INDENT.sub("", line))
    return [
        Turn(
            role=match["role"],
            text=_ESCAPED.sub("", "\n".join(lines).strip("\n")).rstrip(),
            day=its_day,
            importance=read_importance(match["importance"] or ""),
            line=number,
        )
        for match, its_day, number, lines in starts
    ]


def _commented_lines(note: Note) -> set[int]:
    """Return the lines that the owner commented out. A turn's own comment marks are escaped."""
    if "%%" not in note.text and "<!--" not in note.text:
        return set()
    *visible, end = Note(note.path, f"{note.text}\n\nend").visible
    if end != "end":  # a comment that is never closed would hide every later turn
        return set()
    return {n for n, line in enumerate(note.lines) if line.strip() and not visible[n].strip()}


def day_of_heading(line: str) -> date | None:
    """Return the day with which a heading begins, or None for any other line."""
    match = _HEADING.fullmatch(line)
    return day_in_title(match[1]) if match else None


def turn_lines(role: str, text: str, importance: float | None) -> list[str]:
    """Return the lines that store a turn."""
    label = f"**{role}:**" if importance is None else f"**{role}** (importance {importance:g}):"
    lines = split_lines(_TO_ESCAPE.sub(r"\g<0>\\", text))
    if len(lines) == 1:
        return [f"- {label} {lines[0]}"]
    # Beside the label, a first line could not open a code block or a list.
    return [f"- {label}", *(f"  {line}" if line else "" for line in lines)]


def without_importance(line: str) -> str:
    """Return the first line of a turn with a plain label, so that only its words are searched."""
    match = _TURN.fullmatch(line)
    return f"- **{match['role']}:** {match['text']}" if match and match["importance"] else line


def text_column(line: str) -> int:
    """Return the column after the label of a turn's first line, or 0 for any other line."""
    match = _TURN.fullmatch(line)
    return match.start("text") if match else 0


def read_importance(text: str) -> float | None:
    """Return a stored importance, or None if it is no number from 0 to 1, as "high" is not."""
    try:
        value = float(text)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None
