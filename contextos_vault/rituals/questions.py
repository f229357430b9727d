"""Putting a judgement's questions on the record, and wording them for whoever answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from contextos_vault.editing.draft import Draft
from contextos_vault.rituals.judgements.base import topic_of
from contextos_vault.rituals.judgements.registry import judgement_of
from contextos_vault.rituals.records import MOVED_ON, RunRecord, StepRecord, Topic, recent_runs
from contextos_vault.rituals.result import Question, RunResult, StepResult
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.tokens import count_tokens


def add_questions(run: Run, asked: StepRecord, earlier: Sequence[StepRecord]) -> None:
    """Record a step for each topic. What was settled earlier in this run is not asked again."""
    judgement = judgement_of(asked)
    waiting = [step for step in earlier if step.topic and step.status == "waiting"]
    kept = [step for step in earlier if step.topic and step.status != "waiting"]
    run.record.steps += kept
    try:
        topics, reason = judgement.topics(run, next(iter(waiting), asked)), None
    except SkippedError as error:
        topics, reason = [], error
    renewed = {topic.about for topic in topics}
    for step in (step for step in waiting if topic_of(step).about not in renewed):
        if not _why_moot(run.draft, run.record, step):
            run.record.put(step)
            kept.append(step)
    if reason and not kept:
        run.record.put(replace(asked, status="skipped", detail=str(reason)))
    for topic in topics:
        if judgement.asks_anew or judgement.asks_again(run) or not _was_asked(topic, kept):
            _add(run, asked, topic)


def pose_what_is_left(run: Run, answered: StepRecord, stem: str) -> None:
    """A question holds only what fits the budget, so its answer may bring up the next."""
    judgement = judgement_of(answered)
    try:
        topics = judgement.topics(run, answered) if judgement.goes_on else []
    except SkippedError:
        return
    for topic in (t for t in topics if answered.topic and t.name == answered.topic.name):
        if not _was_asked(topic, [s for s in run.record.steps if s.id.startswith(stem)]):
            _add(run, replace(answered, id=stem, answer=""), topic)
            # It comes before the later questions, which may depend on its answer.
            steps = run.record.steps
            steps.insert(steps.index(answered) + 1, steps.pop())


def pose_what_follows(run: Run) -> None:
    """Put the questions that had nothing to ask until now."""
    for step in list(run.record.steps):
        if step.judgement and not step.topic and judgement_of(step).follows_answers:
            with suppress(SkippedError):
                for topic in judgement_of(step).topics(
                    Run(run.draft, run.record, step.scene), step
                ):
                    run.record.steps.remove(step)
                    _add(run, step, topic)


def question_for(run: Run, step: StepRecord) -> Question:
    """From the vault as it is now. Raises SkippedError when nothing is left to ask."""
    run = Run(run.draft, run.record, step.scene, run.by, run.text_is_shown)
    judgement = judgement_of(step)
    judgement.require_current(run, topic_of(step))
    ask = judgement.ask(run, step)
    own = step.prompt if step.judgement else ""
    prompt = run.snapshot.redact(f"{ask.prompt}\n\n{own}".strip())
    context = ask.material.text()
    return Question(
        step.id,
        prompt,
        context,
        count_tokens(context),
        ask.schema,
        judgement.for_person,
        run.is_catching_up,
    )


def as_it_stands(draft: Draft, record: RunRecord) -> RunRecord:
    """A question stops waiting when its time is up, or when the person has seen to it by hand."""
    steps = [
        replace(step, status="skipped", detail=reason)
        if step.status == "waiting" and (reason := _why_moot(draft, record, step))
        else step
        for step in record.steps_on(draft.snapshot.today)
    ]
    return replace(record, steps=steps)


def unfinished_runs(draft: Draft) -> tuple[dict[str, str], list[str]]:
    """What is left of each run, newest first, and what is wrong with any record."""
    records, problems = recent_runs(draft.snapshot)
    left = {r.id: as_it_stands(draft, r).unfinished(draft.snapshot.today) for r in records}
    return {run_id: text for run_id, text in left.items() if text}, problems


def result_of(run: Run, text: str) -> RunResult:
    record = as_it_stands(run.draft, run.record)
    steps = tuple(StepResult(step.id, step.status, step.detail) for step in record.steps)
    pending = tuple(question_for(run, step) for step in record.steps if step.status == "waiting")
    return RunResult(record.id, record.ritual, text, steps, pending)


def _why_moot(draft: Draft, record: RunRecord, step: StepRecord) -> str:
    try:
        judgement_of(step).require_current(Run(draft, record, step.scene), topic_of(step))
    except SkippedError as reason:
        return str(reason)
    return ""


def _was_asked(topic: Topic, steps: Sequence[StepRecord]) -> bool:
    return any(
        s.topic and (s.topic.name, s.topic.basis) == (topic.name, topic.basis) for s in steps
    )


def _add(run: Run, asked: StepRecord, topic: Topic) -> None:
    stem = f"{asked.id}.{topic.name}" if topic.name else asked.id
    taken = {step.id for step in run.record.steps}
    step_id = next(i for n in count(1) if (i := stem if n == 1 else f"{stem}.{n}") not in taken)
    detail = "needs you" if judgement_of(asked).for_person else "needs a person or a model"
    step = replace(asked, id=step_id, status="waiting", detail=detail, topic=topic)
    run.record.put(step)
    if topic.about:
        _take_over(run, step, topic.about)


def _take_over(run: Run, new: StepRecord, about: str) -> None:
    """The same question must not wait in two runs."""
    for record in (r for r in recent_runs(run.snapshot)[0] if r.id != run.record.id):
        for step in record.steps_on(run.snapshot.today):
            is_same = step.judgement == new.judgement and step.topic and step.topic.about == about
            if is_same and step.status == "waiting":
                record.put(replace(step, status="skipped", detail=f"{MOVED_ON} {run.record.id}"))
                run.draft.write(record.path, record.text())
