"""`vault stats --with --without`, on logs in the form that Claude Code 2.1 writes."""

import json

import pytest
from support import REPOSITORY, Folder

from contextos_vault.vault.tokens import count_tokens

KEYS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
TOTALS = ("input", "cache_writes", "cache_reads", "output", "total")
PROJECT = ".claude/projects/-work"
SEARCH = "mcp__contextos__search"


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def reply(name, tokens=(1, 20, 300, 4), *blocks, model="opus", **more):
    usage = dict(zip(KEYS, tokens, strict=False))
    message = {"id": name, "model": model, "content": list(blocks), "usage": usage}
    return {"type": "assistant", "message": message, **more}


def call(name, tool, **arguments):
    return {"type": "tool_use", "id": name, "name": tool, "input": arguments}


def result(name, content, **more):
    return user([{"type": "tool_result", "tool_use_id": name, "content": content}], **more)


def attachment(kind, **fields):
    return {"type": "attachment", "attachment": {"type": kind, **fields}}


ASK = user("Zanzibar order?")
HOOK = attachment("hook_success", command="py -m contextos_vault hook start --vault v", content="A")
WITH = [ASK, reply("w", (1, 20, 300, 4), call("t", SEARCH)), result("t", "Zanzibar: 8 kg")]
WITHOUT = [ASK, reply("o", (2, 40, 600, 8))]


@pytest.fixture
def logs(home):
    """Writes logs where Claude Code keeps them. The home folder is no vault."""

    class Logs(Folder):
        def log(self, name, lines, tail=""):
            self.write(f"{PROJECT}/{name}", "".join(f"{json.dumps(x)}\n" for x in lines) + tail)

        def compare(self, ours=WITH, theirs=WITHOUT, tail=""):
            self.log("aa11.jsonl", ours, tail)
            self.log("aa22.jsonl", theirs)
            return self.json("stats", "--with", "aa11", "--without", "aa22")

    return Logs(home)


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


def test_a_loss_is_as_plain_as_a_saving_and_no_text_is_shown(logs):
    report = logs.compare()
    assert report["summary"].endswith('325 fewer tokens than the "without" one: a saving of 50.0%.')
    assert (report["difference"]["total"], codes(report)) == (-325, [])
    report = logs.compare([*WITH, reply("w2"), reply("w3")])
    assert report["summary"].endswith('325 more tokens than the "without" one: a loss of 50.0%.')
    path = str(logs.root / PROJECT / "aa22.jsonl")
    printed = logs.run("stats", "--with", "AA11", "--without", path).stdout
    assert "+325" in printed and "not a benchmark" in printed
    assert "zanzibar" not in (printed + json.dumps(report)).lower()
    assert "as many tokens" in logs.compare([*WITH, reply("w2")])["summary"]


def test_each_reply_counts_once_with_its_final_figures(logs):
    lines = [
        ASK | {"uuid": "1"},
        reply("a", (1, 20, 300, 1), uuid="2"),
        reply("a", (1, 20, 300, 50), call("t", SEARCH), uuid="3"),
        result("t", "8 kg", uuid="4"),
    ]
    error = reply("e", (9, 9, 9, 9), model="<synthetic>", isApiErrorMessage=True)
    ours = logs.compare([*lines, error, *lines, lines[1]])["with"]
    assert [ours[name] for name in TOTALS] == [1, 20, 300, 50, 371]
    assert (ours["turns"], ours["replies"], ours["tool_calls"]) == (1, 1, 1)
    assert (ours["tool_output"], ours["models"]) == (count_tokens("8 kg"), ["opus"])
    assert ours["notes"][0].startswith("Errors")


def test_only_what_the_person_sent_is_a_turn(logs):
    injected = [
        user("Skill text", isMeta=True),
        user("Summary", isCompactSummary=True),
        user("Look", isSidechain=True),
        user("Done", origin={"kind": "task-notification"}),
        user("[Request interrupted by user]"),
        user("<command-name>/model</command-name>"),
        user("<local-command-stdout>Set</local-command-stdout>"),
        reply("b"),
    ]
    assert logs.compare([*WITH, *injected])["with"]["turns"] == 1
    sent = [
        user([{"type": "image"}]),
        attachment("queued_command", commandMode="prompt", prompt="And Oslo?"),
        user("<command-name>/vault-morning</command-name>"),
        user("Skill text", isMeta=True),
        reply("c"),
    ]
    assert logs.compare([*WITH, *sent])["with"]["turns"] == 4


def test_subagents_and_compactions_count_wherever_their_logs_are(logs):
    logs.log("aa11/subagents/agent-a.jsonl", [user("Look"), reply("a", [1000], agentId="a")])
    logs.log("forked-from/subagents/agent-b.jsonl", [reply("b", [2000], agentId="b")])
    logs.log("agent-c.jsonl", [reply("c", [4000], agentId="c", sessionId="aa11")])
    logs.log("agent-d.jsonl", [reply("d", [99], agentId="d", sessionId="another")])
    came = {"requestId": "r", "usage": {"input_tokens": 8000}}
    compaction = attachment("model_call", source="compact", came=came)
    logs.log("aa11/subagents/model-calls/calls.jsonl.record", [compaction])
    lines = [
        result("u", "", toolUseResult={"agentId": "b"}, sessionId="aa11"),
        reply("e", [16000], isSidechain=True, agentId="e"),
        {"type": "system", "subtype": "compact_boundary"},
    ]
    ours = logs.compare([*WITH, *lines])["with"]
    assert (ours["input"], ours["subagents"], ours["turns"], ours["notes"]) == (31001, 4, 1, [])


@pytest.mark.parametrize(
    ("line", "tail", "note", "warnings"),
    [
        ({}, '{"type": "assis', "Line 5 of aa11.jsonl is cut short", ["incomplete"]),
        ({"type": "assistant"}, "", "no content", ["incomplete"]),
        (reply("x", ["many", 5]), "", "no token counts", ["incomplete"]),
        (result("u", "", toolUseResult={"agentId": "b"}), "", "Subagents", ["incomplete"]),
        ({"type": "system", "subtype": "compact_boundary"}, "", "Compactions", ["incomplete"]),
        (result("u", [{"type": "image", "source": {"data": "AAAA"}}]), "", "Images", []),
        (result("u", "<persisted-output>\nSaved"), "", "preview", []),
    ],
)
def test_what_is_left_out_is_named(logs, line, tail, note, warnings):
    report = logs.compare([*WITH, line], tail=tail)
    [given] = report["with"]["notes"]
    assert note in given and (report["with"]["total"], codes(report)) == (325, warnings)


@pytest.mark.parametrize(
    ("tool", "command", "is_ours"),
    [
        ("mcp__plugin_contextos_vault__read", "", True),
        ("mcp__github__search", "", False),
        ("Bash", "cd notes && vault context order", True),
        ("Bash", "python -m contextos_vault search order", True),
        ("PowerShell", r'& "C:\My Tools\vault.exe" status', True),
        ("Bash", "timeout 60 vault context order", True),
        ("Bash", "grep vault search.md; ls ~/vault status", False),
        ("Bash", "vault kv get secret", False),
    ],
)
def test_the_toolkits_part_of_the_tool_output(logs, tool, command, is_ours):
    lines = [ASK, reply("w", [1], call("t", tool, command=command)), result("t", "one two")]
    ours = logs.compare(lines)["with"]
    assert (ours["tool_output"], ours["toolkit_output"]) == (2, 2 if is_ours else 0)


@pytest.mark.parametrize("answer", ["Key  Value\nSeal Type  shamir", "Error checking seal status"])
def test_hashicorps_vault_is_not_the_toolkit(logs, answer):
    asked = reply("o", (2, 40, 600, 8), call("t", "Bash", command="vault status"))
    assert codes(logs.compare(theirs=[ASK, asked, result("t", answer)])) == []


def test_the_plugins_start_hook_is_recognised(logs):
    listing = json.loads((REPOSITORY / ".claude-plugin/marketplace.json").read_text("utf-8"))
    [hook] = listing["plugins"][0]["hooks"]["SessionStart"][0]["hooks"]
    command = " ".join([hook["command"], *hook["args"]])  # as Claude Code logs it
    started = attachment("hook_success", command=command, content="one two")
    assert logs.compare([started, *WITH])["with"]["hook_output"] == 2


OWN_TOTAL = {"type": "cost-state", "modelUsage": {"opus": {"inputTokens": 900}}}


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (WITHOUT, WITH, ["swapped", "toolkit-unused", "toolkit-in-without"]),
        ([HOOK, ASK, reply("w")], WITHOUT, ["toolkit-unused"]),
        (WITH, [HOOK, *WITHOUT], ["toolkit-in-without"]),
        ([HOOK, ASK, reply("w")], [HOOK, *WITHOUT], ["toolkit-unused", "toolkit-in-without"]),
        (WITH, [ASK, reply("o", model="haiku")], ["different-models"]),
        (WITH, [user("Hello"), reply("o")], ["different-prompts"]),
        (WITH, [user(" zanzibar\norder?"), reply("o")], []),
        (WITH, [ASK, reply("w")], ["shared-replies"]),
        (WITH, [ASK, reply("o", (1, 20, 900, 1))], ["mixed-directions"]),
        ([*WITH, OWN_TOTAL], WITHOUT, ["unlisted-calls"]),
    ],
)
def test_an_unfair_pair_is_called_so(logs, ours, theirs, expected):
    report = logs.compare(ours, theirs)
    assert codes(report) == expected
    assert ("does not test ContextOS" in report["summary"]) == ("toolkit-in-without" in expected)
    assert ("warning" in report["summary"]) == bool(expected)


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ("--with aa11 --without aa11.jsonl", "same-log", "same file"),
        ("--with aa11 --without aa", "ambiguous-log", "aa22.jsonl"),
        ("--with aa11 --without zz", "unknown-log", "aa22"),
        ("--with aa11 --without bb", "no-usage", "projects"),
        ("--with aa11", "bad-comparison", "both"),
        ("--with aa11 --without aa22 --days 30", "bad-comparison", "--days"),
    ],
)
def test_what_cannot_be_compared_is_refused(logs, arguments, code, said):
    logs.compare()
    logs.log("bb.jsonl", [ASK])
    error = logs.json("stats", *arguments.split())["error"]
    assert error["code"] == code and said in error["message"]
