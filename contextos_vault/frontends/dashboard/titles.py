"""Name rituals and past changes in words, where records have ids."""

import re
from datetime import date

from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.titles import step_title
from contextos_vault.vault.content.ritual_specs import JUDGEMENTS
from contextos_vault.vault.snapshot import Snapshot

_RITUALS = {
    "morning": "Morning",
    "eod": "End of day",
    "sow": "Start of week",
    "eow": "End of week",
}
# The undo history stores each change under the words of its command, and then its argument.
_CHANGES = {
    "add": "Added a note",
    "archive": "Archived {}",
    "capture": "Added to the inbox",
    "confirm accept": "Accepted a line marked [confirm]",
    "confirm reject": "Rejected a line marked [confirm]",
    "distill": "Distillation",
    "export map": "Saved the map as a canvas",
    "fact": "Set a key fact of {}",
    "file a passage": "Filed a passage",
    "filed undo": "Took back a filed line",
    "forget --restore": "Brought back hidden text",
    "init": "Set up the vault",
    "log": "Added to the log of {}",
    "mv": "Moved {}",
    "seal": "Accepted edits to a log",
    "ship": "Shipped {}",
    "sources add": "Added a source",
    "sources remove": "Removed a source",
    "task add": "Added a task",
    "task cancel": "Called off a task",
    "task done": "Ticked a task",
    "validate --fix": "Made safe fixes",
}
_RUN_ID = re.compile(r"(.+?)-\d{4}-\d\d-\d\d.*")


def ritual_title(name: str) -> str:
    """Return the title of a ritual, or of the ritual that a run's id names."""
    if run := _RUN_ID.fullmatch(name):
        name = run[1]
    return _RITUALS.get(name) or _as_words(name)


def change_title(snapshot: Snapshot, summary: str) -> str:
    """Return the title of a change, given the summary that the undo history has for it."""
    match summary.split(" "):
        case ["ritual", "answer", run, step]:
            return f"Answered “{_title_of_step_id(snapshot, step)}” ({ritual_title(run)})"
        case ["ritual", "skip", run]:
            return f"Skipped a step ({ritual_title(run)})"
        case ["ritual", name]:
            return f"Ran “{ritual_title(name)}”"
    for command, title in _CHANGES.items():
        if f"{summary} ".startswith(f"{command} "):
            return title.format(summary[len(command) + 1 :])
    return summary[:1].upper() + summary[1:]


def _title_of_step_id(snapshot: Snapshot, step_id: str) -> str:
    """Return the title for an id such as "eow.review.sales", whose run's record may be gone."""
    parts = step_id.split(".")
    for place, part in enumerate(parts):
        if part in JUDGEMENTS:
            topic = Topic(date.max, ".".join(parts[place + 1 :])) if part == "review" else None
            return step_title(snapshot, StepRecord(step_id, "done", judgement=part, topic=topic))
    return _as_words(parts[-1])


def _as_words(name: str) -> str:
    return name.replace("-", " ").capitalize()
