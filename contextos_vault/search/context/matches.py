"""A query's scores for every passage of the pile. A passage becomes a `Match` when it is needed."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from contextos_vault.search.context.passage_set import Pile
from contextos_vault.search.index.indexed_note import Analysed


@dataclass(eq=False, slots=True)
class Match:
    one: Analysed
    keyword: float
    is_literal: bool  # it has a word of the query itself
    vector: float | None
    fused: float
    relevance: float
    rerank: float | None = None


@dataclass
class Matches:
    pile: Pile
    keyword: Mapping[int, float]
    literal: Collection[int]
    cosines: Mapping[int, float]
    fused: Mapping[int, float]
    relevance: Callable[[float], float]  # from the fused score
    passes: Callable[[Analysed], bool] | None  # the filters
    best: list[Match] = field(default_factory=list)  # from 1 down
    _made: dict[int, Match] = field(default_factory=dict)
    _top: float = 1.0

    def choose(self, count: int) -> None:
        ranked = sorted(sorted(self.fused), key=self.fused.__getitem__, reverse=True)
        places = list(islice(self._passing(ranked), count))
        self._top = (self.fused[places[0]] if places else 0) or 1.0
        self.best = list(map(self._match, places))

    def at(self, places: Iterable[int]) -> list[Match]:
        """Those that the filters leave, however they scored."""
        return list(map(self._match, self._passing(places)))

    def _passing(self, places: Iterable[int]) -> Iterable[int]:
        passes = self.passes
        return (place for place in places if passes(self.pile[place])) if passes else places

    def _match(self, place: int) -> Match:
        if place not in self._made:
            fused = self.fused.get(place, 0.0) / self._top
            self._made[place] = Match(
                self.pile[place],
                self.keyword.get(place, 0.0),
                place in self.literal,
                self.cosines.get(place),
                fused,
                self.relevance(fused),
            )
        return self._made[place]
