"""Read the latest tool calls in the log of a running Claude Code conversation."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from contextos_vault.sources.assistant.turns import parse_timestamp
from contextos_vault.sources.json_stream import JsonObject, as_object, as_objects, as_string

_TAIL_BYTES = 8_000_000  # a log can have hundreds of megabytes, and a hook has about a second


@dataclass(frozen=True)
class ToolCall:
    """Holds one call that succeeded, and the time of its result."""

    tool: str
    arguments: JsonObject
    time: datetime

    def text(self, argument: str) -> str:
        """Return an argument if it is a string, or else an empty one."""
        return as_string(self.arguments.get(argument))


def latest_tool_calls(log: Path) -> list[ToolCall]:
    """Return the successful calls near the end of the log, oldest first, or none without a log."""
    started: dict[str, JsonObject] = {}
    calls = []
    for line in _tool_lines(log):
        time = parse_timestamp(line.get("timestamp"))
        for block in as_objects(as_object(line.get("message")).get("content")):
            if block.get("type") == "tool_use":
                started[as_string(block.get("id"))] = block
            elif block.get("type") == "tool_result" and time and not block.get("is_error"):
                use = started.pop(as_string(block.get("tool_use_id")), None)
                if use:
                    calls.append(
                        ToolCall(as_string(use.get("name")), as_object(use.get("input")), time)
                    )
    return calls


def _tool_lines(log: Path) -> Iterator[JsonObject]:
    """Yield the whole lines at the log's end that mention a tool."""
    if not log.is_file():
        return
    with log.open("rb") as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        lines = stream.read(_TAIL_BYTES).split(b"\n")
    for line in lines:
        if b'"tool_use' in line:
            try:
                yield as_object(json.loads(line))
            except (ValueError, RecursionError):  # the first and the last line may be cut
                continue
