"""TAP, as node's test runner and tape print it."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import takewhile

from contextos_vault.code.failures import compilers
from contextos_vault.code.failures.failure import Failure, script_frames, sections

_RESULT = re.compile(r"\s*(not )?ok [0-9]+\b(?: -)? ?(.*)")
_EXPECTED_TO_FAIL = re.compile(r"# (?:TODO|SKIP)", re.I)
_KEY = re.compile(r"(\w+):\s*(.*)")
_TOLD = ("error", "message", "operator", "expected", "actual", "wanted", "found")


def failures(lines: Sequence[str]) -> Iterator[Failure]:
    comments = [line[2:] for line in lines if line.startswith("# ")]
    for result, section in sections(lines, _RESULT):
        if not result[1] or _EXPECTED_TO_FAIL.search(result[2]):
            continue
        fields = _fields(section)
        if "subtestsFailed" in "".join(fields.get("failureType", ())):
            continue
        # A test file that crashed has its error in comments, and only an exit code here.
        if "exitCode" in fields and (crashes := list(compilers.failures(comments))):
            yield from crashes
            continue
        places = (line for key in ("stack", "at", "location") for line in fields.get(key, ()))
        told = [line for key in _TOLD for line in _told(key, fields)]
        remarks = takewhile(lambda line: line.startswith("#"), section[:8])
        yield Failure(
            result[2], told or [line[1:].strip() for line in remarks], script_frames(places)
        )


def _fields(section: Sequence[str]) -> dict[str, list[str]]:
    """tape's block is not always YAML, so it is read by its indentation alone."""
    is_block = section and section[0].strip() == "---"
    margin = len(section[0]) - 3 if is_block else 0
    block = takewhile(lambda line: line[margin:] != "...", section[1:]) if is_block else ()
    fields: dict[str, list[str]] = {}
    values: list[str] = []
    for line in textwrap.dedent("\n".join(block)).split("\n"):
        if key := _KEY.match(line):
            values = fields[key[1]] = [key[2]] * (key[2] not in ("", "|-", "|", ">-"))
        elif line.strip():
            values.append(line.strip())
    return fields


def _told(key: str, fields: dict[str, list[str]]) -> list[str]:
    lines = fields.get(key, [])
    if key in ("error", "message"):
        return [lines[0].strip("'\""), *lines[1:]] if len(lines) == 1 else lines
    is_said = len(fields.get("error", ())) > 1  # node's own message has both values
    return [f"{key}: {' '.join(lines)}"] if lines and not is_said else []
