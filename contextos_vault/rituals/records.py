"""Store each ritual run in a small JSON file, so that two computers' records never conflict.

The field names of these classes are the keys in those files, and must not change.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

from contextos_vault.errors import InputError, VaultError, require_known_format
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import counted
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.journal import KEEP_DAYS
from contextos_vault.vault.schemas import schema_problems
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
ASKED_AGAIN = "asked again in"  # why a step was skipped, when a later run took its question
RUNS_FOLDER = f"{BOOKKEEPING}runs"

_RECENT = timedelta(days=31)  # no question waits longer, so older records are read only by id
_KEPT = timedelta(days=KEEP_DAYS)  # as long as a run can be undone
_MAX_REMOVED = 50  # by one run, so that a backlog of years does not slow it
_EXPIRED = "not answered by"
_RUN_ID = lazy_pattern(r"[\w-]{1,200}")

Status = Literal["done", "waiting", "skipped", "failed"]


@dataclass(frozen=True)
class Topic:
    """Says what one question is about, and how long it waits."""

    until: date  # the last day on which it can be answered
    name: str = ""  # added to the step's id, to tell it from the step's other questions
    about: str = ""  # its subject; a later question with the same subject replaces it
    basis: tuple[str, ...] = ()  # ids of what it shows; an answer applies to those alone


@dataclass(frozen=True)
class StepRecord:
    """Holds the state of one step of a run. A judgement has one for each of its questions."""

    id: str  # such as "review.sales"; in a nested ritual it begins with the invocation's id
    status: Status
    detail: str = ""  # a few words on what it did, or on why it waits, was skipped or failed
    scene: str = ""  # the id of its invocation, which is a key of `RunRecord.scenes`
    judgement: str = ""  # the name of its built-in judgement, if it has one
    prompt: str = ""  # what the spec adds to the question
    topic: Topic | None = None  # None unless it asks a question
    answer: str = ""  # a digest of the answer that was applied


@dataclass(frozen=True)
class RitualInvocation:
    """Holds one ritual within a run: the one that was started, or one that a step called."""

    ritual: str  # its name
    day: date  # the day that it runs for
    late: bool = False  # it catches up on a day or a week that is over
    text: str = ""  # its output


@dataclass
class RunRecord:
    """Holds everything that is stored about one run."""

    id: str  # the ritual's name, today's date, and a digest of any input; also the file's name
    # Each invocation by the id of the step that called it. The ritual that was started has "".
    scenes: dict[str, RitualInvocation]
    steps: list[StepRecord] = field(default_factory=list)  # of all invocations, in order
    input: str = ""  # the text that was given with the ritual
    memo: dict[str, str] = field(default_factory=dict)  # values that steps keep for later steps

    @property
    def ritual(self) -> str:
        return self.scenes[""].ritual

    @property
    def day(self) -> date:
        return self.scenes[""].day

    @property
    def path(self) -> str:
        return _path_of(self.id)

    def steps_on(self, today: date) -> list[StepRecord]:
        """Return the steps as of `today`, with each expired question marked as skipped."""
        return [
            replace(step, status="skipped", detail=f"{_EXPIRED} {step.topic.until}")
            if step.status == "waiting" and step.topic and step.topic.until < today
            else step
            for step in self.steps
        ]

    def unfinished(self, today: date) -> str:
        """Return a line on the steps that wait or failed in the last week, or "" if none does."""
        steps = self.steps_on(today)
        waiting = [step.id for step in steps if step.status == "waiting"]
        failed = [step.id for step in steps if step.status == "failed"]
        parts = [f"{_list_or_count(waiting)} waiting"] if waiting else []
        if failed and (today - self.day).days <= 7:
            parts.append(f"{_list_or_count(failed)} failed")
        return ", ".join(parts)

    @property
    def ending(self) -> str:
        """Return how a finished run ended: "done", or which questions expired unanswered."""
        expired = [step.id for step in self.steps if step.detail.startswith(_EXPIRED)]
        return f"over, with {_list_or_count(expired)} never answered" if expired else "done"

    def put(self, step: StepRecord) -> None:
        """Replace the step that has the same id, or else add this one at the end."""
        ids = [other.id for other in self.steps]
        if step.id in ids:
            self.steps[ids.index(step.id)] = step
        else:
            self.steps.append(step)

    def text(self) -> str:
        """Return the record as the JSON of its file, without empty values."""
        values = asdict(self, dict_factory=lambda pairs: {key: v for key, v in pairs if v})
        del values["id"]
        values = {"format": FORMAT, "steps": [], **values}
        return json.dumps(values, ensure_ascii=False, indent=1, default=str) + "\n"


def load_run(snapshot: Snapshot, run_id: str) -> RunRecord | None:
    """Return the record with that id, or None if it is missing or damaged."""
    note = snapshot.bookkeeping_file(_path_of(run_id)) if _RUN_ID.fullmatch(run_id) else None
    values = _parse_json(note.path, note.text) if note else None
    return None if values is None else _to_record(run_id, values)


@lru_cache(maxsize=200)
def _parse_json(path: str, text: str) -> Any:
    """Return a record's JSON value, or None if it is invalid. Raise if its format is newer."""
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(values, dict) and isinstance(values.get("format"), int):
        require_known_format(values["format"], FORMAT, path)
    return None if values is None or schema_problems("run", values) else values


def recent_runs(snapshot: Snapshot) -> tuple[list[RunRecord], list[str]]:
    """Return the last month's records, newest first, and a sentence on each unreadable one."""
    records = []
    problems = []
    for run_id in _recent_ids(snapshot):
        try:
            if record := load_run(snapshot, run_id):
                records.append(record)
            else:
                problems.append(f"The record {_path_of(run_id)} is damaged. Delete it.")
        except VaultError as error:
            problems.append(error.message)
    records.sort(key=lambda record: (first_iso_date(record.id), record.id), reverse=True)
    return records, problems


def find_run(snapshot: Snapshot, name: str, step_id: str = "") -> RunRecord:
    """Return the run with the id `name`, or else the latest run of the ritual of that name.

    A run that has `step_id` is preferred. With no `step_id`, an unfinished run is.
    """
    if record := load_run(snapshot, name):
        return record
    runs = [record for record in recent_runs(snapshot)[0] if record.ritual == name]
    # Answering must not change which run is meant, or an answer sent twice would land twice.
    if step_id:
        preferred = (record for record in runs if any(step.id == step_id for step in record.steps))
    else:
        preferred = (record for record in runs if record.unfinished(snapshot.today))
    if runs:
        return next(preferred, runs[0])
    raise InputError(
        "unknown-run",
        Message(
            f'There is no readable record of a run "{name[:80]}". ',
            Hint.LIST_RUNS,
            " lists the runs; running the ritual again asks its questions anew.",
        ),
    )


def expired_records(snapshot: Snapshot) -> list[str]:
    """Return the paths of some records that are too old to undo, and in which nothing waits."""
    old = (run_id for day, run_id in _stored_ids(snapshot) if snapshot.today - day > _KEPT)
    expired = (_path_of(run_id) for run_id in old if _can_remove(snapshot, run_id))
    return list(islice(expired, _MAX_REMOVED))


def _can_remove(snapshot: Snapshot, run_id: str) -> bool:
    try:
        record = load_run(snapshot, run_id)
    except VaultError:  # a newer release wrote it, and may still need it
        return False
    if record:
        return not record.unfinished(snapshot.today)
    return snapshot.bookkeeping_file(_path_of(run_id)) is not None  # damaged, or a sync tool's copy


def _recent_ids(snapshot: Snapshot) -> Iterator[str]:
    for day, run_id in _stored_ids(snapshot):
        if snapshot.today - _RECENT <= day <= snapshot.today and _RUN_ID.fullmatch(run_id):
            yield run_id


def _stored_ids(snapshot: Snapshot) -> Iterator[tuple[date, str]]:
    """Yield the day and the id of each record on disk."""
    folder = snapshot.root / RUNS_FOLDER
    if not folder.is_dir():
        return
    for name in sorted(os.listdir(folder)):  # noqa: PTH208
        if name.endswith(".json") and (day := first_iso_date(name)):
            yield day, name.removesuffix(".json")


def _path_of(run_id: str) -> str:
    return f"{RUNS_FOLDER}/{run_id}.json"


def _list_or_count(ids: list[str]) -> str:
    return ", ".join(ids) if len(ids) <= 2 else counted(len(ids), "step")


def _to_record(run_id: str, values: dict[str, Any]) -> RunRecord | None:
    """Build a record from its JSON value. Return None if a step's invocation is missing."""
    invocations = {
        name: RitualInvocation(**stored | {"day": date.fromisoformat(stored["day"])})
        for name, stored in values["scenes"].items()
    }
    steps = [
        StepRecord(**step | {"topic": _to_topic(step.get("topic"))}) for step in values["steps"]
    ]
    is_consistent = all(step.scene in invocations for step in steps)
    record = RunRecord(
        run_id, invocations, steps, values.get("input", ""), dict(values.get("memo", {}))
    )
    return record if is_consistent else None


def _to_topic(values: dict[str, Any] | None) -> Topic | None:
    if values is None:
        return None
    until = date.fromisoformat(values["until"])
    basis = tuple(values.get("basis", ()))
    return Topic(until, values.get("name", ""), values.get("about", ""), basis)
