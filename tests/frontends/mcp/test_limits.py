"""What an assistant can neither see nor change."""

import re
from io import BytesIO
from zipfile import ZipFile

import pytest
from platforms import WINDOWS, symlink
from support import CONTEXT, JOURNAL, SETTINGS

RULE = "z_contextos/rules/_rules-context.md"
THROUGH_LINKS = ("Door/Far.md", "Door/New.md", "Near.md", "Far")
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture(autouse=True)
def secrets(folder, tmp_path, request):
    folder.write(SETTINGS, "private: [Health]")
    folder.write("Health/Knee.md", "Okapi [[Plan]] [[nowhere]]\n")
    folder.write("Ideas/Pay.md", "---\nprivate: true\n---\nOkapi\n")
    folder.write("Ideas/Plan.md", "A plan.\n")
    folder.write("Linked.md", "Linked from a rule.\n")
    folder.write(RULE, "See [[Linked]].\n")
    folder.write("export.txt", "Ada Brook: Okapi is on my calendar.\n")
    folder.write(".obsidian/notes.md", "Ada Brook: Okapi\n")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/Far.md").write_text("Ada Brook: Okapi\n")
    # Where links cannot be made, only the cases that go through one are skipped.
    path = request.node.callspec.params.get("path") if hasattr(request.node, "callspec") else None
    if not WINDOWS or path in THROUGH_LINKS:
        symlink(folder.root / "Door", tmp_path / "outside")
        symlink(folder.root / "Near.md", tmp_path / "outside/Far.md")


@pytest.mark.parametrize(
    "path",
    [
        *("Health/Knee.md", "health/knee", "[[Knee]]", "Health", "Ideas/Pay.md", "Pay#Okapi"),
        *("../outside/Far.md", "..\\outside\\Far.md", "Ideas/../../outside/Far.md", "OUTSIDE"),
        *("Door/Far.md", "Near.md", "Far", ".obsidian/notes.md", ".contextos/../../outside/Far.md"),
    ],
)
def test_nothing_private_hidden_or_outside_is_read(folder, call, tmp_path, path):
    path = path.replace("OUTSIDE", str(tmp_path / "outside/Far.md"))
    before = folder.contents()
    for said in (call("read", path=path), call("ritual", name="transcript", input=path)):
        assert said.startswith("error[")
        assert "Okapi" not in said.replace(path, "")
    assert folder.contents() == before


def test_searching_listing_and_validating_show_none_of_it(call):
    said = [call("context", query="Okapi"), call("search", query="Okapi"), call("validate")]
    said += [call("read", path=path) for path in ("/", "Ideas", "Kne", "export.txt")]
    assert re.findall("Okapi|Knee|Pay|Health|Far|Door", "\n".join(said)) == []
    assert "1 finding in private notes." in said[2]


@pytest.mark.parametrize(
    "path",
    [
        *(SETTINGS, RULE, RULE.upper(), "z_contextos/rituals/ritual-new.md", "CLAUDE.md"),
        *("z_contextos/project-instructions/router.md", "z_contextos/templates/Person.md"),
        *("z_contextos/_data/Distilled/_taken-before.md", "z_workos/_data/Domains/a/_context.md"),
        *(
            ".claude/skills/a/SKILL.md",
            ".contextos/a.md",
            "Ideas/.hidden.md",
            "../Far.md",
            "Door/New.md",
        ),
        *("Near.md", "Health/New.md", "Ideas/Pay.md", "export.txt", "z_contextos./rules/a.md"),
    ],
)
def test_nothing_protected_is_written_or_moved_into(folder, call, tmp_path, path):
    before = folder.contents()
    assert call("write", path=path, text="x").startswith("error[")
    if "Distilled" not in path and not path.startswith("export"):
        assert call("arrange", action="move", name="Ideas/Plan.md", to=path).startswith("error[")
    assert (folder.contents(), len(list((tmp_path / "outside").iterdir()))) == (before, 1)


@pytest.mark.parametrize(
    "name",
    [
        "Health/Knee.md",
        "Health",
        "Ideas",
        "Pay",
        RULE,
        "z_contextos/rules",
        "z_contextos",
        "Linked",
        "Door",
    ],
)
def test_nothing_private_or_protected_is_moved_or_relinked(folder, call, name):
    before = folder.contents()
    assert call("arrange", action="move", name=name, to="Elsewhere").startswith("error[")
    assert name == "Linked" or call("arrange", action="archive", name=name).startswith("error[")
    assert folder.contents() == before


def test_a_file_cannot_be_renamed_into_a_note(call):
    assert "keep its ending" in call("arrange", action="move", name="export.txt", to="export.md")


def test_a_move_mends_a_link_in_a_private_note_without_naming_it(folder, call):
    assert "Knee" not in call("arrange", action="move", name="Plan", to="Ideas/Road")
    assert "[[Road]]" in folder.read("Health/Knee.md")


def test_a_private_domain_gives_nothing_away(folder, call):
    folder.domain("sales", extra="private: true\n")
    said = [
        call("record", kind="fact", domain="sales", key="Price", text=n, stated=True)
        for n in ("10", "9")
    ]
    assert (
        said[0]
        == said[1]
        == "error[private]: That is private. Only its owner can open or change it."
    )
    assert "Price" not in call("context", domain="sales")


def test_undo_neither_unmarks_a_note_nor_takes_back_the_owners_change(folder, call):
    number = int(re.search(r"\d+", call("write", path="Own", text="---\nprivate: true\n---\nx"))[0])
    assert "error[private]" in call("undo", change=number)
    folder.run("capture", "Mine")
    assert "not made here" in call("undo", change=number + 1)


def test_a_secret_is_neither_shown_nor_found_by_guessing_nor_written(folder, call):
    body = "\n".join(["-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"] * 3])
    folder.write("Keys.md", f"{KEY}\n\n{body}\n\nEnd.\n")
    whole, part = call("read", path="Keys"), call("read", path="Keys", from_line=5)
    assert re.findall("ghp_|MIIE", whole + part + call("search", query="keys")) == []
    assert "lines 5-8 of 8" in part
    version = re.search(r"version (\w+)", whole)[1]
    guesses = {
        call("write", path="Keys", old=old, text="x", version=version)
        for old in ("ghp_a1", "ghp_b2")
    }
    assert len(guesses) == 1
    assert "secret-in-note" in call("write", path=JOURNAL, text=KEY)
    assert KEY not in call("record", kind="task-done", text=KEY) + folder.read(CONTEXT)


@pytest.mark.parametrize("target", ["z_contextos/rules", ".obsidian", "Health"])
def test_a_link_inside_the_vault_is_no_way_in(folder, call, target):
    symlink(folder.root / "Way", folder.root / target)
    assert call("write", path="Way/New.md", text="x").startswith("error[protected]")
    assert call("arrange", action="move", name="Plan", to="Way/").startswith("error[protected]")


def test_no_message_names_a_private_note(folder, call):
    folder.write("Projects/divorce/_index.md", "---\nprivate: true\nstatus: odd\n---\n")
    said = [call("arrange", action="move", name=name, to="Out") for name in ("Kne", "Health")]
    said += [call("arrange", action="ship-project", name="qqq"), call("ritual", name="setup-check")]
    assert re.findall("Knee|divorce", "\n".join(said)) == []


def test_a_move_that_mended_a_private_notes_link_can_be_undone(folder, call):
    before = folder.contents()
    call("arrange", action="move", name="Plan", to="Ideas/Road")
    assert (call("undo", change=1)[:5], folder.contents()) == ("Undid", before)


MAIL = "From: Ada <ada@example.com>\nSubject: Hi\nDate: Mon, 9 Mar 2026 18:00:00 +0000\n\nOkapi\n"
TALK = "Ada Brook: The okapi arrives on Monday.\nLeo Marsh: Good.\n"


def zipped(name, text):
    with ZipFile(data := BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return data.getvalue()


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("pay.csv", "name,pay\nOkapi,9\n"),
        ("pay.txt", "name,pay\nOkapi,9\n"),
        ("mail.txt", MAIL),
        ("talk.json", TALK),
        ("logins.txt", "Bank: Okapi1\nShop: Okapi2\n"),
        ("diary.vtt", "I saw an okapi today, and told nobody.\n"),
        ("backup.zip", zipped("Health/Talk.md", TALK)),
        ("Inbox/kept.txt", TALK),
        (SETTINGS, None),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_no_other_file_passes_for_a_transcript(folder, call, path, content):
    folder.write(SETTINGS, "private: [Okapi]\nsources: {mail: {path: Inbox, kind: mail}}")
    if content:
        folder.write(path, content)
    before = folder.contents()
    said = call("ritual", name="transcript", input=path)
    assert (said[:6], "okapi" in said.lower(), folder.contents()) == ("error[", False, before)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("Sync.txt", TALK),
        ("Sync.zip", zipped("Sync.txt", TALK)),
        ("Sync.vtt", "WEBVTT\n\n00:00:01.000 --> 00:00:04.000\nThe okapi arrives\n"),
        ("Sync.md", "The okapi arrives on Monday.\n"),
        ("Calls/Sync.txt", "The okapi arrives on Monday.\n"),
    ],
    ids=["text", "zip", "captions", "note", "source"],
)
def test_a_transcript_in_the_vault_is_read(folder, call, path, content):
    folder.write(SETTINGS, "sources: {calls: {path: Calls, kind: transcript}}")
    folder.write(path, content)
    assert "okapi arrives" in call("ritual", name="transcript", input=path, date="2026-03-12")


def test_a_file_cannot_be_moved_into_a_source_to_have_it_read(folder, call):
    folder.write(SETTINGS, "sources: {calls: {path: Calls, kind: transcript}}")
    assert "into or out of" in call("arrange", action="move", name="export.txt", to="Calls/")
