import json

import pytest
from platforms import posix_only, symlink
from support import CONTEXT, SETTINGS, TASKS


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[[Plan]] ![[plan#A b|x]] [[Plan.md]]", "[[Q3 Road]] ![[Q3 Road#A b|x]] [[Q3 Road.md]]"),
        (
            "[[old/Plan]] [[/old/Plan]] [[../old/Plan]]",
            "[[new/Q3 Road]] [[/new/Q3 Road]] [[../new/Q3 Road]]",
        ),
        ("[a](old/Plan.md#A%20b) [b](<Plan>)", "[a](new/Q3%20Road.md#A%20b) [b](<Q3 Road>)"),
        (
            "[![i](old/Plan.md)](https://example.com)",
            "[![i](new/Q3%20Road.md)](https://example.com)",
        ),
        ("[r][1]\n\n[1]: old/Plan.md", "[r][1]\n\n[1]: new/Q3%20Road.md"),
        ("| a |\n|---|\n| [[Plan\\|p]] |", "| a |\n|---|\n| [[Q3 Road\\|p]] |"),
        (
            '---\r\nup: "[[Plan]]" # c\r\nall:\r\n  - "[p](Plan.md)"\r\n---',
            '---\r\nup: "[[Q3 Road]]" # c\r\nall:\r\n  - "[p](Q3%20Road.md)"\r\n---',
        ),
        ("%%\n[[Plan]]\n%%\n> - [[Plan]]", "%%\n[[Q3 Road]]\n%%\n> - [[Q3 Road]]"),
        (
            "`[[Plan]]` Plan [[Planet]]\n```\n[[Plan]]\n```",
            "`[[Plan]]` Plan [[Planet]]\n```\n[[Plan]]\n```",
        ),
    ],
)
def test_every_kind_of_link_follows_in_its_own_style(empty, before, after):
    empty.write("old/Plan.md", "# A b\n")
    empty.write("notes/a.md", before)
    empty.run("mv", "Plan", "new/Q3 Road")
    assert empty.read("notes/a.md") == after
    assert empty.read("new/Q3 Road.md") == "# A b\n"


def test_a_kept_label_is_escaped_only_in_a_table(empty):
    empty.write("Plan.md", "")
    empty.write("a.md", "[[Plan]] ![[Plan]]\n\n| a |\n|---|\n| [[Plan]] |\n")
    empty.run("mv", "Plan", "Roadmap", "--keep-label")
    assert (
        empty.read("a.md")
        == "[[Roadmap|Plan]] ![[Roadmap]]\n\n| a |\n|---|\n| [[Roadmap\\|Plan]] |\n"
    )


def test_an_apostrophe_does_not_break_single_quoted_properties(empty):
    empty.write("Neil.md", "")
    empty.write("a.md", "---\nwho: '[[Neil]]'\n---\n")
    empty.run("mv", "Neil", "O'Neil")
    assert empty.read("a.md") == "---\nwho: '[[O''Neil]]'\n---\n"
    empty.run("mv", "O'Neil", "Neil")
    assert empty.read("a.md") == "---\nwho: '[[Neil]]'\n---\n"


def test_canvases_follow_and_keep_their_layout(empty):
    def canvas(path, name):
        nodes = [
            {"type": "file", "file": path, "subpath": "#A"},
            {"type": "text", "text": f'"é"\n[[{name}]]'},
        ]
        return json.dumps({"nodes": nodes}, indent="\t", ensure_ascii=False)

    empty.write("Plan.md", "")
    empty.write("Board.canvas", canvas("Plan.md", "Plan"))
    empty.run("mv", "Plan.md", "x/Road.md")
    assert empty.read("Board.canvas") == canvas("x/Road.md", "Road")


def test_a_moved_note_keeps_its_own_links_and_steals_no_others(empty):
    empty.write("a/Note.md", "[[./Sibling]] [[List]] [[#Top]]")
    for path in ("a/Sibling.md", "a/List.md", "b/List.md", "deep/er/Plan.md"):
        empty.write(path, "")
    empty.write("c.md", "[[Plan]]")
    empty.run("mv", "a/Note", "b/Plan")
    assert empty.read("b/Plan.md") == "[[../a/Sibling]] [[a/List]] [[#Top]]"
    assert empty.read("c.md") == "[[er/Plan]]"


def test_an_accented_name_is_found_in_either_form_and_not_made_twice(folder):
    folder.write("z_contextos/_data/People/Cafe\u0301.md", "")
    folder.write("a.md", "[[Caf\u00e9]]")
    assert folder.findings() == []
    assert folder.run("new", "person", "Caf\u00e9").exit_code == 1
    folder.run("mv", "Caf\u00e9", "Bar")
    assert folder.read("a.md") == "[[Bar]]"


@posix_only("permission bits")
def test_a_folder_moves_whole_with_its_bytes_and_permissions_and_comes_back(empty):
    empty.write("a/x.png", b"\x89\xff")
    empty.write("a/old.md", b"caf\xe9")
    empty.write("n.md", "![[a/x.png|100]]")
    (empty.root / "a/empty").mkdir()
    (empty.root / "a/x.png").chmod(0o400)
    before = empty.contents()
    assert "b/old.md" in empty.json("mv", "a", "b")["message"]
    assert empty.contents() == {
        "b": None,
        "b/empty": None,
        "b/x.png": b"\x89\xff",
        "b/old.md": b"caf\xe9",
        "n.md": b"![[b/x.png|100]]",
    }
    assert (empty.root / "b/x.png").stat().st_mode & 0o777 == 0o400
    empty.run("undo")
    assert empty.contents() == before
    assert (empty.root / "a/x.png").stat().st_mode & 0o777 == 0o400


def test_archiving_keeps_the_note_and_its_links(folder):
    for text in ("first", "second"):
        folder.write("x/Plan.md", text)
        folder.write("a.md", "[[x/Plan]]")
        folder.run("archive", "x/Plan.md")
    assert folder.read("z_contextos/x_archive/x/Plan (2).md") == "second"
    assert folder.read("a.md") == "[[z_contextos/x_archive/x/Plan (2)]]"


@pytest.mark.parametrize(
    ("source", "target", "said"),
    [
        ("a.md", "B.md", "exists already"),
        ("a.md", "../out.md", "outside the vault"),
        ("a.md", "/out.md", "outside the vault"),
        ("a.md", "link/out.md", "outside the vault"),
        ("../x.md", "a2.md", "outside the vault"),
        ("a.md", ".obsidian/a.md", "not a name"),
        ("a.md", "1:1 a.md", "1-1 a.md"),
        ("Diary", "Diary/inner", "into itself"),
        ("Diary/d.md", "d.md", "private"),
        (CONTEXT, "c.md", "domain-missing-file"),
        (TASKS, "t.md", "stays"),
        ("sales/_log.md", "l.md", "no single file"),
        ("Domains/sales", "Domains/revenue", "cannot be renamed"),
        ("_log", "l.md", "Give its path"),
    ],
)
def test_a_move_that_would_do_harm_is_refused(folder, source, target, said):
    for path in ("a.md", "b.md", "Diary/d.md"):
        folder.write(path, "")
    folder.write(SETTINGS, "private: [Diary]")
    if target.startswith("link/"):
        symlink(folder.root / "link", folder.root.parent)
    result = folder.run("mv", source, target)
    assert (result.exit_code > 0, said in result.stderr) == (True, True)
    assert folder.json("history")["history"] == []


def test_old_errors_move_with_their_note(folder):
    folder.write("a.md", "[PLACEHOLDER]")
    assert folder.json("mv", "a", "b")["changed"] == ["b.md", "a.md"]


def test_moved_evidence_is_not_distilled_again(folder):
    folder.write("Plan.md", "")
    meeting = folder.meeting(10, "Decision: follow [[Plan]]\n\nProse.\n")
    folder.distill()
    folder.run("mv", "Plan", "Road")
    folder.run("mv", meeting, meeting.replace("Sync", "Call"))
    assert folder.distill()["changed"] == []
    assert "Prose." in folder.open().context(domains="sales").text


def test_a_domain_is_archived_whole(folder):
    folder.run("archive", "Domains/sales")
    assert [row["name"] for row in folder.json("status")["domains"]] == ["green-buying"]
    assert "Price" in folder.read(f"z_contextos/x_archive/{CONTEXT}")


def test_what_a_move_or_its_undo_could_not_mend_is_named(empty):
    empty.write("a/n.md", "")
    empty.write("a/.cache/x", "")
    assert "left behind: a/.cache" in empty.run("mv", "a", "b").stdout
    empty.write("later.md", "[[b/n]]")
    assert "is gone: later.md" in empty.run("undo").stderr


def test_a_private_note_is_not_shown_at_either_end_of_a_move(folder):
    folder.write("d.md", "---\nprivate: true\n---\nZebra")
    shown = folder.run("archive", "d.md", "--dry-run").stdout
    folder.run("archive", "d.md")
    assert "Zebra" not in shown + folder.run("undo", "--dry-run").stdout


def test_a_note_that_is_private_by_its_place_is_not_moved_into_view(folder):
    folder.write(SETTINGS, "private: [Diary]\n")
    folder.write("Diary/Monday.md", "Tired.\n")
    before = folder.contents()
    assert folder.json("mv", "Diary/Monday.md", "Notes/")["error"]["code"] == "would-unmark-private"
    assert folder.contents() == before
