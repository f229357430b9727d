"""pytest, with any style of traceback."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from contextos_vault.code.failures import tracebacks
from contextos_vault.code.failures.failure import Failure, sections

_PART = re.compile(r"=+ (.+?) =+$")
_TEST = re.compile(r"_+ (?!_ )(\S.*?) _+$")
_CAPTURED = re.compile(r"-+ (?:Captured|generated|coverage)")
_FRAME = re.compile(r"(?:file )?([^\s>E].{0,300}?\.py|E\S{0,300}\.py)(?::|, line )([0-9]+)(?::|$)")
_QUOTED_FRAME = re.compile(r'E\s+File "(.+)", line ([0-9]+)')
_SUMMED = re.compile(r"(?:FAILED|ERROR) (\S+\.py\S*.*?)(?: - (.*))?$")
_ONE_LINE = re.compile(r"(\S.{0,300}?\.py:[0-9]+): (.+)")
_NOISE = re.compile(
    r"\s*(?:$|\^+$|\?|Use -v|Full diff:|Omitting [0-9]+ identical|\.\.\.Full output truncated)"
)


def failures(lines: Sequence[str]) -> Iterator[Failure]:
    found, summed = [], []
    for title, part in sections(lines, _PART):
        if title[1] in ("FAILURES", "ERRORS"):
            tests = [_failure(name[1], body) for name, body in sections(part, _TEST)]
            found += tests or [Failure("", [m[2]], [m[1]]) for m in map(_ONE_LINE.match, part) if m]
        elif title[1] == "short test summary info":
            summed += [Failure(m[1], [m[2] or ""]) for m in map(_SUMMED.match, part) if m]
    if not found and any(line.startswith("E   ") for line in lines[-40:]):  # as in a conftest.py
        found = [_failure("", lines[-200:])] if not summed else []
    yield from found or summed


def _failure(title: str, section: Sequence[str]) -> Failure:
    lines = list(takewhile(lambda line: not _CAPTURED.match(line), section))
    if not any(line.startswith("E ") for line in lines):
        native = tracebacks.failures(lines)
        said = [line.strip() for line in lines if line.strip()]
        failure = native[0] if native else Failure(message=said[-8:], frames=_frames(lines))
        failure.title = title
        return failure
    links = [n for n, line in enumerate(lines) if line.startswith(tracebacks.CHAINED)]
    first, last = (lines[: links[0]], lines[links[-1] :]) if links else ([], lines)
    source = [f"> {line[1:].strip()}" for line in last if line.startswith(">  ")][-1:]
    message = _message(last)
    return Failure(
        title,
        [*message[:1], *source, *message[1:]],
        _frames(last),
        "".join(_message(first)[:1]),
        _frames(first),
    )


def _message(lines: Sequence[str]) -> list[str]:
    said = [
        line[1:].strip() for line in lines if line.startswith("E ") and not _NOISE.match(line[1:])
    ]
    is_syntax_error = said and said[0].startswith('File "')  # which says what is wrong last
    return said[:0:-1] if is_syntax_error else said


def _frames(lines: Sequence[str]) -> list[str]:
    matches = (_QUOTED_FRAME.match(line) or _FRAME.match(line) for line in reversed(lines))
    return [f"{match[1]}:{match[2]}" for match in matches if match]
