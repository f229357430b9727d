"""Changing, undoing and shipping."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from platforms import posix_only, symlink

from contextos_vault import Vault, VaultError

CHECK = f"{sys.executable} -c 'from shop.taxes import rate; assert rate(0) < 0.5, rate(0)'"
PROJECT = "Projects/shop/_index.md"


def files(repo):
    return {path: data for path, data in repo.contents().items() if "__pycache__" not in path}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_symbol_changes_and_undo_restores_every_byte(repo, encoding, ending):
    old = "class A {\n  // Adds.\n  sum(a) {\n    return a;\n  }\n}"
    new = "class A {\n  // Adds.\n  sum(a) {\n    return `é\nas is`;\n  }\n}"
    repo.write("a.js", old.replace("\n", ending).encode(encoding))
    before = files(repo)
    said = repo.said("change", "A.sum", typed="sum(a) {\n  return `é\nas is`;\n}\n")
    assert files(repo) == before | {"a.js": new.replace("\n", ending).encode(encoding)}
    assert "not verified" in said["text"]
    assert repo.said("undo")["undone"] == said["change"]
    assert files(repo) == before


def test_a_failure_is_diagnosed_and_restored_only_if_asked(repo):
    before, new = files(repo), "def rate(item):\n    return 0.99\n"
    result = repo.code("change", "rate", "--verify", CHECK, "--restore", typed=new)
    assert (result.exit_code, files(repo)) == (1, before)
    assert "AssertionError: 0.99" in result.stdout
    # Of the same size, and written at once: Python must not run its compiled copy of the attempt.
    assert repo.said("change", "empty_cart", "--delete", "--verify", CHECK)["run"]["passed"]
    said = repo.said("change", "rate", "--verify", CHECK, typed=new)
    assert (said["restored"], repo.read("shop/taxes.py")) == (False, new)


def test_what_the_command_wrote_meanwhile_is_not_discarded(repo):
    meddling = f"""{sys.executable} -c 'open("shop/taxes.py", "a").write("# mine"); 1 / 0'"""
    said = repo.said("change", "rate", "--verify", meddling, "--restore", typed="rate = 1")
    assert (said["restored"], repo.read("shop/taxes.py")) == (False, "rate = 1\n# mine")
    assert "NOT restored" in said["text"]


@pytest.mark.parametrize(
    ("arguments", "text", "code"),
    [
        (["rate"], "def rate(:\n", "syntax-error"),
        (["rate"], "def rate(item):\nreturn 1\n", "syntax-error"),
        (["rate"], "def rate(a=1, b): ...", "syntax-error"),
        (["rate"], "def rate(item): ...\nreturn 1", "syntax-error"),
        (["shop/taxes.py"], "x = 1\nLeft out for the budget: shop/taxes.py:2-2.\n", "text-garbled"),
        (["old.py:2"], "a = 'é'", "text-garbled"),
        (["made/", "--new"], "x", "bad-option"),
        (["rate", "--verify", "no-such-program"], "rate = 1", "no-command"),
        (["rate", "--expect", "stale"], "rate = 1", "edit-conflict"),
        (["rate"], b"rate = '\xff'", "text-garbled"),
        (["shop/taxes.py:2-9"], "x", "bad-range"),
        (["key.py:1-1"], "KEY = '[secret]'  # new", "would-lose-secret"),
        (["twice"], "twice = 1", "ambiguous-symbol"),
        (["shop/cart.py", "--new"], "x", "exists"),
        ([".env", "--new"], "x", "withheld"),
        ([".git/hooks/pre-commit", "--new"], "x", "withheld"),
        (["../out.py", "--new"], "x", "outside-repo"),
        (["link/out.py", "--new"], "x", "withheld"),
    ],
)
def test_a_refusal_writes_nothing(repo, tmp_path, arguments, text, code):
    repo.write("key.py", f"KEY = 'ghp_{'a1B2' * 9}'\ndef twice(): ...\ndef twice(): ...\n")
    repo.write("old.py", "# coding: latin-1\na = 1\n")
    (tmp_path / "elsewhere").mkdir()
    if arguments[0].startswith("link/"):
        symlink(repo.root / "link", tmp_path / "elsewhere")
    before = files(repo)
    assert repo.said("change", *arguments, typed=text)["error"]["code"] == code
    assert (files(repo), list(tmp_path.rglob("out.py"))) == (before, [])


def test_several_edits_are_all_or_none_and_a_dry_run_is_none(repo, tmp_path):
    for name, text in (("one", "LIMIT = 20\nLEAST = 1"), ("two", "    return 0")):
        (tmp_path / name).write_text(text)
    texts, before = ["--with", str(tmp_path / "one"), "--with", str(tmp_path / "two")], files(repo)
    assert repo.code("change", "LIMIT", "gone", *texts).exit_code == 2
    assert "overlap" in repo.code("change", "Cart", "Cart.add", *texts).stderr
    assert repo.code("change", "LIMIT", typed="").exit_code == 2
    assert (
        "-LIMIT = 10\n+LIMIT = 20"
        in repo.said("change", "LIMIT", "shop/cart.py:25", *texts, "--dry-run")["diff"]
    )
    assert files(repo) == before
    repo.code("change", "LIMIT", "shop/cart.py:25", *texts)
    wanted = (
        before["shop/cart.py"]
        .decode()
        .replace("10", "20\nLEAST = 1")
        .replace("return Cart()", "return 0")
    )
    assert repo.read("shop/cart.py") == wanted


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "class A:\n    # About f.\n    def f(self):\n        pass\n"),
        ("a.js", "/** About f. */\n function f() {\n\treturn `\n  a`\n }\n"),
    ],
)
def test_a_symbol_as_it_was_shown_changes_nothing(repo, path, text):
    repo.write(path, text)
    shown = repo.code("show", f"{path}:f").stdout.partition("\n")[2]
    assert "About f" in shown
    assert repo.said("change", f"{path}:f", typed=shown)["text"].startswith(
        "That changes nothing.\nIt is not verified"
    )


def test_a_secret_is_not_lost_by_moving_its_mask(repo):
    repo.write("key.py", f"KEY = 'ghp_{'a1B2' * 9}'\n")
    edits = [
        {"target": "KEY", "text": ""},
        {"target": "b.py", "text": "KEY = '[secret]'", "is_new": True},
    ]
    with pytest.raises(VaultError, match="take the place of a secret"):
        Vault.code_alone(str(repo.root)).change(edits)


def test_a_path_from_a_subfolder_is_never_taken_for_the_tops(repo, monkeypatch):
    repo.write("taxes.py", "top = 1\n")
    monkeypatch.chdir(repo.root / "shop")
    assert repo.said("change", "taxes.py:1", typed="x = 1")["error"]["code"] == "ambiguous-symbol"
    assert repo.said("change", "./taxes.py:2", typed="    return 1")["changed"] == ["shop/taxes.py"]
    assert repo.said("change", "../taxes.py:1", typed="top = 2")["changed"] == ["taxes.py"]
    assert repo.said("change", "./new.py", "--new", typed="")["changed"] == ["shop/new.py"]


def test_deleting_keeps_the_comment_above_and_says_how_much_went(repo):
    assert "shop/cart.py (+0 −3 lines)" in repo.code("change", "total", "--delete").stdout
    assert "# Rounded to cents." in repo.read("shop/cart.py")


@posix_only("signals that a process can handle")
@pytest.mark.parametrize("ending", ["SIGHUP", "SIGTERM"])
def test_an_interrupted_check_restores(repo, ending):
    before, number = files(repo), getattr(signal, ending)
    repo.link()
    script = f"import os, time; os.kill(os.getppid(), {number}); time.sleep(60)"
    command = [sys.executable, "-m", "contextos_vault", "code", "change", "rate", "--delete"]
    done = subprocess.run(
        [*command, "--restore", "--verify", f"{sys.executable} -c '{script}'"],
        cwd=repo.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert ("interrupted" in done.stdout, files(repo)) == (True, before)


def test_another_command_does_not_make_up_for_a_failed_one(shop, repo):
    repo.code("change", "rate", "--verify", CHECK, typed="def rate(item):\n    return 1\n")
    repo.append("shop/cart.py", "# more\n")
    repo.code("run", "--", sys.executable, "-V")
    said = shop.json("code", "ship", "Work")
    assert (said["verified"], "failed earlier, and was not run again" in said["text"]) == (
        False,
        True,
    )
    assert shop.json("code", "ship", "Other work")["verified"]


def test_shipping_records_only_what_was_really_checked(shop, repo):
    repo.code("change", "rate", "--verify", CHECK, typed="def rate(item):\n    return 0.07\n")
    said = shop.json("code", "ship", "Lower the tax", "--next", "Tell Ines")
    assert (said["files"], said["verified"]) == (["shop/taxes.py"], True)
    log = shop.read(PROJECT)
    assert "**2026-03-13** — Code: Lower the tax\n\n- Changed `shop/taxes.py`\n- `python" in log
    assert "passed (exit 0)" in log
    resume = shop.read("z_contextos/system/_resume.md")
    assert f"- Last result: Lower the tax ({Path(sys.executable).name} -c " in resume
    assert " passed)\n- Next: Tell Ines" in resume
    assert shop.json("code", "ship", "Lower the tax")["changed"] == []
    repo.append("shop/cart.py", "# typed in an editor\n")
    said = shop.json("code", "ship", "A comment")
    assert (said["files"], said["verified"]) == (["shop/cart.py"], False)
    assert "Not verified, since the files changed after the last run" in shop.read(PROJECT)
    repo.code("run", "--", sys.executable, "-c", "1 / 0")
    assert "failed (exit 1)" in shop.json("code", "ship", "Again")["text"]
    assert [f for f in shop.findings() if f["path"] == PROJECT] == []


def test_a_first_shipment_asks_git_what_is_not_committed(shop, repo):
    git = ["git", "-C", repo.root, "-c", "user.name=Example", "-c", "user.email=a@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *step], check=True)
    repo.append("shop/prices.py", "# new\n")
    repo.write("new.py", "")
    repo.write(".env", "")
    before = shop.contents()
    assert shop.json("code", "ship", "Work", "--dry-run")["files"] == ["new.py", "shop/prices.py"]
    assert shop.contents() == before
