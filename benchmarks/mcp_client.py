"""The least that speaks MCP over stdio, so that the client costs every server the same."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from measuring import Memory, Program

_PATIENCE_SECONDS = 1800
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


@dataclass(frozen=True)
class Reply:
    seconds: float
    text: str

    @property
    def has_results(self) -> bool:
        nothing = ("Nothing matches", "No note matches", "No results")
        return bool(self.text) and not any(words in self.text[:300] for words in nothing)


class Server:
    def __init__(self, process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        self._process, self._errors, self._id = process, errors, 0
        self.memory = Memory(process.pid)
        self.handshake = 0.0  # seconds from starting the process to its first answer

    def call(self, tool: str, **arguments: object) -> Reply:
        result, sent, answered = self.request("tools/call", {"name": tool, "arguments": arguments})
        text = "".join(part.get("text", "") for part in result["content"])
        if result.get("isError"):
            raise self._failure(f"{tool} {arguments} failed: {text}")
        return Reply(answered - sent, text)

    def request(self, method: str, params: object) -> tuple[dict[str, Any], float, float]:
        """The result, and the clock when the request left and when the result came."""
        assert self._process.stdout
        self._id += 1
        watchdog = threading.Timer(_PATIENCE_SECONDS, self._process.terminate)
        watchdog.start()
        try:
            sent = time.perf_counter()
            self.send(id=self._id, method=method, params=params)
            for line in self._process.stdout:
                answered, message = time.perf_counter(), json.loads(line)
                if message.get("id") == self._id and "method" not in message:
                    if "error" in message:
                        raise self._failure(f"{method} failed: {message['error']}")
                    return message["result"], sent, answered
        finally:
            watchdog.cancel()
        raise self._failure(f"no answer to {method}")

    def send(self, **message: object) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _failure(self, problem: str) -> SystemExit:
        self._errors.seek(0)
        said = self._errors.read()[-2000:].decode(errors="replace")
        return SystemExit(f"{self._process.args!r}: {problem}\n{said}")


@contextmanager
def serving(program: Program, subcommand: str) -> Iterator[Server]:
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [*program.command, subcommand],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=program.env,
            cwd=program.folder,
        )
        try:
            server = Server(process, errors)
            server.handshake = server.request("initialize", _HELLO)[2] - started
            server.send(method="notifications/initialized")
            yield server
        finally:
            # Closing its input ends a server, and lets it finish what it is writing.
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=30)
            process.kill()
            process.wait()
