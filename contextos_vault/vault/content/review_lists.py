"""Read which passages count as reviewed in a vault whose ledgers still have format 1.

In format 1, prose in a domain's or a project's ledger had been reviewed, unless it was in the list
`_review.md` while a line in the context pointed to that list.
"""

import posixpath
from collections.abc import Iterator

from contextos_vault.markdown.fingerprints import fingerprint
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import MARKDOWN_LINK, WIKILINK, links_in
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.items import ItemKind
from contextos_vault.vault.content.ledger import Ledger, ledger_notes
from contextos_vault.vault.content.source_passages import SourcePassage
from contextos_vault.vault.generated import generated_blocks
from contextos_vault.vault.layout import REVIEW_LIST, Kind
from contextos_vault.vault.snapshot import Snapshot

_ROW = lazy_pattern(r"- [0-9-]{10} · (.+?)(?: %% ([\w ]*) %%)?\s*")
# The sentence that points to a review list. Any other text on its line is the user's.
NOTICE = lazy_pattern(
    r"\[confirm\] Not yet reviewed, and maybe newer than this note: [^\[\]]*\. "
    rf"See (?:{WIKILINK}|{MARKDOWN_LINK})\.?"
)


class ReviewLists:
    """Tells which passages were reviewed or filed under format 1."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.ledgers = {
            name: Ledger(snapshot, name, snapshot.today)
            for name, note in ledger_notes(snapshot).items()
            if note.properties.values.get("format") == 1
        }
        self._listed: dict[str, set[int]] = {}
        if self.ledgers:
            for home in homes_with_notice(snapshot):
                for note, lines in _listed_lines(snapshot, review_list_of(home.path)):
                    self._listed.setdefault(note.path, set()).update(lines)

    def was_dealt_with(self, passage: SourcePassage) -> bool:
        """Return whether a passage needs no reading, by the ledgers that have format 1."""
        note = self._snapshot.note_including_private(passage.path) if self.ledgers else None
        if note is None:
            return False
        is_listed = not self._listed.get(note.path, set()).isdisjoint(passage.lines)
        if self._snapshot.kind(note.path) is Kind.LOG:
            return f"domain-{note.path.split('/')[-2]}" in self.ledgers and not is_listed
        if _is_session_summary(note, passage):
            return True
        # An action with no domain went to the task list. Any other passage with none is unread.
        is_action = passage.kind is ItemKind.ACTION and not passage.imported
        return not is_listed and any(
            not ledger.unknown_lines(note, passage.day, passage.lines)
            for name, ledger in self.ledgers.items()
            if name != "unrouted" or is_action
        )


def notice_lines(note: Note) -> list[int]:
    """Return the numbers of the lines that point to a review list."""
    return [number for number, line in enumerate(note.lines) if NOTICE.search(line)]


def homes_with_notice(snapshot: Snapshot) -> list[Note]:
    """Return the contexts and project notes, private ones too, that point to a review list."""
    return [
        note
        for note in snapshot.notes_including_private(Kind.CONTEXT, Kind.PROJECT)
        if notice_lines(note)
    ]


def review_list_of(home: str) -> str:
    """Return the path of the review list beside a context or a project's note."""
    return posixpath.join(posixpath.dirname(home), REVIEW_LIST)


def _listed_lines(snapshot: Snapshot, path: str) -> Iterator[tuple[Note, set[int]]]:
    """Yield, for each row of the review list at `path`, its source note and the lines it lists."""
    review_list = snapshot.note_including_private(path)
    if review_list is None:
        return
    for row in filter(None, map(_ROW.fullmatch, review_list.lines)):
        link = next(links_in(row[1], row[1]), None)
        source = snapshot.resolver.resolve(link.target, path) if link else None
        note = snapshot.note_including_private(source) if source else None
        if link and note:
            codes = (row[2] or "").split()
            lines = {n for n, line in enumerate(note.lines) if line and fingerprint(line) in codes}
            # A row with no codes stands for a heading that has no text under it.
            heading = None if codes else note.anchor_line(link.anchor)
            yield note, lines if heading is None else {heading}


def _is_session_summary(note: Note, passage: SourcePassage) -> bool:
    """Return whether the `wrap` ritual wrote a passage.

    Such a passage opens a section that holds a session's generated block.
    """
    section = note.section_at(passage.lines[0])
    if section is None or passage.lines != (section.body + 1,):
        return False
    blocks = (block for block in generated_blocks(note) if block.name.startswith("session-"))
    return any(note.section_at(block.lines.start) is section for block in blocks)
