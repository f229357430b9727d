"""Serve the dashboard's page and its calls over HTTP, to this computer alone.

The routes exist for the page, and are not a promised interface.
"""

import asyncio
import errno
import json
import os
import secrets
import signal
import socket
import threading
import traceback
import webbrowser
import zlib
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from contextos_vault import hints
from contextos_vault.errors import InputError, RefusedError, VaultError, as_vault_error
from contextos_vault.frontends.dashboard.api import DashboardApi
from contextos_vault.frontends.dashboard.forms import FORM_CALLS, IMMEDIATE_CALLS
from contextos_vault.frontends.dashboard.wording import for_page

LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(20_000, 30_000)  # below those that systems hand out
MAX_REQUEST = 1_000_000  # bytes; more than the library takes in any of these calls
# The methods of `DashboardApi` that the page may call, with the types of their arguments.
CALLS: dict[str, dict[str, tuple[type, ...]]] = {
    **{name: {} for name in ("about", "today", "health", "map", "pending", "history")},
    "question": {"run": (str,), "step": (str,)},
    "context": {"query": (str,), "budget": (int, type(None))},
    "code_context": {"repo": (str,), "query": (str,), "file": (str,), "budget": (int, type(None))},
    "code_map": {"repo": (str,), "folder": (str, type(None))},
    "change": {"number": (int,)},
    **{name: {} for name in ("settings", "upgrade_preview", "markable")},
    "log_edits": {"domain": (str,)},
    "exports": {"folder": (str,)},
    "source_preview": {"place": (str,), "options": (dict,)},
    "private_preview": {"path": (str,)},
    "run_briefing": {},
    "run_ritual": {"name": (str,), "text": (str,)},
    "close_task": {"line": (int,), "text": (str,), "is_done": (bool,)},
    "fix": {"rule": (str,), "path": (str,), "line": (int,)},
    "fix_all": {},
    "conflict": {"path": (str,)},
    "settle_copy": {"path": (str,), "keep": (list, type(None)), "seen": (str,)},
    "mark_reviewed": {"path": (str,)},
    "seal": {"domain": (str,), "seen": (str, type(None))},
    "ship": {"project": (str,)},
    "set_up": {"domain": (str,)},
    "new_domain": {"name": (str,)},
    "new_project": {"name": (str,), "domain": (str,)},
    "add_source": {"place": (str,), "options": (dict, type(None))},
    "remove_source": {"name": (str,)},
    "upgrade": {"take": (list, type(None)), "keep": (list, type(None))},
    "mark_private": {"path": (str,)},
    "unmark_private": {"path": (str,), "is_entry": (bool,)},
    "build_index": {},
    "answer": {"run": (str,), "step": (str,), "answer": (dict,)},
    "skip": {"run": (str,), "step": (str,)},
    "confirm": {"item": (str,), "accept": (bool,)},
    "next_passage": {"put_off": (list,), "backlog": (bool,)},
    "file_passage": {"passage": (str,), "operations": (list,)},
    "take_back": {"change": (str,)},
    "forget_hidden": {"seen": (list,), "own_notes": (bool,)},
    "show_hidden_again": {},
    "save_canvas": {},
    "distill": {"seen": (str,)},
    "undo": {"number": (int,)},
    **FORM_CALLS,
}

_SECURITY_HEADERS = {
    # Trusted Types make the browser itself refuse any attempt to set text as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ADVICE = "The address is new at each start. Ask Claude to open the dashboard, or start it again."
# On Windows `mimetypes` goes by the registry, which often has scripts as plain text.
_MEDIA_TYPES = {
    "html": "text/html",
    "js": "text/javascript",
    "css": "text/css",
    "svg": "image/svg+xml",
}


def serve(
    api: DashboardApi, port: int, announce: Callable[[str], None], *, open_browser: bool
) -> None:
    """Serve the dashboard until Ctrl-C. `announce` is given its address, with a new token."""
    token = secrets.token_urlsafe(24)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # One worker keeps the page's calls in order. A write that is under way at Ctrl-C is finished.
    with (
        suppress(KeyboardInterrupt),
        _open_socket(port) if port else _open_usual_socket(api.about()["root"]) as listener,
        api.following() as version,
        ThreadPoolExecutor(1) as worker,
    ):
        port = listener.getsockname()[1]
        app = _AccessGuard(_application(api, token, version, worker), token, port)
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="error", access_log=False, proxy_headers=False
        )
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        announce(address)
        if open_browser:  # on a thread, because some browsers do not return until they close
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(config).run([listener])


class _AccessGuard:
    """Admits only requests with the token and this server's own host and origin.

    The token is in each address and not in a cookie, which other local ports would be sent too.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token.encode()
        names = (LOOPBACK, "localhost")
        self._hosts = {f"{name}:{port}" for name in names}
        if port == 80:  # a browser leaves the default port out
            self._hosts.update(names)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(f"{refusal} {_ADVICE}\n", 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        """Return why a request is refused, or None if it is admitted."""
        headers = Headers(scope=scope)
        hosts = headers.getlist("host")
        if len(hosts) != 1 or hosts[0].lower() not in self._hosts:
            return "The dashboard does not answer to that host name."
        if any(origin != f"http://{hosts[0].lower()}" for origin in headers.getlist("origin")):
            return "The dashboard does not answer other sites."
        in_path = scope["path"].removeprefix("/").partition("/")[0]
        token = in_path or QueryParams(scope["query_string"]).get("token", "")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return "This address lacks the dashboard's token."
        return None


def _application(
    api: DashboardApi, token: str, version: Callable[[], int], worker: Executor
) -> Starlette:
    """Return the routes: the page, its files, the vault's version for polling, and the calls."""
    assets = _read_assets(files(__package__) / "page")
    index = assets.pop("index.html").replace(b"TOKEN", token.encode())

    async def page(request: Request) -> Response:
        return Response(index, media_type="text/html")

    async def asset(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in assets:
            return Response("There is no such file.", 404, media_type="text/plain")
        return Response(assets[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]])

    async def pulse(request: Request) -> Response:
        return _json_response({"version": version()})

    async def call(request: Request) -> Response:
        try:
            name = request.path_params["name"]
            arguments = await _read_arguments(request, name)
            if name in IMMEDIATE_CALLS:
                result = await asyncio.to_thread(getattr(api.forms, name), **arguments)
                return _json_response({"result": result, "notices": []})
            if name == "build_index":  # it can take minutes, and no view should wait for it
                result = await asyncio.to_thread(api.build_index)
                return _json_response({"result": result, "notices": []})
            return await asyncio.wrap_future(worker.submit(_run_call, api, name, arguments))
        except Exception as caught:
            return _error_response(caught)

    return Starlette(
        routes=[
            Route("/", page),
            Route("/{token}/page/{name:path}", asset),
            Route("/{token}/pulse", pulse),
            Route("/{token}/call/{name}", call, methods=["POST"]),
        ]
    )


def _read_assets(folder: Traversable, prefix: str = "") -> dict[str, bytes]:
    """Return each file under a folder that has a known media type, by its relative path."""
    assets: dict[str, bytes] = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            assets |= _read_assets(entry, f"{prefix}{entry.name}/")
        elif entry.name.rpartition(".")[2] in _MEDIA_TYPES:
            assets[prefix + entry.name] = entry.read_bytes()
    return assets


async def _read_arguments(request: Request, name: str) -> dict[str, Any]:
    """Return a call's arguments from the request's body. Raise unless they fit `CALLS`."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST:
            raise InputError("text-too-long", "That is too much text. Shorten it.")
    try:
        arguments = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        arguments = None
    parameters = CALLS.get(name)
    if (
        parameters is None
        or not isinstance(arguments, dict)
        or arguments.keys() - parameters.keys()
        or any(type(arguments.get(key)) not in types for key, types in parameters.items())
    ):
        raise InputError("bad-option", "The page made a call that is not known. Reload it.")
    return arguments


def _run_call(api: DashboardApi, name: str, arguments: dict[str, Any]) -> Response:
    result = getattr(api.forms if name in FORM_CALLS else api, name)(**arguments)
    return _json_response({"result": result, "notices": api.notices()})


def _error_response(caught: Exception) -> Response:
    """Return an error as JSON: 409 for a refused change, 400 for bad input, and otherwise 500."""
    if isinstance(caught, RefusedError):
        status = 409
    elif isinstance(caught, VaultError):
        status = 400
    else:
        status = 500
        if os.environ.get("CONTEXTOS_DEBUG"):
            traceback.print_exception(caught)
    error = as_vault_error(caught)
    message = for_page(error.with_hints)
    return _json_response({"error": {"code": error.code, "message": message}}, status)


def _json_response(value: Any, status: int = 200) -> Response:
    # The JSON is ASCII, so that a file name that is not UTF-8 can still be sent.
    return Response(json.dumps(value), status, media_type="application/json")


def _open_usual_socket(root: str) -> socket.socket:
    """Listen on the same port as last time for this vault, or on any if that one is taken.

    A browser stores data by port, and it holds what was typed while the dashboard was stopped.
    """
    try:
        return _open_socket(_USUAL_PORTS[zlib.crc32(os.fsencode(root)) % len(_USUAL_PORTS)])
    except InputError:
        return _open_socket(0)


def _open_socket(port: int) -> socket.socket:
    """Listen on a loopback port. Port 0 picks a free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        is_taken = error.errno == errno.EADDRINUSE
        cause = "is in use" if is_taken else f"cannot be used ({os.strerror(error.errno or 0)})"
        advice = hints.Hint.TERMINAL_ONLY.of(
            " Give another with --port, or leave that out to get a free one."
        )
        raise InputError(
            "port-in-use" if is_taken else "bad-option",
            hints.Message(f"Port {port} {cause}.", advice),
        ) from None
