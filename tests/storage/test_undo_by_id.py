"""Taking back a change that is not the latest."""

from support import CONTEXT, INBOX


def test_an_older_change_is_taken_back_alone(folder):
    before = folder.read(CONTEXT)
    folder.run("fact", "sales", "Price", "11")
    folder.run("capture", "Buy milk")
    assert folder.json("undo", "1")["undone"] == 1
    assert folder.read(CONTEXT) == before
    assert "Buy milk" in folder.read(INBOX)
    assert folder.json("undo", "1")["error"]["code"] == "nothing-to-undo"
    assert folder.json("undo")["undone"] == 2


def test_one_that_a_later_change_builds_on_is_refused(folder):
    folder.run("new", "person", "Ines Roth")
    folder.run("mv", "Ines Roth", "z_contextos/_data/People/Ines Berg.md")
    before = folder.contents()
    error = folder.json("undo", "1")["error"]
    assert (error["code"], "Change 2" in error["message"]) == ("undo-conflict", True)
    assert folder.contents() == before
    assert len(folder.json("history")["history"]) == 2
