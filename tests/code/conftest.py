import json

import pytest
from click.testing import CliRunner
from support import Folder

from contextos_vault.frontends.cli.main import vault
from contextos_vault.storage.user_dirs import config_path

CART = '''\
"""A cart."""

from shop.prices import price_of

LIMIT = 10


class Cart:
    """What a customer wants."""

    currency = "EUR"

    def add(self, item):
        """Put one in."""
        self.items.append(item)

    # Rounded to cents.
    def total(self):
        """The sum to pay."""
        return round(sum(price_of(item) for item in self.items), 2)


def empty_cart():
    """A cart for a new visitor."""
    return Cart()
'''
PRICES = '''\
from . import taxes


def price_of(item):
    """With tax."""
    return item.net * (1 + taxes.rate(item))
'''


class Repository(Folder):
    def code(self, name, *arguments, typed=None):
        options = ["code", name, "--repo", str(self.root), *arguments]
        return CliRunner().invoke(vault, options, typed, catch_exceptions=False)

    def said(self, name, *arguments, typed=None):
        return json.loads(self.code(name, "--json", *arguments, typed=typed).stdout)

    def link(self, extra="", more=""):
        config_path().parent.mkdir(parents=True, exist_ok=True)
        text = f"embeddings: off\n{more}repos:\n  shop:\n    path: {self.root}\n{extra}"
        config_path().write_text(text)


@pytest.fixture
def repo(tmp_path):
    made = Repository(tmp_path / "repo")
    made.write("shop/__init__.py", "")
    made.write("shop/cart.py", CART)
    made.write("shop/prices.py", PRICES)
    made.write("shop/taxes.py", "def rate(item):\n    return 0.19\n")
    return made


@pytest.fixture
def shop(folder, repo, monkeypatch):
    """The vault, with a project that the repository is linked to."""
    path = folder.project("shop")
    goal = (
        "## Goal\n\nSell beans online.\n\n## Log\n\n**2026-03-05** — Decision: Keep prices net.\n"
    )
    folder.write(path, folder.read(path).replace("## Log\n", goal))
    repo.link()
    monkeypatch.chdir(folder.root)
    return folder
