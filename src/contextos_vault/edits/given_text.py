"""Text given to a command. It stays text: no heading, list, comment or log entry of its own.

Links, emphasis and the vault's known tags work, since people type those on purpose.
"""

import re

from contextos_vault.errors import InputError
from contextos_vault.notes.masking import CODE
from contextos_vault.notes.note import Note
from contextos_vault.notes.tags import TAG
from contextos_vault.notes.text import BLOCK_ID, split_lines
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tag_list import is_known_tag

MAX_CHARACTERS = 100_000

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_OPENS_A_BLOCK = re.compile(
    r"#{1,6}(?!\S)|[>|]|[-*+](?!\S)|[-=_*:][-=_*:|\s]*$|`{3}|~{3}|<(?!\w+:)|\[(?:.|\^[^\]]*)\](?![(\[])"
    r"|\[[^\[\]]*\]:"
)
_NUMBERED = re.compile(r"^([0-9]{1,9})([.)])(?!\S)")
_HIDES_TEXT = re.compile(r"%(?=%)|(?<=%)%|<(?=!--)|\$(?=\$)|(?<=\$)\$")


def as_lines(snapshot: Snapshot, text: str, what: str = "text") -> list[str]:
    """The lines of one bullet: the first, and the rest indented under it."""
    lines = [line.strip() for line in split_lines(_checked(text, what))]
    inert = [_inert(snapshot, line) for line in lines if line]
    return [inert[0], *(f"  {line}" for line in inert[1:])]


def as_line(snapshot: Snapshot, text: str, what: str = "text") -> str:
    return _inert(snapshot, " ".join(_checked(text, what).split()))


def _checked(text: str, what: str) -> str:
    if len(text) > MAX_CHARACTERS:
        message = (
            f"The {what} is over {MAX_CHARACTERS:,} characters. Put it in a note and link to that."
        )
        raise InputError("text-too-long", message)
    text = _UNPRINTABLE.sub(" ", "\n".join(split_lines(text)))
    if not text.strip():
        raise InputError("text-empty", f"The {what} is empty. Nothing was written.")
    return text


def _inert(snapshot: Snapshot, line: str) -> str:
    # Within inline code nothing is markup, and a backslash would show.
    masked = Note("", f"x {_HIDES_TEXT.sub('_', line)}").visible[0][2:]
    strays = [
        m.start()
        for m in TAG.finditer(masked)
        if not (m[1].isdigit() or _is_allowed(snapshot, m[1]))
    ]
    strays += [m.start() for m in _HIDES_TEXT.finditer(line) if masked[m.start()] != CODE]
    strays += [m.start() for m in BLOCK_ID.finditer(masked)]
    strays += [0] if _OPENS_A_BLOCK.match(line) else []
    for column in sorted(set(strays), reverse=True):
        line = f"{line[:column]}\\{line[column:]}"
    return _NUMBERED.sub(r"\1\\\2", line)


def _is_allowed(snapshot: Snapshot, tag: str) -> bool:
    return not snapshot.layout.is_contextos or is_known_tag(snapshot, tag)
