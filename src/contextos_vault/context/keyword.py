"""Keyword scores: BM25 of a passage, of the window around it, and of its whole section."""

import math
from collections.abc import Iterable, Mapping, Sequence

from contextos_vault.index.analysis import Analysed, sections_of
from contextos_vault.index.backend import Frequencies

_SATURATION = 1.2
_LENGTH_PULL = 0.6
_SETTING = 0.6  # what a word in a heading or the note's name counts, against one in the text
# What a word counts in the passages around, by distance. An answer follows its question.
_AROUND = {-2: 0.3, -1: 0.6, 1: 0.35, 2: 0.25}
_OWN, _WINDOW, _SECTION = 0.15, 0.65, 0.2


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
        """From 0 to 1. A heading starts a new subject, so no word counts across one."""
        parts: dict[Analysed, tuple[float, float, float]] = {}
        sections = sections_of(notes)
        lengths = [sum(one.length for one in section) for section in sections]
        typical = sum(lengths) / max(len(sections), 1) or 1.0
        for section, length in zip(sections, lengths, strict=True):
            counts = [{t: float(o.terms[t]) for t in self.weights if t in o.terms} for o in section]
            setting = {t: _SETTING for t in self.weights if t in section[0].setting}
            whole = self._score(
                _added((1, found) for found in (*counts, setting)), length / typical
            )
            for number, one in enumerate(section):
                own = [(1.0, counts[number]), (1.0, setting)]
                around = [
                    (w, counts[number + d])
                    for d, w in _AROUND.items()
                    if 0 <= number + d < len(section)
                ]
                parts[one] = (
                    self._score(_added(own), one.length / self._mean),
                    self._score(_added(own + around), 1.0),
                    whole,
                )
        tops = [max(column) or 1.0 for column in zip(*parts.values(), strict=True)]
        mixed = {
            one: sum(
                w * value / top
                for w, value, top in zip((_OWN, _WINDOW, _SECTION), values, tops, strict=True)
            )
            for one, values in parts.items()
        }
        top = max(mixed.values(), default=0) or 1.0
        return {one: value / top for one, value in mixed.items()}

    def _score(self, counts: Mapping[str, float], size: float) -> float:
        drag = _SATURATION * (1 - _LENGTH_PULL + _LENGTH_PULL * size)
        return sum(self.weights[term] * count / (count + drag) for term, count in counts.items())


def coverage(terms: Sequence[str], frequencies: Frequencies, passages: Iterable[Analysed]) -> float:
    """The most of a query's words, by rarity, that one passage has. A paraphrase has few."""
    weights = {term: rarity(frequencies, term) for term in terms}
    held = (
        sum(weight for term, weight in weights.items() if term in one.terms or term in one.setting)
        for one in passages
    )
    return max(held, default=0.0) / (sum(weights.values()) or 1.0)


def rarity(frequencies: Frequencies, term: str) -> float:
    holding = frequencies.holding.get(term, 0)
    return math.log(1 + (frequencies.passages - holding + 0.5) / (holding + 0.5))


def _added(parts: Iterable[tuple[float, Mapping[str, float]]]) -> dict[str, float]:
    total: dict[str, float] = {}
    for weight, counts in parts:
        for term, count in counts.items():
            total[term] = total.get(term, 0) + weight * count
    return total
