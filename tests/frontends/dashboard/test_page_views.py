"""In a real browser: the page does the work that it names, and keeps its state."""

from playwright.sync_api import expect
from support import BODY, CONTEXT, DATA, LOG, SETTINGS, TASKS


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(view)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("vault ritual")


def test_rituals_and_tasks_are_done_from_today_and_named_in_the_history(northwind, visit):
    page = visit(northwind, "today")
    button(page, "Done: Order the flue extension").click()
    expect(page.locator(".toast")).to_contain_text("Done: Order the flue")
    button(page, "Call off: Send Oskar the written offer").click()
    expect(page.locator(".toast")).to_contain_text("Cancelled: Send Oskar")
    assert "- [x] Order the flue" in northwind.read(TASKS)
    assert "- [-] Send Oskar the written" in northwind.read(TASKS)
    for title in ("End of week", "Run “End of day”", "Run “Start of week”"):  # an alarm's is first
        button(page, title).click()
        expect(page.get_by_role("dialog")).to_contain_text("ran, and changed")
        expect(page.get_by_role("dialog")).not_to_contain_text("vault ritual")
        page.keyboard.press("Escape")
    expect(page.get_by_role("img", name="still to do")).to_have_count(1)  # the morning
    expect(page.get_by_text("was never closed")).to_have_count(0)
    page.get_by_text("Other rituals").click()
    button(page, "Run: Debrief").click()
    page.locator("dialog textarea").fill("Wholesale sync")
    button(page, "Run “Debrief”").click()
    expect(page.get_by_role("dialog")).to_contain_text("“Debrief” ran")
    page.keyboard.press("Escape")
    expect(page.locator("#waiting")).to_contain_text("Wholesale sync")
    button(page, "Skip: Plan the week").click()
    button(page, "Answer: Choose tomorrow's priorities").click()
    page.get_by_role("dialog").get_by_role("textbox").first.fill("Ring Sanne")
    button(page, "Save the answer").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    go(page, "Changes")
    expect(page.locator(".rows b").filter(has_text="(")).to_have_text(
        ["Answered “Choose tomorrow's priorities” (End of day)", "Skipped a step (Start of week)"]
    )


def test_findings_are_dealt_with_from_health(folder, visit):
    folder.write(LOG, folder.read(LOG) + "\n## 2026-02-01\n\n- We met.\n")
    folder.run("seal")
    folder.write(LOG, folder.read(LOG).replace("We met.", "We met twice."))
    folder.domain("sales", f"{BODY}\n## 2026-03-02\n\nWe lost the hotel.\n", updated="2025-12-17")
    folder.project("van", status="shipped")
    folder.write("Tagged.md", "---\ntags: type/link, type/note\n---\n[[Nowhere]]\n")
    page = visit(folder, "health")
    findings = page.locator("#findings")
    button(page, "Accept the edits: sales/_log").click()
    page.get_by_role("dialog").get_by_role("button", name="Accept the edits").click()
    expect(findings).not_to_contain_text("log-rewritten")
    for label, rule in (
        ("It still holds: sales/_context", "context-stale"),
        ("Fix: Tagged", "property-form"),
        ("Ship: van/_index", "project-misfiled"),
    ):
        expect(findings).to_contain_text(rule)
        expect(findings).not_to_contain_text("vault ")
        button(page, label).click()
        expect(findings).not_to_contain_text(rule)
    expect(page.locator("article", has_text="sales")).to_contain_text(
        "updated 86 days agoreviewed today"
    )
    broken = findings.locator("details", has_text="link-broken")
    expect(broken.get_by_role("link", name="Open in Obsidian")).to_be_visible()
    button(page, "Upgrade").click()
    page.get_by_role("dialog").get_by_role("button", name="Upgrade").click()
    expect(page.get_by_role("dialog")).to_contain_text("ritual-wrap.md")
    page.keyboard.press("Escape")
    expect(button(page, "Upgrade")).to_have_count(0)
    button(page, "Distillation").click()
    button(page, "Apply").click()
    expect(page.get_by_text("All distilled")).to_be_visible()
    assert "hotel" not in folder.read(CONTEXT)
    go(page, "Health")
    button(page, "File my notes").click()
    expect(page.get_by_role("dialog")).to_contain_text("We lost the hotel.")


def test_a_conflict_copy_is_settled_with_the_lines_that_were_offered(folder, visit):
    copy = "Plan (Conflicted copy Phone 202603040930).md"
    folder.write("Plan.md", "- Both\n")
    folder.write(copy, "- Both\n- Wanted\n- Unwanted\n")
    page = visit(folder, "health")
    settle = page.get_by_role("button", name="Settle")
    settle.click()
    expect(page.get_by_role("checkbox")).to_have_count(2)
    folder.append(copy, "- Late\n")
    button(page, "Add the ticked lines").click()
    expect(page.locator(".toast")).to_contain_text("changed since it was shown")
    settle.click()
    page.get_by_label("Unwanted").uncheck()
    button(page, "Add the ticked lines").click()
    expect(settle).to_have_count(0)
    assert folder.read("Plan.md") == "- Both\n- Wanted\n- Late\n"


def test_a_plain_vault_is_set_up_and_its_map_keeps_meanings_and_choices(empty, visit):
    empty.write("Note.md", "Hello")
    page = visit(empty, "map")
    for label, name in (("Set up", "sales"), ("Add a domain", "hiring")):
        button(page, label).click()
        page.locator("dialog input").fill(name)
        page.keyboard.press("Enter")
        expect(button(page, name)).to_be_visible()
    lease = "We will sign the lease, so long as the rent holds."
    empty.journal(11, f"Decision: {lease} #domain/sales\n\nDecision: Put it off. #domain/sales\n")
    empty.journal(12, "Decision: Put it off. #domain/hiring\n")
    expect(page.locator(".station")).to_have_count(3)
    expect(page.locator(".tracks .interchange")).to_have_count(0)
    button(page, "sales").click()
    page.locator(".station").get_by_text(lease, exact=True).click()
    page.locator("summary", has_text="hiring").click()
    link = page.locator("details").get_by_role("link", name="Put it off.")
    link.focus()
    empty.journal(13, "Decision: Hire two. #domain/hiring\n")
    expect(page.locator(".station")).to_have_count(4)
    expect(button(page, "sales")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".station.dimmed")).to_have_count(2)
    expect(page.locator(".chosen")).to_contain_text(lease)
    expect(link).to_be_focused()


def test_the_context_keeps_its_state_and_copies_what_the_inputs_say(northwind, visit):
    northwind.append(SETTINGS, "\nheadroom: 20\n")
    page = visit(northwind, "context")
    page.get_by_label("Question").fill("minimum order")
    for budget in ("300", "1000"):
        page.get_by_role("spinbutton").fill(budget)
        button(page, "Copy Our plan").click()
        wanted = northwind.open().context("minimum order", budget=int(budget))
        expect(page.locator(".toast")).to_contain_text(f"Copied {wanted.tokens} tokens")
        assert page.evaluate("navigator.clipboard.readText()") == wanted.text
    expect(page.locator(".shares").last).to_contain_text("headroom 200")
    reason = page.locator(".candidates").get_by_text("did not fit").first
    expect(reason).to_contain_text(f"the plan leaves {800 - wanted.tokens}")

    button(page, "Next").click()
    button(page, "Next").click()
    plain = page.get_by_role("group", name="Text of Plain top-k")
    plain.evaluate("element => element.scrollTop = 120")
    search = page.get_by_label("Find a candidate")
    search.fill("ZEBRA cafe")
    expect(page.locator(".candidates tbody tr")).to_have_count(0)
    northwind.write(f"{DATA}/Zoo.md", "The Zebra café asks about the minimum order.\n")
    expect(page.locator(".candidates tbody tr")).to_have_count(1)
    expect(search).to_be_focused()
    expect(page.get_by_label("Step of the replay")).to_have_value("2")
    go(page, "Map")
    go(page, "Context")
    expect(plain).to_have_js_property("scrollTop", 120)
    page.reload()
    expect(page.get_by_label("Question")).to_have_value("minimum order")
    expect(page.locator(".figure").last).to_contain_text("of 1,000 tokens")


def test_the_index_is_built_from_the_page_and_then_finds_by_meaning(
    downloads, folder, visit, request
):
    folder.write("Garage.md", "The van broke down on the motorway.\n")
    folder.write("Filler.md", "".join(f"Invoice {n} was paid.\n\n" for n in range(300)))
    page = visit(folder, "context")
    page.get_by_label("Question").fill("vehicle trouble")
    expect(page.get_by_text("is not downloaded")).to_be_visible()
    request.getfixturevalue("models")  # which spares the button a second download
    button(page, "Build the index").click()
    best = page.locator(".candidates tbody tr").first
    expect(best).to_contain_text("The van broke down")
    expect(best.locator("[data-label=Vector]")).to_have_text("#1")
    expect(page.get_by_text("is not downloaded")).to_have_count(0)
