"""The page offers a button where the command line names a command."""

import inspect
import re
import shutil

import pytest
from support import CONTEXT, DATA, TASKS

from contextos_vault import VaultError
from contextos_vault.editing.workspace import Workspace
from contextos_vault.frontends.dashboard.inline_text import spans
from contextos_vault.frontends.dashboard.server import CALLS
from contextos_vault.frontends.dashboard.wording import HINT_BUTTONS, PAGE_WORDING, for_page
from contextos_vault.hints import Hint, Message
from contextos_vault.vault.validation.check import RULES

COMMAND = re.compile(r"`vault |(?<![\w-])--\w")


def test_every_hint_is_worded_without_a_command_and_its_button_makes_a_known_call():
    assert PAGE_WORDING.keys() == set(Hint)
    commands = {hint for hint in Hint if COMMAND.search(for_page(Message(hint)))}
    assert commands == set()
    for button in HINT_BUTTONS.values():
        assert "opens" in button or button["values"].keys() == CALLS[button["call"]].keys()


@pytest.mark.parametrize("rule", RULES.values(), ids=list(RULES))
def test_a_rule_names_a_command_only_by_a_hint_that_it_declares(rule):
    check = rule.check_note or rule.check_path or rule.check_vault
    source = inspect.getsource(check)
    assert COMMAND.findall(source) == []
    assert {Hint[name] for name in re.findall(r"Hint\.([A-Z_]+)", source)} <= set(rule.hints)


def test_the_owners_own_words_are_not_taken_for_advice(folder):
    folder.append(TASKS, "\n- [ ] Try `vault ritual run eow` 📅 2026-03-01\n")
    (task,) = folder.open().board().today()["tasks"]["rows"]
    assert task["spans"][-1] == {"text": "vault ritual run eow", "code": True}


def test_bold_text_may_hold_a_button(folder):
    snapshot = Workspace(folder.root, None).snapshot()
    line = Message("**Waiting (", Hint.RUN_TRANSCRIPT, ")** now")
    shown = [(span["text"], "bold" in span) for span in spans(snapshot, line)]
    assert shown == [("Waiting (", True), ("Transcript", False), (")", True), (" now", False)]


def test_a_form_that_lacks_a_domain_names_no_command(empty):
    api = empty.open().board()
    api.set_up("")
    shutil.rmtree(empty.root / DATA / "Domains")
    shutil.rmtree(empty.root / "Domains")
    with pytest.raises(VaultError) as raised:
        api.new_project("Van", "sales")
    assert for_page(raised.value.with_hints).endswith("“Set up” adds domains.")


def test_the_audit_names_no_run_by_its_id(northwind):
    api = northwind.open().board()
    api.run_briefing()
    rows = api.run_ritual("context-audit", "")["output"]
    text = "".join(span["text"] for row in rows for span in row["spans"])
    assert "Waiting for you" in text and "File the backlog" in text
    assert not re.search(r"[a-z]-\d{4}-\d\d", text)


def test_a_refusal_names_its_rule_only_outside_the_page(folder):
    def plan(draft):
        draft.write(CONTEXT, folder.read(CONTEXT).replace("updated: ", "updated: x"))

    with pytest.raises(VaultError, match="break the rule") as raised:
        Workspace(folder.root, None).write("edit", plan, checked=True)
    assert for_page(raised.value.with_hints).startswith(f"That would cause an error in {CONTEXT}")


def test_markup_that_a_generated_block_escapes_is_reported(folder):
    run = folder.ritual("morning")["run"]
    said = folder.open().board().answer(run, "focus", {"priorities": ["Ask <b> about #popup"]})
    assert "saved as plain text" in str(said)


def test_a_button_acts_on_what_it_showed_or_on_nothing(folder):
    api = folder.open().board()
    folder.write(TASKS, "- [ ] New on top\n- [ ] Ring Ines\n- [ ] Twice\n- [ ] Twice\n")
    api.close_task(1, "Ring Ines", is_done=True)
    assert folder.read(TASKS).startswith("- [ ] New on top\n- [x] Ring Ines")
    folder.domain("sales", updated="2062-03-08")
    before = folder.contents()
    with pytest.raises(VaultError, match="in the future"):
        api.mark_reviewed(CONTEXT)
    for late in (
        lambda: api.close_task(2, "Ring Ines", is_done=True),
        lambda: api.close_task(1, "Twice", is_done=True),
        lambda: api.fix("log-order", CONTEXT, 1),
        lambda: api.mark_reviewed("Gone.md"),
    ):
        with pytest.raises(VaultError, match="changed since it was shown"):
            late()
    assert folder.contents() == before
