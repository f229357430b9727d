"""Parse the conversations in exports of ChatGPT and Claude.ai."""

import re

from contextos_vault.sources.assistant.citations import without_citations, without_hidden_marks
from contextos_vault.sources.assistant.turns import (
    ASSISTANT,
    HUMAN,
    ChatTurn,
    Conversation,
    join_paragraphs,
    parse_timestamp,
    path_to_leaf,
    text_blocks,
)
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import JsonObject, as_object, as_objects, as_string

_CHATGPT_ROLES = {"user": HUMAN, "assistant": ASSISTANT}
_HIDDEN_CONTENT_TYPES = {
    "thoughts",
    "reasoning_recap",
    "user_editable_context",
    "model_editable_context",
}
_PLACEHOLDER = re.compile(r"(?:```\s*)?This block is not supported[^\n`]*(?:\s*```)?")


def chatgpt_conversation(chat: JsonObject, place: str, reading: Reading) -> Conversation:
    """Parse one ChatGPT conversation, keeping only the branch that was last shown."""
    nodes = {key: as_object(node) for key, node in chat["mapping"].items()}
    parents = {key: as_string(node.get("parent")) for key, node in nodes.items()}
    leaf = as_string(chat.get("current_node"))
    path = path_to_leaf(leaf if leaf in nodes else _newest_leaf(nodes, parents), parents)
    messages = [as_object(nodes[key].get("message")) for key in path]
    reaches_root = bool(path) and not (messages[0] and parents[path[0]])
    if len(path) < len(nodes) and not reaches_root:
        reading.skip(f"{place} has a broken chain of messages: the earlier ones were not read.")
    for message in messages:
        if message and _chatgpt_role(message) not in (*_CHATGPT_ROLES, "system", "tool"):
            reading.skip(f"{place} holds a message with no known sender.")
    return Conversation(
        tool="ChatGPT",
        id=as_string(chat.get("conversation_id")) or as_string(chat.get("id")),
        title=as_string(chat.get("title")),
        turns=[turn for message in messages if (turn := _chatgpt_turn(message))],
        created=parse_timestamp(chat.get("create_time")),
        updated=parse_timestamp(chat.get("update_time")),
    )


def claude_conversation(chat: JsonObject, place: str, reading: Reading) -> Conversation:
    """Parse one Claude.ai conversation, keeping only the branch that was last shown."""
    messages = [
        message
        for message in as_objects(chat["chat_messages"])
        if message.get("sender") in (HUMAN, ASSISTANT)
    ]
    for _ in range(len(chat["chat_messages"]) - len(messages)):
        reading.skip(f"{place} holds a message with no known sender.")
    shown = _last_branch(messages, as_string(chat.get("current_leaf_message_uuid")))
    return Conversation(
        tool="Claude",
        id=as_string(chat.get("uuid")),
        title=as_string(chat.get("name")),
        turns=[
            ChatTurn(
                message["sender"], _claude_text(message), parse_timestamp(message.get("created_at"))
            )
            for message in shown
        ],
        created=parse_timestamp(chat.get("created_at")),
        updated=parse_timestamp(chat.get("updated_at")),
    )


def _newest_leaf(nodes: dict[str, JsonObject], parents: dict[str, str]) -> str:
    """Return the id of the newest message that has no reply."""

    def written_at(key: str) -> float:
        time = parse_timestamp(as_object(nodes[key].get("message")).get("create_time"))
        return time.timestamp() if time else 0

    inner = set(parents.values())
    return max((key for key in reversed(nodes) if key not in inner), key=written_at, default="")


def _chatgpt_role(message: JsonObject) -> str:
    return as_string(as_object(message.get("author")).get("role"))


def _chatgpt_turn(message: JsonObject) -> ChatTurn | None:
    """Return a message as a turn, or None if the user never saw it."""
    role = _CHATGPT_ROLES.get(_chatgpt_role(message))
    content = as_object(message.get("content"))
    if (
        not role
        or as_string(content.get("content_type")) in _HIDDEN_CONTENT_TYPES
        or as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        or message.get("recipient") not in (None, "all")  # addressed to a tool
    ):
        return None
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content]
    text = join_paragraphs(
        as_string(part) or as_string(as_object(part).get("text")) for part in parts
    )
    text = without_citations(text) if role == ASSISTANT else without_hidden_marks(text)
    return ChatTurn(role, text.strip(), parse_timestamp(message.get("create_time")))


def _last_branch(messages: list[JsonObject], leaf: str) -> list[JsonObject]:
    """Return the messages that lead to `leaf`, or all if their links are incomplete."""
    by_id = {as_string(message.get("uuid")): message for message in messages}
    parents = {
        uuid: as_string(message.get("parent_message_uuid")) for uuid, message in by_id.items()
    }
    roots = [parent for parent in parents.values() if parent not in by_id]
    if len(by_id) < len(messages) or len(set(roots)) != 1 or roots.count("") > 1:
        return messages
    return [
        by_id[uuid] for uuid in path_to_leaf(leaf if leaf in by_id else list(by_id)[-1], parents)
    ]


def _claude_text(message: JsonObject) -> str:
    """Return a message's text, followed by that of its attachments."""
    # The flat text mixes in reasoning, so it serves only where there are no blocks.
    if as_objects(message.get("content")):
        texts = text_blocks(message["content"])
    else:
        texts = _PLACEHOLDER.split(as_string(message.get("text")))
    pasted = (
        f"[Attached: {as_string(file.get('file_name')) or 'pasted text'}]\n"
        + as_string(file.get("extracted_content"))
        for file in as_objects(message.get("attachments"))
    )
    return join_paragraphs([*texts, *pasted])
