"""What `Cart.total`, `cart.py:total`, `cart.py:10-40` or `cart.py` stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from contextos_vault.code.codebase import Codebase, Piece, Source
from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.text import counted

_RANGE = re.compile(r"(?P<path>.+?):(?P<first>[0-9]{1,9})(?:[-–](?P<last>[0-9]{1,9})|:[0-9]+)?")
_IN_FILE = re.compile(r"(?P<path>.+?\.\w+)::?(?P<name>[^/\\]+)")
_LISTED = 8


@dataclass(frozen=True)
class Target:
    source: Source
    first: int
    last: int
    piece: Piece | None = None  # if it was found by its name

    @property
    def place(self) -> str:
        return f"{self.source.path}:{self.first}-{self.last}"


def targets_of(codebase: Codebase, said: str) -> list[Target]:
    """Several only where one file defines a name more than once, as with overloads."""
    said = said.strip().removesuffix("()")
    if match := _RANGE.fullmatch(said):
        first = int(match["first"])
        return [_lines(codebase.source(match["path"]), first, int(match["last"] or first))]
    if match := _IN_FILE.fullmatch(said):
        return _named(codebase.source(match["path"]).pieces, match["name"])
    is_path = {"/", "\\"} & {*said} or (codebase.root / said.replace("\0", "")[:200]).is_file()
    if is_path or any(path.endswith(f"/{said}") for path in codebase.sources):
        source = codebase.source(said)
        return [Target(source, 1, len(source.lines))]
    return _named(codebase.pieces, said, list(codebase.skipped))


def ambiguous(targets: list[Target], said: str) -> InputError:
    rows = [f"{one.place} ({one.piece.symbol.name if one.piece else ''})" for one in targets]
    more = f", and {len(rows) - _LISTED} more" * (len(rows) > _LISTED)
    message = f'"{said}" is in {len(rows)} places. Give one: {", ".join(rows[:_LISTED])}{more}.'
    return InputError("ambiguous-symbol", message)


def _lines(source: Source, first: int, last: int) -> Target:
    count = len(source.lines)
    if not 1 <= first <= min(last, count):
        message = f"{source.path} has {counted(count, 'line')}. Give a range within them."
        raise InputError("bad-range", message)
    return Target(source, first, last)


def _named(pieces: list[Piece], said: str, unread: Sequence[str] = ()) -> list[Target]:
    name = said.replace("::", ".").replace(".#", ".").replace("#", ".").lstrip(".")
    names = {piece: piece.symbol.name.replace("#", "") for piece in pieces if piece.symbol.name}

    def with_module(piece: Piece) -> str:
        return f".{piece.source.path.rpartition('.')[0].replace('/', '.')}.{names[piece]}"

    found = [piece for piece in names if names[piece] == name] or [
        piece for piece in names if with_module(piece).endswith(f".{name}")
    ]
    if not found:
        hint = (
            did_you_mean(name[:200], set(names.values()))
            or " `vault code explore` finds it by its words."
        )
        hint += f" Not read: {', '.join(unread[:3])}." * bool(unread)
        raise InputError("unknown-symbol", f'There is no symbol "{said[:100]}".{hint}')
    targets = [Target(one.source, one.symbol.start, one.symbol.last, one) for one in found]
    if len({(one.source, one.symbol.name) for one in found}) > 1:
        raise ambiguous(targets, said)
    return targets
