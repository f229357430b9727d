"""One failure, and finding the places that a log names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

_SCRIPT_FRAME = re.compile(
    r"^(?:(?=.*\)$).{0,200}? \(|\s*(?:at (?:async )?|location: |at: )?'?)"
    r"((?:file://|node:|[A-Za-z]:)?[^:'\n]{1,400}\.\w{1,4}:[0-9]+):[0-9]+\)?'?$"
)


@dataclass
class Failure:
    title: str = ""
    message: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)  # as path:line, innermost first
    cause: str = ""  # of an exception that was raised from another
    cause_frames: list[str] = field(default_factory=list)


def script_frames(lines: Iterable[str]) -> list[str]:
    found = (match[1] for match in map(_SCRIPT_FRAME.search, lines) if match)
    return [frame.removeprefix("file://").strip() for frame in found]


def sections(
    lines: Sequence[str], opening: re.Pattern[str]
) -> Iterator[tuple[re.Match[str], Sequence[str]]]:
    """Each opening line, with the lines up to the next."""
    starts = [
        (number, match) for number, line in enumerate(lines) if (match := opening.match(line))
    ]
    for (start, match), (end, _) in zip(starts, [*starts[1:], (len(lines), None)], strict=False):
        yield match, lines[start + 1 : end]
