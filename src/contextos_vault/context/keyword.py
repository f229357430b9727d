"""Keyword scores: BM25 of a passage, of the window around it, and of its whole note."""

import math
from collections.abc import Iterable, Mapping, Sequence

from contextos_vault.index.analysis import Analysed
from contextos_vault.index.backend import Frequencies

_SATURATION = 1.2
_LENGTH_PULL = 0.4
_SETTING = 0.6  # what a word in a heading or the note's name counts, against one in the text
# What a word counts in the passages around, by distance. An answer follows its question.
_AROUND = {-2: 0.2, -1: 0.6, 1: 0.35, 2: 0.15}
_OWN, _WINDOW, _NOTE = 0.2, 0.55, 0.25


class Keywords:
    def __init__(self, weights: Mapping[str, float], frequencies: Frequencies) -> None:
        self._mean = frequencies.mean_length or 1.0
        self.weights = {
            term: weight * rarity(frequencies, term)
            for term, weight in weights.items()
            if term in frequencies.holding
        }

    def alone(self, one: Analysed) -> float:
        """Plain BM25 of the passage's own words."""
        return self._score({t: one.terms[t] for t in self.weights}, one.length / self._mean)

    def scores(self, notes: Sequence[Sequence[Analysed]]) -> dict[Analysed, float]:
        """From 0 to 1."""
        parts: dict[Analysed, tuple[float, float, float]] = {}
        typical = sum(one.length for note in notes for one in note) / max(len(notes), 1) or 1.0
        for note in notes:
            counts = [
                {t: float(one.terms[t]) for t in self.weights if t in one.terms} for one in note
            ]
            settings = [{t: _SETTING for t in self.weights if t in one.setting} for one in note]
            length = sum(one.length for one in note) / typical
            whole = self._score(_added((1.0, found) for found in (*counts, *settings[:1])), length)
            for number, one in enumerate(note):
                own = [(1.0, counts[number]), (1.0, settings[number])]
                around = [
                    (w, counts[number + d])
                    for d, w in _AROUND.items()
                    if 0 <= number + d < len(note)
                ]
                size = one.length / self._mean
                parts[one] = (
                    self._score(_added(own), size),
                    self._score(_added(own + around), 1.0),
                    whole,
                )
        tops = [max(column) or 1.0 for column in zip(*parts.values(), strict=True)]
        mixed = {
            one: sum(
                w * value / top
                for w, value, top in zip((_OWN, _WINDOW, _NOTE), values, tops, strict=True)
            )
            for one, values in parts.items()
        }
        top = max(mixed.values(), default=0) or 1.0
        return {one: value / top for one, value in mixed.items()}

    def _score(self, counts: Mapping[str, float], size: float) -> float:
        drag = _SATURATION * (1 - _LENGTH_PULL + _LENGTH_PULL * size)
        return sum(self.weights[term] * count / (count + drag) for term, count in counts.items())


def rarity(frequencies: Frequencies, term: str) -> float:
    holding = frequencies.holding.get(term, 0)
    return math.log(1 + (frequencies.passages - holding + 0.5) / (holding + 0.5))


def _added(parts: Iterable[tuple[float, Mapping[str, float]]]) -> dict[str, float]:
    total: dict[str, float] = {}
    for weight, counts in parts:
        for term, count in counts.items():
            total[term] = total.get(term, 0) + weight * count
    return total
