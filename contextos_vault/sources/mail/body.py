"""What a mail's author wrote, without the history that it quotes."""

import re
from collections.abc import Iterator
from email import message_from_bytes
from email.message import Message

from contextos_vault.sources.decoding import whole_characters
from contextos_vault.sources.html_text import html_to_text
from contextos_vault.storage.encoding import decode_mail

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
