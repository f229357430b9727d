"""The forms in a real browser: nothing typed is lost, and no edit on disk is undone."""

import re

import pytest
from browser_support import serving
from playwright.sync_api import expect
from support import CONTEXT, DATA, INBOX, LOG, TASKS

from contextos_vault.errors import VaultError
from contextos_vault.storage.typed_text import TypedText

PARAGRAPHS = "We sell to cafés.\n\nThe van is red.\n\nRent is due in May.\n\nInes leads."
REVIEW = "Answer: Review: sales"


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def edit(folder, path, old, new):
    assert old in folder.read(path)
    folder.write(path, folder.read(path).replace(old, new))


def true_now(folder):
    return folder.read(CONTEXT).partition("True Now\n")[2].partition("## Key")[0].strip()


def save(page):
    press(page, "Save the answer")
    expect(page.locator("dialog")).to_have_count(0)


def wait_until_kept(page):
    while page.evaluate("Object.keys(localStorage).some(key => key.startsWith('unsent'))"):
        page.wait_for_timeout(20)


@pytest.fixture
def review(folder):
    edit(folder, CONTEXT, "We sell to cafés.", PARAGRAPHS)
    folder.without_filing().meeting(10, "We now sell to hotels too.\n")
    folder.ritual("eow")
    return folder


def test_a_review_follows_lines_that_are_changed_added_and_deleted(review, visit):
    edits = [("cafés", "bars"), ("red.\n\n", "red.\n\nIt is new.\n\n"), ("\n\nInes leads.", "")]
    for old, new in edits:
        edit(review, CONTEXT, old, new)
    page = visit(review, "today")
    press(page, REVIEW)
    text = page.locator("dialog textarea")
    expect(text).to_have_value(true_now(review))
    for old, new in [("red", "blue"), ("May.", "May.\n\nJo leads."), ("It is new.\n\n", "")]:
        edit(review, CONTEXT, old, new)
        expect(text).to_have_value(true_now(review))

    text.press("Control+Home")
    page.keyboard.type("Now: ")
    for old, new in [("May", "June"), ("leads.", "leads.\n\nTea."), ("The van is blue.\n\n", "")]:
        edit(review, CONTEXT, old, new)
        expect(text).to_have_value(f"Now: {true_now(review)}")
    page.keyboard.type("yes, ")
    page.keyboard.press("Escape")
    edit(review, CONTEXT, "Jo leads.\n\n", "")
    press(page, REVIEW)
    expect(page.get_by_text("The text below has that edit and yours")).to_be_visible()
    save(page)
    assert true_now(review) == "Now: yes, We sell to bars.\n\nRent is due in June.\n\nTea."


def test_a_clash_keeps_both_texts_until_one_is_chosen(review, visit):
    page = visit(review, "today")
    press(page, REVIEW)
    text, mine = page.locator("dialog textarea"), PARAGRAPHS.replace("red", "green")
    text.fill(mine)
    # The page does not hear of this edit, so it is the library that must refuse the answer.
    page.route("**/call/form", lambda route: route.abort())
    edit(review, CONTEXT, "The van is red.\n\n", "")
    before = review.contents()
    press(page, "Save the answer")
    expect(page.locator("form > [role=alert]")).to_contain_text("edited after it was shown")
    page.unroute("**/call/form")
    press(page, "Save the answer")
    expect(page.locator(".clash del").first).to_have_text("The van is red.")
    expect(text).to_have_value(mine)
    press(page, "Save the answer")
    expect(page.locator("form > [role=alert]")).to_contain_text("First choose")
    assert review.contents() == before

    press(page, "Use the note's text")
    expect(text).to_have_value(true_now(review))
    text.fill(true_now(review).replace("May", "July"))
    edit(review, CONTEXT, "May", "June")
    press(page, "Use my text")
    save(page)
    assert ("July" in true_now(review), "van" in true_now(review)) == (True, False)
    assert "Rent is due in June." in review.read(LOG)
    press(page, "Continue: Review: sales")
    expect(page.locator(".leftovers")).to_contain_text("The van is green.")


def test_typed_text_outlives_a_refusal_a_reload_a_restart_and_its_question(review, visit):
    page = visit(review, "today")
    before = review.contents()
    press(page, REVIEW)
    page.locator("dialog textarea").fill("# A heading")
    press(page, "Add: A question to open")
    page.get_by_role("textbox", name="A question to open").last.fill("Decaf?")
    press(page, "Add: A key fact")
    page.get_by_label("Its value now").fill("12")
    press(page, "Save the answer")
    expect(page.locator("form > [role=alert]")).to_contain_text("“Its key” is missing")

    def expect_all_typed():
        expect(page.locator("dialog textarea")).to_have_value("# A heading")
        expect(page.get_by_role("textbox", name="A question to open").last).to_have_value("Decaf?")
        expect(page.get_by_label("Its value now")).to_have_value("12")

    page.reload()
    press(page, REVIEW)
    expect_all_typed()
    wait_until_kept(page)
    page.process.kill()
    assert review.contents() == before
    with serving(review.root) as second:
        page = page.context.new_page()
        page.goto(second.address)
        press(page, "Continue: Review: sales")
        expect_all_typed()
        review.run("ritual", "skip", "eow")
        expect(page.locator(".leftovers pre")).to_have_text(["# A heading", "Decaf?", "12"])
        page.keyboard.press("Escape")
        press(page, "Discard: Review: sales")
        wait_until_kept(page)
        assert TypedText(review.root).load() == {}
        press(page, "Bring it back")
        expect(page.get_by_text("Typed and not saved")).to_be_visible()


def test_text_typed_while_the_dashboard_is_stopped_comes_back(review, visit):
    page = visit(review, "today")
    press(page, REVIEW)
    expect(page.locator("dialog textarea")).to_be_visible()
    page.process.kill()
    page.process.wait()
    page.locator("dialog textarea").fill("Typed in the dark.")
    expect(page.get_by_text("only in this browser")).to_be_visible()
    page.close()
    with serving(review.root) as second:
        page = page.context.new_page()
        page.goto(second.address)
        press(page, "Continue: Review: sales")
        expect(page.locator("dialog textarea")).to_have_value("Typed in the dark.")


def test_a_review_is_written_as_typed_and_can_be_emptied(review, visit):
    edit(review, CONTEXT, "Ines leads.", "Ines leads. ^lead\n\n%% Mine %%")
    review.write("Links.md", "[[sales/_context#^lead]]")
    page = visit(review, "today")
    press(page, REVIEW)
    text = page.locator("dialog textarea")
    markup = "\n\nBusy #spring\n\n- [ ] Ring Jo\n\n> A quote\n\n| A | B |\n|---|---|\n| 1 | 2 |"
    typed = true_now(review).replace("Ines", "Jo") + markup
    text.fill(typed)
    page.get_by_role("textbox", name="A question to open").fill("Open a #popup?")
    save(page)
    assert true_now(review) == typed
    expect(page.locator(".toast")).to_contain_text('"Open a #popup?", a new tag')
    assert "Busy" not in page.locator(".toast").inner_text()

    press(page, "Undo")
    review.write("Links.md", "")
    press(page, REVIEW)
    text.fill("")
    save(page)
    assert (true_now(review), "The van is red." in review.read(LOG)) == ("", True)


def test_inbox_rows_follow_the_note_and_blank_ones_come_again(folder, visit):
    folder.write(INBOX, "## To Process\n\n- ring jo\n- old flyer\n- buy tape\n- odd thought\n")
    folder.ritual("inbox")
    edit(folder, INBOX, "- odd thought\n", "- odd idea\n")
    page = visit(folder, "today")
    press(page, "Answer: Sort the inbox")
    rows = page.locator("dialog fieldset")
    rows.filter(has_text="ring jo").get_by_label("Where it goes").select_option("task")
    rows.filter(has_text="ring jo").get_by_label("The question").fill("Ring Jo about rent")
    rows.filter(has_text="old flyer").get_by_label("Where it goes").select_option("unclear")
    rows.filter(has_text="old flyer").get_by_label("The question").fill("Which flyer?")
    tape = rows.filter(has_text="buy tape")
    tape.get_by_label("Where it goes").select_option("task")
    tape.get_by_label("The question").fill("Buy brown tape")
    tape.get_by_label("Where it goes").select_option("")
    edit(folder, INBOX, "- old flyer\n", "- pay the milk\n")
    titles = ["ring jo", "buy tape", "pay the milk", "odd idea"]
    expect(rows.locator("legend")).to_have_text([re.compile(title) for title in titles])
    expect(page.locator(".leftovers")).to_contain_text("Which flyer?")
    rows.filter(has_text="odd idea").get_by_label("Where it goes").select_option("context")
    press(page, "Save the answer")
    expect(page.locator("form > [role=alert]")).to_contain_text("Item 6 needs a domain too.")
    rows.filter(has_text="odd idea").get_by_label("Where it goes").select_option("archive")
    save(page)
    expect(page.locator(".toast")).to_contain_text("2 items left in the inbox")
    assert "Ring Jo about rent" in folder.read(TASKS)
    page.reload()
    press(page, "Answer: Sort the inbox")
    expect(rows.locator("legend")).to_have_text(["1. pay the milk", "2. buy tape"])
    expect(tape.get_by_label("The question")).to_have_value("Buy brown tape")


def test_the_inbox_question_outlasts_an_edit_of_all_its_items(folder):
    folder.write(INBOX, "## To Process\n\n- ring jo\n")
    folder.ritual("inbox")
    edit(folder, INBOX, "ring jo", "ring Jo about rent")
    api = folder.open().board()
    (step,) = api.today()["waiting"]
    fields = api.forms.form(step["run"], step["step"])["schema"]["properties"]
    (row,) = fields["items"]["rows"]
    answer = {"items": [row["given"] | {"to": "task"}], "version": fields["version"]["default"]}
    api.answer(step["run"], step["step"], answer)
    assert ("ring Jo about rent" in folder.read(TASKS), api.today()["waiting"]) == (True, [])


def test_filing_keeps_what_is_typed_while_its_passage_is_edited_and_deleted(folder, visit):
    journal = folder.journal(12, "we sell at twelve, new price\n\nthe van needs new tyres\n")
    page = visit(folder, "today")
    press(page, "File my notes")
    passage = page.locator(".filing pre").first
    expect(passage).to_contain_text("twelve")
    edit(folder, journal, "twelve", "eleven")
    expect(passage).to_contain_text("eleven")
    page.keyboard.press("f")
    page.get_by_label("Domain").select_option("sales")
    page.get_by_label("Its name").fill("Pri")
    edit(folder, journal, "we sell at eleven", "rain\n\nwe sell at ten")
    expect(passage).to_contain_text("at ten")
    page.keyboard.type("ce")
    page.get_by_label("Its value now").fill("13")
    edit(folder, journal, "rain\n\nwe sell at ten", "we sell at thirteen")
    page.reload()
    press(page, "File my notes")
    expect(page.get_by_text("It read: we sell at eleven")).to_be_visible()
    page.keyboard.press("Enter")
    expect(passage).to_contain_text("tyres")
    assert "- Price: 13 (source" in folder.read(CONTEXT)

    page.keyboard.press("t")
    page.get_by_label("What is to be done").fill("Book the garage")
    edit(folder, journal, "the van needs new tyres\n", "")
    expect(page.locator(".leftovers")).to_contain_text("Book the garage")
    page.keyboard.press("Escape")
    press(page, "Continue: File a passage of 2026-03-12")
    expect(page.locator(".leftovers")).to_contain_text("Book the garage")


def test_debriefs_are_told_apart_and_one_sentence_is_rejected(folder, visit):
    edit(folder, CONTEXT, "cafés.", "cafés. Bars may follow [confirm]. Rent is low.")
    for name in ("Lease", "Hiring"):
        folder.write(f"{DATA}/Meeting-Notes/2026-03-13 {name}.md", "---\ndate: 2026-03-13\n---\n")
        run = folder.ritual("debrief", name)
    page = visit(folder, "today")
    for name in ("Lease", "Hiring"):
        page.keyboard.press("Escape")
        press(page, f"Answer: Say what mattered in a meeting: 2026-03-13 {name}")
        expect(page.get_by_label("What mattered most")).to_have_value("")
        page.get_by_label("What mattered most").fill(name)
    page.route("**/call/form", lambda route: route.abort())
    folder.run("ritual", "skip", run["run"])
    press(page, "Save the answer")
    refusal = '"Say what mattered in a meeting: 2026-03-13 Hiring" takes no answer'
    expect(page.locator("form > [role=alert]")).to_contain_text(refusal)
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Health", exact=True).click()
    press(page, "Reject")
    expect(page.get_by_text("Nothing to confirm")).to_be_visible()
    assert true_now(folder) == "We sell to cafés. Rent is low."


def test_a_stale_note_can_be_read_before_it_is_vouched_for(folder, visit):
    folder.domain("sales", updated="2025-12-17")
    page = visit(folder, "health")
    finding = page.locator("#findings details", has_text="context-stale")
    finding.get_by_text("What it says").click()
    expect(finding.locator("pre")).to_contain_text("We sell to cafés.")


def test_an_answer_counts_as_written_from_the_text_that_was_last_shown(review):
    api, step = review.open().board(), ("eow-2026-03-13", "review.sales")
    api.question(*step)
    edit(review, CONTEXT, "red", "blue")
    with pytest.raises(VaultError, match="edited after it was shown"):
        api.answer(*step, {"true_now": "Only this."})
    api.question(*step)
    api.answer(*step, {"true_now": "Only this."})
    assert true_now(review) == "Only this."


def test_what_is_forgotten_leaves_the_typed_text_too(folder):
    typed = TypedText(folder.root)
    typed.keep("form", {"fields": {"text": {"value": "We sell to cafés.\nStays."}}})
    folder.run("forget", "sell to cafés", "--yes")
    assert typed.load() == {"form": {"fields": {"text": {"value": "Stays."}}}}
