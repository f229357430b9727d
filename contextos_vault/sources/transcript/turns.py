"""Define the form into which every transcript format is parsed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from contextos_vault.sources.items import Contact

CLOCK = r"[0-9]{1,3}:[0-5][0-9](?::[0-5][0-9])?"


@dataclass(frozen=True)
class SpeakerTurn:
    """Holds what one speaker said at a stretch. Times are seconds from the meeting's start."""

    speaker: str
    text: str
    start: float | None = None
    end: float | None = None


@dataclass
class Transcript:
    """Holds all that a parser found in one transcript."""

    turns: list[SpeakerTurn] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)  # lines that may give a title or a date
    invited: list[Contact] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Gemini's "Details", Otter's "Outline"
    steps: list[str] = field(default_factory=list)
    length: float | None = None  # in seconds
    first_clock: int | None = None  # seconds after midnight, where turns have the time of day
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def clock_seconds(clock: str) -> int:
    """Return the seconds in a time such as `5:03` or `1:05:03`."""
    return sum(int(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))


def merge_turns(
    turns: Iterable[SpeakerTurn], unlabelled_too: bool = False
) -> Iterator[SpeakerTurn]:
    """Yield one turn for each run of turns by the same speaker.

    Turns with no speaker may be by different people, so they stay apart unless `unlabelled_too`.
    """
    spoken = (turn for turn in turns if turn.text.strip())
    for speaker, group in groupby(spoken, key=lambda turn: turn.speaker):
        in_a_row = list(group)
        runs = [in_a_row] if speaker or unlabelled_too else [[turn] for turn in in_a_row]
        for run in runs:
            text = " ".join(word for turn in run for word in turn.text.split())
            end = max((turn.end for turn in run if turn.end is not None), default=None)
            yield SpeakerTurn(speaker, text, run[0].start, end)
