"""The page offers a button where the command line names a command."""

import inspect
import re

import pytest
from support import CONTEXT, TASKS

from contextos_vault import VaultError
from contextos_vault.frontends.dashboard.server import CALLS
from contextos_vault.frontends.dashboard.wording import HINT_BUTTONS, PAGE_WORDING, for_page
from contextos_vault.hints import Hint, Message
from contextos_vault.vault.validation.check import RULES

COMMAND = re.compile(r"`vault |(?<![\w-])--\w")
ABOUT_RUNNING_CODE = {Hint.FROM_OPTION, Hint.READ_CODE_LOG, Hint.UNDO_CODE_CHANGE}


def test_every_hint_is_worded_without_a_command_and_its_button_makes_a_known_call():
    assert PAGE_WORDING.keys() == set(Hint)
    commands = {hint for hint in Hint if COMMAND.search(for_page(Message(hint)))}
    assert commands == ABOUT_RUNNING_CODE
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
