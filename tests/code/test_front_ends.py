"""A linked repository through the server and in the dashboard."""

import re
import sys

import anyio
import pytest
from mcp import MCPError
from playwright.sync_api import expect
from server_support import client, said
from support import SETTINGS

from contextos_vault import VaultError
from contextos_vault.frontends.mcp.tools.code import code
from contextos_vault.storage.user_dirs import config_path
from contextos_vault.vault.tokens import count_tokens

SCRIPT = "import shop.taxes as t; assert t.rate(0) < 1"
CHECK = f"    commands: {{test: [{sys.executable}, -c, '{SCRIPT}']}}\n"


async def code_tools(session):
    tools = (await session.list_tools()).tools
    return {tool.name: tool.input_schema for tool in tools if tool.name.startswith("code")}


def test_tools_are_there_only_as_far_as_the_link_allows(shop, repo):
    async def listed(*options):
        async with client(shop, *options) as session:
            return list(await code_tools(session))

    repo.link(CHECK)
    assert anyio.run(listed) == ["code"]
    repo.link(f"{CHECK}    allow: [run, change]\n")
    assert anyio.run(listed) == ["code", "code_run", "code_change"]
    assert anyio.run(listed, "--read-only") == ["code"]
    repo.link(f"    vault: {repo.root}\n")
    assert anyio.run(listed) == []
    config_path().write_text("repos: [")
    assert anyio.run(listed) == []


def test_an_assistant_reads_changes_runs_and_ships_within_its_limits(shop, repo):
    repo.link(f"{CHECK}    allow: [run, change]\n")
    repo.write(".env", "KEY=zebra")
    before = repo.read("shop/taxes.py")

    async def work():
        async with client(shop) as session:

            async def change(target, text, version="", **more):
                edit = {"target": target, "text": text, "version": version}
                return await said(session, "code_change", edits=[edit], **more)

            text = await said(session, "code", action="context", task="tax rate", budget=300)
            assert ("Sell beans" in text, "0.19" in text, count_tokens(text) <= 300) == (True,) * 3
            assert "withheld" in await said(session, "code", action="show", target=".env")
            assert "ERROR" in await said(session, "code_run", command="ls")
            assert "ERROR" in await change("rate", "rate = 1", verify="ls")
            assert "outside-repo" in await change("../vault/Daily/Tasks.md:1", "x")
            assert "`version`" in await change("rate", "rate = 2")
            for path in ("shop/.gitignore", "CLAUDE.md", "GEMINI.md", ".mcp.json"):
                edit = {"target": path, "text": "", "is_new": True}
                assert "Only the owner" in await said(session, "code_change", edits=[edit])
            shown = await said(session, "code", action="show", target="rate")
            version = re.search(r"version (\w+)", shown)[1]
            failed = await change(
                "shop/taxes.py:2", "    return 2", version, verify="test", restore=True
            )
            assert ("AssertionError" in failed, repo.read("shop/taxes.py")) == (True, before)
            run = re.search(r"target `(\w+)`", failed)[1]
            assert "Traceback" in await said(session, "code", action="log", target=run)
            assert "Passed" in await change(
                "shop/taxes.py:2", "    return 0", version, verify="test"
            )
            again = await change("shop/taxes.py:2", "    return 0", version, verify="test")
            assert ("already" in again, "Passed" in again) == (True, True)
            assert "Changed `shop/taxes.py`" in await said(session, "code_change", ship="No tax")
            repo.link(f"{CHECK}    allow: [change]\n")
            with pytest.raises(MCPError, match="no tool"):
                await said(session, "code_run", command="test")
            assert "ERROR" in await change("rate", "rate = 1", verify="test")
            assert "Took back" in await said(session, "code_change", undo=3)

    anyio.run(work)
    assert repo.read("shop/taxes.py") == before
    assert "Code: No tax" in shop.read("Projects/shop/_index.md")


def test_the_config_cannot_be_changed_from_a_repository_that_holds_it(repo, monkeypatch):
    monkeypatch.setenv("CONTEXTOS_CONFIG_DIR", str(repo.root / "settings"))
    repo.link()
    assert repo.said("change", "settings/config.yaml:1", typed="x")["error"]["code"] == "withheld"
    monkeypatch.setenv("CONTEXTOS_CONFIG_DIR", str(repo.root))
    repo.link()
    assert repo.said("change", "config.yaml:1", typed="x")["error"]["code"] == "withheld"


def test_the_dashboard_shows_the_plan_and_the_modules(shop, repo, visit):
    page = visit(shop, "context")
    page.get_by_label("Look at").select_option("shop")
    page.get_by_label("Question").fill("`total` is off")
    expect(page.locator("pre.result").last).to_contain_text("def total(self)")
    expect(page.locator(".candidates tbody tr").first).to_contain_text("shop/cart.py:17 Cart.total")
    page.get_by_role("link", name="Map", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Map")
    page.get_by_label("Look at").select_option("shop")
    page.get_by_role("button", name="shop/prices.py").click()
    expect(page.locator(".chosen")).to_contain_text("Imports (solid): shop/taxes.py")
    expect(page.locator(".arc.imported")).to_have_count(1)


def test_a_repository_that_holds_the_vault_is_no_way_to_its_files(folder, shop, repo):
    folder.write(SETTINGS, "private: [Health]\nsources: {chat: {path: Slack, kind: chat}}")
    closed = ["Health/scan.py", "Slack/general/day.json", "pay.csv"]
    for path in (*closed, "tools/feed.py"):
        folder.write(path, "okapi = 1\n")
    repo.root = folder.root
    repo.link()
    handlers = folder.open().desk()

    def call(**arguments):
        return handlers.call("code", arguments, code.schema)

    for path in closed:
        with pytest.raises(VaultError, match="neither read nor changed"):
            call(action="show", target=path)
    found = call(action="context", task="okapi")
    assert [path for path in (*closed, "tools/feed.py") if path in found] == ["tools/feed.py"]
