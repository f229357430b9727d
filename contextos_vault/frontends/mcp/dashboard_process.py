"""Open the dashboard for the owner, from a process whose token this one never learns."""

import subprocess
import sys
import threading
from contextlib import suppress
from datetime import date
from pathlib import Path

from contextos_vault.errors import VaultError

_START = (
    "import sys; root, today, *sys.path[:] = sys.argv[1:]; "
    "from contextos_vault.frontends.dashboard.child import main; main(root, today)"
)
_CONTENTS = {
    "today": "It has the briefing, the rituals, unread passages, waiting questions and tasks.",
    "health": "It has the findings, with “Make all safe fixes”, and the lines to confirm.",
    "changes": "It lists past changes, with “Undo”.",
    "settings": "It has “Add a source”, “Mark as private”, “Add missing files” and “Build the "
    "index”, and when they are needed “Accept the edits”, “Finish forgetting” and “Upgrade”.",
}


class DashboardProcess:
    """Starts the dashboard when it is first asked for. It then runs until this process ends."""

    def __init__(self, root: Path, today: date | None) -> None:
        # -P: the working folder may be the vault, and no file in a vault may be run.
        python = [sys.executable, "-P", "-X", "utf8", "-c", _START]
        self._command = [*python, str(root), str(today or ""), *sys.path]
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def open(self, view: str) -> str:
        """Show a view in the owner's browser, and return what to tell the assistant."""
        reply = b""
        with self._lock, suppress(OSError):
            reply = self._ask(view)
        if reply == b"no-browser":
            raise VaultError(
                "no-browser",
                "No browser could be started on the computer that holds the vault, so the "
                "dashboard is not showing. Its address is secret and cannot be given here. "
                "Ask the owner to choose a default browser there, then try again.",
            )
        if reply != b"opened":
            raise VaultError(
                "dashboard-failed",
                "The dashboard could not be started. Nothing was changed. Try again, and if that "
                "fails too, ask the owner to restart this app.",
            )
        return (
            f"The owner's browser was asked to open the dashboard at {view.title()}. You cannot "
            "see or press anything there: tell the owner which button to use. "
            f"{_CONTENTS[view]}"
            + ("" if view == "settings" else " Sources and private notes are under Settings.")
        )

    def _ask(self, view: str) -> bytes:
        """Send a view's name to the child, which is started if none runs, and return its reply."""
        if self._child is None or self._child.poll() is not None:
            flags = 0
            if sys.platform == "win32":
                flags = subprocess.CREATE_NO_WINDOW
            self._child = subprocess.Popen(
                self._command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # A browser may print the address, and clients keep a server's errors in a log.
                stderr=subprocess.DEVNULL,
                # A client may kill the server's whole group, and the browser must outlive that.
                start_new_session=True,
                creationflags=flags,
            )
        assert self._child.stdin and self._child.stdout
        self._child.stdin.write(f"{view}\n".encode())
        return bytes(self._child.stdout.readline().strip())
