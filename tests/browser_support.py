"""A real `vault ui` process, and a real browser."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from support import TODAY

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
# Each new window would draw its address bar's pop-ups, and start a spare process.
UNUSED_FEATURES = [
    "InitialWebUI",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
    # This list replaces Playwright's own, so it repeats those that steady a test or stop a request.
    "AimEnabled",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "TcpPortRandomizationWin",
]
LEAN = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    f"--disable-features={','.join(UNUSED_FEATURES)}",
]


@contextmanager
def serving(root, *options):
    """Gives the process, with its `address`."""
    command = [sys.executable, "-m", "contextos_vault", "ui", "--no-open", "--today", TODAY]
    with subprocess.Popen(
        [*command, "--vault", str(root), *options], stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            process.address = process.stdout.readline().strip()
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not found:
        pytest.skip("Chromium is not on PATH; on Debian, `apt-get install chromium`")
    # Imported here, so that every other test runs without it.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # how long to wait for a busy machine; no test is timed
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=[*QUIET, *LEAN])


@pytest.fixture
def visit(browser):
    """Opens a vault's page. A script error, or a request to any other place, fails the test."""
    faults = []

    def opened(folder, view, **options):
        process = stack.enter_context(serving(folder.root))
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        stack.callback(context.close)
        page, origin = context.new_page(), process.address.partition("?")[0]
        page.process = process
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.startswith(origin) or faults.append(r.url))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.goto(f"{process.address}#{view}")
        return page

    with ExitStack() as stack:
        yield opened
    assert faults == []
