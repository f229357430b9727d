"""Count the tokens, turns and tool output of one Claude Code conversation, from its logs."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date
from pathlib import Path

from contextos_vault.markdown.text import counted
from contextos_vault.sources.assistant.claude_code import is_machine_written, typed_text
from contextos_vault.sources.assistant.turns import join_paragraphs, text_blocks
from contextos_vault.sources.export import ExportFile
from contextos_vault.sources.items import Reading, ReadRequest
from contextos_vault.sources.json_stream import (
    JsonObject,
    as_object,
    as_objects,
    as_string,
    line_records,
)
from contextos_vault.vault.tokens import count_tokens

# Each kind of token, with its key in a reply's usage and its key in Claude Code's running total.
TOKEN_KINDS = {
    "input": ("input_tokens", "inputTokens"),
    "cache_writes": ("cache_creation_input_tokens", "cacheCreationInputTokens"),
    "cache_reads": ("cache_read_input_tokens", "cacheReadInputTokens"),
    "output": ("output_tokens", "outputTokens"),
}

_TOOLKIT = "contextos"
_ALL_DAYS = ReadRequest(date.min, date.max, UTC, date.max)
_SHELL_TOOLS = ("Bash", "PowerShell")
# The toolkit's program where a shell expects a program, and the word after it.
_SHELL_CALL = re.compile(
    r"""(?:(?:^|[;&|(\n]
    |\b(?:run|do|then|else|if|env|time|timeout[ ]\w+)[ ])[ \t]*(?:\w+=\S*[ ]+)*
    (?:"[^"\n]*[/\\]|'[^'\n]*[/\\]|[^\s;&|(]*[/\\])?(?:vault|contextos)(?:\.exe)?["']?
    |-m[ ]contextos_vault)[ ]+([a-z]+)""",
    re.VERBOSE,
)
# HashiCorp's program is also called `vault`, and has a `status` too. This is how it answers.
_OTHER_VAULT = re.compile(r'^Seal Type |"sealed":|^Error checking seal status', re.MULTILINE)
_HOOK_CALL = re.compile(r"\bhook\W+start\W+vault\b")
_SLASH_COMMAND = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)
_ID = re.compile(r"[\w-]+")


@dataclass
class LogUsage:
    """Holds what one conversation used, with its subagents."""

    log: Path
    figures: Counter[str] = field(default_factory=Counter)
    models: set[str] = field(default_factory=set)
    reply_ids: set[str] = field(default_factory=set)
    first_prompt: str = ""  # only to compare, never to show
    own_total: int = 0  # Claude Code's last running total of tokens, if it logged one
    is_incomplete: bool = False  # whether the total may lack some tokens
    notes: list[str] = field(default_factory=list)


def read_usage(log: Path, commands: Collection[str]) -> LogUsage:
    """Count a log and its subagents' logs, a line at a time.

    `commands` are the toolkit's commands, by which a call of it through a shell is recognised.
    """
    reading = Reading(_ALL_DAYS)
    counter = _UsageCounter(LogUsage(log), commands)
    for place, line in _lines(log, reading):
        counter.add(place, line, reading)
    subagent_logs = _subagent_logs(log, counter.session, counter.agents)
    for file in subagent_logs:
        for place, line in _lines(file, reading):
            counter.add(place, line | {"isSidechain": True}, reading)
    usage = counter.finish()
    usage.notes += [*reading.notes, *reading.skipped]
    usage.is_incomplete |= reading.skipped_count > 0
    if unnamed := reading.skipped_count - len(reading.skipped):
        usage.notes.append(f"{counted(unnamed, 'more line')} could not be counted.")
    return usage


def _lines(file: Path, reading: Reading) -> Iterator[tuple[str, JsonObject]]:
    return line_records(ExportFile(file.name, 0, lambda: file.open("rb"), file), reading)


def _subagent_logs(log: Path, session: str, agents: Collection[str]) -> list[Path]:
    """Return the logs of a conversation's subagents, and of Claude Code's own calls for it."""
    found: set[Path] = set()
    for name in filter(_ID.fullmatch, {log.stem, session}):
        found.update((log.parent / name / "subagents").rglob("*.jsonl*"))
    for agent in filter(_ID.fullmatch, agents):  # a fork leaves them with the first conversation
        found.update(log.parent.glob(f"*/subagents/agent-{agent}.jsonl"))
    for file in log.parent.glob("agent-*.jsonl"):  # where older versions keep them
        sessions = (line.get("sessionId") for _, line in _lines(file, Reading(_ALL_DAYS)))
        if file.stem.removeprefix("agent-") in agents or next(filter(None, sessions), 0) == session:
            found.add(file)
    return sorted(found - {log})


class _UsageCounter:
    """Adds up the lines of a conversation. It keeps ids and numbers, so a log can be huge."""

    def __init__(self, usage: LogUsage, commands: Collection[str]) -> None:
        self.usage = usage
        self.commands = commands
        self.session = ""
        self.agents: set[str] = set()  # the subagents that were started
        self.logged_agents: set[str] = set()
        self.uuids: set[str] = set()
        self.requests: dict[str, Counter[str]] = {}  # the tokens of each call of a model
        self.calls: dict[str, bool] = {}  # for each tool call, whether it went to the toolkit
        self.status_calls: set[str] = set()  # those that ran only `vault status`
        self.results: dict[str, int] = {}
        self.events: Counter[str] = Counter()
        self.slash_command = ""

    def add(self, place: str, line: JsonObject, reading: Reading) -> None:
        """Take in one line of a log."""
        kind, uuid = line.get("type"), as_string(line.get("uuid"))
        is_repeat = uuid in self.uuids
        if uuid:
            self.uuids.add(uuid)
        if line.get("isSidechain"):
            self.logged_agents.add(as_string(line.get("agentId")))
        else:
            self.session = as_string(line.get("sessionId")) or self.session
        content = as_object(line.get("message")).get("content")
        if kind in ("user", "assistant") and not isinstance(content, str | list):
            reading.skip(f"{place} is a message with no content.")
        elif kind == "assistant":  # even a repeat, which may hold the final figures
            self._add_reply(uuid or place, line, is_repeat)
        elif is_repeat:
            return
        elif kind == "user":
            self._add_results(line)
            self._add_prompt(line)
        elif kind == "attachment":
            self._add_attachment(uuid or place, line)
        elif kind == "cost-state" and not line.get("isSidechain"):
            self.usage.own_total = sum(
                _number(as_object(totals).get(key))
                for totals in as_object(line.get("modelUsage")).values()
                for _, key in TOKEN_KINDS.values()
            )
        elif line.get("subtype") == "compact_boundary":
            self.events["compactions"] += 1

    def finish(self) -> LogUsage:
        """Return the totals, with a note on each thing that they leave out."""
        figures = self.usage.figures
        for tokens in self.requests.values():
            figures.update(tokens)
        figures["total"] = sum(figures[kind] for kind in TOKEN_KINDS)
        figures["replies"] = len(self.usage.reply_ids)
        figures["subagents"] = len(self.logged_agents - {"", "model-calls"} | self.agents)
        figures["tool_calls"] = len(self.calls)
        figures["toolkit_calls"] = sum(self.calls.values())
        figures["tool_output"] = sum(self.results.values())
        figures["toolkit_output"] = sum(
            tokens for call, tokens in self.results.items() if self.calls.get(call)
        )
        gaps = {
            "Replies with no token counts, which the total lacks": sum(
                not tokens.total() for tokens in self.requests.values()
            ),
            "Subagents whose logs were not found beside it, which the figures lack": len(
                self.agents - self.logged_agents
            ),
            "Compactions whose own tokens are not logged, which the total lacks": (
                self.events["compactions"] - self.events["logged compactions"]
            ),
        }
        self.usage.is_incomplete = any(count > 0 for count in gaps.values())
        gaps |= {
            "Errors of the model's service, which are not counted as replies": self.events[
                "errors"
            ],
            "Images and other tool results that are not text, which tool output lacks": (
                self.events["not text"]
            ),
            "Large tool results, of which only the preview that Claude was given counts": (
                self.events["previews"]
            ),
        }
        self.usage.notes += [f"{what}: {count:,}." for what, count in gaps.items() if count > 0]
        if self.events["inherited"]:
            self.usage.notes.append("It continues an earlier conversation, whose part counts too.")
        return self.usage

    def _add_reply(self, fallback_id: str, line: JsonObject, is_repeat: bool) -> None:
        message = line["message"]
        if line.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            if line.get("isApiErrorMessage") and not is_repeat:
                self.events["errors"] += 1
            return
        reply = as_string(message.get("id")) or as_string(line.get("requestId")) or fallback_id
        self.usage.reply_ids.add(reply)
        self._add_request(reply, message.get("usage"))
        if model := as_string(message.get("model")):
            self.usage.models.add(model)
        if line.get("requestSessionId") not in (None, line.get("sessionId")):
            self.events["inherited"] += 1
        if self.slash_command and not is_repeat:
            self._add_turn(self.slash_command)
        for block in as_objects(message["content"]):
            if block.get("type") == "tool_use":
                self.calls.setdefault(as_string(block.get("id")), self._is_toolkit_call(block))

    def _add_request(self, request: str, usage: object) -> None:
        """Keep the highest figures of a request. Each of its lines has the figures so far."""
        tokens = self.requests.setdefault(request, Counter())
        given = {kind: as_object(usage).get(key) or 0 for kind, (key, _) in TOKEN_KINDS.items()}
        if all(isinstance(count, int) for count in given.values()):  # or it is reported as lacking
            tokens |= Counter(given)

    def _is_toolkit_call(self, block: JsonObject) -> bool:
        tool = as_string(block.get("name"))
        if tool in _SHELL_TOOLS:
            command = as_string(as_object(block.get("input")).get("command"))
            called = {word for word in _SHELL_CALL.findall(command) if word in self.commands}
            if called == {"status"}:
                self.status_calls.add(as_string(block.get("id")))
            return bool(called)
        return tool.startswith("mcp__") and _TOOLKIT in tool.rpartition("__")[0].lower()

    def _add_results(self, line: JsonObject) -> None:
        if agent := as_string(as_object(line.get("toolUseResult")).get("agentId")):
            self.agents.add(agent)
        # The owner can give the server any name, but it still reports its own.
        meta = as_object(as_object(line.get("mcpMeta")).get("_meta"))
        server = as_object(meta.get("io.modelcontextprotocol/serverInfo")).get("name")
        for block in as_objects(line["message"]["content"]):
            call = as_string(block.get("tool_use_id"))
            if block.get("type") != "tool_result" or call in self.results:
                continue
            text = _text(block.get("content"))
            self.results[call] = count_tokens(text)
            if server == _TOOLKIT:
                self.calls[call] = True
            elif call in self.status_calls and _OTHER_VAULT.search(text):
                self.calls[call] = False
            if text.startswith("<persisted-output>"):
                self.events["previews"] += 1
            parts = as_objects(block.get("content"))
            self.events["not text"] += sum(part.get("type") != "text" for part in parts)

    def _add_prompt(self, line: JsonObject) -> None:
        content = line["message"]["content"]
        kinds = {as_string(block.get("type")) for block in as_objects(content)}
        if is_machine_written(line) or "tool_result" in kinds:
            return
        typed = join_paragraphs(map(typed_text, [as_string(content), *text_blocks(content)]))
        if typed or kinds & {"image", "document"}:
            self._add_turn(typed)
        else:
            # A command is a turn only if the model answers it: a skill is, and `/model` is not.
            self.slash_command = " ".join(_SLASH_COMMAND.findall(_text(content)))

    def _add_turn(self, prompt: str) -> None:
        if not self.usage.figures["turns"]:
            self.usage.first_prompt = " ".join(prompt.casefold().split())
        self.usage.figures["turns"] += 1
        self.slash_command = ""

    def _add_attachment(self, fallback_id: str, line: JsonObject) -> None:
        attachment = as_object(line.get("attachment"))
        kind = attachment.get("type")
        if kind == "model_call":  # Claude Code's own call, such as for a compaction
            answer = as_object(attachment.get("came"))
            if answer.get("usage"):
                request = as_string(answer.get("requestId")) or fallback_id
                self._add_request(request, answer["usage"])
                if attachment.get("source") == "compact":
                    self.events["logged compactions"] += 1
        elif kind == "hook_success" and _HOOK_CALL.search(as_string(attachment.get("command"))):
            self.usage.figures["hook_output"] += count_tokens(as_string(attachment.get("content")))
        elif kind == "queued_command" and attachment.get("commandMode") == "prompt":
            # The person typed this while Claude was working.
            self._add_prompt(line | attachment | {"message": {"content": attachment.get("prompt")}})


def _text(content: object) -> str:
    return as_string(content) or "\n".join(text_blocks(content))


def _number(value: object) -> int:
    return value if isinstance(value, int) else 0
