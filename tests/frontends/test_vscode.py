"""The VS Code extension in a real editor, with the real command and a stand-in for a model."""

import json
import os
import re
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser_support import browser  # noqa: F401
from editor_support import PATIENCE, Editor, Window, package, until, write, write_program
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
CART = f'''from tax import with_tax


def total(prices):
    """Return the price of the cart."""
    return sum(with_tax(price) for price in prices)


def banner():
    return "{MARKUP}"
'''
TAX = "RATE = 0.19\n\n\ndef with_tax(price):\n    return round(price * (1 + RATE), 2)\n"
LEDGER = "def total_by_month(rows):\n" + "    rows = sorted(rows, key=len)[1:]\n" * 80
KEY = "plain-looking-value"


@pytest.fixture(scope="module")
def server(browser, new_folder):  # noqa: F811
    with Editor(new_folder()).serving(package(new_folder() / "extension")) as editor:
        yield editor


@pytest.fixture
def editor(server):
    server.reset()
    for name, text in {"cart.py": CART, "tax.py": TAX, "ledger.py": LEDGER}.items():
        write(server.home / "work" / name, text)
    return server


@pytest.fixture
def page(browser):  # noqa: F811
    expect.set_options(timeout=PATIENCE * 1000)
    permissions = ["clipboard-read", "clipboard-write"]
    context = browser.new_context(permissions=permissions, viewport={"width": 1400, "height": 1000})
    page = context.new_page()
    yield page
    page.goto("about:blank")  # or the server keeps the window's processes, for a reconnection
    context.close()


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.requests.append((self.headers["authorization"], body))
        if "never answer" in body:
            self.rfile.read()  # until the caller hangs up
            return
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        reply = {"choices": [{"message": {"content": f"Round once. {MARKUP}"}}]}
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        """Keeps the test output quiet."""


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def config_for(port, host="127.0.0.1"):
    url = f"http://{host}:{port}/v1"
    return {"format": 1, "model": {"provider": "openai", "name": "tiny", "url": url}}


def test_previewing_and_generating_in_a_workspace_that_tries_to_take_over(editor, page, model):
    work, ran = editor.home / "work", editor.home / "ran"
    for name in ("bin/contextos", "bin/vault", "vault"):
        write_program(work / name, f"#!/bin/sh\ntouch '{ran}'\n")
    for name in ("config.yaml", ".contextos/config.yaml"):
        write(work / name, config_for(model.server_port))
    settings = {"program": str(work / "vault"), "budget": 400, "depth": 1, "shares.file": 0.5}
    write(work / ".vscode/settings.json", {f"contextos.{k}": v for k, v in settings.items()})
    window = Window(page, editor, work)
    window.trust()

    window.open("cart.py")
    page.keyboard.press("Control+End")
    page.keyboard.press("Shift+ArrowUp")
    page.keyboard.press("Shift+ArrowUp")
    expect(page.locator(".statusbar")).to_contain_text("selected")
    task = "--pipe $(exit) the total is off"
    window.ask("Preview Context", task)
    preview = window.result(task)
    [call] = editor.calls("code context")
    assert {"--lines=9-10", "--budget=400", "--depth=1", "--share=file=0.5"} <= set(call.split())
    assert f"cwd={work}" not in call
    expect(preview.get_by_role("heading", name="of 400 tokens")).to_be_visible()
    expect(preview.get_by_role("row", name=re.compile("Active file [1-9]"))).to_be_visible()
    expect(preview.get_by_role("list", name="Included")).to_contain_text("banner")
    expect(preview.get_by_role("list", name="Left out")).to_contain_text("total_by_month")
    expect(preview.locator("#context")).to_contain_text(MARKUP)
    assert preview.locator("img").count() == 0

    preview.get_by_role("button", name="Copy context").press("Space")
    expect(page.locator(".statusbar")).to_contain_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == preview.locator("#context").text_content()
    preview.get_by_role("button", name="with_tax").press("Enter")
    expect(page.locator(".tab.active", has_text="tax.py")).to_be_visible()
    expect(page.locator(".statusbar")).to_contain_text("Ln 4, Col 1")

    # The workspace's config files name a model, but the user's own does not.
    window.open("tax.py")
    page.keyboard.insert_text("# unsaved")
    expect(page.locator(".tab.dirty")).to_be_visible()
    window.ask("Generate with Optimized Context", "with_tax, no model")
    window.choose("Continue without my changes")
    unsent = window.result("no model").locator("main")
    expect(unsent).to_contain_text("Nothing was sent")
    expect(unsent).to_contain_text("unsaved changes to tax.py are not in")
    assert model.requests == []

    write(editor.config, config_for(model.server_port))
    window.ask("Set API Key", KEY)
    window.notification("secret storage")
    window.ask("Generate with Optimized Context", "mend with_tax")
    window.choose("Save and continue")
    expect(window.result("mend").locator("#reply")).to_have_text(f"Round once. {MARKUP}")
    [(authorization, body)] = model.requests
    assert authorization == f"Bearer {KEY}"
    assert "mend with_tax" in body and "# unsaved" in body
    [keyed] = editor.calls(KEY)
    assert "--ask" in keyed and keyed.count(KEY) == 1
    search = subprocess.run(["grep", "-rls", KEY, "."], cwd=editor.home, capture_output=True)
    assert search.stdout == b"./calls\n"

    # By another name it counts as another server, which must not get the key.
    write(editor.config, config_for(model.server_port, "localhost"))
    window.ask("Generate with Optimized Context", "with_tax, never answer")
    until(lambda: len(model.requests) == 2)
    assert KEY not in str(model.requests[1])
    window.notification("ContextOS: Generate").get_by_role("button", name="Cancel").click()
    until(lambda: not editor.running("--ask"))

    window.run("ContextOS: Clear Cache")
    window.notification(re.compile("Cleared the cache of .*work: [1-9]"))
    assert not ran.exists()


def test_findings_follow_the_notes_of_each_vault_once_it_is_trusted(editor, page):
    work = editor.home / "work"
    # One vault is a workspace folder, and the other lies inside one.
    office = work / "firm/büro notes"
    for note, text in {
        work / "home/home.md": "[[Nowhere]]\n",
        office / "office.md": "\r\n",
    }.items():
        (note.parent / "z_contextos").mkdir(parents=True)
        write(note, text)
    write(work / "firm/plan.txt", "")  # the explorer would unfold an only child by itself
    before = set(work.glob("*/**/*"))
    write(work / "both.code-workspace", {"folders": [{"path": "home"}, {"path": "firm"}]})
    earlier = editor.extension_logs()
    window = Window(page, editor, work / "both.code-workspace")

    page.get_by_role("button", name="No, I don't trust the authors").click()
    [log] = until(lambda: editor.extension_logs() - earlier)
    until(lambda: "onStartupFinished" in log.read_text())
    page.locator("[id='status.workspaceTrust']").click()
    trust = page.get_by_role("button", name=re.compile(r"^Trust\b")).first
    expect(trust).to_be_visible()
    assert "contextos.contextos-vault" not in log.read_text()
    assert editor.calls() == []
    trust.click()
    page.locator(".monaco-modal-editor-block .codicon-close").first.click()

    expect(page.locator("[id='status.problems']")).to_contain_text("1")
    page.locator("[id='status.problems']").click()
    problems = page.locator(".markers-panel")
    expect(problems).to_contain_text('No file matches "Nowhere"')
    page.get_by_role("treeitem", name=office.name, exact=True).click()
    window.open("office.md")
    page.keyboard.insert_text("See [[Elsewhere]].")
    page.keyboard.press("Control+s")
    expect(problems).to_contain_text('No file matches "Elsewhere"')
    expect(page.locator(".squiggly-warning")).to_be_visible()
    write(work / "home/home.md", "Mended.\n")
    expect(problems).not_to_contain_text("Nowhere")
    expect(problems).to_contain_text("Elsewhere")

    [watcher] = editor.running(f"--vault={office}")
    os.kill(watcher, signal.SIGKILL)
    crash = window.notification("The notes in büro notes are not being checked")
    expect(problems).not_to_contain_text("Elsewhere")
    crash.get_by_role("button", name="Restart").click()
    expect(problems).to_contain_text("Elsewhere")

    assert len(editor.running("watch")) == 2
    page.goto("about:blank")
    until(lambda: not editor.running("watch"))
    assert set(work.glob("*/**/*")) == before


def test_a_missing_or_unfit_program_is_explained(editor, page):
    program = editor.home / "bin/vault"
    program.unlink()
    window = Window(page, editor, editor.home / "work")
    window.trust()
    ours = '[ "$1" = --version ] && echo contextos-vault 0.1.0 && exit\n'
    no_extra = json.dumps({"error": {"code": "extra-missing", "message": ""}})
    for script, explanation in [
        (None, "is not installed"),
        ("echo Vault v1.20.0", "HashiCorp"),
        (f"{ours}echo 'Error: No such command.' >&2; exit 2", "too old"),
        (f"{ours}echo '{no_extra}'; exit 2", 'lacks its "code" extra'),
    ]:
        if script:
            write_program(program, f"#!/bin/sh\n{script}\n")
        window.run("ContextOS: Clear Cache")
        expect(window.notification(explanation)).to_contain_text("uv tool install")

    elsewhere = editor.home / "bin/with spaces/vault"
    editor.install(elsewhere)
    editor.set_machine_settings({"contextos.program": str(elsewhere)})

    def uses_the_setting():
        window.run("ContextOS: Clear Cache")
        return editor.calls("clear-cache")

    until(uses_the_setting)

    window.ask("Preview Context", "with_tax")
    categories = window.result("with_tax").get_by_role("table")
    expect(categories).to_contain_text("Best match's file")
    until(lambda: not editor.running(""))  # or a late call would count for the next test
