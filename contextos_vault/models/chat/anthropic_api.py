"""Anthropic's Messages API."""

import json
from typing import Any

import anthropic

from contextos_vault.config import Model
from contextos_vault.models import connection
from contextos_vault.models.connection import NO_KEY, http_client, key_for, time_limits
from contextos_vault.models.errors import bad_reply, cut_off, declined


def complete(model: Model, system: str, question: str, schema: dict[str, Any] | None) -> str:
    key = key_for(model)
    request = {
        "model": model.name,
        "max_tokens": model.max_tokens,
        "system": system,
        "messages": [{"role": "user", "content": question}],
    }
    try:
        with anthropic.Anthropic(
            api_key=NO_KEY,
            base_url=model.address,
            timeout=time_limits(model),
            max_retries=model.retries,
            http_client=http_client(model, key),
            open_telemetry=False,
        ) as client:
            body = _send(client, request, schema)
    except anthropic.APIStatusError as error:
        raise connection.rejected(model, key, error.response) from None
    except anthropic.APIConnectionError as error:
        raise connection.unreachable(model, key, error) from None
    try:
        return _text(model, json.loads(body))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise connection.not_a_model_server(model, key, body) from None


def _send(
    client: anthropic.Anthropic, request: dict[str, Any], schema: dict[str, Any] | None
) -> str:
    """Structured output, not a forced tool call, which a model that thinks first cannot make."""
    create = client.messages.with_raw_response.create
    if schema is not None and (closed := _closed(schema)):
        try:
            wanted: Any = {"format": {"type": "json_schema", "schema": closed}}
            return create(**request, output_config=wanted).http_response.text
        except anthropic.APIStatusError as error:
            if not connection.may_work_in_a_plainer_form(error.response):
                raise
    return create(**request).http_response.text


def _closed(schema: dict[str, Any]) -> dict[str, Any] | None:
    """The schema as structured output takes it, unless that would rule out a right answer."""
    try:
        return None if _has_free_names(schema) else anthropic.transform_schema(schema)
    except (ValueError, TypeError):
        return None


def _has_free_names(schema: Any) -> bool:
    if isinstance(schema, list):
        return any(map(_has_free_names, schema))
    if not isinstance(schema, dict):
        return False
    if schema.get("type") == "object" and (
        schema.get("additionalProperties", "properties" not in schema)
        or "patternProperties" in schema
    ):
        return True
    return any(map(_has_free_names, schema.values()))


def _text(model: Model, message: Any) -> str:
    reason = message.get("stop_reason")
    if reason in ("max_tokens", "model_context_window_exceeded"):
        raise cut_off(model.max_tokens)
    if reason == "refusal":
        raise declined()
    if reason in ("schema_enforcement_failed", "pause_turn"):
        raise bad_reply("model-reply-not-json", "The model did not finish an answer that fits.")
    return "".join(block["text"] for block in message["content"] if block["type"] == "text")
