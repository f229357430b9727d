"""The import graph, its folding, and what a server keeps between requests."""

import os

import pytest
from playwright.sync_api import expect

from contextos_vault import Vault, VaultError
from contextos_vault.code import context
from contextos_vault.code.codebase import Codebase
from contextos_vault.code.listing import list_repo
from contextos_vault.code.module_graph import MAX_NODES, folded_graph
from contextos_vault.frontends.mcp.tools.code import code
from contextos_vault.vault.tokens import count_tokens


@pytest.mark.parametrize("project", ["", "services/api/"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\npythonpath = ["x", "./qa/"]'),
        ("pyproject.toml", '[tool.pytest.ini_options]\npythonpath = "x qa"'),
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "qa"}'),
        ("pytest.toml", '[pytest]\npythonpath = ["qa"]'),
        ("pytest.ini", "[pytest]\nlog_format = %(message)s\npythonpath = . qa"),
        ("tox.ini", "[tox]\n[pytest]\npythonpath =\n  x\n  qa"),
        ("setup.cfg", "[tool:pytest]\npythonpath = qa"),
        ("qa/conftest.py", ""),
    ],
)
def test_imports_follow_the_search_path_of_their_project(repo, project, name, text):
    test = f"{project}qa/unit/deep/test_a.py"
    repo.write(test, "from helpers import make\nimport json")
    repo.write(f"{project}qa/helpers.py", "")
    assert Codebase(repo.root).imports[test] == []
    repo.write(project + name, text)
    assert Codebase(repo.root).imports[test] == [f"{project}qa/helpers.py"]


def test_each_project_imports_from_its_own_src_even_with_broken_settings(repo):
    for project, settings in (("a", "[tool"), ("b", "[tool.pytest]\npythonpath = 3")):
        repo.write(f"{project}/pyproject.toml", settings)
        repo.write(f"{project}/setup.cfg", "no section")
        repo.write(f"{project}/src/app/__init__.py", "")
        repo.write(f"{project}/tests/test_app.py", "import app")
    imports = Codebase(repo.root).imports
    assert imports["a/tests/test_app.py"] == ["a/src/app/__init__.py"]
    assert imports["b/tests/test_app.py"] == ["b/src/app/__init__.py"]


def test_folders_are_folded_by_size_and_no_module_is_lost():
    imports = {f"app/part{n % 10}/m{n}.py": ["app/errors.py"] for n in range(400)}
    imports |= {f"flat/m{n}.py": [] for n in range(100)}
    imports |= {"app/errors.py": [], "a/b/c/run.py": ["app/part7/m7.py"]}
    sizes = {node.path: node.modules for node in folded_graph(imports)}
    assert (sum(sizes.values()), len(sizes) <= MAX_NODES) == (len(imports), True)
    assert (sizes["app/part7/"], sizes["flat/"], sizes["a/b/c/run.py"]) == (40, 100, 1)
    opened = folded_graph(imports, "app/part7/")
    assert len([node for node in opened if not node.is_outside]) == 40
    outside = [(node.path, node.imports) for node in opened if node.is_outside]
    assert outside == [("a/", ["app/part7/m7.py"]), ("app/errors.py", [])]


def add_many_modules(repo):
    for number in range(MAX_NODES + 20):
        repo.write(f"shop/feeds/feed{number}.py", "from shop import taxes\n")


def test_the_tool_folds_a_map_that_does_not_fit(shop, repo):
    add_many_modules(repo)
    handlers = shop.open().desk()

    def mapped(**arguments):
        return handlers.call("code", {"action": "map", **arguments}, code.schema)

    assert "feed79.py" in mapped()
    folded = mapped(budget=300)
    assert "shop/feeds/ (80 modules) → taxes.py\n" in folded
    assert ("shop/taxes.py (1 symbol)" in folded, count_tokens(folded) <= 300) == (True, True)
    opened = mapped(target="./shop/feeds")
    assert ("feed79.py" in opened, "cart.py" in opened) == (True, False)
    with pytest.raises(VaultError, match='Did you mean "shop/feeds/"'):
        mapped(target="shop/feed")


def test_a_folder_is_opened_and_left_and_follows_an_edit(shop, repo, visit):
    add_many_modules(repo)
    page = visit(shop, "map")
    page.clock.set_fixed_time(0)  # so the page never refreshes merely because time has passed
    page.get_by_label("Look at").select_option("shop")
    opener = page.get_by_role("button", name="Open shop/feeds/")
    here = page.locator(".trail [aria-current]")
    opener.press("Enter")
    expect(here).to_have_text("feeds")
    expect(here).to_be_focused()
    expect(page.locator(".outside")).to_contain_text("shop/taxes.py imports 0, imported by 80")
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()
    opener.click()
    expect(here).to_have_text("feeds")
    repo.write("shop/feeds/feed0.py", "from shop import cart\n")
    expect(page.locator(".outside").first).to_contain_text("shop/cart.py")
    page.get_by_role("navigation", name="Folders").get_by_role("button").first.click()
    expect(page.locator(".trail button")).to_have_count(0)


def test_a_listing_tells_when_it_is_outdated(repo):
    for edit in (
        lambda: repo.append("shop/cart.py", "\n"),
        lambda: repo.write("shop/new/a.py", ""),
        (repo.root / "shop/new/a.py").unlink,
    ):
        listing = list_repo(repo.root)
        assert not listing.is_outdated(repo.root)
        edit()
        assert listing.is_outdated(repo.root)


def test_a_new_budget_only_plans_again_and_any_edit_shows_at_once(repo, monkeypatch):
    rankings = []
    rank = context.rank
    monkeypatch.setattr(context, "rank", lambda *given: rankings.append(1) or rank(*given))

    def text(budget):
        return Vault.code_alone(str(repo.root)).context("the tax rate", None, budget).text

    assert ("0.19" in text(300), "0.19" in text(900), len(rankings)) == (True, True, 1)
    file = repo.root / "shop/taxes.py"
    before = file.stat()
    file.write_text(file.read_text().replace("0.19", "0.07"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "0.07" in text(900)
    repo.write(".contextosignore", "taxes.py")
    assert "0.07" not in text(900)
