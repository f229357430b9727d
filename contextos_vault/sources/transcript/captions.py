"""Parse captions: WebVTT, SRT, older Teams transcripts, and those that Zoom saves."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from contextos_vault.sources.transcript.speakers import is_name_like, speaker_name, split_speakers
from contextos_vault.sources.transcript.turns import (
    SpeakerTurn,
    Transcript,
    clock_seconds,
    merge_turns,
)

DAY_SECONDS = 86_400
ZOOM_HEADER = re.compile(r"\[(.{0,100})\] +([0-2]?[0-9]:[0-5][0-9]:[0-5][0-9])")

_TIME = r"((?:[0-9]{1,3}:)?[0-9]{1,2}:[0-9]{1,2})(?:[.,]([0-9]{1,9}))?"
TIMING = re.compile(rf"{_TIME}\s*(?:--?|[–—])>\s*{_TIME}(?:\s|$)")
_ROUGH_TIMING = re.compile(r"\S{0,12}:\S{1,20}\s*(?:--?|[–—])>|[0-9]+:[0-9:]+[.,][0-9]+ -+$")
_NOT_SPEECH = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,80})?(?:\s([^<>]{0,200}))?>")
_TAG = re.compile(
    r"</?(?:[vcibu]|lang|ruby|rt|font)(?:[\s.][^<>]{0,200})?>|<[0-9:.]{5,14}>|\{\\an[0-9]\}", re.I
)
_ENTITY = re.compile(r"&#?\w{1,10};")


@dataclass(frozen=True)
class _Cue:
    """Holds the lines of one caption, and its times in seconds."""

    start: float
    end: float
    lines: list[str]


def parse_captions(lines: Sequence[str]) -> Transcript:
    """Parse timed cues. Speakers come from voice tags, name lines or "Name:" labels."""
    transcript = Transcript()
    cues = [cue for cue in _cues(lines, transcript) if cue.lines]
    if any(_VOICE.search(line) for cue in cues for line in cue.lines):
        turns = _turns_by_voice_tag(cues)
    elif not lines[0].startswith("WEBVTT") and _has_name_lines(cues, lines):
        turns = (
            SpeakerTurn(speaker_name(cue.lines[0]), " ".join(cue.lines[1:]), cue.start, cue.end)
            for cue in cues
        )
    else:
        turns = _turns_by_label(cues)
    transcript.turns = list(merge_turns(turns, unlabelled_too=True))
    return transcript


def parse_zoom_captions(lines: Sequence[str]) -> Transcript:
    """Parse Zoom's saved captions, which give the time of day. Turns count from the first."""
    transcript = Transcript()
    turns = []
    speaker = ""
    start = None
    for line in lines:
        if header := ZOOM_HEADER.fullmatch(line):
            if transcript.first_clock is None:
                transcript.first_clock = clock_seconds(header[2])
            speaker = speaker_name(header[1])
            start = max(0, clock_difference(clock_seconds(header[2]), transcript.first_clock))
        else:
            turns.append(SpeakerTurn(speaker, line, start))
    transcript.turns = list(merge_turns(turns))
    transcript.length = start
    return transcript


def clock_difference(later: int, earlier: int) -> int:
    """Return the seconds between two times of day, the shorter way round the clock.

    A meeting may run past midnight.
    """
    return (later - earlier + DAY_SECONDS // 2) % DAY_SECONDS - DAY_SECONDS // 2


def _cues(lines: Sequence[str], transcript: Transcript) -> Iterator[_Cue]:
    """Yield each cue, found by its timing line since editors add and drop blank lines."""
    starts = [number for number, line in enumerate(lines) if _ROUGH_TIMING.match(line)]
    opening = ["", *lines[: starts[0] if starts else None]]
    identifier = _pop_identifier(opening, "0")
    if any(list(_spoken_lines(opening, 0, transcript))):
        transcript.warnings.append("the text before its first cue was left out")
    for at, until in zip(starts, [*starts[1:], len(lines)], strict=False):
        body = list(lines[at + 1 : until])
        cut_short = body[-2:-1] == [""] and body[-1].isdecimal() and any(body[:-1])
        if until < len(lines) or cut_short:
            identifier = _pop_identifier(body, identifier)
        if timing := TIMING.match(lines[at]):
            speech = list(_spoken_lines(body, at + 2, transcript))
            yield _Cue(
                _cue_seconds(timing[1], timing[2]), _cue_seconds(timing[3], timing[4]), speech
            )
        else:
            transcript.skipped.append(f"line {at + 1}: the cue's times could not be read")


def _pop_identifier(body: list[str], previous: str) -> str:
    """Remove the next cue's number or id from the end of `body`. A spoken number stays."""
    alone = len(body) > 1 and bool(body[-1]) and not body[-2]
    while body and not body[-1]:
        body.pop()
    is_next_number = (
        previous.isdecimal() and len(previous) < 10 and body[-1:] == [str(int(previous) + 1)]
    )
    return body.pop() if alone or is_next_number else ""


def _spoken_lines(body: list[str], line: int, transcript: Transcript) -> Iterator[str]:
    """Yield the spoken lines of a cue's body, which starts on `line`. Report broken cues."""
    is_first = True
    for filled, group in groupby(body, key=bool):
        block = list(group)
        follows_gap = not is_first
        if filled and follows_gap and _is_broken_cue(block):
            transcript.skipped.append(f"line {line}: the cue's times could not be read")
        elif filled and not (follows_gap and _NOT_SPEECH.match(block[0])):
            yield from block
        is_first = False
        line += len(block)


def _is_broken_cue(block: list[str]) -> bool:
    """Return whether a block of lines looks like a cue whose timing line is damaged."""
    if _NOT_SPEECH.match(block[0]):
        return False
    numbered = block[0].isdecimal() and len(block) > 1
    return numbered or any("-->" in line or re.match("[0-9]+:[0-9]+:", line) for line in block[:2])


def _cue_seconds(clock: str, fraction: str | None) -> float:
    """Return a cue's time in seconds. Teams does not pad, so `.90` is 90 milliseconds."""
    return float(f"{clock_seconds(clock)}.{fraction or '':0>3}")


def _turns_by_voice_tag(cues: list[_Cue]) -> Iterator[SpeakerTurn]:
    for cue in cues:
        parts = ["", *_VOICE.split(" ".join(cue.lines))]
        for label, words in zip(parts[::2], parts[1::2], strict=True):
            yield SpeakerTurn(
                speaker_name(_without_tags(label or "")), _without_tags(words), cue.start, cue.end
            )


def _has_name_lines(cues: list[_Cue], lines: Sequence[str]) -> bool:
    """Return whether each cue's first line is its speaker, as in older Teams transcripts."""
    is_srt = any("," in line for line in lines[:50] if TIMING.match(line))
    return not is_srt and all(len(cue.lines) > 1 and is_name_like(cue.lines[0]) for cue in cues)


def _turns_by_label(cues: list[_Cue]) -> Iterator[SpeakerTurn]:
    """Yield a turn for each line of each cue, whose speaker is in a "Name:" label."""
    openings = split_speakers([_without_tags(cue.lines[0]) for cue in cues])
    known = {speaker for speaker, _ in openings} - {""}
    for cue, (speaker, words) in zip(cues, openings, strict=True):
        yield SpeakerTurn(speaker, words, cue.start, cue.end)
        for line in map(_without_tags, cue.lines[1:]):
            label, _, rest = line.removeprefix("- ").partition(": ")
            if rest and (name := speaker_name(label)) and (name in known or _is_full_name(label)):
                speaker, line = name, rest
            yield SpeakerTurn(speaker, line, cue.start, cue.end)


def _is_full_name(label: str) -> bool:
    return " " in label and is_name_like(label)


def _without_tags(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub("", text)).strip()
