"""A real server, with the search model's packages but without the model."""

import json
import subprocess
import sys

import pytest

pytest.importorskip("tokenizers")

CLIENT = {"name": "t", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
SEARCH = {"name": "search", "arguments": {"query": "garage"}}


def test_the_assistant_is_asked_once_to_tell_the_owner(empty):
    empty.write("Car.md", "It is at the garage.\n")
    command = [
        sys.executable,
        "-m",
        "contextos_vault",
        "serve",
        "--read-only",
        "--vault",
        empty.root,
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as server:

        def ask(number, method, params):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return server.stdout.readline()

        ask(1, "initialize", HELLO)
        first, second = ask(2, "tools/call", SEARCH), ask(3, "tools/call", SEARCH)
    assert "Only the owner can" in first and "is not downloaded" in first
    assert "Car.md" in second and "downloaded" not in second
