"""Read the items under "To Process" in the inbox."""

import re
from dataclasses import dataclass
from functools import cached_property

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_block_id, without_prefix
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

# A question under an item. It ends in the item's code, so it lapses when the item is edited.
FROM_THE_INBOX = "From the inbox"  # the journal's heading for items that were moved there
INBOX_QUESTION = lazy_pattern(r"\s+[-*+] Unclear: (?P<text>.*) %% asked (?P<code>\w+) %%\s*")


@dataclass(frozen=True)
class InboxItem:
    """Holds the position of one item in the inbox."""

    note: PublicNote
    lines: range

    @property
    def first_line(self) -> str:
        """Return the text of the item's first line, without its bullet or block id."""
        return without_block_id(without_prefix(self.note.lines[self.lines.start]))

    @property
    def user_lines(self) -> list[str]:
        """Return the item's lines, without the question that the toolkit added."""
        lines = (self.note.lines[number] for number in self.lines)
        return [line for line in lines if not INBOX_QUESTION.fullmatch(line)]

    @cached_property
    def code(self) -> str:
        """Return a hash of what the user wrote."""
        return digest("\n".join(map(str.strip, self.user_lines)), 6)

    @property
    def question(self) -> str:
        """Return what the user was asked about the item, or "" if it was edited since."""
        asked = (INBOX_QUESTION.fullmatch(self.note.lines[number]) for number in self.lines)
        return next((match["text"] for match in asked if match and match["code"] == self.code), "")

    @property
    def awaits_reply(self) -> bool:
        return bool(self.question)


def inbox_items(snapshot: Snapshot) -> list[InboxItem]:
    """Return the items that wait in a public inbox.

    An item is a bullet with all that is under it, a paragraph, a quote, a table or a code block.
    """
    note = snapshot.note(snapshot.layout.inbox)
    waiting = waiting_lines(snapshot, note) if note else None
    if not note or not waiting:
        return []
    spans: list[range] = []
    for block in note.top_blocks:
        if block.start not in waiting:
            continue
        lines = range(block.start, note.content_end(block.start, block.end))
        if spans and INBOX_QUESTION.fullmatch(note.lines[block.start]):
            spans[-1] = range(spans[-1].start, lines.stop)  # a question joins the item above it
        elif block.kind not in ("heading", "rule") and _has_content(note, lines):
            spans.append(lines)
    return [InboxItem(note, lines) for lines in spans]


def waiting_lines(snapshot: Snapshot, note: Note) -> range | None:
    """Return the lines under "To Process". The owner's own inbox needs no such heading."""
    vocabulary = snapshot.settings.vocabulary
    if section := vocabulary.find(note, "to_process"):
        lines = range(section.body, section.end)
    elif snapshot.layout.is_owners(note.path):
        lines = range(note.properties.end, len(note.lines))
    else:
        return None
    archive = vocabulary.find(note, "archive")
    return range(lines.start, archive.start) if archive and archive.start in lines else lines


def misplaced_lines(snapshot: Snapshot) -> list[int]:
    """Return the first line of each text that is neither waiting nor archived."""
    note = snapshot.note(snapshot.layout.inbox)
    if note is None:
        return []
    waiting = {number for item in inbox_items(snapshot) for number in item.lines}
    archive = snapshot.settings.vocabulary.find(note, "archive")
    found = []
    for block in note.top_blocks:
        if block.kind not in ("paragraph", "item"):
            continue
        is_archived = archive is not None and block.start in archive.lines
        if is_archived and (block.kind == "item" or note.section_at(block.start) is not archive):
            continue
        if block.start not in waiting and _has_content(note, block.lines):
            found.append(block.start)
    return found


def why_no_inbox(snapshot: Snapshot) -> str | None:
    """Return why the inbox cannot be processed, or None if it can."""
    path = snapshot.layout.inbox
    if reason := snapshot.why_unreadable(path):
        return f"{path} cannot be read: {reason}"
    note = snapshot.note(path)
    if note is None:
        return f"{path} is private" if snapshot.exists(path) else f"there is no {path}"
    if waiting_lines(snapshot, note) is None:
        return f'{path} has no heading "To Process"'
    return None


def _has_content(note: Note, lines: range) -> bool:
    """Return whether lines hold more than an empty bullet, a footnote or a hint in italics."""
    text = " ".join(without_prefix(note.visible[number]) for number in lines).strip()
    is_footnote = text.startswith("[^") and "]:" in text
    is_hint = not note.item_at(lines.start) and re.fullmatch(r"([*_])[^*_]+\1", text)
    return bool(text) and not is_hint and not is_footnote
