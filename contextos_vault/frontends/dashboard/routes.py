"""The page's files, and its calls to the board. None of it is a promised interface."""

import asyncio
import json
import os
import traceback
from collections.abc import Callable
from concurrent.futures import Executor
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from contextos_vault.errors import InputError, RefusedError, VaultError, explained

if TYPE_CHECKING:
    from contextos_vault.frontends.dashboard.api import DashboardApi

MAX_REQUEST = 1_000_000  # bytes; past the library's own limits
# The methods of the board, with the type of each argument.
CALLS: dict[str, dict[str, tuple[type, ...]]] = {
    **{name: {} for name in ("about", "today", "health", "map", "pending", "history")},
    "question": {"run": (str,), "step": (str,)},
    "context": {"query": (str,), "budget": (int, type(None))},
    "code_context": {"repo": (str,), "query": (str,), "file": (str,), "budget": (int, type(None))},
    "code_map": {"repo": (str,)},
    "change": {"number": (int,)},
    "run_briefing": {},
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
}
# Not `mimetypes`: on Windows it goes by the registry, which often has scripts as plain text.
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


def application(
    board: "DashboardApi", token: str, version: Callable[[], int], worker: Executor
) -> Starlette:
    assets = _files_in(files(__package__) / "page")
    index = assets.pop("index.html").replace(b"TOKEN", token.encode())

    async def page(request: Request) -> Response:
        return Response(index, media_type="text/html")

    async def asset(request: Request) -> Response:
        if (name := request.path_params["name"]) not in assets:
            return Response("There is no such file.", 404, media_type="text/plain")
        return Response(assets[name], media_type=_TYPES[name.rpartition(".")[2]])

    async def pulse(request: Request) -> Response:
        return _json({"version": version()})

    async def call(request: Request) -> Response:
        try:
            name = request.path_params["name"]
            arguments = await _arguments(request, name)
            return await asyncio.wrap_future(worker.submit(_answer, board, name, arguments))
        except Exception as caught:
            return _failure(caught)

    return Starlette(
        routes=[
            Route("/", page),
            Route("/{token}/page/{name:path}", asset),
            Route("/{token}/pulse", pulse),
            Route("/{token}/call/{name}", call, methods=["POST"]),
        ]
    )


def _files_in(folder: Traversable, prefix: str = "") -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            found |= _files_in(entry, f"{prefix}{entry.name}/")
        elif entry.name.rpartition(".")[2] in _TYPES:
            found[prefix + entry.name] = entry.read_bytes()
    return found


async def _arguments(request: Request, name: str) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST:
            raise InputError("text-too-long", "That is too much text. Shorten it.")
    try:
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        given = None
    wanted = CALLS.get(name)
    if (
        wanted is None
        or not isinstance(given, dict)
        or given.keys() - wanted.keys()
        or any(type(given.get(key)) not in types for key, types in wanted.items())
    ):
        raise InputError("bad-option", "The page made a call that is not known. Reload it.")
    return given


def _answer(board: "DashboardApi", name: str, arguments: dict[str, Any]) -> Response:
    result = getattr(board, name)(**arguments)
    return _json({"result": result, "notices": board.notices()})


def _failure(caught: Exception) -> Response:
    if os.environ.get("CONTEXTOS_DEBUG") and not isinstance(caught, VaultError):
        traceback.print_exception(caught)
    error = explained(caught)
    status = 409 if isinstance(error, RefusedError) else 400 if error is caught else 500
    return _json({"error": {"code": error.code, "message": error.message}}, status)


def _json(value: Any, status: int = 200) -> Response:
    # In ASCII, so that a file's name that is not UTF-8 can still be sent.
    return Response(json.dumps(value), status, media_type="application/json")
