"""Nothing that the server says, and nothing that it writes into a note, names a command."""

import ast
import re
import shutil
from datetime import date

import pytest
from support import CONTEXT, DATA, FORMAT_1, LOG, REPOSITORY, SETTINGS, TASKS, TODAY

from contextos_vault import VaultError
from contextos_vault.frontends.dashboard.wording import PAGE_WORDING
from contextos_vault.frontends.mcp.handlers import ToolHandlers
from contextos_vault.frontends.mcp.server import _error_text
from contextos_vault.frontends.mcp.tools.registry import TOOLS_BY_NAME, fixed_text
from contextos_vault.frontends.mcp.wording import TOOL_WORDING
from contextos_vault.hints import PLAIN_WORDING, Hint
from contextos_vault.storage.user_dirs import config_path
from contextos_vault.vault.layout import find_vault

COMMAND = re.compile(r"`vault [a-z]|(?<![\w!-])--[a-z]|\bterminal\b|\bpipx? in|the command again")
PACKAGE = REPOSITORY / "contextos_vault"
# These may name commands, for the reason given.
EXEMPT = {
    "hints.py": "it holds the command line's wording",
    "frontends/cli/": "it is the command line",
    "models/chat/": "only --model and --ask reach a chat model",
    "code/repo.py": "the server names the project, so it never has to guess the repository",
    "code/running.py": "the server runs only commands that the config names",
    "code/service.py": "its flags are for a chat model, or for a link with no vault or project",
    "rituals/service.py": "its flag is for a chat model",
    "setup/claude_code.py": "it builds the commands that Claude Code starts",
    "setup/clients.py": "it builds the commands that a client starts",
    "setup/connect.py": "only `vault connect` reaches it",
    "setup/entries.py": "it builds and reads the commands that a client starts",
    "setup/service.py": "its advice is for `vault connect`",
    "storage/git.py": "its flags are given to git",
}
# The names under which the undo history stores two changes. The dashboard has titles for them.
CHANGE_NAMES = {"validate --fix", "forget --restore"}


def strings_outside_hints(node):
    """Yield the strings under a node, but for docstrings and the arguments of `Hint.X.of`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Call) and re.fullmatch(
        r"(hints\.)?Hint\.(CONNECT|TERMINAL_ONLY)\.of", ast.unparse(node.func)
    ):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from strings_outside_hints(child)


def test_the_library_names_a_command_only_in_a_hint():
    found = []
    for file in PACKAGE.rglob("*.py"):
        name = file.relative_to(PACKAGE).as_posix()
        if not name.startswith(tuple(EXEMPT)):
            found += [
                f"{name}:{string.lineno}: {string.value}"
                for string in strings_outside_hints(ast.parse(file.read_bytes()))
                if COMMAND.search(string.value) and string.value not in CHANGE_NAMES
            ]
    assert "\n".join(found) == ""


def test_no_shipped_note_and_no_other_wording_names_a_command():
    assert PLAIN_WORDING.keys() == set(Hint)
    texts = [fixed_text(False), fixed_text(True)]
    for wording in (PLAIN_WORDING, TOOL_WORDING, PAGE_WORDING):
        texts += wording.values()
    for folder in ("template", "rituals", "examples/northwind"):
        texts += [file.read_text("utf-8") for file in (REPOSITORY / folder).rglob("*.md")]
    assert commands_in(texts) == ""


def commands_in(texts):
    lines = (line for text in texts for line in text.split("\n"))
    return "\n".join(line for line in lines if COMMAND.search(line))


def edited_log(folder):
    folder.write(LOG, folder.read(LOG) + "\n## 2026-03-02\n\n- We won the hotel.\n")
    folder.run("seal", "sales")
    folder.write(LOG, folder.read(LOG).replace("won", "lost"))
    folder.journal(12, "- Decision: sell beans #domain/sales\n")


def broken_notes(folder):
    folder.append(CONTEXT, "\n- Is it so? [confirm]\n\n## 2026-03-02\n\n" + "word " * 2000)
    folder.write("Price list.md", b"price caf\xe9")
    folder.write("Daily/.contextos-1-0.tmp", "- typed")
    folder.write(CONTEXT.replace(".md", " (Conflicted copy Phone 202603040930).md"), "- Price: 9")
    folder.meeting(5, "We talked.\n", "transcript-status: unprocessed\n")
    folder.journal(2, "We met the roaster.\n")
    folder.project("shop", status="shipped")


def missing_files(folder):
    for path in (TASKS, LOG, f"{DATA}/Domains/green-buying/_context.md"):
        (folder.root / path).unlink()


def bad_sources(folder):
    folder.write("a.csv", "Ding,Wer\nRing,Ines\n")
    folder.write("b.csv", "Title,Status,Due date\nRing,Parked,03/04/2026\n")
    folder.write("c.csv", "Title,Status,Wann\nRing,Zzz,2026-03-04\n")
    paths = ("a.csv", "b.csv", "c.csv", "gone.csv", "https://example.invalid/a.csv")
    entries = ", ".join(f"s{n}: {{kind: tracker, path: '{p}'}}" for n, p in enumerate(paths))
    folder.write(SETTINGS, f"sources: {{{entries}}}\n")


def old_format(folder):
    shutil.copytree(FORMAT_1, folder.root, dirs_exist_ok=True)


def hidden_text(folder):
    handlers = ToolHandlers(folder.root, date.fromisoformat(TODAY))
    for stated in (False, True):
        reply_of(
            handlers, "record", {"kind": "forget", "text": "We sell to cafés.", "stated": stated}
        )


def newer_format(folder):
    folder.write(SETTINGS, "format: 99\n")


def broken_settings(folder):
    folder.write(SETTINGS, "budget: [\n")


def not_set_up(folder):
    shutil.rmtree(folder.root / "z_contextos")


def missing_model(folder):
    pytest.importorskip("tokenizers")
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_text("embeddings: some/model\nmodel: {provider: openai, name: x}\n")


# Each state, with advice that shows that the server met it.
STATES = {
    edited_log: "“Accept the edits”",
    broken_notes: "`validate` says what to do",
    missing_files: "“Add missing files”",
    bad_sources: "the title column",
    old_format: "“Upgrade”",
    hidden_text: "“Finish forgetting”",
    newer_format: "error[format-newer]",
    broken_settings: "error[bad-settings]",
    not_set_up: "`setup`",
    missing_model: "“Build the index”",
}
RITUALS = [file.stem.removeprefix("ritual-") for file in REPOSITORY.glob("rituals/ritual-*.md")]
CALLS = [
    ("setup", {"folders": "own"}),
    ("context", {}),
    ("context", {"query": "price", "domain": "sales"}),
    ("context", {"domain": "green-buying"}),
    ("search", {"query": "price"}),
    ("read", {"path": CONTEXT, "backlinks": True}),
    ("validate", {}),
    ("record", {"kind": "log", "domain": "sales", "text": "We met."}),
    ("record", {"kind": "task-done", "text": "Nothing"}),
    ("arrange", {"action": "merge-domain", "name": "sales", "to": "green-buying"}),
    *(("ritual", {"name": name}) for name in sorted(RITUALS)),
    ("answer", {"run": f"morning-{TODAY}"}),
    ("undo", {"change": 1}),
    ("code", {"action": "map"}),
    ("code_run", {"command": "test"}),
    ("code_change", {"undo": 1}),
]


@pytest.mark.parametrize("spoil", STATES, ids=lambda state: state.__name__)
def test_no_reply_and_no_written_note_names_a_command(folder, spoil):
    spoil(folder)
    before = {line for file in folder.root.rglob("*.md") for line in lines_of(file)}
    handlers = ToolHandlers(folder.root, date.fromisoformat(TODAY))
    replies = [reply_of(handlers, tool, arguments) for tool, arguments in CALLS]
    replies += other_texts(handlers)
    assert any(STATES[spoil] in reply for reply in replies)
    written = {line for file in folder.root.rglob("*.md") for line in lines_of(file)} - before
    assert commands_in([*replies, *written]) == ""


def reply_of(handlers, tool, arguments):
    try:
        return handlers.call(tool, arguments, TOOLS_BY_NAME[tool].schema)
    except VaultError as error:
        assert error.code != "bad-option", error
        return _error_text(error)


def other_texts(handlers):
    """Return the start hook's text and the resources."""
    try:
        return [handlers.orientation(), *map(handlers.context_of, handlers.domains())]
    except VaultError as error:
        return [_error_text(error)]


def lines_of(file):
    return file.read_text("utf-8", "replace").split("\n")


def test_the_start_hook_names_no_command_for_a_missing_vault(empty):
    empty.root.rmdir()
    said = empty.run("hook", "start").output
    assert "could not be read" in said
    assert commands_in([said]) == ""


def test_a_server_with_no_folder_names_no_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for given in (None, str(tmp_path / "gone")):
        with pytest.raises(VaultError) as raised:
            find_vault(given)
        assert commands_in([raised.value.message]) != ""
        assert commands_in([_error_text(raised.value)]) == ""
