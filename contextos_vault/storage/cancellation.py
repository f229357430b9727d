"""Let one thread ask the work on another to stop, where that leaves nothing half-done.

Work that is not run through a `Cancellation`, such as a command's, is never asked to stop.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Cancelled(BaseException):
    """Ends cancelled work. As with `KeyboardInterrupt`, no `except Exception` catches it."""


class Cancellation:
    """Holds whether a piece of work was asked to stop, and whether it is too late for that."""

    def __init__(self) -> None:
        self.is_requested = False
        self.has_begun_writing = False

    def run(self, work: Callable[[], T]) -> T:
        """Return `work()`, which raises `Cancelled` at its next check once a stop is requested."""
        token = _current.set(self)
        try:
            raise_if_cancelled()
            return work()
        finally:
            _current.reset(token)


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def raise_if_cancelled(*, even_after_writing: bool = False) -> None:
    """Raise `Cancelled` if this thread's work should stop. Work that has begun to write goes on."""
    current = _current.get()
    if current and current.is_requested and (even_after_writing or not current.has_begun_writing):
        raise Cancelled


def begin_writing() -> None:
    """Raise `Cancelled` if this thread's work should stop, and otherwise let it finish."""
    raise_if_cancelled()
    if current := _current.get():
        current.has_begun_writing = True
