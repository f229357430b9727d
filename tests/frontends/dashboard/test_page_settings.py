"""What an assistant must not do alone, the owner does under Settings."""

import pytest
from playwright.sync_api import expect
from support import CONTEXT, LOG

from contextos_vault import VaultError

SETTINGS = "z_contextos/contextos.yaml"
MARKUP = "<img src=x onerror=alert(1)>"


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def edit_a_sealed_entry(folder):
    folder.write(LOG, folder.read(LOG) + "\n## 2026-02-01\n\n- We met.\n")
    folder.run("log", "sales", "A line for today.")  # this seals, and leaves an undo copy
    folder.write(LOG, folder.read(LOG).replace("We met.", f"We met twice. {MARKUP}"))


def test_a_log_is_accepted_and_forgetting_finished_after_a_preview(folder, visit):
    edit_a_sealed_entry(folder)
    handlers = folder.open().desk()
    for _ in range(2):  # the first call only previews
        handlers.call("record", {"kind": "forget", "text": "sell to cafés", "stated": True}, {})
    page = visit(folder, "settings")
    dialog = page.get_by_role("dialog")
    press(page, "Accept the edits: sales")
    expect(dialog.locator("del")).to_have_text("-- We met.")
    expect(dialog.locator("ins")).to_have_text(f"+- We met twice. {MARKUP}")
    press(dialog, "Accept the edits")
    expect(page.locator("main")).not_to_contain_text("was edited after")
    press(page, "Undo")
    expect(page.locator("main")).to_contain_text("was edited after")
    press(page, "Finish forgetting")
    assert "sell to cafés" in folder.read(CONTEXT)
    press(dialog, "Forget for good")
    expect(page.locator(".toast")).to_contain_text("Forgotten")
    assert "sell to cafés" not in folder.read(CONTEXT)


def test_only_the_edits_that_were_shown_are_accepted(folder):
    edit_a_sealed_entry(folder)
    api = folder.open().board()
    seen = api.log_edits("sales")["seen"]
    folder.write(LOG, folder.read(LOG).replace("twice", "never"))
    with pytest.raises(VaultError, match="changed since it was shown"):
        api.seal("sales", seen)
    api.mark_private(CONTEXT)
    assert "We met" not in str(api.log_edits("sales"))


def test_an_export_is_found_given_its_columns_added_and_removed(
    folder, visit, tmp_path, monkeypatch
):
    home = tmp_path / "owner"
    (home / "Downloads").mkdir(parents=True)
    (home / "Downloads/holiday.jpg").write_text("")
    (home / "Downloads/my_[[list]].csv").write_text(
        "Thing,Whenabouts,Stage\nRing Ines,03/04/2026,Parked\nPay rent,05/04/2026,Wrapped\n"
    )
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    page = visit(folder, "settings")
    dialog = page.get_by_role("dialog")
    press(page, "Add a source")
    expect(dialog.locator(".found li")).to_have_count(1)
    press(dialog, "Choose: my_[[list]].csv")
    expect(dialog.get_by_role("alert")).to_contain_text("title")
    expect(dialog).not_to_contain_text("--column")
    dialog.get_by_label("Column for the task's title").select_option("Thing")
    dialog.get_by_label("Column for its due date").select_option("Whenabouts")
    dialog.get_by_label("Order of dates").select_option("dmy")
    expect(dialog).to_contain_text("Would add")
    assert folder.json("sources", "list")["sources"] == []
    press(dialog, "Add this source")
    expect(page.locator(".toast")).to_contain_text("my_[[list]].csv")
    items = folder.json("sources", "read", "tracker", "--until", "2026-04-30")["items"]
    assert (items[0]["title"], items[0]["start"]) == ("Ring Ines", "2026-04-03")
    press(page, "Remove: tracker")
    press(dialog, "Remove")
    expect(page.locator(".toast")).to_contain_text("Removed")
    assert folder.json("sources", "list")["sources"] == []


def test_a_folder_and_a_note_are_made_private_and_public_again(folder, visit):
    for path in ("Health/Knee.md", "Work/Health/Policy.md", "Pay.md"):
        folder.write(path, "Zebra.\n")
    page = visit(folder, "settings")
    dialog = page.get_by_role("dialog")
    for path, covered in (("Health/", "Health/Knee.md"), ("Pay.md", "Pay.md")):
        press(page, "Mark as private")
        dialog.get_by_role("searchbox").fill(path[:3].lower())
        press(dialog, f"Choose: {path}")
        expect(dialog.locator("pre")).to_have_text(covered)
        press(dialog, "Mark as private")
        expect(page.locator("main")).to_contain_text(path)
    found = str(folder.json("search", "zebra"))
    assert ("Knee" in found, "Pay" in found, "Policy" in found) == (False, False, True)
    press(page, "Stop being private: Pay.md")
    press(dialog, "Stop being private")
    expect(page.locator("main")).to_contain_text("1 private note,")


@pytest.mark.parametrize(
    "setting",
    [
        "",
        "private: [Old/]  # mine\n",
        "private:\n  - Old/\n  # mine\ntimezone: UTC\n",
        "private:\r\n- Old/\r\n",
    ],
)
def test_the_private_setting_is_edited_in_any_layout_and_keeps_the_rest(folder, setting):
    before = ("# My settings\r\n" if "\r" in setting else "# My settings\n") + setting
    (folder.root / SETTINGS).write_bytes(before.encode())
    folder.write("A b, [c] #d/Note.md", "Zebra.\n")
    api = folder.open().board()
    api.mark_private("A b, [c] #d/")
    assert api.settings()["private"]["count"] == 1
    api.unmark_private("/A b, [c] #d/", is_entry=True)
    after = (folder.root / SETTINGS).read_bytes().decode()
    assert after == (before if setting else f"{before}private: []\n")


def test_each_file_that_differs_is_kept_or_replaced_as_chosen(folder, visit):
    folder.open().board().upgrade()
    kept, taken = (next(folder.root.rglob(f"ritual-{name}.md")) for name in ("wrap", "debrief"))
    for file in (kept, taken):
        file.write_text(file.read_text(encoding="utf-8") + "\nMy own line.\n", encoding="utf-8")
    next(folder.root.glob(".contextos/shipped*")).unlink()  # now no base tells whose line it is
    page = visit(folder, "settings")
    dialog = page.get_by_role("dialog")
    press(page, "Upgrade")
    dialog.get_by_label("What to do with ritual-wrap").select_option("keep")
    dialog.get_by_label("What to do with ritual-debrief").select_option("take")
    press(dialog, "Upgrade")
    expect(page.locator("main")).to_contain_text("No edited log, forgetting or upgrade")
    holders = [f for f in folder.root.rglob("*.md") if "My own line." in f.read_text("utf-8")]
    assert sorted(file.parent.name for file in holders if file != kept) == ["upgrade"]
    assert kept in holders
