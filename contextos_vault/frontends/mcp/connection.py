"""Keep the connection open after the client's last line, until its requests are answered.

The SDK cancels every open request when standard input closes. A script that pipes its calls in
would get no reply, and its writes would not be made.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

_SECONDS_BETWEEN_CHECKS = 0.02


@asynccontextmanager
async def stdio_connection(must_close: Callable[[], bool]) -> AsyncIterator[tuple[Any, Any]]:
    """Yield the streams of incoming and outgoing messages.

    After standard input has closed, the first ends once no request is open, or once `must_close`.
    """
    open_requests: set[str] = set()
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_on_requests() -> None:
        async with from_client, to_server:
            async for item in from_client:
                match item.message if isinstance(item, SessionMessage) else None:
                    case types.JSONRPCRequest(id=number):
                        open_requests.add(str(number))
                    case types.JSONRPCNotification(
                        method="notifications/cancelled", params={"requestId": number}
                    ):
                        open_requests.discard(str(number))  # it gets no reply
                await to_server.send(item)
            while open_requests and not must_close():
                await anyio.sleep(_SECONDS_BETWEEN_CHECKS)

    async def pass_on_replies() -> None:
        async with from_server, to_client:
            async for item in from_server:
                await to_client.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    open_requests.discard(str(item.message.id))

    async with stdio_server() as (from_client, to_client), anyio.create_task_group() as tasks:
        tasks.start_soon(pass_on_requests)
        tasks.start_soon(pass_on_replies)
        async with outgoing:
            yield incoming, outgoing
