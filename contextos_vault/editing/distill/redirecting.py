"""Pointing links at the log once the heading or block that they name has moved there."""

import re
from collections.abc import Sequence
from itertools import groupby

from contextos_vault.editing.distill.history import Moved
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.edits_links import destination_of, rewritten
from contextos_vault.markdown.links import Link, anchor_for
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.layout import Kind

_ANCHORED = re.compile(r"_context[^\]\n#]*#")


def redirect_links(draft: Draft, domain: Domain, before: Note, moved: Sequence[Moved]) -> None:
    """`before` is the context as it was."""
    snapshot = draft.snapshot
    context, log = draft.open(domain.context), draft.open(domain.log)
    left = before.block_ids.keys() - context.block_ids.keys()
    blocks = left and left & log.block_ids.keys()
    headings = {
        line: (piece.title, title)
        for piece in reversed(moved)
        for line, title in piece.headings.items()
    }
    if not blocks and not headings:
        return
    for note in snapshot.notes_of(*(set(Kind) - {Kind.EXEMPT, Kind.CONFLICT})):
        if note.path != context.path and not _ANCHORED.search(note.text.lower()):
            continue

        def redirect(link: Link, source: str = note.path) -> str | None:
            if not link.anchor or snapshot.resolver.resolve(link.target, source) != context.path:
                return None
            if link.anchor.startswith("^"):
                anchor = link.anchor if link.anchor[1:].lower() in blocks else None
            else:
                line = before.anchor_line(link.anchor)
                anchor = _anchor(log, *headings[line]) if line in headings else None
            return anchor and destination_of(snapshot, link, log.path, anchor)

        splice = Splice(note.text)
        for number, links in groupby(note.links, key=lambda link: link.line):
            splice.set(number, rewritten(note.lines[number], links, redirect))
        draft.write(note.path, splice.text())


def _anchor(log: Note, entry: str, heading: str) -> str:
    """The heading alone, unless an entry above has one like it."""
    short, outer = anchor_for(heading), anchor_for(entry)
    line = log.anchor_line(f"{outer}#{short}")
    if heading == entry or log.anchor_line(short) == line:
        return short
    opens_entry = line == (log.anchor_line(outer) or 0) + 2
    return outer if opens_entry else f"{outer}#{short}"
