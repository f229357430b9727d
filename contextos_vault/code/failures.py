"""Find the failures in a command's log.

There is one parser for each of pytest, Jest, TAP and Node's test runner, one for Python's
tracebacks, and one for compilers' errors and uncaught JavaScript errors.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

_MAX_LINE_LENGTH = 2000  # characters of a line that are read
_MAX_MESSAGE_LINES = 40  # between an error and its stack, or after a traceback
_TEST_RUNNER_LINE = re.compile(
    r"\s*(?:not )?ok [0-9]|Tests: |✖ failing tests|.{0,200} (?:passed|failed|errors?) in [0-9.]+s"
)

_PYTHON_FRAME = re.compile(r'\s*File "(.+)", line ([0-9]+)')
_CHAINED = ("The above exception was the direct", "During handling of the above")
_EXCEPTION_GROUP_MARGIN = re.compile(r"^\s*[|+] ?")
_UNITTEST_TITLE = re.compile(r"(?:FAIL|ERROR): (\S+ \(.*)")
_AFTER_EXCEPTION = re.compile(
    r"\s*[-+=]{10}|[-+]*-{5,} [0-9]+ -|Traceback \(|Exception Group Traceback|\s*File \""
)
_LOG_RECORD = re.compile(
    r"\[?(?:[0-9]{4}-[0-9]{2}|[0-9]{2}:[0-9]{2}:|DEBUG|INFO|WARN|ERROR|make\b|npm )"
)

_PYTEST_SECTION = re.compile(r"=+ (.+?) =+$")
_PYTEST_TITLE = re.compile(r"_+ (?!_ )(\S.*?) _+$")
_PYTEST_CAPTURED = re.compile(r"-+ (?:Captured|generated|coverage)")
_PYTEST_FRAME = re.compile(
    r"(?:file )?([^\s>E].{0,300}?\.py|E\S{0,300}\.py)(?::|, line )([0-9]+)(?::|$)"
)
_PYTEST_QUOTED_FRAME = re.compile(r'E\s+File "(.+)", line ([0-9]+)')
_PYTEST_SUMMARY = re.compile(r"(?:FAILED|ERROR) (\S+\.py\S*.*?)(?: - (.*))?$")
_PYTEST_ONE_LINE = re.compile(r"(\S.{0,300}?\.py:[0-9]+): (.+)")
_PYTEST_NOISE = re.compile(
    r"\s*(?:$|\^+$|\?|Use -v|Full diff:|Omitting [0-9]+ identical|\.\.\.Full output truncated)"
)

_JS_STACK_LINE = re.compile(r"\s+at ")
_JS_FRAME = re.compile(
    r"^(?:(?=.*\)$).{0,200}? \(|\s*(?:at (?:async )?|location: |at: )?'?)"
    r"((?:file://|node:|[A-Za-z]:)?[^:'\n]{1,400}\.\w{1,4}:[0-9]+):[0-9]+\)?'?$"
)
_JS_ERROR = re.compile(r"(?:Uncaught )?\w*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)")
_JS_THROW_SITE = re.compile(r"(?:file://)?(\S.{0,300}\.[cm]?[jt]sx?:[0-9]+)$")

_DIAGNOSTIC = re.compile(
    r"(?P<path>\S.{0,300}?)(?:\((?P<row>[0-9]+),[0-9]+\):|:(?P<line>[0-9]+)(?::[0-9]+)?(?::| -))"
    r" (?:fatal )?(?P<message>error\b.*)"
)
_TSC_ERROR = re.compile(r"[^\s\"']{1,300}[(:][0-9,:)]+ (?:- )?error TS")
_TSC_ERROR_WITHOUT_FILE = re.compile(r"error TS[0-9]+: ")

_JEST_TITLE = re.compile(r"\s{0,4}● (.+)")
_JEST_END = re.compile(r"(?:PASS|FAIL) |Test Suites:|Summary of all| (?:PASS|FAIL) ")
_JEST_CODE_LINE = re.compile(r"\s*>?\s*[0-9]* \|")
_JEST_SYNTAX_ERROR = re.compile(r"\s*(SyntaxError: )(.+\.\w+): (.* \(([0-9]+):[0-9]+\))")
_JEST_LOCATION = re.compile(r"\s*(\S+\.\w{1,4}:[0-9]+)(?::[0-9]+ - (.*))?$")
_JEST_NOISE = re.compile(r"\s*(?:$|[-+] (?:Expected|Received)\s+[-+] [0-9]|@@ )")

_TAP_RESULT = re.compile(r"\s*(not )?ok [0-9]+\b(?: -)? ?(.*)")
_TAP_EXPECTED_TO_FAIL = re.compile(r"# (?:TODO|SKIP)", re.I)
_TAP_KEY = re.compile(r"(\w+):\s*(.*)")
_TAP_COMPARISON_KEYS = ("operator", "expected", "actual", "wanted", "found")

_NODE_TITLE = re.compile(r"\s*✖ (.+) \([0-9.]+ms\)$")
_NODE_SUMMARY = "✖ failing tests:"  # below it each is repeated, without its suite


@dataclass(slots=True)  # a log can have hundreds of thousands
class LogFailure:
    """Holds one failed test or one error, as a log reports it."""

    title: str = ""  # the test's name, if there is one
    message: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)  # as path:line, innermost first
    cause: str = ""  # the exception that this one was raised from
    cause_frames: list[str] = field(default_factory=list)


def failures_in(lines: Sequence[str]) -> list[LogFailure]:
    """Return the failures in a log, those of tests first.

    If a test runner reports failures, most other errors in its output are ignored, since passing
    tests may log errors too.
    """
    lines = [line[:_MAX_LINE_LENGTH].rstrip() for line in lines]
    tests = [*_parse_pytest(lines), *_parse_jest(lines), *_parse_tap(lines), *_parse_node(lines)]
    if tests:
        backwards = reversed(range(len(lines)))
        end = next((n for n in backwards if _TEST_RUNNER_LINE.match(lines[n])), len(lines))
        tests += [failure for failure in _parse_python(lines[:end]) if failure.title]
        lines = [*filter(_TSC_ERROR.match, lines[:end]), *lines[end:]]
    return [*tests, *_parse_python(lines), *_parse_errors(lines)]


def _sections(
    lines: Sequence[str], opening: re.Pattern[str]
) -> Iterator[tuple[re.Match[str], Sequence[str]]]:
    """Yield the match of each opening line, with the lines up to the next."""
    openings = {index: match for index, line in enumerate(lines) if (match := opening.match(line))}
    ends = [*openings, len(lines)][1:]
    for (start, match), end in zip(openings.items(), ends, strict=True):
        yield match, lines[start + 1 : end]


def _matches(pattern: re.Pattern[str], lines: Iterable[str]) -> list[re.Match[str]]:
    """Return the match of each line that starts with the pattern."""
    return [match for line in lines if (match := pattern.match(line))]


def _lines_before(pattern: re.Pattern[str], lines: Iterable[str]) -> list[str]:
    """Return the lines up to the first that starts with the pattern."""
    return list(takewhile(lambda line: not pattern.match(line), lines))


def _parse_python(lines: Sequence[str]) -> list[LogFailure]:
    """Return unittest's failures or, if there are none, all tracebacks from last to first.

    The last traceback is the one that ended the program. The others were only logged.
    """
    failures = _tracebacks(lines)
    return [failure for failure in failures if failure.title] or failures[::-1]


def _tracebacks(lines: Sequence[str]) -> list[LogFailure]:
    """Return Python's tracebacks in order. A chain of exceptions is one failure with a cause."""
    if not any('File "' in line for line in lines):
        return []
    lines = [_EXCEPTION_GROUP_MARGIN.sub("", line) for line in lines]
    failures: list[LogFailure] = []
    current = LogFailure()
    is_chained = False
    for index, line in enumerate(lines):
        if frame := _PYTHON_FRAME.match(line):
            current.frames.insert(0, f"{frame[1]}:{frame[2]}")
        elif title := _UNITTEST_TITLE.match(line):
            current.title = title[1]
        elif line.startswith(_CHAINED):
            is_chained = True
        elif current.frames and line[:1].strip():  # the first line at the margin is the exception
            current.message = _exception_message(lines[index : index + _MAX_MESSAGE_LINES])
            if failures and is_chained:
                cause = failures.pop()
                current.title = cause.title
                current.cause = cause.cause or cause.message[0]
                current.cause_frames = cause.cause_frames or cause.frames
            failures.append(current)
            current = LogFailure()
            is_chained = False
    return failures


def _exception_message(lines: Sequence[str]) -> list[str]:
    """Return the first line, and those after it that continue the exception's message."""
    rest = _lines_before(_AFTER_EXCEPTION, takewhile(str.strip, lines[1:]))
    if not lines[0].endswith(":"):  # a message that ends so may go on to quote a log
        rest = _lines_before(_LOG_RECORD, rest)
    return [lines[0], *rest]


def _parse_pytest(lines: Sequence[str]) -> list[LogFailure]:
    """Return pytest's failures, with any style of traceback, or else from its short summary."""
    detailed: list[LogFailure] = []
    summarised = []
    for heading, section in _sections(lines, _PYTEST_SECTION):
        if heading[1] in ("FAILURES", "ERRORS"):
            tests = _sections(section, _PYTEST_TITLE)
            detailed += [_pytest_failure(title[1], body) for title, body in tests] or [
                LogFailure("", [match[2]], [match[1]])
                for match in _matches(_PYTEST_ONE_LINE, section)
            ]
        elif heading[1] == "short test summary info":
            for match in _matches(_PYTEST_SUMMARY, section):
                summarised.append(LogFailure(match[1], [match[2] or ""]))
    if detailed or summarised:
        return detailed or summarised
    if any(line.startswith("E   ") for line in lines[-40:]):  # as for an error in a conftest.py
        return [_pytest_failure("", lines[-200:])]
    return []


def _pytest_failure(title: str, section: Sequence[str]) -> LogFailure:
    """Parse pytest's report on one test, in which `E` marks the error and `>` the failing line."""
    lines = _lines_before(_PYTEST_CAPTURED, section)
    if not any(line.startswith("E ") for line in lines):
        if native := _parse_python(lines):  # --tb=native
            native[0].title = title
            return native[0]
        last_lines = [line.strip() for line in lines if line.strip()][-8:]
        return LogFailure(title, last_lines, _pytest_frames(lines))
    links = [index for index, line in enumerate(lines) if line.startswith(_CHAINED)]
    cause = lines[: links[0]] if links else []
    final = lines[links[-1] :] if links else lines
    failing_line = [f"> {line[1:].strip()}" for line in final if line.startswith(">  ")][-1:]
    message = _pytest_message(final)
    return LogFailure(
        title=title,
        message=[*message[:1], *failing_line, *message[1:]],
        frames=_pytest_frames(final),
        cause="".join(_pytest_message(cause)[:1]),
        cause_frames=_pytest_frames(cause),
    )


def _pytest_message(lines: Sequence[str]) -> list[str]:
    """Return the text of the `E` lines, the one that says what is wrong first."""
    marked = (line[1:] for line in lines if line.startswith("E "))
    message = [line.strip() for line in marked if not _PYTEST_NOISE.match(line)]
    if message and message[0].startswith('File "'):  # a syntax error, which is named last
        return list(reversed(message[1:]))
    return message


def _pytest_frames(lines: Sequence[str]) -> list[str]:
    matches = (
        _PYTEST_QUOTED_FRAME.match(line) or _PYTEST_FRAME.match(line) for line in reversed(lines)
    )
    return [f"{match[1]}:{match[2]}" for match in matches if match]


def _parse_errors(lines: Sequence[str]) -> list[LogFailure]:
    """Return the errors of tsc and others that print `place: error`, then uncaught Node errors.

    Of the latter, the last comes first, since it ended the program.
    """
    diagnostics, uncaught = [], []
    for index, line in enumerate(lines):
        if "rror" not in line and "xception" not in line:
            continue
        following = lines[index + 1 : index + _MAX_MESSAGE_LINES]
        if match := _DIAGNOSTIC.match(line):
            reasons = takewhile(lambda text: text.startswith("  "), following)
            # The deepest reason is printed last, and says the most.
            message = [match["message"], *reversed([reason.strip() for reason in reasons])]
            location = f"{match['path']}:{match['row'] or match['line']}"
            diagnostics.append(LogFailure("", message, [location]))
        elif _TSC_ERROR_WITHOUT_FILE.match(line):
            diagnostics.append(LogFailure("", [line]))
        elif _JS_ERROR.match(line) and any(map(_is_node_frame, following)):
            uncaught.append(_uncaught_error(lines[max(index - 6, 0) : index], line, following))
    return [*diagnostics, *reversed(uncaught)]


def _uncaught_error(before: Sequence[str], error: str, after: Sequence[str]) -> LogFailure:
    """Parse an error that ended Node, which prints where it was thrown above it."""
    details = list(takewhile(lambda line: not _is_node_frame(line), after))
    stack = (line.removesuffix(" {") for line in takewhile(_is_node_frame, after[len(details) :]))
    throw_sites = [match[1] for match in _matches(_JS_THROW_SITE, before)]
    message = [error, *(line.strip() for line in details if line.strip())]
    return LogFailure("", message, [*throw_sites, *_js_frames(stack)])


def _is_node_frame(line: str) -> bool:
    return line.startswith("    at ")


def _js_frames(stack: Iterable[str]) -> list[str]:
    """Return the `path:line` of each line of a JavaScript stack that has one."""
    return [match[1].removeprefix("file://").strip() for match in _matches(_JS_FRAME, stack)]


def _parse_jest(lines: Sequence[str]) -> list[LogFailure]:
    """Return Jest's failures, each once. With many suites, Jest prints them all twice."""
    failures: dict[str, LogFailure] = {}
    for title, section in _sections(lines, _JEST_TITLE):
        if title[1] != "Console" and not title[1].endswith("Warning:"):
            failure = _jest_failure(title[1], _lines_before(_JEST_END, section))
            failures.setdefault(repr(failure), failure)
    return list(failures.values())


def _jest_failure(title: str, body: list[str]) -> LogFailure:
    if syntax_errors := _matches(_JEST_SYNTAX_ERROR, body):
        kind, path, problem, row = syntax_errors[0].groups()
        return LogFailure(title, [kind + problem], [f"{path}:{row}"])
    # For a file that it cannot parse, Jest prints a screen of advice, and the error comes last.
    start = next((index + 1 for index, line in enumerate(body) if line.strip() == "Details:"), 0)
    prose = _lines_before(_JEST_CODE_LINE, _lines_before(_JS_STACK_LINE, body[start:]))
    message = [line.strip() for line in prose if not _JEST_NOISE.match(line)]
    locations = [match[1] for match in _matches(_JEST_LOCATION, message)]
    frames = _js_frames(filter(_JS_STACK_LINE.match, body))
    return LogFailure(title, message[::-1] if start else message, [*locations, *frames])


def _parse_tap(lines: Sequence[str]) -> Iterator[LogFailure]:
    """Yield the failures in TAP, as Node's test runner and tape print it."""
    comments = [line[2:] for line in lines if line.startswith("# ")]
    for result, section in _sections(lines, _TAP_RESULT):
        has_failed, title = result.groups()
        if not has_failed or _TAP_EXPECTED_TO_FAIL.search(title):
            continue
        fields = _tap_fields(section)
        if "subtestsFailed" in "".join(fields.get("failureType", ())):
            continue
        # A test file that crashed has its error in comments, and only an exit code here.
        if "exitCode" in fields and (crashes := _parse_errors(comments)):
            yield from crashes
            continue
        stack = (line for key in ("stack", "at", "location") for line in fields.get(key, ()))
        comments_below = takewhile(lambda line: line.startswith("#"), section[:8])
        message = _tap_message(fields) or [line[1:].strip() for line in comments_below]
        yield LogFailure(title, message, _js_frames(stack))


def _tap_fields(section: Sequence[str]) -> dict[str, list[str]]:
    """Return the lines under each key of the `---` block that follows a result.

    tape's block is not always YAML, so it is read by its indentation alone.
    """
    if not section or section[0].strip() != "---":
        return {}
    margin = len(section[0]) - len("---")
    block = takewhile(lambda line: line[margin:] != "...", section[1:])
    fields: dict[str, list[str]] = {}
    values: list[str] = []
    for line in textwrap.dedent("\n".join(block)).split("\n"):
        if key := _TAP_KEY.match(line):
            values = fields[key[1]] = [] if key[2] in ("", "|-", "|", ">-") else [key[2]]
        elif line.strip():
            values.append(line.strip())
    return fields


def _tap_message(fields: dict[str, list[str]]) -> list[str]:
    """Return a failure's own message, and then the values that were compared."""
    message = []
    for key in ("error", "message"):
        lines = fields.get(key, [])
        message += [lines[0].strip("'\"")] if len(lines) == 1 else lines
    if len(fields.get("error", ())) <= 1:  # a longer one is Node's, and shows both values itself
        message += [
            f"{key}: {' '.join(fields[key])}" for key in _TAP_COMPARISON_KEYS if fields.get(key)
        ]
    return message


def _parse_node(lines: Sequence[str]) -> Iterator[LogFailure]:
    """Yield the failures that Node's test runner prints with its `spec` reporter."""
    if _NODE_SUMMARY not in lines:
        return
    start = lines.index(_NODE_SUMMARY)
    crashes = _parse_errors(lines[:start])
    for title, section in _sections(lines[start:], _NODE_TITLE):
        body = list(takewhile(lambda line: line[:1] in ("", " "), section))
        message = [line.strip() for line in _lines_before(_JS_STACK_LINE, body)]
        if "'test failed'" in message and crashes:  # a whole file, whose error stands above
            yield crashes.pop()
        else:
            stack = (line.removesuffix(" {") for line in body if _JS_STACK_LINE.match(line))
            yield LogFailure(title[1], message, _js_frames(stack))
