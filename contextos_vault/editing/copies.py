"""When a task is closed or a `[confirm]` line is decided, these edits update its copies too."""

from collections.abc import Iterator

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.unread import replace_lines_keeping_read
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import (
    prefix_of,
    rest_of_line,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.vault.content.evidence import is_dated_note
from contextos_vault.vault.content.tasks import WAITING_ON
from contextos_vault.vault.facts import CONFIRM, SOURCE, bare_value, without_confirm_mark
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot


def find_task_copies(snapshot: Snapshot, task: Task) -> Iterator[tuple[PublicNote, Task]]:
    """Yield the checkboxes that have a listed task's words, in the notes that it cites."""
    without_filter = snapshot.layout.tasks_plugin.without_filter
    title = without_filter(task.title)
    titles = {words(bare_value(text)) for text in (title, WAITING_ON.sub("", title))}
    for note in _cited_notes(snapshot, task.description, snapshot.layout.tasks):
        generated = generated_lines(note)
        for copy in note.tasks:
            is_same = words(bare_value(without_filter(copy.title))) in titles
            if is_same and copy.line not in generated:
                yield note, copy


def close_task_copies(draft: Draft, task: Task, status: str) -> None:
    """Give the open copies of a listed task the status that closes it."""
    for source, copy in list(find_task_copies(draft.snapshot, task)):
        if copy.is_open:
            note = draft.open(source.path)
            line = note.lines[copy.line]
            box = prefix_of(line).start("box")
            replace_lines_keeping_read(
                draft, note, {copy.line: f"{line[:box]}{status}{line[box + 1 :]}"}
            )


def normalize_claim(snapshot: Snapshot, line: str) -> str:
    """Return what a marked line claims, in a form that is the same for all of its copies."""
    text = bare_value(without_prefix(line))
    marker, colon, rest = text.partition(":")
    return words(rest if colon and snapshot.settings.vocabulary.marker(marker) else text)


def decide_source_lines(draft: Draft, line: str, path: str, claim: str, *, accept: bool) -> None:
    """Unmark a claim in the notes that `line` cites, and strike it out there if it is rejected.

    `path` is that of the note in which `line` stands.
    """
    for note in list(_cited_notes(draft.snapshot, line, path)):
        new_lines = {}
        for number, text in enumerate(note.lines):
            mark = CONFIRM.search(note.visible[number])
            if not mark:
                continue
            # In a transcript's line the speaker follows the mark, so try the text before it too.
            readings = (text, text[: mark.start()])
            if any(normalize_claim(draft.snapshot, reading) == claim for reading in readings):
                unmarked = without_confirm_mark(text)
                new_lines[number] = unmarked if accept else _struck_out(unmarked)
        if new_lines:
            replace_lines_keeping_read(draft, draft.open(note.path), new_lines)


def _struck_out(line: str) -> str:
    start = prefix_of(line).end()
    end = len(without_block_id(line))
    return f"{line[:start]}~~{line[start:end]}~~{rest_of_line(line, end)}"


def _cited_notes(snapshot: Snapshot, text: str, citing_path: str) -> Iterator[PublicNote]:
    """Yield the public journals and meeting notes that a line names as its source."""
    for source in SOURCE.finditer(text):
        for link in links_in(source[1], source[1]):
            path = snapshot.resolver.resolve(link.target, citing_path)
            if path and is_dated_note(snapshot, path) and (note := snapshot.note(path)):
                yield note
