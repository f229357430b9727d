"""Find the symbols that other symbols refer to, and those that a task refers to."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from contextos_vault.code.codebase import Chunk, Codebase, SourceFile
from contextos_vault.code.syntax import language_of

_MAX_NAMESAKES = 3  # a name that more symbols have, such as `get`, points to none of them
_MAX_QUOTES = 10
_DOTTED_NAME = re.compile(r"(?<![\w$])[^\W\d][\w$]{0,79}+(?:(?:\.#?|#|::)[^\W\d][\w$]{0,79}+){0,9}")
_FRAME = re.compile(r"([\w./\\-]{1,200}\.\w{1,4})(?:\", line |:|\()([0-9]{1,7})")
_QUOTED = re.compile(r"`([^`\n]{2,80})`|(?<!\w)'([^'\n]{2,80})'|[\"“]([^\"”\n]{2,80})[\"”]")


class ReferenceGraph:
    """Tells which symbols use which, by the names in their code and without their types."""

    def __init__(self, chunks: Sequence[Chunk], imports: Mapping[str, list[str]]) -> None:
        self._imports = imports
        self._by_name: defaultdict[str, list[Chunk]] = defaultdict(list)
        self._users: defaultdict[str, list[Chunk]] = defaultdict(list)
        for chunk in chunks:
            for name in chunk.uses:
                self._users[name].append(chunk)
            if chunk.symbol.name and not chunk.is_overload:
                self._by_name[chunk.symbol.short_name].append(chunk)

    def definitions(self, name: str) -> list[Chunk]:
        """Return the chunks that define a name, in any class or file."""
        return self._by_name.get(name, [])

    def dependencies(self, chunk: Chunk) -> list[Chunk]:
        """Return the chunks that this one uses."""
        used = (used for name in sorted(chunk.uses) for used in self._resolve(chunk, name))
        return list(dict.fromkeys(used))

    def dependents(self, chunk: Chunk) -> list[Chunk]:
        """Return the chunks that use this one."""
        users = (
            user
            for name in (chunk.symbol.short_name, f".{chunk.symbol.short_name}")
            for user in self._users.get(name, ())
            if chunk in self._resolve(user, name)
        )
        return list(dict.fromkeys(users))

    def _resolve(self, user: Chunk, name: str) -> list[Chunk]:
        """Return the nearest definitions of a name that `user` uses, unless they are many."""
        anywhere = [
            chunk
            for chunk in self.definitions(name.lstrip("."))
            if chunk is not user and _can_mean(user, name, chunk)
        ]
        in_file = [chunk for chunk in anywhere if chunk.source is user.source]
        if name.lstrip(".") == user.symbol.short_name:  # such as the method that it overrides
            return in_file if len(in_file) <= _MAX_NAMESAKES else []
        in_scope = [
            chunk for chunk in in_file if chunk.symbol.class_name in ("", user.symbol.class_name)
        ]
        imports = self._imports.get(user.source.path, ())
        imported = [chunk for chunk in anywhere if chunk.source.path in imports]
        nearest = in_scope or in_file or imported or anywhere
        return nearest if len({chunk.symbol.name for chunk in nearest}) <= _MAX_NAMESAKES else []


def _can_mean(user: Chunk, name: str, chunk: Chunk) -> bool:
    """Return whether a name, as `user` writes it, can refer to a chunk that has that name."""
    is_python = language_of(user.source.path) == "python"
    if is_python != (language_of(chunk.source.path) == "python"):
        return False
    if chunk.source.is_test and not user.source.is_test:
        return False
    owner = chunk.symbol.class_name
    if name.startswith("."):
        return bool(owner)
    is_inside = chunk.source is user.source and f"{user.symbol.name}.".startswith(f"{owner}.")
    return owner in ("", "exports") or (is_inside and chunk.symbol.kind != "method")


def chunks_in_traceback(codebase: Codebase, task: str) -> Iterator[Chunk]:
    """Yield the chunk at each `file:line` in the task. The last, nearest the fault, comes first."""
    for file, line in reversed(_FRAME.findall(task)):
        full = "/" + file.replace("\\", "/")
        paths = [path for path in codebase.sources if full.endswith(f"/{path}")]
        paths = paths or [path for path in codebase.sources if path.endswith(full)]
        if not paths:
            continue
        for chunk in codebase.sources[max(paths, key=len)].chunks:
            if chunk.symbol.start <= int(line) <= chunk.symbol.end:
                yield chunk


def chunks_named_in(
    task: str, graph: ReferenceGraph, keyword_scores: Mapping[Chunk, float], file: SourceFile | None
) -> Iterator[Chunk]:
    """Yield the chunks that the task names. Of many with one name, only the best match comes."""
    for match in _DOTTED_NAME.finditer(task):
        *qualifiers, name = re.split(r"\.#?|#|::", match[0])
        if not (qualifiers or _is_written_as_name(task, match)):
            continue
        definitions = graph.definitions(name)
        class_name = qualifiers[-1].lower() if qualifiers else None
        in_class = [chunk for chunk in definitions if chunk.symbol.class_name.lower() == class_name]
        in_file = [chunk for chunk in definitions if chunk.source is file]
        outside_tests = [chunk for chunk in definitions if not chunk.source.is_test]
        chunks = in_class or in_file or outside_tests or definitions
        namesakes = {(chunk.source, chunk.symbol.name) for chunk in chunks}
        best = sorted(chunks, key=lambda chunk: -keyword_scores.get(chunk, 0.0))
        yield from best if len(namesakes) <= _MAX_NAMESAKES else best[:1]


def quote_scores(task: str, chunks: Sequence[Chunk]) -> dict[Chunk, float]:
    """Score the chunks that hold, letter for letter, a text that the task quotes.

    A quote that only one chunk holds adds 1, and a common one less. No score is over 2.
    """
    scores: defaultdict[Chunk, float] = defaultdict(float)
    quotes = list(dict.fromkeys("".join(groups) for groups in _QUOTED.findall(task)))
    for quote in quotes[:_MAX_QUOTES]:
        matches = [chunk for chunk in chunks if quote in chunk.text]
        for chunk in matches:
            scores[chunk] += 1 - math.log(len(matches)) / math.log(len(chunks) + 1)
    return {chunk: min(score, 2) for chunk, score in scores.items()}


def _is_written_as_name(task: str, match: re.Match[str]) -> bool:
    """Return whether a word looks like code, has a capital in mid-sentence or is the whole task."""
    word = match[0]
    around = task[match.start() - 1 : match.start()] + task[match.end() : match.end() + 1]
    if "`" in around or "(" in around or "_" in word or word[1:] != word[1:].lower():
        return True
    starts_sentence = task[: match.start()].rstrip()[-1:] in ("", ".", "?", "!", ":")
    return (word[0].isupper() and not starts_sentence) or task.strip() == word
