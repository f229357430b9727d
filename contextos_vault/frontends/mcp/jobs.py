"""Run each request on a thread of its own, so that it can be slow, cancelled or collected later.

A request that outlasts the time limit goes on in the background. The same request then waits for
that job instead of starting another, so nothing is done twice. Only the event loop uses `Jobs`.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from contextos_vault.storage.cancellation import Cancellation

TIME_LIMIT = 25.0  # seconds; clients give up after about 60
_PROGRESS_REPORTS = 25  # within one time limit
_SECONDS_FOR_AN_EDIT = 0.5  # how long after its start an edit can still hold up a read

Progress = Callable[[float], Awaitable[None]]  # is given the seconds since the job began


class StillWorkingError(Exception):
    """Signals that a job has outlasted the time limit, and goes on in the background."""


@dataclass(eq=False)
class Job:
    """Holds one request's work and its state."""

    key: str  # the same for a request that is sent again
    work: Callable[[], Any]
    place: str = "vault"  # what it reads or edits
    edits: bool = False  # it may change files there
    has_effects: bool = False  # it edits, or runs a command
    began: float = field(default_factory=time.monotonic)
    cancellation: Cancellation = field(default_factory=Cancellation)
    ended: threading.Event = field(default_factory=threading.Event)
    outcome: "asyncio.Future[tuple[Any, BaseException | None]]" = field(
        default_factory=asyncio.Future
    )
    waiters: int = 0
    is_in_background: bool = False

    def result(self) -> Any:
        """Return what the finished work returned, or raise what it raised."""
        value, error = self.outcome.result()
        if error:
            raise error
        return value


class Jobs:
    """Starts jobs, and waits for each no longer than the time limit."""

    def __init__(self, time_limit: float) -> None:
        self._time_limit = time_limit
        self._running: list[Job] = []  # oldest first
        self._collectable: dict[str, Job] = {}  # by key

    async def finish(self, job: Job, progress: Progress | None = None) -> Job:
        """Start a job or join an earlier one of the same key, and return it once it has ended.

        Raise `StillWorkingError` at the time limit. If the last request that waits for a job is
        cancelled, the job is asked to stop.
        """
        job = self._collectable.get(job.key) or self._start(job)
        job.waiters += 1
        try:
            await self._wait(job, progress)
        except asyncio.CancelledError:
            if job.waiters == 1:
                job.cancellation.is_requested = True
                self._forget(job)
            raise
        finally:
            job.waiters -= 1
        if not job.outcome.done():
            job.is_in_background = True
            self._collectable[job.key] = job
            raise StillWorkingError
        self._forget(job)
        return job

    def is_working_in(self, place: str) -> bool:
        """Return whether a job with effects is running in that place."""
        return any(job.has_effects and job.place == place for job in self._running)

    async def close(self) -> None:
        """Stop reads and commands, and wait for the edits that were promised to go on."""
        awaited = []
        for job in self._running:
            cancellation = job.cancellation
            if job.edits and not cancellation.has_begun_writing:
                if not cancellation.is_requested:
                    awaited.append(job.outcome)
            else:
                cancellation.is_requested = True  # after writing, this stops only a command
                if job.has_effects:
                    awaited.append(job.outcome)
        await asyncio.gather(*awaited)

    def _start(self, job: Job) -> Job:
        earlier_edits = [
            other for other in self._running if other.edits and other.place == job.place
        ]
        loop = asyncio.get_running_loop()

        def run() -> None:
            value, error = None, None
            try:
                _wait_for_turn(job, earlier_edits)
                value = job.cancellation.run(job.work)
            except BaseException as caught:  # whoever collects the job raises it
                error = caught
            job.ended.set()
            if not loop.is_closed():
                loop.call_soon_threadsafe(self._end, job, value, error)

        threading.Thread(target=run, daemon=True).start()
        if job.has_effects:
            # After another edit, the same request is no retry: it may set a value back.
            for other in self._running:
                if job.edits and other.place == job.place and not other.is_in_background:
                    self._forget(other)
            self._collectable[job.key] = job
        self._running.append(job)
        return job

    async def _wait(self, job: Job, progress: Progress | None) -> None:
        """Wait until the job ends or the time limit is reached, reporting progress meanwhile."""
        deadline = time.monotonic() + self._time_limit
        interval = self._time_limit / _PROGRESS_REPORTS
        while (left := deadline - time.monotonic()) > 0:
            await asyncio.wait([job.outcome], timeout=min(left, interval))
            if job.outcome.done():
                return
            if progress:
                await progress(time.monotonic() - job.began)

    def _end(self, job: Job, value: Any, error: BaseException | None) -> None:
        job.outcome.set_result((value, error))
        self._running.remove(job)
        if not job.has_effects:  # a read is not kept, since a note may become private meanwhile
            self._forget(job)

    def _forget(self, job: Job) -> None:
        if self._collectable.get(job.key) is job:
            del self._collectable[job.key]


def _wait_for_turn(job: Job, earlier_edits: list[Job]) -> None:
    """Wait for the edits that were sent before a job. A read waits only for a quick one."""
    for edit in earlier_edits:
        if job.has_effects:
            edit.ended.wait()
        else:
            edit.ended.wait(max(edit.began + _SECONDS_FOR_AN_EDIT - time.monotonic(), 0))
