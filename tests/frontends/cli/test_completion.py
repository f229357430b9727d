"""Tab, in the real shells."""

import os
import select
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import DATA, SETTINGS, Folder

from contextos_vault.setup.clients import CLIENT_TITLES
from contextos_vault.vault.layout import SYSTEM_FOLDERS

pty = pytest.importorskip("pty", reason="there are no terminals to drive on this system")

# Each shell's options for ignoring its start-up files, and the line that the help advises.
SHELLS = {
    "bash": (["--norc"], 'eval "$(vault completion bash)"'),
    "zsh": (["-f"], 'eval "$(vault completion zsh)"'),
    "fish": (["--no-config"], "vault completion fish | source"),
}


@pytest.fixture(autouse=True)
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def output(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def require_shell(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    if shell == "bash" and output("bash", "-c", "echo $BASH_VERSION").startswith("3."):
        pytest.skip("Completion needs bash 4.4, and macOS comes with 3.2")


def offered(line, cwd):
    """What the shell's script is told when Tab is pressed at the end of `line`."""
    position = str(len(shlex.split(f"{line}x")) - 1)
    said = output(
        "vault", cwd=cwd, _VAULT_COMPLETE="bash_complete", COMP_WORDS=line, COMP_CWORD=position
    )
    return [row.removeprefix("plain,") for row in said.splitlines() if row]


def typed_into(shell, keys, cwd):
    """Type into an interactive shell until it exits, and return the screen."""
    options, install = SHELLS[shell]
    before = "autoload -Uz compinit; compinit -uD\n" if shell == "zsh" else ""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [shell, *options, "-i"],
        cwd=cwd,
        env=os.environ | {"TERM": "dumb"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR)),  # makes it the terminal
    )
    os.close(theirs)
    screen = b""
    try:
        os.write(ours, f"{before}{install}\n{keys}exit\n".encode())
        while select.select([ours], [], [], 120)[0] and (more := os.read(ours, 4096)):
            screen += more
    except OSError:  # how Linux says that the shell has gone
        pass
    finally:
        process.kill()
        process.wait()
        os.close(ours)
    return screen.decode(errors="replace")


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_domains_and_awkward_paths_under_both_names(folder, shell):
    require_shell(shell)
    name = "Scratch Pad/Mira's $plan (old).md"
    folder.write(name, "An idea.\n")
    assert SHELLS[shell][1] in output("vault", "completion", "--help")
    keys = "vault lo\tgre\tFirst\ncontextos log sa\tSecond\nvault arch\tScr\tM\t\n"
    screen = typed_into(shell, keys, folder.root / "Daily")
    assert "First" in folder.read(f"{DATA}/Domains/green-buying/_log.md"), screen
    assert "Second" in folder.read(f"{DATA}/Domains/sales/_log.md"), screen
    assert not (folder.root / name).exists(), screen


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("vault ritual s", ["show", "skip", "status"]),
        ("vault task ", ["add", "done", "list"]),
        ("vault context --domain ", ["green-buying", "sales"]),
        ("vault why s", ["sales"]),
        ("vault ship ", ["relaunch"]),
        ("vault ritual run mo", ["month-end", "morning"]),
        ("vault search --folder Dom", ["Domains/", "Domains/green-buying/", "Domains/sales/"]),
        ("vault mv Daily/", ["Daily/Tasks.md"]),
        ("vault mv ../", []),
        ("vault connect ", sorted(CLIENT_TITLES)),
        ("vault status --vault x", ["dir,x"]),
        ("vault sources add x", ["file,x"]),
    ],
)
def test_what_is_offered(folder, line, expected):
    folder.project("relaunch")
    folder.project("Complete/old", "shipped")
    folder.write("z_contextos/rituals/ritual-month-end.md", "1. Who helped?\n")
    assert offered(line, folder.root) == expected


@pytest.mark.parametrize("system", SYSTEM_FOLDERS)
def test_the_names_are_the_librarys(empty, tmp_path, system):
    empty.write(f"{system}/_data/Domains/legal/_context.md", "")
    empty.write("Domains/hiring/_index.md", "")
    empty.write("Domains/_template/_index.md", "")
    empty.write(f"{system}/rituals/ritual-Month-End.md", "1. Who helped?\n")
    for line, command, key in (
        ("log", ["status"], "domains"),
        ("ritual run", ["ritual", "list"], "rituals"),
    ):
        known = [row["name"] for row in empty.json(*command)[key]]
        assert offered(f"vault {line} --vault {empty.root} ", tmp_path) == known != []


@pytest.mark.parametrize("line", ["log ", "ritual run ", "mv ", "log --vault nowhere "])
def test_outside_a_vault_tab_is_silent(tmp_path, line):
    assert offered(f"vault {line}", tmp_path) == []


def test_tab_writes_nothing_and_needs_no_working_settings(folder, home):
    folder.write(SETTINGS, "budget: [")
    places = [folder, Folder(home), Folder(Path(os.environ["CONTEXTOS_STATE_DIR"]).parent)]
    before = [place.contents() for place in places]
    assert all(offered(f"vault {line} ", folder.root) for line in ("log", "ritual run", "mv"))
    assert [place.contents() for place in places] == before


def test_asked_as_contextos_it_leaves_another_programs_vault_alone():
    require_shell("bash")
    listed = output("bash", "-c", 'eval "$(contextos completion bash)"; complete -p')
    assert [line.split()[-1] for line in listed.splitlines()] == ["contextos"]
