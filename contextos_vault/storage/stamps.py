"""Telling without reading a file that it has not changed.

Sync tools restore a file's size and modification time, but none can set its change time.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path

UNSURE = 0  # a stamp that vouches for nothing

# Windows reports a file's creation in place of its change time.
_HAS_CHANGE_TIME = os.name == "posix"
# A second save within one tick of the disk's clock would leave the same stamp.
FINE_TICK, _COARSE_TICK = 50_000_000, 2_100_000_000  # nanoseconds
_ROUND = 10_000_000


def stamps_of(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Take them before reading, so that a save in between shows next time."""
    stamps = dict.fromkeys(paths, UNSURE)
    now, prefix, stat = time.time_ns(), f"{root}/", os.stat
    for path in stamps if _HAS_CHANGE_TIME else ():
        try:
            status = stat(prefix + path)
        except OSError:
            continue
        changed = status.st_ctime_ns
        if now - changed > (FINE_TICK if changed % _ROUND else _COARSE_TICK):
            stamps[path] = hash((changed, status.st_mtime_ns, status.st_size, status.st_ino))
    return stamps
