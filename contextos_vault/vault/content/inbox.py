"""The items under "To Process" in the inbox."""

import re
from dataclasses import dataclass
from functools import cached_property

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_block_id, without_prefix
from contextos_vault.vault.layout import INBOX
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

# Our question ends in the item's code, so any edit to the item makes it a new one.
ASKED = lazy_pattern(r"\s+[-*+] Unclear: (?P<text>.*) %% asked (?P<code>\w+) %%\s*")


@dataclass(frozen=True)
class InboxItem:
    note: PublicNote
    lines: range

    @property
    def first(self) -> str:
        return without_block_id(without_prefix(self.note.lines[self.lines.start]))

    @property
    def written(self) -> list[str]:
        """As it stands, less our question."""
        lines = (self.note.lines[number] for number in self.lines)
        return [line for line in lines if not ASKED.fullmatch(line)]

    @cached_property
    def code(self) -> str:
        return digest("\n".join(map(str.strip, self.written)), 6)

    @property
    def question(self) -> str:
        """What the owner was asked about it, unless it has been edited since."""
        asked = (ASKED.fullmatch(self.note.lines[number]) for number in self.lines)
        return next((match["text"] for match in asked if match and match["code"] == self.code), "")

    @property
    def awaits_reply(self) -> bool:
        return bool(self.question)


def inbox_items(snapshot: Snapshot) -> list[InboxItem]:
    """Each bullet with what is under it, and each paragraph, quote, table or block of code."""
    note = snapshot.note(INBOX)
    section = snapshot.settings.vocabulary.find(note, "to_process") if note else None
    if not note or not section:
        return []
    archive = snapshot.settings.vocabulary.find(note, "archive")
    end = archive.start if archive and archive.start in section.lines else section.end
    spans: list[range] = []
    for block in (b for b in note.top_blocks if section.body <= b.start < end):
        lines = range(block.start, note.content_end(block.start, block.end))
        if spans and ASKED.fullmatch(note.lines[block.start]):
            spans[-1] = range(spans[-1].start, lines.stop)
        elif block.kind not in ("heading", "rule") and _says_something(note, lines):
            spans.append(lines)
    return [InboxItem(note, lines) for lines in spans]


def stray_lines(snapshot: Snapshot) -> list[int]:
    """Return where paragraphs begin that are neither waiting nor in a week of the archive."""
    note = snapshot.note(INBOX)
    if note is None:
        return []
    waiting = {number for item in inbox_items(snapshot) for number in item.lines}
    archive = snapshot.settings.vocabulary.find(note, "archive")
    stray = []
    for block in (b for b in note.top_blocks if b.kind in ("paragraph", "item")):
        is_archived = archive is not None and block.start in archive.lines
        if is_archived and (block.kind == "item" or note.section_at(block.start) is not archive):
            continue
        if block.start not in waiting and _says_something(note, block.lines):
            stray.append(block.start)
    return stray


def why_no_inbox(snapshot: Snapshot) -> str | None:
    """Return why the inbox cannot be processed, or None if it can."""
    if reason := snapshot.why_unreadable(INBOX):
        return f"{INBOX} cannot be read: {reason}"
    note = snapshot.note(INBOX)
    if note is None:
        return f"{INBOX} is private" if snapshot.exists(INBOX) else f"there is no {INBOX}"
    if not snapshot.settings.vocabulary.find(note, "to_process"):
        return f'{INBOX} has no heading "To Process"'
    return None


def _says_something(note: Note, lines: range) -> bool:
    """An empty bullet waits to be typed into, and a line in italics is a template's hint."""
    text = " ".join(without_prefix(note.visible[number]) for number in lines).strip()
    is_footnote = text.startswith("[^") and "]:" in text
    is_hint = not note.item_at(lines.start) and re.fullmatch(r"([*_])[^*_]+\1", text)
    return bool(text) and not is_hint and not is_footnote
