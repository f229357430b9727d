"""A write lands where it was aimed, or is refused, or says what it did instead."""

import re

import pytest
from platforms import posix_only, symlink
from support import CONTEXT

PLAN = """\
# Plan

## North

### Log

a ^first

## South

### Log

b

## Open Trials 1

c
"""


@pytest.mark.parametrize(
    ("arguments", "old", "new", "reply"),
    [
        ({"section": "South#Log"}, "b\n", "b\n\nx\n", 'under "Log"'),
        ({"section": "## South > ### Log"}, "b\n", "b\n\nx\n", 'under "Log"'),
        ({"section": "Log (11)"}, "b\n", "b\n\nx\n", 'under "Log"'),
        ({"path": "[[Plan#South#Log]]"}, "b\n", "b\n\nx\n", 'under "Log"'),
        ({"path": "Plan#^first"}, "^first\n", "^first\n\nx\n", "after ^first"),
        ({"section": "open", "text": "## Open trials 1\nx"}, "c\n", "c\n\nx\n", "Open Trials 1"),
        ({"section": "North", "text": "## Mid"}, "## South", "## Mid\n\n## South", "new section"),
        ({"section": "Open Trials 2"}, "c\n", "c\n\n## Open Trials 2\n\nx\n", "had no section"),
        ({"section": "Nort", "text": "## Nort\nx"}, "c\n", "c\n\n## Nort\nx\n", "had no section"),
        ({"section": "South (2027)"}, "c\n", "c\n\n## South (2027)\n\nx\n", "had no section"),
        ({"version": "any"}, "c\n", "c\n\nx\n", "Nothing was replaced"),
    ],
)
def test_text_lands_at_its_address_and_the_reply_says_where(
    folder, call, arguments, old, new, reply
):
    folder.write("Plan.md", PLAN)
    assert reply in call("write", **{"path": "Plan", "text": "x"} | arguments)
    assert folder.read("Plan.md") == PLAN.replace(old, new)


@pytest.mark.parametrize(
    ("arguments", "reply"),
    [
        ({"section": "Log"}, "Give one of: Log (5); Log (11)"),
        *(
            ({"section": missed}, "North (3); Log (5)")
            for missed in ("East#Log", "South/Log", "Suoth", "Trials", "^second", "Log (7)", "#")
        ),
        *(
            ({"section": missed}, "North (3); Log (5)")
            for missed in ("The South", "South section", "North → South", "South (99)", "first")
        ),
        ({"section": "East", "text": "x\n\n## East\ny"}, "begin `text` with its heading"),
        ({"text": "## South\nx"}, "heading-exists"),
        ({"text": PLAN}, "heading-exists"),
        ({"old": "c", "text": "## Open Trials 1\nx"}, "heading-exists"),
        ({"old": "c", "text": "c"}, "Nothing changed"),
        ({"section": "North", "text": "x\n\n## Mid"}, "sub-sections"),
        ({"text": "---\nstatus: done\n---"}, "only at its top"),
        ({"path": "[[Plan#North]]", "section": "South"}, "once"),
        ({"path": "_context"}, "ambiguous-path"),
        ({"path": "sales/_context.md"}, CONTEXT),
        ({"path": "Daily/"}, "not of a folder"),
    ],
)
def test_a_write_that_would_miss_changes_nothing(folder, call, arguments, reply):
    folder.write("Plan.md", PLAN)
    before = folder.contents()
    version = re.search(r"version (\w+)", call("read", path="Plan"))[1]
    said = call("write", **{"path": "Plan", "text": "x", "version": version} | arguments)
    assert (reply in said, folder.contents()) == (True, before)


def test_a_record_stays_in_its_domain_and_says_when_it_only_added(folder, call):
    def record(kind, text, **more):
        return call("record", kind=kind, text=text, stated=True, **more)

    added = record("correct", "We sell tea.", domain="sales")
    assert "replaces nothing" in added
    assert "but in sales" in record("correct", "-", old="sell tea", domain="green-buying")
    assert "We sell tea." in folder.read(CONTEXT)
    assert '"Price" stays' in record("fact", "11", domain="sales", key="Pirce")
    assert "key is new" not in record("fact", "12", domain="sales", key="price")
    assert "needs an id" in record("confirm", ",")


def test_a_link_into_a_linked_folder_is_not_broken_while_its_file_is_there(folder, call, tmp_path):
    (tmp_path / "shared").mkdir()
    (tariff := tmp_path / "shared/Tariff.md").write_text("Okapi")
    symlink(folder.root / "Shared", tariff.parent)
    assert "link-broken" not in call("write", path="Home", text="[[Tariff]] [[Shared/Tariff#A]]")
    assert "link-broken" not in call("validate")
    for said in (call("read", path="Tariff"), call("write", path="[[Tariff]]", text="x")):
        assert "linked in from outside" in said
    tariff.unlink()
    assert "link-broken" in call("validate")


def test_values_sent_as_json_strings_are_decoded_but_text_is_not(folder, call):
    assert call("search", query="cafés", limit="1") == call("search", query="cafés", limit=1)
    assert "must be a whole number" in call("search", query="cafés", limit="true")
    call("record", kind="fact", domain="sales", key="Price", text="12", stated="true")
    assert re.search(r"- Price: 12 \(source[^\n]*\)\n", folder.read(CONTEXT))
    call("ritual", name="morning")
    answer = '{"priorities": "[\\"Tea\\"]"}'
    assert "No question waits" in call("answer", run="morning", step="focus", answer=answer)


@posix_only("colon in a file's name")
@pytest.mark.parametrize("path", ["1:1 Ana.md", "Q: prices.md", "1:1/Ana.md"])
def test_a_colon_in_a_name_is_no_drive(folder, call, path):
    folder.write(path, "Talked of tea.\n")
    assert "Talked of tea." in call("read", path=path)
    call("write", path=path, text="And of coffee.")
    assert "And of coffee." in folder.read(path)
    assert "outside the vault" in call("read", path="C:\\Users\\Ana.md")
