"""Readers of logs, one for each tool."""

import re
from collections.abc import Sequence

from contextos_vault.code.failures import compilers, jest, node, pytest, tap, tracebacks
from contextos_vault.code.failures.failure import Failure

_LONGEST = 2000  # characters of a line that are read
_OF_A_RUNNER = re.compile(
    r"\s*(?:not )?ok [0-9]|Tests: |ℹ duration|.{0,200} (?:passed|failed|errors?) in [0-9.]+s"
)


def failures_in(lines: Sequence[str]) -> list[Failure]:
    """While a test runner speaks, only its report counts: passing tests may log errors too."""
    lines = [line[:_LONGEST].rstrip() for line in lines]
    reported = [one for runner in (pytest, jest, tap) for one in runner.failures(lines)]
    end = next((n for n in reversed(range(len(lines))) if _OF_A_RUNNER.match(lines[n])), None)
    if listed := list(node.failures(lines)):
        reported, end = reported + listed, None
    if reported:
        type_errors = [line for line in lines[:end] if " error TS" in line]
        lines = type_errors + (lines[end:] if end is not None else [])
    return [*reported, *tracebacks.failures(lines), *compilers.failures(lines)]
