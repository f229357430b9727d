"""The packaged VS Code extension, installed in a real code-server on the loopback address."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Error

REPOSITORY = Path(__file__).parent.parent
SOURCE = REPOSITORY / "editors/vscode"
CODE_SERVER = REPOSITORY / ".code-server/bin/code-server"
PATIENCE = 120  # seconds to wait for a busy machine; no test is timed
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "files.autoSave": "off",
    "files.hotExit": "off",
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "always",
    "window.autoDetectColorScheme": True,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
# Stands where an installer would put the command. It records each call, and becomes the real one.
RECORDER = """#!/bin/sh
echo "$$ key=$CONTEXTOS_API_KEY cwd=$PWD $*" >> {calls}
PYTHONPATH={repository} exec {python} -m contextos_vault "$@"
"""


def until(condition):
    """Waits for something outside the browser, and returns it."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")


def write_program(file, text):
    write(file, text)
    file.chmod(0o755)


def package(folder):
    """Builds the .vsix from a copy, since another test process may be building it too."""
    if not (CODE_SERVER.exists() and (SOURCE / "node_modules").exists()):
        stop = pytest.fail if os.environ.get("CONTEXTOS_REQUIRE_EDITOR") else pytest.skip
        stop("Needs code-server in .code-server/, and `npm ci` in editors/vscode/; see .ci/run")
    shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns("node_modules", "out", "*.vsix"))
    (folder / "node_modules").symlink_to(SOURCE / "node_modules")
    subprocess.run(["npm", "run", "--silent", "package"], cwd=folder, check=True)
    return next(folder.glob("*.vsix"))


class Editor:
    """A code-server with its own home. `work/bin` comes first on its PATH, and then `bin`."""

    def __init__(self, home):
        self.home = home
        self.config = home / "config/config.yaml"
        self.address = None

    def reset(self):
        for name in ("bin", "config", "work"):
            shutil.rmtree(self.home / name, ignore_errors=True)
        write(self.home / "calls", "")
        self.set_machine_settings({})
        self.install(self.home / "bin/vault")

    def install(self, file):
        places = {"calls": self.home / "calls", "repository": REPOSITORY, "python": sys.executable}
        write_program(file, RECORDER.format(**{k: shlex.quote(str(v)) for k, v in places.items()}))

    def set_machine_settings(self, settings):
        write(self.home / "data/Machine/settings.json", settings)

    def calls(self, words=""):
        return [line for line in (self.home / "calls").read_text().splitlines() if words in line]

    def extension_logs(self):
        """Returns a file for each window so far, which names the extensions that it started."""
        return set(self.home.glob("data/logs/*/*/remoteexthost.log"))

    def running(self, words):
        """Returns the ids of the recorded processes that have not ended."""
        ids = [int(line.split()[0]) for line in self.calls(words)]
        return [pid for pid in ids if _is_running(pid)]

    @contextmanager
    def serving(self, vsix):
        home = self.home
        write(home / "data/User/settings.json", SETTINGS)
        folders = [home / "work/bin", home / "bin", CODE_SERVER.parent, os.defpath]
        env = {f"CONTEXTOS_{n.upper()}_DIR": str(home / n) for n in ("state", "config", "cache")}
        env |= {"HOME": str(home), "PATH": os.pathsep.join(map(str, folders)), "LANG": "C.UTF-8"}
        # No marketplace, and no login shell that would replace PATH.
        env |= {"EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"}
        command = [CODE_SERVER, "--user-data-dir", home / "data"]
        subprocess.run([*command, "--install-extension", vsix], env=env, check=True)
        command += ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-proxy"]
        command += ["--disable-telemetry", "--disable-update-check"]
        log = home / "server.log"
        with log.open("w") as output:
            server = subprocess.Popen(
                command, env=env, stdout=output, stderr=output, start_new_session=True
            )
        try:
            self.address = until(lambda: re.search(r"http://127\.0\.0\.1:\d+/", log.read_text()))[0]
            yield self
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def _is_running(pid):
    # An ended process stays listed as Z until it is collected, which a container may never do.
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Window:
    """One browser tab with a folder or a workspace file open, used as a person would."""

    def __init__(self, page, editor, target):
        self.page = page
        page.set_default_timeout(PATIENCE * 1000)
        kind = "folder" if target.is_dir() else "workspace"
        page.goto(f"{editor.address}?{urlencode({kind: target})}")
        self.input = page.locator(".quick-input-box input")

    def trust(self):
        self.page.get_by_role("button", name="Yes, I trust the authors").click()
        self.page.locator(".monaco-dialog-box").wait_for(state="hidden")

    def choose(self, text):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=text).first.click()

    def run(self, command):
        row = self.page.locator(".quick-input-list .monaco-list-row", has_text=command).first

        def is_listed():
            # An open palette does not learn of an extension that has just been loaded.
            if self.input.is_visible():
                self.input.press("Escape")
            self.page.locator(".command-center-center").click()
            with suppress(Error):
                self.input.fill(f">{command}", timeout=5000)
                row.wait_for(timeout=5000)
                return True
            return False

        until(is_listed)
        row.click()

    def open(self, name):
        self.page.get_by_role("treeitem", name=name, exact=True).click()
        self.page.locator(f".monaco-editor[data-uri$='/{name}'] .view-lines").click()

    def ask(self, command, text):
        self.run(f"ContextOS: {command}")
        self.page.locator(".quick-input-title", has_text=command).wait_for()
        self.input.fill(text)
        self.input.press("Enter")

    def notification(self, text):
        """Waits for a message in the list of notifications, where none fades away."""
        if not self.page.locator(".notifications-center.visible").count():
            self.page.locator("[id='status.notifications']").click()
        found = self.page.locator(".notifications-center .notification-list-item", has_text=text)
        found.first.wait_for()
        return found.first

    def result(self, task):
        """Waits for the tab that shows a task's context, and returns its frame."""

        def find():
            self.page.wait_for_timeout(50)  # lets Playwright learn of new frames
            for frame in self.page.frames:
                with suppress(Error):  # the frame of an earlier preview has just gone
                    if frame.locator("main h1", has_text=task).count():
                        return frame
            return None

        return until(find)
