from datetime import date

import pytest

from contextos_vault.markdown.dates import DateReader
from contextos_vault.markdown.due_dates import due_dates_in, order_votes

TUESDAY = date(2026, 3, 10)


def days(text, order=None):
    return [str(due.day)[5:] for due in due_dates_in(text, TUESDAY, DateReader(order))]


@pytest.mark.parametrize(
    ("when", "day"),
    {
        "fri": "03-13",
        "Tuesday": "03-17",
        "noon on Thurs.": "03-12",
        "next Wednesday": "03-18",
        "friday week": "03-20",
        "fri 20th": "03-20",
        "Fri 20": "03-20",
        "Friday 3": "03-13",
        "the 2nd, he says": "04-02",
        "the 15th of next month": "04-15",
        "weds 1 apr": "04-01",
        "the 3rd of June": "06-03",
        "Apr. 6": "04-06",
        "3/16": "03-16",
        "16/3": "03-16",
        "4/3": "04-03",
        "16.03.": "03-16",
        "1.4.26": "04-01",
        "2026-05-04": "05-04",
        "tomorrow": "03-11",
        "the weekend": "03-13",
        "the end of the day on Thursday": "03-12",
        "Thursday's board": "03-12",
        "16Mar": "03-16",
        "3-16": "03-16",
        "EOW": "03-13",
        "end of next week": "03-20",
        "the end of the month": "03-31",
        "month-end": "03-31",
        "end April": "04-30",
        "mid-May": "05-16",
        "June": "06-01",
        "end of Q2": "06-30",
        "the first of November": "11-01",
        "the twenty-third": "03-23",
        "April thirtieth": "04-30",
        "Friday the twentieth": "03-20",
        "the first Monday in April": "04-06",
        "the last Friday of the month": "03-27",
        "the last day of next month": "04-30",
        "the 2nd week of May": "05-08",
        "the end of the week after next": "03-27",
        "the week after next": "03-27",
        "the day after tomorrow": "03-12",
        "a week on Friday": "03-20",
        "two weeks today": "03-24",
    }.items(),
)
def test_a_deadline_is_worked_out_from_the_day_of_writing(when, day):
    assert days(f"Slow day. Ada needs the rota by {when}") == [day]


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Ben owes me the quote, says Thursday", "03-12"),
        ("told Ben I'd get him the figures 3/16", "03-16"),
        ("she needs the deck for Friday", "03-13"),
        ("promised the keys in two weeks", "03-24"),
        ("promised the keys in a couple of days", "03-12"),
        ("must reply within 5 working days", "03-17"),
        ("gave the café until 2 April to pay", "04-02"),
        ("the rota is pushed back to the 19th", "03-19"),
    ],
)
def test_an_obligation_needs_no_by(text, day):
    assert days(text) == [day]


@pytest.mark.parametrize(
    "text",
    [
        "By Friday we had sold the lot",
        "the form was due on the 5th",
        "it had to be in by 2 March",
        "must say the soup was 7/10",
        "we have to cut waste by 3/4",
        "beans must be bagged by 3.15",
        "the urn is by the 2nd door",
        "I must have sat there an hour, and may again",
        "invoices go out by the 20th every month",
        "lunch with Ada on Friday",
        "promised it last Friday",
        "up by 12% on March",
        "due 31 February",
        "I must read Friday's minutes",
        "late by 3-20 days",
        "I must send the rota first.",
        "we may first have to pay",
        "it must be right by the second draft",
        "promised her two days a week from Monday",
        "the form is no longer due on 20 March",
    ],
)
def test_past_events_and_figures_are_no_deadlines(text):
    assert days(text) == []


def test_the_order_of_day_and_month():
    assert [days("due 5/4", order) for order in ("dmy", "mdy")] == [["04-05"], ["05-04"]]
    assert days("due Mon 5/4", "dmy") == ["05-04"]
    assert [order_votes(text) for text in ("16/3 and 30/4", "3/16, 24/7", "5/4")] == [2, -1, 0]
