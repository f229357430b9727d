"""Parse a meeting's title and start from a heading, or a file's or folder's name."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from contextos_vault.markdown.dates import WEEKDAYS, DateReader, date_value
from contextos_vault.sources.items import ReadRequest
from contextos_vault.sources.time_of_day import IN_TITLE, ZONE_HOURS, TimeOfDay, parse_time_of_day

MAX_HEADING_LENGTH = 300

_YEAR_FIRST = re.compile(
    r"(?P<gmt>GMT)?(?<![0-9])(?P<y>(?:19|20)[0-9]{2})(?P<sep>[-/_. ]?)"
    r"(?P<m>[01][0-9])(?P=sep)(?P<d>[0-3][0-9])(?![0-9])"
)
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]")
_WEEKDAY = re.compile(rf"\b(?:{'|'.join(f'{d}|{d[:3]}' for d in WEEKDAYS)}),? $")
_SUFFIXES = re.compile(
    r"(?:\.(?:vtt|srt|txt|text|md|markdown|docx|mp4|m4a|cc|en(?:-\w\w)?))+$", re.I
)
_FILLER = re.compile(
    r"(?:recording|meeting saved) ?(?:new ?)?chat"
    r"|notes by gemini|(?:meeting )?(?:recording|transcript(?:ion)?)|otter[ .]ai"
    r"|(?:meeting saved )?closed captions?|captions|\([0-9]{1,2}\)|[0-9]{3,4}x[0-9]{3,4}",
    re.I,
)
_LEADING_FILLER = re.compile(rf"^(?:{_FILLER.pattern})(?: ?[-–—:]| of )", re.I)
_TRAILING_FILLER = re.compile(rf"(?<![^\W_])(?:{_FILLER.pattern}|[0-9]{{9,11}})$", re.I)
_EDGES = " -–—_.,:|•·"


@dataclass(frozen=True)
class ParsedTitle:
    """Holds a title, the start that was written with it, and any warning about that."""

    title: str = ""
    start: datetime | date | None = None
    warning: str = ""


def parse_file_name(name: str, request: ReadRequest) -> ParsedTitle:
    """Parse a file's name as a heading, without its extensions."""
    return parse_heading(_SUFFIXES.sub("", name[:MAX_HEADING_LENGTH]), request)


def parse_heading(text: str, request: ReadRequest) -> ParsedTitle:
    """Split text such as "Sync 2026-03-04 09:00" into a title and a start."""
    text = " ".join(text.split())
    found = _find_date(text, request)
    if not found:
        return ParsedTitle(_clean_title(text))
    day, begin, end = found
    clock = parse_time_of_day(text[end:], IN_TITLE)
    if clock and re.fullmatch("[-_ ](?:19|20)[0-9]{2}", clock.text):  # as in "2026-03-04 2027 plan"
        clock = None
    after = text[end:].removeprefix(clock.text if clock else "")
    title = _clean_title(f"{_WEEKDAY.sub('', text[:begin])} {after}")
    if not day:
        warning = f'"{text[begin:end]}" could have the day or the month first; set `date_order`'
        return ParsedTitle(title, None, warning)
    if not clock:
        return ParsedTitle(title, day)
    wall = datetime.combine(day, clock.time)
    zone = UTC if text.startswith("GMT", begin) else _zone(clock, wall, request.zone)
    warning = "" if zone else f'the time zone "{clock.zone_name}" was taken for your own'
    return ParsedTitle(title, request.local(wall.replace(tzinfo=zone or request.zone)), warning)


def is_date_line(line: str) -> bool:
    """Return whether a line is a date and perhaps a time, and nothing else."""
    if len(line) > MAX_HEADING_LENGTH:
        return False
    anywhere = ReadRequest(date.min, date.max, UTC, date(2000, 1, 1), date_order="dmy")
    parsed = parse_heading(line, anywhere)
    return parsed.start is not None and not parsed.title


def _find_date(text: str, request: ReadRequest) -> tuple[date | None, int, int] | None:
    """Return the first date that has a year, with its span. The day is None if ambiguous."""
    for match in _YEAR_FIRST.finditer(text):
        if day := date_value("-".join(match.group("y", "m", "d"))):
            return day, match.start(), match.end()
    reader = DateReader(request.date_order)
    spaced = text.replace("_", " ")
    for word in _WORD_START.finditer(spaced):
        written = reader.leading(spaced[word.start() :], request.today)
        if written and written.has_year:
            return written.day, word.start(), word.start() + len(written.text)
    return None


def _zone(clock: TimeOfDay, wall: datetime, user_zone: tzinfo) -> tzinfo | None:
    """Return the zone of a written time, or None if its abbreviation is unknown."""
    if clock.offset is not None:
        return clock.offset
    if clock.zone_name in ("", user_zone.tzname(wall)):
        return user_zone
    hours = ZONE_HOURS.get(clock.zone_name)
    return None if hours is None else timezone(timedelta(hours=hours))


def _clean_title(text: str) -> str:
    """Remove leftover punctuation, and filler such as "transcript" from the ends.

    At the start, filler counts only before a dash, a colon or "of": "Recording studio" is a title.
    """
    title = " ".join(re.sub(r"\( *\)|\[ *\]|_", " ", text).split())
    title = _LEADING_FILLER.sub("", title.strip(_EDGES)).strip(_EDGES)
    while (shorter := _TRAILING_FILLER.sub("", title).strip(_EDGES)) != title:
        title = shorter
    return re.sub(r"( [-–—]){2,}", " -", title)
