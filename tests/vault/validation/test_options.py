"""Levels, own schemas, secrets and the forms of output."""

import json

import pytest
import yaml
from support import CONTEXT, REPOSITORY, SETTINGS, TASKS

TOKEN = "a1B2c3D4" * 5


def test_a_rule_can_be_turned_down_by_path_and_in_one_note(folder):
    folder.write(
        SETTINGS, "overrides:\n  Drafts/: {link-broken: Note}\n  Drafts/old: {link-broken: off}\n"
    )
    heads = {
        "a.md": "",
        "Drafts/b.md": "",
        "Drafts/old/c.md": "",
        "d.md": "---\ncontextos-rules: [link-broken]\n---\n",
        "Drafts/e.md": "---\ncontextos-rules: {link-broken: error}\n---\n",
    }
    for path, head in heads.items():
        folder.write(path, f"{head}[[gone]]")
    found = {finding["path"]: finding["severity"] for finding in folder.findings()}
    assert found == {"a.md": "warning", "Drafts/b.md": "note", "Drafts/e.md": "error"}


def with_schema(folder, schema):
    folder.write(SETTINGS, "schemas: {Clients/: z_contextos/client.json}")
    folder.write(
        "z_contextos/client.json", schema if isinstance(schema, str) else json.dumps(schema)
    )
    folder.write("Clients/a.md", "---\nOwner: Mira\nseats: 0\n---\n")


def test_a_folder_can_have_its_own_schema(folder):
    with_schema(
        folder, {"allOf": [{"required": ["Owner"]}], "properties": {"seats": {"minimum": 1}}}
    )
    folder.write("Clients/b.md", "No properties.")
    found = [(f["rule"], f["path"], f["line"], f["message"].split()[0]) for f in folder.findings()]
    assert found == [
        ("frontmatter-schema", "Clients/a.md", 3, "`seats`:"),
        ("frontmatter-schema", "Clients/b.md", 1, "`Owner`"),
    ]


@pytest.mark.parametrize(
    "schema", ["{", {"$schema": []}, {"type": "nonsense"}, {"$ref": "other.json"}, {"$ref": "#"}]
)
def test_a_schema_that_cannot_be_used_is_named(folder, schema):
    with_schema(folder, schema)
    assert "client.json cannot be used" in folder.json("validate")["error"]["message"]


@pytest.mark.parametrize(
    "secret",
    [
        *(
            prefix + TOKEN
            for prefix in (
                "ghp_",
                "sk-ant-api03-",
                "xoxb-1",
                "sk_live_",
                "Bearer ",
                "API key: ",
                "Password::  ",
            )
        ),
        "AKIA" + TOKEN[:16].upper(),
        f"postgres://app:{TOKEN}@localhost/db",
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        "DE12 3456 7890",
    ],
)
def test_secrets_are_found_and_never_repeated(folder, secret):
    folder.write(SETTINGS, "never_store: ['DE\\d\\d( \\d{4})+']")
    folder.write("a.md", f"[[{secret}]]\n```\n{secret}\n```\n")
    assert [finding["line"] for finding in folder.findings("secret-in-note")] == [1, 3]
    refused = folder.run("capture", secret)
    assert refused.exit_code == 1
    assert secret[-10:] not in folder.run("validate").output + refused.output


@pytest.mark.parametrize(
    "text",
    [
        *(
            "Password: 1Password/Work",
            "password: <yours-2026>",
            "api_key = $OPENAI_KEY_2",
            "ghp_" + "x" * 36,
        ),
        *(
            "risk-assessment-for-the-whole-of-2026-and-beyond",
            "commit " + "ab12" * 10,
            "ASIAPACIFICREGIONALS",
        ),
    ],
)
def test_what_is_no_secret(folder, text):
    folder.write("a.md", text)
    assert folder.findings() == []


def test_a_bad_never_store_pattern_is_a_settings_error(folder):
    folder.write(SETTINGS, "never_store: ['(']")
    assert folder.json("validate")["error"]["code"] == "bad-settings"


def test_five_thousand_findings_fit_a_screen(folder):
    folder.write("a.md", "[[gone]] #odd\n" * 2500)
    lines = folder.run("validate").stdout.splitlines()
    assert len(lines) < 30
    assert "  2,500  link-broken" in lines
    assert len(folder.run("validate", "--all").stdout.splitlines()) > 5000


def test_github_annotations_count_from_the_repository(folder, monkeypatch):
    monkeypatch.chdir(folder.root.parent)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    folder.write("a, b.md", "\n[[100%]]")
    first = folder.run("validate", "--format", "github").stdout.splitlines()[0]
    assert first.startswith(
        '::warning file=vault/a%2C b.md,line=2,title=link-broken::No file matches "100%25"'
    )


def test_the_pre_commit_hook_runs_a_real_command(folder):
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_bytes())
    folder.write("a.md", "[PLACEHOLDER]")
    assert folder.run(*hook["entry"].split()[1:]).exit_code == 1


def test_obsidians_own_settings_are_honoured(folder):
    statuses = {"customStatuses": [{"symbol": ">", "type": "DONE"}]}
    plugin = json.dumps({"globalFilter": "#task", "statusSettings": statuses})
    folder.write(".config/plugins/obsidian-tasks-plugin/data.json", plugin)
    folder.write(".config/app.json", json.dumps({"userIgnoreFilters": ["Old/", "/draft\\d/"]}))
    folder.append(TASKS, "- [>] Handed on\n")
    for path in ("Old/a.md", "draft1.md", "kept.md"):
        folder.write(path, "zebra")
    folder.run("task", "add", "Call")
    assert [task["text"] for task in folder.json("task", "list")["tasks"]] == ["#task Call"]
    assert [part["path"] for part in folder.json("context", "zebra")["included"]] == ["kept.md"]
    assert folder.findings() == []


def test_no_other_finding_or_diff_repeats_a_secret(folder):
    facts = "## Key Facts\n- Wifi password: Tr0ub4dor3\n- Wifi password: ask Tom\n"
    folder.domain("sales", facts)
    folder.append("Domains/sales/_index.md", "- Wifi password: none\n")
    output = (
        folder.run("validate").stdout + folder.run("fact", "sales", "A", "1", "--dry-run").stdout
    )
    assert all(sign in output for sign in ("conflicting-facts", "contradicts", f"+++ b/{CONTEXT}"))
    assert "Tr0ub4dor3" not in output


def test_settings_under_a_near_name_are_not_ignored(folder):
    folder.write(SETTINGS.replace("yaml", "yml"), "private: [Health]")
    assert "Rename it" in folder.run("context", "zebra").stderr
