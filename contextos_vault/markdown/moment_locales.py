"""Describe how Moment.js, and so Obsidian, writes dates in each language.

The names of months and weekdays come from Babel. This lists only what Moment does differently.
Times of day are Moment's in English only. Other languages get the 24-hour clock.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from contextos_vault.markdown.date_names import Width, month_names, weekday_names
from contextos_vault.markdown.dates import MONTHS, WEEKDAYS

MONDAY, SUNDAY = 0, 6


def _english_ordinal(number: int, unit: str) -> str:
    if 10 < number % 100 < 14:
        return f"{number}th"
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def _french_ordinal(number: int, unit: str) -> str:
    if number == 1:
        return "1re" if unit in ("w", "W") else "1er"
    return str(number) if unit == "D" else f"{number}e"


def _dutch_ordinal(number: int, unit: str) -> str:
    return f"{number}ste" if number in (1, 8) or number >= 20 else f"{number}de"


def _swedish_ordinal(number: int, unit: str) -> str:
    return f"{number}:a" if number % 10 in (1, 2) and number % 100 // 10 != 1 else f"{number}:e"


def _suffixed(usual: str, **by_unit: str) -> Callable[[int, str], str]:
    """Return a function that writes an ordinal with the usual suffix, or with that of its unit."""
    return lambda number, unit: f"{number}{by_unit.get(unit, usual)}"


@dataclass(frozen=True)
class MomentLocale:
    """Holds one language's formats. `names` has the names that differ from Babel's, by token."""

    short: str  # the token L
    long: str  # LL
    ordinal: Callable[[int, str], str]
    names: dict[str, str] = field(default_factory=dict)
    unpadded: str = ""  # l, if it is not L without leading zeros
    medium: str = ""  # ll, if it is not LL with a short month
    week_start: int = MONDAY
    first_week_has: int = 4  # week 1 is the week with this day of January


_DOT, _PLAIN, _ORDINAL_O = _suffixed("."), _suffixed(""), _suffixed("º")
_SLASHES, _DOTS, _YEAR_FIRST = "DD/MM/YYYY", "DD.MM.YYYY", "YYYY/MM/DD"
_DAY_FIRST, _DAY_WITH_DOT, _IBERIAN = "D MMMM YYYY", "D. MMMM YYYY", "D [de] MMMM [de] YYYY"
_HAN = "YYYY年M月D日"
_PORTUGUESE_MONTHS = "jan fev mar abr mai jun jul ago set out nov dez"

# The more common of two languages comes first, since the first one that fits some notes is taken.
LOCALES = {
    "en": MomentLocale(
        "MM/DD/YYYY", "MMMM D, YYYY", _english_ordinal, week_start=SUNDAY, first_week_has=1
    ),
    "en-gb": MomentLocale(_SLASHES, _DAY_FIRST, _english_ordinal),
    "de": MomentLocale(
        _DOTS,
        _DAY_WITH_DOT,
        _DOT,
        {
            "MMM": "Jan. Feb. März Apr. Mai Juni Juli Aug. Sep. Okt. Nov. Dez.",
            "dd": "Mo Di Mi Do Fr Sa So",
        },
    ),
    "fr": MomentLocale(_SLASHES, _DAY_FIRST, _french_ordinal),
    "es": MomentLocale(
        _SLASHES,
        _IBERIAN,
        _ORDINAL_O,
        {
            "MMM": "ene. feb. mar. abr. may. jun. jul. ago. sep. oct. nov. dic.",
            "ddd": "lun. mar. mié. jue. vie. sáb. dom.",
            "dd": "lu ma mi ju vi sá do",
        },
    ),
    "it": MomentLocale(_SLASHES, _DAY_FIRST, _ORDINAL_O, {"dd": "lu ma me gi ve sa do"}),
    "pt-br": MomentLocale(
        _SLASHES,
        _IBERIAN,
        _ORDINAL_O,
        {
            "MMM": _PORTUGUESE_MONTHS,
            "ddd": "seg ter qua qui sex sáb dom",
            "dd": "2ª 3ª 4ª 5ª 6ª sá do",
        },
        week_start=SUNDAY,
        first_week_has=1,
    ),
    "pt": MomentLocale(
        _SLASHES,
        _IBERIAN,
        _ORDINAL_O,
        {
            "MMM": _PORTUGUESE_MONTHS,
            "dddd": "Segunda-feira Terça-feira Quarta-feira Quinta-feira Sexta-feira "
            "Sábado Domingo",
            "ddd": "Seg Ter Qua Qui Sex Sáb Dom",
            "dd": "2ª 3ª 4ª 5ª 6ª Sá Do",
        },
    ),
    "nl": MomentLocale(
        "DD-MM-YYYY",
        _DAY_FIRST,
        _dutch_ordinal,
        {
            "MMM": "jan. feb. mrt. apr. mei jun. jul. aug. sep. okt. nov. dec.",
            "ddd": "ma. di. wo. do. vr. za. zo.",
        },
    ),
    "pl": MomentLocale(
        _DOTS, _DAY_FIRST, _DOT, {"ddd": "pon wt śr czw pt sob ndz", "dd": "Pn Wt Śr Cz Pt So Nd"}
    ),
    "ru": MomentLocale(
        _DOTS,
        "D MMMM YYYY г.",
        _suffixed("-й", D="-го", w="-я", W="-я", Q=""),
        {"D MMM": "янв. февр. мар. апр. мая июня июля авг. сент. окт. нояб. дек."},
    ),
    "uk": MomentLocale(
        _DOTS,
        "D MMMM YYYY р.",
        _suffixed("-й", D="-го", Q=""),
        {"MMM": "січ лют бер квіт трав черв лип серп вер жовт лист груд"},
    ),
    "cs": MomentLocale(_DOTS, _DAY_WITH_DOT, _DOT, unpadded="D. M. YYYY"),
    "da": MomentLocale(
        _DOTS,
        _DAY_WITH_DOT,
        _DOT,
        {
            "MMM": "jan feb mar apr maj jun jul aug sep okt nov dec",
            "ddd": "man tir ons tor fre lør søn",
            "dd": "ma ti on to fr lø sø",
        },
    ),
    "nb": MomentLocale(
        _DOTS,
        _DAY_WITH_DOT,
        _DOT,
        {
            "MMM": "jan. feb. mars apr. mai juni juli aug. sep. okt. nov. des.",
            "ddd": "ma. ti. on. to. fr. lø. sø.",
            "dd": "ma ti on to fr lø sø",
        },
    ),
    "sv": MomentLocale(
        "YYYY-MM-DD",
        _DAY_FIRST,
        _swedish_ordinal,
        {"MMM": "jan feb mar apr maj jun jul aug sep okt nov dec"},
    ),
    "tr": MomentLocale(_DOTS, _DAY_FIRST, _PLAIN, {"dd": "Pt Sa Ça Pe Cu Ct Pz"}, first_week_has=1),
    "ro": MomentLocale(
        _DOTS,
        _DAY_FIRST,
        _PLAIN,
        {
            "MMM": "ian. feb. mart. apr. mai iun. iul. aug. sept. oct. nov. dec.",
            "ddd": "Lun Mar Mie Joi Vin Sâm Dum",
            "dd": "Lu Ma Mi Jo Vi Sâ Du",
        },
        first_week_has=1,
    ),
    "hu": MomentLocale(
        "YYYY.MM.DD.",
        "YYYY. MMMM D.",
        _DOT,
        {
            "MMM": "jan. feb. márc. ápr. máj. jún. júl. aug. szept. okt. nov. dec.",
            "ddd": "hét kedd sze csüt pén szo vas",
            "dd": "h k sze cs p szo v",
        },
    ),
    "id": MomentLocale(
        _SLASHES,
        _DAY_FIRST,
        _PLAIN,
        {"dd": "Sn Sl Rb Km Jm Sb Mg"},
        week_start=SUNDAY,
        first_week_has=1,
    ),
    "zh-cn": MomentLocale(
        _YEAR_FIRST,
        _HAN,
        _suffixed("日", M="月", w="周", W="周", Q=""),
        {"dd": "一 二 三 四 五 六 日"},
        medium=_HAN,
    ),
    "zh-tw": MomentLocale(
        _YEAR_FIRST,
        _HAN,
        _suffixed("日", M="月", w="週", W="週", Q=""),
        {"MMMM": "一月 二月 三月 四月 五月 六月 七月 八月 九月 十月 十一月 十二月"},
        medium=_HAN,
        week_start=SUNDAY,
        first_week_has=1,
    ),
    "ja": MomentLocale(
        _YEAR_FIRST,
        _HAN,
        _suffixed("日", M="", w="", W="", Q=""),
        unpadded=_YEAR_FIRST,
        medium=_HAN,
        week_start=SUNDAY,
        first_week_has=1,
    ),
    "ko": MomentLocale(
        "YYYY.MM.DD.",
        "YYYY년 MMMM D일",
        _suffixed("일", M="월", w="주", W="주", Q=""),
        unpadded="YYYY.MM.DD.",
        medium="YYYY년 MMMM D일",
        week_start=SUNDAY,
        first_week_has=1,
    ),
}

_WIDTHS: dict[str, Width] = {
    "MMMM": "wide",
    "MMM": "abbreviated",
    "dddd": "wide",
    "ddd": "abbreviated",
    "dd": "short",
}
NAME_TOKENS = frozenset(_WIDTHS)


@cache
def names_for(token: str, language: str, *, after_day: bool = False) -> list[str]:
    """Return what a token gives for each month from January, or each weekday from Monday.

    Some languages inflect a month that comes `after_day`.
    """
    is_month = token.startswith("M")
    if language.startswith("en"):  # most vaults then never import Babel
        length = None if _WIDTHS[token] == "wide" else len(token)
        return [name[:length] for name in (MONTHS if is_month else WEEKDAYS)]
    listed = LOCALES[language].names
    if after_day and f"D {token}" in listed:
        return listed[f"D {token}"].split()
    if token in listed:
        return listed[token].split()
    if is_month:
        return month_names(language, _WIDTHS[token], "format" if after_day else "stand-alone")
    return weekday_names(language, _WIDTHS[token])
