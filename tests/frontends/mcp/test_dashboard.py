"""Claude opens the dashboard for the owner, and never learns its token."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from server_support import command

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="Only on Linux does BROWSER replace every real browser"
)
# Like some real ones, this browser prints the address and reads its input.
BROWSER = """#!/bin/sh
echo "$1"; echo "$1" >&2; cat > /dev/null
echo "$1" >> "$0.opened"
"""


@contextmanager
def server(folder, browser, *options):
    """Gives the process, with a function `open` that returns the raw reply."""

    def send(**message):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        process.stdin.flush()

    def open_view(view):
        call = {"name": "validate", "arguments": {"dashboard": view}}
        send(id=view, method="tools/call", params=call)
        return process.stdout.readline()

    env = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command(folder.root, *options),
        env=env | {"BROWSER": str(browser)},
        encoding="utf-8",
        **pipes,
    ) as process:
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        send(id=0, method="initialize", params=hello)
        process.stdout.readline()
        send(method="notifications/initialized")
        process.open = open_view
        yield process


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("is_killed", [False, True])
def test_only_the_browser_gets_the_token_and_the_dashboard_ends_with_the_server(
    folder, tmp_path, is_killed
):
    browser = tmp_path / "browser"
    browser.write_text(BROWSER)
    browser.chmod(0o755)
    opened = tmp_path / "browser.opened"
    with server(folder, browser, "--read-only") as process:
        replies = [process.open("settings"), process.open("health")]
        first, second = map(urlsplit, opened.read_text("utf-8").split())
        assert (first.fragment, second) == ("settings", first._replace(fragment="health"))
        token = first.query.removeprefix("token=")
        # The dashboard is the owner's, so it writes although Claude may only read.
        call = f"http://{first.netloc}/{token}/call/new_domain"
        build_opener(ProxyHandler({})).open(call, b'{"name": "shop"}').close()
        assert any("shop" in path for path in folder.contents())
        if is_killed:
            process.kill()
        outputs = process.communicate()
    assert [json.loads(reply)["result"]["isError"] for reply in replies] == [False, False]
    assert token not in "".join([*replies, *outputs])
    files = (file for file in tmp_path.rglob("*") if file.is_file() and file != opened)
    assert [file for file in files if token.encode() in file.read_bytes()] == []
    deadline = time.monotonic() + 60
    while is_listening(first.port):
        assert time.monotonic() < deadline, "the dashboard outlived the server"
        time.sleep(0.05)


def test_without_a_browser_the_reply_says_so_and_gives_no_address(folder, tmp_path):
    with server(folder, tmp_path / "missing") as process:
        reply = process.open("today")
    assert "error[no-browser]" in reply
    assert "127.0.0.1" not in reply


def test_the_hosts_settings_reach_the_server_and_its_dashboard(folder, tmp_path, monkeypatch):
    browser, exports = tmp_path / "browser", tmp_path / "exports"
    browser.write_text(BROWSER)
    browser.chmod(0o755)
    exports.mkdir()
    event = "BEGIN:VEVENT\nUID:1\nSUMMARY:Tea tasting\nDTSTART:20260313T120000Z\nEND:VEVENT"
    (exports / "work.ics").write_text(f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n")
    monkeypatch.setenv("CONTEXTOS_EXPORTS_DIR", str(exports))
    monkeypatch.setenv("CONTEXTOS_READ_ONLY", "perhaps")
    with server(folder, browser) as process:
        assert "neither true nor false" in process.open("settings")
        assert "neither true nor false" not in process.open("health")
        address = urlsplit((tmp_path / "browser.opened").read_text().split()[0])
        call = f"http://{address.netloc}/{address.query.removeprefix('token=')}/call/run_ritual"
        with build_opener(ProxyHandler({})).open(call, b'{"name": "morning", "text": ""}') as reply:
            assert b"Tea tasting" in reply.read()
