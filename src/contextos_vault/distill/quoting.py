"""Writing an item into another note, with its source and with links that still work."""

import re
import textwrap

from contextos_vault.distill.items import Item
from contextos_vault.edits.draft import Draft
from contextos_vault.edits.links import relocated
from contextos_vault.edits.tasks import add_task, is_listed
from contextos_vault.notes.footnotes import FOOTNOTE
from contextos_vault.notes.tags import tags_in
from contextos_vault.notes.text import fold, without_block_id
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot

_COMMENT = re.compile(r"%%.*?(?:%%|$)|<!--.*?(?:-->|$)")


def source_link(snapshot: Snapshot, item: Item) -> str:
    return snapshot.resolver.link_to(item.note.path, item.entry.title if item.entry else "")


def copied(snapshot: Snapshot, item: Item, text: str, home: str) -> str:
    """Footnotes and comments stay behind with the source, which the copy links to."""
    text = without_block_id(FOOTNOTE.sub("", _COMMENT.sub("", text)))
    return relocated(snapshot, text, item.note.path, home)


def attributed(snapshot: Snapshot, item: Item, text: str, home: str) -> str:
    mark = " [confirm]" if item.imported else ""
    source = f"(source: {source_link(snapshot, item)})"
    return f"{copied(snapshot, item, text, home)}{mark} {source}".lstrip()


def details(snapshot: Snapshot, item: Item, home: str) -> list[str]:
    """The item's sub-bullets, indented to stand under a top-level bullet."""
    lines = [item.note.lines[number] for number in item.details]
    if ">" in item.note.lines[item.lines[0]].partition(" ")[0]:
        lines = [re.sub(r"^(?:\s*>)+", "", line) for line in lines]
    block = textwrap.dedent("\n".join(line.expandtabs(4) for line in lines))
    return [f"  {copied(snapshot, item, line, home)}" for line in block.split("\n") if line.strip()]


def list_task(draft: Draft, item: Item, domain: str | None) -> bool:
    """Add an open task to the task list, unless it is there. Its fields stay last, to be read."""
    assert item.task
    if is_listed(draft, item.task.title, item.day):
        return False
    tags = {fold(tag.name) for tag in tags_in(item.text)}
    tag = f"#domain/{domain}" if domain and " " not in domain else ""
    parts = [
        attributed(draft.snapshot, item, item.text, TASKS),
        "" if any(name.startswith("domain/") for name in tags) else tag,
        item.task.fields,
    ]
    text = " ".join(filter(None, parts))
    add_task(draft, text, has_deadline=item.task.due is not None, status=item.task.status)
    return True
