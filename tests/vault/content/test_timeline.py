import pytest
from support import CONTEXT


@pytest.fixture(
    params=["- Price: 10\n- Lead: Ines", "| K | V |\n|---|---|\n| Price | 10 |\n| Lead | Ines |"]
)
def changed(folder, request):
    folder.domain("sales", f"Prose of today.\n\n## Key Facts\n\n{request.param}\n")
    folder.meeting(10, "Price: 12\n\nFact: Rent: 5")
    folder.distill(today="2026-03-11")
    folder.run("fact", "sales", "price", "13", "--source", "Ines")
    folder.run("fact", "sales", "price", "14")
    return folder


def values(folder, key):
    return [
        (v["value"], v["date"], v["status"], v["source"])
        for v in folder.json("why", "sales", key)["values"]
    ]


def test_why_gives_each_value_with_its_day_and_source(changed):
    assert values(changed, "PRICE") == [
        ("10", "2026-03-10", "replaced", None),
        ("12", "2026-03-10", "set", "[[2026-03-10 Sync]]"),
        ("13", "2026-03-13", "set", "Ines"),
        ("14", "2026-03-13", "set", None),
    ]
    assert values(changed, "Lead") == [("Ines", "2026-03-13", "current", None)]
    assert 'Did you mean "Price"' in changed.run("why", "sales", "prize").stderr


def test_an_edit_by_hand_shows_as_the_current_value(changed):
    changed.write(CONTEXT, changed.read(CONTEXT).replace("14", "99"))
    assert values(changed, "Price")[-1][::2] == ("99", "current")


@pytest.mark.parametrize(
    ("day", "facts"),
    [
        ("09", ["Price: 10", "Lead: Ines"]),
        ("10", ["Price: 12", "Lead: Ines", "Rent: 5"]),
        ("13", ["Price: 14", "Lead: Ines", "Rent: 5"]),
    ],
)
def test_a_context_as_of_a_day(changed, day, facts):
    text = changed.run("context", "--domain", "sales", "--as-of", f"2026-03-{day}").stdout
    context, _, log = text.partition("\n\n===")
    assert [line[2:] for line in context.splitlines()[2:]] == facts
    assert ("Set up." in log, "distilled" in log, "14" in log) == (True, day >= "10", day == "13")
    assert "Prose of today" not in text


def test_a_private_domain_has_no_past_to_show(folder):
    folder.domain("sales", extra="private: true\n")
    assert folder.run("why", "sales", "Price").exit_code == 2
    assert (
        folder.open().context(domains="sales", as_of="2026-03-09").text
        == "sales was not loaded: private.\n"
    )


def test_a_logged_remark_is_no_change_to_a_fact(folder):
    folder.run("log", "sales", "Fact: Price: 99")
    assert [value[::2] for value in values(folder, "Price")] == [("10", "current")]
