"""Ritual specs: notes whose properties list the steps to run."""

import re
from dataclasses import dataclass, replace
from typing import Any

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import fold
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.schemas import schema_problems
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
ACTIONS = (
    *("file-tasks", "journal", "calendar", "meeting-notes", "alarms", "rollover", "tasks"),
    *("domains", "staleness", "distill", "dashboards", "rollup", "registry"),
)
JUDGEMENTS = ("focus", "review")


class InvalidSpecError(InputError):
    def __init__(self, path: str, line: int, problem: str) -> None:
        super().__init__("ritual-invalid", f"{path}:{line + 1}: {problem}")
        self.line = line
        self.problem = problem


@dataclass(frozen=True)
class Step:
    id: str
    action: str = ""
    judgement: str = ""
    prompt: str = ""


@dataclass(frozen=True)
class Spec:
    name: str
    triggers: tuple[str, ...]
    steps: tuple[Step, ...]
    guidance: str = ""  # the prose of a spec that lists no steps, for whoever judges


def spec_notes(snapshot: Snapshot) -> dict[str, Note | str]:
    """Each ritual's note, or the path of one that cannot be read. The vault's own come first."""
    found: dict[str, Note | str] = dict(_built_in())
    for path in snapshot.paths_of(Kind.RITUAL):
        found[_name_of(path)] = snapshot.note(path) or path
    return found


def load_spec(snapshot: Snapshot, name: str) -> Spec:
    notes = spec_notes(snapshot)
    note = notes.get(fold(name))
    if note is None:
        hint = did_you_mean(name, notes) or " `vault ritual list` names them."
        raise InputError("unknown-ritual", f'There is no ritual "{name}".{hint}')
    if isinstance(note, str):
        raise InvalidSpecError(note, 0, f"It cannot be read: {snapshot.why_unreadable(note)}.")
    spec = read_spec(note)
    return replace(spec, guidance="") if snapshot.is_private(note.path) else spec


def read_spec(note: Note) -> Spec:
    properties, name = note.properties, _name_of(note.path)
    if properties.error:
        problem = f"Its properties do not parse: {properties.error}. Correct the YAML."
        raise InvalidSpecError(note.path, properties.error.line, problem)
    triggers = tuple(properties.texts("triggers"))
    if isinstance(version := properties.values.get("format"), int):
        try:
            require_known_format(version, FORMAT, "This spec")
        except InputError as error:
            raise InvalidSpecError(note.path, properties.line("format"), error.message) from None
    if "steps" not in properties.values:
        if stray := [n for n, line in enumerate(note.visible) if line.rstrip() == "steps:"]:
            problem = "`steps` is outside the properties. Their `---` must be the very first line."
            raise InvalidSpecError(note.path, stray[0], problem)
        return _prose_spec(note, name, triggers)
    for found in schema_problems("ritual", properties.values):
        raise InvalidSpecError(note.path, properties.line(found.key), found.message)
    steps: list[Step] = []
    for values in properties.values["steps"] or []:
        step = _step(values)
        if fault := _step_problem(step, steps):
            raise InvalidSpecError(note.path, _line_of(note, step), fault)
        steps.append(step)
    return Spec(name, triggers, tuple(steps))


def _built_in() -> dict[str, Note]:
    specs = {path: text for path, text in bundled("rituals").items() if path.startswith("ritual-")}
    return {_name_of(path): Note(path, text) for path, text in specs.items()}


def _name_of(path: str) -> str:
    return fold(path).rpartition("/")[2].removeprefix("ritual-").removesuffix(".md")


def _prose_spec(note: Note, name: str, triggers: tuple[str, ...]) -> Spec:
    prose = "\n".join(note.lines[note.properties.end :]).strip()
    if built_in := _built_in().get(name):
        spec = read_spec(built_in)
        return replace(spec, triggers=triggers or spec.triggers, guidance=prose)
    items = (
        "\n".join(note.lines[block.start : block.end])
        for block in note.top_blocks
        if block.kind == "item"
    )
    prompts = [match[1] for item in items if (match := re.match(r"(?s)\s*\d+[.)]\s+(.+)", item))]
    steps = (Step(f"step-{n}", prompt=prompt) for n, prompt in enumerate(prompts, 1))
    return Spec(name, triggers, tuple(steps) or (Step("step-1", prompt=prose or name),))


def _step(values: str | dict[str, Any]) -> Step:
    if isinstance(values, str):
        values = {"judgement" if values in JUDGEMENTS else "action": values}
    return Step(**{"id": values.get("action") or values.get("judgement", ""), **values})


def _step_problem(step: Step, earlier: list[Step]) -> str | None:
    if bool(step.action) == bool(step.judgement or step.prompt):
        return "Each step needs either an `action`, or a `judgement` or `prompt`."
    for kind, name, known in (
        ("action", step.action, ACTIONS),
        ("judgement", step.judgement, JUDGEMENTS),
    ):
        if name and name not in known:
            hint = did_you_mean(name, known) or f" Use one of: {', '.join(known)}."
            return f'There is no {kind} "{name}".{hint}'
    if not step.id:
        return "A step with only a `prompt` needs an `id`."
    if any(other.id == step.id for other in earlier):
        return f'Two steps are called "{step.id}". Remove one, or give it an `id` of its own.'
    return None


def _line_of(note: Note, step: Step) -> int:
    first = note.properties.line("steps")
    lines = range(first, note.properties.end)
    return max((n for n in lines if step.id and step.id in note.lines[n]), default=first)
