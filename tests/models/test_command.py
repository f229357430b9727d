import os
import sys
from pathlib import Path

import pytest

from contextos_vault.config import Model
from contextos_vault.models.chat.ask import ask, outgoing_text
from contextos_vault.models.errors import ModelError
from contextos_vault.storage.user_dirs import config_path

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX scripts and signals")


def python(script, *arguments):
    return sys.executable, "-c", f"import json, os, sys, time\n{script}", *arguments


def run(command, prompt="Zoë 東京", **settings):
    return ask(Model("command", command=command, **settings), "Be brief.", prompt, {})


def failure(command, **settings):
    with pytest.raises(ModelError) as caught:
        run(command, **settings)
    return caught.value


def script_at(file, text="#!/bin/sh\necho '{\"ran\": true}'\n"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


def test_the_question_arrives_on_stdin_in_an_empty_folder_with_no_shell():
    script = (
        "print(json.dumps({'text': sys.stdin.buffer.read().decode(), 'files': os.listdir(),"
        " 'arguments': sys.argv[1:], 'folder': os.getcwd()}))"
    )
    seen = run(python(script, "$HOME *", ""), prompt="Zoë 東京 \udc80")
    assert not Path(seen.pop("folder")).exists()
    assert seen == {
        "text": outgoing_text("Be brief.", "Zoë 東京 \udc80", {}),
        "files": [],
        "arguments": ["$HOME *", ""],
    }


def test_a_long_question_that_is_never_read_blocks_nothing():
    assert run(python("print('{}')"), prompt="x" * 1_000_000) == {}


def test_a_failure_is_passed_on_without_secrets(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "plain-looking-value")
    script = (
        "print('Not signed in'); "
        "print('\\x1b[31m', 'sk-ant-' + 'a1' * 20, os.environ['MY_TOKEN'], file=sys.stderr); "
        "sys.exit(3)"
    )
    error = failure(python(script))
    assert (error.code, error.is_about_reply) == ("model-command-failed", False)
    assert 'exit status 3. It said: "[secret] [secret] Not signed in".' in error.message


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("pass", "model-reply-empty"),
        ("print('{}'); sys.exit(1)", "model-command-failed"),
        ('sys.stdout.buffer.write(b\'{"a": "\\xeb"}\')', "model-reply-not-json"),
        ("print('x' * 3_000_000, flush=True); time.sleep(600)", "model-reply-too-large"),
    ],
)
def test_unusable_output(script, code):
    assert failure(python(script)).code == code


@posix
def test_a_time_out_ends_the_children_too(tmp_path):
    os.mkfifo(tmp_path / "held")
    reader = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    script = 'exec 3>"$0"; sleep 600 & echo started >&3; wait'
    error = failure(("sh", "-c", script, str(tmp_path / "held")), timeout=1)
    assert (error.code, error.is_about_reply) == ("model-timeout", False)
    os.set_blocking(reader, True)
    # The read ends only once every process that holds the pipe is gone.
    with os.fdopen(reader) as held:
        assert held.read() == "started\n"


@posix
@pytest.mark.parametrize("name", ["answer", "./answer"])
def test_a_program_in_the_working_folder_is_never_run(tmp_path, monkeypatch, name):
    script_at(tmp_path / "answer")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".:")
    assert failure((name,)).code == "model-command-missing"


@posix
def test_a_path_starts_from_the_config_folder_or_from_home(tmp_path, monkeypatch):
    script_at(config_path().with_name("beside"))
    script_at(tmp_path / "bin/mine")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run(("./beside",)) == run(("~/bin/mine",)) == {"ran": True}


@posix
def test_a_file_that_is_no_program(tmp_path):
    script_at(tmp_path / "notes", "just words")
    assert "cannot start the command notes" in failure((str(tmp_path / "notes"),)).message
