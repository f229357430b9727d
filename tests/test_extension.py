"""The Claude Desktop extension, built, unpacked and started as its manifest says."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import anyio
import pytest
from mcp import Client, StdioServerParameters
from server_support import said
from support import REPOSITORY

from contextos_vault.storage.user_dirs import cache_folder

SCRIPT = runpy.run_path(str(REPOSITORY / "scripts/build_extension.py"))
SECRET = "private-0a1b2c"
OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # with our own uv
FILL_IN = """
import {getMcpConfigForManifest} from "@anthropic-ai/mcpb";
const given = JSON.parse(process.env.GIVEN);
console.log(JSON.stringify(await getMcpConfigForManifest({...given, systemDirs: {}})));
"""

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and SCRIPT["MCPB"].is_file()),
    reason="needs Node.js and `npm ci --prefix extension`",
)


class Calendar(BaseHTTPRequestHandler):
    def do_GET(self):
        yesterday = datetime.now(UTC) - timedelta(days=1)
        event = f"UID:1\nSUMMARY:Tea tasting\nDTSTART:{yesterday:%Y%m%d}T120000Z\nRRULE:FREQ=DAILY"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR".encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def calendar_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Calendar) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{SECRET}/basic.ics"
        server.shutdown()


@pytest.fixture(scope="module")
def packed(new_folder):
    return SCRIPT["build"](new_folder())


@pytest.fixture
def installed(packed, tmp_path):
    folder = tmp_path / "Zoë's extensions"
    subprocess.run(["node", SCRIPT["MCPB"], "unpack", packed, folder], check=True)
    return folder


def as_the_host_starts_it(installed, settings, **variables):
    """Return a client for the manifest's command, as the makers' own code fills it in."""
    given = {
        "manifest": json.loads((installed / "manifest.json").read_bytes()),
        "extensionPath": str(installed),
        "userConfig": settings,
        "pathSeparator": os.sep,
    }
    filled = subprocess.check_output(
        ["node", "--input-type=module", "--eval", FILL_IN],
        cwd=REPOSITORY / "extension",
        env=os.environ | {"GIVEN": json.dumps(given)},
    )
    config = json.loads(filled)
    # With the hub out of reach, the model's download fails at once.
    env = os.environ | {"PATH": PATH, "HF_HUB_OFFLINE": "1"} | variables | config["env"]
    command = shutil.which(config["command"], path=PATH)
    return Client(StdioServerParameters(command=command, args=config["args"], env=env))


def test_the_bundle_holds_the_package_and_nothing_stray(packed):
    with zipfile.ZipFile(packed) as bundle:
        names = bundle.namelist()
        pyproject = tomllib.loads(bundle.read("pyproject.toml").decode())
        entry_point = json.loads(bundle.read("manifest.json"))["server"]["entry_point"]
    top = {name for name in names if not name.startswith("src/contextos_vault")}
    assert top == {"LICENSE", "icon.png", "manifest.json", "pyproject.toml", "src/start.py"}
    assert entry_point in names
    assert "src/contextos_vault/bundled/template/.obsidian/daily-notes.json" in names
    assert not [name for name in names if "__pycache__" in name]
    assert "dependency-groups" not in pyproject


def test_a_first_start_with_no_network_answers_and_says_so(installed, tmp_path):
    async def start():
        async with as_the_host_starts_it(installed, {"vault": str(tmp_path)}, **OFFLINE) as session:
            assert [tool.name for tool in (await session.list_tools()).tools] == ["status"]
            assert "could not install" in await said(session, "status")

    anyio.run(start)


@pytest.mark.skipif(
    not os.environ.get("CONTEXTOS_TEST_REGISTRY"),
    reason="installs from PyPI; set CONTEXTOS_TEST_REGISTRY=1, as .ci/run does",
)
def test_from_an_empty_folder_to_an_answer(installed, tmp_path, calendar_url):
    uv = shutil.which("uv", path=PATH)
    subprocess.run([uv, "sync"], cwd=installed, env=os.environ | {"PATH": PATH}, check=True)
    # The host's installation is undone again, but for uv's cache, so that the first start has to
    # install the packages and a slow network cannot make it late.
    shutil.move(installed / ".venv", tmp_path / "unused")
    vault, exports = tmp_path / "Zoë's notes", tmp_path / "Zoë's exports"
    vault.mkdir()
    exports.mkdir()
    (exports / "Pricing call.txt").write_text("Ines: We ship on Monday.\nTom: That suits me.\n")
    settings = {"vault": str(vault), "calendar_url": calendar_url, "exports": str(exports)}
    replies = []

    async def ask(session, tool, **arguments):
        replies.append(await said(session, tool, **arguments))
        assert not replies[-1].startswith("ERROR"), replies[-1]
        return replies[-1]

    async def first_start():
        async with as_the_host_starts_it(installed, settings) as session:
            assert "setup" in [tool.name for tool in (await session.list_tools()).tools]
            assert "is downloading" in await ask(session, "setup")
            answers = {"name": "Ada Lee", "domains": ["sales"], "timezone": "UTC", "confirm": True}
            briefing = await ask(session, "setup", **answers)
            assert "Tea tasting" in briefing
            await ask(session, "answer", run="morning", step="focus", skip="Not today")
            note = "Sales: a tin of tea costs 12 euros from now on."
            await ask(session, "record", kind="capture", text=note, stated=True)
            assert note in await ask(session, "ritual", name="filing")
            fact = {"passage": 1, "op": "fact", "domain": "sales", "key": "Tin", "text": "12 euros"}
            await ask(session, "answer", run="filing", step="filing", answer={"operations": [fact]})
            assert "Tin: 12 euros" in await ask(session, "context", query="What does a tin cost?")
            assert "We ship on Monday" in await ask(session, "ritual", name="transcript")
            with anyio.fail_after(120):  # the download fails on a thread of its own
                while "could not be downloaded" not in "".join(replies):
                    await ask(session, "search", query="tin")

    async def second_start():
        only_reading = {"vault": str(vault), "read_only": True}
        async with as_the_host_starts_it(installed, only_reading, **OFFLINE) as session:
            assert "write" not in [tool.name for tool in (await session.list_tools()).tools]
            assert "12 euros" in await ask(session, "search", query="tin")

    anyio.run(first_start)
    anyio.run(second_start)
    told = "\n".join(replies)
    assert (told.count("is downloading"), told.count("could not be downloaded")) == (1, 1)
    assert "not downloaded" not in told and SECRET not in told
    for folder in (vault, cache_folder().parent):
        files = (path for path in folder.rglob("*") if path.is_file())
        assert not [path for path in files if SECRET.encode() in path.read_bytes()]
