"""Listening on loopback until the person stops it."""

import errno
import os
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

import uvicorn

from contextos_vault.errors import InputError
from contextos_vault.frontends.dashboard.guard import Guard
from contextos_vault.frontends.dashboard.routes import application

if TYPE_CHECKING:
    from contextos_vault.frontends.dashboard.api import DashboardApi

LOOPBACK = "127.0.0.1"


def serve(
    board: "DashboardApi", port: int, announce: Callable[[str], None], *, open_browser: bool
) -> None:
    token = secrets.token_urlsafe(24)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # One worker, since the library's caches are not shared among threads. A write that is under
    # way at Ctrl-C is finished.
    with (
        suppress(KeyboardInterrupt),
        _listening(port) as listener,
        board.following() as version,
        ThreadPoolExecutor(1) as worker,
    ):
        port = listener.getsockname()[1]
        app = Guard(application(board, token, version, worker), token, port)
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="error", access_log=False, proxy_headers=False
        )
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        announce(address)
        if open_browser:  # on a thread, because some browsers do not return until they close
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        is_taken = error.errno == errno.EADDRINUSE
        cause = "is in use" if is_taken else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise InputError(
            "port-in-use" if is_taken else "bad-option",
            f"Port {port} {cause}. Give another with --port, or leave that out to get a free one.",
        ) from None
