"""Text given to a command. It stays text: no heading, list, comment or log entry of its own.

Links, emphasis and the vault's known tags work, since people type those on purpose.
"""

import re

from contextos_vault.errors import InputError
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import visible_text
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import BLOCK_ID, split_lines
from contextos_vault.vault.content.status import hidden_fingerprints
from contextos_vault.vault.content.tags import is_known_tag
from contextos_vault.vault.content.templates import without_placeholders
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot

MAX_CHARACTERS = 100_000

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_OPENS_A_BLOCK = re.compile(
    r"#{1,6}(?!\S)|[>|]|[-*+](?!\S)|[-=_*:][-=_*:|\s]*$|`{3}|~{3}|<(?!\w+:)|\[(?:.|\^[^\]]*)\](?![(\[])"
    r"|\[[^\[\]]*\]:"
)
_NUMBERED = re.compile(r"^([0-9]{1,9})([.)])(?!\S)")
_HIDES_TEXT = re.compile(r"%(?=%)|(?<=%)%|<(?=!--)|\$(?=\$)|(?<=\$)\$")


def as_lines(snapshot: Snapshot, text: str, what: str = "text") -> list[str]:
    """The lines of one bullet: the first, and the rest indented under it."""
    first, *rest = (line.rstrip() for line in split_lines(checked(text, what)) if line.strip())
    indents = [line[: len(line) - len(line.lstrip())] for line in rest]
    inert = [_opening_no_block(_inert(snapshot, line.strip())) for line in (first, *rest)]
    return [
        inert[0],
        *(f"  {indent}{line}" for indent, line in zip(indents, inert[1:], strict=True)),
    ]


def as_line(snapshot: Snapshot, text: str, what: str = "text") -> str:
    return _opening_no_block(as_phrase(snapshot, text, what))


def as_phrase(snapshot: Snapshot, text: str, what: str = "text") -> str:
    """For the middle of a line, where `> 5%` opens nothing."""
    return _inert(snapshot, " ".join(checked(text, what).split()))


def as_record(snapshot: Snapshot, line: str) -> str:
    """An outgoing line as a log keeps it. Its faults must not block the edit that removes them."""
    # What an assistant has only hidden must stay recoverable.
    hidden = hidden_fingerprints(snapshot)
    gone = [entry for entry in snapshot.settings.never_store if entry not in hidden]
    return without_placeholders(redacted(line, gone))


def _opening_no_block(line: str) -> str:
    return f"\\{line}" if _OPENS_A_BLOCK.match(line) else _NUMBERED.sub(r"\1\\\2", line)


def checked(text: str, what: str) -> str:
    if len(text) > MAX_CHARACTERS:
        message = (
            f"The {what} is over {MAX_CHARACTERS:,} characters. Put it in a note and link to that."
        )
        raise InputError("text-too-long", message)
    if re.search("[\ud800-\udfff]", text):  # how Python holds bytes that were not UTF-8
        raise InputError("text-garbled", f"The {what} is not UTF-8. Convert it and try again.")
    text = _UNPRINTABLE.sub(" ", "\n".join(split_lines(text)))
    if not text.strip():
        raise InputError("text-empty", f"The {what} is empty. Nothing was written.")
    return text


def _inert(snapshot: Snapshot, line: str) -> str:
    # Within inline code nothing is markup, and a backslash would show.
    masked = visible_text(_HIDES_TEXT.sub("_", line))
    strays = [
        m.start()
        for m in TAG.finditer(masked)
        if not (m[1].isdigit() or _is_allowed(snapshot, m[1]))
    ]
    strays += [m.start() for m in _HIDES_TEXT.finditer(line) if masked[m.start()] != CODE]
    strays += [m.start() for m in BLOCK_ID.finditer(masked)]
    for column in sorted(set(strays), reverse=True):
        line = f"{line[:column]}\\{line[column:]}"
    return line


def _is_allowed(snapshot: Snapshot, tag: str) -> bool:
    return not snapshot.layout.is_contextos or is_known_tag(snapshot, tag)
