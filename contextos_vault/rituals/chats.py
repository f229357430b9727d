"""Earlier assistant chats, and which of them no Session in a journal accounts for."""

from datetime import date, datetime

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.rituals.completion import cites_chat, has_session_covering
from contextos_vault.rituals.run import Run
from contextos_vault.sources.items import Item, SourceKind
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


def chat_code(chat: Item) -> str:
    """It changes when the chat goes on."""
    return digest(f"{chat.id} {chat.end}", 6)


def unwrapped_chats(run: Run, since: date) -> list[Item] | None:
    """None when no chats could be read."""
    found = run.feed.read(SourceKind.ASSISTANT, since, run.day)
    if found is None:
        return None
    journals = {day: path for day, path in by_day(run.snapshot, Kind.DAILY).items() if day >= since}
    return [one.item for one in found if _needs_wrapping(run.snapshot, one.item, journals)]


def _needs_wrapping(snapshot: Snapshot, chat: Item, journals: dict[date, str]) -> bool:
    """Return whether a chat has ended, and no session in these journals accounts for it."""
    if chat.end is None:
        return False
    if isinstance(chat.end, datetime):
        journal = journals.get(chat.end.date())
        if journal and has_session_covering(snapshot, journal, chat.end):
            return False
    code = chat_code(chat)
    return not any(cites_chat(snapshot, path, code) for path in journals.values())
