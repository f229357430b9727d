"""One question to the user's model, and its reply, as JSON or in words."""

import json
from typing import Any

from contextos_vault.config import Model
from contextos_vault.models.chat.reply import json_in, without_thinking
from contextos_vault.models.errors import ModelError, bad_reply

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
