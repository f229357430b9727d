"""Wrapping up a working session, or the assistant chats that nobody wrapped."""

import json
from datetime import datetime

from contextos_vault.editing.given_text import as_phrase
from contextos_vault.editing.resume import DOMAINS, INTENT, NEXT, RESULT, write_resume
from contextos_vault.editing.sections import with_heading
from contextos_vault.editing.tasks import finish_task
from contextos_vault.editing.templates import open_daily
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import clipped, escape, unescaped
from contextos_vault.rituals.activity import domains_touched, journals_between, unwritten
from contextos_vault.rituals.chats import chat_code, unwrapped_chats
from contextos_vault.rituals.days import DAY, last_looked
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Judgement,
    Material,
    fields,
    list_of,
    marked,
    own_words,
    text,
    topic_of,
)
from contextos_vault.rituals.judgements.priorities import written_to
from contextos_vault.rituals.judgements.statements import Statements, domain_field
from contextos_vault.rituals.judgements.week import WIN_CANDIDATE
from contextos_vault.rituals.propagate import carried, open_domains, tag_of
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.sources.items import Item
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.generated import block_named, wrap

_MAX_CHATS = 6  # in one question, so that each has room to be understood


class Session(Judgement):
    asks_anew = True
    writes_summary = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        until = run.snapshot.today + 7 * DAY
        if not run.scene.late:
            return [Topic(until)]
        codes = list(map(chat_code, _chats(run)))
        batches = (codes[n : n + _MAX_CHATS] for n in range(0, len(codes), _MAX_CHATS))
        topics = [Topic(until, about=batch[0], basis=tuple(batch)) for batch in batches]
        if not topics:
            raise SkippedError("every chat is wrapped")
        return topics

    def ask(self, run: Run, step: StepRecord) -> Ask:
        material, chats = Material(run.snapshot), _chats_of(run, step)
        material.add("Said about the session", run.record.input, share=0.4)
        for number, chat in enumerate(chats):
            label = f"Chat of {str(chat.end)[:10]}"
            material.add(
                label, f"{chat.title}\n{chat.text}", quoted=True, share=0.8 / (len(chats) - number)
            )
        for _, note in () if run.scene.late else journals_between(run.snapshot, run.day, run.day):
            material.add_note(note, share=0.4, skip=unwritten(run.snapshot, note))
        material.add(
            "Open tasks", "\n".join(f"- {t.title}" for t in open_tasks(run.snapshot)), share=0.3
        )
        for domain in domains_touched(run):
            material.add_facts(run.snapshot.note(domain.context))
        named = domain_field(run)
        may_tick = not run.scene.late and run.by is not Answerer.MODEL
        schema = fields(
            "summary",
            summary=text("What was worked on, and how it ended", 1500),
            domains=list_of("A domain that it touched", named) if named else None,
            **Statements(run, outside=run.scene.late).schema(),
            finished=list_of("An open task, in its own words, that the person says is done")
            if may_tick
            else None,
            wins=list_of("Something that might be a win", most=5),
            next_step=text("What to do next"),
        )
        what = "these assistant chats, which nobody wrapped" if run.scene.late else "this session"
        prompt = f"Wrap up {what}. Give only what came up in conversation."
        if unread_queue(run.snapshot).passages:
            prompt += (
                " The journal has unread passages, which reach no context until they are filed."
            )
        return Ask(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        day = run.snapshot.today if run.scene.late else run.day
        name = f"session-{digest(json.dumps([answer, topic_of(step).basis], sort_keys=True), 6)}"
        if block_named(note := open_daily(run.draft, day), name):
            return [f"{run.link_to(note.path)} has this session already."]
        named = [d for d in open_domains(run.snapshot) if d.name in answer.get("domains", ())]
        statements = Statements(run, named, outside=run.scene.late)
        touched, said = statements.touched(answer), list[str]()
        summary = marked(own_words(run, answer["summary"]), inferred=run.scene.late)
        with carried(run, touched, said, now=not run.scene.late):
            run.draft.write(note.path, note.text)
            told = [f"Task: {task}" for task in statements.add_tasks(answer, note.path)]
            told += [finish_task(run.draft, task) for task in answer.get("finished", ())]
            told += [
                f"{WIN_CANDIDATE}: {as_phrase(run.snapshot, w)}" for w in answer.get("wins", ())
            ]
            told += (
                [f"Next: {as_phrase(run.snapshot, answer['next_step'])}"]
                if "next_step" in answer
                else []
            )
            told += [
                f"From “{escape(clipped(c.title, 70))}” ({c.details['tool']}) %% {chat_code(c)} %%"
                for c in _chats_of(run, step)
            ]
            lines = [" ".join([summary, *(tag_of(domain.name) for domain in touched)]), ""]
            lines += [f"- {x}" for x in (*statements.decisions(answer), *statements.others(answer))]
            lines += [""] * bool(lines[-1]) + wrap(name, [f"- {line}" for line in told])
            _write_session(run, note.path, lines)
        if run.snapshot.is_private(note.path):
            said.append("That journal is private, so nothing in it reaches a context or a log.")
        elif not run.scene.late:
            news = {
                DOMAINS: ", ".join(domain.name for domain in touched),
                RESULT: unescaped(summary),
            }
            news |= {INTENT: run.record.input, NEXT: answer.get("next_step", "")}
            write_resume(run.draft, news)
        return [written_to(run, note.path), *said, *(line.partition(" %%")[0] for line in told)]


def _write_session(run: Run, path: str, lines: list[str]) -> None:
    settings, note = run.snapshot.settings, run.draft.open(path)
    # A time would claim that today's chats up to then are wrapped.
    when = "caught up" if run.scene.late else f"{datetime.now(settings.zone):%H:%M}"
    note, section = with_heading(
        note, f"Session — {when}", settings.vocabulary.find(note, "end_of_day")
    )
    splice = Splice(note.text)
    splice.insert_block(section.body, lines)
    run.draft.write(path, splice.text())


def _chats(run: Run) -> list[Item]:
    return unwrapped_chats(run, last_looked(run.snapshot, run.day + DAY)) or []


def _chats_of(run: Run, step: StepRecord) -> list[Item]:
    basis = topic_of(step).basis
    return [chat for chat in _chats(run) if chat_code(chat) in basis] if basis else []
