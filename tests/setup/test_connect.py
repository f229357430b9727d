import json
import os
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from platforms import symlink
from support import Folder

from contextos_vault.errors import RefusedError
from contextos_vault.setup import config_file
from contextos_vault.setup.clients import Machine, client_named
from contextos_vault.setup.connect import plan_connect
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.storage.user_files import Replacement, replace_all

OTHERS = """\
{
\t"theme": "Zoë \\u00e9 📅",
\t"mcpServers": {
\t\t"other": {"command": "x", "args": ["-y"], "env": {"TOKEN": "hunter2-hunter2"}}
\t},
\t"size": 1.50e3
}
"""
TOML = """\
# Mine
model = "o3"  # the best

[mcp_servers.other]
command = "x"

# About profiles
[profiles.fast]
model = "mini"
"""


def entry(file, name="contextos"):
    return json.loads(file.read_bytes())["mcpServers"][name]


def edit(file, **changes):
    file.write_text(json.dumps({"mcpServers": {"contextos": entry(file) | changes}}))


def test_the_entry_is_absolute_and_shares_our_folders(folder, cursor, home, monkeypatch):
    monkeypatch.delenv("CONTEXTOS_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "elsewhere"))
    said = folder.run("connect", "cursor", "--read-only").stdout
    assert entry(cursor) == {
        "command": sys.executable,
        "args": [
            "-P",
            "-m",
            "contextos_vault",
            "serve",
            "--vault",
            str(folder.root),
            "--read-only",
        ],
        "env": {
            "PYTHONUTF8": "1",
            "CONTEXTOS_STATE_DIR": os.environ["CONTEXTOS_STATE_DIR"],
            "CONTEXTOS_CONFIG_DIR": os.environ["CONTEXTOS_CONFIG_DIR"],
            "CONTEXTOS_CACHE_DIR": str(cache_folder()),
        },
    }
    assert sys.platform != "linux" or cache_folder() == home / "elsewhere/contextos-vault"
    assert str(cursor) in said and "quit Cursor fully" in said
    assert "was read-only" in folder.run("connect", "cursor").stdout


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_rest_of_a_linked_file_keeps_its_values_and_indentation(folder, cursor, home, newline):
    real, original = home / "dotfile.json", OTHERS.replace("\n", newline).encode()
    real.write_bytes(original)
    real.chmod(0o640)
    mode = real.stat().st_mode
    symlink(cursor, real)
    [backup] = folder.json("connect", "cursor")["backups"]
    assert f'}},{newline}\t\t"contextos": {{{newline}\t\t\t"command"'.encode() in real.read_bytes()
    connected = Folder(home).contents()
    assert folder.json("connect", "cursor")["changed"] == []
    assert Folder(home).contents() == connected
    assert folder.json("connect", "cursor", "--remove")["backups"] != [backup]
    assert cursor.is_symlink()
    assert (home / backup).read_bytes() == original
    assert json.dumps(json.loads(real.read_bytes())) == json.dumps(json.loads(original))
    for file in (real, home / backup):
        assert file.stat().st_mode == mode


def test_exact_numbers_and_half_characters_survive(folder, cursor):
    values = ["1.50e3", "0.12345678901234567890123", "1e400", "9" * 30, '"cut \\ud83d"', '"Zoë"']
    lines = ",\n".join(f'  "k{number}": {value}' for number, value in enumerate(values))
    cursor.write_text(f"{{\n{lines}\n}}\n", "utf-8")
    assert folder.run("connect", "cursor").exit_code == 0
    assert cursor.read_text("utf-8").startswith(f'{{\n{lines},\n  "mcpServers"')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [OTHERS, "", " \n"])
def test_marked_and_empty_files_are_read(folder, cursor, text, encoding):
    cursor.write_bytes(text.encode(encoding))
    assert "plain UTF-8" in folder.run("connect", "cursor").stdout
    written = json.loads(cursor.read_text("utf-8"))
    assert written["mcpServers"].pop("contextos")
    assert written == (json.loads(text) if text.strip() else {"mcpServers": {}})


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (".claude.json", '{\n// mine\n"a": 1}', "line 2: It is not plain JSON: it has a comment"),
        (".claude.json", '{\n"a": 1,\n}', "line 2: It is not plain JSON: no entry follows"),
        (".claude.json", '{"a": {"b": 1,\n"b": 2}}', 'line 2: It is not plain JSON: "b" is there'),
        (".claude.json", '{"a":\nNaN}', "line 2: It is not plain JSON: NaN"),
        (".claude.json", '{"a": "C:\\Users"}', "Write each \\ in a path"),
        (".claude.json", "[]", "line 1: The whole file must be"),
        (".claude.json", '{\n"mcpServers": []}', "line 2: `mcpServers` must be"),
        (
            ".claude/settings.json",
            '{"hooks": {\n"PostToolUse": {}}}',
            "line 2: `hooks.PostToolUse`",
        ),
        (".codex/config.toml", "a = 1\na = 2\n", "line 2: It is not valid TOML"),
        (".codex/config.toml", "\nmcp_servers = 1\n", "line 2: `mcp_servers` must be a table"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_every_write(folder, home, name, text, said):
    Folder(home).write(name, text)
    before = Folder(home).contents()
    result = folder.run("connect", "codex" if "codex" in name else "claude-code")
    assert (result.exit_code, Folder(home).contents()) == (2, before)
    assert said in result.stderr and "Nothing was written" in result.stderr


@pytest.mark.parametrize("options", [[], ["--remove"]])
def test_an_entry_that_is_not_for_this_vault_is_left(folder, cursor, home, options):
    Folder(home).run("connect", "cursor")
    for text in (cursor.read_text("utf-8"), '{"mcpServers": {"contextos": {"command": "x"}}}'):
        cursor.write_text(text)
        result = folder.run("connect", "cursor", *options)
        assert (result.exit_code, cursor.read_text("utf-8")) == (1, text)
        assert "--name" in result.stderr
    folder.run("connect", "cursor", "--name", "work")
    assert entry(cursor, "work")["args"][-1] == str(folder.root)


@pytest.mark.parametrize("lost", ["vault", "program"])
def test_a_dead_entry_is_replaced_and_keeps_the_users_additions(folder, cursor, home, lost):
    (home / "old").mkdir()
    Folder(home / "old").run("connect", "cursor")
    command = str(home / "gone") if lost == "program" else sys.executable
    edit(cursor, command=command, env={"MINE": "1"}, timeout=5)
    if lost == "vault":
        (home / "old").rmdir()
    assert "no longer exists" in folder.run("connect", "cursor").stdout
    new = entry(cursor)
    assert (new["args"][-1], new["env"]["MINE"], new["timeout"]) == (str(folder.root), "1", 5)


def test_a_dry_run_writes_nothing_and_shows_no_key(folder, cursor, home):
    cursor.write_text(json.dumps(json.loads(OTHERS)))
    folder.run("connect", "cursor")
    cursor.write_text(
        cursor.read_text("utf-8").replace('"PYTHONUTF8"', '"K": "hunter2", "PYTHONUTF8"'), "utf-8"
    )
    before = Folder(home).contents()
    for option in ("--read-only", "--remove"):
        diff = folder.json("connect", "cursor", "--dry-run", option)["diff"]
        assert json.dumps(str(folder.root)) in diff and "hunter2" not in diff
    assert Folder(home).contents() == before


def test_a_file_changed_after_it_was_read_is_not_overwritten(folder, home):
    plan = plan_connect(
        client_named("claude-code", Machine()), folder.root, "a", {}, read_only=False
    )
    Folder(home).write(".claude/settings.json", "{}")
    with pytest.raises(RefusedError, match="changed after it was read"):
        replace_all(plan.replacements)
    assert Folder(home).contents() == {".claude": None, ".claude/settings.json": b"{}"}


def test_a_failed_write_takes_back_the_earlier_ones(home):
    for name in ("a", "file"):
        (home / name).write_bytes(b"old")
    changes = [Replacement(home / "a", b"old", b"new"), Replacement(home / "file/b", None, b"new")]
    with pytest.raises(RefusedError, match="No file was changed"):
        replace_all(changes)
    assert Folder(home).contents() == {"a": b"old", "file": b"old"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [TOML, "", 'mcp_servers = {other = {command = "x"}}\n', 'mcp_servers.other.command = "x"'],
)
def test_codex_keeps_its_comments_and_settings(folder, home, monkeypatch, text, newline):
    monkeypatch.setenv("CODEX_HOME", str(home))
    files = Folder(home)
    files.write("config.toml", text.replace("\n", newline))
    folder.run("connect", "codex")
    if text == TOML:
        assert files.read("config.toml").startswith(text.replace("\n", newline))
        files.append("config.toml", f"{newline}# Later{newline}[later]{newline}")
        text += "# Later\n[later]\n"
    folder.run("connect", "codex", "--read-only")
    servers = tomllib.loads(files.read("config.toml"))["mcp_servers"]
    assert servers["contextos"]["args"][-2:] == [str(folder.root), "--read-only"]
    assert folder.run("connect", "codex", "--remove").exit_code == 0
    left = files.read("config.toml")
    assert tomllib.loads(left) == tomllib.loads(text)
    assert "#" not in text or [*filter(None, left.split(newline))] == [
        *filter(None, text.split("\n"))
    ]


def test_a_windows_package_copy_is_changed_in_place_of_the_documented_file(folder, home):
    name, files = "Claude/claude_desktop_config.json", Folder(home)
    environ = {"APPDATA": str(home / "R"), "LOCALAPPDATA": str(home / "L")}
    files.write(f"R/{name}", "{}")
    (home / "L/Packages/Claude_pzs8").mkdir(parents=True)
    assert (
        client_named("claude-desktop", Machine("win32", environ, home)).config == home / "R" / name
    )
    copy = home / files.write(f"L/Packages/Claude_pzs8/LocalCache/Roaming/{name}", OTHERS)
    client = client_named("claude-desktop", Machine("win32", environ, home))
    plan = plan_connect(client, folder.root, "contextos", {}, read_only=False)
    replace_all(plan.replacements)
    assert [one.file for one in plan.replacements] == [copy]
    assert entry(copy) and entry(copy, "other") and files.read(f"R/{name}") == "{}"


@pytest.mark.parametrize(
    ("platform", "place"),
    [("darwin", "Library/Application Support"), ("linux", ".config"), ("win32", "AppData/Roaming")],
)
def test_where_claude_desktop_keeps_its_config(home, platform, place):
    config = client_named("claude-desktop", Machine(platform, {}, home)).config
    assert config == home / place / "Claude/claude_desktop_config.json"


@pytest.mark.parametrize(
    "arguments",
    [
        ["claude"],
        ["cursor", "--project", "."],
        ["claude-code", "--project", "no"],
        ["codex", "--name", "a b"],
    ],
)
def test_wrong_use_writes_nothing(folder, home, arguments):
    assert (folder.run("connect", *arguments).exit_code, Folder(home).contents()) == (2, {})


def test_a_path_that_the_client_would_expand_is_refused(home, cursor):
    (home / "${HOME}").mkdir()
    assert Folder(home / "${HOME}").json("connect", "cursor")["error"]["code"] == "bad-path"
    assert not cursor.exists()


KEYS = st.sampled_from(["a", "", 'é"{', "NaN"])
VALUES = st.recursive(
    st.none() | st.integers() | KEYS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES), st.sampled_from([None, 0, 3]))
def test_rewriting_gives_the_values_asked_for(old, new, indent):
    text = json.dumps(old, indent=indent, ensure_ascii=False)
    assert config_file.parse_json(config_file.format_json(new, like=text)) == new
    if indent:
        assert config_file.format_json(old, like=text) == text


def test_a_vault_that_is_gone_can_still_be_disconnected(folder, cursor):
    folder.run("connect", "cursor")
    folder.root.rename(folder.root.with_name("away"))
    assert folder.run("connect", "cursor", "--remove").exit_code == 0
    assert "contextos" not in cursor.read_text("utf-8")
