"""Ask a model through Anthropic's Messages API."""

import json
from typing import Any

import anthropic

from contextos_vault.config import Model
from contextos_vault.models import connection
from contextos_vault.models.connection import (
    PLACEHOLDER_KEY,
    http_timeout,
    make_http_client,
    read_api_key,
)
from contextos_vault.models.errors import bad_reply, cut_off, declined


def complete(model: Model, system: str, question: str, schema: dict[str, Any] | None) -> str:
    """Send one question and return the reply's text. Raises ModelError."""
    key = read_api_key(model)
    request = {
        "model": model.name,
        "max_tokens": model.max_tokens,
        "system": system,
        "messages": [{"role": "user", "content": question}],
    }
    try:
        with anthropic.Anthropic(
            api_key=PLACEHOLDER_KEY,
            base_url=model.address,
            timeout=http_timeout(model),
            max_retries=model.retries,
            http_client=make_http_client(model, key),
            open_telemetry=False,
        ) as client:
            body = _send(client, request, schema)
    except anthropic.APIStatusError as error:
        raise connection.status_error(model, key, error.response) from None
    except anthropic.APIConnectionError as error:
        raise connection.connection_error(model, key, error) from None
    try:
        return _reply_text(model, json.loads(body))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise connection.unexpected_body_error(model, key, body) from None


def _send(
    client: anthropic.Anthropic, request: dict[str, Any], schema: dict[str, Any] | None
) -> str:
    """Return the response body, asking for structured output first if the schema allows it.

    A forced tool call would not do, since a model that thinks first cannot make one.
    """
    create = client.messages.with_raw_response.create
    if schema is not None and (strict := _strict_schema(schema)):
        try:
            output_config: Any = {"format": {"type": "json_schema", "schema": strict}}
            return create(**request, output_config=output_config).http_response.text
        except anthropic.APIStatusError as error:
            if not connection.may_be_format_rejection(error.response):
                raise
    return create(**request).http_response.text


def _strict_schema(schema: dict[str, Any]) -> dict[str, Any] | None:
    """Return the schema for structured output, or None if that would rule out a right answer."""
    try:
        return None if _allows_any_key(schema) else anthropic.transform_schema(schema)
    except (ValueError, TypeError):
        return None


def _allows_any_key(schema: Any) -> bool:
    """Return whether any object in the schema takes keys that the schema does not list."""
    if isinstance(schema, list):
        return any(map(_allows_any_key, schema))
    if not isinstance(schema, dict):
        return False
    if schema.get("type") == "object" and (
        schema.get("additionalProperties", "properties" not in schema)
        or "patternProperties" in schema
    ):
        return True
    return any(map(_allows_any_key, schema.values()))


def _reply_text(model: Model, message: Any) -> str:
    """Return a message's text, or raise if the model stopped before it had answered."""
    reason = message.get("stop_reason")
    if reason in ("max_tokens", "model_context_window_exceeded"):
        raise cut_off(model.max_tokens)
    if reason == "refusal":
        raise declined()
    if reason in ("schema_enforcement_failed", "pause_turn"):
        raise bad_reply("model-reply-not-json", "The model did not finish an answer that fits.")
    return "".join(block["text"] for block in message["content"] if block["type"] == "text")
