"""What an editor asks of `vault code`."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from contextos_vault.code.explaining import MAX_LEFT_OUT
from contextos_vault.code.options import MAX_DEPTH
from contextos_vault.frontends.cli.main import vault
from contextos_vault.storage.user_dirs import cache_folder, state_folder
from contextos_vault.vault.privacy import SESSION_PROPERTY


def rows(repo, *arguments):
    return repo.said("context", "--explain", *arguments)["symbols"]


def test_the_selection_comes_before_what_the_task_names(repo):
    asked = ("why is price_of wrong?", "--file", str(repo.root / "shop/cart.py"))
    assert rows(repo, *asked)[0]["symbol"] == "price_of"
    first, second, third, *_ = rows(repo, *asked, "--lines", "15-18")
    assert (first["symbol"], first["line"], first["end"]) == ("Cart.add", 13, 15)
    assert (second["symbol"], third["symbol"]) == ("Cart.total", "price_of")
    assert first["included"]
    assert "in the selection" in first["reason"]


def test_a_selection_that_fits_the_budget_comes_whole(repo):
    body = (
        'def step_{0}(item, rate):\n    """Add the part {0} of the tax."""\n    return item\n\n\n'
    )
    text = "".join(map(body.format, range(30)))
    repo.write("shop/steps.py", text)
    asked = ("explain", "--file", "steps.py", "--lines", "1-150", "--budget", "1100")
    assert text.strip() in repo.said("context", *asked)["text"]


def test_each_symbol_has_one_row_that_agrees_with_the_text(repo):
    body = "def price_{0}(item):\n    return item.net * {0} + item.tax\n\n\n"
    repo.write("shop/many.py", "".join(map(body.format, range(90))))
    said = repo.said("context", "price", "--explain", "--file", "many.py", "--budget", "400")
    symbols = said["symbols"]
    assert said["root"] == str(repo.root.resolve())
    assert len({(row["path"], row["line"]) for row in symbols}) == len(symbols)
    assert sum(not row["included"] for row in symbols) == MAX_LEFT_OUT
    assert len(symbols) + said["more_symbols"] >= 90
    for row in symbols:
        if row["path"] == "shop/many.py":
            assert (f"def {row['symbol']}(" in said["text"]) == row["included"]
    for category, tokens in said["trace"]["shares"].items():
        paid = [row["tokens"] for row in symbols if row["included"] and row["category"] == category]
        assert sum(paid) == tokens


def test_the_depth_and_the_shares_replace_the_links(repo):
    repo.link("    depth: 0\n    shares: {summaries: 0}\n")
    asked = ("zebra", "--file", "shop/cart.py")
    assert "2 imports from" not in str(rows(repo, *asked))
    assert "2 imports from" in str(rows(repo, *asked, "--depth", "2"))

    body = "def price_{0}(item):\n    return item.net * {0} + item.tax\n\n\n"
    repo.write("shop/many.py", "".join(map(body.format, range(90))))
    asked = ("context", "price", "--file", "many.py", "--budget", "600", "--explain")
    split = ("--share", "summaries=0.9", "--share", "file=0", "--share", "dependencies=0")
    before, after = (repo.said(*asked, *more)["trace"]["shares"] for more in ((), split))
    assert after["summaries"] > after.get("file", 0)
    assert before["file"] > before.get("summaries", 0)


@pytest.mark.parametrize(
    "options",
    [
        *("--depth 11", "--depth=-1", "--lines 3"),
        *("--share file=2", "--share file=nan", "--share file", "--share tests=0.1"),
        *(f"--file cart.py --lines {lines}" for lines in ("0-3", "9-3", "x", "900")),
    ],
)
def test_a_wrong_option_is_an_error_in_json(repo, options):
    assert repo.said("context", "total", *options.split())["error"]["code"] == "bad-option"


def test_asking_without_a_model_has_its_own_code(repo):
    assert repo.said("context", "total", "--ask")["error"]["code"] == "no-model"


@pytest.mark.parametrize(
    ("model", "server"),
    [
        ("{provider: anthropic, name: m}", "https://api.anthropic.com"),
        ("{provider: openai, name: m, url: 'http://LocalHost:81/v1'}", "http://localhost:81"),
        ("{provider: command, command: claude}", None),
        ("", None),
    ],
)
def test_the_model_is_named_with_the_server_that_would_get_a_key(repo, model, server):
    repo.link(more=f"model: {model}\n")
    said = json.loads(CliRunner().invoke(vault, ["code", "model", "--json"]).stdout)
    assert (said["server"], bool(said["model"])) == (server, bool(model))


def test_the_options_the_config_and_the_editor_have_the_same_limits(repo):
    manifest = Path(__file__).parents[2] / "editors/vscode/package.json"
    contributed = json.loads(manifest.read_text(encoding="utf-8"))["contributes"]
    settings = contributed["configuration"]["properties"]
    assert settings["contextos.depth"]["maximum"] == MAX_DEPTH
    assert settings["contextos.budget"]["default"] is None  # any number would be filled
    for depth in (MAX_DEPTH, MAX_DEPTH + 1):
        repo.link(f"    depth: {depth}\n")
        assert ("error" in repo.said("context", "total")) == (depth > MAX_DEPTH)


def test_a_conversations_note_is_in_no_context(repo):
    repo.write("plain.md", "The zebra is grazing.\n")
    repo.write("chat.md", f"---\n{SESSION_PROPERTY}: abc\n---\nThe zebra is asleep.\n")
    assert {row["path"] for row in rows(repo, "zebra", "--budget", "900")} == {"plain.md"}
    assert "conversation" in repo.said("context", "zebra", "--file", "chat.md")["error"]["message"]


def test_a_folder_inside_a_checkout_is_its_own_root(repo):
    (repo.root / ".git").mkdir()
    repo.write(".gitignore", "taxes.py\n")
    said = repo.said("context", "rate price_of", "--explain", "--repo", str(repo.root / "shop"))
    assert said["root"] == str(repo.root.resolve() / "shop")
    assert {row["path"] for row in said["symbols"]} == {"prices.py", "cart.py"}


def test_clearing_the_cache_keeps_undo_and_other_caches(repo):
    repo.said("change", "empty_cart", "--delete")
    repo.said("map", "--repo", str(repo.root / "shop"))
    repo.said("map")
    state, cached = set(state_folder().rglob("*")), set(cache_folder().rglob("*"))
    removed = repo.said("clear-cache")["removed"]
    assert 0 < removed == len(cached - set(cache_folder().rglob("*")))
    assert set(state_folder().rglob("*")) == state
    assert repo.said("clear-cache")["removed"] == 0
    assert repo.said("clear-cache", "--repo", str(repo.root / "shop"))["removed"]
    repo.said("undo")
    assert "def empty_cart" in repo.read("shop/cart.py")
