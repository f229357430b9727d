"""Parse the time of day that follows a date, in a tracker's cell or in a meeting's title."""

import re
from dataclasses import dataclass
from datetime import time, timedelta, timezone

# Hours ahead of UTC. Abbreviations with several meanings, such as IST and CST, are left out.
ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2}
ZONE_HOURS |= {"EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10}
ZONE_HOURS |= {"AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5, "CDT": -5}
ZONE_HOURS |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}

# A cell holds nothing but a date, so "10 am", "9.30" and "09:00+01" are all times there.
IN_CELL = re.compile(
    r"""(?:T|,?\ (?:at\ |@\ )?) (?P<h>[01]?[0-9]|2[0-3]) (?=[:.]|\ ?[ap])
    (?:[:.](?P<m>[0-5][0-9]) (?:[:.](?P<s>[0-5][0-9]) (?:[.,][0-9]+)?)?)?
    (?:\ ?(?P<half>[ap])\.?m\.?)? \ ?(?P<zone>Z|[a-z]{2,4}T|UTC)?
    (?:(?P<sign>[-+−])(?P<oh>[01]?[0-9])(?::?(?P<om>[0-5][0-9]))?)? (?:\ \(.*\))?\Z""",
    re.I | re.X,
)
# In a title, "1.20" may be a version and "09:00-10:00" is a range. A file's name can have no
# colon, so "0930" and "09_30" are times.
IN_TITLE = re.compile(
    rf"""(?:T|,?\ at\ |,\ |\ -\ |[-_ ])
    (?P<h>[01][0-9]|2[0-3]|[0-9](?=:|[._][0-9]{{2}}\ ?[AaPp][Mm]))
    (?P<sep>[-:._]?)(?P<m>[0-5][0-9])(?:(?P=sep)(?P<s>[0-5][0-9]))?(?![0-9])
    (?:\ ?(?P<half>[AaPp])[Mm]\b)?
    (?:\ ?(?P<zone>{"|".join(ZONE_HOURS)}|[A-Z]{{1,2}}[SD]T)(?![A-Za-z]))?
    (?:(?(zone)|(?<=:[0-9]{{2}}:[0-9]{{2}}))
       (?P<sign>[-+−])(?P<oh>[01]?[0-9])(?:[:_]?(?P<om>[0-5][0-9]))?(?![0-9]))?""",
    re.X,
)


@dataclass(frozen=True)
class TimeOfDay:
    """Holds a time of day, and whatever was written about its zone."""

    text: str  # as written, with what separates it from the date
    time: time
    zone_name: str  # such as "CET", or empty
    offset: timezone | None  # as in "+01:00"


def parse_time_of_day(text: str, syntax: re.Pattern[str]) -> TimeOfDay | None:
    """Return the time that opens the text after a date. `syntax` is `IN_CELL` or `IN_TITLE`."""
    match = syntax.match(text)
    if not match:
        return None
    hour = int(match["h"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    offset = None
    if match["sign"]:
        distance = timedelta(hours=int(match["oh"]), minutes=int(match["om"] or 0))
        offset = timezone(distance if match["sign"] == "+" else -distance)
    clock = time(hour, int(match["m"] or 0), int(match["s"] or 0))
    return TimeOfDay(match[0], clock, (match["zone"] or "").upper(), offset)
