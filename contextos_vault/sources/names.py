"""People's names as directories write them."""

import re

_SURNAME_FIRST = re.compile(r"([^,(@]+), ?([^,(@]+?)( \(.*\))?")
_SUFFIX = re.compile(r"(?i)(jr|sr|ii|iii|iv|ph\.?d|m\.?d|mba|cpa|esq|inc|llc|ltd|gmbh)\.?")


def given_name_first(name: str) -> str:
    """`Vale, Mira` as `Mira Vale`. Any other name is left as it is."""
    match = _SURNAME_FIRST.fullmatch(name)
    if not match or _SUFFIX.fullmatch(match[2]):
        return name
    return f"{match[2]} {match[1].strip()}{match[3] or ''}"
