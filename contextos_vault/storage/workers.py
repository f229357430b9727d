"""Sharing work on many notes among the cores.

Helpers are new interpreters, on every system. `multiprocessing` would either fork a server that
has threads, or run the caller's own script again in each of them.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from contextos_vault.storage.cache import code_version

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
    """The results of `work` on all items, in no order. It must be a function of a module.

    This process works too, and does again whatever a helper failed at, so errors are raised here.
    """
    chunks = deque(list(items[start : start + _CHUNK]) for start in range(0, len(items), _CHUNK))
    count = min(cores(), MAX_PROCESSES, len(items) // ITEMS_A_PROCESS) - 1
    if count < 1:
        return (result for chunk in chunks for result in work(shared, chunk))
    return _helped(work, shared, chunks, count)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def serve() -> None:
    """A helper's life. It ends with its input, so it cannot outlive the command."""
    import gc
    import pickle

    gc.set_threshold(100_000)
    incoming, outgoing = sys.stdin.buffer, sys.stdout.buffer
    work, shared = pickle.load(incoming)
    answer: Any = code_version()
    while True:
        pickle.dump(answer, outgoing)
        outgoing.flush()
        answer = work(shared, pickle.load(incoming))


def _helped(
    work: Callable[[S, list[T]], list[R]], shared: S, chunks: deque[list[T]], count: int
) -> Iterator[R]:
    import pickle
    import subprocess
    import threading
    from queue import SimpleQueue

    done: SimpleQueue[tuple[list[T], list[R] | None]] = SimpleQueue()
    left, helpers = len(chunks), []
    # -P: the working folder may be the vault, and no file in a vault may be run.
    command = [sys.executable, "-P", "-X", "utf8", "-c", _START]
    try:
        with suppress(OSError):
            for _ in range(count if sys.executable and not hasattr(sys, "frozen") else 0):
                pipe, silent = subprocess.PIPE, subprocess.DEVNULL
                helpers.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=silent))
        brief = pickle.dumps(sys.path) + pickle.dumps((work, shared))
        for helper in helpers:
            threading.Thread(target=_feed, args=(helper, brief, chunks, done), daemon=True).start()
        for _ in range(left):
            own = _next_of(chunks) if done.empty() else None
            chunk, results = (own, None) if own else done.get()
            yield from work(shared, chunk) if results is None else results
    finally:
        chunks.clear()
        for helper in helpers:
            helper.kill()
            helper.wait()


def _feed(
    helper: "Popen[bytes]",
    brief: bytes,
    chunks: deque[list[T]],
    done: "SimpleQueue[tuple[list[T], list[R] | None]]",
) -> None:
    import pickle

    assert helper.stdin and helper.stdout
    with suppress(Exception), helper.stdout as incoming, helper.stdin as outgoing:
        outgoing.write(brief)
        outgoing.flush()
        is_our_code = pickle.load(incoming) == code_version()  # not after an upgrade under us
        while is_our_code and (chunk := _next_of(chunks)):
            results = None
            try:
                pickle.dump(chunk, outgoing)
                outgoing.flush()
                results = pickle.load(incoming)
            finally:
                done.put((chunk, results))


def _next_of(chunks: deque[list[T]]) -> list[T] | None:
    with suppress(IndexError):
        return chunks.popleft()
    return None
