"""Earlier assistant chats, and which of them no Session in a journal accounts for."""

import re
from datetime import date, datetime, timedelta

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.rituals.days import day_in
from contextos_vault.rituals.run import Run
from contextos_vault.sources.items import Item, SourceKind
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.layout import Kind

_SESSION = re.compile(r"session\W+([0-2]?[0-9]):([0-5][0-9])", re.I)
# A chat that is wrapped from inside goes on for a few more words.
_LAST_WORDS = timedelta(minutes=30)


def chat_code(chat: Item) -> str:
    """It changes when the chat goes on."""
    return digest(f"{chat.id} {chat.end}", 6)


def unwrapped_chats(run: Run, since: date) -> list[Item] | None:
    """None when no chats could be read."""
    found = run.feed.read(SourceKind.ASSISTANT, since, run.day)
    if found is None:
        return None
    paths = {day: path for day, path in by_day(run.snapshot, Kind.DAILY).items() if day >= since}
    journals = {
        day: note
        for day, path in paths.items()
        if (note := run.snapshot.note_including_private(path))
    }
    return [
        one.item
        for one in found
        if one.item.end and not _has_session(journals.get(day_in(one.item.end)), one.item)
        if not any(chat_code(one.item) in note.text for note in journals.values())
    ]


def _has_session(journal: Note | None, chat: Item) -> bool:
    if journal is None or not isinstance(chat.end, datetime):
        return False
    ended = timedelta(hours=chat.end.hour, minutes=chat.end.minute)
    matches = filter(None, (_SESSION.match(section.title) for section in journal.sections))
    return any(
        timedelta(hours=int(m[1]), minutes=int(m[2])) >= ended - _LAST_WORDS for m in matches
    )
