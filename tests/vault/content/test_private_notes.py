"""A private note still counts for bookkeeping, but none of its words are shown."""

from support import DATA, SETTINGS

from contextos_vault.vault.privacy import WITHHELD


def test_a_private_week_that_was_closed_is_still_closed(folder):
    folder.journal(3, "Rain.\n")
    folder.journal(13, "Sun.\n")
    folder.write(SETTINGS, "private: [Weekly-Journals]\n")
    assert folder.json("status")["missed_rituals"] == []


def test_a_question_in_a_private_list_still_waits_but_is_not_shown(folder):
    folder.journal(10, "blue one, thursday??\n")
    (passage,) = folder.json("unread")["passages"]
    row = f"- [[2026-03-10]]: Which blue one? %% {passage['id']} %%\n"
    folder.write(f"{DATA}/Distilled/_questions.md", row)
    assert folder.json("unread")["passages"][0]["question"] == "Which blue one?"
    folder.write(SETTINGS, "private: [_questions]\n")
    assert folder.json("unread")["passages"][0]["question"] == WITHHELD


def test_a_tag_from_private_rules_is_allowed_but_never_suggested(folder):
    rules = folder.write("z_contextos/rules/_rules-tagging.md", "- #health/therapy\n")
    folder.write("Plan.md", "#health/therapy and #health/therapi\n")
    (finding,) = folder.findings("tag-unknown")
    assert "Did you mean #health/therapy?" in finding["message"]
    folder.write(rules, "---\nprivate: true\n---\n- #health/therapy\n")
    (finding,) = folder.findings("tag-unknown")
    assert "therapy" not in finding["message"]
