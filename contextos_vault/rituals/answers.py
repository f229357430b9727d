"""Check the answer to a question and apply it, whole or not at all, and only once."""

import json
import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.escape_notices import escape_notices
from contextos_vault.editing.given_text import escape_phrase
from contextos_vault.editing.unread import never_queued
from contextos_vault.errors import InputError, RefusedError, VaultError, did_you_mean
from contextos_vault.hints import Hint, Message, join_messages, restore_commands
from contextos_vault.markdown.active_content import disarm_fragment
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import REFUSED, refusal
from contextos_vault.rituals.judgements.registry import judgement_of
from contextos_vault.rituals.questions import (
    add_follow_up_questions,
    add_next_batch,
    question_for,
    result_of,
)
from contextos_vault.rituals.records import RunRecord, StepRecord, find_run
from contextos_vault.rituals.result import RunResult
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.rituals.runner import replay_after_filing, rerun_dependent_actions, save_record
from contextos_vault.rituals.titles import step_name
from contextos_vault.vault.content.ritual_specs import FILING
from contextos_vault.vault.schemas import answer_problems, with_decoded_strings
from contextos_vault.vault.secrets import secrets_in

MAX_ANSWER = 200_000  # characters of JSON
_MAX_DEPTH = 8
_MAX_PROBLEMS = 8
_PLACEHOLDER = re.compile(r"<[\w ]+>|\.\.\.|…")
_FENCED = re.compile(r"\s*```\w*\s(.*)```\s*", re.S)


def parse_answer(text: str) -> Any:
    """Return the value of a JSON answer, which may be wrapped in a code fence."""
    if len(text) > MAX_ANSWER:
        raise InputError("bad-answer", f"An answer may have {MAX_ANSWER:,} characters. Shorten it.")
    fenced = _FENCED.fullmatch(text)
    try:
        return json.loads(fenced[1] if fenced else text)
    except (ValueError, RecursionError) as error:
        cause = f"is not JSON ({str(error)[:100]})" if text.strip() else "is empty"
        raise InputError(
            "bad-answer",
            Message(
                f"The answer {cause}. Send one JSON object that fits the step's schema",
                Hint.TERMINAL_ONLY.of(", or add --ask to be asked for each part"),
                ". Nothing was written.",
            ),
        ) from None


def answer_step(
    draft: Draft, name: str, step_id: str, answer: Any, answerer: Answerer, text_is_shown: bool
) -> RunResult:
    """Apply an answer to a step of the run called `name`, and add the questions that follow.

    Sending the same answer again writes nothing.
    """
    record = find_run(draft.snapshot, name, step_id)
    step = find_step(record, step_id)
    run = Run(draft, record, step.scene, answerer, text_is_shown)
    emptied = _emptied_parts(run, step, answer)
    answer = _without_blanks(answer)
    if emptied:
        answer |= emptied
    answer_digest = digest(json.dumps(answer, sort_keys=True), 12)
    repeats = [other for other in record.steps if other.id.startswith(f"{step.id}.")]
    waiting = [other for other in repeats if other.status == "waiting"]
    if judgement_of(step).forwards_answers and step.status != "waiting":
        answered_alike = [other for other in (step, *repeats) if other.answer == answer_digest]
        step = next(iter(answered_alike or waiting), step)
    if step.answer == answer_digest:
        name = step_name(run, step)
        return result_of(run, f"{name} has this answer already. Nothing was written.\n")
    _require_answerable(run, step, waiting)
    messages = _apply_answer(run, step, answer)
    done = replace(step, status="done", detail=f"answered by the {answerer}", answer=answer_digest)
    record.put(done)
    add_next_batch(run, done)
    add_follow_up_questions(run)
    messages += rerun_dependent_actions(run, step)
    if step.judgement == FILING and not _waits_for_filing(record):
        with suppress(VaultError), draft.all_or_nothing():  # the answer counts, whatever happens
            if replayed := replay_after_filing(run):
                messages.append(f"What {record.ritual} wrote in the journal now includes this.")
                run = replayed
    save_record(run)
    return result_of(run, Message(join_messages("\n", run.without_secrets(messages)), "\n"))


def skip_steps(draft: Draft, name: str, step_id: str, reason: str) -> RunResult:
    """Skip one step that waits or has failed, or every such step if `step_id` is empty."""
    record = find_run(draft.snapshot, name, step_id)
    steps = [s for s in record.steps_on(draft.snapshot.today) if s.status in ("waiting", "failed")]
    if step_id:
        named = find_step(record, step_id)
        steps = [named] if named in steps else []
    run = Run(draft, record)
    detail = run.without_secrets([escape_phrase(draft.snapshot, reason, "reason")])[0]
    for step in steps:
        record.put(replace(step, status="skipped", detail=detail))
    save_record(run)
    skipped = ", ".join(step.id for step in steps)
    return result_of(run, f"Skipped: {skipped}.\n" if skipped else "Nothing was waiting.\n")


def find_step(record: RunRecord, step_id: str) -> StepRecord:
    """Return the step with that id, or raise an error that names the waiting steps."""
    if step := next((step for step in record.steps if step.id == step_id), None):
        return step
    waiting = [step.id for step in record.steps if step.status == "waiting"]
    hint = did_you_mean(step_id, waiting) or f" Waiting: {', '.join(waiting) or 'none'}."
    raise InputError("unknown-step", f'{record.id} has no step "{step_id[:80]}".{hint}')


def _require_answerable(run: Run, step: StepRecord, waiting: list[StepRecord]) -> None:
    """Raise unless the step takes an answer. `waiting` has its repeats that wait."""
    name = step_name(run, step)
    if waiting and step.status != "waiting":
        repeat = "its next part" if run.answerer is Answerer.PERSON else waiting[0].id
        message = f"{name} is {step.status}, and {repeat} waits with a question of its own."
        raise RefusedError("not-waiting", f"{message} Nothing was written.")
    if step.topic is None or step.status == "skipped":
        detail = restore_commands(step.detail).rstrip(".")
        message = Message(f"{name} takes no answer. It is {step.status}: ", detail, ".")
        raise RefusedError("not-waiting", f"{message} Nothing was written.")
    if step.status == "done" and not judgement_of(step).is_replaceable:
        raise RefusedError(
            "not-waiting",
            Message(
                f"{name} has another answer already. Nothing was written. Edit the notes, or "
                "take that answer back with ",
                Hint.UNDO,
                ".",
            ),
        )


def _apply_answer(run: Run, step: StepRecord, answer: Any) -> list[str]:
    """Validate an answer and have the step's judgement write it. Return what it reports."""
    judgement = judgement_of(step)
    try:
        schema = question_for(run, step).schema
        answer = with_decoded_strings(schema, answer)
        _require_valid(run, answer, schema)
        if run.answerer is Answerer.PERSON:
            for _, text in _strings_in(answer):
                run.draft.disarmer.trust(Note("", text))
        else:  # quoted text may have talked a model into writing active content
            answer = _disarmed(answer)
        with never_queued(run.draft) if judgement.writes_summary else nullcontext():
            messages = judgement.apply(run, step, answer)
        run.draft.check(run.checked_from)
        if run.answerer is Answerer.PERSON:
            messages += escape_notices(run.draft, (text for _, text in _strings_in(answer)))
    except SkippedError as reason:
        raise refusal(f"{step_name(run, step)} needs no answer now: {reason}.") from None
    except VaultError as error:
        if error.code == REFUSED:
            raise
        raise refusal(error.reason) from None
    return messages


def _require_valid(run: Run, answer: Any, schema: dict[str, Any]) -> None:
    """Raise if the answer holds a secret, only repeats the schema, or does not fit the schema."""
    never_store = run.snapshot.settings.never_store
    for location, text in _strings_in(answer):
        for line in text.split("\n"):
            for kind, _, _ in secrets_in(line, never_store):
                raise refusal(f"`{location}` holds {kind}. Take that out.")
    if run.answerer is Answerer.MODEL:
        # A small model may fill in the form with the form's own words.
        descriptions = {
            words(text)
            for location, text in _strings_in(schema)
            if location.endswith("description")
        }
        for location, text in _strings_in(answer):
            if words(text) in descriptions or _PLACEHOLDER.fullmatch(text):
                raise refusal(f"`{location}` only repeats the schema. Answer from the material.")
    if problems := answer_problems(schema, answer):
        shown = problems[:_MAX_PROBLEMS]
        if len(problems) > _MAX_PROBLEMS:
            shown.append(f"And {len(problems) - _MAX_PROBLEMS} more.")
        raise refusal(" ".join(shown))


def _waits_for_filing(record: RunRecord) -> bool:
    return any(step.judgement == FILING and step.status == "waiting" for step in record.steps)


def _emptied_parts(run: Run, step: StepRecord, answer: Any) -> dict[str, str]:
    """Return the parts that a person has cleared. From anyone else, a blank part is left out."""
    if run.answerer is not Answerer.PERSON or not isinstance(answer, dict):
        return {}
    names = judgement_of(step).may_be_emptied
    return {name: "" for name in names if answer.get(name) is not None and _is_blank(answer[name])}


def _without_blanks(value: Any, depth: int = 0) -> Any:
    """Remove each null or blank string, which models write for a part that they leave out."""
    if depth > _MAX_DEPTH:
        raise refusal("It is nested more deeply than any schema here.")
    if isinstance(value, list):
        return [_without_blanks(item, depth + 1) for item in value if not _is_blank(item)]
    if isinstance(value, dict):
        return {k: _without_blanks(v, depth + 1) for k, v in value.items() if not _is_blank(v)}
    return value


def _disarmed(value: Any) -> Any:
    """Return a JSON value with the active content of every string disarmed."""
    if isinstance(value, dict):
        return {key: _disarmed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_disarmed, value))
    return disarm_fragment(value) if isinstance(value, str) else value


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _strings_in(value: Any, location: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string in a JSON value with its location, such as `facts.1.key`."""
    if isinstance(value, str):
        yield location, value
    elif isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else enumerate(value, 1)
        for key, child in children:
            yield from _strings_in(child, f"{location}.{key}".lstrip("."))
