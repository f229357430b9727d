"""A new user types what the README and the guide show, in order, into a terminal."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from support import DATA, REPOSITORY, Folder

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal")

BLOCK = re.compile(r"(?s)```(\w*)\n(.*?)```")
BLOCKS = BLOCK.findall((REPOSITORY / "README.md").read_text("utf-8"))
NOT_RUN = {
    "python3 scripts/test.py": "it is the command that runs this test",
    'pipx install ".[semantic]"': "it needs the network; test_install.py installs the wheel",
    "pipx ensurepath": "it is pipx's own, which the tests do not need",
}
TYPED = {
    "vault init ~/Notes": "Mira Vale\nmira@example.com\nEurope/Berlin\nsales, hiring\n",
    # A decision in the passage's own words, and a fact. Which questions follow depends on the day.
    "vault ritual answer": "d\nsales\n\nf\nsales\nMinimum order\n10 kg\n\n" + "later\n" * 10,
}
DECISION = "raise the minimum order to 10 kg, because small drops lose money"
SHOWS = {
    "vault unread": DECISION,
    "vault filed": "Minimum order: 10 kg",
    "python3 scripts/demo.py": "Raise the minimum order from 6 kg to 8 kg",
    'vault context "why did we raise the minimum order?" --budget 1000': DECISION,
}


def lines_of(block):
    return [bare for line in block.splitlines() if (bare := re.sub(r"(^|\s+)#.*", "", line))]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A clone whose `.venv` is this one, so that the demo finds nothing to install."""
    root = tmp_path.resolve()
    shutil.copytree(REPOSITORY / "scripts", root / "scripts")
    pinned = [shutil.copy(REPOSITORY / n, root) for n in ("requirements.lock", "pyproject.toml")]
    files = Folder(root)
    stamp = bytes(root) + b"".join(Path(file).read_bytes() for file in pinned)
    files.write(".venv/requirements.lock.installed", stamp)
    files.write(".venv/bin/python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (root / ".venv/bin/python").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return root


def run(line, cwd, typed=""):
    keyboard, terminal = os.openpty()
    try:
        # Ctrl-D ends a question that nobody expected, which would otherwise wait for ever.
        os.write(keyboard, f"{typed}\x04".encode())
        done = subprocess.run(
            ["sh", "-c", line], cwd=cwd, stdin=terminal, capture_output=True, timeout=300
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert done.returncode == 0, (line, done.stdout, done.stderr)
    return done.stdout.decode()


def visit_the_dashboard(cwd):
    env = os.environ | {"BROWSER": "true"}
    with subprocess.Popen(["vault", "ui"], cwd=cwd, env=env, stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().decode().strip()
            assert address.startswith("http://127.0.0.1:")
            with build_opener(ProxyHandler({})).open(address, timeout=120) as page:
                assert page.status == 200
            server.send_signal(signal.SIGINT)
            assert server.wait(120) == 0
        finally:
            server.kill()


def test_what_is_excused_or_expected_here_is_still_in_the_readme():
    lines = {line for kind, block in BLOCKS if kind == "sh" for line in lines_of(block)}
    assert {*NOT_RUN, *TYPED, *SHOWS, "vault ui"} - lines == set()


def test_the_readme_can_be_followed_from_top_to_bottom(clone, home):
    calendar = (REPOSITORY / "examples/northwind/Exports/calendar.ics").read_bytes()
    Folder(home).write("Downloads/work.ics", calendar)
    # `vault index` runs, but without its model: that would be a 90 MB download.
    Folder(Path(os.environ["CONTEXTOS_CONFIG_DIR"])).write("config.yaml", "embeddings: off\n")
    notes, cwd = Folder(home / "Notes"), clone
    for kind, block in BLOCKS:
        assert kind in ("sh", "markdown", "python"), f"Teach this test to follow:\n{block}"
        if kind == "markdown":
            journal = max((notes.root / DATA / "Daily-Journal").glob("2*.md"))
            notes.append(journal, f"\n{block}")
        elif kind == "python":
            assert DECISION in run(shlex.join([sys.executable, "-c", block]), cwd)
        for line in lines_of(block) if kind == "sh" else ():
            if line.startswith("cd "):
                cwd = run(f"{line} && pwd", cwd).rstrip("\n")
            elif line == "vault ui":
                visit_the_dashboard(cwd)
            elif line not in NOT_RUN:
                assert SHOWS.get(line, "") in run(line, cwd, TYPED.get(line, ""))
    assert DECISION in notes.read(f"{DATA}/Domains/sales/_log.md")
    assert "Minimum order: 10 kg" in notes.read(f"{DATA}/Domains/sales/_context.md")


QUESTION = re.compile(r"((?:Your |The lasting |File as|More from it|\(a\)nswer|  [A-Z]).*?:) ?(.*)")


def follow_session(session, day, cwd):
    """Run one command of the guide, type its answers, and look for each line that it shows."""
    command, *lines = session.replace("/Users/mira", os.environ["HOME"]).splitlines()
    shown, typed = [], ""
    for line in lines:
        if question := QUESTION.fullmatch(line):
            shown.append(question[1])
            typed += f"{question[2]}\n"
        elif line != "…":
            shown.append(line)
    printed = run(f"{command} --today {day} 2>&1", cwd, typed)
    for line in shown:
        assert line in printed, (command, line, printed)
        printed = printed.split(line, 1)[1] if line else printed


@pytest.mark.usefixtures("clone")
def test_the_guide_shows_what_the_commands_print(home, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    calendar = (REPOSITORY / "examples/northwind/Exports/calendar.ics").read_bytes()
    Folder(home).write("Downloads/work.ics", calendar)
    notes = Folder(home / "Notes")
    notes.write(".obsidian/daily-notes.json", '{"folder": "Journal"}')
    notes.write("Journal/2026-03-13.md", "van two is making that noise again\n")
    monday, friday = (REPOSITORY / "docs/guide.md").read_text("utf-8").split("\n## A week\n")
    for day, text in (("2026-03-16", monday), ("2026-03-20", friday)):
        for kind, block in BLOCK.findall(text):
            if kind == "markdown":
                journal = f"Journal/{day}.md"
                written = notes.read(journal).replace("## Notes\n", f"## Notes\n\n{block}")
                notes.write(journal, written)
            elif kind == "console":
                for session in re.split(r"(?m)^\$ ", block)[1:]:
                    follow_session(session, day, notes.root)
