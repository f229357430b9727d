"""A file cut into symbols, which never overlap and together hold every line that is not blank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

RANGE = 40  # lines in a piece that is no definition
LINES = "lines"  # the kind of such a piece
OVERLOAD = "overload"  # a signature with no body, whose function follows


class Symbol(NamedTuple):
    """Lines count from 1. A class's own are those before its first method."""

    name: str  # with its class, as in `Cart.total`
    kind: str  # function, method, class, type, value, overload or lines
    start: int  # of the comment above it, if it has one
    end: int
    code: int  # the first line that is no comment
    last: int  # as `end`, but with a class's members
    signature: str = ""
    doc: str = ""  # its first line

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2].lstrip("#")

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]


@dataclass
class Parsed:
    definitions: list[Symbol] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)  # as written
    errors: int = 0


def symbols_of(definitions: Sequence[Symbol], lines: Sequence[str]) -> list[Symbol]:
    """The definitions, and ranges for all that is between them."""
    found: list[Symbol] = []
    done = 0
    for symbol in sorted(definitions, key=lambda symbol: symbol.start):
        if symbol.kind != LINES and symbol.start > done:
            found += [*_ranges(lines, done + 1, symbol.start - 1), symbol]
            done = symbol.end
    return [*found, *_ranges(lines, done + 1, len(lines))]


def _ranges(lines: Sequence[str], start: int, last: int) -> Iterator[Symbol]:
    """Each ends at a blank line, if its second half has one."""
    while start <= last:
        end = min(start + RANGE - 1, last)
        if end < last:
            blanks = (n for n in range(end, start + RANGE // 2, -1) if not lines[n - 1].strip())
            end = next(blanks, end)
        if filled := [n for n in range(start, end + 1) if lines[n - 1].strip()]:
            yield Symbol("", LINES, filled[0], filled[-1], filled[0], filled[-1])
        start = end + 1
