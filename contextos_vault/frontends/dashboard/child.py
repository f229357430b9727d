"""Serve the dashboard as a child of the MCP server, and open it in the browser on request.

The parent writes a view's name on a line, and gets "opened" or "no-browser" back. The token is
made here and given only to the browser, so the parent has no way to leak it.
"""

import os
import signal
import threading
import webbrowser
from concurrent.futures import Future
from datetime import date
from pathlib import Path
from typing import TextIO

from contextos_vault.editing.workspace import Workspace
from contextos_vault.frontends.dashboard.api import DashboardApi
from contextos_vault.frontends.dashboard.server import serve

_SECONDS_TO_FAIL = 3  # some browsers do not return until they close


def main(root: str, today: str) -> None:
    """Serve a vault until standard input closes, as it does however the parent ends."""
    requests, replies = _take_standard_streams()
    os.environ.pop("TERM", None)  # or `webbrowser` may start a text browser that no one sees

    def answer_requests(address: str) -> None:
        try:
            for view in requests:
                is_open = _open_browser(f"{address}#{view.strip()}")
                print("opened" if is_open else "no-browser", file=replies, flush=True)
        finally:
            signal.raise_signal(signal.SIGTERM)

    def start_answering(address: str) -> None:
        threading.Thread(target=answer_requests, args=(address,), daemon=True).start()

    workspace = Workspace(Path(root), date.fromisoformat(today) if today else None)
    serve(DashboardApi(workspace), 0, start_answering, open_browser=False)


def _take_standard_streams() -> tuple[TextIO, TextIO]:
    """Return standard input and output, and leave none for a browser to inherit."""
    streams = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return streams


def _open_browser(address: str) -> bool:
    """Hand an address to the browser, and return whether one took it."""
    taken: Future[bool] = Future()
    threading.Thread(target=lambda: taken.set_result(webbrowser.open(address)), daemon=True).start()
    try:
        return taken.result(_SECONDS_TO_FAIL)
    except TimeoutError:
        return True
