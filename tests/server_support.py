"""A real server process, and the official client."""

import os
import sys

from mcp import Client, StdioServerParameters
from support import TODAY


def command(root, *options):
    return [
        sys.executable,
        "-m",
        "contextos_vault",
        "serve",
        "--vault",
        str(root),
        "--today",
        TODAY,
        *options,
    ]


def own_folders():
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("CONTEXTOS_", "PYTHONPATH"))
    }


def client(folder, *options, mode="auto"):
    program, *arguments = command(folder.root, *options)
    return Client(
        StdioServerParameters(command=program, args=arguments, env=own_folders()), mode=mode
    )


async def said(session, tool, **arguments):
    result = await session.call_tool(tool, arguments)
    assert (len(result.content), result.structured_content) == (1, None)
    return ("ERROR " if result.is_error else "") + result.content[0].text
