"""Turns the bytes of one mail into an item."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from email import message_from_bytes
from email.errors import MessageError
from email.message import Message
from hashlib import sha256
from pathlib import PurePosixPath
from typing import IO
from unicodedata import normalize

from contextos_vault.sources.decoding import whole_characters
from contextos_vault.sources.html_text import html_to_text
from contextos_vault.sources.items import Contact, Item, Request
from contextos_vault.sources.mail.headers import MAX_HEADER_BYTES, Headers, header_block, sent_at
from contextos_vault.storage.encoding import decode_mail

SENT, SPAM, TRASH, DRAFT = "sent", "spam", "trash", "draft"
MAX_MESSAGE_BYTES = 2_000_000  # the text comes before the attachments

_FORWARD = re.compile(r"(?i)(?:fwd?|wg|tr|rv|enc):")
_WROTE = r"(?:wrote|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev)"
# Long ones are wrapped. The digit, of a date, tells it from "On reflection, Tom wrote:".
_ATTRIBUTION = re.compile(
    rf"^(?:On|Am|Le|El|Em|Il|Op|Den) (?=.*\d)(?:.{{0,200}}\n)??.{{0,200}}{_WROTE}\b.{{0,120}}"
    r"(?:\n.{0,80})??:[ \t]*\n\s*(?=>)",
    re.MULTILINE,
)
_UNMARKED_HISTORY = re.compile(
    r"^(?:-{2,} ?(?i:Original Message|Ursprüngliche Nachricht|Message d'origine|Mensaje original)"
    r"|(?:_{10,}\n+)?\*?(?:From|Von|De|Da|Van) ?:.*\n"
    r"\*?(?:Sent|Date|Gesendet|Datum|Envoyé|Enviado|Enviado el|Inviato|Verzonden) ?:.*\n"
    r"(?:.+\n){0,20}?\*?(?:Subject|Betreff|Objet|Asunto|Assunto|Oggetto|Onderwerp) ?:)",
    re.MULTILINE,
)
_QUOTED = re.compile(r"^>.*\n?", re.MULTILINE)
# Exports give these names in the account's language.
_NAMES = {
    SENT: "sent,sent mail,sent items,sent messages,gesendet,gesendete elemente,envoyés,"
    "messages envoyés,éléments envoyés,enviado,enviados,elementos enviados,itens enviados,inviati,"
    "posta inviata,verzonden,verzonden items,skickat,wysłane,отправленные,送信済み,已发送",
    SPAM: "spam,junk,junk email,junk e-mail,junk-e-mail,bulk mail,courrier indésirable,"
    "correo no deseado,posta indesiderata,ongewenste e-mail,skräppost,спам,迷惑メール,垃圾邮件",
    TRASH: "trash,bin,deleted items,deleted messages,papierkorb,gelöschte elemente,corbeille,"
    "éléments supprimés,papelera,elementos eliminados,lixeira,cestino,prullenbak,papperskorgen,"
    "kosz,корзина,ゴミ箱,已删除邮件",
    DRAFT: "draft,drafts,entwurf,entwürfe,brouillon,brouillons,borrador,borradores,rascunho,"
    "rascunhos,bozze,concepten,utkast,wersje robocze,черновики,下書き,草稿",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split(",")}
_MAILDIR_FLAGS = re.compile(r"[:;!_]2,([A-Za-z]*)$")
_THUNDERBIRD_DELETED = re.compile(r"(?i)[0-9a-f]{3}[89a-f]")
_ENDING = re.compile(r"(?i)\.(?:mbox|mbx|sbd)$")
_USUAL_HEADER_BYTES = 16_384
_IDENTITY = ("date", "from", "to", "cc", "subject", "received", "content-type")


def body_text(data: bytes, subject: str) -> tuple[str, bool]:
    """The text, and whether more of it could lie beyond the end of `data`."""
    message = message_from_bytes(data)
    parts = list(_text_parts(message))
    text = "\n\n".join(map(_text, parts))
    *_, last = message.walk()
    # What is forwarded is the point of the mail, though it looks like history.
    own = text if _FORWARD.match(subject) else _without_history(text)
    return re.sub(r"\n{3,}", "\n\n", own).strip(), not parts or last in parts


def _text_parts(part: Message) -> Iterator[Message]:
    """Yield the parts that make up the readable body, in order.

    `EmailMessage.get_body` gives one part only, which loses the text after an inline picture.
    """
    if part.get_content_disposition() == "attachment":
        return
    if part.get_content_type() in ("text/plain", "text/html"):
        yield part
    elif part.get_content_maintype() == "multipart" and part.is_multipart():
        inner = [list(_text_parts(p)) for p in part.get_payload() if isinstance(p, Message)]
        if part.get_content_subtype() == "alternative":  # the plainest comes first
            inner = next(([way] for way in inner if any(map(_text, way))), [])
        for parts in inner:
            yield from parts


def _text(part: Message) -> str:
    payload = part.get_payload(decode=True)
    text = decode_mail(payload if isinstance(payload, bytes) else b"", part.get_content_charset(""))
    text = whole_characters(text).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        return html_to_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?=[^>\n])", rf"\1{joint}", text)
    return text.strip()


def _without_history(text: str) -> str:
    """Answers written between or below marked quotes are kept."""
    if history := _UNMARKED_HISTORY.search(text):
        text = text[: history.start()]
    return _QUOTED.sub("", _ATTRIBUTION.sub("", text))


def folders_of(name: str, *, mbox: bool) -> tuple[str, ...]:
    """The mail folders that a file's path names, outermost first."""
    path = PurePosixPath(name)
    parts = path.parts if mbox and path.name != "mbox" else path.parent.parts
    folders: list[str] = []
    for part in parts[:-1] if parts[-1:] in (("cur",), ("new",)) else parts:
        # Maildir++ writes a whole path as one name: ".Archive.2026".
        folders += part.split(".") if part.startswith(".") else [_ENDING.sub("", part)]
    return tuple(_from_imap(folder) for folder in folders if folder)


def labels_of(headers: Headers, folders: tuple[str, ...]) -> list[str]:
    if "x-gmail-labels" not in headers:
        return ["/".join(folders)] if folders else []
    row = next(csv.reader([headers.text("x-gmail-labels")], skipinitialspace=True), [])
    return [label.strip() for label in row if label.strip()]


def role_of(name: str) -> str | None:
    return _ROLES.get(normalize("NFC", _ENDING.sub("", name)).lstrip(".").lower())


def roles_of(headers: Headers, folders: tuple[str, ...], file: str) -> set[str]:
    names = labels_of(headers, ()) if "x-gmail-labels" in headers else folders
    roles = {role for name in names if (role := role_of(name))}
    flags = found[1] if (found := _MAILDIR_FLAGS.search(file)) else ""
    if "D" in flags or headers.raw("x-unsent") == "1":
        roles.add(DRAFT)
    deleted = _THUNDERBIRD_DELETED.fullmatch(headers.raw("x-mozilla-status"))
    if "T" in flags or deleted or re.fullmatch("[AFT]*D[AFT]*", headers.raw("x-status")):
        roles.add(TRASH)
    return roles


def _from_imap(name: str) -> str:
    """A server writes "Entwürfe" as "Entw&APw-rfe"."""

    def decoded(run: re.Match[str]) -> str:
        try:
            return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7")
        except UnicodeError:
            return run[0]

    return re.sub(r"&([A-Za-z0-9+,]{3,})-", decoded, name)


@dataclass(frozen=True)
class Mailbox:
    """The file that a mail lies in."""

    name: str
    folders: tuple[str, ...]


@dataclass(frozen=True)
class RawMail:
    data: bytes  # as much as is needed
    size: int  # of the whole
    place: str
    box: Mailbox


@dataclass(frozen=True)
class ParsedMail:
    item: Item
    left_out: str | None  # as spam, trash or a draft
    doubt: str = ""


def needed_bytes(stream: IO[bytes], size: int, *, body: bool) -> bytes:
    data = stream.read(min(size, _USUAL_HEADER_BYTES))
    if body or len(header_block(data)) == len(data):
        data += stream.read(min(size, MAX_MESSAGE_BYTES if body else MAX_HEADER_BYTES) - len(data))
    return data


def read_mail(raw: RawMail, request: Request) -> ParsedMail | str:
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


def _mail(raw: RawMail, headers: Headers, time: datetime, request: Request) -> ParsedMail:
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
    return ParsedMail(
        Item("mail", title, start, None, people, text, own_id, details), left_out, doubt
    )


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


def _body(raw: RawMail, subject: str) -> tuple[str, str]:
    data, place, cut = raw.data, raw.place, raw.size > MAX_MESSAGE_BYTES
    try:
        # At the end of a line, since half a secret could not be recognised.
        text, may_go_on = body_text(data[: data.rfind(b"\n") + 1] if cut else data, subject)
    except (ValueError, TypeError, LookupError, RecursionError, MessageError):
        return "", f"{place} has a body that cannot be decoded, so only its headers were read."
    limit = f"{place} was read only as far as its first {MAX_MESSAGE_BYTES // 1_000_000} MB."
    return text, limit if cut and may_go_on else ""
