"""Parse the chat that Zoom saves beside a meeting, in the layouts of its several versions."""

import re
from collections.abc import Sequence

from contextos_vault.markdown.text import fold
from contextos_vault.sources.transcript.captions import clock_difference
from contextos_vault.sources.transcript.speakers import speaker_name
from contextos_vault.sources.transcript.turns import (
    SpeakerTurn,
    Transcript,
    clock_seconds,
    merge_turns,
)

_OPENING_LINES = 5
_CLOCK = r"(?P<clock>[0-9]{1,2}:[0-5][0-9]:[0-5][0-9])"
# A cloud recording counts from its start: "00:05:16<tab>Mira Vale:<tab>Hello".
_RECORDED = re.compile(rf"{_CLOCK} *\t\s*(?P<who>[^\t]{{1,200}}?) ?:(?: *\t|$)(?P<text>.*)")
# A saved chat has the time of day: "10:05:16 From Mira Vale to Everyone: Hello".
_SAVED = re.compile(
    rf"(?:(?P<day>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}) )?{_CLOCK}\s+(?P<from>From|Von|De|Da|Van)\s+"
    r"(?P<who>[^\t]{1,200}?) ?:(?:\s|$)(?P<text>.*)"
)
# Zoom writes "from" and "to" in the user's language.
_TO = {"From": "to|To", "Von": "an|An", "De": "à|À|a|A|para|Para", "Da": "a|A", "Van": "aan|naar"}
_EVERYONE = {"everyone", "alle", "tout le monde", "todos", "tutti", "iedereen"}


def is_zoom_chat(lines: Sequence[str]) -> bool:
    """Return whether the lines open with a message of a Zoom chat, perhaps below a title."""
    if lines and _RECORDED.match(lines[0]):
        return True
    header = next(filter(None, map(_SAVED.match, lines[:_OPENING_LINES])), None)
    # In "10:05:16 Van Morrison: Hello" of a plain transcript, the first word is part of the name.
    return header is not None and (bool(_people(header)[1]) or f"{header['who']} :" in header[0])


def parse_zoom_chat(lines: Sequence[str]) -> Transcript:
    """Parse a chat into turns. A message that was not for everyone says whom it was for."""
    transcript = Transcript()
    turns = []
    speaker = ""
    start = None
    for line in lines:
        if not (header := _header(line)):
            turns.append(SpeakerTurn(speaker, line, start))
            continue
        start = clock_seconds(header["clock"])
        if header.re is _SAVED:
            if transcript.first_clock is None:
                transcript.first_clock = start
                transcript.headings += filter(None, [header["day"]])
            start = max(0, clock_difference(start, transcript.first_clock))
        speaker, recipient = _people(header)
        aside = f"(to {recipient}) " if recipient and fold(recipient) not in _EVERYONE else ""
        turns.append(SpeakerTurn(speaker, aside + header["text"], start))
    transcript.turns = list(merge_turns(turns))
    return transcript


def _header(line: str) -> re.Match[str] | None:
    return _SAVED.match(line) or _RECORDED.match(line)


def _people(header: re.Match[str]) -> tuple[str, str]:
    """Return a message's sender, and its recipient if the line names one."""
    if header.re is _SAVED:
        pair = re.fullmatch(rf"(.+)\s(?:{_TO[header['from']]})\s(.+)", header["who"])
        if pair:
            return speaker_name(pair[1]), " ".join(pair[2].split())
    return speaker_name(header["who"]), ""
