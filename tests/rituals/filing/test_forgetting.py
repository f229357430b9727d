"""Forgetting: by a person for good, and by an assistant for now."""

import os
from pathlib import Path

import pytest
from support import CONTEXT, DATA, LOG, TASKS

from contextos_vault import VaultError
from contextos_vault.frontends.mcp.tools.registry import tools_for

SECRET = "Ines is leaving for Okapi"


@pytest.fixture
def told(folder, reader):
    """The text has reached every kind of place."""
    folder.journal(12, f"## End of Day\n\n- price is 12. {SECRET.lower()}. rain.\n")
    reader.ask()
    said = {"domain": "sales", "text": SECRET}
    reader.answer(
        ("okapi", {"op": "fact", "key": "Lead", **said}),
        ("okapi", {"op": "decision", **said}),
        ("okapi", {"op": "promise", "due": "2026-03-12", **said}),
        ("okapi", {"op": "fact", "domain": "sales", "key": "Price", "text": "12"}),
    )
    folder.write(
        CONTEXT, folder.read(CONTEXT).replace("cafés.", f"cafés. So\n{SECRET}. Tea sells.")
    )
    folder.ritual("morning")
    folder.json("search", "okapi")
    folder.run("capture", "x", today="2026-03-14")  # any write seals the logs
    return folder


def holding(*roots):
    files = (file for root in roots for file in Path(root).rglob("*") if file.is_file())
    return sorted(file.name for file in files if b"okapi" in file.read_bytes().lower())


def served(folder):
    commands = (
        *(["context", "is Ines leaving?"], ["context", "--domain", "sales"], ["search", "leaving"]),
        *(
            ["unread"],
            ["filed"],
            ["task", "list"],
            ["status"],
            ["briefing"],
            ["why", "sales", "lead"],
        ),
    )
    return "".join(folder.run(*command, today="2026-03-16").output for command in commands).lower()


def test_the_preview_lists_the_places_and_nothing_goes_without_a_yes(told):
    before = told.contents()
    places = told.json("forget", SECRET, "--dry-run")["places"]
    assert {(p["path"], p["is_own"]) for p in places} == {
        *((path, False) for path in (CONTEXT, LOG, TASKS, f"{DATA}/Daily-Journal/2026-03-13.md")),
        *((path, False) for path in ("Domains/sales/_index.md", f"{DATA}/People/Ines Roth.md")),
        (f"{DATA}/Daily-Journal/2026-03-12.md", True),
    }
    assert told.json("forget", SECRET)["error"]["code"] == "needs-yes"
    assert told.contents() == before


def test_it_leaves_all_but_the_owners_note_and_is_never_served_or_filed_again(told):
    result = told.json("forget", "ines is LEAVING for okapi!", "--yes", today="2026-03-16")
    assert (
        {CONTEXT, LOG, TASKS} <= set(result["changed"]),
        "git history" in result["notes"][-1],
    ) == (True, True)
    own = [os.environ[f"CONTEXTOS_{name}_DIR"] for name in ("STATE", "CACHE")]
    assert holding(told.root, *own) == ["2026-03-12.md"]
    assert "We sell to cafés. So\nTea sells.\n" in told.read(CONTEXT)
    assert ("Price: 12" in told.read(CONTEXT), "- Retired: Lead: Ines\n" in told.read(LOG)) == (
        True,
        True,
    )
    assert [f for f in told.findings(today="2026-03-16") if f["severity"] == "error"] == []
    told.meeting(14, f"Decision: {SECRET}\n\nTea. As I said, {SECRET}\n")
    told.distill(today="2026-03-16")
    assert "okapi" not in served(told)
    assert holding(told.root / DATA / "Domains") == []
    unread = [passage["text"] for passage in told.json("unread", today="2026-03-16")["passages"]]
    assert unread[:2] == ["Decision: [forgotten]", "Tea. [forgotten]"]


def test_the_owners_notes_change_only_when_they_say_so(told):
    told.run("forget", SECRET, "--yes", "--notes", today="2026-03-16")
    assert holding(told.root) == []
    assert "- price is 12. rain.\n" in told.read(f"{DATA}/Daily-Journal/2026-03-12.md")


def test_forgetting_does_not_accept_an_earlier_edit_to_a_log(told):
    told.write(LOG, told.read(LOG).replace("Set up.", "Tampered."))
    told.run("forget", SECRET, "--yes", today="2026-03-16")
    (finding,) = told.findings("log-rewritten", today="2026-03-16")
    assert "2026-03-01" in finding["message"]


@pytest.mark.parametrize(
    ("text", "code"), [("the", "bad-option"), ("?!", "text-empty"), ("no such words", "not-found")]
)
def test_words_that_mean_nothing_or_everything_are_refused(told, text, code):
    before = told.contents()
    assert told.json("forget", text, "--yes")["error"]["code"] == code
    assert told.contents() == before


def test_what_an_assistant_forgets_is_hidden_until_a_person_settles_it(told):
    desk = told.open("2026-03-16").desk()

    def call(tool, **arguments):
        return desk.call(tool, arguments, tools_for(False)[tool].schema)

    call("context", query=SECRET)
    before = told.contents()
    assert "Nothing is forgotten yet" in call("record", kind="forget", text=SECRET, stated=True)
    assert told.contents() == before
    assert "Hidden" in call("record", kind="forget", text=SECRET, stated=True)
    assert "okapi" not in (call("read", path=CONTEXT) + call("context") + served(told)).lower()
    with pytest.raises(VaultError, match="asked to forget"):
        call("record", kind="log", domain="sales", text=SECRET)
    assert "Hidden and not yet removed: 1 text" in told.run("status").stdout

    told.run("forget", "--restore")
    assert "okapi" in served(told)
    call("record", kind="forget", text=SECRET, stated=True)
    told.run("forget", "--yes", today="2026-03-16")
    assert holding(told.root) == ["2026-03-12.md"]
    assert "Hidden" not in told.run("status").stdout


def test_what_was_only_hidden_survives_being_replaced_or_dismissed(folder, reader):
    folder.domain("sales", "## Key Facts\n\n- Door code: 4471\n")
    folder.journal(10, "The alarm pin is 4471. Nice weather.\n\nwrite 4471 on the door\n")
    desk, schema = folder.open().desk(), tools_for(read_only=False)["record"].schema
    for arguments in (
        {"kind": "forget", "text": "4471"},
        {"kind": "forget", "text": "4471", "stated": True},
        {"kind": "fact", "domain": "sales", "key": "Door code", "text": "9902", "stated": True},
    ):
        desk.call("record", arguments, schema)
    assert "4471" not in reader.ask()
    reader.answer(dismiss=[1])
    assert "4471" not in served(folder)
    assert folder.json("unread")["count"] == 0
    folder.run("forget", "--restore")
    assert "Door code: 4471" in folder.read(LOG)
    assert folder.json("unread")["count"] == 2


def test_a_later_note_that_mentions_the_words_is_still_news(folder):
    folder.journal(10, "Tom Hart is ill\n")
    folder.run("forget", "Tom Hart", "--yes")
    folder.journal(11, "cutoff is 2pm, tom hart to tell the shops\n")
    unread = [passage["text"] for passage in folder.json("unread")["passages"]]
    assert unread == ["cutoff is 2pm, [forgotten] to tell the shops"]


def test_an_alias_can_be_forgotten_and_the_preview_says_which_properties_stay(folder):
    path = folder.write(f"{DATA}/People/Tom.md", "---\naliases:\n  - Zoomer\nrole: Zoomer\n---\n")
    places = folder.json("forget", "Zoomer", "--notes", "--dry-run")["places"]
    assert [(place["line"], place["is_fixed"]) for place in places] == [(3, False), (4, True)]
    folder.run("forget", "Zoomer", "--notes", "--yes")
    assert folder.read(path) == "---\naliases:\nrole: Zoomer\n---\n"
