"""Read earlier chats with an assistant: Claude.ai and ChatGPT exports, Claude Code logs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from contextos_vault.errors import InputError
from contextos_vault.sources.assistant import claude_code
from contextos_vault.sources.assistant.turns import (
    ChatTurn,
    Conversation,
    conversation_item,
    limit_to_window,
)
from contextos_vault.sources.assistant.web_chats import chatgpt_conversation, claude_conversation
from contextos_vault.sources.decoding import opening_text
from contextos_vault.sources.export import Export, ExportFile
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import array_records

_MANIFEST = "manifest"
# Inside a JSON string a quote is escaped, so only a real key matches.
_KEY = re.compile(r'"(\w+)"\s*:')
_LOG_LINE = re.compile(r'^[ \t]*\{[ \t]*".*', re.MULTILINE)
_CHAT_FILE_NAME = re.compile(r"(?:^|/)conversations[^/]*\.(?:json|zip)$|\.jsonl$")


def detect(export: Export) -> str | None:
    """Return "claude", "chatgpt" or "claude-code", by the first file that holds chats."""
    found = None  # A manifest counts only if no file holds chats.
    for member in _candidates(export):
        if (format_name := _format_of(member)) == _MANIFEST:
            found = "claude"
        elif format_name:
            return format_name
    return found


def read(export: Export, reading: Reading) -> None:
    """Add an item for each conversation that has turns on the requested days."""
    # A folder of exports holds the same conversation more than once.
    newest: dict[str, tuple[float, Conversation]] = {}  # each with the time of its last change
    for conversation in _conversations(export, reading):
        for time in conversation.times:
            reading.update_newest(time)
        changed = max((time.timestamp() for time in conversation.times), default=0)
        if conversation.key not in newest or changed >= newest[conversation.key][0]:
            newest[conversation.key] = changed, limit_to_window(conversation, reading.request)
    if not newest and reading.skipped:
        raise InputError("source-unreadable", f"{reading.skipped[0]} Export the chats again.")
    oldest_first = sorted(newest.values(), key=lambda pair: (pair[0], len(pair[1].turns)))
    conversations = _without_repeats(conversation for _, conversation in oldest_first)
    distinct = {conversation.id: conversation for conversation in conversations}
    reading.items.extend(
        conversation_item(distinct[key], reading.request) for key in newest if key in distinct
    )


def _without_repeats(conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """Yield each conversation without the turns of an earlier one, unless none are left.

    The log of a resumed conversation opens with a copy of the earlier one's turns.
    """
    seen: set[ChatTurn] = set()
    for conversation in conversations:
        if turns := [turn for turn in conversation.turns if turn not in seen]:
            seen.update(turn for turn in turns if turn.id)
            yield replace(conversation, turns=turns)


def _candidates(export: Export) -> list[ExportFile]:
    """Return the files that could hold chats, and not the pictures and output beside them."""
    alone = len(export.members) == 1
    endings = (".json", ".jsonl", ".zip")
    return [member for member in export.members if alone or member.name.lower().endswith(endings)]


def _format_of(member: ExportFile) -> str | None:
    """Return a file's format by the JSON keys at its start, or None if it has no chats."""
    opening = opening_text(member).lstrip()
    if opening.startswith("["):
        keys = set(_KEY.findall(opening))
        if "chat_messages" in keys:
            return "claude"
        if "mapping" in keys and keys & {"current_node", "parent", "author", "create_time"}:
            return "chatgpt"
        return None
    for line in _LOG_LINE.findall(opening):
        keys = set(_KEY.findall(line))
        if keys & {"parentUuid", "leafUuid", "isSnapshotUpdate"} or keys >= {"sessionId", "type"}:
            return "claude-code"
    is_manifest = opening.startswith("{") and {"data_files", "export_url"} <= set(
        _KEY.findall(opening)
    )
    return _MANIFEST if is_manifest else None


def _conversations(export: Export, reading: Reading) -> Iterator[Conversation]:
    """Yield every conversation in the export. Raise if it holds only a manifest."""
    formats = [(member, _format_of(member)) for member in _candidates(export)]
    if {format_name for _, format_name in formats if format_name} == {_MANIFEST}:
        raise InputError(
            "source-unreadable",
            f"{export.path.name} lists a Claude export's files, and holds no conversations. "
            "Download the zips that it links to, such as conversations-000.zip, and add those.",
        )
    for member, format_name in formats:
        if format_name in ("claude", "chatgpt"):
            yield from _web_conversations(member, reading)
        elif format_name == "claude-code" and not claude_code.is_subagent_log(member):
            yield claude_code.read_log(member, reading)
        elif format_name == "claude-code" and len(formats) == 1:
            reading.note(f"{member.name} is a subagent's log, in which you said nothing.")
        elif not format_name and _CHAT_FILE_NAME.search(member.name):
            _report_unread(member, reading)


def _report_unread(member: ExportFile, reading: Reading) -> None:
    """Count as skipped a file that is named like chats but gave none, unless it is empty."""
    if member.name.endswith(".zip"):
        reading.skip(f"{member.name} was not opened. Unpack it, or add it as a source of its own.")
    elif member.size and opening_text(member).strip() != "[]":
        reading.skip(f"{member.name} is damaged, or holds no conversations in a known form.")


def _web_conversations(member: ExportFile, reading: Reading) -> Iterator[Conversation]:
    """Yield each conversation in a file from Claude.ai or ChatGPT."""
    for place, chat in array_records(member, reading):
        if isinstance(chat.get("chat_messages"), list):
            yield claude_conversation(chat, place, reading)
        elif isinstance(chat.get("mapping"), dict):
            yield chatgpt_conversation(chat, place, reading)
        else:
            reading.skip(f"{place} has no list of messages.")
