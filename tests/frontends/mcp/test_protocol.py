"""A real server process, driven through the official clients and over the bare wire."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest
from mcp import MCPError
from server_support import client, command, own_folders, said
from support import CONTEXT, INBOX, JOURNAL, LOG, SETTINGS

TYPESCRIPT = Path(__file__).parent / "typescript"
READERS = ["context", "search", "read", "validate"]
WRITERS = ["record", "write", "arrange", "ritual", "answer", "undo"]
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}


@contextmanager
def wire(root, flags=(), stderr=None, **variables):
    """With no PATH and `/` as its folder, as Claude Desktop starts it."""
    program, *arguments = command(root)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    environment = {"PATH": "", **own_folders(), **variables}
    with subprocess.Popen(
        [program, *flags, *arguments], cwd="/", env=environment, **pipes
    ) as server:

        def ask(method, params=None, number=1):
            message = {"jsonrpc": "2.0", "method": method, "params": params or {}}
            line = json.dumps(message | ({"id": number} if number else {}), ensure_ascii=False)
            server.stdin.write(f"{line}\n".encode())
            server.stdin.flush()
            return json.loads(server.stdout.readline().decode("utf-8")) if number else None

        assert ask("initialize", HELLO)["result"]["serverInfo"]["name"] == "contextos"
        ask("notifications/initialized", number=0)
        yield ask


@pytest.mark.parametrize(("mode", "generation"), [("legacy", "2025"), ("auto", "2026")])
def test_a_conversation(folder, mode, generation):
    async def talk():
        async with client(folder, mode=mode) as session:
            assert session.protocol_version.startswith(generation)
            assert [tool.name for tool in (await session.list_tools()).tools] == READERS + WRITERS
            assert "- sales: updated 5 days ago" in await said(session, "context")
            briefing = await said(session, "ritual", name="what's on my plate")
            assert ("**Domains**" in briefing, briefing.count("sales: updated")) == (True, 1)
            answer = {"priorities": ["Tea"]}
            assert "No question waits" in await said(
                session, "answer", run="morning", step="focus", answer=answer
            )
            folder.append(CONTEXT, "- Typed in Obsidian?\n")
            assert "Typed in Obsidian?" in await said(session, "context", domain="sales")
            assert (
                'ERROR error[unknown-domain]: There is no domain "sails". Did you mean'
                in await said(session, "context", domain="sails")
            )

            assert len((await session.list_prompts()).prompts) == 13
            prompt = await session.get_prompt("meeting-prep", {"input": "the sync"})
            assert all(
                text in prompt.messages[0].content.text for text in ('"meeting-prep"', "the sync")
            )
            texts = [
                (await session.read_resource(resource.uri)).contents[0].text
                for resource in (await session.list_resources()).resources
            ]
            assert ["Price: 10" in text for text in texts] == [False, True, True]
            (template,) = (await session.list_resource_templates()).resource_templates
            sales = await session.read_resource(template.uri_template.format(domain="sales"))
            assert "Price: 10" in sales.contents[0].text
            with pytest.raises(MCPError, match="The resources are"):
                await session.read_resource("file:///notes.md")

    anyio.run(talk)
    assert "- Tea" in folder.read(JOURNAL)


def test_the_tool_list_is_small_strict_and_honest_and_needs_none_of_the_library(folder, tmp_path):
    with (
        (tmp_path / "imports").open("w") as log,
        wire(folder.root, ["-X", "importtime"], log) as ask,
    ):
        listing = ask("tools/list")["result"]
        assert ask("no/such-method")["error"]["code"] == -32601
        assert ask("tools/call", {"name": "no-such-tool"})["error"]["code"] == -32602
    assert all(tool["title"] for tool in listing["tools"])
    assert len(json.dumps(listing)) <= 6000
    assert all(tool["inputSchema"]["additionalProperties"] is False for tool in listing["tools"])
    assert [t["name"] for t in listing["tools"] if t["annotations"]["readOnlyHint"]] == READERS
    assert [
        t["name"] for t in listing["tools"] if t["annotations"].get("destructiveHint")
    ] == WRITERS
    imports = (tmp_path / "imports").read_text("utf-8")
    assert (
        "contextos_vault.frontends.mcp.tools" in imports,
        "contextos_vault.markdown" in imports,
    ) == (
        True,
        False,
    )


def test_read_only_has_no_writers(folder):
    before = folder.contents()

    async def talk():
        async with client(folder, "--read-only") as session:
            assert [tool.name for tool in (await session.list_tools()).tools] == READERS
            assert (await session.list_prompts()).prompts == []
            with pytest.raises(MCPError, match="only reads"):
                await said(session, "record", kind="capture", text="x")
            assert "Rituals" not in await said(session, "context")
            assert "ritual" not in session.instructions

    anyio.run(talk)
    assert folder.contents() == before


def test_text_is_utf8_under_any_code_page(folder):
    task = "- [ ] Call Zoë 📅 2026-03-04"
    with wire(folder.root, PYTHONIOENCODING="cp1252", PYTHONUTF8="0", LC_ALL="C") as ask:
        ask("tools/call", {"name": "write", "arguments": {"path": "Café.md", "text": task}})
        reply = ask("tools/call", {"name": "read", "arguments": {"path": "Café"}})
    assert reply["result"]["content"][0]["text"].endswith(f"\n{task}")
    assert folder.read("Café.md") == f"{task}\n"


def test_a_missing_vault_or_bad_settings_are_told_and_the_server_goes_on(folder):
    call = {"name": "context", "arguments": {}}
    folder.root.rename(away := folder.root.with_name("away"))
    with wire(folder.root) as ask:
        assert "does not exist" in ask("tools/call", call)["result"]["content"][0]["text"]
        away.rename(folder.root)
        folder.write(SETTINGS, "budgit: 3")
        assert 'Did you mean "budget"' in ask("tools/call", call)["result"]["content"][0]["text"]
        folder.write(SETTINGS, "")
        assert ask("tools/call", call)["result"]["isError"] is False


def test_two_servers_lose_no_write_and_a_retry_lands_once_through_either(folder):
    async def write(own):
        async with client(folder) as session:
            for text in (text for n in range(12) for text in (f"{own} {n}.", f"shared {n}.")):
                assert "ERROR" not in await said(
                    session, "record", kind="log", domain="sales", text=text
                )

    async def both():
        async with anyio.create_task_group() as group:
            for own in ("left", "right"):
                group.start_soon(write, own)

    anyio.run(both)
    texts = [f"- {who} {n}." for who in ("left", "right", "shared") for n in range(12)]
    assert [folder.read(LOG).count(text) for text in texts] == [1] * 36


@pytest.mark.skipif(
    not (shutil.which("node") and (TYPESCRIPT / "node_modules").is_dir()),
    reason="needs Node.js, and `npm ci` in tests/frontends/mcp/typescript",
)
def test_the_typescript_client(folder):
    script = ["node", TYPESCRIPT / "check.mjs", *command(folder.root)]
    found = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)
    assert (found["tools"], found["prompts"], "sales" in found["map"]) == (
        READERS + WRITERS,
        13,
        True,
    )
    assert (found["written"]["isError"], found["refused"]["isError"]) == (False, True)
    assert "- Call Zoë 📅" in folder.read(INBOX)
