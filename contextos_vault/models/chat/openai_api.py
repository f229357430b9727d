"""Ask a model through chat completions, as OpenAI, Ollama, llama.cpp and others serve them."""

import json
import re
from typing import Any

import openai

from contextos_vault.config import Model
from contextos_vault.models import connection
from contextos_vault.models.connection import (
    PLACEHOLDER_KEY,
    http_timeout,
    make_http_client,
    read_api_key,
)
from contextos_vault.models.errors import cut_off, declined

_PORTABLE_PATTERN = re.compile(r"\^(?!.*\(\?)[^\\]*\$")
_MAX_PORTABLE_ITEMS = 20


def make_client(model: Model, key: str | None) -> openai.OpenAI:
    """Return an SDK client that sends to the model's address through our HTTP client."""
    return openai.OpenAI(
        api_key=PLACEHOLDER_KEY,
        base_url=model.address,
        timeout=http_timeout(model),
        max_retries=model.retries,
        http_client=make_http_client(model, key),
    )


def complete(model: Model, system: str, question: str, schema: dict[str, Any] | None) -> str:
    """Send one question and return the reply's text. Raises ModelError."""
    key = read_api_key(model)
    request = {
        "model": model.name,
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}],
        # OpenAI's newer models refuse the old name, and Ollama ignores the new one.
        "max_tokens" if model.url else "max_completion_tokens": model.max_tokens,
    }
    try:
        with make_client(model, key) as client:
            body = _send(client, request, schema)
    except openai.APIStatusError as error:
        raise connection.status_error(model, key, error.response) from None
    except openai.APIConnectionError as error:
        raise connection.connection_error(model, key, error) from None
    try:
        return _reply_text(model, json.loads(body)["choices"][0])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise connection.unexpected_body_error(model, key, body) from None


def _send(client: openai.OpenAI, request: dict[str, Any], schema: dict[str, Any] | None) -> str:
    """Return the response body, trying ever plainer response formats until one is accepted."""
    formats: list[Any] = [openai.omit]
    if schema is not None:
        # Strict mode stays off, since it forbids optional properties.
        named = {"name": "answer", "schema": _portable_schema(schema)}
        formats = [{"type": "json_schema", "json_schema": named}, {"type": "json_object"}, *formats]
    create = client.chat.completions.with_raw_response.create
    while True:
        try:
            return create(**request, response_format=formats[0]).http_response.text
        except openai.APIStatusError as error:
            if not connection.may_be_format_rejection(error.response):
                raise
            if "max_tokens" in request and "max_completion_tokens" in error.response.text:
                request["max_completion_tokens"] = request.pop("max_tokens")
            elif formats.pop(0) is openai.omit:
                raise


def _portable_schema(schema: Any) -> Any:
    """Return the schema without what llama.cpp cannot compile, as it would then enforce nothing.

    `maxLength` is always removed, because a server enforces it by ending the text in mid-word.
    """
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key != "maxLength"}
    if not _PORTABLE_PATTERN.fullmatch(kept.get("pattern", "")):
        kept.pop("pattern", None)
    if kept.get("maxItems", 0) > _MAX_PORTABLE_ITEMS:
        del kept["maxItems"]
    for key in kept.keys() & {"items", "additionalProperties"}:
        kept[key] = _portable_schema(kept[key])
    for key in kept.keys() & {"anyOf", "oneOf"}:
        kept[key] = list(map(_portable_schema, kept[key]))
    if "properties" in kept:
        kept["properties"] = {
            name: _portable_schema(part) for name, part in kept["properties"].items()
        }
    return kept


def _reply_text(model: Model, choice: Any) -> str:
    """Return a choice's text, or raise if the model was cut off or refused."""
    if choice.get("finish_reason") == "length":
        raise cut_off(model.max_tokens)
    if choice.get("finish_reason") == "content_filter" or choice["message"].get("refusal"):
        raise declined()
    content = choice["message"].get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")
