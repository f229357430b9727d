"""Node's test runner, with its `spec` reporter."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from contextos_vault.code.failures import compilers
from contextos_vault.code.failures.failure import Failure, script_frames, sections

_TEST = re.compile(r"\s*✖ (.+) \([0-9.]+ms\)$")
_SUMMARY = "✖ failing tests:"  # it says them all again, and without their suites
_STACK = re.compile(r"\s+at ")


def failures(lines: Sequence[str]) -> Iterator[Failure]:
    start = lines.index(_SUMMARY) if _SUMMARY in lines else len(lines)
    crashes = list(compilers.failures(lines[:start])) if start < len(lines) else []
    for title, section in sections(lines[start:], _TEST):
        body = list(takewhile(lambda line: line[:1] in ("", " "), section))
        told = [line.strip() for line in takewhile(lambda x: not _STACK.match(x), body)]
        stack = (line.removesuffix(" {") for line in body if _STACK.match(line))
        if "'test failed'" in told and crashes:  # a whole file, whose error stands above
            yield crashes.pop()
        else:
            yield Failure(title[1], told, script_frames(stack))
