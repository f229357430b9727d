"""Starting a server as a client would, and asking for its tools."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from threading import Thread
from typing import IO, Any

from contextos_vault.setup.entries import OWN_VARIABLES, Entry
from contextos_vault.sources.cleaning import clean_text

SECONDS = 30.0

_MAX_BYTES = 1_000_000
_MAX_QUOTED = 600
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "vault doctor", "version": "1"},
}
# Windows cannot start Python, or find a home, without these; every client passes them.
_WINDOWS = ("SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP")


class HandshakeError(Exception):
    """The message is a clause about the server."""


def tools_of(entry: Entry, never_store: Sequence[str] = (), seconds: float = SECONDS) -> list[str]:
    kept = _WINDOWS if sys.platform == "win32" else ()
    env = {"PATH": "", **{k: os.environ[k] for k in kept if k in os.environ}, **entry.env}
    with TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [entry.command, *entry.args],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=env,
                cwd="/",
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise HandshakeError(f"cannot be started ({error}).") from None
        try:
            return _Talk(process, seconds).tools()
        except HandshakeError as error:
            fault, *words = error.args
        finally:
            _end(process)
        errors.seek(max(errors.seek(0, os.SEEK_END) - _MAX_BYTES, 0))
        said = "\n".join([errors.read().decode(errors="replace"), *words])
    # The user's own variables may hold keys of a shape that we do not know.
    for value in (v for k, v in entry.env.items() if k not in OWN_VARIABLES and len(v) > 5):
        said = said.replace(value, "[secret]")
    said = " ".join(clean_text(said, never_store).split())
    said = f"…{said[-_MAX_QUOTED:]}" if len(said) > _MAX_QUOTED else said
    raise HandshakeError(f"{fault}. It said: {said}" if said else f"{fault}, and gave no reason.")


class _Talk:
    def __init__(self, process: subprocess.Popen[bytes], seconds: float) -> None:
        assert process.stdin
        self._input, self._seconds = process.stdin, seconds
        self._deadline = time.monotonic() + seconds
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        # A thread, since Windows cannot wait on a pipe with a time-out.
        Thread(target=self._listen, args=(process.stdout,), daemon=True).start()

    def tools(self) -> list[str]:
        self._ask(1, "initialize", _HELLO)
        self._send({"method": "notifications/initialized"})
        tools = self._ask(2, "tools/list", {}).get("tools")
        if not (tools and isinstance(tools, list) and all(isinstance(t, dict) for t in tools)):
            raise HandshakeError("offers no tools")
        return [str(tool.get("name")) for tool in tools]

    def _listen(self, output: IO[bytes]) -> None:
        with output:
            while line := output.readline(_MAX_BYTES):
                self._lines.put(line)
        self._lines.put(b"")

    def _send(self, message: dict[str, Any]) -> None:
        with suppress(OSError):  # it has ended, which the next reading shows
            self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._input.flush()

    def _ask(self, number: int, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self._send({"id": number, "method": method, "params": params})
        with suppress(Empty):
            while (left := self._deadline - time.monotonic()) > 0:
                if not (line := self._lines.get(timeout=left)):
                    raise HandshakeError(f"ended before it answered `{method}`")
                reply, text = None, line.decode(errors="replace")
                with suppress(ValueError):
                    reply = json.loads(line)
                if not isinstance(reply, dict):
                    raise HandshakeError("printed something that is not MCP", text)
                if reply.get("id") == number and "method" not in reply:
                    if isinstance(result := reply.get("result"), dict):
                        return result
                    raise HandshakeError(f"refused `{method}`", text)
        raise HandshakeError(f"did not answer `{method}` in {self._seconds:g} seconds")


def _end(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    if process.stdin:
        with suppress(OSError):
            process.stdin.close()
