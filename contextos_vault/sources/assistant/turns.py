"""A conversation with any assistant, and the part of it that falls in a window."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256

from contextos_vault.sources.items import Item, Request
from contextos_vault.sources.json_stream import records, string

HUMAN, ASSISTANT = "human", "assistant"
_SPEAKERS = {HUMAN: "Me", ASSISTANT: "Assistant"}


@dataclass(frozen=True)
class ChatTurn:
    role: str
    text: str
    time: datetime | None
    id: str = ""  # where another conversation may repeat the turn


@dataclass(frozen=True)
class Conversation:
    tool: str
    id: str
    title: str
    turns: list[ChatTurn]
    created: datetime | None = None
    updated: datetime | None = None
    folder: str = ""

    @property
    def times(self) -> list[datetime]:
        times = [self.created, self.updated, *(turn.time for turn in self.turns)]
        return [time for time in times if time]

    @property
    def key(self) -> str:
        opening = f"{self.created}{self.title}{[turn.text for turn in self.turns[:2]]}"
        return self.id or sha256(opening.encode()).hexdigest()[:32]


def moment(value: object) -> datetime | None:
    """From ISO text or from seconds or milliseconds since 1970."""
    try:
        if isinstance(value, int | float):
            found = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            found = datetime.fromisoformat(string(value).strip())
    except (ValueError, OverflowError, OSError):
        return None
    return found.replace(tzinfo=found.tzinfo or UTC) if 1970 < found.year < 9000 else None


def text_blocks(content: object) -> list[str]:
    """What was said, without reasoning, tool calls and kinds of block yet to be invented."""
    return [string(block.get("text")) for block in records(content) if block.get("type") == "text"]


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(text.strip() for text in texts if text.strip())


def branch(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """The ids from the root down to `leaf`: retried and edited messages lie off this path."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def in_window(conversation: Conversation, request: Request) -> Conversation:
    """With the turns of those days only, but the id and title of the whole."""
    return replace(
        conversation,
        id=conversation.key,
        title=conversation.title.strip() or _first_line(conversation.turns),
        turns=[t for t in _dated(conversation, request) if not t.time or request.holds(t.time)],
    )


def item_of(conversation: Conversation, request: Request) -> Item:
    turns = conversation.turns
    times = [turn.time for turn in turns if turn.time]
    folder = {"folder": conversation.folder} if conversation.folder else {}
    said = [{"role": turn.role, "text": turn.text} for turn in turns]
    return Item(
        kind="conversation",
        title=conversation.title,
        start=request.local(min(times)) if times else None,
        end=request.local(max(times)) if times else None,
        text=paragraphs(f"{_SPEAKERS[turn.role]}: {turn.text}" for turn in turns),
        id=conversation.key,
        details={"tool": conversation.tool, "turns": said, **folder},
    )


def _dated(conversation: Conversation, request: Request) -> list[ChatTurn]:
    """A turn with no time takes its neighbour's, or else the conversation's."""
    own = [time for time in (conversation.created, conversation.updated) if time]
    known = [turn.time for turn in conversation.turns if turn.time]
    time = next(iter([*known, *filter(request.holds, own), *own]), None)
    dated = []
    for turn in conversation.turns:
        time = turn.time or time
        if turn.text:
            dated.append(replace(turn, time=time))
    return dated


def _first_line(turns: list[ChatTurn]) -> str:
    asked = (turn.text for turn in turns if turn.role == HUMAN and turn.text)
    return next(asked, "(no title)").partition("\n")[0].strip()
