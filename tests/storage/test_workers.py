import os
import subprocess
import sys

import pytest

from contextos_vault.storage import workers

JOBS = """
import os, pathlib, time

def square(shared, numbers):
    parent, sign = shared
    if os.getpid() != parent:
        pathlib.Path(sign).touch()
        if "die" in sign:
            os._exit(1)
    while not os.path.exists(sign):  # so that the parent does not do it all
        time.sleep(0.01)
    if "fail" in sign and 199 in numbers:
        raise ValueError("199")
    return [(n * n, os.getpid()) for n in numbers]
"""


@pytest.fixture
def spread(tmp_path, monkeypatch):
    (tmp_path / "jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "jobs", raising=False)
    monkeypatch.setattr(workers, "ITEMS_A_PROCESS", 1)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    square = __import__("jobs").square
    return lambda sign: list(workers.parallel_map(square, (os.getpid(), str(sign)), range(200)))


def test_another_process_takes_a_share(spread, tmp_path):
    results = spread(tmp_path / "a")
    assert sorted(square for square, _ in results) == [n * n for n in range(200)]
    assert len({process for _, process in results}) == 2


def test_the_share_of_a_helper_that_dies_is_done_here(spread, tmp_path):
    assert sorted(spread(tmp_path / "die")) == [(n * n, os.getpid()) for n in range(200)]


def test_an_error_is_raised_here(spread, tmp_path):
    with pytest.raises(ValueError, match="199"):
        spread(tmp_path / "fail")


def test_without_an_interpreter_it_is_all_done_here(spread, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    (tmp_path / "a").touch()
    assert len(spread(tmp_path / "a")) == 200


def test_helpers_run_neither_the_callers_script_nor_a_file_in_the_vault(empty, tmp_path):
    for n in range(3 * workers.ITEMS_A_PROCESS):
        empty.write(f"n{n}.md", f"[[n{n + 1}]] otter{n}")
    empty.write("pickle.py", "open('ran', 'w')")
    # Few notes have a word like the query, so a first search finds it on the slowest computer.
    script = tmp_path / "script.py"
    script.write_text(
        "from contextos_vault import Vault\n"
        f"open({str(tmp_path / 'runs')!r}, 'a').write('x')\n"
        "vault = Vault.open('.')\n"
        "print(len(vault.validate().findings), vault.search('otter1177').results[0].path)"
    )
    done = subprocess.run(
        [sys.executable, script], cwd=empty.root, capture_output=True, encoding="utf-8"
    )
    assert (done.stdout, done.stderr) == ("1 n1177.md\n", "")
    assert (tmp_path / "runs").read_text("utf-8") == "x"
    assert not (empty.root / "ran").exists()
