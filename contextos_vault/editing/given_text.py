"""Text that is given to a command is checked and escaped here, so that it stays plain text.

It cannot start a heading, list, comment or log entry of its own. Links, emphasis and the vault's
known tags still work, since people type those on purpose.
"""

import re

from contextos_vault.errors import InputError
from contextos_vault.markdown.active_content import disarm_fragment
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import visible_text
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import find_block_id, split_lines
from contextos_vault.vault.content.hidden import hidden_fingerprints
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


def escape_bullet(snapshot: Snapshot, text: str, what: str = "text") -> list[str]:
    """Return text as the escaped lines of one bullet. Lines after the first are indented.

    `what` names the text in an error, such as "task".
    """
    lines: list[str] = []
    for line in split_lines(check_given_text(text, what)):
        if line.strip():
            escaped = _escape_block_start(_escape_inline(snapshot, line.strip()))
            indent = line.removesuffix(line.lstrip())
            lines.append(f"  {indent}{escaped}" if lines else escaped)
    return lines


def escape_line(snapshot: Snapshot, text: str, what: str = "text") -> str:
    """Return text as one escaped line, which may stand at the start of a bullet."""
    return _escape_block_start(escape_phrase(snapshot, text, what))


def escape_phrase(snapshot: Snapshot, text: str, what: str = "text") -> str:
    """Return text escaped for the middle of a line, where `> 5%` cannot start a quote."""
    return _escape_inline(snapshot, " ".join(check_given_text(text, what).split()))


def clean_for_log(snapshot: Snapshot, line: str) -> str:
    """Return a removed line as a log may keep it, with no secret or template placeholder.

    Otherwise the faults of the line would block the very edit that removes them.
    """
    # What an assistant has only hidden must stay recoverable.
    hidden = hidden_fingerprints(snapshot)
    banned = [entry for entry in snapshot.settings.never_store if entry not in hidden]
    return without_placeholders(redacted(line, banned))


def _escape_block_start(line: str) -> str:
    """Add a backslash if the line would start a heading, list, quote or other block."""
    return f"\\{line}" if _OPENS_A_BLOCK.match(line) else _NUMBERED.sub(r"\1\\\2", line)


def check_given_text(text: str, what: str) -> str:
    """Return text with plain line ends, and with spaces for its control characters.

    Raise if it is too long, empty or not UTF-8. `what` names it in the error.
    """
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


def _escape_inline(snapshot: Snapshot, line: str) -> str:
    """Add a backslash before each unknown tag, block id, and comment or math delimiter."""
    if snapshot.confined:  # an assistant's text, which callers must see as it will be stored
        line = disarm_fragment(line)
    # Within inline code nothing is markup, and a backslash would show.
    masked = visible_text(_HIDES_TEXT.sub("_", line))
    columns = [
        m.start()
        for m in TAG.finditer(masked)
        if not (m[1].isdigit() or _is_allowed_tag(snapshot, m[1]))
    ]
    columns += [m.start() for m in _HIDES_TEXT.finditer(line) if masked[m.start()] != CODE]
    if block_id := find_block_id(masked):
        columns.append(block_id.start())
    for column in sorted(set(columns), reverse=True):
        line = f"{line[:column]}\\{line[column:]}"
    return line


def _is_allowed_tag(snapshot: Snapshot, tag: str) -> bool:
    return not snapshot.layout.is_contextos or is_known_tag(snapshot, tag)
