"""The server as any client meets it."""

import http.client
import json
import signal
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from browser_support import serving
from platforms import posix_only

from contextos_vault.frontends.dashboard.api import DashboardApi
from contextos_vault.frontends.dashboard.forms import FORM_CALLS
from contextos_vault.frontends.dashboard.server import CALLS, MAX_REQUEST


@pytest.fixture
def ask(folder):
    with serving(folder.root) as process:
        address = urlsplit(process.address)

        def request(path, body=None, **headers):
            connection = http.client.HTTPConnection(address.netloc)
            path = path.replace("TOKEN", address.query.removeprefix("token="))
            headers = {
                name: text.replace("PORT", str(address.port)) for name, text in headers.items()
            }
            connection.request("GET" if body is None else "POST", path, body, headers)
            with connection.getresponse() as response:
                return response.status, response.read().decode(), response.headers

        yield request


def test_only_the_token_from_its_own_host_and_origin_gets_in(ask, folder):
    before = folder.contents()
    assert ask("/?token=TOKEN")[0] == ask("/?token=TOKEN", Host="localhost:PORT")[0] == 200
    assert ask("/TOKEN/call/health", "{}", Origin="http://127.0.0.1:PORT")[0] == 200
    for path in (
        "/",
        "/?token=",
        "/?token=%C3%A9",
        "/x/page/app.js",
        "/x/pulse",
        "//pulse?token=x",
    ):
        assert ask(path)[0] == 403
    assert ask("/x/call/run_briefing?token=TOKEN", "{}")[0] == 403
    for host in ("example.com", "example.com:PORT", "127.0.0.1", "127.0.0.1.example.com:PORT"):
        assert ask("/TOKEN/call/run_briefing", "{}", Host=host)[0] == 403
    for origin in ("http://example.com", "null", "http://127.0.0.1:1", "https://127.0.0.1:PORT"):
        status, text, headers = ask("/TOKEN/call/run_briefing", "{}", Origin=origin)
        assert (status, headers["Access-Control-Allow-Origin"]) == (403, None)
        assert "Ask Claude to open the dashboard" in text
    assert ask("/TOKEN/call/run_briefing")[0] == 405
    assert ask("/TOKEN/page/../server.py")[0] == ask("/TOKEN/page/%2e%2e/server.py")[0] == 404
    assert folder.contents() == before


def test_a_bad_call_is_refused_and_the_server_goes_on(ask):
    for name, body in [
        ("_reply", "{}"),
        ("undo", '{"number": "1"}'),
        ("undo", '{"number": true}'),
        ("undo", "{}"),
        ("today", '{"extra": 1}'),
        ("today", "[" * 100_000),
        ("today", b"\xff"),
        ("context", '{"query": "a", "budget": 3}'),
        ("context", json.dumps({"query": "a" * MAX_REQUEST})),
    ]:
        status, text, _ = ask(f"/TOKEN/call/{name}", body)
        assert (status, "code" in json.loads(text)["error"]) == (400, True)
    status, _, headers = ask("/TOKEN/call/context", '{"query": "\\ud800 price"}')
    assert status == 200
    assert "default-src 'none'" in headers["Content-Security-Policy"]


def test_each_call_is_a_method_of_the_api():
    public = {name for name in vars(DashboardApi) if name[0] != "_"}
    assert CALLS.keys() - FORM_CALLS.keys() == public - {"following", "notices"}


@posix_only("signals that a process can handle")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_each_start_has_its_own_token_and_stops_cleanly(folder, stop):
    with serving(folder.root) as one, serving(folder.root, "--json") as other:
        addresses = [urlsplit(one.address), urlsplit(json.loads(other.address)["url"])]
        assert {address.hostname for address in addresses} == {"127.0.0.1"}
        assert addresses[0].query != addresses[1].query
        one.send_signal(stop)
        assert (one.wait(), one.stdout.read()) == (0, "")


def test_a_port_in_use_is_named(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = folder.run("ui", "--no-open", "--port", str(port))
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"Port {port} is in use. Give another with --port" in result.stderr


# The dashboard, with an index that is built until standard input closes.
SLOW_INDEX = """
import sys
from contextos_vault import Vault
from contextos_vault.frontends.dashboard import server
api = Vault.open(sys.argv[1]).board()
api.build_index = lambda: print("building", flush=True) or sys.stdin.read()
server.serve(api, 0, lambda address: print(address, flush=True), open_browser=False)
"""


def test_building_the_index_holds_up_no_view(folder):
    command = [sys.executable, "-c", SLOW_INDEX, str(folder.root)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        address = urlsplit(process.stdout.readline().decode().strip())

        def send(name):
            connection = http.client.HTTPConnection(address.netloc, timeout=120)
            connection.request("POST", f"/{address.query.removeprefix('token=')}/call/{name}")
            return closing(connection)

        try:
            with send("build_index"):
                assert process.stdout.readline().strip() == b"building"
                with send("health") as connection, connection.getresponse() as response:
                    assert response.status == 200
        finally:
            process.kill()
