"""Ending a program together with all that it started."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def end_group(process: subprocess.Popen[bytes]) -> None:
    """It must have been started with `start_new_session`."""
    with suppress(OSError):
        if sys.platform == "win32":
            taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
            subprocess.run([taskkill, "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
