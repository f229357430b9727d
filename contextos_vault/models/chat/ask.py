"""One question to the user's model, and its reply, as JSON or in words."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from contextos_vault.config import Model
from contextos_vault.models.errors import MAX_REPLY_BYTES, ModelError, bad_reply, too_large

# Some servers put the opening tag in the prompt. A JSON string cannot hold a line end, so a
# closing tag beside one is never part of the answer.
_THINKING = re.compile(
    r"\s*<(think|thinking)>.*?</\1>|.*?(?:\n</think>|</think>[ \r]*\n)", re.DOTALL
)
# A sentence may hold [confirm], [[a link]] or {name}. Any other bracket must belong to JSON.
_BRACKET = re.compile(r"""(?P<prose>\[\[[^][{}"]*+]]|\[[^][{}"]*+]|\{\w++})|[][{}]""")


def json_in(reply: str) -> Any:
    if len(reply) > MAX_REPLY_BYTES:
        raise too_large()
    text = without_thinking(reply)
    if not text:
        raise bad_reply("model-reply-empty", "The model's reply is empty.")
    if text.startswith(("<think>", "<thinking>")):
        raise _unfinished()
    values = list(_values_in(text))
    if not values:
        raise _not_json("it holds no JSON object")
    if any(value != values[0] for value in values):
        raise _not_json("it holds several answers that differ")
    return values[0]


def without_thinking(reply: str) -> str:
    thinking = _THINKING.match(reply)
    return reply[thinking.end() if thinking else 0 :].strip()


def _values_in(text: str) -> Iterator[Any]:
    """Stops at the first broken value, since whatever lies inside that is only a fragment."""
    decoder = json.JSONDecoder(
        parse_float=_finite, parse_constant=_finite, object_pairs_hook=_without_repeats
    )
    position = 0
    while bracket := _BRACKET.search(text, position):
        if bracket["prose"]:
            position = bracket.end()
            continue
        try:
            value, position = decoder.raw_decode(text, bracket.start())
            json.dumps(value, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            if error.pos >= len(text) or error.msg.startswith("Unterminated"):
                raise _unfinished() from None
            raise _not_json(f"line {error.lineno} is not valid JSON") from None
        except (ValueError, RecursionError):
            raise _not_json("a number, a character or its nesting is out of range") from None
        yield value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise _not_json("it holds NaN or an infinite number")
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(merged := dict(pairs)) < len(pairs):
        raise _not_json("it gives the same property twice")
    return merged


def _not_json(reason: str) -> ModelError:
    return bad_reply("model-reply-not-json", f"The model's reply cannot be used: {reason}.")


def _unfinished() -> ModelError:
    return bad_reply("model-cut-off", "The model's reply stops before its end.")


_WANTED = "Reply with one JSON object and nothing else. It must fit this JSON Schema:"


def ask(model: Model, system: str, prompt: str, schema: dict[str, Any]) -> Any:
    """Raises ModelError. The answer is not checked against `schema`."""
    answer = json_in(_reply(model, system, prompt, schema))
    # Small models do this, and it would pass a schema whose properties are all optional.
    unasked = answer.keys() - schema.get("properties", {}) if isinstance(answer, dict) else set()
    if {"type", "properties"} <= unasked:
        raise bad_reply("model-reply-not-json", "The model repeated the schema and gave no answer.")
    return answer


def ask_in_words(model: Model, system: str, prompt: str) -> str:
    """Raises ModelError."""
    if answer := without_thinking(_reply(model, system, prompt, None)):
        return answer
    raise bad_reply("model-reply-empty", "The model's reply is empty.")


def _reply(model: Model, system: str, prompt: str, schema: dict[str, Any] | None) -> str:
    if model.provider == "command":
        from contextos_vault.models.chat import command

        return command.complete(model, outgoing(system, prompt, schema))
    try:
        if model.provider == "anthropic":
            from contextos_vault.models.chat.anthropic_api import complete
        else:
            from contextos_vault.models.chat.openai_api import complete
    except ImportError:
        message = (
            f"`provider: {model.provider}` needs the `llm` extra, which is missing or out of date. "
            'In a clone of the project, run `pip install ".[llm]"`; after an install with pipx, '
            "run `pipx inject --force contextos-vault anthropic openai`."
        )
        raise ModelError("model-extra-missing", message) from None
    return complete(model, _sendable(system), _question(prompt, schema), schema)


def outgoing(system: str, prompt: str, schema: dict[str, Any] | None) -> str:
    """All the text that is sent. A server gets `system` and the rest as two messages."""
    return f"{_sendable(system)}\n\n{_question(prompt, schema)}"


def _question(prompt: str, schema: dict[str, Any] | None) -> str:
    if schema is None:
        return _sendable(prompt)
    return _sendable(f"{prompt}\n\n{_WANTED}\n{json.dumps(schema, ensure_ascii=False)}\n")


def _sendable(text: str) -> str:
    """A file name or an export can hold half a character, which UTF-8 cannot carry."""
    return text.encode("utf-8", "replace").decode()
