import re
from datetime import date, timedelta

import pytest
from support import REPOSITORY

from contextos_vault.sources.configured import read_sources
from contextos_vault.sources.items import SourceKind
from contextos_vault.vault.snapshot import Snapshot

NORTHWIND = REPOSITORY / "examples" / "northwind"
MONDAY = date(2026, 3, 9)


def readings(root, monday):
    since, until = monday - timedelta(7), monday + timedelta(18)
    found = read_sources(Snapshot.load(root, monday), list(SourceKind), since, until)
    assert [one.problem for one in found if one.problem] == []
    return {one.kind: one.reading for one in found}


def story(reading, monday):
    """Each item, with its days counted from `monday`."""

    def counted(value):
        def days(found):
            return str((date.fromisoformat(found[0]) - monday).days)

        return re.sub(r"\d{4}-\d\d-\d\d", days, str(value))

    # The importer's call is fixed in New York, whose clocks change on other days.
    items = (item for item in reading.items if item.title != "Importer call")
    return [
        (item.title, item.people, *map(counted, (str(item.start)[:16], item.text)))
        for item in items
    ]


def test_northwind_has_a_clean_export_of_each_kind():
    found = readings(NORTHWIND, MONDAY)
    assert {kind: (r.format, r.skipped + r.notes) for kind, r in found.items()} == {
        "calendar": ("ics", []),
        "mail": ("mbox", []),
        "chat": ("slack", []),
        "tracker": ("asana", []),
        "assistant": ("claude", []),
        "transcript": ("otter", []),
    }
    assert [(item.title, str(item.start)) for item in found["transcript"].items] == [
        ("Second roaster check-in", "2026-03-05"),
        ("Wholesale sync", "2026-03-18 10:00:00+01:00"),
    ]


@pytest.mark.parametrize("weeks", [0, 2, 17, 43, -30])
def test_a_shifted_example_reads_the_same(empty, weeks):
    monday = MONDAY + timedelta(weeks=weeks)
    empty.run("init", "--example", today=str(monday))
    before, after = readings(NORTHWIND, MONDAY), readings(empty.root, monday)
    before["transcript"].items.pop()  # that meeting is yet to be held
    for kind in SourceKind:
        assert story(after[kind], monday) == story(before[kind], MONDAY) != []
    ids = {item.id for item in after["chat"].items}
    assert {item.details["thread"] for item in after["chat"].items} < ids
    assert {row["state"] for row in empty.json("sources", today=str(monday))["sources"]} == {"ok"}
