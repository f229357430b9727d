"""Share work on many notes among the cores.

Workers are new interpreters, on every system. `multiprocessing` would either fork a server that has
threads, or run the caller's own script again in each worker.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from contextos_vault.storage.cache import code_version
from contextos_vault.storage.cancellation import raise_if_cancelled

if TYPE_CHECKING:
    from queue import SimpleQueue
    from subprocess import Popen

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

ITEMS_A_PROCESS = 400  # fewer are done before it has started
MAX_PROCESSES = 8
_CHUNK = 50
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import serve; serve()"
)


def parallel_map(
    work: Callable[[S, list[T]], list[R]], shared: S, items: Sequence[T]
) -> Iterator[R]:
    """Run `work(shared, chunk)` over chunks of the items, and yield the results in no order.

    `work` must be a module-level function. This process works too, and does again whatever a worker
    failed at, so errors are raised here.
    """
    chunks = deque(list(items[start : start + _CHUNK]) for start in range(0, len(items), _CHUNK))
    count = min(cores(), MAX_PROCESSES, len(items) // ITEMS_A_PROCESS) - 1
    if count >= 1:
        yield from _map_with_workers(work, shared, chunks, count)
        return
    for chunk in chunks:
        raise_if_cancelled()
        yield from work(shared, chunk)


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def serve() -> None:
    """Run as a worker until standard input ends, so that it cannot outlive the command."""
    import gc
    import pickle

    gc.set_threshold(100_000)
    incoming, outgoing = sys.stdin.buffer, sys.stdout.buffer
    work, shared = pickle.load(incoming)
    reply: Any = code_version()
    while True:
        pickle.dump(reply, outgoing)
        outgoing.flush()
        reply = work(shared, pickle.load(incoming))


def _map_with_workers(
    work: Callable[[S, list[T]], list[R]], shared: S, chunks: deque[list[T]], count: int
) -> Iterator[R]:
    """Start `count` workers, and share the chunks between them and this process."""
    import pickle
    import subprocess
    import threading
    from queue import SimpleQueue

    done: SimpleQueue[tuple[list[T], list[R] | None]] = SimpleQueue()
    total = len(chunks)
    workers = []
    if not sys.executable or hasattr(sys, "frozen"):  # there is no interpreter to start
        count = 0
    # -P: the working folder may be the vault, and no file in a vault may be run.
    command = [sys.executable, "-P", "-X", "utf8", "-c", _START]
    try:
        with suppress(OSError):
            for _ in range(count):
                pipe, silent = subprocess.PIPE, subprocess.DEVNULL
                workers.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=silent))
        setup = pickle.dumps(sys.path) + pickle.dumps((work, shared))
        for worker in workers:
            threading.Thread(
                target=_feed_worker, args=(worker, setup, chunks, done), daemon=True
            ).start()
        for _ in range(total):
            raise_if_cancelled()
            if done.empty() and (chunk := _take_chunk(chunks)):
                results = None
            else:
                chunk, results = done.get()
            yield from work(shared, chunk) if results is None else results
    finally:
        chunks.clear()
        for worker in workers:
            worker.kill()
            worker.wait()


def _feed_worker(
    worker: "Popen[bytes]",
    setup: bytes,
    chunks: deque[list[T]],
    done: "SimpleQueue[tuple[list[T], list[R] | None]]",
) -> None:
    """Send chunks to one worker, and queue each result, or None for a chunk that failed."""
    import pickle

    assert worker.stdin and worker.stdout
    with suppress(Exception), worker.stdout as incoming, worker.stdin as outgoing:
        outgoing.write(setup)
        outgoing.flush()
        is_our_code = pickle.load(incoming) == code_version()  # not after an upgrade under us
        while is_our_code and (chunk := _take_chunk(chunks)):
            results = None
            try:
                pickle.dump(chunk, outgoing)
                outgoing.flush()
                results = pickle.load(incoming)
            finally:
                done.put((chunk, results))


def _take_chunk(chunks: deque[list[T]]) -> list[T] | None:
    with suppress(IndexError):
        return chunks.popleft()
    return None
