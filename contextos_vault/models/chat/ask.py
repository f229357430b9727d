"""Ask the user's model one question. All text is redacted here before it is sent."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from contextos_vault.config import Model
from contextos_vault.models.errors import MAX_REPLY_BYTES, ModelError, bad_reply, too_large
from contextos_vault.vault.secrets import redacted

# Some servers put the opening tag in the prompt. A JSON string cannot hold a line end, so a
# closing tag beside one is never part of the answer.
_THINKING = re.compile(
    r"\s*<(think|thinking)>.*?</\1>|.*?(?:\n</think>|</think>[ \r]*\n)", re.DOTALL
)
# A sentence may hold [confirm], [[a link]] or {name}. Any other bracket must belong to JSON.
_BRACKET = re.compile(r"""(?P<prose>\[\[[^][{}"]*+]]|\[[^][{}"]*+]|\{\w++})|[][{}]""")
_JSON_INSTRUCTION = "Reply with one JSON object and nothing else. It must fit this JSON Schema:"


def ask(
    model: Model,
    system: str,
    prompt: str,
    schema: dict[str, Any],
    *,
    never_store: Sequence[str] = (),
) -> Any:
    """Ask the model for JSON that fits `schema`, and return it parsed. Raises ModelError.

    Secrets are masked in all that is sent, as is whatever `never_store` matches. The caller must
    check the answer against `schema`.
    """
    answer = extract_json(_complete(model, _redact_request(system, prompt, schema, never_store)))
    # Small models echo the schema, which would pass one whose properties are all optional.
    if isinstance(answer, dict):
        unexpected_keys = answer.keys() - schema.get("properties", {})
        if {"type", "properties"} <= unexpected_keys:
            cause = "The model repeated the schema and gave no answer."
            raise bad_reply("model-reply-not-json", cause)
    return answer


def ask_about_code(
    model: Model, system: str, prompt: str, *, never_store: Sequence[str] = ()
) -> str:
    """Ask the model about source code or a log, and return its text. Raises ModelError.

    Secrets are masked as for any request, but an expression such as `password = read(file1)` stays.
    """
    request = _redact_request(system, prompt, None, never_store, is_code=True)
    if answer := _strip_thinking(_complete(model, request)):
        return answer
    raise bad_reply("model-reply-empty", "The model's reply is empty.")


def outgoing_text(
    system: str, prompt: str, schema: dict[str, Any], *, never_store: Sequence[str] = ()
) -> str:
    """Return the text that `ask` would send, for a dry run to show."""
    return _redact_request(system, prompt, schema, never_store).text


class _Request(NamedTuple):
    """Holds what is sent to a model. Only `_redact_request` makes one."""

    system: str
    question: str  # the prompt, followed by the schema if there is one
    schema: dict[str, Any] | None

    @property
    def text(self) -> str:
        """Return both parts as one text. A server gets them as two messages instead."""
        return f"{self.system}\n\n{self.question}"


def _redact_request(
    system: str,
    prompt: str,
    schema: dict[str, Any] | None,
    never_store: Sequence[str],
    *,
    is_code: bool = False,
) -> _Request:
    """Build a request with every secret masked. This is the last filter before a model."""

    def redact(text: str) -> str:
        # A file name or an export can hold half a character, which UTF-8 cannot carry.
        encodable = text.encode("utf-8", "replace").decode()
        return redacted(encodable, never_store, is_code=is_code)

    question = redact(prompt)
    if schema is not None:
        schema = _map_strings(redact, schema)  # its choices can come from notes
        question += f"\n\n{_JSON_INSTRUCTION}\n{json.dumps(schema, ensure_ascii=False)}\n"
    return _Request(redact(system), question, schema)


def _map_strings(change: Callable[[str], str], value: Any) -> Any:
    """Return a copy of a JSON value with `change` applied to each string, keys included."""
    if isinstance(value, dict):
        return {change(key): _map_strings(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def _complete(model: Model, request: _Request) -> str:
    """Send the request by the model's provider, which is imported only now."""
    if model.provider == "command":
        from contextos_vault.models.chat import command

        return command.complete(model, request.text)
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
    return complete(model, request.system, request.question, request.schema)


def extract_json(reply: str) -> Any:
    """Return the one JSON value in a reply, whatever prose or code fence surrounds it."""
    if len(reply) > MAX_REPLY_BYTES:
        raise too_large()
    text = _strip_thinking(reply)
    if not text:
        raise bad_reply("model-reply-empty", "The model's reply is empty.")
    if text.startswith(("<think>", "<thinking>")):
        raise _unfinished_error()
    values = list(_json_values(text))
    if not values:
        raise _not_json_error("it holds no JSON object")
    if any(value != values[0] for value in values):
        raise _not_json_error("it holds several answers that differ")
    return values[0]


def _strip_thinking(reply: str) -> str:
    """Return the reply without the reasoning that some models put before it."""
    thinking = _THINKING.match(reply)
    return reply[thinking.end() if thinking else 0 :].strip()


def _json_values(text: str) -> Iterator[Any]:
    """Yield each JSON value in the text.

    Raise at the first broken one, since any value inside that is only a fragment.
    """
    decoder = json.JSONDecoder(
        parse_float=_parse_finite,
        parse_constant=_parse_finite,
        object_pairs_hook=_dict_without_repeats,
    )
    position = 0
    while bracket := _BRACKET.search(text, position):
        if bracket["prose"]:
            position = bracket.end()
            continue
        try:
            value, position = decoder.raw_decode(text, bracket.start())
            json.dumps(value, ensure_ascii=False).encode()  # raises on half a character
        except json.JSONDecodeError as error:
            if error.pos >= len(text) or error.msg.startswith("Unterminated"):
                raise _unfinished_error() from None
            raise _not_json_error(f"line {error.lineno} is not valid JSON") from None
        except (ValueError, RecursionError):
            raise _not_json_error("a number, a character or its nesting is out of range") from None
        yield value


def _parse_finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise _not_json_error("it holds NaN or an infinite number")
    return number


def _dict_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(merged := dict(pairs)) < len(pairs):
        raise _not_json_error("it gives the same property twice")
    return merged


def _not_json_error(reason: str) -> ModelError:
    return bad_reply("model-reply-not-json", f"The model's reply cannot be used: {reason}.")


def _unfinished_error() -> ModelError:
    return bad_reply("model-cut-off", "The model's reply stops before its end.")
