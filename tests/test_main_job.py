"""The README's steps on any system, each as a real process of the installed `vault` program.

test_readme.py types the README's own lines, which needs a POSIX terminal.
"""

import os
import shutil
import subprocess
import sysconfig
from urllib.request import ProxyHandler, build_opener

import anyio
import pytest
from mcp import Client, StdioServerParameters
from server_support import own_folders, said
from support import CONTEXT, JOURNAL, LOG, REPOSITORY, TODAY, Folder

VAULT = shutil.which("vault", path=sysconfig.get_path("scripts"))  # vault.exe on Windows
# No single Windows code page has all of these letters.
DECISION = "we raise the minimum order to 10 kg, because the cafés in Łódź and 東京 lose money"
QUESTION = "why did we raise the minimum order?"


@pytest.fixture
def notes(home, monkeypatch):
    monkeypatch.delenv("PYTHONUTF8", raising=False)
    Folder(home).write("Zoë's 東京 notes/Own.md", "Written in Notepad.\r\n")
    return Folder(home / "Zoë's 東京 notes")


def vault(notes, *arguments, typed=""):
    done = subprocess.run(
        [VAULT, *arguments, "--today", TODAY],
        cwd=notes.root,
        input=typed.replace("\n", os.linesep).encode(),
        capture_output=True,
        timeout=300,
    )
    assert done.returncode == 0, (arguments, done.stdout, done.stderr)
    return done.stdout.decode()


def test_from_init_to_a_question_that_the_server_answers(notes, home):
    calendar = (REPOSITORY / "examples/northwind/Exports/calendar.ics").read_bytes()
    Folder(home).write("Downloads/work.ics", calendar)
    owner = ["--name", "Zoë Vale", "--timezone", "Europe/Berlin"]
    vault(notes, "init", str(notes.root), *owner, "--domain", "sales", "--yes")
    vault(notes, "sources", "add", str(home / "Downloads/work.ics"))
    vault(notes, "briefing")

    notes.append(JOURNAL, f"\n{DECISION}\n")
    assert DECISION in vault(notes, "unread")
    answers = "d\nsales\n\nf\nsales\nMinimum order\n10 kg in Łódź\n\n" + "later\n" * 10
    vault(notes, "ritual", "answer", "--ask", typed=answers)
    assert DECISION in notes.read(LOG)
    assert "Minimum order: 10 kg in Łódź" in notes.read(CONTEXT)
    assert "Minimum order: 10 kg in Łódź" in vault(notes, "filed")
    assert DECISION in vault(notes, "context", QUESTION, "--budget", "1000")
    vault(notes, "ritual", "run", "eow")
    vault(notes, "validate")

    before = notes.read(CONTEXT)
    vault(notes, "fact", "sales", "Roaster", "Šárka")
    assert "Roaster: Šárka" in notes.read(CONTEXT)
    vault(notes, "undo")
    assert notes.read(CONTEXT) == before

    vault(notes, "connect", "claude-desktop")
    assert "Its server started" in vault(notes, "doctor")
    anyio.run(ask_the_server, notes)
    assert "Ring Šárka" in notes.read(JOURNAL)
    open_the_dashboard(notes)
    assert notes.read("Own.md") == "Written in Notepad.\r\n"


async def ask_the_server(notes):
    arguments = ["serve", "--vault", str(notes.root), "--today", TODAY]
    server = StdioServerParameters(command=VAULT, args=arguments, env=own_folders())
    async with Client(server) as session:
        assert DECISION in await said(session, "context", query=QUESTION)
        await said(session, "write", path=JOURNAL, text="Ring Šárka")


def open_the_dashboard(notes):
    command = [VAULT, "ui", "--no-open"]
    with subprocess.Popen(command, cwd=notes.root, stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().decode().strip()
            assert address.startswith("http://127.0.0.1:")
            with build_opener(ProxyHandler({})).open(address, timeout=120) as page:
                assert page.status == 200
        finally:
            server.terminate()


def test_adopting_notes_with_windows_line_ends_changes_none_of_them(notes):
    notes.write("Areas/Verkäufe.md", f"# Verkäufe\r\n\r\n{DECISION}\r\n")
    notes.write("Journal/2026-03-12.md", "A quiet day.\r\n")
    before = notes.contents()
    vault(notes, "adopt", str(notes.root), "--yes")
    assert before.items() <= notes.contents().items()
    assert DECISION in vault(notes, "context", QUESTION)
