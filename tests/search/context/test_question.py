"""The days that a question names. Today is Friday 2026-03-13."""

from datetime import date

import pytest
from support import TODAY

from contextos_vault.search.context.query import parse_query
from contextos_vault.vault.settings import Settings


def read(text, today=TODAY):
    return parse_query(text, date.fromisoformat(today), Settings().dates)


def days(text, today=TODAY):
    return [f"{first} {last}" for first, last in read(text, today).date_ranges]


@pytest.mark.parametrize(
    ("words", "span"),
    [
        ("today", "2026-03-13 2026-03-13"),
        ("Yesterday", "2026-03-12 2026-03-12"),
        ("this week", "2026-03-09 2026-03-13"),
        ("last week", "2026-03-02 2026-03-08"),
        ("last month", "2026-02-01 2026-02-28"),
        ("last year", "2025-01-01 2025-12-31"),
        ("last Tuesday", "2026-03-10 2026-03-10"),
        ("last Friday", "2026-03-06 2026-03-06"),
        ("in the past 10 days", "2026-03-03 2026-03-13"),
        ("on 2026-01-05", "2026-01-05 2026-01-05"),
        ("on 3 May 2025", "2025-05-03 2025-05-03"),
        ("in February 2024", "2024-02-01 2024-02-29"),
        ("in December", "2025-12-01 2025-12-31"),
        ("since January", "2026-01-01 2026-03-13"),
        ("since last week", "2026-03-02 2026-03-13"),
        ("3 days ago", "2026-03-10 2026-03-10"),
        ("in the last two weeks", "2026-02-27 2026-03-13"),
        ("in 2025", "2025-01-01 2025-12-31"),
        ("in january", "2026-01-01 2026-01-31"),
        ("this Friday", "2026-03-13 2026-03-13"),
    ],
)
def test_days_in_a_question(words, span):
    assert days(f"Who called {words}?") == [span]


def test_last_week_and_month_reach_into_last_year():
    assert days("last week or last month", "2026-01-02") == [
        "2025-12-22 2025-12-28",
        "2025-12-01 2025-12-31",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "May we march on?",
        "the last weekly report",
        "on 2026-02-30",
        "before 2026-03-04",
        "in APRİL 2026",
    ],
)
def test_what_only_looks_like_a_day_is_none(text):
    assert days(text) == []


def test_the_past_is_told_by_tense_or_by_date():
    asked = ["What was the price?", "The price last month?", "What is the price?", "Price today?"]
    assert [read(text).is_about_past for text in asked] == [True, True, False, False]


def test_a_date_finds_notes_that_share_no_word_with_the_question(empty):
    empty.write("Old.md", "---\ndate: 2026-01-20\n---\nThe boiler broke.\n")
    last_week = empty.journal(4, "The van broke.\n")
    yesterday = empty.journal(12, "The grinder broke.\n")
    vault = empty.open()
    for when, path in (
        ("last week", last_week),
        ("yesterday", yesterday),
        ("in January", "Old.md"),
    ):
        for verb in ("happened", "broke"):
            assert vault.search(f"What {verb} {when}?").results[0].path == path
    text = vault.context("What happened last week?").text
    assert "The van" in text
    assert "boiler" not in text
