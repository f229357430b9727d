"""What a task points at outright: symbols by name, a traceback's frames, and quoted text."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from contextos_vault.code.codebase import Codebase, Piece, Source
from contextos_vault.code.uses import MOST_NAMESAKES, Uses

_MENTION = re.compile(r"(?<![\w$])[^\W\d][\w$]{0,79}+(?:(?:\.#?|#|::)[^\W\d][\w$]{0,79}+){0,9}")
_FRAME = re.compile(r"([\w./\\-]{1,200}\.\w{1,4})(?:\", line |:|\()([0-9]{1,7})")
_QUOTED = re.compile(r"`([^`\n]{2,80})`|(?<!\w)'([^'\n]{2,80})'|[\"“]([^\"”\n]{2,80})[\"”]")
_MOST_QUOTES = 10


def at_frames(codebase: Codebase, task: str) -> Iterator[Piece]:
    """The last frames of a pasted traceback are the nearest to the fault."""
    for written, line in reversed(_FRAME.findall(task)):
        path = "/" + written.replace("\\", "/")
        known = [one for one in codebase.sources if path.endswith(f"/{one}")] or [
            one for one in codebase.sources if one.endswith(path)
        ]
        for piece in codebase.sources[max(known, key=len)].pieces if known else ():
            if piece.symbol.start <= int(line) <= piece.symbol.end:
                yield piece


def by_name(
    task: str, uses: Uses, keyword: Mapping[Piece, float], file: Source | None
) -> Iterator[Piece]:
    """A plain word is a name only if it is written as code, or is all of the task."""
    for match in _MENTION.finditer(task):
        *owners, name = re.split(r"\.#?|#|::", match[0])
        found = uses.named(name)
        around = task[match.start() - 1 : match.start()] + task[match.end() : match.end() + 1]
        opens = task[: match.start()].rstrip()[-1:] in ("", ".", "?", "!", ":")
        is_code = owners or {"`", "("} & {*around} or "_" in name or name[1:] != name[1:].lower()
        if not (is_code or (name[0].isupper() and not opens) or task.strip() == name):
            continue
        owned = [one for one in found if owners and one.symbol.owner.lower() == owners[-1].lower()]
        own = [one for one in found if one.source is file]
        chosen = owned or own or [one for one in found if not one.source.is_test] or found
        distinct = {(one.source, one.symbol.name) for one in chosen}
        best = sorted(chosen, key=lambda one: -keyword.get(one, 0.0))
        yield from best if len(distinct) <= MOST_NAMESAKES else best[:1]


def quoting(task: str, pieces: Sequence[Piece]) -> dict[Piece, float]:
    """Those that hold a quoted text letter for letter: 1 for each text that no other has."""
    scores: defaultdict[Piece, float] = defaultdict(float)
    for text in list(dict.fromkeys(map("".join, _QUOTED.findall(task))))[:_MOST_QUOTES]:
        holders = [piece for piece in pieces if text in piece.text]
        for piece in holders:
            scores[piece] += 1 - math.log(len(holders)) / math.log(len(pieces) + 1)
    return {piece: min(score, 2) for piece, score in scores.items()}
