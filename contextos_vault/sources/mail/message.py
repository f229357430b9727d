"""Turns the bytes of one mail into an item."""

import csv
from dataclasses import dataclass
from datetime import datetime
from email.errors import MessageError
from hashlib import sha256
from typing import IO

from contextos_vault.sources.items import Contact, Item, Request
from contextos_vault.sources.mail.body import body_text
from contextos_vault.sources.mail.headers import MAX_HEADER_BYTES, Headers, header_block, sent_at
from contextos_vault.sources.mail.labels import DRAFT, SENT, SPAM, TRASH, labels_of, roles_of

MAX_MESSAGE_BYTES = 2_000_000  # the text comes before the attachments

_USUAL_HEADER_BYTES = 16_384
_IDENTITY = ("date", "from", "to", "cc", "subject", "received", "content-type")


@dataclass(frozen=True)
class Box:
    """The file that a mail lies in."""

    name: str
    folders: tuple[str, ...]


@dataclass(frozen=True)
class Raw:
    data: bytes  # as much as is needed
    size: int  # of the whole
    place: str
    box: Box


@dataclass(frozen=True)
class Mail:
    item: Item
    left_out: str | None  # as spam, trash or a draft
    doubt: str = ""


def needed_bytes(stream: IO[bytes], size: int, *, body: bool) -> bytes:
    data = stream.read(min(size, _USUAL_HEADER_BYTES))
    if body or len(header_block(data)) == len(data):
        data += stream.read(min(size, MAX_MESSAGE_BYTES if body else MAX_HEADER_BYTES) - len(data))
    return data


def read_mail(raw: Raw, request: Request) -> Mail | str:
    """The mail, or a sentence on why it cannot be read."""
    block, place = header_block(raw.data), raw.place
    headers, time = Headers(block), sent_at(block)
    if len(block) >= MAX_HEADER_BYTES:
        return f"{place} has more than {MAX_HEADER_BYTES // 1000} KB of headers."
    if not block.endswith(b"\n"):
        return f"{place} is cut short in its headers."
    if not any(name in headers for name in ("from", "to", "subject", "message-id")):
        return f"{place} has no mail headers."
    if time is None:
        return f"{place} has no date that can be read."
    try:
        return _mail(raw, headers, time, request)
    except (ValueError, LookupError, RecursionError, MessageError, csv.Error):
        return f"{place} has headers that cannot be decoded."


def _mail(raw: Raw, headers: Headers, time: datetime, request: Request) -> Mail:
    roles = roles_of(headers, raw.box.folders, raw.box.name)
    left_out = next((role for role in (SPAM, TRASH, DRAFT) if role in roles), None)
    subject, people, own_id = headers.text("subject"), _people(headers), _id(headers)
    text, doubt = _body(raw, subject) if request.bodies and not left_out else ("", "")
    if not doubt and "\ufffd" in subject + text:
        doubt = f"{raw.place} has damaged letters, shown as \ufffd."
    earlier = [*headers.ids("references"), *headers.ids("in-reply-to"), own_id]
    my_emails = {email.strip().lower() for email in request.my_emails} - {""}
    details = {
        "thread": headers.raw("x-gm-thrid") or earlier[0],
        "labels": labels_of(headers, raw.box.folders),
        "bulk": _is_bulk(headers),
        "mine": SENT in roles or people[0].email in my_emails,
    }
    title, start = subject or "(no subject)", request.local(time)
    return Mail(Item("mail", title, start, None, people, text, own_id, details), left_out, doubt)


def _people(headers: Headers) -> tuple[Contact, ...]:
    senders = headers.contacts("from") or headers.contacts("sender") or [Contact("(unknown)")]
    people: dict[str, Contact] = {}
    for who in [*senders, *headers.contacts("to", "cc", "bcc")]:
        people.setdefault(who.email or who.name, who)
    return tuple(people.values())


def _id(headers: Headers) -> str:
    if given := headers.ids("message-id"):
        return given[0]
    return sha256("\n".join(map(headers.raw, _IDENTITY)).encode()).hexdigest()[:32]


def _is_bulk(headers: Headers) -> bool:
    return (
        "list-id" in headers
        or "list-unsubscribe" in headers
        or headers.raw("auto-submitted").lower() not in ("", "no")
        or headers.raw("precedence").lower() in ("bulk", "list", "junk")
    )


def _body(raw: Raw, subject: str) -> tuple[str, str]:
    data, place, cut = raw.data, raw.place, raw.size > MAX_MESSAGE_BYTES
    try:
        # At the end of a line, since half a secret could not be recognised.
        text, may_go_on = body_text(data[: data.rfind(b"\n") + 1] if cut else data, subject)
    except (ValueError, TypeError, LookupError, RecursionError, MessageError):
        return "", f"{place} has a body that cannot be decoded, so only its headers were read."
    limit = f"{place} was read only as far as its first {MAX_MESSAGE_BYTES // 1_000_000} MB."
    return text, limit if cut and may_go_on else ""
