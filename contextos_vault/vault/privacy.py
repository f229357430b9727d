"""Decide which notes are private. In doubt a note is, since showing it cannot be taken back.

A note is private by its own `private: true`, by the `private` setting, by inheritance from another
note, or as a sync tool's copy of a private note. `Snapshot.note` applies these rules, so other
modules seldom need them. `withholding.py` covers lines that were copied out of a private note.

The note of a session is private too. Only `Snapshot.session_note` gives it, to that session alone.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NewType

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.vault.layout import MAIN_NOTE_NAMES, REVIEW_LIST, Kind
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.paths import matches, possible_originals

# A note that a model may see. Only `Snapshot.note` makes one, so mypy rejects any other.
PublicNote = NewType("PublicNote", Note)

WITHHELD = "(withheld, as its source is private)"  # stands in for a line

SESSION_PROPERTY = "contextos-session"  # owners have a `session` of their own, as for a course

_SESSION_LINE = lazy_pattern(rf"""["']?{SESSION_PROPERTY}["']?\s*:[\s"']*([\w-]*)""", re.I)
_SESSION_IN_NAME = lazy_pattern(r"\((id-[0-9a-f]{16})\)\.md$")
_NOT_PRIVATE = ("", "false", "no", "off", "0")
_PRIVATE_LINE = lazy_pattern(r"""[\s{]*["']?private["']?\s*::?(.*)""", re.I)
_MARK_IN_BODY = lazy_pattern(r"\s*private\s*::?\s*(?:true|yes)\s*", re.I)
_TOP_LINES = 20  # in these, a private mark counts even outside the properties


class PrivacyMarks(NamedTuple):
    """Holds what a note's own text says about its privacy."""

    is_marked_private: bool = False
    meetings: tuple[str, ...] = ()  # the targets of the links in a transcript's properties
    session: str = ""  # the key of the session whose turns it holds


@dataclass(frozen=True)
class PrivacyRules:
    """Decides whether a file is private, given a way to look up any note's marks."""

    index: PathIndex
    private_patterns: Sequence[str]  # the `private` setting
    marks_at: Callable[[str], PrivacyMarks]

    def is_private(self, path: str) -> bool:
        """Return whether a file is private, or may be a copy of one that is."""
        return any(map(self._is_private_itself, (path, *possible_originals(path))))

    def _is_private_itself(self, path: str) -> bool:
        path = self.index.spelled(path)
        if any(matches(pattern, path) for pattern in self.private_patterns):
            return True
        marks = self.marks_at(path)
        if marks.is_marked_private or marks.session:
            return True
        return any(map(self.is_private, self._parents(path, marks)))

    def _parents(self, path: str, marks: PrivacyMarks) -> list[str]:
        """Return the notes from which this one inherits privacy.

        A log, a review list and a ledger follow their context or project. A transcript follows the
        meetings that it links to.
        """
        layout = self.index.layout
        folder, _, name = path.rpartition("/")
        if name.startswith("_"):
            name = fold(name)
            if name == "_log.md" and layout.kind(f"{folder}/{name}") is Kind.LOG:
                return [f"{folder}/_context.md"]
            if name == REVIEW_LIST:
                return [f"{folder}/_context.md", f"{folder}/_index.md"]
            kind, _, owner = name.removeprefix("_taken-").removesuffix(".md").partition("-")
            if kind == "domain":
                return [f"{layout.data}/Domains/{owner}/_context.md"]
            if kind == "project":
                ours, theirs = layout.placed("Projects"), f"{layout.projects}/{owner}"
                homes = [f"{ours}/{owner}/_index.md", f"{ours}/Complete/{owner}/_index.md"]
                if layout.is_owners(theirs):
                    homes += [f"{theirs}/{main}.md" for main in (owner, *MAIN_NOTE_NAMES)]
                    homes.append(f"{theirs}.md")
                return homes
        if not marks.meetings or not fold(path).startswith(fold(f"{layout.transcripts}/")):
            return []
        linked = (self.index.resolver.resolve(target, path) for target in marks.meetings)
        return [other for other in linked if other and self.index.kinds.get(other) is Kind.MEETING]


def privacy_marks(note: Note) -> PrivacyMarks:
    """Read from a note all that `PrivacyRules` needs to know of it."""
    links = note.property_links if holds_transcript(note.path) else []
    meetings = tuple(link.target for link in links)
    return PrivacyMarks(is_marked_private(note), meetings, session_of(note))


def session_of(note: Note) -> str:
    """Return the key of the session whose turns a note holds, or "" for any other note.

    The key is in the note's name and in a property, so that the owner may change either one. The
    property counts even if an edit has broken the properties, or pushed them down.
    """
    if key := session_in_name(note.path):
        return key
    if SESSION_PROPERTY.encode() not in note.text.encode(errors="replace").lower():
        return ""
    top = note.lines[: note.properties.end + _TOP_LINES]
    return next((match[1] or "unknown" for match in map(_SESSION_LINE.match, top) if match), "")


def session_in_name(path: str) -> str:
    """Return the key of a session with which a note's name ends, or "" if it has none."""
    match = _SESSION_IN_NAME.search(path)
    return match[1] if match else ""


def holds_transcript(path: str) -> bool:
    """Return whether a path is in the folder of transcripts, under any system folder."""
    return fold(path).partition("/")[2].startswith("_data/transcripts/")


def is_marked_private(note: Note) -> bool:
    """Return whether a note says that it is private, even in properties that do not parse."""
    if b"private" not in note.text.encode(errors="replace").lower():  # spares most notes a parse
        return False
    properties = note.properties
    if properties.error:
        for line in note.lines[: properties.end]:
            match = _PRIVATE_LINE.match(line)
            if match and fold(match[1]).strip(" \t\"',}") not in _NOT_PRIVATE[1:]:
                return True
    elif "private" in properties.values:
        return fold("".join(properties.texts("private"))) not in _NOT_PRIVATE
    top = note.lines[properties.end : properties.end + _TOP_LINES]
    return any(map(_MARK_IN_BODY.fullmatch, top))
