"""The manual cannot drift from the code."""

import re

import click
import pytest
from support import REPOSITORY

from contextos_vault.cli import vault
from contextos_vault.contracts.findings import RULES
from contextos_vault.server.tools import TOOLS
from contextos_vault.vault.rituals import ACTIONS, JUDGEMENTS
from contextos_vault.vault.schemas import load_schema

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def page(name):
    return (REPOSITORY / "docs" / name).read_text("utf-8")


def commands(group, prefix="vault"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_the_rule_reference_is_the_registry():
    rows = {line for line in page("rules.md").splitlines() if line.startswith("| `")}
    assert rows == {f"| `{r.name}` | {r.severity} | {r.description} |" for r in RULES.values()}


def test_every_command_option_setting_and_step_is_documented():
    for name, command in commands(vault):
        options = (p.opts[0] for p in command.params if isinstance(p, click.Option))
        assert [text for text in (name, *options) if text not in page("commands.md")] == []
    assert [
        k for k in load_schema("settings")["properties"] if f"`{k}`" not in page("settings.md")
    ] == []
    assert [step for step in (*ACTIONS, *JUDGEMENTS) if f"`{step}`" not in page("rituals.md")] == []
    assert [tool.name for tool in TOOLS if f"| `{tool.name}` |" not in page("claude.md")] == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_between_pages_work(file):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", file.read_text("utf-8"))
    assert [target for target in targets if not (file.parent / target).exists()] == []
