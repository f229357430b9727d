"""One conversation of a ChatGPT export."""

import re

from contextos_vault.sources.assistant.turns import (
    ASSISTANT,
    HUMAN,
    ChatTurn,
    Conversation,
    branch,
    moment,
    paragraphs,
    text_blocks,
)
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import JsonObject, record, records, string

_CHATGPT_ROLES = {"user": HUMAN, "assistant": ASSISTANT}
_UNSPOKEN = {"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"}
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]")
# A name in the sentence, not a citation: ["people","Mira Vale",0].
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_PLACEHOLDER = re.compile(r"(?:```\s*)?This block is not supported[^\n`]*(?:\s*```)?")


def chatgpt_conversation(chat: JsonObject, place: str, reading: Reading) -> Conversation:
    nodes = {key: record(node) for key, node in chat["mapping"].items()}
    parents = {key: string(node.get("parent")) for key, node in nodes.items()}
    leaf = string(chat.get("current_node"))
    path = branch(leaf if leaf in nodes else _newest_leaf(nodes, parents), parents)
    messages = [record(nodes[key].get("message")) for key in path]
    if len(path) < len(nodes) and (not path or (messages[0] and parents[path[0]])):
        reading.skip(f"{place} has a broken chain of messages: the earlier ones were not read.")
    for message in messages:
        if message and _chatgpt_role(message) not in (*_CHATGPT_ROLES, "system", "tool"):
            reading.skip(f"{place} holds a message with no known sender.")
    return Conversation(
        tool="ChatGPT",
        id=string(chat.get("conversation_id")) or string(chat.get("id")),
        title=string(chat.get("title")),
        turns=[turn for message in messages if (turn := _chatgpt_turn(message))],
        created=moment(chat.get("create_time")),
        updated=moment(chat.get("update_time")),
    )


def _newest_leaf(nodes: dict[str, JsonObject], parents: dict[str, str]) -> str:
    def written(key: str) -> float:
        time = moment(record(nodes[key].get("message")).get("create_time"))
        return time.timestamp() if time else 0

    inner = set(parents.values())
    return max((key for key in reversed(nodes) if key not in inner), key=written, default="")


def _chatgpt_role(message: JsonObject) -> str:
    return string(record(message.get("author")).get("role"))


def _chatgpt_turn(message: JsonObject) -> ChatTurn | None:
    role = _CHATGPT_ROLES.get(_chatgpt_role(message))
    content = record(message.get("content"))
    if (
        not role
        or string(content.get("content_type")) in _UNSPOKEN
        or record(message.get("metadata")).get("is_visually_hidden_from_conversation")
        or message.get("recipient") not in (None, "all")  # addressed to a tool
    ):
        return None
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content]
    text = paragraphs(string(part) or string(record(part).get("text")) for part in parts)
    text = _CITATION.sub("", _ENTITY.sub(r"\1", text))
    return ChatTurn(role, text.strip(), moment(message.get("create_time")))


def claude_conversation(chat: JsonObject, place: str, reading: Reading) -> Conversation:
    messages = [m for m in records(chat["chat_messages"]) if m.get("sender") in (HUMAN, ASSISTANT)]
    for _ in range(len(chat["chat_messages"]) - len(messages)):
        reading.skip(f"{place} holds a message with no known sender.")
    shown = _last_branch(messages, string(chat.get("current_leaf_message_uuid")))
    return Conversation(
        tool="Claude",
        id=string(chat.get("uuid")),
        title=string(chat.get("name")),
        turns=[
            ChatTurn(message["sender"], _claude_text(message), moment(message.get("created_at")))
            for message in shown
        ],
        created=moment(chat.get("created_at")),
        updated=moment(chat.get("updated_at")),
    )


def _last_branch(messages: list[JsonObject], leaf: str) -> list[JsonObject]:
    """All the messages, unless their links are whole enough to tell retries by."""
    by_id = {string(message.get("uuid")): message for message in messages}
    parents = {uuid: string(m.get("parent_message_uuid")) for uuid, m in by_id.items()}
    roots = [parent for parent in parents.values() if parent not in by_id]
    if len(by_id) < len(messages) or len(set(roots)) != 1 or roots.count("") > 1:
        return messages
    return [by_id[uuid] for uuid in branch(leaf if leaf in by_id else list(by_id)[-1], parents)]


def _claude_text(message: JsonObject) -> str:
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
