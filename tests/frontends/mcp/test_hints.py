"""Advice is worded for each front end, and nothing else is reworded."""

import copy
import json

import pytest
from support import CONTEXT, DATA, TASKS

from contextos_vault import VaultError
from contextos_vault.frontends.mcp.wording import TOOL_WORDING, for_tools
from contextos_vault.hints import Hint, Message, join_messages

OWN_WORDS = "Run `vault ritual run eow` with --date, then `vault ritual answer`"


@pytest.mark.parametrize("hint", Hint)
def test_every_hint_has_a_wording_in_each_front_end(hint):
    message = Message("Next: ", hint.of(7))
    assert message == f"Next: {hint.value.format(7)}"
    assert for_tools(message) == f"Next: {TOOL_WORDING[hint].format(7)}"
    assert "{}" in hint.value or "{0}" in hint.value or "{}" not in TOOL_WORDING[hint]


def test_a_message_keeps_its_hints_when_it_is_joined_trimmed_or_copied():
    joined = join_messages("\n", ["`vault undo`", Message("Try ", Hint.UNDO, ".."), ""])
    assert json.dumps(joined) == json.dumps("`vault undo`\nTry `vault undo`..\n")
    trimmed = copy.deepcopy(joined).rstrip().removesuffix(".")
    assert for_tools(trimmed) == "`vault undo`\nTry `undo`."


def test_an_error_rewords_its_advice_and_not_the_words_that_it_quotes(folder, call):
    text = "`vault task list` --due"
    assert call("record", kind="task-done", text=text) == (
        f'error[unknown-task]: No open task fits "{text}". The task list shows them.'
    )
    with pytest.raises(VaultError) as raised:
        folder.open().edits().finish_task(text)
    assert type(raised.value.message) is str
    assert raised.value.message.endswith(". `vault task list` shows them.")


def test_a_ritual_rewords_its_advice_and_not_a_task_that_looks_like_advice(folder, call):
    folder.append(TASKS, f"\n- [ ] {OWN_WORDS} **due 2026-03-01**\n")
    folder.journal(10, "We met the roaster.\n")
    call("ritual", name="wrap")
    shown = call("ritual", name="morning")
    assert OWN_WORDS in shown
    assert "session): see “Waiting for you” in the dashboard." in shown
    stored = "".join(file.read_text("utf-8") for file in folder.root.glob(".contextos/runs/*.json"))
    assert "session): see " in stored
    assert "use `answer`" not in stored


def test_a_finding_is_reworded_from_the_cache_too_and_what_it_quotes_is_not(folder, call):
    folder.append(CONTEXT, "\n## 2026-03-02\n\nWe lost the hotel.\n")
    facts = "## Key Facts\n\n- Backup: `vault undo`\n- Backup: with --date\n"
    folder.write(f"{DATA}/Domains/green-buying/_context.md", facts)
    first, cached = call("validate"), call("validate")
    assert first == cached
    assert "belongs in the log. The ritual eow moves it." in cached
    assert 'Backup is "with --date" here but "`vault undo`"' in cached


def test_the_map_rewords_its_advice_and_a_context_keeps_a_note_as_it_is(folder, call):
    assert "load one with `domain`" in call("context")
    folder.append(CONTEXT, "\n- Left out of the script: start it with --domain beans\n")
    served = call("context", domain="sales")
    assert "start it with --domain beans" in served
    assert "raise `budget`" not in served


def test_a_ritual_says_who_can_add_a_source(call):
    assert "“Add a source” in the dashboard" in call("ritual", name="morning")


def test_each_rule_declares_the_hints_in_its_findings(folder):
    folder.append(CONTEXT, "\n- Is it so? [confirm]\n\n## 2026-03-02\n\nWe lost the hotel.\n")
    folder.journal(2, "We met the roaster.\n")
    folder.journal(9, "We met the farmer.\n")
    advised = [f for f in folder.open().validate().findings if any(h in f.message for h in Hint)]
    assert len({finding.rule for finding in advised}) >= 3
    assert [f.rule for f in advised if for_tools(f.with_hints) == f.message] == []


def test_the_resume_note_keeps_a_result_that_speaks_of_a_version(folder, call):
    said = call("write", path="Notes/Plan Its version.md", text="A plan.")
    assert "Its version is now" in said
    resume = folder.read("z_contextos/system/_resume.md")
    assert ("Plan Its version" in resume, "is now" in resume) == (True, False)
