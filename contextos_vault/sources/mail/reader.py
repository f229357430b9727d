"""Read mail: mbox files, Maildirs and .eml files, alone or mixed in a folder or a zip."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import is_wide, wide_to_utf8
from contextos_vault.sources.export import READ_ERRORS, Export, ExportFile
from contextos_vault.sources.items import Reading, SourceItem
from contextos_vault.sources.mail.headers import HEADER_NAME, MailHeaders, header_block, sent_at
from contextos_vault.sources.mail.mbox import SEPARATOR, read_mbox
from contextos_vault.sources.mail.message import (
    DRAFT,
    SENT,
    SPAM,
    TRASH,
    Mailbox,
    ParsedMail,
    RawMail,
    folder_role,
    folders_of,
    parse_mail,
    read_needed_bytes,
)

_MAIL_ENDINGS = (".eml", ".mbox", "/mbox", ".mbx", ".emlx", ".msg", ".pst", ".olm")
_CR_ONLY = re.compile(rb"[^\r\n]*\r[^\r\n]+\r[^\n]")
_LEFT_OUT = {SPAM: "spam", TRASH: "in the trash", DRAFT: "in drafts"}


def detect(export: Export) -> str | None:
    """Return "mbox", "maildir" or "eml", by the first file that is mail."""
    formats = (_format_of(member, member.head()) for member in _delivered_files(export))
    return next(filter(None, formats), None)


def read(export: Export, reading: Reading) -> None:
    """Add each mail of the requested days once, and count the spam, trash and drafts."""
    kept: dict[str, SourceItem] = {}
    left_out: dict[str, str] = {}
    for mail in _mails(export, reading):
        if isinstance(mail, str):
            reading.skip(mail)
        elif mail.left_out:
            left_out[mail.item.id] = mail.left_out
        else:
            kept[mail.item.id] = _merge_copies(kept.get(mail.item.id, mail.item), mail.item)
            if mail.warning:
                reading.note(mail.warning)
    if reading.skipped and not (kept or left_out or reading.newest):
        raise InputError("source-unreadable", f"{reading.skipped[0]} Export the mail again.")
    counts = Counter(why for key, why in left_out.items() if key not in kept)
    if counts:
        parts = [f"{counts[why]} {words}" for why, words in _LEFT_OUT.items() if counts[why]]
        reading.note(f"Mail left out: {', '.join(parts)}.")
    reading.items.extend(_with_root_thread(item, kept) for item in kept.values())


def _delivered_files(export: Export) -> list[ExportFile]:
    """Return the files outside a Maildir's tmp, which holds mail that is still being written."""
    folders = [PurePosixPath(member.name).parent for member in export.members]
    unfinished = {folder.parent / "tmp" for folder in set(folders) if folder.name in ("cur", "new")}
    return [
        member
        for member, folder in zip(export.members, folders, strict=True)
        if folder not in unfinished
    ]


def _in_maildir(member: ExportFile) -> bool:
    return PurePosixPath(member.name).parent.name in ("cur", "new")


def _normalized(data: bytes) -> bytes:
    """Undo what an editor may have done to a saved mail: UTF-16, a mark, or CR line ends."""
    data = wide_to_utf8(data).removeprefix(codecs.BOM_UTF8).lstrip()
    return data.replace(b"\r", b"\n") if _CR_ONLY.match(data) else data


def _format_of(member: ExportFile, start: bytes) -> str | None:
    """Return "mbox", "maildir" or "eml" by the start of a file, or None if it is no mail."""
    start = _normalized(start)
    if SEPARATOR.match(start):
        return "maildir" if _in_maildir(member) and ".mb" not in member.name else "mbox"
    if not HEADER_NAME.match(start):
        return None
    # Typed notes can open with "From:" and "Date:" too, but not with an address or an id.
    headers = MailHeaders(header_block(start))
    header_count = sum(name in headers for name in ("from", "to", "date", "subject", "received"))
    has_address = "@" in headers.raw("from") or "message-id" in headers
    if (header_count >= 2 and has_address) or member.name.lower().endswith(".eml"):
        return "maildir" if _in_maildir(member) else "eml"
    return None


def _mails(export: Export, reading: Reading) -> Iterator[ParsedMail | str]:
    """Yield each mail in the export, or a sentence on why it was not read."""
    for member in _delivered_files(export):
        try:
            yield from _mails_in_file(export, member, reading)
        except READ_ERRORS:
            yield f"{member.name} is damaged or cannot be opened."


def _mails_in_file(
    export: Export, member: ExportFile, reading: Reading
) -> Iterator[ParsedMail | str]:
    """Yield each mail in one file, or a sentence on why it was not read."""
    start = member.head()
    format_name = _format_of(member, start)
    if format_name == "mbox" and is_wide(start):
        yield f"{member.name} was saved again as UTF-16, which damages a mailbox."
    elif format_name == "mbox" and _CR_ONLY.match(start):
        yield f"{member.name} has the line endings of an old Mac (CR), which cannot be read."
    elif format_name == "mbox":
        mailbox = _mailbox(export, member, mbox=True)
        yield from read_mbox(member, member.path or export.path, mailbox, reading)
    elif format_name or _should_be_mail(member, start):
        yield from _read_single_mail(member, _mailbox(export, member, mbox=False), start, reading)


def _should_be_mail(member: ExportFile, start: bytes) -> bool:
    """Return whether a file that is not recognised as mail should be reported.

    Exports also hold indexes, settings and empty mailboxes. Those are no loss.
    """
    name = f"/{member.name.lower()}"
    unopened = member.size > 0 and not start
    named = name.endswith(_MAIL_ENDINGS) and (member.size > 0 or name.endswith(".eml"))
    return named or unopened or _in_maildir(member)


def _mailbox(export: Export, member: ExportFile, *, mbox: bool) -> Mailbox:
    """Describe the mail folders that a file is in, within the export.

    The export's own name counts only if it is Sent, which says who wrote. Whoever names the trash
    itself as a source wants it read.
    """
    folders = () if member.path == export.path else folders_of(member.name, mbox=mbox)
    if folder_role(export.path.name) == SENT:
        folders = (*folders_of(export.path.name, mbox=True), *folders)
    return Mailbox(member.name, folders)


def _read_single_mail(
    member: ExportFile, mailbox: Mailbox, start: bytes, reading: Reading
) -> Iterator[ParsedMail | str]:
    """Yield the mail in a file of one mail if it is in the window, or why it was not read."""
    request = reading.request
    opening = _normalized(start)
    if member.size and not start:
        yield f"{member.name} is damaged or cannot be opened."
    elif not (HEADER_NAME.match(opening) or SEPARATOR.match(opening)):
        yield f"{member.name} is not mail in a form that can be read (mbox or .eml)."
    else:
        with member.open() as stream:
            data = _normalized(read_needed_bytes(stream, member.size, body=False))
            if time := sent_at(header_block(data)):
                reading.update_newest(time)
                if not request.includes(time):
                    return
            if request.bodies:
                stream.seek(0)
                data = _normalized(read_needed_bytes(stream, member.size, body=True))
        yield parse_mail(RawMail(data, member.size, member.name, mailbox), request)


def _merge_copies(first: SourceItem, copy: SourceItem) -> SourceItem:
    """Return the first copy of a mail, with the labels of both."""
    labels = list(dict.fromkeys([*first.details["labels"], *copy.details["labels"]]))
    mine = first.details["mine"] or copy.details["mine"]
    return replace(first, details={**first.details, "labels": labels, "mine": mine})


def _with_root_thread(item: SourceItem, by_id: dict[str, SourceItem]) -> SourceItem:
    """Return the item in its root's thread, for a reply that names only its parent."""
    thread = item.details["thread"]
    visited = set()
    while thread in by_id and thread not in visited:
        visited.add(thread)
        thread = by_id[thread].details["thread"]
    return replace(item, details={**item.details, "thread": thread})
