import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SETTINGS, SHARED_DATA, Folder

from contextos_vault.markdown.merge import merge
from contextos_vault.setup import bundled_files
from contextos_vault.vault.bundled import bundled

RULE = "z_contextos/rules/_rules-trial.md"
SPEC = "z_contextos/rituals/ritual-trial.md"
ROUTER = "z_contextos/project-instructions/router.md"
OLD = "# Rule\n\n- one\n- two\n- three\n- four\n"
NEW = OLD.replace("four", "four, reworded")


@pytest.fixture
def release(monkeypatch):
    """Make the toolkit ship these texts beside, or instead of, its own."""

    def ship(texts):
        def files(folder):
            return bundled(folder) | (texts if folder == "template" else {})

        monkeypatch.setattr(bundled_files, "bundled", files)

    return ship


@pytest.fixture
def older(empty, release):
    release({RULE: OLD})
    empty.run("init", "--name", "Zoë")
    release({RULE: NEW})
    return empty


def upgrade(folder):
    """The status of each file that is not current. A second run must change nothing."""
    files = folder.json("upgrade")["files"]
    after = folder.contents()
    folder.run("upgrade")
    assert folder.contents() == after
    return {file["path"]: file["status"] for file in files if file["status"] != "current"}


def copies(folder):
    return sorted(folder.root.glob("z_*/x_archive/upgrade/*"))


def spec(*steps):
    return "---\nname: trial\nsteps:\n" + "".join(f"  - {step}\n" for step in steps) + "---\n"


@pytest.mark.parametrize("flags", [[], ["--name", "Zoë *Z*"], ["--example"]])
def test_a_new_vault_needs_nothing(empty, flags):
    empty.run("init", *flags)
    before = empty.contents()
    empty.run("init")
    assert upgrade(empty) == ({ROUTER: "kept"} if "--example" in flags else {})
    assert empty.contents() == before


def test_an_untouched_file_is_replaced_and_undo_takes_it_back(older):
    before = older.contents()
    assert "+- four, reworded" in older.run("upgrade", "--dry-run").stdout
    assert older.contents() == before
    assert upgrade(older) == {RULE: "replaced"}
    assert older.read(RULE) == NEW
    older.run("undo")
    assert older.contents() == before


def test_line_ends_a_bom_and_trailing_spaces_are_no_edits_and_stay(older):
    def saved(text):
        return "\ufeff" + text.replace("one", "one  ").replace("\n", "\r\n")

    older.write(RULE, saved(OLD).rstrip())
    assert upgrade(older) == {RULE: "replaced"}
    assert older.read(RULE) == saved(NEW)


def test_edits_are_merged_release_after_release(older, release):
    older.write(RULE, OLD.replace("three", "mine"))
    older.run("init")
    assert upgrade(older) == {RULE: "merged"}
    assert upgrade(older) == {RULE: "kept"}
    release({RULE: NEW + "- five\n"})
    assert upgrade(older) == {RULE: "merged"}
    assert older.read(RULE) == NEW.replace("three", "mine") + "- five\n"


@pytest.mark.parametrize(
    ("new", "status"),
    [
        (("journal", "tasks", "alarms", "domains"), "merged"),
        (("tasks", "alarms", "journal"), "left"),
    ],
)
def test_a_deleted_step_stays_deleted(empty, release, new, status):
    release({SPEC: spec("journal", "tasks", "alarms")})
    empty.run("init")
    empty.write(SPEC, spec("tasks", "alarms"))
    release({SPEC: spec(*new)})
    assert upgrade(empty) == {SPEC: status}
    assert "journal" not in empty.read(SPEC)


def test_a_merge_that_would_add_an_error_is_left(empty, release):
    release({SPEC: spec("journal", "tasks")})
    empty.run("init")
    own = spec("action: alarms", "journal", "tasks")
    empty.write(SPEC, own)
    release({SPEC: spec("journal", "tasks", "alarms")})
    assert upgrade(empty) == {SPEC: "left"}
    assert "ritual-invalid" in empty.run("upgrade").stdout
    assert empty.read(SPEC) == own


def test_a_merge_that_would_break_a_table_view_is_left(empty, release):
    view = "Bases/Trial.base"
    release({view: "a:\n  b: 1\n"})
    empty.run("init")
    empty.append(view, "  c: 2\n")
    release({view: "a:\n    b: 1\n"})
    assert upgrade(empty) == {view: "left"}


def test_a_clash_is_reported_until_the_copy_is_deleted(older, release):
    own = OLD.replace("four", "mine")
    older.write(RULE, own)
    assert upgrade(older) == upgrade(older) == {RULE: "left"}
    (copy,) = copies(older)
    assert copy.read_text("utf-8") == NEW
    assert copy.name in older.run("upgrade").stdout
    assert older.findings() == []
    copy.unlink()
    assert upgrade(older) == {RULE: "kept"}
    assert RULE not in older.run("upgrade").stdout
    release({RULE: NEW + "- five\n"})
    assert upgrade(older) == {RULE: "left"}
    assert older.read(RULE) == own
    older.write(RULE, NEW + "- five\n")
    assert upgrade(older) == {}


def test_a_new_text_taken_whole_counts_as_untouched(older, release):
    older.write(RULE, "Mine.\n")
    older.run("upgrade")
    older.write(RULE, copies(older)[0].read_bytes())
    release({RULE: NEW.replace("reworded", "reworded again")})
    assert upgrade(older) == {RULE: "replaced"}


def test_a_new_file_is_added_and_a_deleted_one_stays_deleted(older, release):
    (older.root / RULE).unlink()
    release({RULE: NEW, SPEC: spec("tasks")})
    assert upgrade(older) == {RULE: "deleted", SPEC: "added"}
    assert not (older.root / RULE).exists()


@pytest.mark.parametrize("record", [None, "<<<<<<<", "[]", '{"format": 1, "files": 3}', b"\xff"])
def test_without_a_record_nothing_is_overwritten_or_brought_back(older, record):
    shutil.rmtree(older.root / ".contextos")
    if record:
        older.write(bundled_files.RECORD, record)
    (older.root / "Bases/People.base").unlink()
    assert upgrade(older) == {RULE: "left", "Bases/People.base": "missing"}
    assert older.read(RULE) == OLD


def test_init_takes_no_base_for_a_file_that_was_there(empty, release):
    empty.write(RULE, "# Rule\n")
    release({RULE: OLD})
    empty.run("init")
    assert upgrade(empty) == {RULE: "left"}


def test_a_newer_record_is_refused(older):
    older.write(bundled_files.RECORD, json.dumps({"format": bundled_files.FORMAT + 1}))
    assert older.json("upgrade")["error"]["code"] == "format-newer"
    assert older.read(RULE) == OLD


def test_personal_files_are_never_written(older, release):
    release({path: text + "\nnew: line\n" for path, text in bundled("template").items()})
    changed = older.json("upgrade")["changed"]
    personal = ("contextos.yaml", "reference/", "_change-log", "-registry", "Daily/", "wins")
    personal += ("_projects-index", ".obsidian/", "_data/")
    assert changed
    assert [path for path in changed if any(name in path for name in personal)] == []


def test_private_and_unreadable_files_are_not_written(older):
    older.write(RULE, "---\nprivate: true\n---\n" + OLD)
    older.write(ROUTER, b"caf\xe9")
    before = older.contents()
    assert upgrade(older) == {RULE: "private", ROUTER: "left"}
    assert older.contents() == before


def test_the_router_keeps_its_owner(older, release):
    older.write(SETTINGS, "me:\n  name: Someone Else\n")
    release({ROUTER: "Work with {{owner}}.\n"})
    assert "Paste it into Claude" in older.run("upgrade").stdout
    assert older.read(ROUTER) == "Work with Zoë.\n"


def test_an_older_vault_keeps_its_folder_and_its_prose(empty):
    empty.write("z_workos/_data/People/Ines.md", "")
    prose = empty.write("z_workos/rituals/ritual-morning.md", "1. Make coffee.\n")
    statuses = upgrade(empty)
    assert statuses.pop(prose) == "left"
    assert set(statuses.values()) == {"added"}
    assert empty.read(prose) == "1. Make coffee.\n"
    assert not any("z_contextos" in path + empty.read(path) for path in statuses)


def test_a_plain_vault_is_sent_to_init(empty):
    empty.write("note.md", "")
    result = empty.run("upgrade")
    assert result.exit_code == 2
    assert "`vault init` first" in result.stderr
    assert list(empty.contents()) == ["note.md"]


def test_a_vault_kept_by_hand_loses_nothing(tmp_path):
    source = SHARED_DATA / "harbor" / "vault"
    if not source.is_dir():
        pytest.skip("the sample vault is absent")
    folder = Folder(tmp_path / "harbor")
    for path, content in Folder(source).contents().items():
        if content is not None:
            folder.write(path, content)
    before = folder.contents()
    assert set(upgrade(folder).values()) == {"added"}
    assert before.items() <= folder.contents().items()


def test_a_line_is_not_merged_under_the_wrong_item():
    assert merge("- a\n- b\n- c\n", "- a\n- c\n", "- a\n- b\n  under b\n- c\n") is None


@st.composite
def edited(draw, base, label):
    lines = list(base)
    for number in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(lines)))
        added = draw(st.sampled_from([[], [f"{label} {number}"], [""], ["- a"]]))
        lines[start : start + draw(st.integers(0, 2))] = added
    return lines


@settings(max_examples=500)
@given(st.data(), st.lists(st.sampled_from(["", "  x", *(f"- {c}" for c in "abcdef")]), min_size=4))
def test_a_merge_never_drops_a_line_that_the_person_added(data, base):
    own, new = data.draw(edited(base, "own")), data.draw(edited(base, "new"))
    base_text, own_text, new_text = ("\n".join(lines) + "\n" for lines in (base, own, new))
    assert merge(base_text, base_text, new_text).rstrip() == new_text.rstrip()
    assert merge(base_text, own_text, base_text) == own_text
    if (merged := merge(base_text, own_text, new_text)) is not None:
        lines = merged.splitlines()
        for side, label in ((own, "own"), (new, "new")):
            assert [x for x in lines if label in x] == [x for x in side if label in x]
        assert set(own) - set(base) - {""} <= set(lines)
        assert not (set(base) - set(own) - {""}) & set(lines)
