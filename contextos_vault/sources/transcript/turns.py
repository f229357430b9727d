"""What every transcript format is read into."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from contextos_vault.sources.items import Contact

CLOCK = r"[0-9]{1,3}:[0-5][0-9](?::[0-5][0-9])?"


@dataclass(frozen=True)
class SpeakerTurn:
    """Times are in seconds from the start of the meeting."""

    speaker: str
    text: str
    start: float | None = None
    end: float | None = None


@dataclass
class Transcript:
    turns: list[SpeakerTurn] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)  # lines that may give a title or a date
    invited: list[Contact] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Gemini's "Details", Otter's "Outline"
    steps: list[str] = field(default_factory=list)
    length: float | None = None
    first_clock: int | None = None  # seconds after midnight, where turns have the time of day
    skipped: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def seconds(clock: str) -> int:
    """Of `5:03` or `1:05:03`."""
    return sum(int(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))


def merged(turns: Iterable[SpeakerTurn], unlabelled_too: bool = False) -> Iterator[SpeakerTurn]:
    """One turn for each run by a speaker. Unlabelled paragraphs may be by different people."""
    spoken = (turn for turn in turns if turn.text.strip())
    for speaker, group in groupby(spoken, key=lambda turn: turn.speaker):
        turns = list(group)
        for run in [turns] if speaker or unlabelled_too else ([turn] for turn in turns):
            text = " ".join(word for turn in run for word in turn.text.split())
            end = max((turn.end for turn in run if turn.end is not None), default=None)
            yield SpeakerTurn(speaker, text, run[0].start, end)
