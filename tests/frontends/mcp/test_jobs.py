"""Slow calls in a real server. A call is held by the vault's lock, or by a command that waits."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support import CONTEXT, INBOX, TODAY

from contextos_vault.frontends.mcp.session import Session
from contextos_vault.storage.transaction import Store
from contextos_vault.storage.user_dirs import config_path

# The server with a chosen time limit, and with a fault in `validate` and in the list of resources.
START = """
import sys
from contextos_vault.frontends.mcp import handlers, reading, server
handlers.ToolHandlers.domains = reading.validation_report = lambda *_: 1 / 0
server.serve(sys.argv[1], sys.argv[2], read_only=False, time_limit=float(sys.argv[3]))
"""
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}
UNFINISHED = "Not finished yet"
NEVER = 600


class Wire:
    def __init__(self, process):
        self.process = process
        self.received = []
        self._last = 0

    def send(self, method, params, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def request(self, method, params):
        self._last += 1
        self.send(method, params, id=self._last)
        return self._last

    def start(self, tool, **arguments):
        meta = {"progressToken": tool}
        return self.request("tools/call", {"name": tool, "arguments": arguments, "_meta": meta})

    def cancel(self, number):
        self.send("notifications/cancelled", {"requestId": number})
        self.reply(self.request("ping", {}))

    def reply(self, number):
        while not (found := [m for m in self.received if m.get("id") == number]):
            self.received.append(json.loads(self.process.stdout.readline()))
        return found[0]

    def text(self, number):
        return self.reply(number)["result"]["content"][0]["text"]

    def call(self, tool, **arguments):
        return self.text(self.start(tool, **arguments))

    def collect(self, tool, **arguments):
        while UNFINISHED in (text := self.call(tool, **arguments)):
            pass
        return text


@contextmanager
def serving(folder, time_limit):
    command = [sys.executable, "-c", START, str(folder.root), TODAY, str(time_limit)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        wire = Wire(process)
        wire.reply(wire.request("initialize", HELLO))
        wire.send("notifications/initialized", {})
        yield wire


@pytest.fixture
def started(folder, tmp_path):
    """Links a repository whose command `wait` connects here, and runs until it is sent a byte."""
    folder.project("shop")
    (repo := tmp_path / "repo").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)
        address = listener.getsockname()
        (repo / "wait.py").write_text(f"import socket\nsocket.create_connection({address}).recv(1)")
        commands = {"wait": [sys.executable, "wait.py"]}
        link = {"path": str(repo), "allow": ["run", "change"], "commands": commands}
        config_path().parent.mkdir(parents=True, exist_ok=True)
        config_path().write_text(json.dumps({"embeddings": "off", "repos": {"shop": link}}))
        yield lambda: listener.accept()[0]


def test_held_calls_hold_up_no_other_and_can_be_cancelled(folder, started, tmp_path):
    with serving(folder, NEVER) as wire:
        run = wire.start("code_run", command="wait")
        with started() as command:
            with Store(folder.root).locked():
                dropped = wire.start("record", kind="capture", text="Dropped")
                kept = [wire.start("record", kind="capture", text=f"Kept {n}") for n in range(3)]
                assert "cafés" in wire.call("search", query="cafés")
                wire.cancel(dropped)
            assert [wire.text(n)[:8] for n in kept] == ["Change 1", "Change 2", "Change 3"]
            wire.cancel(run)
            assert command.recv(1) == b""  # the command has ended

        edits = [{"target": "new.py", "text": "x = 1\n", "is_new": True}]
        change = wire.start("code_change", edits=edits, verify="wait", restore=True)
        with started() as command:
            assert (tmp_path / "repo/new.py").exists()
            wire.cancel(change)
            assert command.recv(1) == b""

        faults = [wire.start("validate"), wire.request("resources/list", {})]
        assert [wire.reply(number)["error"]["code"] for number in faults] == [-32603, -32603]
    assert "Dropped" not in folder.read(INBOX)
    assert not (tmp_path / "repo/new.py").exists()


def test_long_work_reports_progress_and_is_collected_but_not_done_twice(folder, started):
    with serving(folder, 0.2) as wire:
        assert UNFINISHED in wire.call("code_run", command="wait")
        with started() as command:
            assert UNFINISHED in wire.call("code_run", command="wait")
            command.send(b"x")
        assert "you sent" in (text := wire.collect("code_run", command="wait"))
        assert "Passed" in text  # a second run would still be waiting
        reports = [m["params"] for m in wire.received if "method" in m]
        seconds = [report["progress"] for report in reports]
        assert (reports[0]["progressToken"], seconds) == ("code_run", sorted(seconds))

        with Store(folder.root).locked():
            for _ in range(2):
                assert UNFINISHED in wire.call("record", kind="capture", text="Once")
        assert "Change 1." in wire.collect("record", kind="capture", text="Once")

        # When the client leaves, a command is stopped, but a write that was promised is made.
        assert UNFINISHED in wire.call("code_run", command="wait")
        with started() as command, Store(folder.root).locked():
            assert UNFINISHED in wire.call("record", kind="capture", text="Last")
            wire.process.stdin.close()
            assert command.recv(1) == b""
    assert [folder.read(INBOX).count(text) for text in ("Once", "Last")] == [1, 1]


def test_a_value_that_is_set_back_is_not_taken_for_a_retry(folder):
    fact = {"kind": "fact", "domain": "sales", "key": "Price", "stated": True}
    with serving(folder, NEVER) as wire:
        with Store(folder.root).locked():
            calls = [wire.start("record", text=price, **fact) for price in ("20", "30", "20")]
            wire.call("search", query="price")
        assert [wire.text(n)[:8] for n in calls] == ["Change 1", "Change 2", "Change 3"]
    assert "Price: 20" in folder.read(CONTEXT)


def test_calls_that_are_piped_in_are_answered_after_the_input_has_closed(folder):
    with serving(folder, NEVER) as wire:
        writes = [wire.start("write", path="Piped", text=text) for text in ("One", "Two")]
        search = wire.start("search", query="cafés")
        wire.process.stdin.close()
        assert [wire.text(n)[:8] for n in writes] == ["Change 1", "Change 2"]
        assert "cafés" in wire.text(search)
    assert folder.read("Piped.md").split() == ["One", "Two"]


def test_a_notice_about_a_write_goes_with_that_writes_reply(call, monkeypatch):
    receipt, searches = Session.receipt, []

    def search_then_receipt(*arguments, **options):
        with ThreadPoolExecutor(1) as other_thread:
            searches.append(other_thread.submit(call, "search", query="cafés").result())
        return receipt(*arguments, **options)

    plain = call("search", query="cafés")
    monkeypatch.setattr(Session, "receipt", search_then_receipt)
    said = call("write", path="Idea", text="<% tp.date.now() %>")
    assert (searches, said.startswith("Change")) == ([plain], False)
