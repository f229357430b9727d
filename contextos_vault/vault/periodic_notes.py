"""Work out where and under which names the owner keeps daily and weekly notes.

Obsidian's settings give the folders, formats and templates. Its language is not stored in the
vault, so that is told from the names of the notes that exist.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.moment import (
    ENGLISH,
    DateStyle,
    could_be_date,
    depends_on_language,
    format_date,
    has_time,
    parse_date,
    uses,
)
from contextos_vault.markdown.moment_locales import LOCALES, MONDAY, SUNDAY
from contextos_vault.markdown.text import fold

DAILY_FORMAT = "YYYY-MM-DD"
WEEKLY_FORMAT = "[Week of] YYYY-MM-DD"
_PLUGINS_WEEKLY_FORMAT = "gggg-[W]ww"
# These are tried in a folder of weekly notes for which no plugin gives a format.
_COMMON_WEEKLY_FORMATS = (WEEKLY_FORMAT, "GGGG-[W]WW", "GGGG/GGGG-[W]WW", "GGGG [W]WW")
_UNFIT_FOR_A_PATH = lazy_pattern(r'[\\:*?"<>|]|//|(?:^|/)\.')
_TRIAL_DAYS = (date(2026, 3, 9), date(2026, 11, 23), date(2027, 8, 2))  # all Mondays
_MAX_SAMPLES = 60
_ENOUGH = 0.9  # the share of the names that must fit, for no other language to be tried


@dataclass(frozen=True)
class NoteSeries:
    """Holds Obsidian's settings for daily or for weekly notes. `folder` is None without any."""

    folder: str | None = None
    format: str = ""
    template: str = ""


@dataclass(frozen=True)
class JournalSettings:
    """Holds what Obsidian and its plugins say about daily and weekly notes."""

    daily: NoteSeries = NoteSeries()
    weekly: NoteSeries = NoteSeries()
    language: str = ""  # as chosen in the Calendar plugin
    week_start: int | None = None
    uses_journals_plugin: bool = False  # whose settings are not read


@dataclass(frozen=True)
class JournalNames:
    """Turns days into the names of daily and weekly notes, and back."""

    daily_format: str = DAILY_FORMAT
    weekly_format: str = WEEKLY_FORMAT
    style: DateStyle = ENGLISH
    named_weekday: int = MONDAY  # the day of its week after which a weekly note is named
    is_language_known: bool = False

    def daily(self, day: date) -> str:
        return format_date(day, self.daily_format, self.style)

    def weekly(self, monday: date) -> str:
        return format_date(self.named_day(monday), self.weekly_format, self.style)

    def named_day(self, monday: date) -> date:
        """Return the day that names a week. One that begins on Sunday begins before its Monday."""
        return monday + timedelta(days=(self.named_weekday + 3) % 7 - 3)

    def day_of(self, name: str) -> date | None:
        """Return the day of a daily note's name, in the owner's language or in English."""
        day = parse_date(name, self.daily_format, self.style)
        if day is None and self.style != ENGLISH:  # as an older release named it
            return parse_date(name, self.daily_format)
        return day

    def monday_of(self, name: str) -> date | None:
        """Return the Monday of the week that a weekly note's name stands for."""
        day = parse_date(name, self.weekly_format, self.style, self.named_weekday)
        return monday_of(day + timedelta(days=3)) if day else None


def read_journal_settings(
    core: dict[str, Any], plugin: Callable[[str], dict[str, Any]]
) -> JournalSettings:
    """Return the settings in force. `plugin` gives the settings of a plugin that is switched on.

    Periodic Notes comes before Obsidian's own daily notes, whose settings are `core`, and before
    the Calendar plugin's weekly ones.
    """
    periodic, calendar = plugin("periodic-notes"), plugin("calendar")
    sets = _dicts(periodic.get("calendarSets"))  # as version 1 of the plugin keeps them
    active = [one for one in sets if one.get("id") == periodic.get("activeCalendarSet")]
    chosen = next(iter(active or sets), periodic)
    daily = _enabled_series(chosen.get("daily") or chosen.get("day"))
    if daily is None and any(isinstance(value, str) for value in core.values()):
        daily = _series(core)
    weekly = _enabled_series(chosen.get("weekly") or chosen.get("week"))
    of_calendar = {
        key: calendar.get(f"weeklyNote{key.title()}") for key in ("folder", "format", "template")
    }
    if weekly is None and (calendar.get("showWeeklyNote") is True or any(of_calendar.values())):
        weekly = _series(of_calendar)
    if weekly and not weekly.format:
        weekly = replace(weekly, format=_PLUGINS_WEEKLY_FORMAT)
    templater = plugin("templater-obsidian")
    week_start = str(calendar.get("weekStart")).title()
    return JournalSettings(
        _with_folder_template(daily or NoteSeries(), templater),
        _with_folder_template(weekly or NoteSeries(), templater),
        known_language(str(calendar.get("localeOverride"))),
        WEEKDAYS.index(week_start) if week_start in WEEKDAYS else None,
        bool(plugin("journals")),
    )


def known_language(code: str) -> str:
    """Return the key in `LOCALES` for a code such as "de-AT", or "" if there is none."""
    code = code.lower().replace("_", "-")
    return next((key for key in (code, code.partition("-")[0]) if key in LOCALES), "")


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value.strip().strip("/") if isinstance(value, str) else ""


def _series(values: dict[str, Any]) -> NoteSeries:
    template = _text(values.get("template") or values.get("templatePath"))
    path = f"{template.removesuffix('.md')}.md" if template else ""
    return NoteSeries(_text(values.get("folder")), _text(values.get("format")), path)


def _enabled_series(values: Any) -> NoteSeries | None:
    return _series(values) if isinstance(values, dict) and values.get("enabled") is True else None


def _with_folder_template(series: NoteSeries, templater: dict[str, Any]) -> NoteSeries:
    """Give a series that has no template the one that Templater puts in its folder's new notes."""
    is_on = templater.get("trigger_on_file_creation") and templater.get("enable_folder_templates")
    if is_on and series.folder and not series.template:
        for entry in _dicts(templater.get("folder_templates")):
            if _text(entry.get("folder")) == series.folder:
                return replace(series, template=_series(entry).template)
    return series


def name_in(folder: str | None, path: str) -> str | None:
    """Return a note's path from that folder on, without its extension, or None if it is outside."""
    if folder is None or path[-3:].lower() != ".md":
        return None
    if folder and not fold(path).startswith(f"{fold(folder)}/"):
        return None
    return path[:-3].split("/", folder.count("/") + 1)[-1] if folder else path[:-3]


def names_in(folder: str | None, paths: Iterable[str]) -> list[str]:
    """Return the `name_in` the folder of each note that is in it."""
    return [name for path in paths if (name := name_in(folder, path))]


@lru_cache(maxsize=16)
def is_usable(pattern: str, *, weekly: bool) -> bool:
    """Return whether a format gives each day, or each week, one file name that no other has."""
    if pattern == DAILY_FORMAT:
        return True
    if has_time(pattern) or _UNFIT_FOR_A_PATH.search(format_date(_TRIAL_DAYS[0], pattern)):
        return False
    # Without a year's own token, the digits of a day could pass for a year.
    if not uses(pattern, "en", "YYYY", "YY", "Y", "gggg", "gg", "GGGG", "GG"):
        return False
    weekday = MONDAY if weekly else None
    return all(
        parse_date(format_date(day, pattern), pattern, ENGLISH, weekday) == day
        for day in _TRIAL_DAYS
    )


def find_journal_names(
    settings: JournalSettings,
    daily_folder: str,
    weekly_folder: str | None,
    paths: Sequence[str],
    language: str = "",
) -> JournalNames:
    """Return the way of naming that fits Obsidian's settings and the notes that exist.

    `language` is the owner's own choice. A format that cannot be used gives way to ours.
    """
    daily, weekly = settings.daily.format, settings.weekly.format
    daily = daily if daily and is_usable(daily, weekly=False) else DAILY_FORMAT
    weekly = weekly if weekly and is_usable(weekly, weekly=True) else ""
    weekly_names = names_in(weekly_folder, paths)
    language = language or settings.language
    if not language and depends_on_language(daily):
        language = _language_of(names_in(daily_folder, paths), daily)
    if not language and depends_on_language(weekly):
        language = _language_of(weekly_names, weekly)
    style = DateStyle(language or "en", settings.week_start)
    names = JournalNames(daily, style=style, is_language_known=bool(language))
    if not weekly:
        choices = [replace(names, weekly_format=common) for common in _COMMON_WEEKLY_FORMATS]
    elif uses(weekly, style.language, "W", "WW", "Wo"):
        return replace(names, weekly_format=weekly)
    else:
        weekdays = (style.first_weekday, MONDAY, SUNDAY)
        choices = [replace(names, weekly_format=weekly, named_weekday=day) for day in weekdays]
    samples = _samples(weekly_names)
    return max(choices, key=lambda choice: sum(bool(choice.monday_of(name)) for name in samples))


def _language_of(names: Sequence[str], pattern: str) -> str:
    """Return the language in which most of these names are dates, or "" if none is a date."""
    dated = [name for name in names if any(map(str.isdigit, name))]
    samples = [
        name
        for name in _samples(dated)
        if any(could_be_date(name, pattern, language) for language in LOCALES)
    ]
    best, most = "", 0
    for language in LOCALES:
        if most >= _ENOUGH * len(samples):
            break
        count = sum(bool(parse_date(name, pattern, DateStyle(language))) for name in samples)
        if count > most:
            best, most = language, count
    return best


def _samples(names: Sequence[str]) -> Sequence[str]:
    """Return a few names from all over the list."""
    return names[:: len(names) // _MAX_SAMPLES + 1]
