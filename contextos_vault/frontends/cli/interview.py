"""Asking a person for an answer, part by part, as its schema lays it out."""

import re
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.errors import VaultError
from contextos_vault.frontends.cli.common import Shell, say, tame
from contextos_vault.frontends.cli.filing_prompts import file_by_hand

if TYPE_CHECKING:
    from contextos_vault.rituals.result import Question

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_CHOICES = {"a": "answer", "l": "later", "s": "skip", "q": "quit"}


def interview(shell: Shell, run: str | None, step: str | None) -> int:
    rituals, seen = shell.rituals("person"), set()
    has_filed = not run and file_by_hand(shell)
    for name in [run] if run else list(rituals.unfinished()):
        result = rituals.status(name, step or "")
        while question := next(
            (
                q
                for q in result.pending
                if (not step or f"{q.step}.".startswith(f"{step}."))
                and (result.run, q.step) not in seen
            ),
            None,
        ):
            seen.add((result.run, question.step))
            if queue := question.schema.get("filing"):
                if not (has_filed and queue == "unread"):
                    has_filed = file_by_hand(shell, backlog=queue == "backlog")
                result = rituals.status(result.run)
                continue
            title = f"----- {result.run}, {question.step}"
            say(tame(f"\n{question.context}\n\n{title}\n{question.prompt}"))
            choice = "a" if step else _choose()
            if choice == "q":
                return 0
            if choice == "s":
                rituals.skip(result.run, question.step, "skipped by hand")
            elif choice == "a":
                _answer(shell, result.run, question)
            result = rituals.status(result.run)
    say("\nNo other question is waiting." if seen or has_filed else "Nothing is waiting.")
    return 0


def _choose() -> str:
    options = ", ".join(f"({word[0]}){word[1:]}" for word in _CHOICES.values())
    while (choice := _typed(options.capitalize(), "a").lower()[:1]) not in _CHOICES:
        say(f"Type one of: {', '.join(_CHOICES)}.")
    return choice


def _answer(shell: Shell, run: str, question: "Question") -> None:
    say("Press Enter to leave a part out, or to end a list.")
    answer = _object(question.schema, "") or {}
    while True:
        try:
            written = shell.rituals("person").answer(run, question.step, answer)
        except VaultError as error:
            if error.code != "answer-refused":
                raise
            say(tame(error.message))
            answer = _object(question.schema, "", answer) or {}
        else:
            shell.show_written(written, written.result.as_json(), [written.result.text.rstrip()])
            return


def _object(
    schema: dict[str, Any], indent: str, before: Any = None, *, optional: bool = False
) -> dict[str, Any] | None:
    """An `optional` one is left out by leaving its first part empty. `before` is offered again."""
    values: dict[str, Any] = {}
    for name, part in schema["properties"].items():
        if any(values.get(other) not in wanted for other, wanted in part.get("onlyIf", {}).items()):
            continue
        needed = name in schema["required"] and not (optional and not values)
        earlier = before.get(name) if before else None
        value = (
            _list(part, indent, earlier)
            if "items" in part
            else _single(part, indent, needed, earlier)
        )
        if value not in (None, []) or needed:
            values[name] = value
        elif optional and not values:
            return None
    return values


def _list(schema: dict[str, Any], indent: str, before: list[Any] | None) -> list[Any]:
    items: list[Any] = []
    item = {"description": schema["description"], **schema["items"]}
    while len(items) < schema["maxItems"]:
        earlier = before[len(items)] if before and len(items) < len(before) else None
        if "properties" in item:
            say(f"{indent}{schema['description']}{' (another)' if items else ''}")
            value = _object(item, f"{indent}  ", earlier, optional=True)
        else:
            value = _single(item, indent, len(items) < schema.get("minItems", 0), earlier)
        if value is None:
            break
        items.append(value)
    return items


def _single(schema: dict[str, Any], indent: str, needed: bool, before: Any) -> Any:
    options = {str(option).lower(): option for option in schema.get("enum", ())}
    listing = f" ({', '.join(map(str, options.values()))})" if options else ""
    while True:
        typed = _typed(tame(f"{indent}{schema['description']}{listing}"), str(before or ""))
        if typed in ("", "-") and not needed:
            return None
        if schema.get("format") == "date" and not _DATE.fullmatch(typed):
            say(f"{indent}Write it as YYYY-MM-DD.")
            continue
        if typed and not options:
            return typed
        fitting = [key for key in options if key == typed.lower()] or [
            key for key in options if typed.lower() in key
        ]
        if len(fitting) == 1:
            return options[fitting[0]]
        say(
            f"{indent}Type one of those, or enough of it."
            if options
            else f"{indent}This part is needed. Ctrl-C leaves the question for later."
        )


def _typed(label: str, default: str) -> str:
    return str(click.prompt(label, default=default, show_default=bool(default), err=True)).strip()
