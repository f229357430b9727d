"""Provide the HTTP client under both SDKs, and turn its failures into advice.

The client sends text only to the address in the user's config, with only the key that it names.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from typing import cast
from urllib.parse import urlsplit

import httpx2

from contextos_vault.config import Model
from contextos_vault.hints import Hint, Message
from contextos_vault.models.errors import (
    MAX_REPLY_BYTES,
    ModelError,
    quote_safely,
    timed_out,
    too_large,
)

# An SDK that is given no key looks for one of its own. This one is never sent.
PLACEHOLDER_KEY = "none"
_CONNECT_SECONDS = 15
_ALLOWED_HEADERS = (
    "accept",
    "content-",
    "user-agent",
    "anthropic-version",
    "x-stainless-",
)  # prefixes
_TOO_LONG = re.compile(r"context[ _](size|length|window)|prompt is too long", re.I)
_ABOUT_FORMAT = re.compile(r"schema|grammar|response_format|output_config", re.I)


def read_api_key(model: Model) -> str | None:
    """Return the model's key from the environment, or None if it needs none. Raises ModelError."""
    variable = model.key_variable
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        state = "holds characters that no key has" if key else "is not set"
        message = Message(
            f"The environment variable {variable} {state}. Set it to your key for {model.label}.",
            Hint.TERMINAL_ONLY.of(" A scheduled job does not see the variables of your terminal."),
        )
        raise ModelError("model-key-missing", message)
    return key


def http_timeout(model: Model) -> httpx2.Timeout:
    """Return the time limits for connecting to the model, and for each read and write."""
    return httpx2.Timeout(model.timeout, connect=_CONNECT_SECONDS)


def make_http_client(model: Model, key: str | None) -> httpx2.Client:
    """Return a client that follows no redirect, sends only known headers, and bounds the reply."""
    deadline = 0.0

    def on_request(request: httpx2.Request) -> None:
        nonlocal deadline
        deadline = time.monotonic() + model.timeout
        # The SDKs add headers from the environment, meant for their maker or a company gateway.
        for name in [name for name in request.headers if not name.startswith(_ALLOWED_HEADERS)]:
            del request.headers[name]
        request.headers["host"] = request.url.netloc.decode()
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    def on_response(response: httpx2.Response) -> None:
        response.stream = _BoundedStream(cast(httpx2.SyncByteStream, response.stream), deadline)

    try:
        return httpx2.Client(
            base_url=model.address,
            follow_redirects=False,
            trust_env=_may_use_proxy(model),
            event_hooks={"request": [on_request], "response": [on_response]},
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        message = (
            f"No connection to {model.label} can be set up: {quote_safely(str(error), key)}. "
            "Check `url` in config.yaml, and the variables HTTPS_PROXY and SSL_CERT_FILE."
        )
        raise ModelError("model-unreachable", message) from None


def _may_use_proxy(model: Model) -> bool:
    """Return True for HTTPS to another computer, which a proxy can relay but not read."""
    address = urlsplit(model.address)
    return address.scheme == "https" and address.hostname not in ("localhost", "127.0.0.1", "::1")


class _BoundedStream(httpx2.SyncByteStream):
    """Stops a reply that grows too large or passes its deadline.

    The SDKs time each read alone, so a server that keeps sending would never be stopped.
    """

    def __init__(self, stream: httpx2.SyncByteStream, deadline: float) -> None:
        self._stream = stream
        self._deadline = deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise too_large()
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("the reply took too long")
            yield chunk

    def close(self) -> None:
        self._stream.close()


def may_be_format_rejection(response: httpx2.Response) -> bool:
    """Return whether a failed request may succeed without structured output.

    Servers word this in many ways, and older llama.cpp reports it as its own failure.
    """
    if response.status_code in (400, 422):
        return not _TOO_LONG.search(response.text)
    return response.status_code >= 500 and bool(_ABOUT_FORMAT.search(response.text))


def status_error(model: Model, key: str | None, response: httpx2.Response) -> ModelError:
    """Return the error for a response whose HTTP status is a failure or a redirect."""
    status = response.status_code
    code, cause, advice = _explain_status(model, status, response.text)
    detail = (
        f": {quote_safely(_error_message_in(response.text), key)}" if response.text.strip() else ""
    )
    message = f"The server of {model.label} {cause} (HTTP {status}{detail})."
    is_about_reply = code == "model-question-too-long"
    return ModelError(code, message, is_about_reply, advice=advice)


def connection_error(model: Model, key: str | None, error: Exception) -> ModelError:
    """Return the error for a request that got no complete response."""
    cause = error.__cause__ or error
    if isinstance(cause, ModelError):
        return cause
    if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
        return timed_out(model.label, model.timeout)
    check = "that the server is running, and `url` in config.yaml" if model.url else "your network"
    message = (
        f"There is no connection to {model.label} ({quote_safely(str(cause), key)}). Check {check}."
    )
    return ModelError("model-unreachable", message)


def unexpected_body_error(model: Model, key: str | None, body: str) -> ModelError:
    """Return the error for a successful response that is not a model's reply."""
    detail = quote_safely(_error_message_in(body), key)
    message = (
        f"What came from {model.label} is not a model's reply: {detail}. "
        "Check `url` and `provider` in config.yaml."
    )
    return ModelError("model-server-failed", message)


def _explain_status(model: Model, status: int, body: str) -> tuple[str, str, str]:
    """Return the error code, what the server did, and the advice for an HTTP status."""
    if status in (401, 403) and model.key_variable:
        advice = f"Check the key in {model.key_variable}, and that it may use this model."
        return "model-key-refused", "refused the key", advice
    if status in (401, 403):
        advice = "Put one in an environment variable, and name that as `key_env` in config.yaml."
        return "model-key-missing", "wants a key", advice
    if status in (404, 405):
        advice = "Check `name` in config.yaml."
        if model.url and model.provider == "openai":
            advice = "Check `name` in config.yaml, and `url`, which mostly ends in /v1."
        return "model-unknown", "does not know that model or address", advice
    if status in (402, 429):
        advice = "Try again later, or check your account's limits and credit."
        return "model-rate-limited", "takes no more requests for now", advice
    if status == 413 or _TOO_LONG.search(body):
        advice = "Raise the server's context size, lower `max_tokens`, or choose a larger model."
        return "model-question-too-long", "finds the question too long", advice
    if status < 400:
        advice = "Nothing was sent there. If you trust it, give it as `url` in config.yaml."
        return "model-unreachable", "points to another address", advice
    if status < 500:
        return "model-request-refused", "refused the request", "Check `model` in config.yaml."
    return "model-server-failed", "failed", "Try again later."


def _error_message_in(body: str) -> str:
    """Return the message in a JSON error body, or else the whole body."""
    try:
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return body
