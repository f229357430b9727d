"""Ask a person in the terminal to answer a ritual's questions and to file passages."""

import re
import textwrap
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.errors import VaultError
from contextos_vault.frontends.cli.common import Invocation, print_notice, printable

if TYPE_CHECKING:
    from contextos_vault.rituals.result import Question, RunResult


_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_ACTIONS = {"a": "answer", "l": "later", "s": "skip", "q": "quit"}
_MAX_NUMBERED_OPTIONS = 9
_OTHER_FILING_KEYS = "(Enter) nothing to file, (l) later, (s) stop"


def interview(cli: Invocation, run: str | None, step: str | None) -> None:
    """Ask each waiting question of a run, or only those under `step`.

    With no run, go through the unread passages first, and then through every unfinished run.
    """
    rituals = cli.rituals("person")
    asked: set[tuple[str, str]] = set()  # runs and steps
    has_filed = not run and _file_passages(cli)
    names = [run] if run else list(rituals.unfinished())
    for name in names:
        result = rituals.status(name, step or "")
        while question := _next_question(result, step, asked):
            asked.add((result.run, question.step))
            if queue := question.schema.get("filing"):
                if not (has_filed and queue == "unread"):
                    has_filed = _file_passages(cli, backlog=queue == "backlog")
            else:
                title = f"----- {result.run}, {question.step}"
                print_notice(f"\n{question.context}\n\n{title}\n{question.prompt}")
                action = "answer" if step else _ask_action()
                if action == "quit":
                    return
                if action == "skip":
                    rituals.skip(result.run, question.step, "skipped by hand")
                elif action == "answer":
                    _answer_question(cli, result.run, question)
            result = rituals.status(result.run)
    print_notice("\nNo other question is waiting." if asked or has_filed else "Nothing is waiting.")


def _next_question(
    result: "RunResult", step: str | None, asked: set[tuple[str, str]]
) -> "Question | None":
    """Return the first waiting question that is not yet asked, and is under `step` if given."""
    for question in result.pending:
        is_selected = not step or f"{question.step}.".startswith(f"{step}.")
        if is_selected and (result.run, question.step) not in asked:
            return question
    return None


def _ask_action() -> str:
    """Ask what to do with a question, and return one of the values of `_ACTIONS`."""
    label = ", ".join(f"({word[0]}){word[1:]}" for word in _ACTIONS.values()).capitalize()
    while (key := _prompt(label, "a").lower()[:1]) not in _ACTIONS:
        print_notice(f"Type one of: {', '.join(_ACTIONS)}.")
    return _ACTIONS[key]


def _answer_question(cli: Invocation, run: str, question: "Question") -> None:
    """Ask for each part of an answer and save it. If it is refused, ask again."""
    print_notice("Press Enter to leave a part out, or to end a list.")
    answer = None
    while True:
        answer = _ask_object(question.schema, "", answer) or {}
        try:
            written = cli.rituals("person").answer(run, question.step, answer)
        except VaultError as error:
            if error.code != "answer-refused":
                raise
            print_notice(error.message)
            pending = cli.rituals("person").status(run).pending
            current = next((other for other in pending if other.step == question.step), None)
            if current is None:
                return
            if current.context != question.context:
                print_notice(f"\nThe notes have changed. They now read:\n\n{current.context}\n")
            question = current
        else:
            cli.show_written(written, written.result.as_json(), [written.result.text.rstrip()])
            return


def _ask_object(
    schema: dict[str, Any], indent: str, previous: Any, *, optional: bool = False
) -> dict[str, Any] | None:
    """Ask for each property of an object, offering the `previous` answer's values as defaults.

    Return None if the object is `optional` and its first property is left empty.
    """
    values: dict[str, Any] = {}
    for name, part in schema["properties"].items():
        if part.get("hidden"):
            values[name] = part["default"]
            continue
        conditions = part.get("onlyIf", {}).items()
        if any(values.get(other) not in allowed for other, allowed in conditions):
            continue
        may_end_here = optional and not values
        required = name in schema["required"] and not may_end_here
        default = previous.get(name) if previous else None
        if "items" in part:
            value = _ask_list(part, indent, default)
        else:
            value = _ask_value(part, indent, required, default)
        if required or value not in (None, []):
            values[name] = value
        elif may_end_here:
            return None
    return values


def _ask_list(schema: dict[str, Any], indent: str, previous: list[Any] | None) -> list[Any]:
    """Ask for items until one is left empty or the list is full."""
    items: list[Any] = []
    item_schema = {"description": schema["description"], **schema["items"]}
    while len(items) < schema["maxItems"]:
        default = previous[len(items)] if previous and len(items) < len(previous) else None
        if "properties" in item_schema:
            print_notice(f"{indent}{schema['description']}{' (another)' if items else ''}")
            value = _ask_object(item_schema, f"{indent}  ", default, optional=True)
        else:
            required = len(items) < schema.get("minItems", 0)
            value = _ask_value(item_schema, indent, required, default)
        if value is None:
            break
        items.append(value)
    return items


def _ask_value(schema: dict[str, Any], indent: str, required: bool, default: Any) -> Any:
    """Ask for a text, a date or one of some options. Return None if it is left out."""
    options = {str(option).lower(): option for option in schema.get("enum", ())}
    listing = f" ({', '.join(map(str, options.values()))})" if options else ""
    while True:
        typed = _prompt(f"{indent}{schema['description']}{listing}", str(default or ""))
        if typed in ("", "-") and not required:
            return None
        if schema.get("format") == "date" and not _DATE.fullmatch(typed):
            print_notice(f"{indent}Write it as YYYY-MM-DD.")
        elif options:
            if typed.lower() in options:
                return options[typed.lower()]
            matching = [option for key, option in options.items() if typed.lower() in key]
            if len(matching) == 1:
                return matching[0]
            print_notice(f"{indent}Type one of those, or enough of it.")
        elif typed:
            return typed
        else:
            print_notice(f"{indent}This part is needed. Ctrl-C leaves the question for later.")


def _file_passages(cli: Invocation, *, backlog: bool = False) -> bool:
    """Go through the unread passages, saving each in turn, and return whether there were any."""
    seen: list[str] = []
    while passage := cli.filing.next_passage(seen, backlog=backlog):
        seen.append(passage["id"])
        name = passage["path"].rpartition("/")[2].removesuffix(".md")
        title = name if passage["date"] in name else f"{passage['date']}, {name}"
        print_notice(f"\n----- {title} ({passage['left']} left)\n{passage['text']}\n")
        if passage["question"]:
            print_notice(f"Question for you: {passage['question']}")
        if not _file_passage(cli, passage):
            break
    return bool(seen)


def _file_passage(cli: Invocation, passage: dict[str, Any]) -> bool:
    """Ask how to file one passage and save that. Return whether to go on to the next."""
    forms = {form["key"]: form for form in passage["forms"]}
    keys = ", ".join(f"({key}) {form['label'].lower()}" for key, form in forms.items())
    print_notice(textwrap.fill(f"{keys}, {_OTHER_FILING_KEYS}", 100))
    operations: list[dict[str, Any]] = []
    while True:
        key = _prompt("More from it, or Enter to save" if operations else "File as").lower()[:1]
        if key in forms:
            if operation := _ask_operation(forms[key]):
                operations.append(operation)
        elif key == "l":
            return True
        elif key == "s" and not operations:
            return False
        elif key not in ("", "s"):
            print_notice(f"Type one of: {', '.join(forms)}, l, s. Or press Enter.")
        else:
            try:
                written = cli.filing.file(passage["id"], operations)
            except VaultError as error:
                print_notice(error.message)
                if error.code == "not-waiting":
                    return True
                operations = []
            else:
                cli.show_edit(written)
                return key != "s"


def _ask_operation(form: dict[str, Any]) -> dict[str, Any] | None:
    """Ask for each part of a filing form. Return None if a required part is left out."""
    operation = {"op": form["op"]}
    for part in form["parts"]:
        if value := _ask_form_part(part):
            operation[part["name"]] = value
        elif part["required"]:
            print_notice("Left out.")
            return None
    return operation


def _ask_form_part(part: dict[str, Any]) -> str:
    """Ask for one part of a form, and return its value or an empty string.

    Its `options` or `hints` are listed by number. With `options`, no other value is accepted.
    """
    suggestions = part.get("options") or part.get("hints") or []
    while True:
        shown = suggestions[:_MAX_NUMBERED_OPTIONS]
        for number, option in enumerate(shown, 1):
            print_notice(f"    {number}  {option}")
        typed = _prompt(f"  {part['label']}", printable(part.get("default", "")))
        if typed.isdecimal() and 1 <= int(typed) <= len(shown):
            return str(shown[int(typed) - 1])
        if typed in ("", "-"):
            return ""
        if "options" not in part or typed in part["options"]:
            return typed
        matching = [option for option in part["options"] if typed.lower() in option.lower()]
        if len(matching) == 1:
            return str(matching[0])
        print_notice("  Type a number, or some words of the one that you mean.")
        suggestions = matching or part["options"]


def _prompt(label: str, default: str = "") -> str:
    """Return a typed line without its outer spaces, or `default` if only Enter is pressed."""
    reply = click.prompt(printable(label), default=default, show_default=bool(default), err=True)
    return str(reply).strip()
