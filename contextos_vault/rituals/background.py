"""What the vault already knows that bears on a meeting."""

from collections.abc import Iterable
from itertools import islice

from contextos_vault.editing.edits_links import relocated
from contextos_vault.editing.sections import put_generated, with_section
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import without_block_id, without_prefix, words
from contextos_vault.rituals.events import tasks_naming
from contextos_vault.rituals.propagate import domains_of
from contextos_vault.rituals.run import Part, Run
from contextos_vault.vault.content.facts import confirm_lines, open_questions
from contextos_vault.vault.content.generated import block_named, generated_lines
from contextos_vault.vault.content.items import ItemReader
from contextos_vault.vault.content.journals import day_of
from contextos_vault.vault.content.meetings import (
    PREP_SECTIONS,
    Held,
    attended_before,
    series_before,
    their_open_actions,
    written_lines,
)
from contextos_vault.vault.content.vault_items import ItemKind
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot

_EARLIER = 2  # meetings of the series, and as many more with its people
_LIMIT = 4  # lines of each sort


def earlier_meetings(snapshot: Snapshot, note: Note) -> tuple[list[Held], list[Held]]:
    """Those of its series, and others with its people. Newest first, and none left empty."""
    this = Held(day_of(snapshot, note.path) or snapshot.today, note)
    present = set(map(words, this.attendees)) - {words(snapshot.settings.name)}
    others = (
        h for h in attended_before(snapshot, present, this.day) if not h.is_called(this.title)
    )
    series = series_before(snapshot, this.title, this.day)
    return _first_written(snapshot, series), _first_written(snapshot, others)


def _first_written(snapshot: Snapshot, meetings: Iterable[Held]) -> list[Held]:
    return list(islice((held for held in meetings if written_lines(snapshot, held.note)), _EARLIER))


def write_background(run: Run, path: str) -> list[Part]:
    snapshot, note = run.snapshot, run.draft.open(path)
    vocabulary = snapshot.settings.vocabulary
    contexts = [
        c for domain in domains_of(snapshot, note) if (c := snapshot.shareable(domain.context))
    ]
    asked = [(c, text) for c in contexts for text, _ in open_questions(c, vocabulary)]
    doubted = [(c, without_prefix(c.lines[n])) for c in contexts for n in confirm_lines(c)]
    parts = [
        Part("Background", _background(run, note)),
        Part.listing("Questions", _copies(snapshot, note, asked), _LIMIT, " in the context"),
        Part.listing("Watch For", _copies(snapshot, note, doubted), _LIMIT, " in the context"),
    ]
    for kind, part in zip(PREP_SECTIONS, parts, strict=True):
        if part.lines or block_named(note, kind):
            note, section = with_section(note, vocabulary, kind, ("notes", "decisions"))
            note = Note(path, put_generated(note, section, kind, run.without_secrets(part.lines)))
    run.draft.write(path, note.text)
    return parts


def _background(run: Run, note: Note) -> list[str]:
    snapshot, vocabulary = run.snapshot, run.snapshot.settings.vocabulary
    series, others = earlier_meetings(snapshot, note)
    lines = [f"- Last time: {run.link_to(held.note.path)}" for held in series[:1]]
    lines += [f"  - Decided: {text}" for held in series[:1] for text in _decided(run, held, note)]
    lines = lines or ["- No earlier meeting of this title has notes."]
    if others:
        lines.append(f"- With these people: {', '.join(run.link_to(h.note.path) for h in others)}")
    lines += [
        f"- Context: {run.link_to(d.context, label=d.name)}" for d in domains_of(snapshot, note)
    ]
    attendees = [(name, "") for name in Held(run.day, note).attendees]
    task_list = snapshot.note(TASKS) or Note(TASKS, "")
    mine = [(task_list, task.title) for task in tasks_naming(snapshot, attendees)]
    theirs = [
        (held.note, task.title)
        for held in (*series, *others)
        for task in their_open_actions(held.note, vocabulary)
    ]
    for label, texts in (("Open task", mine), ("Left open by others", theirs)):
        copies = [f"{label}: {text}" for text in _copies(snapshot, note, texts)]
        lines += Part.listing("", copies, _LIMIT).lines
    return lines


def _decided(run: Run, held: Held, home: Note) -> list[str]:
    vocabulary = run.snapshot.settings.vocabulary
    items = ItemReader(held.note, held.day, vocabulary, generated_lines(held.note)).items()
    texts = [(held.note, item.text) for item in items if item.kind is ItemKind.DECISION]
    return _copies(run.snapshot, home, texts[:_LIMIT])


def _copies(snapshot: Snapshot, home: Note, texts: list[tuple[Note, str]]) -> list[str]:
    bare = ((note.path, without_tags(without_block_id(text))) for note, text in texts)
    return [relocated(snapshot, text, source, home.path) for source, text in bare]
