"""Wait for a file that another program has open, which on Windows keeps others from using it.

Virus scanners, search indexers and sync clients open each saved file for some milliseconds.
"""

import errno
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from contextos_vault.errors import RefusedError

T = TypeVar("T")

_PAUSES = (0.005, 0.02, 0.05, 0.125, 0.3, 0.5, 1.0)  # seconds; two in all


class InUseError(PermissionError):
    """Says that Windows still denied the use of a file after all the pauses."""


def when_free(file: Path | str, action: Callable[[], T]) -> T:
    """Return `action()`, trying again for a short while if `file` seems to be in use."""
    if sys.platform != "win32":
        return action()
    for pause in _PAUSES:
        try:
            return action()
        except PermissionError:
            if _is_forbidden(file):
                raise
        time.sleep(pause)
    try:
        return action()
    except PermissionError:
        raise InUseError(errno.EACCES, "another program has it open", str(file)) from None


def in_use_refusal(path: str, state: str) -> RefusedError:
    """Return the error for a change that a file in use has stopped. `state` says what remains."""
    return RefusedError(
        "file-in-use",
        f"{path} is open in another program, or is locked. {state} "
        "Close it there, or let your sync finish, and then try again.",
    )


def _is_forbidden(file: Path | str) -> bool:
    """Return whether this user may not even read a file, which no waiting would change."""
    if sys.platform == "win32":
        import _winapi

        share_all, folders_too, access_denied = 7, 0x02000000, 5
        try:
            handle = _winapi.CreateFile(
                str(file), _winapi.GENERIC_READ, share_all, 0, _winapi.OPEN_EXISTING, folders_too, 0
            )
        except OSError as error:
            return error.winerror == access_denied
        _winapi.CloseHandle(handle)
    return False
