"""Resolve `Cart.total`, `cart.py:total`, `cart.py:10-40` or `cart.py` to lines of a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from contextos_vault.code.codebase import Chunk, Codebase, SourceFile
from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted

_RANGE = re.compile(r"(?P<path>.+?):(?P<first>[0-9]{1,9})(?:[-–](?P<last>[0-9]{1,9})|:[0-9]+)?")
_NAME_IN_FILE = re.compile(r"(?P<path>.+?\.\w+)::?(?P<name>[^/\\]+)")
_MAX_LISTED = 8


@dataclass(frozen=True)
class CodeTarget:
    """Holds the lines of a file that are to be shown or replaced."""

    source: SourceFile
    first: int
    last: int
    chunk: Chunk | None = None  # if it was found by its name

    @property
    def location(self) -> str:
        """Return `path:first-last`."""
        return f"{self.source.path}:{self.first}-{self.last}"


def resolve_targets(codebase: Codebase, query: str) -> list[CodeTarget]:
    """Return what a name, a range or a path stands for, or raise if it is unknown or ambiguous.

    There are several targets only where one file defines a name more than once, as with overloads.
    """
    query = query.strip().removesuffix("()")
    if match := _RANGE.fullmatch(query):
        first = int(match["first"])
        return [_line_range(codebase.source(match["path"]), first, int(match["last"] or first))]
    if match := _NAME_IN_FILE.fullmatch(query):
        return _find_symbol(codebase.source(match["path"]).chunks, match["name"])
    if _is_path(codebase, query):
        source = codebase.source(query)
        return [CodeTarget(source, 1, len(source.lines))]
    return _find_symbol(codebase.chunks, query, list(codebase.skipped))


def ambiguity_error(targets: list[CodeTarget], query: str) -> InputError:
    """Return the error that lists the places which a query could mean."""
    places = ", ".join(
        f"{target.location} ({target.chunk.symbol.name if target.chunk else ''})"
        for target in targets[:_MAX_LISTED]
    )
    if len(targets) > _MAX_LISTED:
        places += f", and {len(targets) - _MAX_LISTED} more"
    message = f'"{query}" is in {len(targets)} places. Give one: {places}.'
    return InputError("ambiguous-symbol", message)


def _is_path(codebase: Codebase, query: str) -> bool:
    """Return whether a query has a slash, or is the name of a file in any folder."""
    name = query.replace("\0", "")[:200]  # the system refuses a NUL or a very long name
    if "/" in query or "\\" in query or (codebase.root / name).is_file():
        return True
    return any(path.endswith(f"/{query}") for path in codebase.sources)


def _line_range(source: SourceFile, first: int, last: int) -> CodeTarget:
    """Return a range that starts inside the file. It may end beyond the file."""
    count = len(source.lines)
    if not 1 <= first <= min(last, count):
        message = f"{source.path} has {counted(count, 'line')}. Give a range within them."
        raise InputError("bad-range", message)
    return CodeTarget(source, first, last)


def _find_symbol(chunks: list[Chunk], query: str, unread: Sequence[str] = ()) -> list[CodeTarget]:
    """Return the definitions with exactly that name, or else those whose dotted path ends in it."""
    name = query.replace("::", ".").replace(".#", ".").replace("#", ".").lstrip(".")
    names = {chunk: chunk.symbol.name.replace("#", "") for chunk in chunks if chunk.symbol.name}

    def dotted_path(chunk: Chunk) -> str:
        return f".{chunk.source.path.rpartition('.')[0].replace('/', '.')}.{names[chunk]}"

    matches = [chunk for chunk in names if names[chunk] == name]
    matches = matches or [chunk for chunk in names if dotted_path(chunk).endswith(f".{name}")]
    if not matches:
        hint = did_you_mean(name[:200], set(names.values()))
        hint = hint or Message(" ", Hint.EXPLORE_CODE, " finds it by its words.")
        if unread:
            hint = Message(hint, f" Not read: {', '.join(unread[:3])}.")
        raise InputError("unknown-symbol", Message(f'There is no symbol "{query[:100]}".', hint))
    targets = [
        CodeTarget(chunk.source, chunk.symbol.start, chunk.symbol.full_end, chunk)
        for chunk in matches
    ]
    if len({(chunk.source, chunk.symbol.name) for chunk in matches}) > 1:
        raise ambiguity_error(targets, query)
    return targets
