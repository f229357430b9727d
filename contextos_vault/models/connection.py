"""The HTTP client under both SDKs: the text goes where the label says, with no other key."""

import json
import os
import re
import time
from collections.abc import Iterator
from typing import cast
from urllib.parse import urlsplit

import httpx2

from contextos_vault.config import Model
from contextos_vault.models.errors import MAX_REPLY_BYTES, ModelError, quoted, timed_out, too_large

# An SDK that is given no key looks for one of its own. This one never leaves the program.
NO_KEY = "none"
_CONNECT_SECONDS = 15
_HEADERS = ("accept", "content-", "user-agent", "anthropic-version", "x-stainless-")


def key_for(model: Model) -> str | None:
    variable = model.key_variable
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        state = "holds characters that no key has" if key else "is not set"
        message = (
            f"The environment variable {variable} {state}. Set it to your key for {model.label}. "
            "A scheduled job does not see the variables of your terminal."
        )
        raise ModelError("model-key-missing", message)
    return key


def time_limits(model: Model) -> httpx2.Timeout:
    return httpx2.Timeout(model.timeout, connect=_CONNECT_SECONDS)


def http_client(model: Model, key: str | None) -> httpx2.Client:
    deadline = 0.0

    def before(request: httpx2.Request) -> None:
        nonlocal deadline
        deadline = time.monotonic() + model.timeout
        # The SDKs add headers from the environment, meant for their maker or a company gateway.
        for name in [name for name in request.headers if not name.startswith(_HEADERS)]:
            del request.headers[name]
        request.headers["host"] = request.url.netloc.decode()
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    def after(response: httpx2.Response) -> None:
        response.stream = _Bounded(cast(httpx2.SyncByteStream, response.stream), deadline)

    try:
        return httpx2.Client(
            base_url=model.address,
            follow_redirects=False,
            trust_env=_may_use_proxy(model),
            event_hooks={"request": [before], "response": [after]},
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        message = (
            f"No connection to {model.label} can be set up: {quoted(str(error), key)}. "
            "Check `url` in config.yaml, and the variables HTTPS_PROXY and SSL_CERT_FILE."
        )
        raise ModelError("model-unreachable", message) from None


def _may_use_proxy(model: Model) -> bool:
    """A proxy can read plain HTTP, but it only relays HTTPS."""
    address = urlsplit(model.address)
    return address.scheme == "https" and address.hostname not in ("localhost", "127.0.0.1", "::1")


class _Bounded(httpx2.SyncByteStream):
    """The SDKs time each read alone, so a server that keeps sending would never be stopped."""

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


_TOO_LONG = re.compile(r"context[ _](size|length|window)|prompt is too long", re.I)
_ABOUT_FORMAT = re.compile(r"schema|grammar|response_format|output_config", re.I)


def may_work_in_a_plainer_form(response: httpx2.Response) -> bool:
    """Servers word this in many ways, and older llama.cpp reports it as its own failure."""
    if response.status_code in (400, 422):
        return not _TOO_LONG.search(response.text)
    return response.status_code >= 500 and bool(_ABOUT_FORMAT.search(response.text))


def rejected(model: Model, key: str | None, response: httpx2.Response) -> ModelError:
    status = response.status_code
    code, cause, step = _meaning(model, status, response.text)
    said = f": {quoted(_message_in(response.text), key)}" if response.text.strip() else ""
    message = f"The server of {model.label} {cause} (HTTP {status}{said})."
    return ModelError(code, message, is_about_reply=code == "model-question-too-long", advice=step)


def unreachable(model: Model, key: str | None, error: Exception) -> ModelError:
    cause = error.__cause__ or error
    if isinstance(cause, ModelError):
        return cause
    if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
        return timed_out(model.label, model.timeout)
    step = "that the server is running, and `url` in config.yaml" if model.url else "your network"
    message = f"There is no connection to {model.label} ({quoted(str(cause), key)}). Check {step}."
    return ModelError("model-unreachable", message)


def not_a_model_server(model: Model, key: str | None, body: str) -> ModelError:
    message = (
        f"What came from {model.label} is not a model's reply: {quoted(_message_in(body), key)}. "
        "Check `url` and `provider` in config.yaml."
    )
    return ModelError("model-server-failed", message)


def _meaning(model: Model, status: int, body: str) -> tuple[str, str, str]:
    if status in (401, 403) and model.key_variable:
        step = f"Check the key in {model.key_variable}, and that it may use this model."
        return "model-key-refused", "refused the key", step
    if status in (401, 403):
        step = "Put one in an environment variable, and name that as `key_env` in config.yaml."
        return "model-key-missing", "wants a key", step
    if status in (404, 405):
        url = ", and `url`, which mostly ends in /v1" if model.provider == "openai" else ""
        step = f"Check `name` in config.yaml{url if model.url else ''}."
        return "model-unknown", "does not know that model or address", step
    if status in (402, 429):
        step = "Try again later, or check your account's limits and credit."
        return "model-rate-limited", "takes no more requests for now", step
    if status == 413 or _TOO_LONG.search(body):
        step = "Raise the server's context size, lower `max_tokens`, or choose a larger model."
        return "model-question-too-long", "finds the question too long", step
    if status < 400:
        step = "Nothing was sent there. If you trust it, give it as `url` in config.yaml."
        return "model-unreachable", "points to another address", step
    if status < 500:
        return "model-request-refused", "refused the request", "Check `model` in config.yaml."
    return "model-server-failed", "failed", "Try again later."


def _message_in(body: str) -> str:
    try:
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return body
