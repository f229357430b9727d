"""Python's tracebacks, alone and as unittest reports them."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from contextos_vault.code.failures.failure import Failure

CHAINED = ("The above exception was the direct", "During handling of the above")
_FRAME = re.compile(r'\s*File "(.+)", line ([0-9]+)')
_GROUPED = re.compile(r"^\s*[|+] ?")  # an exception group's margin
_UNITTEST = re.compile(r"(?:FAIL|ERROR): (\S+ \(.*)")
# What follows an exception's message and is no part of it.
_RULE = re.compile(
    r"\s*[-+=]{10}|[-+]*-{5,} [0-9]+ -|Traceback \(|Exception Group Traceback|\s*File \""
)
_LOGGED = re.compile(
    r"\[?(?:[0-9]{4}-[0-9]{2}|[0-9]{2}:[0-9]{2}:|DEBUG|INFO|WARN|ERROR|make\b|npm )"
)
_MESSAGE_LINES = 40


def failures(lines: Sequence[str]) -> list[Failure]:
    """Where no test is named, the last one ended the program, and the others were only logged."""
    found = list(in_order(lines))
    return [one for one in found if one.title] or found[::-1]


def in_order(lines: Sequence[str]) -> Iterator[Failure]:
    if not any('File "' in line for line in lines):
        return
    lines = [_GROUPED.sub("", line) for line in lines]
    title, is_chained = "", False
    frames: list[str] = []
    last: Failure | None = None
    for number, line in enumerate(lines):
        if frame := _FRAME.match(line):
            frames.insert(0, f"{frame[1]}:{frame[2]}")
        elif named := _UNITTEST.match(line):
            title = named[1]
        elif line.startswith(CHAINED):
            is_chained = True
        elif frames and line[:1].strip():
            following = lines[number + 1 : number + _MESSAGE_LINES]
            rest = takewhile(lambda x: x.strip() and not _RULE.match(x), following)
            rest = rest if line.endswith(":") else takewhile(lambda x: not _LOGGED.match(x), rest)
            message = [line, *rest]
            new = Failure(title, message, frames)
            if last and is_chained:
                new.title = last.title
                new.cause = last.cause or last.message[0]
                new.cause_frames = last.cause_frames or last.frames
            elif last:
                yield last
            last, title, frames, is_chained = new, "", [], False
    if last:
        yield last
