"""Readers of logs, one for each tool."""

from collections.abc import Sequence

from contextos_vault.code.failures import compilers, jest, pytest, tap, tracebacks
from contextos_vault.code.failures.failure import Failure

_LONGEST = 2000  # characters of a line that are read


def failures_in(lines: Sequence[str]) -> list[Failure]:
    """A test runner's own report comes first: passing tests may log tracebacks too."""
    lines = [line[:_LONGEST].rstrip() for line in lines]
    reported = [*pytest.failures(lines), *jest.failures(lines), *tap.failures(lines)]
    return reported or [*tracebacks.failures(lines), *compilers.failures(lines)]
