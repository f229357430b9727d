"""tsc and others that print `place: error`, and the errors that end a Node program."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from contextos_vault.code.failures.failure import Failure, script_frames

_DIAGNOSTIC = re.compile(
    r"(?P<path>\S.{0,300}?)(?:\((?P<row>[0-9]+),[0-9]+\):|:(?P<line>[0-9]+)(?::[0-9]+)?(?::| -))"
    r" (?:fatal )?(?P<said>error\b.*)"
)
_PLACELESS = re.compile(r"error TS[0-9]+: ")
_THROWN = re.compile(r"(?:Uncaught )?\w*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)")
_SOURCE = re.compile(r"(?:file://)?(\S.{0,300}\.[cm]?[jt]sx?:[0-9]+)$")
_REACH = 40  # lines between an error and its stack


def failures(lines: Sequence[str]) -> Iterator[Failure]:
    thrown = []
    for number, line in enumerate(lines):
        if "rror" not in line and "xception" not in line:
            continue
        following = lines[number + 1 : number + _REACH]
        if found := _DIAGNOSTIC.match(line):
            # The deepest reason is the most telling, and comes last.
            reasons = [x.strip() for x in takewhile(lambda x: x.startswith("  "), following)]
            yield Failure(
                "",
                [found["said"], *reasons[::-1]],
                [f"{found['path']}:{found['row'] or found['line']}"],
            )
        elif _PLACELESS.match(line):
            yield Failure("", [line])
        elif _THROWN.match(line) and (
            stack := [n for n, x in enumerate(following) if x.startswith("    at ")]
        ):
            message = [line, *(x.strip() for x in following[: stack[0]] if x.strip())]
            frames = takewhile(lambda x: x.startswith("    at "), following[stack[0] :])
            source = [m[1] for m in map(_SOURCE.match, lines[max(number - 6, 0) : number]) if m]
            thrown.append(
                Failure(
                    "", message, [*source, *script_frames(x.removesuffix(" {") for x in frames)]
                )
            )
    yield from reversed(thrown)
