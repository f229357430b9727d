"""Speak the Model Context Protocol over standard input and output.

The vault is not opened, nor the library imported, until a request needs it.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, unquote

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ToolsListChanged,
)
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from contextos_vault.errors import VaultError, as_vault_error
from contextos_vault.frontends.mcp.connection import stdio_connection
from contextos_vault.frontends.mcp.host_notices import HostNotices
from contextos_vault.frontends.mcp.jobs import TIME_LIMIT, Job, Jobs, StillWorkingError
from contextos_vault.frontends.mcp.tool import Tool
from contextos_vault.frontends.mcp.tools import code, setup
from contextos_vault.frontends.mcp.tools.registry import (
    TOOLS_BY_NAME,
    fixed_text,
    instructions_for,
    tools_for,
)
from contextos_vault.storage.user_dirs import may_link_repos

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.handlers import ToolHandlers

T = TypeVar("T")

_MAP_URI = "contextos://map"
_CONTEXT_URI = "contextos://context/"
_SIGNS_OF_SETUP = ("z_contextos/contextos.yaml", "z_contextos/_data/Domains/*/_context.md")
_MARKDOWN = "text/markdown"
_PROMPT = (
    'Call the `ritual` tool with name "{name}"{with_input}. Show me its result, then answer its '
    "questions with `answer`, asking me what only I can know."
)
_STILL_WORKING = (
    "Not finished yet: it goes on in the background. To get its result, send this very call "
    "again, with the same arguments."
)
_NOT_TWICE = "That waits for this work, and does not do it twice."


def serve(
    folder: str | None, today: str | None, *, read_only: bool, time_limit: float = TIME_LIMIT
) -> None:
    """Serve a vault on standard input and output until the client disconnects.

    Every request is answered within `time_limit` seconds.
    """
    anyio.run(McpServer(folder, today, read_only, time_limit).run)


class McpServer:
    """Turns MCP requests into calls of `ToolHandlers`, each on a thread of its own."""

    def __init__(
        self, folder: str | None, today: str | None, read_only: bool, time_limit: float = TIME_LIMIT
    ) -> None:
        self._folder = folder
        self._today = today
        self._read_only = read_only
        self._jobs = Jobs(time_limit)
        self._handlers: ToolHandlers | None = None
        self._has_served = False
        self._opening = threading.Lock()  # guards the two attributes above
        self._background = ExitStack()
        self._host_notices = HostNotices()
        self._offers_setup: bool | None = None  # as the client was last told, if it has asked
        self._list_changes = InMemorySubscriptionBus()

    async def run(self) -> None:
        """Answer requests until standard input closes."""
        server: Server[Any] = Server(
            "contextos",
            version=version("contextos-vault"),
            instructions=instructions_for(self._read_only, self._needs_setup()),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_subscriptions_listen=ListenHandler(self._list_changes),
        )
        options = server.create_initialization_options(NotificationOptions(True, True, True))
        # A client that has left may soon kill the server, and a command must not outlive it.
        runs_command = partial(self._jobs.is_working_in, "repository")
        async with stdio_connection(must_close=runs_command) as (incoming, outgoing):
            await server.run(incoming, outgoing, options)
        self._background.close()
        await self._jobs.close()
        if self._handlers:
            self._handlers.close()

    async def _list_tools(self, *_: Any) -> types.ListToolsResult:
        self._offers_setup = self._needs_setup()
        tools = tools_for(self._read_only, self._offers_setup)
        if may_link_repos():
            with suppress(MCPError):  # the first call says what is wrong
                tools = await self._read("tools", self._tools_including_code)
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(tool.listing) for tool in tools.values()]
        )

    async def _call_tool(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """Run a tool, and reply with text alone.

        Some clients do not show the text to the model when there is structured content too.
        """

        async def report(seconds: float) -> None:
            message = f"{params.name} has been working for {seconds:.0f} s"
            await request.session.report_progress(seconds, message=message)

        wanted = self._job_for(params.name, params.arguments or {})
        try:
            job = await self._jobs.finish(wanted, report)
        except StillWorkingError:
            text = f"{_STILL_WORKING} {_NOT_TWICE}" if wanted.has_effects else _STILL_WORKING
            return _text_result(text, is_error=False)
        await self._announce_changed_lists(request)
        heading = ""
        if job.is_in_background:  # the caller may have meant a new run, as of tests after an edit
            age = time.monotonic() - job.began
            heading = f"This is the result of the call that you sent {age:,.0f} s ago.\n"
        try:
            return _text_result(heading + job.result(), is_error=False)
        except (VaultError, OSError) as error:
            return _text_result(heading + _error_text(error), is_error=True)
        except Exception as error:
            raise _protocol_error(error) from None

    def _needs_setup(self) -> bool:
        """Return whether the folder is yet to be set up, and can be."""
        named = self._folder or os.environ.get("CONTEXTOS_VAULT")
        with suppress(OSError):  # the usual signs spare importing the library
            if named and any(any(Path(named).glob(sign)) for sign in _SIGNS_OF_SETUP):
                return False
        from contextos_vault.setup.folder_state import find_or_plan_vault, folder_needs_setup

        try:
            return folder_needs_setup(find_or_plan_vault(self._folder))
        except (VaultError, OSError):  # the first call says what is wrong
            return False

    async def _announce_changed_lists(self, request: ServerRequestContext[Any]) -> None:
        """Tell the client if the folder has been set up, or its set-up undone, by any server."""
        if self._offers_setup is None or self._offers_setup == self._needs_setup():
            return
        self._offers_setup = not self._offers_setup
        if request.protocol_version in MODERN_PROTOCOL_VERSIONS:  # these clients subscribe
            for event in (ToolsListChanged(), PromptsListChanged(), ResourcesListChanged()):
                await self._list_changes.publish(event)
        else:
            await request.session.send_tool_list_changed()
            await request.session.send_prompt_list_changed()
            await request.session.send_resource_list_changed()

    def _job_for(self, name: str, arguments: dict[str, Any]) -> Job:
        """Return the job that runs a tool."""

        def call() -> str:
            tool = self._find_tool(name)
            handlers = self._open_vault()
            with self._opening:
                is_first, self._has_served = not self._has_served, True
            if is_first:
                handlers.note_start(fixed_text(self._read_only))
            reply = handlers.call(name, arguments, tool.schema)
            return "\n\n".join([reply, *self._host_notices.take()])

        given = {key: value for key, value in arguments.items() if value is not None}
        known = TOOLS_BY_NAME.get(name)
        has_effects = bool(known and known.writes)
        return Job(
            json.dumps([name, given], sort_keys=True),
            call,
            place="repository" if known in code.TOOLS else "vault",
            edits=has_effects and known is not code.code_run,
            has_effects=has_effects,
        )

    async def _list_prompts(self, *_: Any) -> types.ListPromptsResult:
        """List one prompt for each ritual. A read-only server can run none."""
        if self._read_only:
            return types.ListPromptsResult(prompts=[])
        argument = types.PromptArgument(
            name="input", description="A meeting, a transcript or a topic", required=False
        )
        prompts = [
            types.Prompt(name=spec.name, description=spec.purpose or None, arguments=[argument])
            for spec in await self._read("prompts", lambda handlers: handlers.rituals())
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
        for domain in await self._read("resources", lambda handlers: handlers.domains()):
            uris[f"{domain} context"] = _CONTEXT_URI + quote(_valid_utf8(domain))
        resources = [
            types.Resource(name=_valid_utf8(name), uri=uri, mime_type=_MARKDOWN)
            for name, uri in uris.items()
        ]
        return types.ListResourcesResult(resources=resources)

    async def _list_resource_templates(self, *_: Any) -> types.ListResourceTemplatesResult:
        template = types.ResourceTemplate(
            name="domain context", uri_template=_CONTEXT_URI + "{domain}", mime_type=_MARKDOWN
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def _read_resource(
        self, _: Any, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        if uri == _MAP_URI:
            text = await self._read(
                uri, lambda handlers: handlers.orientation(server_is_read_only=self._read_only)
            )
        elif uri.startswith(_CONTEXT_URI):
            domain = unquote(uri.removeprefix(_CONTEXT_URI))
            text = await self._read(uri, lambda handlers: handlers.context_of(domain))
        else:
            message = f"The resources are {_MAP_URI} and {_CONTEXT_URI}DOMAIN."
            raise MCPError(types.INVALID_PARAMS, message)
        contents = types.TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=_valid_utf8(text))
        return types.ReadResourceResult(contents=[contents])

    def _tools_including_code(self, handlers: "ToolHandlers") -> dict[str, Tool]:
        """Return the vault's tools and those that its linked repositories allow, by name."""
        tools = tools_for(self._read_only, self._needs_setup())
        if may_link_repos():
            for tool in code.tools_for_links(handlers.repositories(), self._read_only):
                tools[tool.name] = tool
        return tools

    def _find_tool(self, name: str) -> Tool:
        """Return the tool of that name. Raise if this server does not list it."""
        if name == setup.setup.name and not self._read_only:
            return setup.setup  # a client may keep an old list, or send the call again
        tools = tools_for(self._read_only)
        if name not in tools and may_link_repos():
            tools = self._tools_including_code(self._open_vault())
        if name in tools:
            return tools[name]
        advice = f"Use one of: {', '.join(tools)}."
        if self._read_only:
            advice = f"This server only reads. {advice}"
        message = f'error[unknown-tool]: There is no tool "{name[:80]}". {advice}'
        raise MCPError(types.INVALID_PARAMS, _valid_utf8(message))

    async def _read(self, key: str, work: Callable[["ToolHandlers"], T]) -> T:
        """Return `work(handlers)` for a request that is no tool call, or raise an `MCPError`."""
        try:
            job = await self._jobs.finish(Job(key, lambda: work(self._open_vault())))
            result: T = job.result()
        except StillWorkingError:
            raise MCPError(types.INTERNAL_ERROR, _STILL_WORKING) from None
        except Exception as error:
            raise _protocol_error(error) from None
        return result

    def _open_vault(self) -> "ToolHandlers":
        """Return the handlers, importing the library and opening the vault on first use."""
        with self._opening:
            from contextos_vault.frontends.mcp.handlers import ToolHandlers
            from contextos_vault.markdown.dates import as_date
            from contextos_vault.search.index.background import BackgroundIndexer
            from contextos_vault.setup.folder_state import find_or_plan_vault

            if self._handlers is None:
                root, today = find_or_plan_vault(self._folder), as_date(self._today)
                self._handlers = ToolHandlers(root, today, read_only=self._read_only, lasting=True)
                self._background.enter_context(BackgroundIndexer(root, for_assistant=True))
            return self._handlers


def _protocol_error(error: Exception) -> MCPError:
    """Return a failure as the caller's mistake if it is a `VaultError`, and else as our fault."""
    if isinstance(error, MCPError):
        return error
    if isinstance(error, VaultError):
        return MCPError(types.INVALID_PARAMS, _error_text(error))
    logging.getLogger(__name__).error("A request failed", exc_info=error)
    return MCPError(types.INTERNAL_ERROR, _error_text(error))


def _error_text(caught: Exception) -> str:
    from contextos_vault.frontends.mcp.wording import for_tools

    error = as_vault_error(caught)
    return _valid_utf8(f"error[{error.code}]: {for_tools(error.with_hints)}")


def _text_result(text: str, *, is_error: bool) -> types.CallToolResult:
    content = types.TextContent(text=_valid_utf8(text))
    return types.CallToolResult(content=[content], is_error=is_error)


def _valid_utf8(text: str) -> str:
    """Return the text with "?" for what UTF-8 cannot carry, such as odd bytes in a file name."""
    return text.encode(errors="replace").decode()
