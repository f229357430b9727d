"""Ask for a transcript's summary, decisions and actions, which must quote the transcript."""

import textwrap
from dataclasses import replace

from contextos_vault.editing.create import suggest_person
from contextos_vault.editing.given_text import escape_line, escape_phrase
from contextos_vault.editing.meetings import TranscriptTurn, parse_turns, transcript_links
from contextos_vault.editing.sections import add_bullets, ensure_titled_section
from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import escape, words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Material,
    QuestionParts,
    date_field,
    list_field,
    object_schema,
    refusal,
    text_field,
    topic_of,
    with_confirm_mark,
    written_to,
)
from contextos_vault.rituals.judgements.meeting import (
    MeetingJudgement,
    meeting_day,
    meeting_domain_field,
    set_meeting_domain,
    write_to_meeting,
)
from contextos_vault.rituals.judgements.speakers import TranscriptCheck
from contextos_vault.rituals.judgements.statements import AnswerStatements, due_text
from contextos_vault.rituals.meeting_lookup import meeting_note
from contextos_vault.rituals.propagate import domains_of, propagating
from contextos_vault.rituals.records import ASKED_AGAIN, StepRecord, Topic, recent_runs
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.domains import public_domains
from contextos_vault.vault.content.meetings import transcript_status
from contextos_vault.vault.tokens import count_fitting

_TRANSCRIPT_SHARE = 0.8  # of the budget, for the transcript; the domain's context has the rest
_LONGEST_TURN = 600  # characters, so that a monologue can be divided among questions
_QUOTE = text_field("At least three words of the transcript, exactly, that show it", 300)
_PROMPT = (
    "Sum up {which} of this meeting, held on {weekday} {day}, and list what came of it. "
    "{owner} owns this vault. "
    'Count "Friday" from the day of the meeting. A label such as "Speaker 1" stays as '
    "it is: never guess who that was."
)


class DigestJudgement(MeetingJudgement):
    """Asks about a meeting's transcript, part by part, and writes the answers in its note."""

    writes_summary = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        path = meeting_note(run).path
        self.require_current(run, Topic(run.day, about=path))
        lines = [f"> {_format_turn(turn)}" for turn in _transcript_turns(run, path)]
        token_limit = int(Material(run.snapshot).tokens_left * _TRANSCRIPT_SHARE) - 60
        spans = []  # each is the meeting's path and a range of turns that fits one question
        start = 0
        while start < len(lines):
            end = start + max(1, count_fitting(lines[start : start + token_limit + 1], token_limit))
            spans.append((path, str(start), str(end)))
            start = end
        names = [f"part-{n}" for n in range(1, len(spans) + 1)] if len(spans) > 1 else [""]
        until = run.snapshot.today + 30 * DAY
        topics = [Topic(until, name, path, span) for name, span in zip(names, spans, strict=True)]
        done = {topic_of(s).basis for s in _digest_steps(run, path) if s.status == "done"}
        return [topic for topic in topics if topic.basis not in done] or topics

    def require_current(self, run: Run, topic: Topic) -> None:
        if transcript_status(meeting_note(run, topic.about)) == "processed":
            raise SkippedError("the transcript is processed")
        if not _transcript_turns(run, topic.about):
            raise SkippedError('no transcript that may be read is linked under "Raw Transcript"')

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        topic = topic_of(step)
        material = Material(run.snapshot)
        note = meeting_note(run, topic.about)
        day = meeting_day(run, topic.about)
        turns = "\n".join(map(_format_turn, _turns_in_topic(run, topic)))
        material.add("Transcript", f"Of {note.name}\n{turns}", quoted=True)
        material.add_note(note, share=0.3)
        default_domains = domains_of(run.snapshot, note)
        for domain in default_domains:
            material.add_facts(run.snapshot.note(domain.context))
        quote = None if run.answerer is Answerer.PERSON else _QUOTE
        action = object_schema(
            "who",
            "text",
            "quote",
            who=text_field("Who, by name or by label", 100),
            text=text_field("What they will do"),
            due=date_field("By when"),
            quote=quote,
        )
        person = object_schema(
            "name",
            "role",
            name=text_field("Their full name, as in the transcript", 100),
            role=text_field("Who they are", 200),
        )
        schema = object_schema(
            "summary",
            summary=text_field("What was discussed, in a few sentences", 1500),
            domain=meeting_domain_field(run, note),
            **AnswerStatements(
                run,
                default_domains or public_domains(run.snapshot),
                is_secondhand=True,
                quote_field=quote,
            ).schema(),
            actions_of_others=list_field("Something that another person will do", action),
            people=list_field("Someone new, who is worth a note", person)
            if run.snapshot.layout.is_contextos
            else None,
        )
        prompt = _PROMPT.format(
            which=f"this part ({topic.name}) of the transcript" if topic.name else "the transcript",
            weekday=WEEKDAYS[day.weekday()],
            day=day,
            owner=run.snapshot.settings.name or "The person whom you work for",
        )
        return QuestionParts(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        path = topic_of(step).about
        distilled: list[str] = []
        transcript = TranscriptCheck(_transcript_turns(run, path), run.snapshot.settings.name)
        if run.answerer is not Answerer.PERSON:
            transcript.check(answer)
        statements = AnswerStatements(
            run, set_meeting_domain(run, path, answer), is_secondhand=True
        )
        with propagating(run, statements.touched(answer), distilled, just_said=False):
            summary = with_confirm_mark(escape_line(run.snapshot, answer["summary"]), inferred=True)
            messages = write_to_meeting(path, statements, answer, [summary], transcript.cite)
            messages += _write_actions(run, path, answer)
        for person in answer.get("people", ()):
            role = escape_phrase(run.snapshot, person["role"])
            if new_path := suggest_person(run.draft, person["name"], "", role, run.link_to(path)):
                messages.append(f"New, to confirm: {run.link_to(new_path)}")
        parts = [s for s in _digest_steps(run, path) if s != step and s in run.record.steps]
        if skipped := [part.id for part in parts if part.status == "skipped"]:
            messages.append(f"The transcript stays unprocessed, since {skipped[0]} was skipped.")
        elif all(part.status == "done" for part in parts):
            run.draft.write(
                path, set_property(run.draft.open(path).text, "transcript-status", "processed")
            )
            messages.append("The transcript is processed.")
        return [written_to(run, path), *distilled, *messages]


def can_be_digested(run: Run, path: str) -> bool:
    """Return whether a meeting has a readable transcript of which the user skipped no part."""
    steps = _digest_steps(run, path)
    was_skipped = any(s.status == "skipped" and not s.detail.startswith(ASKED_AGAIN) for s in steps)
    return bool(_transcript_turns(run, path)) and not was_skipped


def _digest_steps(run: Run, path: str) -> list[StepRecord]:
    """Return the digest steps on that meeting's transcript, in this run and in recent ones."""
    others = (record for record in recent_runs(run.snapshot)[0] if record.id != run.record.id)
    steps = (step for record in (run.record, *others) for step in record.steps)
    return [s for s in steps if s.judgement == "digest" and s.topic and s.topic.about == path]


def _write_actions(run: Run, path: str, answer: Answer) -> list[str]:
    """Add other people's actions to the meeting's note as checkboxes, and return their texts."""
    lines = [
        f"{escape(action['who'])}: {escape_phrase(run.snapshot, action['text'])}{due_text(action)}"
        for action in answer.get("actions_of_others", ())
    ]
    if lines:
        note = run.draft.open(path)
        last = run.snapshot.settings.vocabulary.find(note, "raw_transcript")
        note, section = ensure_titled_section(note, "Actions → Others", last)
        run.draft.write(path, add_bullets(note, section, [f"[ ] {line}" for line in lines]))
    return lines


def _transcript_turns(run: Run, path: str) -> list[TranscriptTurn]:
    """Return the turns of the note last linked under "Raw Transcript", or else pasted there.

    A long turn is split into several.
    """
    snapshot = run.snapshot
    meeting = meeting_note(run, path)
    linked = [p for p in transcript_links(snapshot, meeting) if p in snapshot.index.kinds]
    section = snapshot.settings.vocabulary.find(meeting, "raw_transcript")
    if linked:
        note = snapshot.note(linked[-1])
        turns = parse_turns(note.lines[note.properties.end :]) if note else []
    else:
        pasted = meeting.lines[section.body : section.end] if section else []
        turns = parse_turns(pasted) if len([line for line in pasted if words(line)]) > 2 else []
    return [
        replace(turn, text=piece)
        for turn in turns
        for piece in textwrap.wrap(turn.text, _LONGEST_TURN)
    ]


def _turns_in_topic(run: Run, topic: Topic) -> list[TranscriptTurn]:
    """Return the range of turns that one question covers."""
    bounds = [int(number) for number in topic.basis[1:3] if number.isdecimal()]
    if len(bounds) != 2:
        raise refusal("The run's record is damaged. Run the ritual again.")
    return _transcript_turns(run, topic.about)[bounds[0] : bounds[1]]


def _format_turn(turn: TranscriptTurn) -> str:
    return f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text
