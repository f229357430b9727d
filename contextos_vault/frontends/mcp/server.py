"""Speak the Model Context Protocol over standard input and output.

The vault is not opened, nor the library imported, until a request needs it.
"""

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

from contextos_vault.errors import VaultError, as_vault_error
from contextos_vault.frontends.mcp.tool import Tool
from contextos_vault.frontends.mcp.tools.code import tools_for_links
from contextos_vault.frontends.mcp.tools.registry import fixed_text, instructions_for, tools_for
from contextos_vault.storage.user_dirs import may_link_repos

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.handlers import ToolHandlers

T = TypeVar("T")

_MAP_URI = "contextos://map"
_CONTEXT_URI = "contextos://context/"
_MARKDOWN = "text/markdown"
_PROMPT = (
    'Call the `ritual` tool with name "{name}"{with_input}. Show me its result, then answer its '
    "questions with `answer`, asking me what only I can know."
)


def serve(folder: str | None, today: str | None, *, read_only: bool) -> None:
    """Serve a vault on standard input and output until the client disconnects."""
    anyio.run(McpServer(folder, today, read_only).run)


class McpServer:
    """Turns MCP requests into calls of `ToolHandlers`, one at a time."""

    def __init__(self, folder: str | None, today: str | None, read_only: bool) -> None:
        self._folder = folder
        self._today = today
        self._read_only = read_only
        self._handlers: ToolHandlers | None = None
        self._has_served = False

    async def run(self) -> None:
        """Answer requests until standard input closes."""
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
        if self._handlers:
            self._handlers.close()

    async def _list_tools(self, *_: Any) -> types.ListToolsResult:
        tools = tools_for(self._read_only)
        if may_link_repos():
            with suppress(MCPError):  # the first call says what is wrong
                tools = await self._run_in_thread(self._tools_including_code)
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(tool.listing) for tool in tools.values()]
        )

    async def _call_tool(self, _: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        """Run a tool, and reply with text alone.

        Some clients do not show the text to the model when there is structured content too.
        """

        def call(handlers: "ToolHandlers") -> str:
            tool = self._find_tool(handlers, params.name)
            if not self._has_served:
                handlers.note_start(fixed_text(self._read_only))
                self._has_served = True
            return handlers.call(tool.name, params.arguments or {}, tool.schema)

        try:
            text = await self._run_in_thread(call)
        except MCPError as error:
            return _text_result(error.message, is_error=True)
        return _text_result(text, is_error=False)

    async def _list_prompts(self, *_: Any) -> types.ListPromptsResult:
        """List one prompt for each ritual. A read-only server can run none."""
        if self._read_only:
            return types.ListPromptsResult(prompts=[])
        argument = types.PromptArgument(
            name="input", description="A meeting, a transcript or a topic", required=False
        )
        prompts = [
            types.Prompt(name=spec.name, description=spec.purpose or None, arguments=[argument])
            for spec in await self._run_in_thread(lambda handlers: handlers.rituals())
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(
        self, _: Any, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        names = [prompt.name for prompt in (await self._list_prompts()).prompts]
        if params.name not in names:
            raise MCPError(types.INVALID_PARAMS, f"The prompts are: {', '.join(names) or 'none'}.")
        given = (params.arguments or {}).get("input", "").strip()
        text = _PROMPT.format(name=params.name, with_input=" and the input below" if given else "")
        content = types.TextContent(text=f"{text}\n\n{given}".rstrip())
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    async def _list_resources(self, *_: Any) -> types.ListResourcesResult:
        """List the map, and each public domain's context."""
        uris = {"map": _MAP_URI}
        for domain in await self._run_in_thread(lambda handlers: handlers.domains()):
            uris[f"{domain} context"] = _CONTEXT_URI + quote(_valid_utf8(domain))
        resources = [
            types.Resource(name=_valid_utf8(name), uri=uri, mime_type=_MARKDOWN)
            for name, uri in uris.items()
        ]
        return types.ListResourcesResult(resources=resources)

    async def _read_resource(
        self, _: Any, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        if uri == _MAP_URI:
            text = await self._run_in_thread(lambda handlers: handlers.orientation())
        elif uri.startswith(_CONTEXT_URI):
            domain = unquote(uri.removeprefix(_CONTEXT_URI))
            text = await self._run_in_thread(lambda handlers: handlers.context_of(domain))
        else:
            message = f"The resources are {_MAP_URI} and {_CONTEXT_URI}DOMAIN."
            raise MCPError(types.INVALID_PARAMS, message)
        contents = types.TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=_valid_utf8(text))
        return types.ReadResourceResult(contents=[contents])

    def _tools_including_code(self, handlers: "ToolHandlers") -> dict[str, Tool]:
        """Return the vault's tools and those that its linked repositories allow, by name."""
        tools = tools_for(self._read_only)
        if may_link_repos():
            for tool in tools_for_links(handlers.repositories(), self._read_only):
                tools[tool.name] = tool
        return tools

    def _find_tool(self, handlers: "ToolHandlers", name: str) -> Tool:
        """Return the tool of that name. Raise if this server does not list it."""
        tools = tools_for(self._read_only)
        if name not in tools:
            tools = self._tools_including_code(handlers)
        if name in tools:
            return tools[name]
        advice = f"Use one of: {', '.join(tools)}."
        if self._read_only:
            advice = f"This server only reads. {advice}"
        raise VaultError("unknown-tool", f'There is no tool "{name[:80]}". {advice}')

    async def _run_in_thread(self, work: Callable[["ToolHandlers"], T]) -> T:
        """Return `work(handlers)`, and turn any failure into an `MCPError`.

        It runs on a thread, so pings are answered meanwhile and a cancelled write still finishes.
        """
        try:
            return await anyio.to_thread.run_sync(
                lambda: work(self._open_vault()), limiter=self._one_at_a_time
            )
        except Exception as caught:
            if not isinstance(caught, VaultError):
                logging.getLogger(__name__).exception("A request failed")
            error = as_vault_error(caught)
            message = _valid_utf8(f"error[{error.code}]: {error}")
            raise MCPError(types.INVALID_PARAMS, message) from None

    def _open_vault(self) -> "ToolHandlers":
        """Return the handlers, importing the library and opening the vault on first use."""
        from contextos_vault.frontends.mcp.handlers import ToolHandlers
        from contextos_vault.markdown.dates import as_date
        from contextos_vault.vault.layout import find_vault

        if self._handlers is None:
            root, today = find_vault(self._folder), as_date(self._today)
            self._handlers = ToolHandlers(root, today, read_only=self._read_only, lasting=True)
        return self._handlers


def _text_result(text: str, *, is_error: bool) -> types.CallToolResult:
    content = types.TextContent(text=_valid_utf8(text))
    return types.CallToolResult(content=[content], is_error=is_error)


def _valid_utf8(text: str) -> str:
    """Return the text with "?" for what UTF-8 cannot carry, such as odd bytes in a file name."""
    return text.encode(errors="replace").decode()
