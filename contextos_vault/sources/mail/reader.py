"""Reads mail: mbox files, Maildirs and .eml files, alone or mixed in a folder or a zip."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import is_wide, narrowed
from contextos_vault.sources.export import READ_ERRORS, Export, Member
from contextos_vault.sources.items import Item, Reading
from contextos_vault.sources.mail.headers import FIELD, Headers, header_block, sent_at
from contextos_vault.sources.mail.mbox import SEPARATOR, read_mbox
from contextos_vault.sources.mail.message import (
    DRAFT,
    SENT,
    SPAM,
    TRASH,
    Mailbox,
    ParsedMail,
    RawMail,
    folders_of,
    needed_bytes,
    read_mail,
    role_of,
)

_MAIL_ENDINGS = (".eml", ".mbox", "/mbox", ".mbx", ".emlx", ".msg", ".pst", ".olm")
_CR_ONLY = re.compile(rb"[^\r\n]*\r[^\r\n]+\r[^\n]")
_LEFT_OUT = {SPAM: "spam", TRASH: "in the trash", DRAFT: "in drafts"}


def detect(export: Export) -> str | None:
    shapes = (_shape(member, member.head()) for member in _delivered(export))
    return next(filter(None, shapes), None)


def read(export: Export, reading: Reading) -> None:
    kept: dict[str, Item] = {}
    left_out: dict[str, str] = {}
    for mail in _mails(export, reading):
        if isinstance(mail, str):
            reading.skip(mail)
        elif mail.left_out:
            left_out[mail.item.id] = mail.left_out
        else:
            kept[mail.item.id] = _merged(kept.get(mail.item.id, mail.item), mail.item)
            if mail.doubt:
                reading.note(mail.doubt)
    if reading.skipped and not (kept or left_out or reading.newest):
        raise InputError("source-unreadable", f"{reading.skipped[0]} Export the mail again.")
    counts = Counter(why for key, why in left_out.items() if key not in kept)
    if said := [f"{counts[why]} {words}" for why, words in _LEFT_OUT.items() if counts[why]]:
        reading.note(f"Mail left out: {', '.join(said)}.")
    reading.items.extend(_threaded(item, kept) for item in kept.values())


def _delivered(export: Export) -> list[Member]:
    """A Maildir's tmp holds mail that is still being written."""
    folders = [PurePosixPath(member.name).parent for member in export.members]
    unfinished = {folder.parent / "tmp" for folder in set(folders) if folder.name in ("cur", "new")}
    return [
        m for m, folder in zip(export.members, folders, strict=True) if folder not in unfinished
    ]


def _in_maildir(member: Member) -> bool:
    return PurePosixPath(member.name).parent.name in ("cur", "new")


def _as_utf8(data: bytes) -> bytes:
    data = narrowed(data).removeprefix(codecs.BOM_UTF8).lstrip()
    return data.replace(b"\r", b"\n") if _CR_ONLY.match(data) else data


def _shape(member: Member, start: bytes) -> str | None:
    start = _as_utf8(start)
    if SEPARATOR.match(start):
        return "maildir" if _in_maildir(member) and ".mb" not in member.name else "mbox"
    if not FIELD.match(start):
        return None
    # Typed notes can open with "From:" and "Date:" too, but not with an address or an id.
    headers = Headers(header_block(start))
    named = sum(name in headers for name in ("from", "to", "date", "subject", "received"))
    has_address = "@" in headers.raw("from") or "message-id" in headers
    if (named >= 2 and has_address) or member.name.lower().endswith(".eml"):
        return "maildir" if _in_maildir(member) else "eml"
    return None


def _mails(export: Export, reading: Reading) -> Iterator[ParsedMail | str]:
    for member in _delivered(export):
        try:
            yield from _in_file(export, member, reading)
        except READ_ERRORS:
            yield f"{member.name} is damaged or cannot be opened."


def _in_file(export: Export, member: Member, reading: Reading) -> Iterator[ParsedMail | str]:
    start = member.head()
    shape = _shape(member, start)
    if shape == "mbox" and is_wide(start):
        yield f"{member.name} was saved again as UTF-16, which damages a mailbox."
    elif shape == "mbox" and _CR_ONLY.match(start):
        yield f"{member.name} has the line endings of an old Mac (CR), which cannot be read."
    elif shape == "mbox":
        box = _box(export, member, mbox=True)
        yield from read_mbox(member, member.path or export.path, box, reading)
    elif shape or _should_be_mail(member, start):
        yield from _single(member, _box(export, member, mbox=False), start, reading)


def _should_be_mail(member: Member, start: bytes) -> bool:
    """Exports also hold indexes and settings, and empty mailboxes. Those are no loss."""
    name, unopened = f"/{member.name.lower()}", member.size > 0 and not start
    named = name.endswith(_MAIL_ENDINGS) and (member.size > 0 or name.endswith(".eml"))
    return named or unopened or _in_maildir(member)


def _box(export: Export, member: Member, *, mbox: bool) -> Mailbox:
    """Whoever names the trash itself as a source wants it read; Sent still says who wrote."""
    folders = () if member.path == export.path else folders_of(member.name, mbox=mbox)
    if role_of(export.path.name) == SENT:
        folders = (*folders_of(export.path.name, mbox=True), *folders)
    return Mailbox(member.name, folders)


def _single(
    member: Member, box: Mailbox, start: bytes, reading: Reading
) -> Iterator[ParsedMail | str]:
    request, opening = reading.request, _as_utf8(start)
    if member.size and not start:
        yield f"{member.name} is damaged or cannot be opened."
    elif not (FIELD.match(opening) or SEPARATOR.match(opening)):
        yield f"{member.name} is not mail in a form that can be read (mbox or .eml)."
    else:
        with member.open() as stream:
            data = _as_utf8(needed_bytes(stream, member.size, body=False))
            if time := sent_at(header_block(data)):
                reading.saw(time)
                if not request.holds(time):
                    return
            if request.bodies:
                stream.seek(0)
                data = _as_utf8(needed_bytes(stream, member.size, body=True))
        yield read_mail(RawMail(data, member.size, member.name, box), request)


def _merged(first: Item, copy: Item) -> Item:
    labels = list(dict.fromkeys([*first.details["labels"], *copy.details["labels"]]))
    mine = first.details["mine"] or copy.details["mine"]
    return replace(first, details={**first.details, "labels": labels, "mine": mine})


def _threaded(item: Item, by_id: dict[str, Item]) -> Item:
    """A reply that names only its parent joins the parent's thread."""
    thread, passed = item.details["thread"], set()
    while thread in by_id and thread not in passed:
        passed.add(thread)
        thread = by_id[thread].details["thread"]
    return replace(item, details={**item.details, "thread": thread})
