"""Taking items out of the inbox. Each stays in its archive, word for word."""

import re
from collections.abc import Sequence
from textwrap import dedent

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.given_text import as_phrase
from contextos_vault.edits.links import relocated
from contextos_vault.edits.sections import add_bullets, own_end, unclosed, with_section, with_title
from contextos_vault.edits.tasks import TaskList
from contextos_vault.notes.dates import first_iso_date, monday_of
from contextos_vault.notes.note import Note
from contextos_vault.notes.properties import set_property
from contextos_vault.notes.splice import Splice
from contextos_vault.notes.text import numbered, plain, without_block_id
from contextos_vault.store.paths import legal_name
from contextos_vault.vault.inbox import ASKED, InboxItem, inbox_items
from contextos_vault.vault.layout import INBOX, TASKS

ADDRESS = re.compile(r"https?://[^\s<>\[\]]*[^\s<>\[\]().,;:!?\"']")


def copy_of(draft: Draft, item: InboxItem, home: str, first: str = "") -> list[str]:
    """The item as a bullet in `home`: its words, or `first`, and what stands under them."""
    rest = dedent("\n".join(map(without_block_id, item.written[1:])).expandtabs(4)).split("\n")
    lines = [first or item.first, *(f"  {line}" for line in rest if line.strip())]
    return [relocated(draft.snapshot, line, item.note.path, home) for line in lines]


def to_tasks(draft: Draft, item: InboxItem, text: str = "") -> str:
    first, *rest = copy_of(draft, item, TASKS, text)
    tasks = TaskList(draft)
    tasks.add_new(first, draft.snapshot.today, rest)
    tasks.save()
    return draft.snapshot.spelled(TASKS)


def to_link_note(draft: Draft, item: InboxItem, title: str = "") -> str:
    address = ADDRESS.search("\n".join(item.written))
    url = address[0] if address else ""
    named = title or url.partition("://")[2].removeprefix("www.").partition("?")[0]
    head = f"---\nsaved: {draft.snapshot.today}\ntags: [type/link]\n---\n"
    head = set_property(head, "url", url) if url else head
    return to_new_note(draft, item, "Links", named.replace("/", " "), head)


def to_new_note(draft: Draft, item: InboxItem, folder: str, title: str, head: str = "") -> str:
    name = legal_name(title or " ".join(plain(item.first).split()[:8]))
    free = next(path for path in numbered(f"{folder}/{name}", ".md") if not draft.is_taken(path))
    path = draft.snapshot.spelled(free)
    draft.write(path, f"{head}- " + "\n".join(copy_of(draft, item, path)) + "\n")
    return path


def to_person(draft: Draft, item: InboxItem, path: str) -> str:
    note, section = with_title(draft.open(path), "Notes")
    first, *rest = copy_of(draft, item, path)
    draft.write(
        path, add_bullets(note, section, ["\n".join([f"{draft.snapshot.today}: {first}", *rest])])
    )
    return path


def ask_about(draft: Draft, code: str, question: str) -> None:
    """The item stays, with one question under it."""
    item = _item(draft, code)
    splice = Splice(item.note.text)
    splice.remove(n for n in item.lines if ASKED.fullmatch(item.note.lines[n]))
    under = (line for line in item.written[1:] if line[:1].isspace() and line.strip())
    indent = next((line[: -len(line.lstrip())] for line in under), "    ")
    indent = indent if item.note.item_at(item.lines.start) else "  "
    said = as_phrase(draft.snapshot, question)
    splice.insert(item.lines.stop, [f"{indent}- Unclear: {said} %% asked {code} %%"])
    draft.write(item.note.path, splice.text())


def archive_item(draft: Draft, code: str, went_to: str = "") -> None:
    """Move it under this week's heading in the archive, with a link to where it went."""
    item, snapshot = _item(draft, code), draft.snapshot
    lines = [item.note.lines[number] for number in item.lines]
    is_bullet = item.note.item_at(item.lines.start) is not None
    if went_to:
        pointer = f"→ {snapshot.resolver.link_to(went_to)}"
        lines += [f"    - {pointer}"] if is_bullet else ["", pointer]
    splice = Splice(item.note.text)
    splice.remove_blocks(item.lines)
    draft.write(item.note.path, _archived(draft, Note(INBOX, splice.text()), lines, is_bullet))
    if len(inbox_items(draft.snapshot)) >= len(inbox_items(snapshot)):
        raise unclosed(item.note)


def _archived(draft: Draft, note: Note, lines: Sequence[str], is_bullet: bool) -> str:
    note, archive = with_section(note, draft.snapshot.settings.vocabulary, "archive")
    monday = monday_of(draft.snapshot.today)
    weeks = (s for s in note.sections if s.parent is archive and first_iso_date(s.title) == monday)
    splice = Splice(note.text)
    if week := next(weeks, None):
        end = own_end(note, week)
        last = note.block_at(end - 1)
        joins = is_bullet and last and last.kind == "item"
        (splice.insert if joins else splice.insert_block)(end, lines)
    else:
        heading = f"{'#' * min(archive.level + 1, 6)} Week of {monday}"
        splice.insert_block(own_end(note, archive), [heading, "", *lines])
    return splice.text()


def _item(draft: Draft, code: str) -> InboxItem:
    return next(item for item in inbox_items(draft.snapshot) if item.code == code)
