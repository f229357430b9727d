"""The record of each ritual run: one small file, so that two laptops' records merge."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, Literal

from contextos_vault.errors import InputError, VaultError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import counted
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.vault.schemas import schema_problems
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
RECENT = timedelta(days=31)  # no question waits longer, so older records are never read unasked
MOVED_ON = "asked again in"  # why a step was skipped, when a later run took its question

RUNS_FOLDER = f"{BOOKKEEPING}runs"
_LAPSED = "not answered by"
_RUN_ID = lazy_pattern(r"[\w-]{1,200}")

Status = Literal["done", "waiting", "skipped", "failed"]


@dataclass(frozen=True)
class Topic:
    """What one question is about."""

    until: date  # the last day on which it is worth answering
    name: str = ""  # tells it from the step's other questions
    about: str = ""  # a later question about the same thing takes this one's place
    basis: tuple[str, ...] = ()  # what it was asked of; an answer applies to just that


@dataclass(frozen=True)
class StepRecord:
    id: str
    status: Status
    detail: str = ""
    scene: str = ""
    judgement: str = ""
    prompt: str = ""  # what the spec adds to the question
    topic: Topic | None = None
    answer: str = ""  # a digest of the one that was applied


@dataclass(frozen=True)
class RitualInvocation:
    """One ritual of a run's chain."""

    ritual: str
    day: date
    late: bool = False  # it catches up on a day or a week that is over
    text: str = ""


@dataclass
class RunRecord:
    id: str
    scenes: dict[
        str, RitualInvocation
    ]  # by the ids of the steps that lead there; the run's own is ""
    steps: list[StepRecord] = field(default_factory=list)
    input: str = ""
    memo: dict[str, str] = field(default_factory=dict)  # what one step leaves for another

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
        """A question that nobody answered in time stops waiting, and says so."""
        return [
            replace(step, status="skipped", detail=f"{_LAPSED} {step.topic.until}")
            if step.status == "waiting" and step.topic and step.topic.until < today
            else step
            for step in self.steps
        ]

    def unfinished(self, today: date) -> str:
        """A line on what is left of the run, or nothing."""
        steps = self.steps_on(today)
        waiting = [step.id for step in steps if step.status == "waiting"]
        failed = [step.id for step in steps if step.status == "failed"]
        parts = [f"{_some(waiting)} waiting"] if waiting else []
        parts += [f"{_some(failed)} failed"] if failed and (today - self.day).days <= 7 else []
        return ", ".join(parts)

    @property
    def ending(self) -> str:
        """Of a run with nothing left, as of the day that its steps were taken for."""
        lapsed = [step.id for step in self.steps if step.detail.startswith(_LAPSED)]
        return f"over, with {_some(lapsed)} never answered" if lapsed else "done"

    def put(self, step: StepRecord) -> None:
        ids = [other.id for other in self.steps]
        place = ids.index(step.id) if step.id in ids else len(ids)
        self.steps[place : place + 1] = [step]

    def text(self) -> str:
        values = asdict(self, dict_factory=lambda pairs: {key: v for key, v in pairs if v})
        del values["id"]
        values = {"format": FORMAT, "steps": [], **values}
        return json.dumps(values, ensure_ascii=False, indent=1, default=str) + "\n"


def stored_run(snapshot: Snapshot, run_id: str) -> RunRecord | None:
    """None when there is none, or it is damaged: no record is needed for anything to work."""
    note = snapshot.record(_path_of(run_id)) if _RUN_ID.fullmatch(run_id) else None
    values = _sound_values(note.path, note.text) if note else None
    return None if values is None else _record(run_id, values)


@lru_cache(maxsize=200)
def _sound_values(path: str, text: str) -> Any:
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(values, dict) and isinstance(values.get("format"), int):
        require_known_format(values["format"], FORMAT, path)
    return None if values is None or schema_problems("run", values) else values


def recent_runs(snapshot: Snapshot) -> tuple[list[RunRecord], list[str]]:
    """The records of the last month, newest first, and a sentence for each that cannot be read."""
    records, problems = [], []
    for run_id in _recent_ids(snapshot):
        try:
            if record := stored_run(snapshot, run_id):
                records.append(record)
            else:
                problems.append(f"The record {_path_of(run_id)} is damaged. Delete it.")
        except VaultError as error:
            problems.append(error.message)
    return sorted(
        records, key=lambda record: (first_iso_date(record.id), record.id), reverse=True
    ), problems


def run_called(snapshot: Snapshot, name: str, step_id: str = "") -> RunRecord:
    """The run with that id, or that ritual's latest: with that step, else with one that waits."""
    if record := stored_run(snapshot, name):
        return record
    runs = [record for record in recent_runs(snapshot)[0] if record.ritual == name]
    # Answering must not change which run is meant, or an answer sent twice would land twice.
    if step_id:
        fitting = (record for record in runs if any(step.id == step_id for step in record.steps))
    else:
        fitting = (record for record in runs if record.unfinished(snapshot.today))
    if runs:
        return next(fitting, runs[0])
    raise InputError(
        "unknown-run",
        Message(
            f'There is no readable record of a run "{name[:80]}". ',
            Hint.LIST_RUNS,
            " lists the runs; running the ritual again asks its questions anew.",
        ),
    )


def _recent_ids(snapshot: Snapshot) -> Iterator[str]:
    folder = snapshot.root / RUNS_FOLDER
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():  # noqa: PTH208
        run_id, day = name.removesuffix(".json"), first_iso_date(name)
        is_recent = day and snapshot.today - RECENT <= day <= snapshot.today
        if is_recent and run_id != name and _RUN_ID.fullmatch(run_id):
            yield run_id


def _path_of(run_id: str) -> str:
    return f"{RUNS_FOLDER}/{run_id}.json"


def _some(ids: list[str]) -> str:
    return ", ".join(ids) if len(ids) <= 2 else counted(len(ids), "step")


def _record(run_id: str, values: dict[str, Any]) -> RunRecord | None:
    scenes = {
        name: RitualInvocation(**scene | {"day": date.fromisoformat(scene["day"])})
        for name, scene in values["scenes"].items()
    }
    steps = [StepRecord(**step | {"topic": _topic(step.get("topic"))}) for step in values["steps"]]
    is_whole = all(step.scene in scenes for step in steps)
    record = RunRecord(run_id, scenes, steps, values.get("input", ""), dict(values.get("memo", {})))
    return record if is_whole else None


def _topic(values: dict[str, Any] | None) -> Topic | None:
    if values is None:
        return None
    until, basis = date.fromisoformat(values["until"]), tuple(values.get("basis", ()))
    return Topic(until, values.get("name", ""), values.get("about", ""), basis)
