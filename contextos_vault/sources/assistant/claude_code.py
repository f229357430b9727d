"""One Claude Code log: what the person typed, and what they were told."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from contextos_vault.sources.assistant.turns import (
    ASSISTANT,
    HUMAN,
    ChatTurn,
    Conversation,
    moment,
    paragraphs,
    text_blocks,
)
from contextos_vault.sources.export import Member
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import JsonObject, line_records, record, string

_ROLES = {"user": HUMAN, "assistant": ASSISTANT}
_MACHINE_FLAGS = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_TITLE_KEYS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_WRAPPER = (
    r"(system-reminder|task-notification|user-prompt-submit-hook|teammate-message|ide_\w+"
    r"|command-(?:name|message|args|contents)|local-command-\w+|bash-(?:input|stdout|stderr))"
)
_WRAPPED = re.compile(rf"<{_WRAPPER}\b[^<>]*>.*?</\1>", re.DOTALL)
_NOT_TYPED = re.compile(rf"\s*(?:<{_WRAPPER}\b|\[Request interrupted by user)")


def is_subagent_log(member: Member) -> bool:
    path = PurePosixPath(member.name)
    return path.name.startswith("agent-") or path.parent.name == "subagents"


def conversation(member: Member, reading: Reading) -> Conversation:
    log = _Log()
    for place, line in line_records(member, reading):
        if time := moment(line.get("timestamp")):
            reading.saw(time)
        kind = string(line.get("type"))
        if kind in _ROLES and not isinstance(
            record(line.get("message")).get("content"), str | list
        ):
            reading.skip(f"{place} is a message with no content.")
        else:
            log.add(kind, line)
    turns = list(log.turns.values())
    uuid = log.id or PurePosixPath(member.name).stem
    return Conversation("Claude Code", uuid, log.title(), turns, folder=log.folder)


class _Log:
    def __init__(self) -> None:
        self.id = self.folder = ""
        self.turns: dict[object, ChatTurn] = {}
        self.uuids: set[str] = set()
        self.titles: list[JsonObject] = []

    def add(self, kind: str, line: JsonObject) -> None:
        uuid = string(line.get("uuid"))
        if kind in _TITLE_KEYS:
            self.titles.append(line)
        elif kind in _ROLES and uuid not in self.uuids and not _machine_written(line):
            # A resumed conversation opens with lines that carry the earlier one's id.
            self.id = string(line.get("sessionId")) or self.id
            self.folder = self.folder or string(line.get("cwd"))
            self._add_turn(_ROLES[kind], line)
        if uuid:
            self.uuids.add(uuid)

    def title(self) -> str:
        """A summary can be of another log's conversation, which its leaf gives away."""
        leaves = self.uuids | {""}
        own = [line for line in self.titles if string(line.get("leafUuid")) in leaves]
        named = (string(line.get(key)) for key in _TITLE_KEYS.values() for line in reversed(own))
        return next(filter(None, named), "")

    def _add_turn(self, role: str, line: JsonObject) -> None:
        content = line["message"]["content"]
        blocks = [string(content), *text_blocks(content)]
        if not (text := paragraphs(map(_typed, blocks) if role == HUMAN else blocks)):
            return
        key = string(line["message"].get("id")) or len(self.turns)
        if begun := self.turns.get(key):
            self.turns[key] = replace(begun, text=paragraphs([begun.text, text]))
        else:
            time = moment(line.get("timestamp"))
            self.turns[key] = ChatTurn(role, text, time, string(line.get("uuid")))


def _machine_written(line: JsonObject) -> bool:
    return (
        any(line.get(flag) for flag in _MACHINE_FLAGS)
        or record(line.get("origin")).get("kind") not in (None, "human")
        or line["message"].get("model") == "<synthetic>"
    )


def _typed(block: str) -> str:
    text = _WRAPPED.sub("", block)
    return "" if _NOT_TYPED.match(text) else text
