"""Copy an item into another note, with its source and with working links."""

import re
import textwrap

from contextos_vault.editing.links import relocate_links
from contextos_vault.markdown.footnotes import FOOTNOTE, definitions
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import Note, visible_text
from contextos_vault.markdown.tags import tags_in
from contextos_vault.markdown.text import fold, without_block_id
from contextos_vault.vault.content.domains import domain_tag
from contextos_vault.vault.content.items import Item
from contextos_vault.vault.facts import CONFIRM
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot

_COMMENT_OPENER = re.compile(r"\s(?:%%|<!--)")
_REFERENCE = re.compile(r"\[([^\[\]]+)\]\[([^\[\]]+)\]")


def source_link(snapshot: Snapshot, item: Item) -> str:
    """Return a link to an item's note, or for moved history to its entry in the log."""
    return snapshot.resolver.link_to(item.note.path, item.entry.title if item.entry else "")


def copy_text(snapshot: Snapshot, item: Item, text: str, destination: str) -> str:
    """Return some of an item's text as it should read in the note at `destination`.

    Footnotes, comments, secrets and a block id stay behind in the source.
    """
    masked = visible_text(text)
    # The mask has spaces in place of comments. One that is still open runs to the end.
    kept = "".join(c for c, shown in zip(text, masked, strict=True) if shown != " " or c.isspace())
    if _COMMENT_OPENER.search(masked):
        kept = _COMMENT_OPENER.split(kept)[0]
    if "[^" in masked:
        kept = FOOTNOTE.sub("", kept)
    if "][" in masked:
        kept = _REFERENCE.sub(lambda match: _inline_reference(item.note, match), kept)
    kept = snapshot.redact(without_block_id(kept))
    return relocate_links(snapshot, kept, item.note.path, destination)


def _inline_reference(note: Note, reference: re.Match[str]) -> str:
    """Return the reference link `[text][label]` as `[text](address)`, if the note defines it."""
    lines = definitions(note).get(fold(reference[2]))
    if lines is None:
        return reference[0]
    return f"[{reference[1]}]({note.lines[lines.start].partition(']:')[2].strip()})"


def copy_with_source(snapshot: Snapshot, item: Item, text: str, destination: str) -> str:
    """Return the copied text and a link to its source. Others' words get a `[confirm]` mark."""
    mark = " [confirm]" if item.imported and not CONFIRM.search(text) else ""
    source = f"(source: {source_link(snapshot, item)})"
    return f"{copy_text(snapshot, item, text, destination)}{mark} {source}".lstrip()


def copy_details(snapshot: Snapshot, item: Item, destination: str) -> list[str]:
    """Return the item's sub-bullets, indented to stand under a top-level bullet."""
    lines = [item.note.lines[number] for number in item.details]
    if ">" in item.note.lines[item.lines[0]].partition(" ")[0]:
        lines = [re.sub(r"^(?:\s*>)+", "", line) for line in lines]
    text = textwrap.dedent("\n".join(line.expandtabs(4) for line in lines))
    block = redacted(text, snapshot.settings.never_store, keep_lines=True).split("\n")
    return [
        f"  {line if _is_code(item.note, number) else copy_text(snapshot, item, line, destination)}"
        for number, line in zip(item.details, block, strict=False)
        if item.note.visible[number].strip()
    ]


def _is_code(note: Note, number: int) -> bool:
    return not note.visible[number].strip(CODE)


def task_text(snapshot: Snapshot, item: Item, domain: str | None) -> str:
    """Return an action as the task list gets it. Its fields stay last, where plugins read them."""
    assert item.task
    is_tagged = any(fold(tag.name).startswith("domain/") for tag in tags_in(item.text))
    tag = domain_tag(domain) if domain and not is_tagged else ""
    text = copy_with_source(snapshot, item, item.text, snapshot.layout.tasks)
    parts = (text, tag, item.task.fields)
    return " ".join(filter(None, parts))
