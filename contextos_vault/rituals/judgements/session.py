"""Ask for the summary of a working session, or of the assistant chats that nobody wrapped up."""

import json
from datetime import datetime

from contextos_vault.editing.given_text import escape_phrase
from contextos_vault.editing.resume import DOMAINS, INTENT, NEXT, RESULT, write_resume
from contextos_vault.editing.sections import add_section
from contextos_vault.editing.tasks import finish_task
from contextos_vault.editing.templates import open_daily
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import clipped, escape, unescaped
from contextos_vault.rituals.days import (
    DAY,
    domains_touched,
    journals_between,
    last_active_day,
    template_lines,
)
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    Material,
    QuestionParts,
    answer_line,
    list_field,
    object_schema,
    text_field,
    topic_of,
    with_confirm_mark,
    written_to,
)
from contextos_vault.rituals.judgements.statements import AnswerStatements, domain_field
from contextos_vault.rituals.judgements.week import WIN_CANDIDATE
from contextos_vault.rituals.propagate import propagating
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.rituals.signals import chat_code, unwrapped_chats
from contextos_vault.sources.items import SourceItem
from contextos_vault.vault.content.domains import domain_tag, public_domains
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.generated import as_generated_block, block_named

_MAX_CHATS = 6  # in one question, so that each gets enough tokens to be understood


class SessionJudgement(Judgement):
    """Asks what a session achieved, and adds a Session section to the journal."""

    forwards_answers = True
    writes_summary = True

    def repeats_questions(self, run: Run) -> bool:
        """Return True, since each wrap of a day is about a new session."""
        return True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        until = run.snapshot.today + 7 * DAY
        if not run.invocation.late:
            return [Topic(until)]
        codes = list(map(chat_code, _missed_chats(run)))
        batches = (codes[n : n + _MAX_CHATS] for n in range(0, len(codes), _MAX_CHATS))
        topics = [Topic(until, about=batch[0], basis=tuple(batch)) for batch in batches]
        if not topics:
            raise SkippedError("every chat is wrapped")
        return topics

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        material = Material(run.snapshot)
        chats = _chats_of(run, step)
        material.add("Said about the session", run.record.input, share=0.4)
        for number, chat in enumerate(chats):
            label = f"Chat of {str(chat.end)[:10]}"
            material.add(
                label, f"{chat.title}\n{chat.text}", quoted=True, share=0.8 / (len(chats) - number)
            )
        if not run.invocation.late:
            for _, note in journals_between(run.snapshot, run.day, run.day):
                material.add_note(note, share=0.4, skip=template_lines(run.snapshot, note))
        material.add(
            "Open tasks", "\n".join(f"- {t.title}" for t in open_tasks(run.snapshot)), share=0.3
        )
        for domain in domains_touched(run):
            material.add_facts(run.snapshot.note(domain.context))
        domain_schema = domain_field(run)
        may_tick = not run.invocation.late and run.answerer is not Answerer.MODEL
        schema = object_schema(
            "summary",
            summary=text_field("What was worked on, and how it ended", 1500),
            domains=list_field("A domain that it touched", domain_schema)
            if domain_schema
            else None,
            **AnswerStatements(run, is_secondhand=run.invocation.late).schema(),
            finished=list_field("An open task, in its own words, that the person says is done")
            if may_tick
            else None,
            wins=list_field("Something that might be a win", most=5),
            next_step=text_field("What to do next"),
        )
        what = (
            "these assistant chats, which nobody wrapped" if run.invocation.late else "this session"
        )
        prompt = f"Wrap up {what}. Give only what came up in conversation."
        if unread_queue(run.snapshot).passages:
            prompt += (
                " The journal has unread passages, which reach no context until they are filed."
            )
        return QuestionParts(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        day = run.snapshot.today if run.invocation.late else run.day
        block_name = (
            f"session-{digest(json.dumps([answer, topic_of(step).basis], sort_keys=True), 6)}"
        )
        note = open_daily(run.draft, day)
        if block_named(note, block_name):
            return [f"{run.link_to(note.path)} has this session already."]
        named = [d for d in public_domains(run.snapshot) if d.name in answer.get("domains", ())]
        statements = AnswerStatements(run, named, is_secondhand=run.invocation.late)
        touched = statements.touched(answer)
        messages: list[str] = []
        summary = with_confirm_mark(
            answer_line(run, answer["summary"]), inferred=run.invocation.late
        )
        with propagating(run, touched, messages, just_said=not run.invocation.late):
            run.draft.write(note.path, note.text)
            outcomes = [f"Task: {task}" for task in statements.add_tasks(answer, note.path)]
            outcomes += [finish_task(run.draft, task) for task in answer.get("finished", ())]
            outcomes += [
                f"{WIN_CANDIDATE}: {escape_phrase(run.snapshot, win)}"
                for win in answer.get("wins", ())
            ]
            if "next_step" in answer:
                outcomes.append(f"Next: {escape_phrase(run.snapshot, answer['next_step'])}")
            outcomes += [
                f"From “{escape(clipped(chat.title, 70))}” ({chat.details['tool']}) "
                f"%% {chat_code(chat)} %%"
                for chat in _chats_of(run, step)
            ]
            lines = [" ".join([summary, *(domain_tag(domain.name) for domain in touched)]), ""]
            lines += [
                f"- {line}" for line in (*statements.decisions(answer), *statements.others(answer))
            ]
            if lines[-1]:
                lines.append("")
            lines += as_generated_block(block_name, [f"- {line}" for line in outcomes])
            _write_session(run, note.path, lines)
        if run.snapshot.is_private(note.path):
            messages.append("That journal is private, so nothing in it reaches a context or a log.")
        elif not run.invocation.late:
            resume = {
                DOMAINS: ", ".join(domain.name for domain in touched),
                RESULT: unescaped(summary),
                INTENT: run.record.input,
                NEXT: answer.get("next_step", ""),
            }
            write_resume(run.draft, resume)
        return [
            written_to(run, note.path),
            *messages,
            *(line.partition(" %%")[0] for line in outcomes),
        ]


def _write_session(run: Run, path: str, lines: list[str]) -> None:
    """Add a Session section with these lines to a journal, ahead of its End of Day."""
    settings = run.snapshot.settings
    note = run.draft.open(path)
    # A time would claim that today's chats up to then are wrapped.
    when = "caught up" if run.invocation.late else f"{datetime.now(settings.zone):%H:%M}"
    note, section = add_section(
        note, f"Session — {when}", settings.vocabulary.find(note, "end_of_day")
    )
    splice = Splice(note.text)
    splice.insert_block(section.body, lines)
    run.draft.write(path, splice.text())


def _missed_chats(run: Run) -> list[SourceItem]:
    """Return the assistant chats since the last active day that nobody wrapped up."""
    return unwrapped_chats(run, last_active_day(run.snapshot, run.day + DAY)) or []


def _chats_of(run: Run, step: StepRecord) -> list[SourceItem]:
    """Return the chats that the step's question is about, if they are still not wrapped up."""
    basis = topic_of(step).basis
    return [chat for chat in _missed_chats(run) if chat_code(chat) in basis] if basis else []
