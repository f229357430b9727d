"""A mail's headers, read without trusting any of them to be well formed."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from email.utils import getaddresses, parsedate_to_datetime

from contextos_vault.sources.decoding import whole_characters
from contextos_vault.sources.items import Contact, given_name_first
from contextos_vault.sources.time_of_day import ZONE_HOURS
from contextos_vault.storage.encoding import decode_mail

MAX_HEADER_BYTES = 256_000

FIELD = re.compile(rb"[!-9;-~]+:")
_MAX_ENCODED = 20_000
_END = re.compile(rb"\n(?:\r?\n|From )")
_VALUE = rb":([^\n]*(?:\n[ \t][^\n]*)*)"
_FIELDS = re.compile(rb"\n([!-9;-~]+)" + _VALUE)
_DATES = [re.compile(rb"\n(?i:%s)%s" % (name, _VALUE)) for name in (b"date", b"received")]
_ENVELOPE_DATE = re.compile(rb"From .*?(\w{3}) +(\d+) ([\d:]+) (?:(\S+) )?(\d{4})( [-+]\d{4})?")
_OFFSET_WITH_COLON = re.compile(r"( [-+]\d\d):(\d\d)")
_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w.-]+")


def header_block(data: bytes, start: int = 0) -> bytes:
    end = _END.search(data, start, start + MAX_HEADER_BYTES)
    return data[start : end.start() + 1 if end else start + MAX_HEADER_BYTES]


def sent_at(block: bytes) -> datetime | None:
    """By its Date, or else by when a server or the mailbox received it."""
    for pattern in _DATES:
        if (found := pattern.search(b"\n" + block)) and (time := _time(found[1].split(b";")[-1])):
            return time
    if found := _ENVELOPE_DATE.match(block[:1000]):
        month, day, clock, zone, year, late_zone = found.groups(b"")
        return _time(b" ".join([day, month, year, clock, zone or late_zone]))
    return None


def _time(value: bytes) -> datetime | None:
    text = " ".join(value.decode("ascii", "replace").split())
    try:
        time = parsedate_to_datetime(_OFFSET_WITH_COLON.sub(r"\1\2", text))
    except (ValueError, OverflowError, IndexError):
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            return None
    # The email package knows only the American abbreviations.
    hours = next((ZONE_HOURS[word] for word in text.split() if word in ZONE_HOURS), 0)
    zone = time.tzinfo or timezone(timedelta(hours=hours))
    return time.replace(tzinfo=zone) if 1970 < time.year < 9000 else None


class Headers:
    """Holds the headers of one mail, looked up by their names in lower case.

    The `email` package's parser would lose ordinary mail. It reads `Vale, Mira <...>` as two
    people, drops the accents of a raw Windows-1252 subject, and stops at a malformed line.
    """

    def __init__(self, block: bytes) -> None:
        self._values: dict[bytes, list[bytes]] = {}
        for name, value in _FIELDS.findall(b"\n" + block):
            self._values.setdefault(name.lower(), []).append(value)

    def __contains__(self, name: str) -> bool:
        return name.encode() in self._values

    def all(self, name: str) -> list[str]:
        values = self._values.get(name.encode(), [])
        return [" ".join(decode_mail(value).split()) for value in values]

    def raw(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def text(self, name: str) -> str:
        return _decoded(self.raw(name))

    def ids(self, name: str) -> list[str]:
        value = self.raw(name)
        found = re.findall(r"<([^<>]*)>", value) or value.split()[:1]
        return [each.replace(" ", "") for each in found if each.strip()]

    def contacts(self, *names: str) -> list[Contact]:
        return [who for name in names for value in self.all(name) for who in _contacts(value)]


def _decoded(value: str) -> str:
    if "=?" not in value:
        return value
    if len(value) > _MAX_ENCODED:
        raise ValueError("decoding takes time by the square of the length")
    from email.policy import default

    # Mail programs label these encodings with the name of a smaller one.
    value = re.sub(r"(?i)=\?gb2312\?", "=?gb18030?", value)
    value = re.sub(r"(?i)=\?iso-8859-1\?", "=?cp1252?", value)
    return " ".join(whole_characters(str(default.header_factory("subject", value))).split())


def _contacts(value: str) -> Iterator[Contact]:
    """Split before decoding, since an encoded name can hold a comma."""
    pairs = [pair for pair in getaddresses([value]) if any(pair)]
    if not any("@" in address for _, address in pairs):
        pairs = [("", address) for address in _ADDRESS.findall(value)]
    if not pairs and value and not value.endswith(";"):  # "undisclosed-recipients:;" is nobody
        yield Contact(_decoded(value).strip('"<> '))
    surname = ""
    for name, address in pairs:
        if "@" not in address:  # the first half of an unquoted "Vale, Mira <...>"
            surname = "" if name else address
            continue
        name = _decoded(f"{surname},{name}" if surname and name else name).strip("'\" ")
        yield Contact(given_name_first(name) or address.lower(), address.lower())
        surname = ""
