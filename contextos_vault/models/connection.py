"""The HTTP client under both SDKs: the text goes where the label says, with no other key."""

import os
import time
from collections.abc import Iterator
from typing import cast
from urllib.parse import urlsplit

import httpx2

from contextos_vault.config import Model
from contextos_vault.models.errors import MAX_REPLY_BYTES, ModelError, quoted, too_large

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
