"""Ask how to prepare for a meeting, and what mattered in it afterwards."""

from collections.abc import Callable
from datetime import date

from contextos_vault.editing.own_style import domain_value
from contextos_vault.editing.sections import (
    add_bullets,
    add_section,
    ensure_section,
    set_generated_block,
)
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import without_prefix
from contextos_vault.rituals.days import DAY, template_lines
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    Material,
    QuestionParts,
    Schema,
    answer_line,
    as_bullets,
    block_heading,
    list_field,
    material_with_findings,
    object_schema,
    text_field,
    topic_of,
    written_to,
)
from contextos_vault.rituals.judgements.statements import AnswerStatements, domain_field
from contextos_vault.rituals.meeting_background import earlier_meetings
from contextos_vault.rituals.meeting_lookup import meeting_note
from contextos_vault.rituals.propagate import domains_of, propagating
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain, domain_at, public_domains
from contextos_vault.vault.content.journals import day_of
from contextos_vault.vault.content.meetings import PREP_SECTIONS, Meeting, my_actions
from contextos_vault.vault.content.people import find_person, people

_LOGGED_LISTS = ("decisions", "facts", "questions", "resolved")
_PREP_FIELDS = {
    "background": "Something to know going in",
    "questions": "A question to ask",
    "watch_for": "Something to watch for",
}


class MeetingJudgement(Judgement):
    """Asks about one meeting, for as long as its note exists and is public."""

    def require_current(self, run: Run, topic: Topic) -> None:
        meeting_note(run, topic.about)


class PrepareJudgement(MeetingJudgement):
    """Asks for background, questions and things to watch for, and adds them to the note."""

    is_replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        path = meeting_note(run).path
        return [Topic(max(meeting_day(run, path), run.snapshot.today), about=path, basis=(path,))]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        snapshot = run.snapshot
        note = meeting_note(run, topic_of(step).about)
        material = material_with_findings(run)
        material.add_note(note, share=0.3, skip=template_lines(snapshot, note))
        for domain in domains_of(snapshot, note):
            material.add_note(snapshot.note(domain.context), share=0.5)
        series, others = earlier_meetings(snapshot, note)
        known = people(snapshot)
        present = (find_person(known, name, "") for name in Meeting(run.day, note).attendees)
        for path in (
            *(meeting.note.path for meeting in series),
            *(person.path for person in present if person),
            *(meeting.note.path for meeting in others),
        ):
            material.add_note(snapshot.note(path), share=0.5)
        prompt = "Prepare this meeting. Add to what was found; do not repeat it."
        return QuestionParts(
            prompt,
            material,
            object_schema(
                **{
                    name: list_field(description, most=5)
                    for name, description in _PREP_FIELDS.items()
                }
            ),
        )

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        note = run.draft.open(meeting_note(run, topic_of(step).about).path)
        messages = []
        for name, kind in zip(_PREP_FIELDS, PREP_SECTIONS, strict=True):
            if lines := as_bullets(run, answer.get(name, ())):
                note, section = ensure_section(
                    note, run.snapshot.settings.vocabulary, kind, ["notes"]
                )
                block = [block_heading(run, "Prepared"), *lines]
                note = Note(note.path, set_generated_block(note, section, f"prep-{kind}", block))
                messages += [f"**{section.title}**", *lines]
        run.draft.write(note.path, note.text)
        return [*messages, written_to(run, note.path)] if messages else ["Nothing was added."]


class DebriefJudgement(MeetingJudgement):
    """Asks the user what mattered in a meeting, and writes it in the note and the domains."""

    for_person = True  # only someone who was there can say

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        path = meeting_note(run).path
        return [Topic(run.snapshot.today + 3 * DAY, about=path, basis=(path,))]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        note = meeting_note(run, topic_of(step).about)
        material = Material(run.snapshot)
        material.add("The meeting", note.name, quoted=True)
        material.add_note(note, share=0.6, skip=template_lines(run.snapshot, note))
        default_domains = domains_of(run.snapshot, note)
        for domain in default_domains:
            material.add_facts(run.snapshot.note(domain.context))
        schema = object_schema(
            "notes",
            notes=text_field("What mattered most", 2000),
            domain=meeting_domain_field(run, note),
            **AnswerStatements(run, default_domains or public_domains(run.snapshot)).schema(),
        )
        prompt = "What mattered most in this meeting?"
        return QuestionParts(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        path = topic_of(step).about
        distilled: list[str] = []
        statements = AnswerStatements(run, set_meeting_domain(run, path, answer))
        lines = (without_prefix(line) for line in answer["notes"].splitlines())
        with propagating(run, statements.touched(answer), distilled, just_said=True):
            notes = [answer_line(run, line) for line in lines if line.strip()]
            tasks = write_to_meeting(path, statements, answer, notes)
        return [written_to(run, path), *distilled, *tasks]


def meeting_day(run: Run, path: str) -> date:
    """Return the day of the meeting, or the run's day if its note has no date."""
    return day_of(run.snapshot, path) or run.day


def meeting_domain_field(run: Run, note: Note) -> Schema | None:
    """Return the schema of a field for the meeting's domain, or None if its note names one."""
    field = None if note.properties.texts("domain") else domain_field(run)
    return field | {"description": "The meeting's domain"} if field else None


def set_meeting_domain(run: Run, path: str, answer: Answer) -> list[Domain]:
    """Set the note's `domain` if the answer gives one, and return the meeting's domains."""
    if "domain" in answer:
        layout = run.snapshot.layout
        name = layout.property_name("domain") if layout.is_owners(path) else "domain"
        value = domain_value(run.snapshot, domain_at(run.snapshot, answer["domain"]))
        run.draft.write(path, set_property(run.draft.open(path).text, name, value))
    return domains_of(run.snapshot, run.draft.open(path))


def write_to_meeting(
    path: str,
    statements: AnswerStatements,
    answer: Answer,
    notes: list[str],
    cite: Callable[[Answer], str] = lambda _: "",
) -> list[str]:
    """Add an answer to a meeting's note, and its tasks to the task list. Return lines on them.

    `cite` gives the source of a statement. A line that the note has already is not added again.
    """
    draft = statements.run.draft
    vocabulary = draft.snapshot.settings.vocabulary
    tasks = statements.add_tasks(answer, path)
    groups = {
        "notes": [*notes, *statements.others(answer, cite)],
        "decisions": statements.decisions(answer, cite),
        "mine": [f"[ ] {task}" for task in tasks],
    }
    for kind, lines in groups.items():
        note = draft.open(path)
        existing = set(map(without_prefix, note.lines))
        if lines := [line for line in lines if line.removeprefix("[ ] ") not in existing]:
            if kind != "mine":
                note, section = ensure_section(note, vocabulary, kind, ["raw_transcript"])
            elif mine := my_actions(note, vocabulary):
                section = mine
            else:
                note, section = add_section(
                    note, "Actions → Mine", vocabulary.find(note, "raw_transcript")
                )
            draft.write(path, add_bullets(note, section, lines))
    messages = [f"Task: {task}" for task in tasks]
    without_domain = (
        statement
        for name in _LOGGED_LISTS
        for statement in answer.get(name, ())
        if "domain" not in statement
    )
    if not statements.default_domains and any(without_domain) and public_domains(draft.snapshot):
        messages.append(
            "Its note names no `domain`, so what has none of its own reaches no log yet."
        )
    return messages
