"""Find the lines of other notes that link to a note."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from contextos_vault.markdown.links import Link, may_link_to
from contextos_vault.markdown.text import clipped
from contextos_vault.search.context.filters import PassageMetadata
from contextos_vault.search.index.record import link_name
from contextos_vault.search.index.search_index import indexed_paths
from contextos_vault.storage.cancellation import raise_if_cancelled
from contextos_vault.vault.content.meetings import is_transcript
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

_EXCERPT_CHARACTERS = 300


@dataclass(frozen=True)
class Backlink:
    """Holds one line that links to a note."""

    path: str
    line: int  # from 1
    text: str  # with secrets masked; of a long line, the part around the link
    quoted: bool  # it is from a transcript


def backlinks(snapshot: Snapshot, path: str) -> list[Backlink]:
    """Return the lines that link to `path`, from the newest note to those with no date.

    Only the notes that a search covers are read, so a private note leaves no trace.
    """
    names = [link_name(path)]
    found: list[Backlink] = []
    for source in indexed_paths(snapshot).key_by_path:
        raise_if_cancelled()
        note = snapshot.note(source)
        if note and source != path and may_link_to(note.text, names):
            found += _linking_lines(snapshot, note, path)
    metadata = PassageMetadata(snapshot)
    return sorted(found, key=lambda link: metadata.note_day(link.path) or date.min, reverse=True)


def _linking_lines(snapshot: Snapshot, note: PublicNote, path: str) -> Iterator[Backlink]:
    """Yield each line of the note that links to `path`, once."""
    links: dict[int, Link] = {}
    for link in note.links:
        if snapshot.resolver.resolve(link.target, note.path) == path:
            links.setdefault(link.line, link)
    if not links:
        return
    # The note is redacted whole, since a secret may span lines.
    lines = snapshot.redact("\n".join(note.lines), keep_lines=True).split("\n")
    for number, link in links.items():
        written = note.lines[number][link.start : link.end]
        if written in lines[number]:  # or else the link was masked, as in a forgotten sentence
            excerpt = _around(lines[number].strip(), written)
            yield Backlink(note.path, number + 1, excerpt, is_transcript(note))


def _around(line: str, target: str) -> str:
    """Return the line, or if it is long the part in which `target` stands."""
    start = line.find(target) - _EXCERPT_CHARACTERS // 2
    if len(line) > _EXCERPT_CHARACTERS and start > 0:
        line = f"…{line[start:]}"
    return clipped(line, _EXCERPT_CHARACTERS)
