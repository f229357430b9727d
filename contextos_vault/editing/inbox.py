"""Put items into the inbox and take them out. Its archive keeps each word for word."""

import re
from collections.abc import Sequence
from textwrap import dedent

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import escape_bullet, escape_phrase
from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.sections import (
    add_bullets,
    append_lines,
    end_before_subsections,
    ensure_section,
    ensure_titled_section,
    unclosed_block_error,
)
from contextos_vault.editing.tasks import TaskList
from contextos_vault.editing.templates import compose_properties
from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.markdown.footnotes import FOOTNOTE, definitions
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold, numbered, plain, without_block_id
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.inbox import (
    INBOX_QUESTION,
    InboxItem,
    inbox_items,
    waiting_lines,
)
from contextos_vault.vault.layout import INBOX

WEB_ADDRESS = re.compile(r"https?://[^\s<>\[\]]*[^\s<>\[\]().,;:!?\"']")


def capture(draft: Draft, text: str) -> str:
    """Escape a typed text, add it to the inbox as a bullet, and return a message."""
    inbox = draft.open(draft.snapshot.layout.inbox, bundled("template")[INBOX])
    vocabulary = draft.snapshot.settings.vocabulary
    first, *rest = escape_bullet(draft.snapshot, text)
    waiting = waiting_lines(draft.snapshot, inbox)
    if waiting is not None and not vocabulary.find(inbox, "to_process"):
        # With that heading added, the items above it would no longer be read.
        added = Note(inbox.path, append_lines(inbox, waiting.stop, [f"- {first}", *rest]))
        if len(added.blocks) <= len(inbox.blocks):
            raise unclosed_block_error(inbox)
        draft.write(inbox.path, added.text)
    else:
        note, section = ensure_section(inbox, vocabulary, "to_process", ["archive"])
        draft.write(note.path, add_bullets(note, section, ["\n".join([first, *rest])]))
    return f"Added to {inbox.path}."


def item_as_bullet(draft: Draft, item: InboxItem, home: str, first: str = "") -> list[str]:
    """Return an item as the lines of one bullet, with links that work in the note at `home`.

    The first line has no bullet marker. If `first` is given, it replaces the item's first line.
    """
    draft.disarmer.trust(item.note)
    block = item.note.block_at(item.lines.start)
    if block is not None and block.kind in ("item", "paragraph"):
        lines = [first or item.first_line]
        rest = item.user_lines[1:]
    else:  # a table or a code block goes whole under a line of its own
        lines = [first or "From the inbox:"]
        rest = item.user_lines
    if below := "\n".join(map(without_block_id, rest)).expandtabs(4):
        lines += [f"  {line}".rstrip() for line in dedent(below).split("\n")]
    footnotes = definitions(item.note)

    def inline_footnote(match: re.Match[str]) -> str:
        numbers = footnotes.get(fold(match[1]), ())
        definition = " ".join(item.note.lines[number].strip() for number in numbers)
        return f" ({definition.partition(']:')[2].strip()})" if definition else match[0]

    # In the other note, a footnote's label could mean another footnote.
    texts = (FOOTNOTE.sub(inline_footnote, line) for line in lines)
    return [relocate_links(draft.snapshot, line, item.note.path, home) for line in texts]


def copy_to_tasks(draft: Draft, item: InboxItem, text: str = "") -> str:
    """Copy an item to the task list, reworded as `text` if given. Return the list's path."""
    first, *rest = item_as_bullet(draft, item, draft.snapshot.layout.tasks, text)
    tasks = TaskList(draft)
    if rest:  # the list may have the task, but not what stands under it
        tasks.add(first, under=rest)
    else:
        tasks.add_new(first, draft.snapshot.today)
    tasks.save()
    return draft.snapshot.spelled(draft.snapshot.layout.tasks)


def copy_to_link_note(draft: Draft, item: InboxItem, title: str = "") -> str:
    """Copy an item with a web address to a new note in `Links/`, and return the note's path."""
    address = WEB_ADDRESS.search("\n".join(item.user_lines))
    url = address[0] if address else ""
    name = title or url.partition("://")[2].removeprefix("www.").partition("?")[0]
    values: dict[str, str | list[str]] = {"saved": str(draft.snapshot.today), "tags": ["type/link"]}
    if url:
        values["url"] = url
    return copy_to_new_note(
        draft, item, draft.snapshot.layout.links, name.replace("/", " "), compose_properties(values)
    )


def copy_to_new_note(draft: Draft, item: InboxItem, folder: str, title: str, head: str = "") -> str:
    """Copy an item to a new note that starts with the text `head`, and return its path.

    A note that holds just this item is used as it is, since a crash or a sync may have left it.
    """
    name = legal_name(title or " ".join(plain(item.first_line).split()[:8]))
    for path in map(draft.snapshot.spelled, numbered(f"{folder}/{name}", ".md")):
        body = "- " + "\n".join(item_as_bullet(draft, item, path))
        if not draft.is_taken(path):
            draft.write(path, f"{head}{body}\n")
            break
        note = draft.snapshot.note(path)
        if note and "\n".join(note.lines[note.properties.end :]).strip() == body:
            break
    return path


def copy_to_person(draft: Draft, item: InboxItem, path: str) -> str:
    """Copy an item, with today's date, under "Notes" in a person's note. Return its path."""
    note, section = ensure_titled_section(draft.open(path), "Notes")
    first, *rest = item_as_bullet(draft, item, path)
    draft.write(
        path, add_bullets(note, section, ["\n".join([f"{draft.snapshot.today}: {first}", *rest])])
    )
    return path


def ask_about(draft: Draft, code: str, question: str) -> None:
    """Write a question under the item with this code, in place of any earlier question."""
    item = next(item for item in inbox_items(draft.snapshot) if item.code == code)
    splice = Splice(item.note.text)
    splice.remove(n for n in item.lines if INBOX_QUESTION.fullmatch(item.note.lines[n]))
    indented = (line for line in item.user_lines[1:] if line[:1].isspace() and line.strip())
    indent = next((line[: -len(line.lstrip())] for line in indented), "    ")
    indent = indent if item.note.item_at(item.lines.start) else "  "
    escaped = escape_phrase(draft.snapshot, question)
    splice.insert(item.lines.stop, [f"{indent}- Unclear: {escaped} %% asked {code} %%"])
    draft.write(item.note.path, splice.text())


def archive_items(draft: Draft, moves: Sequence[tuple[str, str]]) -> None:
    """Move items to this week's part of the inbox's archive.

    `moves` has each item's code, and the path of the note that it was copied to, or "".
    """
    if not moves:
        return
    remaining = inbox_items(draft.snapshot)
    note = remaining[0].note
    lines: list[str] = []
    removed: list[int] = []
    follows_bullet = False
    for code, destination in moves:
        item = remaining.pop([other.code for other in remaining].index(code))
        is_bullet = note.item_at(item.lines.start) is not None
        if lines and not (is_bullet and follows_bullet):
            lines.append("")
        lines += [note.lines[number] for number in item.lines]
        if destination:
            pointer = f"→ {draft.snapshot.resolver.link_to(destination)}"
            lines += [f"    - {pointer}"] if is_bullet else ["", pointer]
        removed += item.lines
        follows_bullet = is_bullet
    splice = Splice(note.text)
    splice.remove_blocks(removed)
    draft.write(note.path, _add_to_archive(draft, Note(note.path, splice.text()), lines))
    if len(inbox_items(draft.snapshot)) > len(remaining):
        raise unclosed_block_error(note)


def _add_to_archive(draft: Draft, note: Note, lines: Sequence[str]) -> str:
    """Return the inbox's text with these lines under this week's heading in its archive."""
    note, archive = ensure_section(note, draft.snapshot.settings.vocabulary, "archive")
    monday = monday_of(draft.snapshot.today)
    for section in note.sections:
        if section.parent is archive and first_iso_date(section.title) == monday:
            return append_lines(note, end_before_subsections(note, section), lines)
    heading = f"{'#' * min(archive.level + 1, 6)} Week of {monday}"
    return append_lines(note, end_before_subsections(note, archive), [heading, "", *lines])
