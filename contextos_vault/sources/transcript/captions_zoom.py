"""The captions that Zoom saves during a meeting, stamped with the time of day."""

import re
from collections.abc import Sequence

from contextos_vault.sources.transcript.speakers import speaker_name
from contextos_vault.sources.transcript.turns import Document, Turn, merged, seconds

DAY_SECONDS = 86_400
HEADER = re.compile(r"\[(.{0,100})\] +([0-2]?[0-9]:[0-5][0-9]:[0-5][0-9])")


def read_zoom_captions(lines: Sequence[str]) -> Document:
    """Turns are timed from the first caption."""
    document = Document()
    turns = []
    speaker, start = "", None
    for line in lines:
        if header := HEADER.fullmatch(line):
            if document.first_clock is None:
                document.first_clock = seconds(header[2])
            speaker = speaker_name(header[1])
            start = max(0, clock_difference(seconds(header[2]), document.first_clock))
        else:
            turns.append(Turn(speaker, line, start))
    document.turns = list(merged(turns))
    document.length = start
    return document


def clock_difference(later: int, earlier: int) -> int:
    """The shorter way round the clock, since a meeting may run past midnight."""
    return (later - earlier + DAY_SECONDS // 2) % DAY_SECONDS - DAY_SECONDS // 2
