"""Keep each link on its target when files or lines move, or a file is added."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import groupby

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.footnotes import definitions
from contextos_vault.markdown.links import Link, defined_link, links_in, may_link_to
from contextos_vault.markdown.note import Note, visible_text
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import CHECKED_KINDS

_CONTEXT_ANCHOR = re.compile(r"_(?:context|log)[^\]\n#]*#")
_IN_SINGLE_QUOTES = re.compile(r"""'[^'"]*$""")  # a YAML string that is still open
_CANVAS_VALUE = re.compile(r'("(?P<key>file|background|text)"\s*:\s*)(?P<value>"(?:[^"\\]|\\.)*+")')


class Relinker:
    """Rewrites each link that leads somewhere else in the draft than it did in `before`.

    `moves` maps old paths to new ones. It is empty when a file was only added, which can still make
    a short link ambiguous. After `run`, `count` is the number of links that were rewritten.
    A link to a note in `successors` leads from now on to the note that took over its lines.
    """

    def __init__(
        self,
        draft: Draft,
        before: Snapshot,
        moves: Mapping[str, str],
        *,
        keep_labels: bool = False,
        successors: Mapping[str, str] | None = None,
    ) -> None:
        self._draft = draft
        self._before = before
        self._after = draft.snapshot
        self._moves = moves
        self._destinations = {**moves, **(successors or {})}
        self._keep_labels = keep_labels
        self._targets: set[str] = set()  # that were written
        self.count = 0

    def run(self) -> list[str]:
        """Rewrite the links in all notes and canvases. Return the paths that could not be read."""
        names = _added_or_removed_names(self._before, self._after)
        texts = {}
        unreadable = []
        for old_path in self._before.index.paths:
            is_canvas = old_path.lower().endswith(".canvas")
            if not is_canvas and old_path not in self._before.index.kinds:
                continue
            new_path = self._moves.get(old_path, old_path)
            note = self._after.note_including_private(new_path)
            if note is None:
                unreadable.append(new_path)
            elif is_canvas:
                texts[new_path] = self._relink_canvas(note, old_path)
            elif old_path in self._moves or may_link_to(note.text, names):
                texts[new_path] = self._relink_markdown(note, old_path)
        for path, text in texts.items():
            self._draft.disarmer.trust_relinked(Note(path, text), self._targets)
            self._draft.write(path, text)
        return unreadable

    def relinked(self, text: str, old_path: str) -> str:
        """Return a text that was copied from the note at `old_path`, with its links corrected."""
        note = Note(self._destinations.get(old_path, old_path), text)
        return self._relink_markdown(note, old_path)

    def _relink_markdown(self, note: Note, old_path: str) -> str:
        """Return the note's text with its links and link definitions corrected."""
        splice = Splice(note.text)
        # A label would be new text in a finished log entry.
        adds_labels = self._keep_labels and self._after.kind(note.path) is not Kind.LOG
        all_links = list(note.links)
        for lines in definitions(note).values():
            if defined := defined_link(note.visible[lines.start], lines.start):
                all_links.append(defined)
        all_links.sort(key=lambda link: (link.line, -link.start))  # right to left keeps columns
        for number, links in groupby(all_links, key=lambda link: link.line):
            line = note.lines[number]
            for link in links:
                target = self._new_target(link, old_path, note.path)
                if not target:
                    continue
                if adds_labels:
                    pipe = "\\|" if number in note.table_lines else "|"
                    line = link.with_label(line, pipe, posixpath.basename(link.target))
                if number < note.properties.end and _IN_SINGLE_QUOTES.search(line[: link.start]):
                    target = target.replace("'", "''")
                line = link.with_target(line, target)
                self._targets.add(target)
                self.count += 1
            splice.set(number, line)
        return splice.text()

    def _new_target(self, link: Link, old_source: str, new_source: str) -> str | None:
        """Return the target that leads a link to the same file, or None if it needs no change.

        The new target keeps the link's style: relative, a whole path, or the shortest name.
        """
        old_matches = self._before.resolver.best(link.target, old_source)
        if not old_matches or not link.target:
            return None
        old_path = old_matches[0]
        new_path = self._destinations.get(old_path, old_path)
        new_matches = self._after.resolver.best(link.target, new_source)
        if new_matches[:1] == [new_path] and len(new_matches) <= len(old_matches):
            return _respelled(link.target, old_path, new_path)
        written = fold(link.target)
        is_whole_path = written.lstrip("/").removesuffix(".md") == fold(old_path).removesuffix(
            ".md"
        )
        if written.startswith(("./", "../")):
            target = posixpath.relpath(f"/{new_path}", f"/{posixpath.dirname(new_source)}")
            target = target if target.startswith("../") else f"./{target}"
        elif "/" in written and is_whole_path:
            target = f"/{new_path}" if written.startswith("/") else new_path
        else:
            target = self._after.resolver.target_for(new_path)
            if new_path.endswith(".md"):
                target += ".md"
        bare = target.removesuffix(".md")
        is_bare_enough = self._after.resolver.best(bare, new_source) == [new_path]
        return bare if is_bare_enough and not written.endswith(".md") else target

    def _relink_canvas(self, note: Note, old_path: str) -> str:
        """Return a canvas's JSON with its links corrected in place, so that it keeps its layout."""

        def replaced(match: re.Match[str]) -> str:
            try:
                old = json.loads(match["value"])
            except ValueError:
                return match[0]
            if match["key"] == "text":
                new = self._relink_markdown(Note(note.path, old), old_path)
            else:
                new = self._destinations.get(self._before.spelled(old), old)
                if new != old:
                    self.count += 1
            return match[0] if new == old else match[1] + json.dumps(new, ensure_ascii=False)

        return _CANVAS_VALUE.sub(replaced, note.text)


def _respelled(target: str, old_path: str, new_path: str) -> str | None:
    """Return a target in the letter case that a rename gave it, or None if that changes nothing.

    The link would work as it is, but it would go on showing the old name.
    """
    if old_path == new_path or fold(old_path) != fold(new_path):
        return None
    parts, old_parts, new_parts = (path.split("/") for path in (target, old_path, new_path))
    for place in range(-min(len(parts), len(new_parts)), 0):
        if old_parts[place] != new_parts[place]:
            spellings = (new_parts[place], new_parts[place].removesuffix(".md"))
            parts[place] = next(
                (s for s in spellings if fold(s) == fold(parts[place])), parts[place]
            )
    respelled = "/".join(parts)
    return None if respelled == target else respelled


def notes_with_newly_broken_links(before: Snapshot, after: Snapshot) -> list[str]:
    """Return the notes with a link that led somewhere in `before` and leads nowhere in `after`."""
    if before.index.known <= after.index.known:
        return []
    names = _added_or_removed_names(before, after)
    return [
        note.path
        for note in after.notes_including_private(*CHECKED_KINDS)
        if note.path in before.index.known and may_link_to(note.text, names)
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
    """Point links to the headings and blocks of a context or a log at another note.

    `new_anchor` takes a link's anchor, and returns the one in the log or None to leave the link.
    """
    snapshot = draft.snapshot

    def redirect(source: str, link: Link) -> str | None:
        if not link.anchor or snapshot.resolver.resolve(link.target, source) != context:
            return None
        anchor = new_anchor(link.anchor)
        return _link_destination(snapshot, link, log, anchor) if anchor else None

    for note in snapshot.notes_including_private(*(set(Kind) - {Kind.EXEMPT, Kind.CONFLICT})):
        if note.path == context or _CONTEXT_ANCHOR.search(note.text.lower()):
            splice = Splice(note.text)
            for number, links in groupby(note.links, key=lambda link: link.line):
                line = _redirect_line(note.lines[number], links, partial(redirect, note.path))
                splice.set(number, line)
            draft.write(note.path, splice.text())


def _added_or_removed_names(before: Snapshot, after: Snapshot) -> set[str]:
    """Return the folded names of the files that are in only one of the two snapshots."""
    changed = before.index.known ^ after.index.known
    return {fold(posixpath.basename(path)).removesuffix(".md") for path in changed}


def _link_destination(snapshot: Snapshot, link: Link, path: str, anchor: str) -> str:
    """Return the text that leads this kind of link to a path and an anchor."""
    target = snapshot.resolver.styled_target_for(path)
    if not link.wiki and path.endswith(".md"):
        target += ".md"
    return f"{target}#{anchor}" if anchor else target


def _redirect_line(line: str, links: Iterable[Link], redirect: Callable[[Link], str | None]) -> str:
    """Return the line with each link pointed where `redirect` says. None leaves a link alone."""
    for link in sorted(links, key=lambda link: -link.start):
        if destination := redirect(link):
            line = link.with_destination(line, destination)
    return line


def relocate_links(snapshot: Snapshot, text: str, source: str, home: str) -> str:
    """Return a line of the note `source` with links that lead to the same places from `home`."""

    def redirect(link: Link) -> str | None:
        path = snapshot.resolver.resolve(link.target, source)
        if path is None or path == snapshot.resolver.resolve(link.target, home):
            return None
        return _link_destination(snapshot, link, path, link.anchor)

    return _redirect_line(text, links_in(text, visible_text(text)), redirect)
