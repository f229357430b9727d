"""Reads earlier chats with an assistant: Claude.ai and ChatGPT exports, Claude Code logs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from contextos_vault.errors import InputError
from contextos_vault.sources.assistant import claude_code
from contextos_vault.sources.assistant.turns import ChatTurn, Conversation, in_window, item_of
from contextos_vault.sources.assistant.web_chats import chatgpt_conversation, claude_conversation
from contextos_vault.sources.decoding import opening_text
from contextos_vault.sources.export import Export, Member
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import array_records

_MANIFEST = "manifest"
# Inside a JSON string a quote is escaped, so only a real key matches.
_KEY = re.compile(r'"(\w+)"\s*:')
_LOG_LINE = re.compile(r'^[ \t]*\{[ \t]*".*', re.MULTILINE)
_EXPECTED = re.compile(r"(?:^|/)conversations[^/]*\.(?:json|zip)$|\.jsonl$")


def detect(export: Export) -> str | None:
    found = None
    for member in _candidates(export):
        if (shape := _shape(member)) == _MANIFEST:
            found = "claude"
        elif shape:
            return shape
    return found


def read(export: Export, reading: Reading) -> None:
    # A folder of exports holds the same conversation more than once.
    newest: dict[str, tuple[float, Conversation]] = {}
    for conversation in _conversations(export, reading):
        for time in conversation.times:
            reading.saw(time)
        changed = max((time.timestamp() for time in conversation.times), default=0)
        if conversation.key not in newest or changed >= newest[conversation.key][0]:
            newest[conversation.key] = changed, in_window(conversation, reading.request)
    if not newest and reading.skipped:
        raise InputError("source-unreadable", f"{reading.skipped[0]} Export the chats again.")
    oldest_first = sorted(newest.values(), key=lambda pair: (pair[0], len(pair[1].turns)))
    distinct = {one.id: one for one in _without_repeats(one for _, one in oldest_first)}
    reading.items.extend(
        item_of(distinct[key], reading.request) for key in newest if key in distinct
    )


def _without_repeats(conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """The log of a resumed conversation opens with a copy of the earlier one's turns."""
    seen: set[ChatTurn] = set()
    for conversation in conversations:
        if turns := [turn for turn in conversation.turns if turn not in seen]:
            seen.update(turn for turn in turns if turn.id)
            yield replace(conversation, turns=turns)


def _candidates(export: Export) -> list[Member]:
    """Beside the chats lie pictures and saved tool output, which need not be opened."""
    alone = len(export.members) == 1
    endings = (".json", ".jsonl", ".zip")
    return [member for member in export.members if alone or member.name.lower().endswith(endings)]


def _shape(member: Member) -> str | None:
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
    listed = opening.startswith("{") and {"data_files", "export_url"} <= set(_KEY.findall(opening))
    return _MANIFEST if listed else None


def _conversations(export: Export, reading: Reading) -> Iterator[Conversation]:
    shapes = [(member, _shape(member)) for member in _candidates(export)]
    if {shape for _, shape in shapes if shape} == {_MANIFEST}:
        raise InputError(
            "source-unreadable",
            f"{export.path.name} lists a Claude export's files, and holds no conversations. "
            "Download the zips that it links to, such as conversations-000.zip, and add those.",
        )
    for member, shape in shapes:
        if shape in ("claude", "chatgpt"):
            yield from _exported(member, reading)
        elif shape == "claude-code" and not claude_code.is_subagent_log(member):
            yield claude_code.conversation(member, reading)
        elif shape == "claude-code" and len(shapes) == 1:
            reading.note(f"{member.name} is a subagent's log, in which you said nothing.")
        elif not shape and _EXPECTED.search(member.name):
            _pass_over(member, reading)


def _pass_over(member: Member, reading: Reading) -> None:
    if member.name.endswith(".zip"):
        reading.skip(f"{member.name} was not opened. Unpack it, or add it as a source of its own.")
    elif member.size and opening_text(member).strip() != "[]":
        reading.skip(f"{member.name} is damaged, or holds no conversations in a known form.")


def _exported(member: Member, reading: Reading) -> Iterator[Conversation]:
    for place, chat in array_records(member, reading):
        if isinstance(chat.get("chat_messages"), list):
            yield claude_conversation(chat, place, reading)
        elif isinstance(chat.get("mapping"), dict):
            yield chatgpt_conversation(chat, place, reading)
        else:
            reading.skip(f"{place} has no list of messages.")
