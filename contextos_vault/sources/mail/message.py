"""Turn the bytes of one mail into an item: its people, its labels and its own text."""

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

from contextos_vault.sources.decoding import replace_surrogates
from contextos_vault.sources.html_text import html_to_text
from contextos_vault.sources.items import Contact, ReadRequest, SourceItem
from contextos_vault.sources.mail.headers import (
    MAX_HEADER_BYTES,
    MailHeaders,
    header_block,
    sent_at,
)
from contextos_vault.sources.mail.senders import senders
from contextos_vault.storage.encoding import decode_mail

# The roles that a folder or a label can have.
SENT = "sent"
SPAM = "spam"
TRASH = "trash"
DRAFT = "draft"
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
_NAMES_BY_ROLE = {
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
_ROLES_BY_NAME = {name: role for role, names in _NAMES_BY_ROLE.items() for name in names.split(",")}
_MAILDIR_FLAGS = re.compile(r"[:;!_]2,([A-Za-z]*)$")
_THUNDERBIRD_DELETED = re.compile(r"(?i)[0-9a-f]{3}[89a-f]")
_MAILBOX_EXTENSION = re.compile(r"(?i)\.(?:mbox|mbx|sbd)$")
_USUAL_HEADER_BYTES = 16_384
_IDENTIFYING_HEADERS = ("date", "from", "to", "cc", "subject", "received", "content-type")


@dataclass(frozen=True)
class Mailbox:
    """Describes the file that a mail is in, and the mail folders that its path names."""

    name: str
    folders: tuple[str, ...]


@dataclass(frozen=True)
class RawMail:
    """Holds the bytes of one mail, and words for its `place` to use in messages."""

    data: bytes  # as much as is needed
    size: int  # of the whole mail
    place: str
    mailbox: Mailbox


@dataclass(frozen=True)
class ParsedMail:
    """Holds a mail as an item, with any reason to leave it out or to warn about it."""

    item: SourceItem
    left_out: str | None  # SPAM, TRASH or DRAFT, if that is why it is not shown
    warning: str = ""


def parse_mail(raw: RawMail, request: ReadRequest) -> ParsedMail | str:
    """Return the mail, or a sentence on why it cannot be read."""
    place = raw.place
    block = header_block(raw.data)
    headers = MailHeaders(block)
    time = sent_at(block)
    if len(block) >= MAX_HEADER_BYTES:
        return f"{place} has more than {MAX_HEADER_BYTES // 1000} KB of headers."
    if not block.endswith(b"\n"):
        return f"{place} is cut short in its headers."
    if not any(name in headers for name in ("from", "to", "subject", "message-id")):
        return f"{place} has no mail headers."
    if time is None:
        return f"{place} has no date that can be read."
    try:
        return _build_mail(raw, headers, time, request)
    except (ValueError, LookupError, RecursionError, MessageError, csv.Error):
        return f"{place} has headers that cannot be decoded."


def folders_of(name: str, *, mbox: bool) -> tuple[str, ...]:
    """Return the mail folders that a file's path names, outermost first."""
    path = PurePosixPath(name)
    parts = path.parts if mbox and path.name != "mbox" else path.parent.parts
    if parts and parts[-1] in ("cur", "new"):
        parts = parts[:-1]
    folders: list[str] = []
    for part in parts:
        # Maildir++ writes a whole path as one name: ".Archive.2026".
        folders += part.split(".") if part.startswith(".") else [_MAILBOX_EXTENSION.sub("", part)]
    return tuple(_decode_imap_name(folder) for folder in folders if folder)


def folder_role(name: str) -> str | None:
    """Return SENT, SPAM, TRASH or DRAFT if a folder or label of that name has the role."""
    return _ROLES_BY_NAME.get(
        normalize("NFC", _MAILBOX_EXTENSION.sub("", name)).lstrip(".").lower()
    )


def read_needed_bytes(stream: IO[bytes], size: int, *, body: bool) -> bytes:
    """Read a mail of `size` bytes to the end of its headers, or with `body` up to the limit."""
    data = stream.read(min(size, _USUAL_HEADER_BYTES))
    if body:
        data += stream.read(min(size, MAX_MESSAGE_BYTES) - len(data))
    elif len(header_block(data)) == len(data):
        data += stream.read(min(size, MAX_HEADER_BYTES) - len(data))
    return data


def _body_text(data: bytes, subject: str) -> tuple[str, bool]:
    """Return the text without quoted history, and whether more could lie beyond `data`."""
    message = message_from_bytes(data)
    parts = list(_text_parts(message))
    text = "\n\n".join(map(_part_text, parts))
    *_, last = message.walk()
    # What is forwarded is the point of the mail, though it looks like history.
    written = text if _FORWARD.match(subject) else _without_history(text)
    return re.sub(r"\n{3,}", "\n\n", written).strip(), not parts or last in parts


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
            inner = next(([version] for version in inner if any(map(_part_text, version))), [])
        for parts in inner:
            yield from parts


def _part_text(part: Message) -> str:
    """Return one part's content as plain text, with flowed lines joined."""
    payload = part.get_payload(decode=True)
    text = decode_mail(payload if isinstance(payload, bytes) else b"", part.get_content_charset(""))
    text = replace_surrogates(text).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        return html_to_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        separator = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?=[^>\n])", rf"\1{separator}", text)
    return text.strip()


def _without_history(text: str) -> str:
    """Remove the earlier mail that a reply quotes. Answers among marked quotes are kept."""
    if history := _UNMARKED_HISTORY.search(text):
        text = text[: history.start()]
    return _QUOTED.sub("", _ATTRIBUTION.sub("", text))


def _labels(headers: MailHeaders, folders: tuple[str, ...]) -> list[str]:
    """Return a mail's Gmail labels, or else the path of its folder."""
    if "x-gmail-labels" not in headers:
        return ["/".join(folders)] if folders else []
    row = next(csv.reader([headers.text("x-gmail-labels")], skipinitialspace=True), [])
    return [label.strip() for label in row if label.strip()]


def _roles(headers: MailHeaders, folders: tuple[str, ...], file: str) -> set[str]:
    """Return a mail's roles, by its labels or folders and by the flags of mail programs."""
    names = _labels(headers, ()) if "x-gmail-labels" in headers else folders
    roles = {role for name in names if (role := folder_role(name))}
    match = _MAILDIR_FLAGS.search(file)
    flags = match[1] if match else ""
    if "D" in flags or headers.raw("x-unsent") == "1":
        roles.add(DRAFT)
    deleted = _THUNDERBIRD_DELETED.fullmatch(headers.raw("x-mozilla-status"))
    if "T" in flags or deleted or re.fullmatch("[AFT]*D[AFT]*", headers.raw("x-status")):
        roles.add(TRASH)
    return roles


def _decode_imap_name(name: str) -> str:
    """Decode a folder's name from an IMAP server, which writes "Entwürfe" as "Entw&APw-rfe"."""

    def decoded(run: re.Match[str]) -> str:
        try:
            return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7")
        except UnicodeError:
            return run[0]

    return re.sub(r"&([A-Za-z0-9+,]{3,})-", decoded, name)


def _build_mail(
    raw: RawMail, headers: MailHeaders, time: datetime, request: ReadRequest
) -> ParsedMail:
    """Build the item for a mail whose headers have passed the checks."""
    roles = _roles(headers, raw.mailbox.folders, raw.mailbox.name)
    left_out = next((role for role in (SPAM, TRASH, DRAFT) if role in roles), None)
    subject = headers.text("subject")
    people = _people(headers)
    message_id = _message_id(headers)
    text, warning = _body_and_warning(raw, subject) if request.bodies and not left_out else ("", "")
    if not warning and "\ufffd" in subject + text:
        warning = f"{raw.place} has damaged letters, shown as \ufffd."
    thread_ids = [*headers.ids("references"), *headers.ids("in-reply-to"), message_id]
    details = {
        "thread": headers.raw("x-gm-thrid") or thread_ids[0],
        "labels": _labels(headers, raw.mailbox.folders),
        "bulk": _is_bulk(headers),
        "mine": SENT in roles or people[0].email in request.my_addresses,
    }
    title = subject or "(no subject)"
    item = SourceItem("mail", title, request.local(time), None, people, text, message_id, details)
    return ParsedMail(item, left_out, warning)


def _people(headers: MailHeaders) -> tuple[Contact, ...]:
    """Return the sender and then the recipients, each once."""
    people: dict[str, Contact] = {}
    for person in [*senders(headers), *headers.contacts("to", "cc", "bcc")]:
        people.setdefault(person.email or person.name, person)
    return tuple(people.values())


def _message_id(headers: MailHeaders) -> str:
    """Return the Message-ID, or a digest of the main headers if there is none."""
    if given := headers.ids("message-id"):
        return given[0]
    return sha256("\n".join(map(headers.raw, _IDENTIFYING_HEADERS)).encode()).hexdigest()[:32]


def _is_bulk(headers: MailHeaders) -> bool:
    """Return whether the mail came from a list or a program."""
    return (
        "list-id" in headers
        or "list-unsubscribe" in headers
        or headers.raw("auto-submitted").lower() not in ("", "no")
        or headers.raw("precedence").lower() in ("bulk", "list", "junk")
    )


def _body_and_warning(raw: RawMail, subject: str) -> tuple[str, str]:
    """Return the mail's text, and a warning if it could not be read in full."""
    place = raw.place
    is_cut = raw.size > MAX_MESSAGE_BYTES
    # Cut at the end of a line, since half a secret could not be recognised.
    data = raw.data[: raw.data.rfind(b"\n") + 1] if is_cut else raw.data
    try:
        text, may_go_on = _body_text(data, subject)
    except (ValueError, TypeError, LookupError, RecursionError, MessageError):
        return "", f"{place} has a body that cannot be decoded, so only its headers were read."
    limit = f"{place} was read only as far as its first {MAX_MESSAGE_BYTES // 1_000_000} MB."
    return text, limit if is_cut and may_go_on else ""
