import os

import pytest
from browser_support import browser, visit  # noqa: F401
from hypothesis import HealthCheck, settings
from postgres_server import postgres_server, postgres_url  # noqa: F401
from support import Folder

from contextos_vault.config import DEFAULT_RERANKER, Config
from contextos_vault.models.embeddings.loading import load_embedder, load_reranker
from contextos_vault.models.errors import ModelError

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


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


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    own = tmp_path_factory.mktemp("own")
    for name in ("state", "config", "cache"):
        monkeypatch.setenv(f"CONTEXTOS_{name.upper()}_DIR", str(own / name))
    monkeypatch.setenv("CONTEXTOS_DEBUG", "1")
    monkeypatch.delenv("CONTEXTOS_VAULT", raising=False)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test may reach a real client's config."""
    home = tmp_path_factory.mktemp("home")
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


@pytest.fixture
def northwind(empty):
    """The example vault, ending in the week of Friday 2026-03-13."""
    assert empty.run("init", "--example", "--yes").exit_code == 0
    return empty


@pytest.fixture
def folder(empty):
    """Two domains, last updated and last closed on Sunday 2026-03-08."""
    return empty.with_two_domains()
