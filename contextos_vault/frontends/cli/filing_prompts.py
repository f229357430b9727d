"""Filing in a terminal: one passage at a time, with a key for each operation."""

import textwrap
from typing import Any

import click

from contextos_vault.errors import VaultError
from contextos_vault.frontends.cli.common import Shell, say, tame

_MAX_OPTIONS = 9
_OTHER_KEYS = "(Enter) nothing to file, (l) later, (s) stop"


def file_by_hand(shell: Shell, *, backlog: bool = False) -> bool:
    """Go through the passages, and return whether there were any. Each is saved when it is left."""
    seen: list[str] = []
    while passage := shell.filing.next_passage(seen, backlog=backlog):
        seen.append(passage["id"])
        name = passage["path"].rpartition("/")[2].removesuffix(".md")
        say(
            tame(f"\n----- {passage['date']}, {name} ({passage['left']} left)\n{passage['text']}\n")
        )
        if passage["question"]:
            say(tame(f"Question for you: {passage['question']}"))
        if not _file_one(shell, passage):
            break
    return bool(seen)


def _file_one(shell: Shell, passage: dict[str, Any]) -> bool:
    """Return whether to go on."""
    forms = {form["key"]: form for form in passage["forms"]}
    keys = ", ".join(f"({key}) {form['label'].lower()}" for key, form in forms.items())
    say(textwrap.fill(f"{keys}, {_OTHER_KEYS}", 100))
    operations: list[dict[str, Any]] = []
    while True:
        key = _typed("More from it, or Enter to save" if operations else "File as").lower()[:1]
        if key in forms:
            if operation := _filled(forms[key]):
                operations.append(operation)
        elif key == "l" or (key == "s" and not operations):
            return key == "l"
        elif key not in ("", "s"):
            say(f"Type one of: {', '.join(forms)}, l, s. Or press Enter.")
        else:
            try:
                written = shell.filing.file(passage["id"], operations)
            except VaultError as error:
                say(tame(error.message))
                if error.code == "not-waiting":
                    return True
                operations = []
            else:
                shell.show_said(written)
                return key != "s"


def _filled(form: dict[str, Any]) -> dict[str, Any] | None:
    """Ask for each part. Leaving out one that is needed gives the operation up."""
    operation = {"op": form["op"]}
    for part in form["parts"]:
        if value := _value(part):
            operation[part["name"]] = value
        elif part["required"]:
            say("Left out.")
            return None
    return operation


def _value(part: dict[str, Any]) -> str:
    offered = part.get("options") or part.get("hints") or []
    while True:
        shown = offered[:_MAX_OPTIONS]
        for number, option in enumerate(shown, 1):
            say(tame(f"    {number}  {option}"))
        typed = _typed(f"  {part['label']}", part.get("default", ""))
        if typed.isdecimal() and 1 <= int(typed) <= len(shown):
            return str(shown[int(typed) - 1])
        if typed in ("", "-") or "options" not in part or typed in part["options"]:
            return "" if typed == "-" else typed
        fitting = [option for option in part["options"] if typed.lower() in option.lower()]
        if len(fitting) == 1:
            return str(fitting[0])
        say("  Type a number, or some words of the one that you mean.")
        offered = fitting or part["options"]


def _typed(label: str, default: str = "") -> str:
    return str(
        click.prompt(label, default=tame(default), show_default=bool(default), err=True)
    ).strip()
