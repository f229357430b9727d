"""Settling the copies of a task or of a `[confirm]` line along with the line itself."""

from collections.abc import Iterator

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.unread import amend_lines
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import prefix_of, without_block_id, without_prefix, words
from contextos_vault.vault.content.evidence import is_dated_note
from contextos_vault.vault.content.tasks import WAITING_ON
from contextos_vault.vault.facts import CONFIRM, SOURCE, bare_value, without_mark
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot


def task_copies(snapshot: Snapshot, task: Task) -> Iterator[tuple[Note, Task]]:
    """Yield the boxes with a listed task's words in the note that the task came from."""
    titles = {words(bare_value(text)) for text in (task.title, WAITING_ON.sub("", task.title))}
    for note in _sources_of(snapshot, task.description, TASKS):
        generated = generated_lines(note)
        for copy in note.tasks:
            if copy.line not in generated and words(bare_value(copy.title)) in titles:
                yield note, copy


def settle_task_copies(draft: Draft, task: Task, status: str) -> None:
    """Give the open copies of a listed task the status that closes it."""
    for source, copy in list(task_copies(draft.snapshot, task)):
        if copy.is_open:
            note = draft.open(source.path)
            line = note.lines[copy.line]
            box = prefix_of(line).start("box")
            amend_lines(draft, note, {copy.line: f"{line[:box]}{status}{line[box + 1 :]}"})


def claim_of(snapshot: Snapshot, line: str) -> str:
    """Return what a marked line claims, in a form that is the same for all of its copies."""
    text = bare_value(without_prefix(line))
    marker, colon, rest = text.partition(":")
    return words(rest if colon and snapshot.settings.vocabulary.marker(marker) else text)


def settle_source_lines(draft: Draft, line: str, home: str, claim: str, *, accept: bool) -> None:
    """Unmark the claim in the note that `line` cites, or strike it out there."""
    for note in list(_sources_of(draft.snapshot, line, home)):
        settled = {}
        for number, text in enumerate(note.lines):
            # The speaker of a transcript's line follows its mark.
            mark = CONFIRM.search(note.visible[number])
            said = (text, text[: mark.start()]) if mark else ()
            if claim in (claim_of(draft.snapshot, one) for one in said):
                settled[number] = without_mark(text) if accept else _struck_out(without_mark(text))
        if settled:
            amend_lines(draft, draft.open(note.path), settled)


def _struck_out(line: str) -> str:
    start, end = prefix_of(line).end(), len(without_block_id(line))
    return f"{line[:start]}~~{line[start:end]}~~{line[end:]}"


def _sources_of(snapshot: Snapshot, text: str, home: str) -> Iterator[Note]:
    """Yield the public journals and meeting notes that a line names as its source."""
    for source in SOURCE.finditer(text):
        for link in links_in(source[1], source[1]):
            path = snapshot.resolver.resolve(link.target, home)
            if path and is_dated_note(snapshot, path) and (note := snapshot.note(path)):
                yield note
