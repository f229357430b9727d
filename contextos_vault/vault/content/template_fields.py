"""Fill in the fields of a template, as Obsidian, Periodic Notes and Templater would.

No code is run. A Templater command that only gives a date or the title is read as a field, and any
other stays in the note for Templater.
"""

import re
from calendar import monthrange
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta

from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.moment import ENGLISH, DateStyle, format_date

FIELD = lazy_pattern(
    r"\{\{\s*(?P<name>[\w-]+?)\s*(?P<offsets>(?:[+-][0-9]{1,4}[yQMwdhms])*)\s*"
    r"(?::(?P<format>[^{}]*))?\}\}"
)
COMMAND = lazy_pattern(r"<%.*?%>", re.S)
_FIELD_OR_COMMAND = lazy_pattern(rf"{COMMAND.pattern}|{FIELD.pattern}", re.S)
# A template must quote `{{date}}` to be valid YAML; the date itself needs no quotes.
_QUOTED_DATE = lazy_pattern(r'^(\w+: )"([0-9]{4}-[0-9]{2}-[0-9]{2})"(?=\r?$)', re.M)

_STRING = r"""(?:"[^"\\{}]*"|'[^'\\{}]*')"""
_FORMAT = rf"(?P<format>{_STRING})?"
_FROM_TITLE = rf"tp\.file\.title(?:, ?{_STRING})?"
_SIMPLE_DATE = lazy_pattern(
    rf"tp\.(?:date\.(?P<name>now|tomorrow|yesterday)|file\.(?P<created>creation_date))\({_FORMAT}"
    rf"""(?:, ?(?P<days>[+-]?[0-9]{{1,4}})(?:, ?(?P<title>{_FROM_TITLE}))?)?\)"""
)
_STEP = lazy_pattern(r"""\.(add|subtract)\(([+-]?[0-9]{1,4}), ?["'](\w+)["']\)""")
_MOMENT_DATE = lazy_pattern(
    rf"moment\((?P<title>{_FROM_TITLE})?\)(?P<steps>(?:{_STEP.pattern})*)"
    rf"\.format\((?P<format>{_STRING})\)"
)
_UNITS = {"year": "y", "quarter": "Q", "month": "M", "week": "w", "day": "d", "hour": "h"}
_MONTHS_IN = {"y": 12, "Q": 3, "M": 1}
_SECONDS_IN = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_DAYS_AHEAD = {"date": 0, "time": 0, "yesterday": -1, "tomorrow": 1}
_WEEKDAY_FIELDS = [name.lower() for name in WEEKDAYS]


def fill_template(
    template: str,
    day: date,
    fields: Mapping[str, str],
    style: DateStyle = ENGLISH,
    *,
    is_journal: bool = False,
) -> str:
    """Fill the dates, the times and the given fields. Any other field stays as it is.

    `day` may carry a time. Only a journal's title is a date, and so sure not to be a stranger's.
    """
    at = day if isinstance(day, datetime) else datetime.combine(day, time())

    def value(field: re.Match[str]) -> str:
        return _date_text(field, at, style) or fields.get(field["name"].lower(), field[0])

    return _QUOTED_DATE.sub(r"\1\2", replace_fields(template, value, is_journal=is_journal))


def replace_fields(
    template: str, value: Callable[[re.Match[str]], str], *, is_journal: bool
) -> str:
    """Return a template with the `value` of each field that may be filled.

    Inside a Templater command, that is only a date or a journal's title.
    """

    def in_command(field: re.Match[str]) -> str:
        return value(field) if is_journal or _is_date(field) else field[0]

    def replaced(match: re.Match[str]) -> str:
        if match["name"]:
            return value(match)
        code = match[0][2:-2].strip()
        if re.fullmatch(r"tp\.file\.cursor\([0-9]*\)", code):
            return ""
        if field := FIELD.fullmatch(_as_field(code, is_journal)):
            return value(field)
        return FIELD.sub(in_command, match[0])

    return _FIELD_OR_COMMAND.sub(replaced, template)


def _as_field(code: str, is_journal: bool) -> str:
    """Return the field that gives what a Templater command would, or "" if none does."""
    if code == "tp.file.title":
        return "{{title}}"
    match = _SIMPLE_DATE.fullmatch(code) or _MOMENT_DATE.fullmatch(code)
    if not match or (match["title"] and not is_journal):
        return ""
    parts = match.groupdict()
    name = parts.get("name") or "now"
    offsets = f"{int(parts['days']):+}d" if parts.get("days") else ""
    for verb, amount, word in _STEP.findall(parts.get("steps") or ""):
        unit = _UNITS.get(word.removesuffix("s"), word)
        offsets += f"{int(amount) if verb == 'add' else -int(amount):+}{unit}"
    usual = "YYYY-MM-DD HH:mm" if parts.get("created") else "YYYY-MM-DD"
    pattern = (match["format"] or "")[1:-1] or usual
    return "{{" + f"{'date' if name == 'now' else name}{offsets}:{pattern}" + "}}"


def _is_date(field: re.Match[str]) -> bool:
    return field["name"].lower() in (*_DAYS_AHEAD, *_WEEKDAY_FIELDS)


def _date_text(field: re.Match[str], at: datetime, style: DateStyle) -> str | None:
    """Return what a field such as `{{date+1d:dddd}}` gives, or None if it gives no date."""
    if not _is_date(field):
        return None
    name = field["name"].lower()
    if name in _WEEKDAY_FIELDS:
        days_into_week = (_WEEKDAY_FIELDS.index(name) - style.first_weekday) % 7
        ahead = days_into_week - (at.weekday() - style.first_weekday) % 7
    else:
        ahead = _DAYS_AHEAD[name]
    try:
        at += timedelta(days=ahead)
        for amount, unit in re.findall(r"([+-][0-9]+)(.)", field["offsets"]):
            at = _moved(at, int(amount), unit)
    except (ValueError, OverflowError):  # beyond the calendar
        return None
    usual = "HH:mm" if name == "time" else "YYYY-MM-DD"
    return format_date(at, (field["format"] or "").strip() or usual, style)


def _moved(at: datetime, amount: int, unit: str) -> datetime:
    """Return a time so many units later. A month after 31 January is the end of February."""
    if unit in _SECONDS_IN:
        return at + timedelta(seconds=amount * _SECONDS_IN[unit])
    year, month = divmod(at.year * 12 + at.month - 1 + amount * _MONTHS_IN[unit], 12)
    return at.replace(year, month + 1, min(at.day, monthrange(year, month + 1)[1]))
