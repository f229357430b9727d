"""Starts the extension's server, after installing its packages if the host has not done so.

The host waits about a minute for the handshake. If the packages are not there in time, a stand-in
answers it and says why. So this file may import nothing but the standard library at first.
"""

import importlib
import json
import os
import site
import subprocess
import sys
import sysconfig
from contextlib import suppress
from typing import Any

WAIT_SECONDS = 25  # uv may have spent some of the minute on downloading Python
RESTART = "turn the ContextOS extension off and on again in Settings > Extensions"
NOT_READY = "ContextOS, the owner's vault of notes, is not ready. Call `status` to learn why."
STATUS_TOOL = {"name": "status", "description": NOT_READY, "inputSchema": {"type": "object"}}


def main() -> None:
    """Install what is missing, and then serve the vault or else the stand-in."""
    # `uv run` names itself in UV. With everything installed, this needs no network.
    command = [os.environ["UV"], "sync"]
    install = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    with suppress(subprocess.TimeoutExpired):
        install.wait(WAIT_SECONDS)
    if install.returncode != 0:
        stand_in(install)
        return
    # The packages may have arrived after this Python started.
    site.addsitedir(sysconfig.get_path("purelib"))
    importlib.invalidate_caches()
    from contextos_vault.frontends.cli.main import main as run_command

    run_command()


def stand_in(install: "subprocess.Popen[bytes]") -> None:
    """Answer the host with the state of the installation, until it disconnects."""
    for line in sys.stdin:
        request = json.loads(line) if line.strip() else {}
        if "id" in request and "method" in request:
            reply = reply_to(request, status(install.poll()))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
    install.terminate()  # uv keeps the packages that have arrived


def reply_to(request: dict[str, Any], text: str) -> dict[str, Any]:
    """Return the result of an MCP request, or an error if the stand-in does not know it."""
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "contextos", "version": "0"},
            "instructions": NOT_READY,
        },
        "ping": {},
        "tools/list": {"tools": [STATUS_TOOL]},
        "tools/call": {"content": [{"type": "text", "text": text}]},
    }
    if request["method"] in results:
        return {"result": results[request["method"]]}
    return {"error": {"code": -32601, "message": text}}


def status(exit_code: int | None) -> str:
    """Return what to tell the owner, given how the installation has ended, if it has."""
    if exit_code is None:
        return (
            "ContextOS is still downloading its packages, about 100 MB. Nothing was read or "
            "written. Tell the owner to leave Claude open, and to ask again in a few minutes."
        )
    if exit_code == 0:
        return f"ContextOS has finished installing. To start it, tell the owner to {RESTART}."
    return (
        "ContextOS could not install its packages, so no note was read or written. Tell the owner "
        f"to check the network and the free disk space, and then to {RESTART}. If that does not "
        "help, the extension's log has the cause. A firewall may block pypi.org, or the packages "
        "may not exist for this computer, as on Windows on ARM."
    )


if __name__ == "__main__":
    main()
