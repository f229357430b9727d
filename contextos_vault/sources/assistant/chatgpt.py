"""One conversation of a ChatGPT export."""

import re

from contextos_vault.sources.assistant.turns import (
    ASSISTANT,
    HUMAN,
    Conversation,
    Turn,
    branch,
    moment,
    paragraphs,
)
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import Record, record, string

_ROLES = {"user": HUMAN, "assistant": ASSISTANT}
_UNSPOKEN = {"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"}
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]")
# A name in the sentence, not a citation: ["people","Mira Vale",0].
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')


def conversation(chat: Record, place: str, reading: Reading) -> Conversation:
    nodes = {key: record(node) for key, node in chat["mapping"].items()}
    parents = {key: string(node.get("parent")) for key, node in nodes.items()}
    leaf = string(chat.get("current_node"))
    path = branch(leaf if leaf in nodes else _newest_leaf(nodes, parents), parents)
    messages = [record(nodes[key].get("message")) for key in path]
    if len(path) < len(nodes) and (not path or (messages[0] and parents[path[0]])):
        reading.skip(f"{place} has a broken chain of messages: the earlier ones were not read.")
    for message in messages:
        if message and _author(message) not in (*_ROLES, "system", "tool"):
            reading.skip(f"{place} holds a message with no known sender.")
    return Conversation(
        tool="ChatGPT",
        id=string(chat.get("conversation_id")) or string(chat.get("id")),
        title=string(chat.get("title")),
        turns=[turn for message in messages if (turn := _turn(message))],
        created=moment(chat.get("create_time")),
        updated=moment(chat.get("update_time")),
    )


def _newest_leaf(nodes: dict[str, Record], parents: dict[str, str]) -> str:
    def written(key: str) -> float:
        time = moment(record(nodes[key].get("message")).get("create_time"))
        return time.timestamp() if time else 0

    inner = set(parents.values())
    return max((key for key in reversed(nodes) if key not in inner), key=written, default="")


def _author(message: Record) -> str:
    return string(record(message.get("author")).get("role"))


def _turn(message: Record) -> Turn | None:
    role = _ROLES.get(_author(message))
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
    return Turn(role, text.strip(), moment(message.get("create_time")))
