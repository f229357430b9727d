import gc
import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from browser_support import browser, visit  # noqa: F401
from hypothesis import HealthCheck, settings
from postgres_server import postgres_server, postgres_url  # noqa: F401
from support import Folder

from contextos_vault.config import DEFAULT_RERANKER, Config
from contextos_vault.models.embeddings.loading import load_embedder, load_reranker
from contextos_vault.models.errors import ModelError
from contextos_vault.storage.journal import Journal
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.storage.workers import cores

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # as the command sets it
# Otherwise each of the many commands that the tests start would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Otherwise each process that imports numpy starts threads, which spin while they wait.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
MEMORY_FOLDER = Path("/dev/shm")
ROOM_NEEDED = 4 * 2**30


def pytest_configure():
    """Keep temporary files in memory where Linux allows it, since every write waits for `fsync`."""
    if sys.platform != "linux" or "TMPDIR" in os.environ or not os.access(MEMORY_FOLDER, os.W_OK):
        return
    memory = os.statvfs(MEMORY_FOLDER)
    # A container's is often small, and may not run the programs that tests write.
    if memory.f_bavail * memory.f_frsize >= ROOM_NEEDED and not memory.f_flag & os.ST_NOEXEC:
        os.environ["TMPDIR"] = tempfile.tempdir = str(MEMORY_FOLDER)


def pytest_collection_finish():
    """Spare the garbage collector from searching the imported modules again and again."""
    gc.freeze()


def pytest_xdist_auto_num_workers():
    """Start one worker a core. One more would import everything again, and find no core idle."""
    return cores()


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """Makes folders without listing those made before, which `mktemp` does each time."""
    parent = tmp_path_factory.mktemp("folders")
    numbers = itertools.count()

    def make():
        made = parent / f"{next(numbers):05}"
        made.mkdir(mode=0o700)
        return made

    return make


@pytest.fixture
def tmp_path(new_folder):
    """Replaces pytest's own, which grows slower with each folder that it has made."""
    return new_folder()


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    cache = tmp_path_factory.mktemp("models")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTEXTOS_CACHE_DIR", str(cache))
        try:
            load_embedder(Config(), download=True)
            load_reranker(Config(reranker=DEFAULT_RERANKER), download=True)
        except ModelError as error:
            if error.code != "model-download-failed":
                raise
            pytest.skip(error.message)
    return cache


@pytest.fixture
def models(downloads, private_state):
    """The downloaded models, in a cache that holds no other test's vectors."""
    shutil.copytree(downloads / "models", cache_folder() / "models", copy_function=os.link)


@pytest.fixture(autouse=True)
def private_state(new_folder, monkeypatch):
    own = new_folder()
    for name in ("state", "config", "cache"):
        monkeypatch.setenv(f"CONTEXTOS_{name.upper()}_DIR", str(own / name))
    monkeypatch.setenv("CONTEXTOS_DEBUG", "1")
    monkeypatch.delenv("CONTEXTOS_VAULT", raising=False)


@pytest.fixture(autouse=True)
def home(new_folder, monkeypatch):
    """No test may reach a real client's config."""
    home = new_folder()
    for name in list(os.environ):
        if name.startswith("XDG_") or name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    return home


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "vault").mkdir()
    return Folder(tmp_path / "vault")


@pytest.fixture(scope="session")
def example(new_folder):
    """The example vault and its undo history, made once."""
    made = Folder(new_folder())
    with pytest.MonkeyPatch.context() as patch:
        for name in ("STATE", "CONFIG", "CACHE"):
            patch.setenv(f"CONTEXTOS_{name}_DIR", str(new_folder()))
        assert made.run("init", "--example", "--yes").exit_code == 0
        return made.root, Journal(made.root).folder


@pytest.fixture
def northwind(empty, example):
    """The example vault, ending in the week of Friday 2026-03-13."""
    notes, history = example
    shutil.copytree(notes, empty.root, dirs_exist_ok=True)
    shutil.copytree(history, Journal(empty.root).folder)
    return empty


@pytest.fixture
def folder(empty):
    """Two domains, last updated and last closed on Sunday 2026-03-08."""
    return empty.with_two_domains()
