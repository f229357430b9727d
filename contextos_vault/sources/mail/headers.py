"""Read a mail's headers, without trusting any of them to be well formed."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from email.utils import getaddresses, parsedate_to_datetime

from contextos_vault.sources.decoding import replace_surrogates
from contextos_vault.sources.items import Contact, given_name_first
from contextos_vault.sources.time_of_day import ZONE_HOURS
from contextos_vault.storage.encoding import decode_mail

MAX_HEADER_BYTES = 256_000

HEADER_NAME = re.compile(rb"[!-9;-~]+:")
_MAX_ENCODED = 20_000
_END = re.compile(rb"\n(?:\r?\n|From )")
_VALUE = rb":([^\n]*(?:\n[ \t][^\n]*)*)"
_FIELDS = re.compile(rb"\n([!-9;-~]+)" + _VALUE)
_DATES = [re.compile(rb"\n(?i:%s)%s" % (name, _VALUE)) for name in (b"date", b"received")]
_ENVELOPE_DATE = re.compile(rb"From .*?(\w{3}) +(\d+) ([\d:]+) (?:(\S+) )?(\d{4})( [-+]\d{4})?")
_OFFSET_WITH_COLON = re.compile(r"( [-+]\d\d):(\d\d)")
_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w.-]+")
# List archives hide addresses from spammers, in the list's language: "mira at example.com (Mira)".
_HIDDEN_ADDRESS = re.compile(
    r"(?<![^<(, ])([\w.+'=-]{1,64}) [(\[]?(?:at|en|em|a|à|bei|op|på|na)[)\]]? "
    r"((?:[\w-]{1,63}(?:\.| dot )){1,8}[a-z]{2,24})(?= ?[(<>),]|$)",
    re.I,
)


def header_block(data: bytes, start: int = 0) -> bytes:
    """Return the headers of the mail that begins at `start`, up to the size limit."""
    end = _END.search(data, start, start + MAX_HEADER_BYTES)
    return data[start : end.start() + 1 if end else start + MAX_HEADER_BYTES]


def sent_at(block: bytes) -> datetime | None:
    """Return a mail's Date, or else the time when a server or the mailbox received it."""
    for pattern in _DATES:
        match = pattern.search(b"\n" + block)
        # A Received header has its date after the last semicolon.
        if match and (time := _parse_date(match[1].split(b";")[-1])):
            return time
    if match := _ENVELOPE_DATE.match(block[:1000]):
        month, day, clock, zone, year, late_zone = match.groups(b"")
        return _parse_date(b" ".join([day, month, year, clock, zone or late_zone]))
    return None


def _parse_date(value: bytes) -> datetime | None:
    """Parse the value of a date header, or return None if it is no plausible time."""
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


class MailHeaders:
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
        """Return each value of a header, on one line and with encoded words left as they are."""
        values = self._values.get(name.encode(), [])
        return [" ".join(decode_mail(value).split()) for value in values]

    def raw(self, name: str) -> str:
        """Return the first value of a header with encoded words left as they are, or ""."""
        return next(iter(self.all(name)), "")

    def text(self, name: str) -> str:
        """Return the first value of a header, fully decoded."""
        return _decode_words(self.raw(name))

    def ids(self, name: str) -> list[str]:
        """Return the message ids in a header, without their angle brackets."""
        value = self.raw(name)
        found = re.findall(r"<([^<>]*)>", value) or value.split()[:1]
        return [message_id.replace(" ", "") for message_id in found if message_id.strip()]

    def contacts(self, *names: str) -> list[Contact]:
        """Return the people in all the headers of those names."""
        return [
            person
            for name in names
            for value in self.all(name)
            for person in _parse_contacts(value)
        ]


def _decode_words(value: str) -> str:
    """Decode the encoded words, such as `=?UTF-8?Q?Caf=C3=A9?=`, in a header's value."""
    if "=?" not in value:
        return value
    if len(value) > _MAX_ENCODED:
        raise ValueError("decoding takes time by the square of the length")
    from email.policy import default

    # Mail programs label these encodings with the name of a smaller one.
    value = re.sub(r"(?i)=\?gb2312\?", "=?gb18030?", value)
    value = re.sub(r"(?i)=\?iso-8859-1\?", "=?cp1252?", value)
    return " ".join(replace_surrogates(str(default.header_factory("subject", value))).split())


def _parse_contacts(value: str) -> Iterator[Contact]:
    """Yield the people in an address header.

    The value is split before it is decoded, since an encoded name can hold a comma.
    """
    if not re.search(r"\S@\S", value):
        value = _HIDDEN_ADDRESS.sub(lambda at: f"{at[1]}@{at[2].replace(' dot ', '.')}", value)
    pairs = [pair for pair in getaddresses([value]) if any(pair)]
    if not any("@" in address for _, address in pairs):
        pairs = [("", address) for address in _ADDRESS.findall(value)]
    if not pairs and value and not value.endswith(";"):  # "undisclosed-recipients:;" is nobody
        yield Contact(_decode_words(value).strip('"<> '))
    surname = ""
    for name, address in pairs:
        if "@" not in address:  # the first half of an unquoted "Vale, Mira <...>"
            surname = "" if name else address
            continue
        name = _decode_words(f"{surname},{name}" if surname and name else name).strip("'\" ")
        yield Contact(given_name_first(name) or address.lower(), address.lower())
        surname = ""
