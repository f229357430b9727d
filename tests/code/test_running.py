"""Real commands, their logs and their receipts."""

import json
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from platforms import posix_only
from support import REPOSITORY

from contextos_vault.code import records, running
from contextos_vault.vault.secrets import masked_log, redacted
from contextos_vault.vault.tokens import count_tokens

BENCHMARK = runpy.run_path(str(REPOSITORY / "benchmarks/code_receipts.py"))
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
WITH_A_CHILD = """\
import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
open("child.tmp", "w").write(str(child.pid))
__import__("os").rename("child.tmp", "child")
print("waiting for the lock")
time.sleep(600)
"""


def python(repo, script, *options):
    repo.write("script.py", script)
    said = repo.said("run", *options, "--", sys.executable, "script.py")
    assert count_tokens(said["text"]) == said["tokens"] <= 400
    return said


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def has_ended(repo):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", repo.read("child")], capture_output=True, text=True
    )
    return state.stdout.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("run", BENCHMARK["RUNS"], ids=lambda run: run["name"])
def test_a_receipt_keeps_the_real_failure(run, tmp_path, monkeypatch):
    if "{python}" not in run["command"] and not BENCHMARK["MODULES"].is_dir():
        pytest.skip("run `npm ci --prefix benchmarks/code` first")
    monkeypatch.setenv("NODE_PATH", str(BENCHMARK["MODULES"]))
    said = BENCHMARK["receipt_for"](run, tmp_path)
    assert [piece for piece in run["keep"] if piece not in said.text] == [], said.text
    assert said.has_failed
    assert count_tokens(said.text) <= 400


def test_the_log_is_whole_and_has_no_colour_or_secret(repo, monkeypatch):
    monkeypatch.setenv("SHOP_API_TOKEN", "plainwordsonly")
    printed = [
        "\x1b[31mred\x1b[0m \x1b]8;;http://x\x07link\x1b]8;;\x07",
        "> authorization: bearer hunter2",
        "{'Authorization': 'Basic aHVudGVyMg=='}",
        "token ghp_\x1b[1m" + "a1B2" * 9,
        "using plainwordsonly at redis://:hunter2@db DB_PASSWORD=hunter2",
        *(
            "[app] -----BEGIN RSA PRIVATE KEY-----",
            f"[app] {KEY_LINE}",
            "[app] aHVudGVy",
            "[app] -----END RSA PRIVATE KEY-----",
        ),
        *(f"line {n}" for n in range(30_000)),
    ]
    said = python(repo, f"print('\\n'.join({printed!r}))")
    log = Path(said["log"]).read_text()
    assert (said["passed"], log.count("\n"), log.split("\n")[0]) == (True, len(printed), "red link")
    assert [
        leak for leak in ("hunter2", "aHVudGVy", "a1B2", "plainwords", KEY_LINE[:16]) if leak in log
    ] == []
    assert "12355: line 12345" in repo.code("log", said["id"], "--find", "LINE 12345").stdout
    assert repo.code("log", said["id"]).stdout.endswith("line 29999\n")
    assert (
        count_tokens(repo.code("log", said["id"], "--from", "5", "--budget", "100").stdout) <= 100
    )
    assert repo.said("log", "../../lock")["error"]["code"] == "unknown-run"


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Bot zebra",
        "Authorization: AWS4-HMAC-SHA256 Credential=X/2020, Signature=zebra",
        'Authorization: Digest username="a", response="zebra", qop=auth',
        "[(b'authorization', b'Basic zebra')]",
        r"{\"Authorization\": \"Basic zebra\"}",
        "HTTP_AUTHORIZATION=Token zebra",
        "Set-Cookie: a=b; session=zebra",
        "environ({'API_TOKEN': 'zebra'})",
        "API_TOKEN = 'zebra'",
        "API_TOKEN: zebra1234",
        "API_TOKEN = zebra1234",
        "API_TOKEN=ab&zebra",
        "PROXY_AUTHORIZATION=Basic zebra",
        "authorization = Basic zebra",
        "SESSION_COOKIE=zebra",
        "Cookie: zebra1234",
        "db password=zebra(2024)x",
        "GET /x?token=zebra",
    ],
)
def test_a_secret_in_a_log_is_masked_in_any_spelling(line):
    assert "zebra" not in masked_log(f"{line}\n", ())


def test_a_key_with_digits_in_its_label_is_masked_in_notes_as_in_logs():
    key = f"-----BEGIN ED25519 PRIVATE KEY-----\n{KEY_LINE}\n"
    assert KEY_LINE not in redacted(key, ()) + masked_log(key, ())


def test_what_only_sounds_like_a_secret_stays():
    log = (
        "test_cookie: FAILED\ntests/test_authorization:45: Error\nPRIMARY_KEY=user_id\n"
        "    authorization = header_of(request)\nKeyError: 'API_TOKEN'\n"
        "INVALID_TOKEN: expired at noon\nUNEXPECTED_TOKEN: src/a1.js:3:4\n{ API_KEY: number; }\n"
        "{'authorization': None, 'status': 401}\ndef get(authorization: str = Header(None)):\n"
        "tests/a.py::Authorization::test_denied FAILED\n"
    )
    assert masked_log(log, ()) == log


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3, in f\nKeyError: 1\n'
NOT_OK = "not ok 1 sums\n  ---\n    expected: 2\n  ...\n"


@pytest.mark.parametrize(
    ("log", "kept"),
    [
        (f"{NOT_OK}Error: crash\n    at f (/x/t.js:9:1)", ["expected: 2", "crash", "t.js:9"]),
        (f"FAIL: test_a (a.A)\n{TRACEBACK}\n{NOT_OK}", ["expected: 2", "a.py:3"]),
        (f"e.ts(4,1): error TS2322: no\n{NOT_OK}", ["expected: 2", "e.ts:4"]),
        (f"{TRACEBACK}INFO next\nmake: *** Error 2", ["KeyError: 1\nLast line: make: *** Error 2"]),
        (
            "● adds\n\n  no\n    at Object.f (app/(auth)/a.test.js:2:5)",
            ["at app/(auth)/a.test.js:2"],
        ),
    ],
)
def test_a_second_kind_of_failure_in_one_log_is_kept(repo, log, kept):
    text = python(repo, f"print({log!r}); raise SystemExit(1)")["text"]
    assert [piece for piece in kept if piece not in text] == [], text


def test_nodes_spec_reporter_is_read(repo):
    repo.write(
        "a.test.js",
        "const { describe, it } = require('node:test');\n"
        "describe('sums', () => it('adds', () => require('assert').equal(1, 2)));\n",
    )
    text = repo.said("run", "--", "node", "--test", "--test-reporter=spec")["text"]
    assert "FAIL adds at a.test.js:2\n  AssertionError [ERR_ASSERTION]: 1 == 2\nLog" in text
    repo.write("b.test.js", "missing();\n")
    text = repo.said("run", "--", "node", "--test", "--test-reporter=spec")["text"]
    assert ("missing is not defined" in text, text.count("FAIL ")) == (True, 2)


@posix_only("`ps`")
def test_a_time_out_ends_the_whole_group(repo):
    said = python(repo, WITH_A_CHILD, "--timeout", "3")
    assert (said["passed"], said["stopped"]) == (False, "timed out after 3 s")
    assert "waiting for the lock" in said["text"]
    wait_for(lambda: has_ended(repo))


@posix_only("signals that a process can handle")
def test_ending_the_toolkit_ends_the_group_too(repo):
    command = [sys.executable, "-m", "contextos_vault", "code", "run", "--repo", repo.root, "--"]
    with subprocess.Popen([*command, sys.executable, "-c", WITH_A_CHILD]) as process:
        wait_for((repo.root / "child").exists)
        process.send_signal(signal.SIGTERM)
    wait_for(lambda: has_ended(repo))


@pytest.mark.parametrize("line", ["'x' * 99 + '\\n'", "'字' * 100"])
def test_endless_output_is_stopped_and_only_its_ends_are_kept(repo, monkeypatch, line):
    for name, size in (
        ("HEAD_BYTES", 200_000),
        ("TAIL_BYTES", 100_000),
        ("MAX_OUTPUT_BYTES", 5_000_000),
    ):
        monkeypatch.setattr(running, name, size)
    said = python(repo, f"import sys\nwhile True: sys.stdout.write(({line}) * 100)")
    assert said["stopped"].startswith("stopped after")
    assert "bytes from its middle" in said["text"]
    assert Path(said["log"]).stat().st_size < 400_000


def test_a_flood_of_short_lines_is_cut_by_their_number(repo):
    said = python(repo, "print('y\\n' * 2_000_000, 'last')")
    log = Path(said["log"]).read_text()
    assert (log.count("\n") < 450_000, log.endswith(" last\n")) == (True, True)


def test_a_log_is_the_same_wherever_its_blocks_end(repo, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "first half\nsecond half")
    key = ["-----BEGIN " + "PRIVATE KEY-----", *["QUJD" * 16] * 4, "-----END PRIVATE KEY-----"]
    lines = ["\x1b[31m字\x1b[0m\r", "1%\r" * 60, *key, "first half", "second half", "", "end"]
    repo.write("out.txt", "\n".join(lines))
    script = "import sys; sys.stdout.buffer.write(open('out.txt', 'rb').read())"

    def log():
        return running.run_command(repo.root, [sys.executable, "-c", script], 60, ()).lines

    whole = log()
    assert (whole[0], "QUJD" in str(whole), "half" in str(whole)) == ("字", False, False)
    for size in (70, 81, 99, 150, 290):
        monkeypatch.setattr(running, "BLOCK_BYTES", size)
        assert log() == whole


def test_a_vast_line_keeps_its_ends_and_no_part_of_a_secret(repo):
    said = python(repo, "print('start', ('ghp_' + 'Zq9' * 12 + ' ' + '.' * 30) * 20_000, 'end')")
    log = Path(said["log"]).read_text()
    assert (log[:6], log[-5:], len(log) < 400_000) == ("start ", " end\n", True)
    assert ("middle of this line is left out" in log, "Zq9" in log) == (True, False)


def test_old_logs_make_way(repo, monkeypatch):
    monkeypatch.setattr(records, "KEEP_RUNS", 2)
    logs = [Path(python(repo, "print(1)")["log"]) for _ in range(3)]
    assert [log.exists() for log in logs] == [False, True, True]


def test_many_failures_are_counted(repo):
    tests = "".join(f"def test_{n}():\n    assert {n} == -1\n" for n in range(60))
    repo.write("test_many.py", tests)
    result = repo.code("run", "--", sys.executable, "-m", "pytest", "-q")
    assert (result.exit_code, count_tokens(result.stdout.rstrip()) <= 400) == (1, True)
    assert "(exit 1, 60 failed)" in result.stdout
    assert "FAIL test_0 at test_many.py:2\n  assert 0 == -1" in result.stdout
    assert f"And {60 - result.stdout.count('FAIL ')} more failures." in result.stdout


def test_an_unknown_log_gives_its_odd_lines_or_a_models_digest(repo, tmp_path):
    noise = "for n in range(500): print(f'step {n}: 0 errors')\n"
    script = f"{noise}print('fatal: disk quota')\n{noise}raise SystemExit(3)"
    said = python(repo, script)
    assert (said["exit"], "501: fatal: disk quota" in said["text"]) == (3, True)
    model = [sys.executable, "-c", "import sys; print('quota' in sys.stdin.read(), 'word ' * 900)"]
    repo.link(more=f"model: {{provider: command, command: {json.dumps(model)}}}\n")
    assert "digest" not in python(repo, script)["text"]
    assert "A model's digest, unverified: True word" in python(repo, script, "--model")["text"]


def test_no_shell_reads_the_words(repo):
    said = repo.said(
        "run", "--", sys.executable, "-c", "import sys; print(sys.argv[1:])", "$(touch x); *"
    )
    assert "['$(touch x); *']" in said["text"]
    assert "No shell runs it" in repo.code("run", "--", "echo hi").stderr
