"""The page in a real browser."""

import json
import re
from itertools import combinations
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect
from support import BODY, CONTEXT, DATA, JOURNAL, LOG, SETTINGS, TASKS

VIEWS = ("Today", "Health", "Context", "Map", "Changes")


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(view)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def press(page, name, **options):
    page.get_by_role("button", name=name, **options).first.click()


def ask(page, question, budget):
    page.get_by_role("spinbutton").fill(str(budget))
    page.get_by_label("Question").fill(question)
    expect(page.locator(".figure").last).to_contain_text(f"of {budget:,} tokens")


def notes(folder):
    return {path: data for path, data in folder.contents().items() if data and path[0] != "."}


@pytest.mark.parametrize("width", [320, 1280])
def test_every_view_fits_and_looking_writes_nothing(northwind, visit, width):
    before = northwind.contents()
    page = visit(northwind, "context", viewport={"width": width, "height": 800})
    ask(page, "minimum order", 1000)
    for view in VIEWS:
        go(page, view)
        assert page.locator(".failure").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert northwind.contents() == before


def test_the_morning_is_run_answered_and_undone(northwind, visit):
    page = visit(northwind, "today")
    expect(page.get_by_role("img", name="Morning, 13 Mar: still to do")).to_be_visible()
    expect(page.get_by_role("img", name="End of week, week of 2 Mar: missed")).to_be_visible()
    press(page, "Run the morning ritual")
    expect(page.get_by_role("img", name="Morning, 13 Mar: ran")).to_be_visible()
    expect(page.get_by_role("img", name="End of week, week of 2 Mar: caught up")).to_be_visible()
    press(page, "Answer: Choose today's focus")
    page.get_by_role("button", name="Save the answer").click()
    expect(page.locator("dialog [role=alert]")).to_contain_text("” is missing")
    page.get_by_role("textbox").fill("Ring Sanne first")
    page.keyboard.press("Escape")
    press(page, "Answer: Choose today's focus")
    page.get_by_role("textbox").press("Enter")
    assert "Ring Sanne first" not in northwind.read(JOURNAL)
    press(page, "Save the answer")
    expect(page.locator(".part", has_text="Focus").first).to_contain_text("Ring Sanne first")
    assert "- Ring Sanne first" in northwind.read(JOURNAL)
    press(page, "Undo", exact=True)
    expect(page.get_by_role("button", name="Answer: Choose today's focus")).to_be_visible()
    assert "Ring Sanne first" not in northwind.read(JOURNAL)
    press(page, "Skip: Sort the inbox")
    expect(page.get_by_role("button", name="Skip: Sort the inbox")).to_have_count(0)


def test_a_review_is_answered_through_its_nested_form(northwind, visit):
    northwind.without_filing().run("briefing")
    page = visit(northwind, "today")
    press(page, "Answer: Review: roastery")
    box = page.locator("dialog textarea").first
    old = box.input_value()
    box.fill(f"{old}\n\nSanne starts in April.")
    press(page, "Save the answer")
    expect(page.get_by_role("button", name="Answer: Review: roastery")).to_have_count(0)
    context = northwind.read(f"{DATA}/Domains/roastery/_context.md")
    assert (len(old) > 100, f"{old}\n\nSanne starts in April.\n" in context) == (True, True)
    press(page, "Answer: Sort the inbox")
    row = page.locator("dialog fieldset").nth(1)
    title = row.locator("legend").inner_text()
    row.get_by_label("Where it goes").select_option("archive")
    press(page, "Save the answer")
    expect(page.locator(".toast")).to_contain_text(re.compile(f"{title[3:15]}.* → the archive"))


def test_health_follows_the_disk_and_settles_by_keyboard(folder, visit):
    page = visit(folder, "health")
    expect(page.get_by_text("Nothing to confirm")).to_be_visible()
    marked = "- Lead: Ines\n- Van: red [confirm]\n- Till: old [confirm]\n"
    folder.domain("sales", BODY.replace("- Lead: Ines\n", marked))
    folder.write("Odd & #1 100%.md", "[[Nowhere]]")
    link = page.get_by_role("link", name="Odd & #1 100%")
    scheme, _, path = link.get_attribute("href").partition("=")
    assert (scheme, unquote(path)) == ("obsidian://open?path", f"{folder.root}/Odd & #1 100%.md")
    assert not {"&", "#", " "} & set(path)
    page.get_by_role("button", name="Accept").first.press("Enter")
    expect(page.get_by_role("button", name="Accept")).to_have_count(1)
    assert page.evaluate("document.querySelector('main').contains(document.activeElement)")
    page.get_by_role("button", name="Reject").press("Space")
    expect(page.get_by_text("Nothing to confirm")).to_be_visible()
    assert "- Van: red\n" in folder.read(CONTEXT)
    assert "Till" not in folder.read(CONTEXT)


def test_the_context_is_the_commands_own_and_is_replayed(northwind, visit):
    question = "What did we decide about the minimum order?"
    page = visit(northwind, "context")
    ask(page, question, 1000)
    wanted = northwind.json("context", question, "--budget", "1000")
    press(page, "Copy Our plan")
    expect(page.locator(".toast")).to_contain_text(f"Copied {wanted['tokens']:,} tokens")
    assert page.evaluate("navigator.clipboard.readText()") == wanted["text"]
    expect(page.locator(".candidates tbody tr").first).to_contain_text("#1")
    press(page, "Next")
    expect(page.locator(".step")).to_contain_text("Within the share of evidence")
    page.get_by_role("slider", name="Budget in tokens").press("Home")
    smallest = northwind.json("context", question, "--budget", "100")["text"]
    expect(page.locator("pre.result").last).to_have_js_property("textContent", smallest)
    expect(page.get_by_role("slider", name="Budget in tokens")).to_be_focused()
    expect(page.get_by_text(f"Confidence: {wanted['confidence']:.2f} of 1.")).to_be_visible()
    expect(page.locator(".notice", has_text="Weak match")).to_have_count(0)
    ask(page, "Which ferry takes an order from Oslo to Bergen?", 1000)
    expect(page.locator(".notice", has_text="Weak match")).to_be_visible()


def test_a_distillation_is_applied_and_undone(northwind, visit):
    before = notes(northwind)
    page = visit(northwind, "changes")
    expect(page.locator("ins", has_text="Minimum order: 8 kg").first).to_be_visible()
    press(page, "Apply")
    expect(page.get_by_text("All distilled")).to_be_visible()
    expect(page.get_by_text("first undo #2")).to_be_visible()
    assert notes(northwind) != before
    press(page, "Undo change 2")
    expect(page.locator("dialog ins").first).to_be_visible()
    press(page, "Undo this change")
    expect(page.get_by_role("button", name="Apply")).to_be_visible()
    assert notes(northwind) == before


def test_twelve_domains_stay_legible_and_export(empty, visit):
    names = [f"domain-number-{n}" for n in range(12)]
    for n, name in enumerate(names):
        people = (f"[[Person Papadopoulos {(n * step) % 17}]]" for step in (1, 3, 5))
        empty.domain(name, " ".join(people))
    for n in range(17):
        empty.write(f"{DATA}/People/Person Papadopoulos {n}.md", "")
    decided = "Decision: Renew the very long contract of {0} for two more years. #domain/{0}\n\n"
    empty.journal(12, "".join(map(decided.format, names)))
    page = visit(empty, "map")
    expect(page.locator(".line-names button")).to_have_count(12)
    boxes = [
        one.bounding_box() for one in page.locator(".station, .passage, .line-names button").all()
    ]
    assert page.locator(".station").count() >= 25

    def apart(a, b):
        sides = (("x", "width"), ("y", "height"))
        return any(a[at] + a[size] <= b[at] or b[at] + b[size] <= a[at] for at, size in sides)

    labels = [one.bounding_box() for one in page.locator(".station").all()]
    assert [
        (a, b)
        for a, b in combinations(boxes, 2)
        if (a in labels or b in labels) and not apart(a, b)
    ] == []
    page.locator(".station.decision").first.press("Enter")
    expect(page.locator(".chosen")).to_contain_text("for two more years")
    press(page, "Save as Obsidian canvas")
    expect(page.locator(".toast")).to_contain_text("Metro map.canvas")
    assert json.loads(empty.read("Metro map.canvas"))["edges"]


def test_markup_in_notes_stays_text(folder, visit):
    trap = "<img src=x onerror=alert(1)><script>alert(2)</script> [go](javascript:alert(3))"
    folder.domain("sales", f"## Key Facts\n\n- Trap: {trap} [[javascript:alert(4)]] [confirm]\n")
    folder.write(TASKS, f"- [ ] Trap {trap} 📅 2026-03-13\n")
    folder.journal(12, f"Decision: Trap {trap} #domain/sales\n\n## End of Day\n\n- Trap {trap}\n")
    folder.write("<img src=x onerror=alert(5)>.md", f"[[Gone]] trap {trap}")
    page = visit(folder, "context")
    ask(page, "trap", 1000)
    for view in VIEWS:
        go(page, view)
        expect(page.locator("main")).to_contain_text("<img src=x onerror=alert(1)>")
        assert page.locator("main :is(img, script)").count() == 0
        links = page.locator("main a").evaluate_all("links => links.map(link => link.href)")
        assert [link for link in links if not link.startswith("obsidian://open?path=%2F")] == []
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")


def test_empty_broken_and_stopped_states_say_what_to_do(empty, visit):
    empty.write("Note.md", "Hello")
    page = visit(empty, "today", color_scheme="dark")
    said = (
        "plain Obsidian vault",
        "No domains yet",
        "Ask something",
        "No lines yet",
        "No changes yet",
    )
    for view, text in zip(VIEWS, said, strict=True):
        go(page, view)
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 25)")
    press(page, "Switch to the light theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 241)")
    go(page, "Health")
    empty.write(SETTINGS, "budgett: 3\n")
    expect(page.locator(".failure")).to_contain_text(re.compile("contextos.yaml.*budget"))
    empty.write(SETTINGS, "budget: 300\n")
    expect(page.locator(".failure")).to_have_count(0)
    page.process.terminate()
    expect(page.get_by_text("The dashboard has stopped")).to_be_visible()


def test_notes_are_filed_by_keyboard_and_a_line_is_taken_back(folder, visit):
    folder.journal(12, "we sell at twelve, new price\n\nrain\n\n<b>not now</b>\n")
    page = visit(folder, "today")
    expect(page.get_by_text("3 unread passages, the oldest from 2026-03-12").last).to_be_visible()
    press(page, "File my notes")
    passage = page.locator("dialog pre")
    expect(passage).to_contain_text("new price")
    page.keyboard.press("f")
    expect(page.get_by_label("Domain")).not_to_have_value("")
    page.get_by_label("Domain").select_option("sales")
    page.get_by_label("Its name").focus()
    page.keyboard.type("Price")
    page.keyboard.press("Tab")
    page.keyboard.type("12")
    page.keyboard.press("Alt+e")
    page.get_by_label("Domain").last.select_option("sales")
    page.keyboard.press("Enter")
    expect(passage).to_have_text("rain")
    page.keyboard.press("Enter")
    expect(passage).to_have_text("<b>not now</b>")
    page.keyboard.press("l")
    expect(page.locator("dialog")).to_have_count(0)
    assert folder.unread() == ["<b>not now</b>"]
    assert "- Price: 12 (source: [[2026-03-12]])" in folder.read(CONTEXT)
    press(page, "Take back: sales: Price: 10 → 12")
    expect(page.locator(".toast")).to_contain_text("Took back")
    assert ("- Price: 10\n" in folder.read(CONTEXT), "new price" in folder.read(LOG)) == (
        True,
        True,
    )


def test_what_an_assistant_hid_is_forgotten_for_good(folder, visit):
    handlers = folder.open().desk()
    for _ in ("the preview", "the owner's word"):
        handlers.call("record", {"kind": "forget", "text": "sell to cafés", "stated": True}, {})
    page = visit(folder, "today")
    expect(page.get_by_text("We sell to cafés.")).to_have_count(2)
    press(page, "Forget for good")
    expect(page.get_by_text("Hidden by an assistant")).to_have_count(0)
    assert "cafés" not in folder.read(CONTEXT)
