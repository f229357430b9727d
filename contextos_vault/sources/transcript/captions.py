"""Timed cues: WebVTT, SRT, and the older Teams transcripts that imitate them."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from contextos_vault.sources.transcript.speakers import is_name_like, speaker_name, split_speakers
from contextos_vault.sources.transcript.turns import SpeakerTurn, Transcript, merged, seconds

DAY_SECONDS = 86_400
ZOOM_HEADER = re.compile(r"\[(.{0,100})\] +([0-2]?[0-9]:[0-5][0-9]:[0-5][0-9])")

_TIME = r"((?:[0-9]{1,3}:)?[0-9]{1,2}:[0-9]{1,2})(?:[.,]([0-9]{1,9}))?"
TIMING = re.compile(rf"{_TIME}\s*(?:--?|[–—])>\s*{_TIME}(?:\s|$)")
_MEANT_AS_TIMING = re.compile(r"\S{0,12}:\S{1,20}\s*(?:--?|[–—])>|[0-9]+:[0-9:]+[.,][0-9]+ -+$")
_NOT_SPEECH = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,80})?(?:\s([^<>]{0,200}))?>")
_TAG = re.compile(
    r"</?(?:[vcibu]|lang|ruby|rt|font)(?:[\s.][^<>]{0,200})?>|<[0-9:.]{5,14}>|\{\\an[0-9]\}", re.I
)
_ENTITY = re.compile(r"&#?\w{1,10};")


@dataclass(frozen=True)
class _Cue:
    start: float
    end: float
    lines: list[str]


def read_captions(lines: Sequence[str]) -> Transcript:
    document = Transcript()
    cues = [cue for cue in _cues(lines, document) if cue.lines]
    if any(_VOICE.search(line) for cue in cues for line in cue.lines):
        turns = _voiced(cues)
    elif not lines[0].startswith("WEBVTT") and _has_name_lines(cues, lines):
        turns = (
            SpeakerTurn(speaker_name(c.lines[0]), " ".join(c.lines[1:]), c.start, c.end)
            for c in cues
        )
    else:
        turns = _labelled(cues)
    document.turns = list(merged(turns, unlabelled_too=True))
    return document


def _cues(lines: Sequence[str], document: Transcript) -> Iterator[_Cue]:
    """Found by their timing lines, since editors add and drop the blank lines between them."""
    starts = [number for number, line in enumerate(lines) if _MEANT_AS_TIMING.match(line)]
    opening = ["", *lines[: starts[0] if starts else None]]
    counter = _pop_identifier(opening, "0")
    if any(list(_speech(opening, 0, document))):
        document.doubts.append("the text before its first cue was left out")
    for at, until in zip(starts, [*starts[1:], len(lines)], strict=False):
        body = list(lines[at + 1 : until])
        cut_short = body[-2:-1] == [""] and body[-1].isdecimal() and any(body[:-1])
        if until < len(lines) or cut_short:
            counter = _pop_identifier(body, counter)
        if timing := TIMING.match(lines[at]):
            speech = list(_speech(body, at + 2, document))
            yield _Cue(_time(timing[1], timing[2]), _time(timing[3], timing[4]), speech)
        else:
            document.skipped.append(f"line {at + 1}: the cue's times could not be read")


def _pop_identifier(body: list[str], previous: str) -> str:
    """Take the next cue's number or id off the end of `body`. A spoken number stays."""
    alone = len(body) > 1 and bool(body[-1]) and not body[-2]
    while body and not body[-1]:
        body.pop()
    counts_on = (
        previous.isdecimal() and len(previous) < 10 and body[-1:] == [str(int(previous) + 1)]
    )
    return body.pop() if alone or counts_on else ""


def _speech(body: list[str], line: int, document: Transcript) -> Iterator[str]:
    is_first = True
    for filled, group in groupby(body, key=bool):
        block = list(group)
        follows_gap = not is_first
        if filled and follows_gap and _is_broken_cue(block):
            document.skipped.append(f"line {line}: the cue's times could not be read")
        elif filled and not (follows_gap and _NOT_SPEECH.match(block[0])):
            yield from block
        is_first = False
        line += len(block)


def _is_broken_cue(block: list[str]) -> bool:
    if _NOT_SPEECH.match(block[0]):
        return False
    numbered = block[0].isdecimal() and len(block) > 1
    return numbered or any("-->" in line or re.match("[0-9]+:[0-9]+:", line) for line in block[:2])


def _time(clock: str, fraction: str | None) -> float:
    """Teams leaves out the padding, so `.90` is 90 milliseconds."""
    return float(f"{seconds(clock)}.{fraction or '':0>3}")


def _voiced(cues: list[_Cue]) -> Iterator[SpeakerTurn]:
    for cue in cues:
        parts = ["", *_VOICE.split(" ".join(cue.lines))]
        for label, words in zip(parts[::2], parts[1::2], strict=True):
            yield SpeakerTurn(speaker_name(_plain(label or "")), _plain(words), cue.start, cue.end)


def _has_name_lines(cues: list[_Cue], lines: Sequence[str]) -> bool:
    """Teams' older Word transcripts have the speaker on a line under the times."""
    is_srt = any("," in line for line in lines[:50] if TIMING.match(line))
    return not is_srt and all(len(cue.lines) > 1 and is_name_like(cue.lines[0]) for cue in cues)


def _labelled(cues: list[_Cue]) -> Iterator[SpeakerTurn]:
    openings = split_speakers([_plain(cue.lines[0]) for cue in cues])
    known = {speaker for speaker, _ in openings} - {""}
    for cue, (speaker, words) in zip(cues, openings, strict=True):
        yield SpeakerTurn(speaker, words, cue.start, cue.end)
        for line in map(_plain, cue.lines[1:]):
            label, _, rest = line.removeprefix("- ").partition(": ")
            if rest and (name := speaker_name(label)) and (name in known or _is_full_name(label)):
                speaker, line = name, rest
            yield SpeakerTurn(speaker, line, cue.start, cue.end)


def _is_full_name(label: str) -> bool:
    return " " in label and is_name_like(label)


def _plain(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub("", text)).strip()


def read_zoom_captions(lines: Sequence[str]) -> Transcript:
    """Turns are timed from the first caption."""
    document = Transcript()
    turns = []
    speaker, start = "", None
    for line in lines:
        if header := ZOOM_HEADER.fullmatch(line):
            if document.first_clock is None:
                document.first_clock = seconds(header[2])
            speaker = speaker_name(header[1])
            start = max(0, clock_difference(seconds(header[2]), document.first_clock))
        else:
            turns.append(SpeakerTurn(speaker, line, start))
    document.turns = list(merged(turns))
    document.length = start
    return document


def clock_difference(later: int, earlier: int) -> int:
    """The shorter way round the clock, since a meeting may run past midnight."""
    return (later - earlier + DAY_SECONDS // 2) % DAY_SECONDS - DAY_SECONDS // 2
