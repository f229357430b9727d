"""Start a server as a client would, and ask it for its tools."""

import logging
import os
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import IO, TextIO, cast

from contextos_vault.setup.entries import MANAGED_VARIABLES, ServerEntry
from contextos_vault.sources.cleaning import clean_text
from contextos_vault.storage.encoding import decode_input
from contextos_vault.vault.secrets import mask_values, masked_log

TIMEOUT_SECONDS = 30.0

_MAX_STDERR_BYTES = 1_000_000
_MAX_QUOTED = 600  # characters
_MIN_SECRET_LENGTH = 6

# The SDK logs a bad line of the server's, and Python would print that with no secret masked.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class HandshakeError(Exception):
    """Says why a server gave no tools, in a clause that can follow "The server"."""


class _StartError(HandshakeError):
    """Says that the server never ran, so that there is no output to quote."""


def list_server_tools(
    entry: ServerEntry, never_store: Sequence[str] = (), seconds: float = TIMEOUT_SECONDS
) -> list[str]:
    """Start the entry's server and return the names of its tools, or raise `HandshakeError`."""
    from anyio.from_thread import start_blocking_portal

    # The portal has its own event loop, so this also works for a caller that is running one.
    with TemporaryFile() as stderr, start_blocking_portal() as portal:
        try:
            return portal.call(_list_tools, entry, stderr, seconds)
        except _StartError:
            raise
        except HandshakeError as error:
            problem, *details = error.args
        size = stderr.seek(0, os.SEEK_END)
        stderr.seek(max(size - _MAX_STDERR_BYTES, 0))
        output = "\n".join([decode_input(stderr.read()), *details])
    quote = _safe_quote(output, entry, never_store)
    raise HandshakeError(
        f"{problem}. It said: {quote}" if quote else f"{problem}, and gave no reason."
    )


async def _list_tools(entry: ServerEntry, stderr: IO[bytes], seconds: float) -> list[str]:
    """Return the server's tool names, or raise `HandshakeError(problem, *what_it_answered)`."""
    # The SDK takes about a second to import, and only this check needs its client.
    import anyio
    from mcp import Client, StdioServerParameters, stdio_client

    # A desktop client has neither the terminal's PATH nor its working folder.
    server = StdioServerParameters(
        command=entry.command, args=entry.args, env={"PATH": "", **entry.env}, cwd="/"
    )
    transport = stdio_client(server, cast(TextIO, stderr))  # it uses only the file's descriptor
    method = "initialize"
    try:
        with anyio.fail_after(seconds):
            async with Client(transport, mode="legacy") as client:
                method = "tools/list"
                tools = (await client.list_tools()).tools
    except Exception as error:
        raise _handshake_error(error, method, seconds) from None
    if not tools:
        raise HandshakeError("offers no tools")
    return [tool.name for tool in tools]


def _handshake_error(error: Exception, method: str, seconds: float) -> HandshakeError:
    """Translate what the SDK raised while it waited for the answer to `method`."""
    from mcp import MCPError
    from mcp.types import CONNECTION_CLOSED

    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return HandshakeError(f"did not answer `{method}` in {seconds:g} seconds")
    if isinstance(error, MCPError) and error.code == CONNECTION_CLOSED:
        return HandshakeError(f"ended before it answered `{method}`")
    if isinstance(error, MCPError):
        return HandshakeError(f"refused `{method}`", error.message)
    # A plain ValueError is for a NUL in the command. Its subclasses are for bad answers.
    if isinstance(error, OSError | UnicodeError) or type(error) is ValueError:
        return _StartError(f"cannot be started ({error}).")
    return HandshakeError(f"gave an answer to `{method}` that is not MCP")


def _safe_quote(output: str, entry: ServerEntry, never_store: Sequence[str]) -> str:
    """Return the end of a server's output on one line, with its secrets masked."""
    # The user's own variables may hold keys of a shape that no pattern knows.
    values = [
        value
        for name, value in entry.env.items()
        if name not in MANAGED_VARIABLES and len(value) >= _MIN_SECRET_LENGTH
    ]
    masked = masked_log(clean_text(mask_values(output, values), never_store), never_store)
    quote = " ".join(masked.split())
    return f"…{quote[-_MAX_QUOTED:]}" if len(quote) > _MAX_QUOTED else quote
