"""Write what the vault knows about a meeting, its people and its subject into its note."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import islice

from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.sections import ensure_section, set_generated_block
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import without_block_id, without_prefix, words
from contextos_vault.rituals.meeting_lookup import subjects_in
from contextos_vault.rituals.propagate import domains_of
from contextos_vault.rituals.run import OutputSection, Run
from contextos_vault.vault.content.items import ItemKind, ItemReader
from contextos_vault.vault.content.journals import day_of
from contextos_vault.vault.content.meetings import (
    PREP_SECTIONS,
    Meeting,
    attended_before,
    series_before,
    their_open_actions,
    written_lines,
)
from contextos_vault.vault.content.nicknames import people_directory
from contextos_vault.vault.content.owed import task_key
from contextos_vault.vault.content.people import Person
from contextos_vault.vault.content.summaries import Summaries
from contextos_vault.vault.facts import confirm_lines, open_questions
from contextos_vault.vault.generated import block_named, generated_lines
from contextos_vault.vault.snapshot import Snapshot

_MAX_EARLIER = 2  # meetings of the series, and as many more with its people
_COMPANY_KEYS = ("org", "company", "organisation", "organization")  # in a person's note
_MAX_SUMMED_UP = 2  # people
_MAX_LINES = 4  # lines of each sort


def earlier_meetings(snapshot: Snapshot, note: Note) -> tuple[list[Meeting], list[Meeting]]:
    """Return the latest meetings of the same series, and the latest others with its attendees.

    Each list is newest first, and has only meetings in whose note somebody wrote.
    """
    current = Meeting(day_of(snapshot, note.path) or snapshot.today, note)
    present = set(map(words, current.attendees)) - {words(snapshot.settings.name)}
    others = (
        meeting
        for meeting in attended_before(snapshot, present, current.day)
        if not meeting.has_title(current.title)
    )
    series = series_before(snapshot, current.title, current.day)
    return _first_written(snapshot, series), _first_written(snapshot, others)


def _first_written(snapshot: Snapshot, meetings: Iterable[Meeting]) -> list[Meeting]:
    """Return the first few of these meetings in whose note somebody wrote."""
    return list(
        islice(
            (meeting for meeting in meetings if written_lines(snapshot, meeting.note)), _MAX_EARLIER
        )
    )


def write_background(run: Run, path: str) -> list[OutputSection]:
    """Write the background, open questions and unconfirmed lines into a meeting's note.

    Returns the same text as parts of the ritual's output.
    """
    snapshot = run.snapshot
    note = run.draft.open(path)
    vocabulary = snapshot.settings.vocabulary
    contexts = [
        context
        for domain in domains_of(snapshot, note)
        if (context := snapshot.note(domain.context))
    ]
    questions = [
        (context, text) for context in contexts for text, _ in open_questions(context, vocabulary)
    ]
    unconfirmed = [
        (context, without_prefix(context.lines[n]))
        for context in contexts
        for n in confirm_lines(context)
    ]
    parts = [
        OutputSection("Background", _background_lines(run, note)),
        OutputSection.listing(
            "Questions", _copied_texts(snapshot, note, questions), _MAX_LINES, " in the context"
        ),
        OutputSection.listing(
            "Watch For", _copied_texts(snapshot, note, unconfirmed), _MAX_LINES, " in the context"
        ),
    ]
    for kind, part in zip(PREP_SECTIONS, parts, strict=True):
        if part.lines or block_named(note, kind):
            note, section = ensure_section(note, vocabulary, kind, ("notes", "decisions"))
            note = Note(
                path, set_generated_block(note, section, kind, run.without_secrets(part.lines))
            )
    run.draft.write(path, note.text)
    return parts


def _background_lines(run: Run, note: Note) -> list[str]:
    """Return bullets on the earlier meetings, the domains, and the tasks still open."""
    snapshot = run.snapshot
    series, others = earlier_meetings(snapshot, note)
    if series:
        lines = [f"- Last time: {run.link_to(series[0].note.path)}"]
        lines += [f"  - Decided: {text}" for text in _decisions_of(run, series[0], note)]
    else:
        lines = ["- No earlier meeting of this title has notes."]
    if others:
        links = ", ".join(run.link_to(meeting.note.path) for meeting in others)
        lines.append(f"- With these people: {links}")
    for domain in domains_of(snapshot, note):
        lines.append(f"- Context: {run.link_to(domain.context, label=domain.name)}")
    meeting = Meeting(day_of(snapshot, note.path) or run.day, note)
    directory = people_directory(snapshot)
    present = directory.all_named([*meeting.attendees, *directory.names_in(meeting.title)])
    strangers = [name for name in meeting.attendees if not directory.named(name)]
    known = known_lines(
        snapshot, present, [*strangers, *subjects_in(snapshot, meeting.title)], meeting.day
    )
    shown = words(" ".join(known))
    theirs = [
        (earlier.note, task.title)
        for earlier in (*series, *others)
        for task in their_open_actions(earlier.note, snapshot.settings.vocabulary)
        if task_key(task.title) not in shown
    ]
    copies = [f"Left open by others: {text}" for text in _copied_texts(snapshot, note, theirs)]
    lines += OutputSection.listing("", copies, _MAX_LINES).lines
    return [*lines, *known]


def known_lines(
    snapshot: Snapshot, people: Sequence[Person], subjects: Sequence[str], day: date | None = None
) -> list[str]:
    """Return a bullet for each person and for the subjects, with what is known under it.

    In a group's meeting only what is open is given for each person, to keep it short.
    """
    summaries = Summaries(snapshot)
    groups = []
    for person in people:
        parts = summaries.of_person(person, before=day)
        if len(people) > _MAX_SUMMED_UP:
            parts = [part for part in parts if part.is_owed]
        groups.append((snapshot.resolver.link_to(person.path), parts))
    if len(people) <= _MAX_SUMMED_UP:
        notes = filter(None, (snapshot.note(person.path) for person in people))
        companies = (
            name for note in notes for key in _COMPANY_KEYS for name in note.properties.texts(key)
        )
        subjects = [*subjects, *companies]
    if subjects:
        covered = people if len(people) <= _MAX_SUMMED_UP else ()
        groups.append(("On its subject", summaries.of_names(subjects, covered)))
    lines: list[str] = []
    for title, parts in groups:
        # A line that names two people is given once. A part with no title is one person's own.
        bullets = [
            bullet
            for part in parts
            for text in part.bullets
            if (bullet := f"  - {part.labelled(text)}") not in lines or not part.title
        ]
        if bullets:
            lines += [f"- {title}", *bullets]
    return lines


def _decisions_of(run: Run, meeting: Meeting, target: Note) -> list[str]:
    """Return the meeting's first decisions, ready to be copied into `target`."""
    vocabulary = run.snapshot.settings.vocabulary
    items = ItemReader(meeting.note, meeting.day, vocabulary, generated_lines(meeting.note)).items()
    texts = [(meeting.note, item.text) for item in items if item.kind is ItemKind.DECISION]
    return _copied_texts(run.snapshot, target, texts[:_MAX_LINES])


def _copied_texts(snapshot: Snapshot, target: Note, texts: Sequence[tuple[Note, str]]) -> list[str]:
    """Return each text without its tags and block id, and with links that work from `target`."""
    bare = ((note.path, without_tags(without_block_id(text))) for note, text in texts)
    return [relocate_links(snapshot, text, source, target.path) for source, text in bare]
