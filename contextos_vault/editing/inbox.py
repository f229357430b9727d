"""Taking items out of the inbox. Each stays in its archive, word for word."""

import re
from collections.abc import Sequence
from textwrap import dedent

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_phrase
from contextos_vault.editing.links import relocated
from contextos_vault.editing.sections import (
    add_bullets,
    own_end,
    unclosed,
    with_section,
    with_title,
)
from contextos_vault.editing.tasks import TaskList
from contextos_vault.editing.templates import compose_properties
from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.markdown.footnotes import FOOTNOTE, definitions
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold, numbered, plain, prefix_of, without_block_id
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.content.inbox import ASKED, InboxItem, inbox_items
from contextos_vault.vault.layout import INBOX, TASKS

ADDRESS = re.compile(r"https?://[^\s<>\[\]]*[^\s<>\[\]().,;:!?\"']")


def copy_of(draft: Draft, item: InboxItem, home: str, first: str = "") -> list[str]:
    """The item as a bullet in `home`: its words, or `first`, and what stands under them."""
    block = item.note.block_at(item.lines.start)
    is_prose = block is not None and block.kind in ("item", "paragraph")
    below = "\n".join(map(without_block_id, item.written[is_prose:])).expandtabs(4)
    lead = first or (item.first if is_prose else "From the inbox:")
    lines = [lead, *(f"  {line}".rstrip() for line in dedent(below).split("\n") if below)]
    notes = definitions(item.note)

    def inlined(match: re.Match[str]) -> str:
        said = " ".join(item.note.lines[n].strip() for n in notes.get(fold(match[1]), ()))
        return f" ({said.partition(']:')[2].strip()})" if said else match[0]

    # A footnote's label would mean another footnote there.
    texts = (FOOTNOTE.sub(inlined, line) for line in lines)
    return [relocated(draft.snapshot, line, item.note.path, home) for line in texts]


def to_tasks(draft: Draft, item: InboxItem, text: str = "") -> str:
    first, *rest = copy_of(draft, item, TASKS, text)
    tasks = TaskList(draft)
    if rest:  # the list may have the task, but not what stands under it
        tasks.add(first, under=rest)
    else:
        tasks.add_new(first, draft.snapshot.today)
    tasks.save()
    return draft.snapshot.spelled(TASKS)


def to_link_note(draft: Draft, item: InboxItem, title: str = "") -> str:
    address = ADDRESS.search("\n".join(item.written))
    url = address[0] if address else ""
    named = title or url.partition("://")[2].removeprefix("www.").partition("?")[0]
    values: dict[str, str | list[str]] = {"saved": str(draft.snapshot.today), "tags": ["type/link"]}
    if url:
        values["url"] = url
    return to_new_note(draft, item, "Links", named.replace("/", " "), compose_properties(values))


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
    item = next(item for item in inbox_items(draft.snapshot) if item.code == code)
    splice = Splice(item.note.text)
    splice.remove(n for n in item.lines if ASKED.fullmatch(item.note.lines[n]))
    under = (line for line in item.written[1:] if line[:1].isspace() and line.strip())
    indent = next((line[: -len(line.lstrip())] for line in under), "    ")
    indent = indent if item.note.item_at(item.lines.start) else "  "
    said = as_phrase(draft.snapshot, question)
    splice.insert(item.lines.stop, [f"{indent}- Unclear: {said} %% asked {code} %%"])
    draft.write(item.note.path, splice.text())


def archive_items(draft: Draft, moves: Sequence[tuple[str, str]]) -> None:
    """Move the items of those codes under this week's heading, each with where it went."""
    left = inbox_items(draft.snapshot)
    if not moves:
        return
    note, lines, gone = left[0].note, list[str](), list[int]()
    was_bullet = True
    for code, went_to in moves:
        item = left.pop([other.code for other in left].index(code))
        is_bullet = note.item_at(item.lines.start) is not None
        lines += [""] * (bool(lines) and not (is_bullet and was_bullet))
        lines += [note.lines[number] for number in item.lines]
        if went_to:
            pointer = f"→ {draft.snapshot.resolver.link_to(went_to)}"
            lines += [f"    - {pointer}"] if is_bullet else ["", pointer]
        gone += item.lines
        was_bullet = is_bullet
    splice = Splice(note.text)
    splice.remove_blocks(gone)
    draft.write(note.path, _archived(draft, Note(INBOX, splice.text()), lines))
    if len(inbox_items(draft.snapshot)) > len(left):
        raise unclosed(note)


def _archived(draft: Draft, note: Note, lines: Sequence[str]) -> str:
    note, archive = with_section(note, draft.snapshot.settings.vocabulary, "archive")
    monday = monday_of(draft.snapshot.today)
    weeks = (s for s in note.sections if s.parent is archive and first_iso_date(s.title) == monday)
    splice = Splice(note.text)
    if week := next(weeks, None):
        end = own_end(note, week)
        last = note.block_at(end - 1)
        joins = prefix_of(lines[0])["bullet"] and last and last.kind == "item"
        (splice.insert if joins else splice.insert_block)(end, lines)
    else:
        heading = f"{'#' * min(archive.level + 1, 6)} Week of {monday}"
        splice.insert_block(own_end(note, archive), [heading, "", *lines])
    return splice.text()
