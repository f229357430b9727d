"""One conversation of a Claude.ai export."""

import re

from contextos_vault.sources.assistant.turns import (
    ASSISTANT,
    HUMAN,
    Conversation,
    Turn,
    branch,
    moment,
    paragraphs,
    text_blocks,
)
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import Record, records, string

_PLACEHOLDER = re.compile(r"(?:```\s*)?This block is not supported[^\n`]*(?:\s*```)?")


def conversation(chat: Record, place: str, reading: Reading) -> Conversation:
    messages = [m for m in records(chat["chat_messages"]) if m.get("sender") in (HUMAN, ASSISTANT)]
    for _ in range(len(chat["chat_messages"]) - len(messages)):
        reading.skip(f"{place} holds a message with no known sender.")
    shown = _last_branch(messages, string(chat.get("current_leaf_message_uuid")))
    return Conversation(
        tool="Claude",
        id=string(chat.get("uuid")),
        title=string(chat.get("name")),
        turns=[
            Turn(message["sender"], _text(message), moment(message.get("created_at")))
            for message in shown
        ],
        created=moment(chat.get("created_at")),
        updated=moment(chat.get("updated_at")),
    )


def _last_branch(messages: list[Record], leaf: str) -> list[Record]:
    """All the messages, unless their links are whole enough to tell retries by."""
    by_id = {string(message.get("uuid")): message for message in messages}
    parents = {uuid: string(m.get("parent_message_uuid")) for uuid, m in by_id.items()}
    roots = [parent for parent in parents.values() if parent not in by_id]
    if len(by_id) < len(messages) or len(set(roots)) != 1 or roots.count("") > 1:
        return messages
    return [by_id[uuid] for uuid in branch(leaf if leaf in by_id else list(by_id)[-1], parents)]


def _text(message: Record) -> str:
    # The flat text mixes in reasoning, so it serves only where there are no blocks.
    if records(message.get("content")):
        said = text_blocks(message["content"])
    else:
        said = _PLACEHOLDER.split(string(message.get("text")))
    pasted = (
        f"[Attached: {string(file.get('file_name')) or 'pasted text'}]\n"
        + string(file.get("extracted_content"))
        for file in records(message.get("attachments"))
    )
    return paragraphs([*said, *pasted])
