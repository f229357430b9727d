"""Define a conversation with any assistant, and turn it into an item."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256

from contextos_vault.sources.items import ReadRequest, SourceItem
from contextos_vault.sources.json_stream import as_objects, as_string

HUMAN = "human"
ASSISTANT = "assistant"

_SPEAKERS = {HUMAN: "Me", ASSISTANT: "Assistant"}


@dataclass(frozen=True)
class ChatTurn:
    """Holds one message, from the user or from the assistant."""

    role: str
    text: str
    time: datetime | None
    id: str = ""  # set only where another conversation may repeat the turn


@dataclass(frozen=True)
class Conversation:
    """Holds a conversation in the same form for every assistant."""

    tool: str
    id: str
    title: str
    turns: list[ChatTurn]
    created: datetime | None = None
    updated: datetime | None = None
    folder: str = ""

    @property
    def times(self) -> list[datetime]:
        """Return every time that is known of the conversation or its turns."""
        times = [self.created, self.updated, *(turn.time for turn in self.turns)]
        return [time for time in times if time]

    @property
    def key(self) -> str:
        """Return the id, or a digest of the opening if the export gives none."""
        opening = f"{self.created}{self.title}{[turn.text for turn in self.turns[:2]]}"
        return self.id or sha256(opening.encode()).hexdigest()[:32]


def parse_timestamp(value: object) -> datetime | None:
    """Parse ISO text, or seconds or milliseconds since 1970. Return None if implausible."""
    try:
        if isinstance(value, int | float):
            found = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            found = datetime.fromisoformat(as_string(value).strip())
    except (ValueError, OverflowError, OSError):
        return None
    return found.replace(tzinfo=found.tzinfo or UTC) if 1970 < found.year < 9000 else None


def text_blocks(content: object) -> list[str]:
    """Return the texts of a message's blocks, without reasoning, tool calls and the like."""
    return [
        as_string(block.get("text")) for block in as_objects(content) if block.get("type") == "text"
    ]


def join_paragraphs(texts: Iterable[str]) -> str:
    """Join the texts that are not blank, with a blank line between them."""
    return "\n\n".join(text.strip() for text in texts if text.strip())


def path_to_leaf(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """Return the ids from the root down to `leaf`. Retried messages lie off this path."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def limit_to_window(conversation: Conversation, request: ReadRequest) -> Conversation:
    """Return the conversation with only the requested days' turns, but its id and title."""
    turns = _dated_turns(conversation, request)
    return replace(
        conversation,
        id=conversation.key,
        title=conversation.title.strip() or _first_question(conversation.turns),
        turns=[turn for turn in turns if not turn.time or request.includes(turn.time)],
    )


def conversation_item(conversation: Conversation, request: ReadRequest) -> SourceItem:
    """Return a conversation as an item."""
    turns = conversation.turns
    times = [turn.time for turn in turns if turn.time]
    folder = {"folder": conversation.folder} if conversation.folder else {}
    turn_details = [{"role": turn.role, "text": turn.text} for turn in turns]
    return SourceItem(
        kind="conversation",
        title=conversation.title,
        start=request.local(min(times)) if times else None,
        end=request.local(max(times)) if times else None,
        text=join_paragraphs(f"{_SPEAKERS[turn.role]}: {turn.text}" for turn in turns),
        id=conversation.key,
        details={"tool": conversation.tool, "turns": turn_details, **folder},
    )


def _dated_turns(conversation: Conversation, request: ReadRequest) -> list[ChatTurn]:
    """Return the turns that have text. An undated one takes a neighbour's or the chat's time."""
    conversation_times = [time for time in (conversation.created, conversation.updated) if time]
    turn_times = [turn.time for turn in conversation.turns if turn.time]
    fallbacks = [*turn_times, *filter(request.includes, conversation_times), *conversation_times]
    time = fallbacks[0] if fallbacks else None
    dated = []
    for turn in conversation.turns:
        time = turn.time or time
        if turn.text:
            dated.append(replace(turn, time=time))
    return dated


def _first_question(turns: list[ChatTurn]) -> str:
    """Return the first line that the user wrote, to serve as a title."""
    asked = (turn.text for turn in turns if turn.role == HUMAN and turn.text)
    return next(asked, "(no title)").partition("\n")[0].strip()
