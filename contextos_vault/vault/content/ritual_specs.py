"""Read ritual specs: the notes whose properties list a ritual's steps."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from contextos_vault.errors import InputError, did_you_mean, nearest, require_known_format
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import clipped, fold, plain, words
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.own_phrases import own_phrases
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.schemas import schema_problems
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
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
UPGRADE_FOR_FILING = Message(
    "Your ritual notes have no filing step yet. ", Hint.UPGRADE, " adds it."
)
CAN_BE_MISSED = ("wrap", "eod", "eow")

_MAX_PURPOSE_LENGTH = 100
_RITUALS_WITH_FILING = ("morning", "wrap", "eow")
_STEP_EXPLANATION = lazy_pattern(r"[-*+] \*\*([\w-]+)\*\*: (.+)")
_WORD = lazy_pattern(r"[^\s\-_:,]+")
_MAX_LEADING_WORDS = 4  # before a trigger, as in "ok, please wrap this up"
_MAX_WORDS = 40  # of a phrase that are searched for a trigger


class InvalidSpecError(InputError):
    """Reports a ritual note that cannot be run, with the line at fault."""

    def __init__(self, path: str, line: int, problem: str) -> None:
        super().__init__("ritual-invalid", f"{path}:{line + 1}: {problem}")
        self.line = line
        self.problem = problem


@dataclass(frozen=True)
class Step:
    """Holds one step of a ritual: an action, a judgement, a prompt or another ritual."""

    id: str
    action: str = ""
    judgement: str = ""
    prompt: str = ""
    ritual: str = ""  # the name of another ritual to run at this point
    when: str = ""  # "missed" runs that ritual only to catch up
    section: str = ""  # of the journal that the step writes
    meaning: str = ""  # its explanation in the note's text

    @property
    def kind(self) -> str:
        """Return the kind of step, as it is shown to the user."""
        if self.ritual:
            return "ritual, if missed" if self.when else "ritual"
        return "action" if self.action else "judgement"


@dataclass(frozen=True)
class Spec:
    """Holds a ritual's name, the phrases that call it, and its steps."""

    name: str
    triggers: tuple[str, ...]
    steps: tuple[Step, ...]
    purpose: str = ""  # the first sentence of its prose
    guidance: str = ""  # the text of a note that lists no steps, passed on to the model
    predates_filing: bool = False  # the note lacks the filing step that was added later
    own_phrases: tuple[str, ...] = ()  # the triggers that its prose lists


def _spec_notes(snapshot: Snapshot) -> dict[str, Note | str]:
    """Return each ritual's note by name, or its path if it cannot be read.

    A note in the vault takes the place of the built-in note of the same name.
    """
    found: dict[str, Note | str] = dict(_built_in_notes())
    for path in snapshot.paths_of(Kind.RITUAL):
        found[_ritual_name(path)] = snapshot.note_including_private(path) or path
    return found


def load_spec(snapshot: Snapshot, name: str) -> Spec:
    """Return the spec of the ritual with this name. Raise if it is unknown or invalid."""
    notes = _spec_notes(snapshot)
    note = notes.get(fold(name))
    if note is None:
        hint = did_you_mean(name, notes) or Message(" ", Hint.LIST_RITUALS, " names them.")
        raise InputError("unknown-ritual", Message(f'There is no ritual "{name}".', hint))
    if isinstance(note, str):
        raise InvalidSpecError(note, 0, f"It cannot be read: {snapshot.why_unreadable(note)}.")
    spec = note.cached(read_spec)
    if snapshot.is_private(note.path):
        # Its prompts and trigger phrases are private text too, so only its steps are kept.
        steps = (replace(step, prompt="", meaning="") for step in spec.steps)
        built_in = _built_in_notes().get(spec.name)
        return Spec(spec.name, read_spec(built_in).triggers if built_in else (), tuple(steps))
    return spec


def all_specs(snapshot: Snapshot) -> dict[str, Spec | InvalidSpecError]:
    """Return each ritual's spec by name, or the error that says why it is invalid."""
    found: dict[str, Spec | InvalidSpecError] = {}
    for name in sorted(_spec_notes(snapshot)):
        try:
            found[name] = load_spec(snapshot, name)
        except InvalidSpecError as error:
            found[name] = error
    return found


def lacks_filing(snapshot: Snapshot) -> bool:
    """Return whether one of the vault's ritual notes is from before there was a filing step."""
    for name in map(_ritual_name, snapshot.paths_of(Kind.RITUAL)):
        with suppress(InputError):
            if name in _RITUALS_WITH_FILING and load_spec(snapshot, name).predates_filing:
                return True
    return False


def require_valid_spec(snapshot: Snapshot, note: Note) -> None:
    """Raise if a spec is invalid, or runs a ritual that does not exist or leads back to it."""
    spec = read_spec(note)
    nested = [step for step in spec.steps if step.ritual]
    specs = all_specs(snapshot) if nested else {}
    for step in nested:
        if step.ritual not in specs:
            problem = f'There is no ritual "{step.ritual}".{did_you_mean(step.ritual, specs)}'
            raise InvalidSpecError(note.path, _line_of(note, step), problem)
        if spec.name in _reachable_from(step.ritual, specs):
            problem = f'"{step.ritual}" leads back to this ritual. Remove one of the two steps.'
            raise InvalidSpecError(note.path, _line_of(note, step), problem)


def _reachable_from(name: str, specs: dict[str, Spec | InvalidSpecError]) -> set[str]:
    """Return the names of a ritual and of all those that it runs, directly or not."""
    reached = set()
    pending = [name]
    while pending:
        current = pending.pop()
        reached.add(current)
        spec = specs.get(current)
        if isinstance(spec, Spec):
            pending += {step.ritual for step in spec.steps if step.ritual} - reached
    return reached


def read_spec(note: Note) -> Spec:
    """Parse a ritual's note. Raise `InvalidSpecError` for the first problem in it."""
    spec, phrases = _read_properties(note), own_phrases(note)
    triggers = tuple(dict.fromkeys((*spec.triggers, *phrases)))
    return replace(spec, triggers=triggers, own_phrases=phrases)


def _read_properties(note: Note) -> Spec:
    properties = note.properties
    name = _ritual_name(note.path)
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
        if misplaced := [n for n, line in enumerate(note.visible) if line.rstrip() == "steps:"]:
            problem = "`steps` is outside the properties. Their `---` must be the very first line."
            raise InvalidSpecError(note.path, misplaced[0], problem)
        return _prose_spec(note, name, triggers)
    for schema_problem in schema_problems("ritual", properties.values):
        raise InvalidSpecError(
            note.path, properties.line(schema_problem.key), schema_problem.message
        )
    steps: list[Step] = []
    explanations = map(_STEP_EXPLANATION.match, note.lines)
    meanings = {match[1]: plain(match[2]) for match in explanations if match}
    for values in properties.values["steps"] or []:
        step = _parse_step(values)
        if step_problem := _step_problem(step, steps):
            raise InvalidSpecError(note.path, _line_of(note, step), step_problem)
        steps.append(replace(step, meaning=meanings.get(step.id, step.prompt)))
    # If the step was removed on purpose, its explanation is still in the note.
    has_filing = FILING in meanings or any(step.judgement == FILING for step in steps)
    predates_filing = name in _RITUALS_WITH_FILING and not has_filing
    return Spec(name, triggers, tuple(steps), _purpose(note), predates_filing=predates_filing)


@cache
def _built_in_notes() -> dict[str, Note]:
    """Return the ritual notes that come with the toolkit, by name."""
    specs = {path: text for path, text in bundled("rituals").items() if path.startswith("ritual-")}
    return {_ritual_name(path): Note(path, text) for path, text in specs.items()}


def _ritual_name(path: str) -> str:
    """Return the name of the ritual at a path: `wrap` for `ritual-wrap.md`."""
    return fold(path).rpartition("/")[2].removeprefix("ritual-").removesuffix(".md")


def _prose_spec(note: Note, name: str, triggers: tuple[str, ...]) -> Spec:
    """Return the spec of a note that has no `steps` property.

    A built-in ritual keeps its built-in steps. For any other, each numbered item is a step, or else
    the whole text is one.
    """
    prose = "\n".join(note.lines[note.properties.end :]).strip()
    if built_in := _built_in_notes().get(name):
        spec = read_spec(built_in)
        return replace(spec, triggers=triggers or spec.triggers, guidance=prose)
    steps: list[Step] = []
    for block in note.top_blocks:
        text = "\n".join(note.lines[block.start : block.end])
        if block.kind == "item" and (match := re.match(r"(?s)\s*\d+[.)]\s+(.+)", text)):
            steps.append(Step(f"step-{len(steps) + 1}", prompt=match[1], meaning=plain(match[1])))
    if not steps:
        steps.append(Step("step-1", prompt=prose or name))
    return Spec(name, triggers, tuple(steps), _purpose(note))


def _purpose(note: Note) -> str:
    """Return the first sentence of a note's first paragraph, clipped."""
    first = next((block for block in note.top_blocks if block.kind == "paragraph"), None)
    text = plain(" ".join(note.lines[first.start : first.end])) if first else ""
    return clipped(re.split(r"(?<=[.?!])\s", text)[0], _MAX_PURPOSE_LENGTH)


def _parse_step(values: str | dict[str, Any]) -> Step:
    """Return the step for one entry of `steps`, which is a bare name or a mapping."""
    if isinstance(values, str):
        values = {"judgement" if values in JUDGEMENTS else "action": values}
    named = values.get("action") or values.get("judgement") or values.get("ritual", "")
    return Step(**{"id": named, **values})


def _step_problem(step: Step, earlier: list[Step]) -> str | None:
    """Return what is wrong with a step that follows the `earlier` ones, if anything."""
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
    """Return the last line of the properties that names a step, or else that of `steps`."""
    first = note.properties.line("steps")
    lines = range(first, note.properties.end)
    return max((n for n in lines if step.id and step.id in note.lines[n]), default=first)


def ritual_for(snapshot: Snapshot, phrase: str, extra: str = "") -> tuple[str, str]:
    """Return the name of the ritual that a phrase calls, and the rest of the phrase as its input.

    The earliest trigger wins, then the longest. `extra` is input that was given separately: it may
    complete a trigger, but none may begin in it.
    """
    by_trigger = _names_by_trigger(snapshot)
    text = f"{phrase} {extra}".strip()
    spans = [match.span() for match in _WORD.finditer(text[:1000]) if words(match[0])][:_MAX_WORDS]
    starts = [start for start, _ in spans[: _MAX_LEADING_WORDS + 1] if start < len(phrase)]
    for start in starts:
        for _, end in reversed(spans):
            if end > start and (names := by_trigger.get(words(text[start:end]))):
                rest = extra if end == len(phrase) else text[end:].lstrip(" \t:,")
                return _only_name(names, text[start:end]), rest
    guess = nearest(words(phrase)[:200], by_trigger)
    hint = f'Did you mean "{guess}"?' if guess else Message(Hint.LIST_RITUALS, " names them.")
    raise InputError("unknown-ritual", Message(f'There is no ritual "{phrase[:80]}". ', hint))


def _names_by_trigger(snapshot: Snapshot) -> dict[str, set[str]]:
    """Return the rituals that each trigger phrase calls. A ritual's name always calls only it."""
    specs = all_specs(snapshot)
    by_trigger: dict[str, set[str]] = {}
    by_own_phrase: dict[str, set[str]] = {}
    for name, spec in specs.items():
        if isinstance(spec, Spec):
            for trigger in spec.triggers:
                by_trigger.setdefault(words(trigger), set()).add(name)
            for phrase in spec.own_phrases:
                by_own_phrase.setdefault(words(phrase), set()).add(name)
    by_trigger |= by_own_phrase  # the owner's words come before ours
    by_trigger |= {words(name): {name} for name in specs}
    by_trigger.pop("", None)
    return by_trigger


def _only_name(names: set[str], phrase: str) -> str:
    """Return the one ritual that a phrase calls. Raise if it calls several."""
    if len(names) > 1:
        message = f'"{phrase}" calls {" and ".join(sorted(names))}. Give the name of one.'
        raise InputError("unknown-ritual", message)
    return next(iter(names))
