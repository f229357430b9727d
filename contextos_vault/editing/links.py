"""Keeping every link on its target when files move, or when a new file would steal one."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import groupby
from urllib.parse import unquote

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.footnotes import definitions
from contextos_vault.markdown.links import Link, defined_link, links_in
from contextos_vault.markdown.note import Note, visible_text
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import CHECKED_KINDS

_CONTEXT_ANCHOR = re.compile(r"_context[^\]\n#]*#")
_CANVAS_VALUE = re.compile(r'("(?P<key>file|background|text)"\s*:\s*)(?P<value>"(?:[^"\\]|\\.)*+")')


class Relinker:
    """Compares where each link led in `before` with where it leads in the draft now."""

    def __init__(
        self, draft: Draft, before: Snapshot, moves: Mapping[str, str], *, keep_labels: bool = False
    ) -> None:
        self._draft = draft
        self._before = before
        self._after = draft.snapshot
        self._moves = moves
        self._keep_labels = keep_labels
        self.count = 0

    def run(self) -> list[str]:
        """Returns the files that could not be read, and so could not be checked."""
        names = _names_that_differ(self._before, self._after)
        texts, unread = {}, []
        for source in self._before.index.paths:
            is_canvas = source.lower().endswith(".canvas")
            if not is_canvas and source not in self._before.index.kinds:
                continue
            home = self._moves.get(source, source)
            note = self._after.note_including_private(home)
            if note is None:
                unread.append(home)
            elif is_canvas:
                texts[home] = self._canvas(note, source)
            elif source in self._moves or _mentions(note.text, names):
                texts[home] = self._markdown(note, source)
        for path, text in texts.items():
            self._draft.write(path, text)
        return unread

    def _markdown(self, note: Note, source: str) -> str:
        splice = Splice(note.text)
        # A label would be new text in a finished log entry.
        adds_labels = self._keep_labels and self._after.kind(note.path) is not Kind.LOG
        defined = (
            defined_link(note.visible[at.start], at.start) for at in definitions(note).values()
        )
        found = sorted([*note.links, *filter(None, defined)], key=lambda link: link.line)
        for number, links in groupby(found, key=lambda link: link.line):
            line = note.lines[number]
            for link in sorted(links, key=lambda link: -link.start):
                if target := self._new_target(link, source, note.path):
                    pipe = ("\\|" if number in note.table_lines else "|") if adds_labels else ""
                    line = self._pointed(line, link, target, pipe, number < note.properties.end)
                    self.count += 1
            splice.set(number, line)
        return splice.text()

    def _pointed(self, line: str, link: Link, target: str, pipe: str, in_properties: bool) -> str:
        if pipe:
            line = link.with_label(line, pipe, posixpath.basename(link.target))
        if in_properties and re.search(r"""'[^'"]*$""", line[: link.start]):
            target = target.replace("'", "''")
        return link.with_target(line, target)

    def _new_target(self, link: Link, source: str, home: str) -> str | None:
        """None when the link still leads where it did. Otherwise it keeps its style."""
        was = self._before.resolver.best(link.target, source)
        if not was or not link.target:
            return None
        wanted = self._moves.get(was[0], was[0])
        now = self._after.resolver.best(link.target, home)
        if now[:1] == [wanted] and len(now) <= len(was):
            return None
        written = fold(link.target)
        if written.startswith(("./", "../")):
            target = posixpath.relpath(f"/{wanted}", f"/{posixpath.dirname(home)}")
            target = target if target.startswith("../") else f"./{target}"
        elif "/" in written and written.lstrip("/").removesuffix(".md") == fold(
            was[0]
        ).removesuffix(".md"):
            target = "/" * written.startswith("/") + wanted
        else:
            target = self._after.resolver.target_for(wanted) + ".md" * wanted.endswith(".md")
        bare = target.removesuffix(".md")
        is_enough = self._after.resolver.best(bare, home) == [wanted]
        return bare if is_enough and not written.endswith(".md") else target

    def _canvas(self, note: Note, source: str) -> str:
        """Values are replaced where they stand, so that the file keeps its layout."""

        def replaced(match: re.Match[str]) -> str:
            try:
                old = json.loads(match["value"])
            except ValueError:
                return match[0]
            if match["key"] == "text":
                new = self._markdown(Note(note.path, old), source)
            else:
                new = self._moves.get(self._before.spelled(old), old)
                self.count += new != old
            return match[0] if new == old else match[1] + json.dumps(new, ensure_ascii=False)

        return _CANVAS_VALUE.sub(replaced, note.text)


def left_dangling(before: Snapshot, after: Snapshot) -> list[str]:
    """The notes with a link that led somewhere in `before` and leads nowhere in `after`."""
    names = _names_that_differ(before, after)
    notes = (
        after.notes_including_private(*CHECKED_KINDS)
        if before.index.known - after.index.known
        else ()
    )
    return [
        note.path
        for note in notes
        if note.path in before.index.known and _mentions(note.text, names)
        if any(
            before.resolver.best(link.target, note.path)
            and not after.resolver.best(link.target, note.path)
            for link in note.links
        )
    ]


def find_block_link(snapshot: Snapshot, note: Note, lines: range) -> str | None:
    """Return the path of a note that mentions the block id of one of these lines, if any does."""
    anchors = [f"#^{name}" for name, number in note.block_ids.items() if number in lines]
    if not anchors:
        return None
    for other in snapshot.notes_including_private(*Kind):
        if any(anchor in other.text.lower() for anchor in anchors):
            return other.path
    return None


def redirect_anchors(
    draft: Draft, context: str, log: str, new_anchor: Callable[[str], str | None]
) -> None:
    """Point links to a context's headings and blocks at its log, all through the vault.

    `new_anchor` takes a link's anchor, and returns the one in the log or None to leave the link.
    """
    snapshot = draft.snapshot

    def redirect(source: str, link: Link) -> str | None:
        if not link.anchor or snapshot.resolver.resolve(link.target, source) != context:
            return None
        anchor = new_anchor(link.anchor)
        return destination_of(snapshot, link, log, anchor) if anchor else None

    for note in snapshot.notes_including_private(*(set(Kind) - {Kind.EXEMPT, Kind.CONFLICT})):
        if note.path == context or _CONTEXT_ANCHOR.search(note.text.lower()):
            splice = Splice(note.text)
            for number, links in groupby(note.links, key=lambda link: link.line):
                line = rewritten(note.lines[number], links, partial(redirect, note.path))
                splice.set(number, line)
            draft.write(note.path, splice.text())


def _names_that_differ(before: Snapshot, after: Snapshot) -> set[str]:
    changed = before.index.known ^ after.index.known
    return {fold(posixpath.basename(path)).removesuffix(".md") for path in changed}


def _mentions(text: str, names: Iterable[str]) -> bool:
    folded = fold(unquote(text) + text if "%" in text else text).replace("''", "'")
    # Where a link's target or its last part can begin: a short name is in nearly every note.
    found = (name for name in names if name in folded)
    return any(re.search(rf"(?:[\[/(<]|\]:)\s*{re.escape(name)}", folded) for name in found)


def destination_of(snapshot: Snapshot, link: Link, path: str, anchor: str) -> str:
    target = snapshot.resolver.target_for(path)
    if not link.wiki and path.endswith(".md"):
        target += ".md"
    return f"{target}#{anchor}" if anchor else target


def rewritten(line: str, links: Iterable[Link], redirect: Callable[[Link], str | None]) -> str:
    """`line` with each link sent where `redirect` says; None leaves one alone."""
    for link in sorted(links, key=lambda link: -link.start):
        if destination := redirect(link):
            line = link.pointed_at(line, destination)
    return line


def relocated(snapshot: Snapshot, text: str, source: str, home: str) -> str:
    """One line from `source`, with links that lead to the same places when it stands in `home`."""

    def redirect(link: Link) -> str | None:
        path = snapshot.resolver.resolve(link.target, source)
        if path is None or path == snapshot.resolver.resolve(link.target, home):
            return None
        return destination_of(snapshot, link, path, link.anchor)

    return rewritten(text, links_in(text, visible_text(text)), redirect)
