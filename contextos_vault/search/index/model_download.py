"""Download the search models in the background, for a server whose host asks for that."""

import threading
import time

from contextos_vault.config import DEFAULT_EMBEDDINGS, Config, load_config
from contextos_vault.errors import VaultError
from contextos_vault.models.embeddings.loading import has_semantic_extra
from contextos_vault.models.embeddings.model_files import (
    EMBEDDINGS,
    RERANKER,
    ModelKind,
    find_files,
)
from contextos_vault.storage import user_files

RETRY_SECONDS = 300

_NOTICES = {
    "started": (
        "ContextOS is downloading a model for search by meaning from huggingface.co, in the "
        "background. No note is sent there. Until it has arrived, search is by keyword."
    ),
    "failed": (
        "The model for search by meaning could not be downloaded, perhaps for lack of a network "
        "or of disk space. Search is by keyword for now, and the download will be tried again."
    ),
    "unavailable": (
        "The packages for search by meaning are not installed on this computer, so search is by "
        "keyword alone. Everything else works."
    ),
}


class ModelDownload:
    """Downloads the missing models, and has each piece of news told once on this computer.

    It acts only when a tool is called, so a download never begins without a reply that says so.
    """

    def __init__(self, retry_seconds: float = RETRY_SECONDS) -> None:
        self._retry_seconds = retry_seconds
        self._thread: threading.Thread | None = None
        self._next_check = 0.0
        self._has_failed = False
        self._told: set[str] = set()  # in case the cache cannot be written
        self._lock = threading.Lock()

    def advance(self) -> list[str]:
        """Start a download if one is due, and return what the owner has not been told yet."""
        with self._lock:
            if self._thread and self._thread.is_alive():
                return []
            news = self._tell_once("failed") if self._has_failed else []
            if time.monotonic() >= self._next_check:
                self._next_check = time.monotonic() + self._retry_seconds
                news += self._start()
            return news

    def _start(self) -> list[str]:
        try:
            config = load_config()
        except VaultError:  # it may turn the model off, and a search says what is wrong
            return []
        if not has_semantic_extra():
            # If the owner chose a model, a search says that it cannot be used.
            return self._tell_once("unavailable") if config.embeddings is None else []
        missing = _missing_models(config)
        if not missing:
            return []
        news = self._tell_once("started")
        self._has_failed = False
        # A download that the server's end cuts short is taken up by the next server.
        self._thread = threading.Thread(target=self._download, args=(missing,), daemon=True)
        self._thread.start()
        return news

    def _download(self, models: list[tuple[str, ModelKind]]) -> None:
        try:
            for name, kind in models:
                find_files(name, kind, download=True)
        except (VaultError, ImportError):
            self._has_failed = True
            return
        # Another model's download would be news again.
        self._told.clear()
        for event in _NOTICES:
            user_files.remove_cache_file(_marker(event))

    def _tell_once(self, event: str) -> list[str]:
        if event in self._told or user_files.read_cache_file(_marker(event)) is not None:
            return []
        self._told.add(event)
        user_files.write_cache_file(_marker(event), b"")
        return [f"Tell the owner: {_NOTICES[event]}"]


def _marker(event: str) -> str:
    """Return the name of the cache file that shows that the owner has been told of an event."""
    return f"told-model-{event}"


def _missing_models(config: Config) -> list[tuple[str, ModelKind]]:
    """Return the models of the hub that the config asks for, and that are not here yet."""
    embeddings = DEFAULT_EMBEDDINGS if config.embeddings is None else config.embeddings
    wanted = [(embeddings, EMBEDDINGS), (config.reranker, RERANKER)]
    return [
        (name, kind) for name, kind in wanted if isinstance(name, str) and _is_missing(name, kind)
    ]


def _is_missing(name: str, kind: ModelKind) -> bool:
    try:
        find_files(name, kind, download=False)
    except VaultError:
        return True
    return False
