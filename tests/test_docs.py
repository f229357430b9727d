"""Check that the manual agrees with the code."""

import json
import os
import re
import runpy
import shlex
from pathlib import Path

import pytest
import yaml
from support import REPOSITORY

from contextos_vault.frontends.cli.main import vault
from contextos_vault.vault.content.ritual_specs import ACTIONS, JUDGEMENTS

REFERENCES = runpy.run_path(str(REPOSITORY / "scripts/references.py"))
COMMANDS = {name[len("vault ") :]: c for name, c in REFERENCES["runnable_commands"]("vault", vault)}
MANUAL = sorted((REPOSITORY / "docs").glob("*.md"))
PAGES = [*(REPOSITORY / name for name in ("README.md", "SETUP.md", "CLAUDE.md")), *MANUAL]


def page(name):
    return (REPOSITORY / "docs" / name).read_text("utf-8")


def prose(file):
    return re.sub(r"(?s)```.*?```", "", file.read_text("utf-8"))


def links(file):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(file))


def anchors(file):
    """Return the anchors that GitHub makes from the file's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(file))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_generated_blocks_are_current():
    texts = {file.name: file.read_text("utf-8") for file in MANUAL}
    stale = [name for name, text in texts.items() if REFERENCES["regenerate"](text) != text]
    assert stale == [], "Run `.venv/bin/python scripts/references.py`."
    for edge in ("begin", "end"):
        marked = re.findall(rf"<!-- {edge} (\S+) -->", "".join(texts.values()))
        assert sorted(marked) == sorted(REFERENCES["BLOCKS"])


def test_every_step_and_ritual_is_in_the_manual(northwind):
    assert [s for s in (*ACTIONS, *JUDGEMENTS) if f"`{s}`" not in page("own-rituals.md")] == []
    said = dict(re.findall(r'(?m)^\| `([\w-]+)` \| "(.+?)(?: …)?"', page("rituals.md")))
    assert set(said) == {row["name"] for row in northwind.json("ritual", "list")["rituals"]}
    assert [northwind.json("ritual", "show", words)["name"] for words in said.values()] == [*said]


def test_the_example_ritual_runs(northwind):
    spec = re.search(r"(?s)```yaml\n(.*?)```", page("own-rituals.md"))[1]
    northwind.write("z_contextos/rituals/ritual-month-end.md", spec)
    assert "thanks" in [question["step"] for question in northwind.ritual("month end")["pending"]]


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_reach_their_page_and_heading(file):
    def works(target, anchor):
        found = file.parent / target if target else file
        return found.exists() and (not anchor or anchor in anchors(found))

    assert [link for link in links(file) if not works(*link)] == []


def test_the_guide_is_under_5000_words():
    assert len(page("guide.md").split()) < 5000


def test_the_readme_lists_every_page():
    assert {f"docs/{file.name}" for file in MANUAL} - dict(links(PAGES[0])).keys() == set()


# What each command is given, after any commands that must run before it. Others take nothing.
SAMPLES = {
    "init": ["--yes"],
    "adopt": ["../plain --yes"],
    "ritual run": ["morning"],
    "ritual answer": ["briefing", "morning focus"],
    "ritual skip": ["briefing", "morning focus"],
    "ritual status": ["briefing", ""],
    "ritual show": ["eow"],
    "context": ["--domain wholesale --budget 300"],
    "search": ["order"],
    "eval": ["questions.json"],
    "status": ["briefing", ""],
    "sources add": ["other.ics --name other"],
    "sources read": ["other.ics"],
    "sources remove": ["sources add other.ics --name other", "other"],
    "connect": ["cursor"],
    "filed list": ["{file}", ""],
    "filed undo": ["{file}", "{change}"],
    "forget": ["Grauwerk --yes"],
    "why": ["wholesale Minimum order"],
    "watch": ["--once"],
    "log": ["hiring Met."],
    "fact": ["hiring Places 2"],
    "capture": ["Decaf?"],
    "add": ["Decaf?"],
    "task add": ["Buy zinc"],
    "task done": ["task add Buy zinc", "zinc"],
    "confirm accept": ["{unconfirmed}"],
    "confirm reject": ["{unconfirmed}"],
    "new domain": ["legal"],
    "new project": ["Relaunch"],
    "new person": ["Ada"],
    "new meeting": ["Kickoff"],
    "mv": ["other.ics moved.ics"],
    "archive": ["other.ics"],
    "rename-domain": ["hiring recruiting"],
    "merge-domain": ["hiring roastery"],
    "split-domain": ["wholesale vans 'Delivery days'"],
    "ship": ["second-roaster"],
    "code context": ["total"],
    "code explore": ["total"],
    "code show": ["total"],
    "code run": ["check"],
    "code log": ["{run}"],
    "code change": ["new.json --new"],
    "code undo": ["code change total --delete", ""],
    "code ship": ["Done"],
}
NO_JSON = {"serve", "hook", "completion"}
NEVER_ENDS = {"ui"}
JSON_TABLE = page("scripting.md").partition("## Python")[0]
FIELDS = {
    name: yaml.safe_load(f"{{{fields}}}")
    for names, fields in re.findall(r"(?m)^\| (`.+?`) \| `(.+?)` \|.*\|$", JSON_TABLE)
    for name in re.findall(r"`(.+?)`", names)
}


def test_every_command_has_its_json_in_the_manual():
    assert set(FIELDS) == set(COMMANDS) - NO_JSON


@pytest.mark.parametrize("name", sorted(FIELDS.keys() - NEVER_ENDS))
def test_the_json_is_as_documented(northwind, name, monkeypatch):
    monkeypatch.chdir(northwind.root)
    northwind.write("../repo/cart.py", "def total(): ...\n")
    northwind.write("../plain/Areas/Shop.md", "Open daily.\n")
    link = f"repos: {{second-roaster: {{path: {northwind.root}/../repo, commands: {{check: ls}}}}}}"
    Path(os.environ["CONTEXTOS_CONFIG_DIR"]).mkdir()
    Path(os.environ["CONTEXTOS_CONFIG_DIR"], "config.yaml").write_text(f"embeddings: off\n{link}")
    northwind.write("other.ics", northwind.read("Exports/calendar.ics"))
    northwind.write("questions.json", '{"questions": [{"q": "order", "evidence": ["8 kg"]}]}')
    *before, given = SAMPLES.get(name, [""])
    for line in before:
        if line == "{file}":
            passage = northwind.json("unread")["passages"][0]["id"]
            northwind.open().filing().file(passage, [{"op": "promise", "text": "Buy zinc"}])
        else:
            assert northwind.run(*shlex.split(line)).exit_code == 0
    if given == "{run}":
        given = northwind.json("code", "run", "check")["id"]
    elif given == "{change}":
        given = northwind.json("filed", "list")["changes"][0]["id"]
    elif "{" in given:
        given = given.format(unconfirmed=northwind.json("confirm", "list")["items"][0]["id"])
    answer = '{"priorities": ["Ring Oskar"]}'
    result = northwind.run(*shlex.split(f"{name} {given} --json"), typed=answer)
    printed = json.loads(result.stdout)
    writes = name != "validate" and any("--dry-run" in p.opts for p in COMMANDS[name].params)
    expected = {*FIELDS[name], "changed"} if writes else set(FIELDS[name])
    assert set(printed) == expected, printed
    for key, rows in FIELDS[name].items():
        if rows:
            assert {frozenset(row) for row in printed[key]} == {frozenset(rows[0])}, key
