"""Finding a program, and ending it together with all that it started."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def find_program(name: str, base: Path) -> str | None:
    """A bare name on PATH alone, never in the working folder; a relative path from `base`."""
    name = os.path.expanduser(name)  # noqa: PTH111 (Path would drop a leading ./)
    folders = map(Path, os.get_exec_path()) if Path(name).name == name else [base]
    endings = os.environ.get("PATHEXT", "").split(";") if sys.platform == "win32" else []
    options = (f"{f / name}{end}" for f in folders if f.is_absolute() for end in (*endings, ""))
    return next(filter(None, map(shutil.which, options)), None)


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
