"""Fetches a calendar's address. The address is a secret, so no message repeats it."""

import ssl
import time
from concurrent.futures import Future
from http.client import HTTPException
from threading import Thread
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from contextos_vault.errors import InputError
from contextos_vault.sources.calendar.records import require_size

TIME_LIMIT = 15.0  # seconds, for everything

_SCHEMES = {"http": "http", "https": "https", "webcal": "https", "webcals": "https"}
_CHECK_ADDRESS = "Copy the calendar's secret iCal address again, and add that."


def download(url: str, seconds: float = TIME_LIMIT) -> bytes:
    address, result = _address(url), Future[bytes]()

    def work() -> None:
        try:
            result.set_result(_body(address, seconds))
        except Exception as error:
            result.set_exception(error)

    # A socket's time-out bounds neither a name look-up nor a server that drips.
    Thread(target=work, daemon=True).start()
    try:
        return result.result(seconds)
    except (OSError, HTTPException, ValueError) as error:
        raise _failed(_cause(error, seconds)) from None


def _address(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_whole = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in _SCHEMES:
        raise _failed(f"That is no whole https, http or webcal address. {_CHECK_ADDRESS}")
    if parts.username:
        raise _failed(f"An address with a user name in it cannot be used. {_CHECK_ADDRESS}")
    path, query = (quote(part, safe="%/:@!$&'()*+,;=?") for part in (parts.path, parts.query))
    return parts._replace(scheme=_SCHEMES[parts.scheme], path=path, query=query).geturl()


class _WebRedirects(HTTPRedirectHandler):
    def redirect_request(self, req: Request, *rest: Any) -> Request | None:
        if urlsplit(rest[-1]).scheme not in (req.type, "https"):
            return None
        return super().redirect_request(req, *rest)


def _body(address: str, seconds: float) -> bytes:
    deadline, data = time.monotonic() + seconds, bytearray()
    request = Request(address, headers={"User-Agent": "contextos-vault"})
    with build_opener(_WebRedirects).open(request, timeout=seconds) as response:
        require_size(response.length or 0)
        while chunk := response.read1(65_536):
            data += chunk
            require_size(len(data))
            if time.monotonic() > deadline:
                raise TimeoutError
    return bytes(data)


def _cause(error: Exception, seconds: float) -> str:
    if isinstance(error, HTTPError):
        error.close()
        if error.code < 400:
            return f"The server redirects to where it is not followed. {_CHECK_ADDRESS}"
        advice = "Try again later." if error.code >= 500 or error.code == 429 else _CHECK_ADDRESS
        return f"The server answered with error {error.code}. {advice}"
    reason = error.reason if isinstance(error, URLError) else error
    if isinstance(reason, TimeoutError):
        return f"The download took more than {seconds:g} seconds. Try again later."
    if isinstance(reason, ssl.SSLError):
        return "No secure connection could be made. Check the address, and the network you are on."
    return "The server could not be reached. Check the address and your connection."


def _failed(message: str) -> InputError:
    return InputError("source-unreadable", message)
