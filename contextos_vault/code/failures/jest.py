"""Jest."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from contextos_vault.code.failures.failure import Failure, script_frames, sections

_TEST = re.compile(r"\s{0,4}● (.+)")
_END = re.compile(r"(?:PASS|FAIL) |Test Suites:|Summary of all| (?:PASS|FAIL) ")
_CODE = re.compile(r"\s*>?\s*[0-9]* \|")
_STACK = re.compile(r"\s+at ")
_SYNTAX = re.compile(r"\s*(SyntaxError: )(.+\.\w+): (.* \(([0-9]+):[0-9]+\))")
_HEAD_OF_SOURCE = re.compile(r"\s*(\S+\.\w{1,4}:[0-9]+)(?::[0-9]+ - (.*))?$")
_NOISE = re.compile(r"\s*(?:$|[-+] (?:Expected|Received)\s+[-+] [0-9]|@@ )")


def failures(lines: Sequence[str]) -> Iterator[Failure]:
    seen = set()  # with many suites, Jest says it all twice
    for title, section in sections(lines, _TEST):
        body = list(takewhile(lambda line: not _END.match(line), section))
        failure = _failure(title[1], body)
        if (
            title[1] != "Console"
            and not title[1].endswith("Warning:")
            and repr(failure) not in seen
        ):
            seen.add(repr(failure))
            yield failure


def _failure(title: str, body: list[str]) -> Failure:
    # Its advice on a syntax error fills a screen before the error itself.
    details = next((n + 1 for n, line in enumerate(body) if line.strip() == "Details:"), 0)
    if syntax := next(filter(None, map(_SYNTAX.match, body)), None):
        return Failure(title, [syntax[1] + syntax[3]], [f"{syntax[2]}:{syntax[4]}"])
    told = takewhile(lambda line: not (_CODE.match(line) or _STACK.match(line)), body[details:])
    message = [line.strip() for line in told if not _NOISE.match(line)]
    places = [match[1] for match in map(_HEAD_OF_SOURCE.match, message) if match]
    frames = script_frames(filter(_STACK.match, body))
    return Failure(title, message[::-1] if details else message, [*places, *frames])
