"""Drawing the decisions and actions out of a transcript. Each must quote it."""

import textwrap
from dataclasses import replace

from contextos_vault.editing.create import suggest_person
from contextos_vault.editing.given_text import as_line, as_phrase
from contextos_vault.editing.meetings import Turn, transcript_links, turns_in
from contextos_vault.editing.sections import add_bullets, with_title
from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import escape, words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Material,
    day,
    fields,
    list_of,
    marked,
    refusal,
    text,
    topic_of,
)
from contextos_vault.rituals.judgements.meeting import (
    AboutMeeting,
    day_held,
    domain_of_meeting,
    settle_domain,
    write_up,
)
from contextos_vault.rituals.judgements.priorities import written_to
from contextos_vault.rituals.judgements.speakers import Speakers
from contextos_vault.rituals.judgements.statements import Statements, due_text
from contextos_vault.rituals.meeting_lookup import meeting_note
from contextos_vault.rituals.propagate import carried, domains_of, open_domains
from contextos_vault.rituals.records import MOVED_ON, StepRecord, Topic, recent_runs
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.meetings import transcript_status
from contextos_vault.vault.tokens import count_fitting

_SHARE = 0.8  # of the budget, for the transcript; the domain's context has the rest
_LONGEST_TURN = 600  # characters, so that a monologue can be divided among questions
_QUOTE = text("At least three words of the transcript, exactly, that show it", 300)
_PROMPT = (
    "Sum up {which} of this meeting, held on {weekday} {day}, and list what came of it. "
    "{owner} owns this vault. "
    'Count "Friday" from the day of the meeting. A label such as "Speaker 1" stays as '
    "it is: never guess who that was."
)


class Digest(AboutMeeting):
    writes_summary = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        path = meeting_note(run).path
        self.require_current(run, Topic(run.day, about=path))
        lines = [f"> {_shown(turn)}" for turn in _turns(run, path)]
        token_limit, start, spans = int(Material(run.snapshot).token_limit * _SHARE) - 60, 0, []
        while start < len(lines):
            end = start + max(1, count_fitting(lines[start : start + token_limit + 1], token_limit))
            spans.append((path, str(start), str(start := end)))
        names = [f"part-{n}" for n in range(1, len(spans) + 1)] if len(spans) > 1 else [""]
        until = run.snapshot.today + 30 * DAY
        topics = [Topic(until, name, path, span) for name, span in zip(names, spans, strict=True)]
        done = {topic_of(s).basis for s in _parts_of(run, path) if s.status == "done"}
        return [topic for topic in topics if topic.basis not in done] or topics

    def require_current(self, run: Run, topic: Topic) -> None:
        if transcript_status(meeting_note(run, topic.about)) == "processed":
            raise SkippedError("the transcript is processed")
        if not _turns(run, topic.about):
            raise SkippedError('no transcript that may be read is linked under "Raw Transcript"')

    def ask(self, run: Run, step: StepRecord) -> Ask:
        topic, material = topic_of(step), Material(run.snapshot)
        note, held = meeting_note(run, topic.about), day_held(run, topic.about)
        turns = "\n".join(map(_shown, _part(run, topic)))
        material.add("Transcript", f"Of {note.name}\n{turns}", quoted=True)
        material.add_note(note, share=0.3)
        usual = domains_of(run.snapshot, note)
        for domain in usual:
            material.add_facts(run.snapshot.note(domain.context))
        quote = None if run.by is Answerer.PERSON else _QUOTE
        action = fields(
            "who",
            "text",
            "quote",
            who=text("Who, by name or by label", 100),
            text=text("What they will do"),
            due=day("By when"),
            quote=quote,
        )
        person = fields(
            "name",
            "role",
            name=text("Their full name, as in the transcript", 100),
            role=text("Who they are", 200),
        )
        schema = fields(
            "summary",
            summary=text("What was discussed, in a few sentences", 1500),
            domain=domain_of_meeting(run, note),
            **Statements(run, usual or open_domains(run.snapshot), True, quote).schema(),
            actions_of_others=list_of("Something that another person will do", action),
            people=list_of("Someone new, who is worth a note", person)
            if run.snapshot.layout.is_contextos
            else None,
        )
        prompt = _PROMPT.format(
            which=f"this part ({topic.name}) of the transcript" if topic.name else "the transcript",
            weekday=WEEKDAYS[held.weekday()],
            day=held,
            owner=run.snapshot.settings.name or "The person whom you work for",
        )
        return Ask(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        path, said = topic_of(step).about, list[str]()
        speakers = Speakers(_turns(run, path), run.snapshot.settings.name)
        if run.by is not Answerer.PERSON:
            speakers.check(answer)
        statements = Statements(run, settle_domain(run, path, answer), outside=True)
        with carried(run, statements.touched(answer), said, now=False):
            summary = marked(as_line(run.snapshot, answer["summary"]), inferred=True)
            told = write_up(path, statements, answer, [summary], speakers.cite)
            told += _write_actions(run, path, answer)
        for person in answer.get("people", ()):
            role = as_phrase(run.snapshot, person["role"])
            if made := suggest_person(run.draft, person["name"], "", role, run.link_to(path)):
                told.append(f"New, to confirm: {run.link_to(made)}")
        parts = [s for s in _parts_of(run, path) if s != step and s in run.record.steps]
        if skipped := [part.id for part in parts if part.status == "skipped"]:
            told.append(f"The transcript stays unprocessed, since {skipped[0]} was skipped.")
        elif all(part.status == "done" for part in parts):
            run.draft.write(
                path, set_property(run.draft.open(path).text, "transcript-status", "processed")
            )
            told.append("The transcript is processed.")
        return [written_to(run, path), *said, *told]


def can_be_digested(run: Run, path: str) -> bool:
    steps = _parts_of(run, path)
    was_given_up = any(s.status == "skipped" and not s.detail.startswith(MOVED_ON) for s in steps)
    return bool(_turns(run, path)) and not was_given_up


def _parts_of(run: Run, path: str) -> list[StepRecord]:
    """The questions on that meeting's transcript, in this run and in recent ones."""
    others = (record for record in recent_runs(run.snapshot)[0] if record.id != run.record.id)
    steps = (step for record in (run.record, *others) for step in record.steps)
    return [s for s in steps if s.judgement == "digest" and s.topic and s.topic.about == path]


def _write_actions(run: Run, path: str, answer: Answer) -> list[str]:
    lines = [
        f"{escape(action['who'])}: {as_phrase(run.snapshot, action['text'])}{due_text(action)}"
        for action in answer.get("actions_of_others", ())
    ]
    if lines:
        note = run.draft.open(path)
        last = run.snapshot.settings.vocabulary.find(note, "raw_transcript")
        note, section = with_title(note, "Actions → Others", last)
        run.draft.write(path, add_bullets(note, section, [f"[ ] {line}" for line in lines]))
    return lines


def _turns(run: Run, path: str) -> list[Turn]:
    """From the note last linked under "Raw Transcript", else from what was pasted there."""
    snapshot, meeting = run.snapshot, meeting_note(run, path)
    linked = [p for p in transcript_links(snapshot, meeting) if p in snapshot.index.kinds]
    section = snapshot.settings.vocabulary.find(meeting, "raw_transcript")
    if linked:
        note = snapshot.note(linked[-1])
        turns = turns_in(note.lines[note.properties.end :]) if note else []
    else:
        pasted = meeting.lines[section.body : section.end] if section else []
        turns = turns_in(pasted) if sum(map(bool, map(words, pasted))) > 2 else []
    return [replace(t, text=piece) for t in turns for piece in textwrap.wrap(t.text, _LONGEST_TURN)]


def _part(run: Run, topic: Topic) -> list[Turn]:
    bounds = [int(number) for number in topic.basis[1:3] if number.isdecimal()]
    if len(bounds) != 2:
        raise refusal("The run's record is damaged. Run the ritual again.")
    return _turns(run, topic.about)[bounds[0] : bounds[1]]


def _shown(turn: Turn) -> str:
    return f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text
