"""Finding the one JSON answer in what a model wrote."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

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
