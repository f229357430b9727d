"""Word hints for a person at the dashboard, who has buttons and no terminal.

A button is data for `page/buttons.js`. It has a `label`, and either makes a `call` with `values`
or `opens` a place or a form on the page.
"""

from typing import Any

from contextos_vault.hints import PLAIN_WORDING, Hint, apply_wording

Button = dict[str, Any]


def calling(label: str, call: str, **values: object) -> Button:
    """Return a button that calls a method of `DashboardApi`."""
    return {"label": label, "call": call, "values": values}


def opening(label: str, place: str) -> Button:
    """Return a button that opens a place or a form."""
    return {"label": label, "opens": place}


# The button that does what a hint advises. Its label must read well in the hint's place.
HINT_BUTTONS = {
    Hint.ADD_SOURCE: opening("Add a source", "add-source"),
    Hint.ANSWER_RUNS: opening("Waiting for you", "waiting"),
    Hint.ASK_TO_FILE: opening("File my notes", "filing"),
    Hint.BRIEFING: calling("Morning", "run_briefing"),
    Hint.CONFIRM: opening("To confirm", "confirm"),
    Hint.DISTILL: opening("Distillation", "distillation"),
    Hint.FILE_NOTES: opening("File my notes", "filing"),
    Hint.GIVE_SOURCE: opening("Add a source", "add-source"),
    Hint.INDEX: calling("Build the index", "build_index"),
    Hint.INIT: opening("Set up", "set-up"),
    Hint.RUN_EOW: calling("End of week", "run_ritual", name="eow", text=""),
    Hint.RUN_TRANSCRIPT: calling("Transcript", "run_ritual", name="transcript", text=""),
    Hint.UPGRADE: opening("Upgrade", "upgrade"),
    Hint.VALIDATE: opening("Findings", "findings"),
}

_LABELS = {hint: f"“{button['label']}”" for hint, button in HINT_BUTTONS.items()}
_PLACES = {
    Hint.DOCTOR: "the setup check",
    Hint.NEW_DOMAIN: "“Add a domain”",
    Hint.REMOVE_SOURCE: "its “Remove” button",
    Hint.BROKEN_RULE: "cause an error",
    Hint.CLOSED_BY_RUN: "closed by its ritual",
    Hint.FILE_BACKLOG: "Use “File the backlog” under Today",
    Hint.FIX: "“Fix”",
    Hint.FORGET: "Confirm that under “Unread”",
    Hint.LIST_FILED: " Today lists them under “Unread”.",
    Hint.LIST_HISTORY: " Changes lists this computer's changes.",
    Hint.LIST_RITUALS: "“Rituals” under Today",
    Hint.LIST_RUNS: "“Waiting for you” under Today",
    Hint.LIST_TASKS: "“Tasks” under Today",
    Hint.SEAL: "“Accept the edits”",
    Hint.SHIP: "“Ship”",
    Hint.TAKE_BACK: "",  # each filed line has its button
    Hint.UNDO: "“Undo” under Changes",
    Hint.COLUMN_OPTION: "a choice for the {} column in “Add a source”",
    Hint.PRIVATE_LIST: "“Private notes” under Settings",
    Hint.DATE_ORDER_OPTION: "Choose the “Order of dates” in “Add a source”",
    Hint.DONE_STATUS_OPTION: "“Statuses that mean finished” in “Add a source”",
}
PAGE_WORDING = PLAIN_WORDING | _LABELS | _PLACES


def for_page(text: str) -> str:
    """Return the text with its hints worded as the page's buttons and places."""
    return apply_wording(text, PAGE_WORDING)
