"""Real exports, which are not part of the repository. Expected values were read off the files."""

from pathlib import Path

import pytest

EXPORTS = Path(__file__).parents[3] / "shared/data/calendars"
BERLIN = "Europe/Berlin"

pytestmark = pytest.mark.skipif(not EXPORTS.is_dir(), reason="the real exports are absent")

# File, zone, first day, last day, and the starts expected, as "day time" or "day".
CASES = [
    ("Germany", BERLIN, "2019-12-24", "2020-01-01", "25, 26, 01"),
    (
        "alarm_removed_and_moved",
        "Europe/London",
        "2023-01-01",
        "2025-01-01",
        "18 09:00, 19 12:00, 20 09:00, 21 09:00, 22 09:00, 23 09:00",
    ),
    ("discourse_no_dtend", BERLIN, "2019-01-01", "2019-03-01", "17 18:00, 28 15:00, 01 18:00"),
    (
        "each_week_but_two_deleted",
        BERLIN,
        "2019-03-01",
        "2019-12-31",
        "04 00:30, 18 00:30, 01 00:30, 08 00:30, 15 00:30, 22 00:30",
    ),
    ("issue_107_omitting_last_event", "UTC", "2023-06-01", "2023-12-31", "01 17:00, 08 17:00"),
    ("issue_20_exdate_ignored", BERLIN, "2019-10-01", "2019-11-30", "29 16:15, 12 16:15"),
    ("issue_20_exdate_ignored", BERLIN, "2020-01-28", "2020-12-31", "28 16:15"),
    ("issue_27_t1", BERLIN, "2020-04-01", "2020-05-31", "26 14:00, 28 14:00"),
    ("issue_4", "America/Los_Angeles", "2019-02-10", "2019-03-21", "14, 21"),
    ("issue_48_daylight_aware_repeats", "UTC", "2020-10-19", "2020-10-26", "19 10:30, 26 11:30"),
    ("issue_62_moved_event", BERLIN, "2021-11-01", "2022-01-31", "26 21:30, 17 21:30, 28 21:30"),
    ("one_day_event", "Pacific/Auckland", "2019-03-01", "2019-03-31", "04"),
    (
        "recurring_events_moved",
        BERLIN,
        "2019-03-01",
        "2019-03-31",
        "07 02:00, 08 01:00, 09 03:00, 10 02:00, 18 04:00, 19 04:00, 20 04:00",
    ),
    (
        "x_wr_timezone_simple_events_issue_59",
        "America/New_York",
        "2021-12-22",
        "2021-12-22",
        "22 12:00, 22 21:00",
    ),
]


@pytest.mark.parametrize(("name", "zone", "since", "until", "expected"), CASES)
def test_export(empty, name, zone, since, until, expected):
    window = ["--since", since, "--until", until, "--timezone", zone]
    calendar = empty.json("sources", "read", str(EXPORTS / f"{name}.ics"), *window)
    found = [event["start"][8:16].replace("T", " ") for event in calendar["items"]]
    assert ", ".join(found) == expected
    assert calendar["skipped"] + calendar["notes"] == []
