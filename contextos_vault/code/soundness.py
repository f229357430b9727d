"""Whether a change breaks a file's syntax."""

import warnings

from contextos_vault.code.codebase import parse
from contextos_vault.code.syntax import language_of


def new_fault(path: str, before: str, after: str) -> str:
    """Empty if there is none. Python itself judges a file that it could compile before."""
    if language_of(path) == "python" and not _python_fault(before):
        return _python_fault(after)
    return "it does not parse" * (parse(path, after).errors > parse(path, before).errors)


def _python_fault(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (RecursionError, MemoryError, ValueError):
        return "it is nested too deeply"
    return ""
