"""A run in at most 400 tokens."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from contextos_vault.code.failures.failure import Failure
from contextos_vault.hints import join_messages
from contextos_vault.markdown.text import counted
from contextos_vault.vault.tokens import count_tokens

MAX_TOKENS = 400
# From the fullest: lines of a message, characters of a line, and frames.
_DETAIL = ((12, 240, 5), (8, 200, 4), (5, 160, 3), (3, 140, 2), (2, 120, 2), (1, 110, 1))
_MAX_FAILURES = 14
_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|site-packages|dist-packages|lib/python[\d.]+)/|^node:|^<"
)
_TOTALS = re.compile(
    r"=* ?((?:[0-9]+ [a-z]+(?:, )?)+) in [0-9.]+s.*|(Tests: +[0-9].*)|([#ℹ] (?:pass|fail) +[0-9]+)"
    r"|(Found [0-9]+ errors?)\b.*|(Ran [0-9]+ tests?) in.*|((?:FAILED|OK) \(.*\))"
)
_TROUBLE = re.compile(
    r"\b(?:fatal|panic\w*|fail(?:ed|ure)?|errors?|err!|exception|denied|not found|abort\w*)\b|✖|✗",
    re.I,
)
_CHANGED = re.compile(r"[-+] |(?:Expected|Received|expected|actual)\b|At index|\{.*\} != ")


def totals(lines: Sequence[str]) -> str:
    """The tool's own count."""
    found = (match for line in lines[-60:] if (match := _TOTALS.fullmatch(line[:200].strip())))
    return ", ".join(" ".join(match[match.lastindex or 0].lstrip("#ℹ ").split()) for match in found)


def tidied(failures: Sequence[Failure], root: Path) -> list[Failure]:
    """Paths from the repository's top, and only its own frames, unless there is none."""

    def short(text: str) -> str:
        return text.replace(f"file://{root}/", "").replace(f"{root}/", "").replace(f"{root}\\", "")

    def own(frames: list[str]) -> list[str]:
        places = list(dict.fromkeys(short(frame).removeprefix("./") for frame in frames))
        return [p for p in places if not _FOREIGN.search(p.replace("\\", "/"))] or places[:1]

    return [
        replace(
            one,
            title=short(one.title),
            message=list(map(short, one.message)),
            frames=own(one.frames),
            cause_frames=own(one.cause_frames),
        )
        for one in failures
    ]


def receipt(head: str, foot: str, failures: Sequence[Failure]) -> str:
    """As many failures as can be, each as fully as then fits. Those that say the same are one."""
    groups: dict[object, list[Failure]] = {}
    for one in failures:
        groups.setdefault((*one.message[:1], *one.frames[:1]) or one.title, []).append(one)
    for count in range(min(len(groups), _MAX_FAILURES), 0, -1):
        shown = list(groups.values())[:count]
        more = len(failures) - sum(map(len, shown))
        rest = [f"And {counted(more, 'more failure')}."] * bool(more)
        # The first keeps its detail longest, since it is often the cause of the others.
        for first, others in zip((_DETAIL[0], *_DETAIL[:4], _DETAIL[3]), _DETAIL, strict=True):
            lines = [
                x for n, group in enumerate(shown) for x in _lines(group, *(others if n else first))
            ]
            if count_tokens(text := join_messages("\n", [head, *lines, *rest, foot])) <= MAX_TOKENS:
                return text
    return of_lines(
        head, foot, [line for one in failures[:1] for line in _lines([one], *_DETAIL[-1])]
    )


def last_word(lines: Sequence[str], failures: Sequence[Failure]) -> str:
    """A log's last line, if it tells of trouble that the failures do not."""
    line = next((line.strip()[:500] for line in reversed(lines) if line.strip()), "")
    is_told = any(said[:80] in line for one in failures for said in one.message if len(said) > 5)
    is_new = _TROUBLE.search(line) and not (is_told or _TOTALS.fullmatch(line[:200]))
    return f"Last line: {_cut(line, 120)}\n" if is_new else ""


def unknown_log(lines: Sequence[str]) -> list[str]:
    """For a log that no reader knew: its end, and before that the lines that sound like trouble."""
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    shapes: dict[str, list[tuple[int, str]]] = {}
    for number, line in (pair for pair in filled[:-5] if _TROUBLE.search(pair[1][:500])):
        shapes.setdefault(re.sub(r"[0-9]+", "", line[:200]), []).append((number, line))
    # What is said over and over is noise.
    troubles = [same[0] for same in sorted(shapes.values(), key=len)[:6]]
    return [f"{number}: {_cut(line, 200)}" for number, line in (*sorted(troubles), *filled[-5:])]


def of_lines(head: str, foot: str, lines: Sequence[str]) -> str:
    for length in (1200, 400, 200, 120, 80, 50, 30, 15, 5):
        text = join_messages("\n", [head, *(_cut(line, length) for line in lines), foot])
        if count_tokens(text) <= MAX_TOKENS:
            return text
    return join_messages("\n", [head, foot])


def _lines(group: list[Failure], most: int, length: int, frames: int) -> Iterator[str]:
    one, alike = group[0], f" (and {len(group) - 1} alike)" * (len(group) > 1)
    places = (
        one.frames
        if len(one.frames) <= frames
        else [*one.frames[: max(frames - 1, 1)], *one.frames[-1:][: frames - 1]]
    )
    title = _cut(one.title, length * 2 // 3)
    stack = " < ".join(_cut(place, 100) for place in places)
    yield f"FAIL {' at '.join(filter(None, [title, stack]))}{alike}"
    yield from (f"  {_cut(line, length)}" for line in _telling(one.message, most))
    if one.cause and most > 1:
        yield f"  from {_cut(one.cause, length)}{''.join(f' at {p}' for p in one.cause_frames[:1])}"


def _telling(message: list[str], most: int) -> list[str]:
    """Of a long comparison, the lines that differ."""
    lines = list(filter(None, message))
    order = sorted(range(len(lines)), key=lambda n: (n > 0, not _CHANGED.match(lines[n])))
    return [lines[number] for number in sorted(order[:most])]


def _cut(text: str, length: int) -> str:
    """The end stays too: it holds a frame's line, and a comparison's other side."""
    return text if len(text) <= length else f"{text[: length * 2 // 3]}…{text[-(length // 3) :]}"
