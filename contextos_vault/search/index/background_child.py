"""Index and embed a vault until nothing is missing. `background.py` runs this in a child."""

import os
import sys
import threading
from pathlib import Path

from filelock import FileLock

from contextos_vault.models.embeddings.loading import has_embedder, load_embedder
from contextos_vault.search.index.backend import IndexUnavailableError
from contextos_vault.search.index.search_index import SearchIndex, with_index
from contextos_vault.storage import disk
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.vault.snapshot import Snapshot

_NICENESS = 10
_PASSAGES_A_ROUND = 1024


def main(root: Path, *, confined: bool) -> None:
    """Catch up at low priority. Any failure ends the process, and a search then reports it."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
    # At low priority, numpy's threads would spend their time waiting for each other.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    _exit_with_parent()
    folder = cache_folder() / "locks"
    disk.make_folder(folder, mode=0o700)
    # A second server's child waits here, and takes over if the first server stops.
    with FileLock(folder / f"{vault_key(root)}-indexing").acquire(poll_interval=1):
        # Each round has a new snapshot, so that it knows what was written or made private since.
        while with_index(Snapshot.load(root, confined=confined), _embed_newest):
            pass


def _embed_newest(index: SearchIndex) -> bool:
    """Embed the newest passages that lack a vector, and return whether more may be waiting."""
    if not index.backend.is_lasting:
        raise IndexUnavailableError("index-unavailable", " ".join(index.notices))
    if has_embedder(index.config) and (embedder := load_embedder(index.config, download=False)):
        missing = index.newest_first(index.backend.unembedded(embedder.name))
        if index.embed(embedder, missing[:_PASSAGES_A_ROUND]):
            return True
    index.backend.tidy()
    return False


def _exit_with_parent() -> None:
    """End this process when its standard input does, which covers a server that was killed."""
    # On Windows, a read that waits on descriptor 0 itself can keep libraries from loading.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
