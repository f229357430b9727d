"""Find who wrote a mail, when a mailing list has put itself in the sender's place.

Lists do so in order that their copies pass spam checks: `Mira Vale via Sales <sales@example.com>`.
"""

import re

from contextos_vault.markdown.text import fold
from contextos_vault.sources.items import Contact
from contextos_vault.sources.mail.headers import MailHeaders

_MAX_SENDER_LENGTH = 500  # the patterns below take time by the square of the length
_REWRITTEN_NAMES = (
    re.compile(r"(?P<name>.+?) \(?via .+"),
    re.compile(r".+ (?i:on behalf of) (?P<name>.+)"),
    re.compile(r"(?P<name>.+?) (?P<email>\S+@\S+) \[.+\]"),  # Yahoo Groups
)
# Google Groups quotes the name. An apostrophe within a word is part of it.
_QUOTES = re.compile(r"""(?<!\w)['"]|['"](?!\w)""")
_ORIGINAL_SENDER = ("x-original-from", "x-original-sender", "x-mailfrom")
# Some lists keep the address within their own: mira=example.com@groups.io.
_WRAPPED_ADDRESS = re.compile(r"([^=@]+)=(?:40)?([^=@]+\.[^=@]+)@(?:groups\.io|dmarc\..+)")


def senders(headers: MailHeaders) -> list[Contact]:
    """Return the authors of a mail, or one unknown person if it names none."""
    given = headers.contacts("from") or headers.contacts("sender") or [Contact("(unknown)")]
    return [_author(sender, headers) for sender in given]


def _author(sender: Contact, headers: MailHeaders) -> Contact:
    """Return the person behind a sender, with no address if only the list's is known."""
    if len(sender.name) + len(sender.email) > _MAX_SENDER_LENGTH:
        return sender
    address = _WRAPPED_ADDRESS.sub(r"\1@\2", sender.email).removesuffix(".invalid")
    match = next(filter(None, (form.fullmatch(sender.name) for form in _REWRITTEN_NAMES)), None)
    if not match:
        return Contact(address if sender.name == sender.email else sender.name, address)
    # Mailman writes "mira---" for someone who gave no name.
    name = _QUOTES.sub("", match["name"]).removesuffix("---").strip()
    named = headers.contacts("reply-to", "cc")
    candidates = [
        *(person.email for person in headers.contacts(*_ORIGINAL_SENDER)),
        fold(match.groupdict().get("email", "")),
        *(person.email for person in named if fold(name) in _names_of(person)),
        address if address != sender.email or _is_named_after(address, name) else "",
    ]
    return Contact(name or sender.name, next(filter(None, candidates), ""))


def _names_of(person: Contact) -> tuple[str, str]:
    return fold(person.name), person.email.partition("@")[0]


def _is_named_after(address: str, name: str) -> bool:
    """Return whether a word of the name is a part of the address, which is then no list's."""
    return not set(fold(name).split()).isdisjoint(re.split(r"[._+-]", address.partition("@")[0]))
