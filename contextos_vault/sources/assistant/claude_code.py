"""Parse a Claude Code log into what the user typed and what Claude answered."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from contextos_vault.sources.assistant.turns import (
    ASSISTANT,
    HUMAN,
    ChatTurn,
    Conversation,
    join_paragraphs,
    parse_timestamp,
    text_blocks,
)
from contextos_vault.sources.export import ExportFile
from contextos_vault.sources.items import Reading
from contextos_vault.sources.json_stream import JsonObject, as_object, as_string, line_records

_ROLES = {"user": HUMAN, "assistant": ASSISTANT}
_MACHINE_FLAGS = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_TITLE_KEYS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_WRAPPER = (
    r"(system-reminder|task-notification|user-prompt-submit-hook|teammate-message|ide_\w+"
    r"|command-(?:name|message|args|contents)|local-command-\w+|bash-(?:input|stdout|stderr))"
)
_WRAPPED = re.compile(rf"<{_WRAPPER}\b[^<>]*>.*?</\1>", re.DOTALL)
_NOT_TYPED = re.compile(rf"\s*(?:<{_WRAPPER}\b|\[Request interrupted by user)")


def is_subagent_log(member: ExportFile) -> bool:
    """Return whether a log is a subagent's, in which the user typed nothing."""
    path = PurePosixPath(member.name)
    return path.name.startswith("agent-") or path.parent.name == "subagents"


def read_log(member: ExportFile, reading: Reading) -> Conversation:
    """Read one log file as a conversation."""
    log = _LogParser()
    for place, line in line_records(member, reading):
        if time := parse_timestamp(line.get("timestamp")):
            reading.update_newest(time)
        kind = as_string(line.get("type"))
        content = as_object(line.get("message")).get("content")
        if kind in _ROLES and not isinstance(content, str | list):
            reading.skip(f"{place} is a message with no content.")
        else:
            log.add(kind, line)
    turns = list(log.turns.values())
    uuid = log.id or PurePosixPath(member.name).stem
    return Conversation("Claude Code", uuid, log.title(), turns, folder=log.folder)


class _LogParser:
    """Collects the turns and titles of a log, line by line."""

    def __init__(self) -> None:
        self.id = ""
        self.folder = ""
        self.turns: dict[object, ChatTurn] = {}
        self.uuids: set[str] = set()
        self.titles: list[JsonObject] = []

    def add(self, kind: str, line: JsonObject) -> None:
        """Take in one line of the log, whose `type` is `kind`."""
        uuid = as_string(line.get("uuid"))
        if kind in _TITLE_KEYS:
            self.titles.append(line)
        elif kind in _ROLES and uuid not in self.uuids and not is_machine_written(line):
            # A resumed conversation opens with lines that carry the earlier one's id.
            self.id = as_string(line.get("sessionId")) or self.id
            self.folder = self.folder or as_string(line.get("cwd"))
            self._add_turn(_ROLES[kind], line)
        if uuid:
            self.uuids.add(uuid)

    def title(self) -> str:
        """Return the best title: the user's, else the generated one, else a summary.

        A summary can be of another log's conversation, which its leaf gives away.
        """
        leaves = self.uuids | {""}
        candidates = [line for line in self.titles if as_string(line.get("leafUuid")) in leaves]
        titles = (
            as_string(line.get(key))
            for key in _TITLE_KEYS.values()
            for line in reversed(candidates)
        )
        return next(filter(None, titles), "")

    def _add_turn(self, role: str, line: JsonObject) -> None:
        """Add a message as a turn, or append it to the turn of the reply that it continues."""
        content = line["message"]["content"]
        blocks = [as_string(content), *text_blocks(content)]
        if role == HUMAN:
            blocks = [typed_text(block) for block in blocks]
        text = join_paragraphs(blocks)
        if not text:
            return
        key = as_string(line["message"].get("id")) or len(self.turns)
        if earlier := self.turns.get(key):
            self.turns[key] = replace(earlier, text=join_paragraphs([earlier.text, text]))
        else:
            time = parse_timestamp(line.get("timestamp"))
            self.turns[key] = ChatTurn(role, text, time, as_string(line.get("uuid")))


def is_machine_written(line: JsonObject) -> bool:
    """Return whether a line came from the program, and not from the user or the model."""
    return (
        any(line.get(flag) for flag in _MACHINE_FLAGS)
        or as_object(line.get("origin")).get("kind") not in (None, "human")
        or line["message"].get("model") == "<synthetic>"
    )


def typed_text(block: str) -> str:
    """Return what the user typed, without the tags that Claude Code adds."""
    text = _WRAPPED.sub("", block)
    return "" if _NOT_TYPED.match(text) else text
