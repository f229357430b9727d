"""Chat completions, as OpenAI, Ollama, llama.cpp and many others serve them."""

import json
import re
from typing import Any

import openai

from contextos_vault.config import Model
from contextos_vault.models import connection
from contextos_vault.models.connection import NO_KEY, http_client, key_for, time_limits
from contextos_vault.models.errors import cut_off, declined

_PORTABLE_PATTERN = re.compile(r"\^(?!.*\(\?)[^\\]*\$")
_MOST_ITEMS = 20


def client_for(model: Model, key: str | None) -> openai.OpenAI:
    return openai.OpenAI(
        api_key=NO_KEY,
        base_url=model.address,
        timeout=time_limits(model),
        max_retries=model.retries,
        http_client=http_client(model, key),
    )


def complete(model: Model, system: str, question: str, schema: dict[str, Any] | None) -> str:
    key = key_for(model)
    request = {
        "model": model.name,
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}],
        # OpenAI's newer models refuse the old name, and Ollama ignores the new one.
        "max_tokens" if model.url else "max_completion_tokens": model.max_tokens,
    }
    try:
        with client_for(model, key) as client:
            body = _send(client, request, schema)
    except openai.APIStatusError as error:
        raise connection.rejected(model, key, error.response) from None
    except openai.APIConnectionError as error:
        raise connection.unreachable(model, key, error) from None
    try:
        return _text(model, json.loads(body)["choices"][0])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise connection.not_a_model_server(model, key, body) from None


def _send(client: openai.OpenAI, request: dict[str, Any], schema: dict[str, Any] | None) -> str:
    # Not strict, since that forbids optional properties.
    exact = {"type": "json_schema", "json_schema": {"name": "answer", "schema": _portable(schema)}}
    forms: list[Any] = [*[exact, {"type": "json_object"}] * (schema is not None), openai.omit]
    create = client.chat.completions.with_raw_response.create
    while True:
        try:
            return create(**request, response_format=forms[0]).http_response.text
        except openai.APIStatusError as error:
            if not connection.may_work_in_a_plainer_form(error.response):
                raise
            if "max_tokens" in request and "max_completion_tokens" in error.response.text:
                request["max_completion_tokens"] = request.pop("max_tokens")
            elif forms.pop(0) is openai.omit:
                raise


def _portable(schema: Any) -> Any:
    """Without what llama.cpp cannot compile, for it then silently enforces nothing at all.

    `maxLength` always goes: a server enforces it by ending the text in mid-word.
    """
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key != "maxLength"}
    if not _PORTABLE_PATTERN.fullmatch(kept.get("pattern", "")):
        kept.pop("pattern", None)
    if kept.get("maxItems", 0) > _MOST_ITEMS:
        del kept["maxItems"]
    for key in kept.keys() & {"items", "additionalProperties"}:
        kept[key] = _portable(kept[key])
    for key in kept.keys() & {"anyOf", "oneOf"}:
        kept[key] = list(map(_portable, kept[key]))
    if "properties" in kept:
        kept["properties"] = {name: _portable(part) for name, part in kept["properties"].items()}
    return kept


def _text(model: Model, choice: Any) -> str:
    if choice.get("finish_reason") == "length":
        raise cut_off(model.max_tokens)
    if choice.get("finish_reason") == "content_filter" or choice["message"].get("refusal"):
        raise declined()
    content = choice["message"].get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")
