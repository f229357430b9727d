"""Preparing one meeting, and debriefing it."""

from collections.abc import Callable
from datetime import date

from contextos_vault.editing.sections import add_bullets, put_generated, with_heading, with_section
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import without_prefix
from contextos_vault.rituals.activity import unwritten
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Judgement,
    Material,
    Schema,
    bullets,
    fields,
    heading,
    list_of,
    own_words,
    text,
    topic_of,
)
from contextos_vault.rituals.judgements.priorities import findings_of, written_to
from contextos_vault.rituals.judgements.statements import Statements, domain_field
from contextos_vault.rituals.meeting_lookup import earlier_meetings, meeting_note
from contextos_vault.rituals.propagate import carried, domains_of, open_domains
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.journals import day_of
from contextos_vault.vault.content.meetings import PREP_SECTIONS, Meeting, my_actions
from contextos_vault.vault.content.people import people, person_called

_LOGGED = ("decisions", "facts", "questions", "resolved")
_PREP = {
    "background": "Something to know going in",
    "questions": "A question to ask",
    "watch_for": "Something to watch for",
}


class AboutMeeting(Judgement):
    def require_current(self, run: Run, topic: Topic) -> None:
        meeting_note(run, topic.about)


class Prepare(AboutMeeting):
    replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        path = meeting_note(run).path
        return [Topic(max(day_held(run, path), run.snapshot.today), about=path, basis=(path,))]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        snapshot, note = run.snapshot, meeting_note(run, topic_of(step).about)
        material = findings_of(run)
        material.add_note(note, share=0.3, skip=unwritten(snapshot, note))
        for domain in domains_of(snapshot, note):
            material.add_note(snapshot.note(domain.context), share=0.5)
        series, others = earlier_meetings(snapshot, note)
        known = people(snapshot)
        present = (person_called(known, name, "") for name in Meeting(run.day, note).attendees)
        for path in (
            *(h.note.path for h in series),
            *(p.path for p in present if p),
            *(h.note.path for h in others),
        ):
            material.add_note(snapshot.note(path), share=0.5)
        prompt = "Prepare this meeting. Add to what was found; do not repeat it."
        return Ask(prompt, material, fields(**{k: list_of(v, most=5) for k, v in _PREP.items()}))

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        note, said = run.draft.open(meeting_note(run, topic_of(step).about).path), []
        for name, kind in zip(_PREP, PREP_SECTIONS, strict=True):
            if lines := bullets(run, answer.get(name, ())):
                note, section = with_section(
                    note, run.snapshot.settings.vocabulary, kind, ["notes"]
                )
                block = [heading(run, "Prepared"), *lines]
                note = Note(note.path, put_generated(note, section, f"prep-{kind}", block))
                said += [f"**{section.title}**", *lines]
        run.draft.write(note.path, note.text)
        return [*said, written_to(run, note.path)] if said else ["Nothing was added."]


class WhatMattered(AboutMeeting):
    for_person = True  # only someone who was there can say

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        path = meeting_note(run).path
        return [Topic(run.snapshot.today + 3 * DAY, about=path, basis=(path,))]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        note, material = meeting_note(run, topic_of(step).about), Material(run.snapshot)
        material.add("The meeting", note.name, quoted=True)
        material.add_note(note, share=0.6, skip=unwritten(run.snapshot, note))
        usual = domains_of(run.snapshot, note)
        for domain in usual:
            material.add_facts(run.snapshot.note(domain.context))
        schema = fields(
            "notes",
            notes=text("What mattered most", 2000),
            domain=domain_of_meeting(run, note),
            **Statements(run, usual or open_domains(run.snapshot)).schema(),
        )
        prompt = "What mattered most in this meeting?"
        return Ask(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        path, said = topic_of(step).about, list[str]()
        statements = Statements(run, settle_domain(run, path, answer))
        lines = (without_prefix(line) for line in answer["notes"].splitlines())
        with carried(run, statements.touched(answer), said, now=True):
            notes = [own_words(run, line) for line in lines if line.strip()]
            tasks = write_up(path, statements, answer, notes)
        return [written_to(run, path), *said, *tasks]


def day_held(run: Run, path: str) -> date:
    return day_of(run.snapshot, path) or run.day


def domain_of_meeting(run: Run, note: Note) -> Schema | None:
    """A field for it, if the note names none."""
    field = None if note.properties.texts("domain") else domain_field(run)
    return field and field | {"description": "The meeting's domain"}


def settle_domain(run: Run, path: str, answer: Answer) -> list[Domain]:
    if "domain" in answer:
        run.draft.write(path, set_property(run.draft.open(path).text, "domain", answer["domain"]))
    return domains_of(run.snapshot, run.draft.open(path))


def write_up(
    path: str,
    statements: Statements,
    answer: Answer,
    notes: list[str],
    cite: Callable[[Answer], str] = lambda _: "",
) -> list[str]:
    """Add an answer to a meeting's note, and its tasks to the list. Returns a line for each."""
    draft, vocabulary = statements.run.draft, statements.run.snapshot.settings.vocabulary
    tasks = statements.add_tasks(answer, path)
    groups = {
        "notes": [*notes, *statements.others(answer, cite)],
        "decisions": statements.decisions(answer, cite),
        "mine": [f"[ ] {task}" for task in tasks],
    }
    for kind, lines in groups.items():
        note = draft.open(path)
        standing = set(map(without_prefix, note.lines))
        if lines := [line for line in lines if line.removeprefix("[ ] ") not in standing]:
            if kind != "mine":
                note, section = with_section(note, vocabulary, kind, ["raw_transcript"])
            elif mine := my_actions(note, vocabulary):
                section = mine
            else:
                note, section = with_heading(
                    note, "Actions → Mine", vocabulary.find(note, "raw_transcript")
                )
            draft.write(path, add_bullets(note, section, lines))
    said = [f"Task: {task}" for task in tasks]
    homeless = (x for name in _LOGGED for x in answer.get(name, ()) if "domain" not in x)
    if not statements.usual and any(homeless) and open_domains(draft.snapshot):
        said.append("Its note names no `domain`, so what has none of its own reaches no log yet.")
    return said
