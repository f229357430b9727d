import pytest
from support import LOG

HEAD = "---\ndomain: sales\n---\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            LOG,
            f"{HEAD}## 2026-03-01\na\n## 2026-03-03\n\nb\n\n## Misc\nc\n\n## 2026-03-02\nd",
            f"{HEAD}## 2026-03-03\n\nb\n\n## Misc\nc\n\n## 2026-03-02\nd\n\n## 2026-03-01\na",
        ),
        (
            "a.md",
            "[[jo]] `[[jo]]` [[Jo|him]] [[gone]]\r\n",
            "[[Jonas|jo]] `[[jo]]` [[Jonas|him]] [[gone]]\r\n",
        ),
        ("a.md", "> a | b\n> --|--\n> [[Jo]] | c\n", "> a | b\n> --|--\n> [[Jonas\\|Jo]] | c\n"),
        ("a.md", "---\nby:\n- name: Mira: CFO\n---\n", '---\nby:\n- name: "Mira: CFO"\n---\n'),
        ("a.md", "| a |\n|---|\n| [[Jo]] |\n", "| a |\n|---|\n| [[Jonas\\|Jo]] |\n"),
        (
            "a.md",
            "---\nz: 010 # keep\ntitle: 1:1: plans\nby:\n- @mira\ntags: org/a, #org/b\n---\n",
            '---\nz: 010 # keep\ntitle: "1:1: plans"\nby:\n- "@mira"\ntags: [org/a] #org/b\n---\n',
        ),
    ],
)
def test_a_fix_is_exact_undoable_and_final(folder, path, before, after):
    folder.write("Jonas.md", "---\naliases: [Jo]\n---\n")
    folder.write(path, before)
    original = folder.contents()
    assert folder.json("validate", "--fix")["fixed"]
    assert folder.read(path) == after
    assert folder.json("validate", "--fix")["changed"] == []
    folder.run("undo")
    assert folder.contents() == original


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.md", "[[Twin]] [[Jonsa]]"),
        ("a.md", "---\naliases: 007\n---\n"),
        ("a.md", '---\ntags: "[[Project X]]"\n---\n'),
        ("a.md", "---\ntags: <% tp.file.title %>\n---\n"),
        (LOG, f"{HEAD}## 2026-03-01\n## 2026-03-05\n\n---\nOlder: see the archive\n"),
        ("a.md", "---\ntitle: [oops\n---\n"),
        ("a.md", "---\ntitle: a: b\ntitle: c\n---\n"),
        ("a.md", "---\naliases: Vale, Mira\n---\n"),
        (LOG, f"{HEAD}## 2026-03-01\n[[Jo]]\n"),
    ],
)
def test_what_needs_judgement_is_left(folder, path, text):
    folder.write("Jonas.md", "---\naliases: [Jo, Twin]\n---\n")
    folder.write("Other.md", "---\naliases: [Twin]\n---\n")
    folder.write(path, text)
    result = folder.json("validate", "--fix")
    assert (result["changed"], bool(result["findings"])) == ([], True)


def test_missing_files_and_rows_are_added_only_where_asked(folder):
    (folder.root / LOG).unlink()
    folder.project("shop", updated="2026-03-12")
    table = folder.write("Projects/_projects-index.md", "| Project |\n|---|\n")
    assert folder.json("validate", "Projects", "--fix")["changed"] == [table]
    assert folder.json("validate", "--fix")["changed"] == [LOG]
    assert folder.findings() == []


@pytest.mark.parametrize(
    ("cells", "after", "left"),
    [
        ("Parked | 2026-01-01 | green-buying", "active | 2026-06-01 | sales", 0),
        ("not active | Q4 (was 2026-01-01) | all", "not active | Q4 (was 2026-01-01) | all", 2),
        ("🟢 Active, says Bob | end of Q2 | sales", "🟢 Active, says Bob | end of Q2 | sales", 0),
    ],
)
def test_only_a_bare_value_in_the_project_table_is_corrected(folder, cells, after, left):
    folder.project("shop", updated="2026-03-12")
    head = "| Project | Status | Target | Domains touched |\n|---|---|---|---|\n"
    table = folder.write("Projects/_projects-index.md", f"{head}| shop | {cells} |\n")
    assert len(folder.json("validate", "--fix")["findings"]) == left
    assert folder.read(table) == f"{head}| shop | {after} |\n"
