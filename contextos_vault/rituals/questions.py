"""Add a judgement's questions to a run's record, and build each one for whoever answers it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from contextos_vault.editing.draft import Draft
from contextos_vault.hints import restore_commands
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import topic_of
from contextos_vault.rituals.judgements.registry import judgement_of
from contextos_vault.rituals.records import ASKED_AGAIN, RunRecord, StepRecord, Topic, recent_runs
from contextos_vault.rituals.result import Question, RunResult, StepResult
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.tokens import count_tokens


def add_questions(run: Run, blank: StepRecord, earlier: Sequence[StepRecord]) -> None:
    """Record a waiting step, copied from `blank`, for each topic of its judgement.

    `earlier` has the steps that this judgement left when the ritual last ran under this record.
    A topic that was answered or skipped then is not asked again, unless the judgement repeats.
    """
    judgement = judgement_of(blank)
    waiting = [step for step in earlier if step.topic and step.status == "waiting"]
    kept = [step for step in earlier if step.topic and step.status != "waiting"]
    run.record.steps += kept
    skip_reason = None
    try:
        topics = judgement.topics(run, waiting[0] if waiting else blank)
    except SkippedError as error:
        topics = []
        skip_reason = error
    subjects = {topic.about for topic in topics}
    for step in waiting:
        if topic_of(step).about not in subjects and not _why_obsolete(run, step):
            run.record.put(step)
            kept.append(step)
    if skip_reason and not kept:
        run.record.put(replace(blank, status="skipped", detail=str(skip_reason)))
    for topic in topics:
        if judgement.repeats_questions(run) or not _was_asked(topic, kept):
            _add_waiting_step(run, blank, topic)


def add_next_batch(run: Run, answered: StepRecord) -> None:
    """Add a question on what did not fit into the one that was just answered."""
    judgement = judgement_of(answered)
    if not judgement.asks_in_batches or answered.topic is None:
        return
    try:
        topics = judgement.topics(run, answered)
    except SkippedError:
        return
    # The id of the spec's step is the invocation's id and one more part.
    depth = len(answered.scene.split(".")) if answered.scene else 0
    base_id = ".".join(answered.id.split(".")[: depth + 1])
    steps = run.record.steps
    for topic in topics:
        batches = [step for step in steps if step.id.startswith(base_id)]
        if topic.name == answered.topic.name and not _was_asked(topic, batches):
            _add_waiting_step(run, replace(answered, id=base_id, answer=""), topic)
            # It comes before the later questions, which may depend on its answer.
            steps.insert(steps.index(answered) + 1, steps.pop())


def add_follow_up_questions(run: Run) -> None:
    """Add the questions of skipped judgements that an answer has given something to ask."""
    for step in list(run.record.steps):
        if step.judgement and not step.topic and judgement_of(step).depends_on_answers:
            step_run = Run(run.draft, run.record, step.scene)
            with suppress(SkippedError):
                for topic in judgement_of(step).topics(step_run, step):
                    run.record.steps.remove(step)
                    _add_waiting_step(run, step, topic)


def question_for(run: Run, step: StepRecord) -> Question:
    """Build a step's question from the vault as it is now.

    Raises SkippedError if nothing is left to ask.
    """
    run = Run(run.draft, run.record, step.scene, run.answerer, run.text_is_shown)
    judgement = judgement_of(step)
    judgement.require_current(run, topic_of(step))
    parts = judgement.ask(run, step)
    spec_prompt = step.prompt if step.judgement else ""
    prompt = run.snapshot.redact(f"{parts.prompt}\n\n{spec_prompt}".strip())
    context = parts.material.text()
    return Question(
        step.id,
        prompt,
        context,
        count_tokens(context),
        parts.schema,
        judgement.for_person,
        run.is_catching_up,
    )


def current_record(
    draft: Draft, record: RunRecord, answerer: Answerer = Answerer.ASSISTANT
) -> RunRecord:
    """Return the record with each expired or obsolete question marked as skipped."""
    run = Run(draft, record, answerer=answerer)
    steps = [
        replace(step, status="skipped", detail=reason)
        if step.status == "waiting" and (reason := _why_obsolete(run, step))
        else step
        for step in record.steps_on(draft.snapshot.today)
    ]
    return replace(record, steps=steps)


def unfinished_runs(draft: Draft) -> tuple[dict[str, str], list[str]]:
    """Return what is left of each unfinished run by its id, newest first.

    The second value has a sentence for each record that cannot be read.
    """
    records, problems = recent_runs(draft.snapshot)
    left = {r.id: current_record(draft, r).unfinished(draft.snapshot.today) for r in records}
    return {run_id: text for run_id, text in left.items() if text}, problems


def result_of(run: Run, text: str) -> RunResult:
    """Return the run's result with `text` as its output, and build each pending question."""
    record = current_record(run.draft, run.record, run.answerer)
    steps = tuple(
        StepResult(step.id, step.status, restore_commands(step.detail)) for step in record.steps
    )
    pending = tuple(question_for(run, step) for step in record.steps if step.status == "waiting")
    return RunResult(record.id, record.ritual, text, steps, pending)


def _why_obsolete(run: Run, step: StepRecord) -> str:
    """Return why a waiting step needs no answer any more, or "" if it still does."""
    try:
        judgement_of(step).require_current(replace(run, invocation_id=step.scene), topic_of(step))
    except SkippedError as reason:
        return str(reason)
    return ""


def _was_asked(topic: Topic, steps: Sequence[StepRecord]) -> bool:
    return any(
        s.topic and (s.topic.name, s.topic.basis) == (topic.name, topic.basis) for s in steps
    )


def _add_waiting_step(run: Run, blank: StepRecord, topic: Topic) -> None:
    """Record a waiting step for the topic, under an id that no other step has."""
    base_id = f"{blank.id}.{topic.name}" if topic.name else blank.id
    taken = {step.id for step in run.record.steps}
    ids = (base_id if number == 1 else f"{base_id}.{number}" for number in count(1))
    step_id = next(candidate for candidate in ids if candidate not in taken)
    detail = "needs you" if judgement_of(blank).for_person else "needs a person or a model"
    step = replace(blank, id=step_id, status="waiting", detail=detail, topic=topic)
    run.record.put(step)
    if topic.about:
        _skip_in_other_runs(run, step, topic.about)


def _skip_in_other_runs(run: Run, new: StepRecord, about: str) -> None:
    """Skip the same question wherever else it waits, so that it waits in one run only."""
    for record in (r for r in recent_runs(run.snapshot)[0] if r.id != run.record.id):
        for step in record.steps_on(run.snapshot.today):
            is_same = step.judgement == new.judgement and step.topic and step.topic.about == about
            if is_same and step.status == "waiting":
                record.put(replace(step, status="skipped", detail=f"{ASKED_AGAIN} {run.record.id}"))
                run.draft.write(record.path, record.text())
