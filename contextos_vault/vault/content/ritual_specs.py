"""Ritual specs: notes whose properties list the steps to run."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from contextos_vault.errors import InputError, did_you_mean, nearest
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import clipped, fold, plain, words
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.schemas import schema_problems
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
_MAX_PURPOSE = 100
_WITH_FILING = ("morning", "wrap", "eow")
_EXPLAINED = lazy_pattern(r"[-*+] \*\*([\w-]+)\*\*: (.+)")
ACTIONS = (
    *("file-tasks", "inbox", "file-notes", "calendar", "meeting-notes", "rollover", "tasks"),
    *("signals", "suggestion", "domains", "alarms", "waiting", "journal", "weekly-journal"),
    *("carry", "day-done", "unwrapped", "transcripts", "tomorrow"),
    *("last-week", "week-calendar", "week-tasks", "planned-and-done"),
    *("staleness", "distill", "dashboards", "rollup", "registry", "empty-weeks"),
    *("next-meeting", "last-meeting", "background", "import-transcript", "transcript-task"),
    *("drift", "closed-weeks", "validate", "doctor", "open-marks"),
    *("markers", "unread"),
)
JUDGEMENTS = (
    *("focus", "route", "session", "priorities", "plan", "review", "reflect", "wins"),
    *("digest", "prepare", "what-mattered", "filing"),
)
FILING = "filing"  # the name of a judgement, and of the ritual that has nothing else to ask
UPGRADE_FOR_FILING = "Your ritual notes have no filing step yet. `vault upgrade` adds it."
CAN_BE_MISSED = ("wrap", "eod", "eow")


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
    ritual: str = ""  # another one, run at this point
    when: str = ""  # "missed": only to catch up
    section: str = ""  # of the journal that the step writes
    meaning: str = ""  # what the spec's prose says of it

    @property
    def kind(self) -> str:
        if self.ritual:
            return "ritual, if missed" if self.when else "ritual"
        return "action" if self.action else "judgement"


@dataclass(frozen=True)
class Spec:
    name: str
    triggers: tuple[str, ...]
    steps: tuple[Step, ...]
    purpose: str = ""  # the first sentence of its prose
    guidance: str = ""  # the prose of a spec that lists no steps, for whoever judges
    predates_filing: bool = False


def spec_notes(snapshot: Snapshot) -> dict[str, Note | str]:
    """Each ritual's note, or the path of one that cannot be read. The vault's own come first."""
    found: dict[str, Note | str] = dict(_built_in())
    for path in snapshot.paths_of(Kind.RITUAL):
        found[_name_of(path)] = snapshot.note_including_private(path) or path
    return found


def load_spec(snapshot: Snapshot, name: str) -> Spec:
    notes = spec_notes(snapshot)
    note = notes.get(fold(name))
    if note is None:
        hint = did_you_mean(name, notes) or Message(" ", Hint.LIST_RITUALS, " names them.")
        raise InputError("unknown-ritual", Message(f'There is no ritual "{name}".', hint))
    if isinstance(note, str):
        raise InvalidSpecError(note, 0, f"It cannot be read: {snapshot.why_unreadable(note)}.")
    spec = note.cached(read_spec)
    if snapshot.is_private(note.path):
        # Its prompts and trigger phrases are its text, too.
        steps = (replace(step, prompt="", meaning="") for step in spec.steps)
        built_in = _built_in().get(spec.name)
        return Spec(spec.name, read_spec(built_in).triggers if built_in else (), tuple(steps))
    return spec


def all_specs(snapshot: Snapshot) -> dict[str, Spec | InvalidSpecError]:
    found: dict[str, Spec | InvalidSpecError] = {}
    for name in sorted(spec_notes(snapshot)):
        try:
            found[name] = load_spec(snapshot, name)
        except InvalidSpecError as error:
            found[name] = error
    return found


def lacks_filing(snapshot: Snapshot) -> bool:
    """Return whether one of the vault's ritual notes is from before there was a filing step."""
    for path in snapshot.paths_of(Kind.RITUAL):
        with suppress(InputError):
            if (
                _name_of(path) in _WITH_FILING
                and load_spec(snapshot, _name_of(path)).predates_filing
            ):
                return True
    return False


def require_sound_chains(snapshot: Snapshot, note: Note) -> None:
    """Each ritual that the spec runs must exist, and must not lead back to it."""
    spec = read_spec(note)
    specs = all_specs(snapshot) if any(step.ritual for step in spec.steps) else {}
    for step in (step for step in spec.steps if step.ritual):
        reached, ahead = set(), [step.ritual]
        while ahead:
            reached.add(name := ahead.pop())
            steps = other.steps if isinstance(other := specs.get(name), Spec) else ()
            ahead += {inner.ritual for inner in steps if inner.ritual} - reached
        if step.ritual not in specs:
            problem = f'There is no ritual "{step.ritual}".{did_you_mean(step.ritual, specs)}'
            raise InvalidSpecError(note.path, _line_of(note, step), problem)
        if spec.name in reached:
            problem = f'"{step.ritual}" leads back to this ritual. Remove one of the two steps.'
            raise InvalidSpecError(note.path, _line_of(note, step), problem)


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
    meanings = {m[1]: plain(m[2]) for line in note.lines if (m := _EXPLAINED.match(line))}
    for values in properties.values["steps"] or []:
        step = _step(values)
        if fault := _step_problem(step, steps):
            raise InvalidSpecError(note.path, _line_of(note, step), fault)
        steps.append(replace(step, meaning=meanings.get(step.id, step.prompt)))
    # Whoever drops the step on purpose leaves its explanation in the note.
    has_filing = FILING in meanings or any(step.judgement == FILING for step in steps)
    predates_filing = name in _WITH_FILING and not has_filing
    return Spec(name, triggers, tuple(steps), _purpose(note), predates_filing=predates_filing)


@cache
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
    steps = (
        Step(f"step-{n}", prompt=prompt, meaning=plain(prompt))
        for n, prompt in enumerate(prompts, 1)
    )
    return Spec(
        name, triggers, tuple(steps) or (Step("step-1", prompt=prose or name),), _purpose(note)
    )


def _purpose(note: Note) -> str:
    first = next((block for block in note.top_blocks if block.kind == "paragraph"), None)
    text = plain(" ".join(note.lines[first.start : first.end])) if first else ""
    return clipped(re.split(r"(?<=[.?!])\s", text)[0], _MAX_PURPOSE)


def _step(values: str | dict[str, Any]) -> Step:
    if isinstance(values, str):
        values = {"judgement" if values in JUDGEMENTS else "action": values}
    named = values.get("action") or values.get("judgement") or values.get("ritual", "")
    return Step(**{"id": named, **values})


def _step_problem(step: Step, earlier: list[Step]) -> str | None:
    if sum(map(bool, (step.action, step.ritual, step.judgement or step.prompt))) != 1:
        return "Each step needs just one of: an `action`, a `ritual`, a `judgement` or `prompt`."
    if step.when and step.ritual not in CAN_BE_MISSED:
        return f"`when: missed` goes only with the rituals {', '.join(CAN_BE_MISSED)}."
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


_WORD = lazy_pattern(r"[^\s\-_:,]+")
_MAX_LEAD = 4  # words that may stand before a trigger: "good morning", "ok, please wrap this up"
_MAX_WORDS = 40


def ritual_for(snapshot: Snapshot, said: str, given: str = "") -> tuple[str, str]:
    """The ritual's name and its input. The earliest trigger wins, then the longest."""
    callers: dict[str, set[str]] = {}
    specs = all_specs(snapshot)
    for name, spec in specs.items():
        for trigger in spec.triggers if isinstance(spec, Spec) else ():
            callers.setdefault(words(trigger), set()).add(name)
    callers |= {words(name): {name} for name in specs}
    callers.pop("", None)
    text = f"{said} {given}".strip()
    # Input that was given apart may complete a phrase, but a trigger inside it is only text.
    spans = [match.span() for match in _WORD.finditer(text[:1000]) if words(match[0])][:_MAX_WORDS]
    for start in (start for start, _ in spans[: _MAX_LEAD + 1] if start < len(said)):
        for end in (end for _, end in reversed(spans) if end > start):
            if names := callers.get(words(text[start:end])):
                rest = given if end == len(said) else text[end:].lstrip(" \t:,")
                return _the_one(names, text[start:end]), rest
    guess = nearest(words(said)[:200], callers)
    hint = f'Did you mean "{guess}"?' if guess else Message(Hint.LIST_RITUALS, " names them.")
    raise InputError("unknown-ritual", Message(f'There is no ritual "{said[:80]}". ', hint))


def _the_one(names: set[str], phrase: str) -> str:
    if len(names) > 1:
        message = f'"{phrase}" calls {" and ".join(sorted(names))}. Give the name of one.'
        raise InputError("unknown-ritual", message)
    return next(iter(names))
