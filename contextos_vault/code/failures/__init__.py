"""Readers of logs, one for each tool."""

import re
from collections.abc import Sequence

from contextos_vault.code.failures import compilers, jest, node, pytest, tap, tracebacks
from contextos_vault.code.failures.failure import Failure

_LONGEST = 2000  # characters of a line that are read
_OF_A_RUNNER = re.compile(
    r"\s*(?:not )?ok [0-9]|Tests: |✖ failing tests|.{0,200} (?:passed|failed|errors?) in [0-9.]+s"
)
_TYPE_ERROR = re.compile(r"[^\s\"']{1,300}[(:][0-9,:)]+ (?:- )?error TS")


def failures_in(lines: Sequence[str]) -> list[Failure]:
    """While a test runner speaks, only reports count: passing tests may log errors too."""
    lines = [line[:_LONGEST].rstrip() for line in lines]
    reported = [one for runner in (pytest, jest, tap, node) for one in runner.failures(lines)]
    if reported:
        ends = (n for n in reversed(range(len(lines))) if _OF_A_RUNNER.match(lines[n]))
        end = next(ends, len(lines))
        reported += [one for one in tracebacks.failures(lines[:end]) if one.title]
        lines = [*filter(_TYPE_ERROR.match, lines[:end]), *lines[end:]]
    return [*reported, *tracebacks.failures(lines), *compilers.failures(lines)]
