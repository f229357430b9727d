"""The protocol. The vault is not opened, nor the library imported, until a request needs it."""

import logging
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, unquote

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from contextos_vault.errors import VaultError, explained
from contextos_vault.frontends.mcp.code_tools import code_tools
from contextos_vault.frontends.mcp.tools import Tool, fixed_text, instructions_for, tools_for
from contextos_vault.storage.user_dirs import may_link_repos

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.handlers import ToolHandlers

T = TypeVar("T")

_MAP = "contextos://map"
_CONTEXT = "contextos://context/"
_MARKDOWN = "text/markdown"
_PROMPT = (
    'Call the `ritual` tool with name "{name}"{given}. Show me its result, then answer its '
    "questions with `answer`, asking me what only I can know."
)


def serve(folder: str | None, today: str | None, *, read_only: bool) -> None:
    anyio.run(McpServer(folder, today, read_only).run)


class McpServer:
    def __init__(self, folder: str | None, today: str | None, read_only: bool) -> None:
        self._folder, self._today, self._read_only = folder, today, read_only
        self._desk: ToolHandlers | None = None
        self._has_served = False

    async def run(self) -> None:
        self._one_at_a_time = anyio.CapacityLimiter(1)
        server: Server[Any] = Server(
            "contextos",
            version=version("contextos-vault"),
            instructions=instructions_for(self._read_only),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=self._list_resources,
            on_read_resource=self._read_resource,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        if self._desk:
            self._desk.close()

    async def _list_tools(self, *_: Any) -> types.ListToolsResult:
        tools = tools_for(self._read_only)
        if may_link_repos():
            with suppress(MCPError):  # the first call says what is wrong
                tools = await self._at_desk(self._tools_at)
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(t.listing) for t in tools.values()]
        )

    def _tools_at(self, desk: "ToolHandlers") -> dict[str, Tool]:
        more = code_tools(desk.repositories(), self._read_only) if may_link_repos() else []
        return tools_for(self._read_only) | {tool.name: tool for tool in more}

    async def _call_tool(self, _: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        """Text alone: beside structured content, some clients do not show it to the model."""

        def call(desk: "ToolHandlers") -> str:
            tools = tools_for(self._read_only)
            tools = tools if params.name in tools else self._tools_at(desk)
            if not (tool := tools.get(params.name)):
                known = "This server only reads. " * self._read_only
                known += f"Use one of: {', '.join(tools)}."
                raise VaultError("unknown-tool", f'There is no tool "{params.name[:80]}". {known}')
            if not self._has_served:
                desk.note_start(fixed_text(self._read_only))
                self._has_served = True
            return desk.call(tool.name, params.arguments or {}, tool.schema)

        try:
            text, failed = await self._at_desk(call), False
        except MCPError as error:
            text, failed = error.message, True
        return types.CallToolResult(
            content=[types.TextContent(text=_sendable(text))], is_error=failed
        )

    async def _list_prompts(self, *_: Any) -> types.ListPromptsResult:
        given = types.PromptArgument(
            name="input", description="A meeting, a transcript or a topic", required=False
        )
        specs = [] if self._read_only else await self._at_desk(lambda desk: desk.rituals())
        prompts = [
            types.Prompt(name=s.name, description=s.purpose or None, arguments=[given])
            for s in specs
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(
        self, _: Any, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        names = [prompt.name for prompt in (await self._list_prompts()).prompts]
        if params.name not in names:
            raise MCPError(types.INVALID_PARAMS, f"The prompts are: {', '.join(names) or 'none'}.")
        given = (params.arguments or {}).get("input", "").strip()
        text = _PROMPT.format(name=params.name, given=" and the input below" * bool(given))
        content = types.TextContent(text=f"{text}\n\n{given}".rstrip())
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    async def _list_resources(self, *_: Any) -> types.ListResourcesResult:
        names = await self._at_desk(lambda desk: desk.domains())
        places = {"map": _MAP} | {
            f"{name} context": _CONTEXT + quote(_sendable(name)) for name in names
        }
        found = [
            types.Resource(name=_sendable(name), uri=uri, mime_type=_MARKDOWN)
            for name, uri in places.items()
        ]
        return types.ListResourcesResult(resources=found)

    async def _read_resource(
        self, _: Any, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        if uri != _MAP and not uri.startswith(_CONTEXT):
            raise MCPError(types.INVALID_PARAMS, f"The resources are {_MAP} and {_CONTEXT}DOMAIN.")
        domain = unquote(uri.removeprefix(_CONTEXT))
        text = await self._at_desk(
            lambda d: d.orientation() if uri == _MAP else d.context_of(domain)
        )
        contents = types.TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=_sendable(text))
        return types.ReadResourceResult(contents=[contents])

    async def _at_desk(self, work: Callable[["ToolHandlers"], T]) -> T:
        """On a thread, so that pings are answered meanwhile. A cancelled write still finishes."""

        def at_desk() -> T:
            from contextos_vault.api import Vault

            if self._desk is None:
                vault = Vault.open(self._folder, self._today)
                self._desk = vault.desk(read_only=self._read_only, lasting=True)
            return work(self._desk)

        try:
            return await anyio.to_thread.run_sync(at_desk, limiter=self._one_at_a_time)
        except Exception as caught:
            if not isinstance(caught, VaultError):
                logging.getLogger(__name__).exception("A request failed")
            error = explained(caught)
            raise MCPError(
                types.INVALID_PARAMS, _sendable(f"error[{error.code}]: {error}")
            ) from None


def _sendable(text: str) -> str:
    """A file's name can hold bytes that UTF-8 cannot carry."""
    return text.encode(errors="replace").decode()
