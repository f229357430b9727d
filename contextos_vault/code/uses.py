"""Which symbols use which. It is told by name alone, among the files that the user can see."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from contextos_vault.code.codebase import Piece

MOST_NAMESAKES = 3  # a name that more symbols have, such as `get`, points to none of them


class Uses:
    def __init__(self, pieces: Sequence[Piece], imports: Mapping[str, list[str]]) -> None:
        self._pieces, self._imports = pieces, imports
        self._by_name: defaultdict[str, list[Piece]] = defaultdict(list)
        for piece in (piece for piece in pieces if piece.symbol.name and not piece.is_overload):
            self._by_name[piece.symbol.short_name].append(piece)

    def named(self, name: str) -> list[Piece]:
        return self._by_name.get(name, [])

    def used_by(self, piece: Piece) -> list[Piece]:
        return [one for name in sorted(piece.names) for one in self._meant(piece, name)]

    def using(self, piece: Piece) -> list[Piece]:
        name = piece.symbol.short_name
        return [p for p in self._pieces if name in p.names and piece in self._meant(p, name)]

    def _meant(self, piece: Piece, name: str) -> list[Piece]:
        found = [one for one in self.named(name) if one is not piece]
        same = [one for one in found if one.source is piece.source]
        if name == piece.symbol.short_name:  # such as the method that it overrides
            return same if len(same) <= MOST_NAMESAKES else []
        kin = [one for one in same if one.symbol.owner in ("", piece.symbol.owner)]
        seen = [one for one in found if one.source.path in self._imports.get(piece.source.path, ())]
        found = kin or same or seen or found
        return found if len({one.symbol.name for one in found}) <= MOST_NAMESAKES else []
