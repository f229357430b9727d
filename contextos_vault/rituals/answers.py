"""Taking the answer to a judgement: checked, applied whole or not at all, and only once."""

import json
import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_phrase
from contextos_vault.editing.unread import never_queued
from contextos_vault.errors import InputError, RefusedError, VaultError, did_you_mean
from contextos_vault.hints import Hint, Message, join_messages
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import words
from contextos_vault.rituals.actions.registry import ACTIONS, FOLLOW_ANSWERS
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import REFUSED, refusal
from contextos_vault.rituals.judgements.registry import judgement_of
from contextos_vault.rituals.questions import (
    pose_what_follows,
    pose_what_is_left,
    question_for,
    result_of,
)
from contextos_vault.rituals.records import RunRecord, StepRecord, run_called
from contextos_vault.rituals.result import RunResult
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.rituals.runner import after_filing, save
from contextos_vault.vault.content.ritual_specs import FILING
from contextos_vault.vault.schemas import answer_problems
from contextos_vault.vault.secrets import secrets_in

MAX_ANSWER = 200_000  # characters of JSON
_MAX_DEPTH = 8
_MAX_PROBLEMS = 8
# What Obsidian would fetch or run on sight. Quoted text may have talked a model into writing it.
_ACTIVE = re.compile(r"(?<=!)\[(?!\[)|<(?=[A-Za-z/%])|`(?=\$?=)")
_STAND_IN = re.compile(r"<[\w ]+>|\.\.\.|…")
_FENCED = re.compile(r"\s*```\w*\s(.*)```\s*", re.S)


def parsed_answer(text: str) -> Any:
    if len(text) > MAX_ANSWER:
        raise InputError("bad-answer", f"An answer may have {MAX_ANSWER:,} characters. Shorten it.")
    fenced = _FENCED.fullmatch(text)
    try:
        return json.loads(fenced[1] if fenced else text)
    except (ValueError, RecursionError) as error:
        cause = f"is not JSON ({str(error)[:100]})" if text.strip() else "is empty"
        raise InputError(
            "bad-answer",
            f"The answer {cause}. Send one JSON object that fits the step's schema, or add --ask "
            "to be asked for each part. Nothing was written.",
        ) from None


def answer_step(
    draft: Draft, name: str, step_id: str, answer: Any, by: Answerer, text_is_shown: bool
) -> RunResult:
    record = run_called(draft.snapshot, name, step_id)
    step = step_called(record, step_id)
    run = Run(draft, record, step.scene, by, text_is_shown)
    answer = _without_blanks(answer)
    code = digest(json.dumps(answer, sort_keys=True), 12)
    later = [other for other in record.steps if other.id.startswith(f"{step.id}.")]
    if judgement_of(step).asks_anew and step.status != "waiting":
        # A second wrap of the day is answered like the first.
        sent = (other for other in (step, *later) if other.answer == code)
        step = next(sent, None) or next((s for s in later if s.status == "waiting"), step)
    if step.answer == code:
        return result_of(run, f"{step.id} has this answer already. Nothing was written.\n")
    _require_open(step, [other.id for other in later if other.status == "waiting"])
    try:
        _check(run, answer, question_for(run, step).schema)
        judgement = judgement_of(step)
        with never_queued(draft) if judgement.writes_summary else nullcontext():
            said = judgement.apply(
                run, step, answer if by is Answerer.PERSON else _disarmed(answer)
            )
        draft.check(run.checked_from)
    except SkippedError as reason:
        raise refusal(f"{step.id} needs no answer now: {reason}.") from None
    except VaultError as error:
        if error.code == REFUSED:
            raise
        raise refusal(error.reason) from None
    done = replace(step, status="done", detail=f"answered by the {by}", answer=code)
    record.put(done)
    pose_what_is_left(run, done, ".".join(step.id.split(".")[: _depth(step.scene) + 1]))
    pose_what_follows(run)
    said += _follow(run, step)
    if step.judgement == FILING and not _waits_for_filing(record):
        with suppress(VaultError), draft.all_or_nothing():  # the answer counts, whatever happens
            renewed = after_filing(run)
            if renewed is not run:
                said.append(f"What {record.ritual} wrote in the journal now includes this.")
            run = renewed
    save(run)
    return result_of(run, Message(join_messages("\n", run.without_secrets(said)), "\n"))


def skip_steps(draft: Draft, name: str, step_id: str, reason: str) -> RunResult:
    """Give up one waiting step, or all that wait or failed."""
    record = run_called(draft.snapshot, name, step_id)
    left = [s for s in record.steps_on(draft.snapshot.today) if s.status in ("waiting", "failed")]
    chosen = [step_called(record, step_id)] if step_id else left
    run = Run(draft, record)
    detail = run.without_secrets([as_phrase(draft.snapshot, reason, "reason")])[0]
    for step in (step for step in chosen if step in left):
        record.put(replace(step, status="skipped", detail=detail))
    save(run)
    skipped = ", ".join(step.id for step in chosen if step in left)
    return result_of(run, f"Skipped: {skipped}.\n" if skipped else "Nothing was waiting.\n")


def step_called(record: RunRecord, step_id: str) -> StepRecord:
    if step := next((step for step in record.steps if step.id == step_id), None):
        return step
    waiting = [step.id for step in record.steps if step.status == "waiting"]
    hint = did_you_mean(step_id, waiting) or f" Waiting: {', '.join(waiting) or 'none'}."
    raise InputError("unknown-step", f'{record.id} has no step "{step_id[:80]}".{hint}')


def _require_open(step: StepRecord, waiting: list[str]) -> None:
    if waiting and step.status != "waiting":
        message = f"{step.id} is {step.status}, and {waiting[0]} waits with a question of its own."
        raise RefusedError("not-waiting", f"{message} Nothing was written.")
    if step.topic is None or step.status == "skipped":
        message = f"{step.id} takes no answer. It is {step.status}: {step.detail.rstrip('.')}."
        raise RefusedError("not-waiting", f"{message} Nothing was written.")
    if step.status == "done" and not judgement_of(step).replaceable:
        raise RefusedError(
            "not-waiting",
            Message(
                f"{step.id} has another answer already. Nothing was written. Edit the notes, or "
                "take that answer back with ",
                Hint.UNDO,
                ".",
            ),
        )


def _check(run: Run, answer: Any, schema: dict[str, Any]) -> None:
    never_store = run.snapshot.settings.never_store
    for place, text in _texts(answer):
        for kind, _, _ in (s for line in text.split("\n") for s in secrets_in(line, never_store)):
            raise refusal(f"`{place}` holds {kind}. Take that out.")
    # A small model fills in the form with the form's own words.
    echoes = {words(text) for place, text in _texts(schema) if place.endswith("description")}
    for place, text in _texts(answer) if run.by is Answerer.MODEL else ():
        if words(text) in echoes or _STAND_IN.fullmatch(text):
            raise refusal(f"`{place}` only repeats the schema. Answer from the material.")
    if problems := answer_problems(schema, answer):
        more = len(problems) - _MAX_PROBLEMS
        raise refusal(" ".join([*problems[:_MAX_PROBLEMS], *[f"And {more} more."] * (more > 0)]))


def _follow(run: Run, answered: StepRecord) -> list[str]:
    """Run again the later actions of that ritual whose work an answer can outdate."""
    ids = [step.id for step in run.record.steps]
    said: list[str] = []
    for step in run.record.steps[ids.index(answered.id) :]:
        action = step.id.rpartition(".")[2]
        if (step.scene, step.status) == (answered.scene, "done") and action in FOLLOW_ANSWERS:
            try:
                with run.draft.all_or_nothing():
                    parts = ACTIONS[action](run).parts
                said += [f"{p.title}: {line.removeprefix('- ')}" for p in parts for line in p.lines]
            except (SkippedError, RefusedError) as error:
                said.append(f"{step.id} could not be run again: {error}")
    return said


def _waits_for_filing(record: RunRecord) -> bool:
    return any(step.judgement == FILING and step.status == "waiting" for step in record.steps)


def _depth(scene: str) -> int:
    return len(scene.split(".")) if scene else 0


def _without_blanks(value: Any, depth: int = 0) -> Any:
    """Models write null or "" for a part that they mean to leave out."""
    if depth > _MAX_DEPTH:
        raise refusal("It is nested more deeply than any schema here.")
    if isinstance(value, list):
        return [_without_blanks(item, depth + 1) for item in value if not _is_blank(item)]
    if isinstance(value, dict):
        return {k: _without_blanks(v, depth + 1) for k, v in value.items() if not _is_blank(v)}
    return value


def _disarmed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _disarmed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_disarmed, value))
    return _ACTIVE.sub(r"\\\g<0>", value) if isinstance(value, str) else value


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _texts(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield place, value
    pairs = enumerate(value, 1) if isinstance(value, list) else ()
    for key, inner in value.items() if isinstance(value, dict) else pairs:
        yield from _texts(inner, f"{place}.{key}".lstrip("."))
