"""The Python API, used as docs/scripting.md describes it."""

import dataclasses
import inspect
import re
from datetime import date

import pytest
from support import CONTEXT, INBOX, JOURNAL, LOG, REPOSITORY, TASKS

import contextos_vault
from contextos_vault import (
    ChangeRecord,
    DistillReport,
    EditResult,
    RunResult,
    Validation,
    Vault,
    VaultError,
    VaultStatus,
)

PAGE = (REPOSITORY / "docs/scripting.md").read_text("utf-8").partition("## Python")[2]
EDITS = {
    "log": (("sales", "Met Ines."), LOG, "Met Ines."),
    "fact": (("sales", "Price", "12"), CONTEXT, "Price: 12"),
    "capture": (("Try decaf",), INBOX, "Try decaf"),
    "add_task": (("Buy zinc",), TASKS, "Buy zinc"),
    "finish_task": (("filters",), TASKS, "[x] Order filters"),
    "move": (("Plan.md", "Later/Plan.md"), "Later/Plan.md", "Open a shop."),
}


def test_the_example_in_the_manual_runs(northwind, capsys):
    code = re.search(r"(?s)```python\n(.*?)```", PAGE)[1]
    exec(code.replace('"~/Notes"', f"{str(northwind.root)!r}, '2026-03-13'"))
    printed = capsys.readouterr().out
    assert "\n+- Minimum order: 9 kg" in printed  # in the diff
    assert "\n- Minimum order: 9 kg" in printed  # in the selection
    assert "9 kg" not in northwind.read("z_contextos/_data/Domains/wholesale/_context.md")


def test_each_documented_method_has_those_parameters_and_a_docstring():
    rows = re.findall(r"(?m)^\| `(?:Vault\.)?(\w+)\((.*?)\)`( ✎)?", PAGE)
    assert len(rows) == 18
    for name, listed, has_dry_run in rows:
        method = getattr(Vault, name)
        by_position, _, by_name = listed.partition("*")
        parameters = [p for p in inspect.signature(method).parameters.values() if p.name != "self"]
        keywords = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
        assert [p.name for p in parameters if p.name not in keywords] == re.findall(
            r"\w+", by_position
        )
        assert keywords == re.findall(r"\w+", by_name) + (["dry_run"] if has_dry_run else [])
        assert method.__doc__


def test_each_exported_type_has_its_documented_fields():
    rows = dict(re.findall(r"(?m)^\| `([A-Z]\w+)` \| `(.+?)`", PAGE))
    assert {*rows, "Vault"} == set(contextos_vault.__all__)
    assert rows.pop("VaultError") == "code, message"
    for name, fields in rows.items():
        kind = getattr(contextos_vault, name)
        present = {*dir(kind), *(field.name for field in dataclasses.fields(kind))}
        assert set(fields.split(", ")) <= present, name


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_can_be_previewed_made_and_undone(folder, name):
    arguments, path, text = EDITS[name]
    folder.write("Plan.md", "Open a shop.\n")
    folder.append(TASKS, "\n- [ ] Order filters\n")
    folder.run("seal")
    vault, before = folder.open(), folder.contents()

    preview = getattr(vault, name)(*arguments, dry_run=True)
    assert (preview.change_id, folder.contents()) == (0, before)

    edit = getattr(vault, name)(*arguments)
    assert edit == EditResult(preview.message, preview.changed, edit.change_id, preview.diff)
    assert path in edit.changed and text in edit.diff and text in folder.read(path)

    [(record, is_undone), *_] = vault.history()
    assert isinstance(record, ChangeRecord) and (record.number, is_undone) == (
        edit.change_id,
        False,
    )
    assert vault.undo(edit.change_id).result == record
    assert folder.contents() == before


def test_undoing_an_edit_that_changed_nothing_leaves_earlier_changes(folder):
    vault = folder.open()
    vault.log("sales", "Met Ines.")
    with pytest.raises(VaultError, match="no change 0"):
        vault.undo(vault.fact("sales", "Price", "10").change_id)
    assert "Met Ines." in folder.read(LOG)


def test_a_due_date_may_be_a_date(folder):
    folder.open().add_task("Buy zinc", due=date(2026, 3, 10))
    status = folder.open().status()
    assert isinstance(status, VaultStatus)
    assert [(task.title, task.due) for task in status.overdue] == [("Buy zinc", date(2026, 3, 10))]


def test_the_diff_of_an_edit_holds_no_private_text(folder):
    folder.write("Diary.md", "---\nprivate: true\n---\nI may resign.\n")
    assert "resign" not in folder.open().move("Diary.md", "Later/Diary.md").diff


def test_validate_and_distill(folder):
    folder.journal(10, "## sales\n\nFact: Price: 12\n\nSee [[Nowhere]].\n")
    vault = folder.open()
    validation = vault.validate()
    assert isinstance(validation, Validation)
    assert "link-broken" in [finding.rule for finding in validation.findings]
    assert vault.validate("Daily").files == 1
    written = vault.distill("sales")
    assert isinstance(written.result, DistillReport)
    assert [domain.name for domain in written.result.domains] == ["sales"]
    assert "+- Price: 12" in vault.diff(written.change)
    folder.journal(11, "A quiet day.\n")
    assert [(one.line, one.text) for one in vault.distill().result.unrouted] == [
        (1, "A quiet day.")
    ]


def test_a_ritual_is_run_and_answered(northwind):
    vault = northwind.open()
    run = vault.run_ritual("morning")
    assert isinstance(run, RunResult) and "focus" in [question.step for question in run.pending]
    with pytest.raises(VaultError) as refusal:
        vault.answer(run.run, "focus", {"priorities": 3})
    assert refusal.value.code == "answer-refused"
    after = vault.answer(run.run, "focus", {"priorities": ["Ring Oskar"]})
    assert "focus" not in [question.step for question in after.pending]
    assert "Ring Oskar" in northwind.read(JOURNAL)
