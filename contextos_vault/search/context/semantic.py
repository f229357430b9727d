"""Scores from the embedding model and the reranker. Without either, search goes on and says so."""

from collections.abc import Collection, Sequence

from contextos_vault.markdown.text import counted
from contextos_vault.models.embeddings.loading import load_embedder, load_reranker
from contextos_vault.models.errors import ModelError
from contextos_vault.search.context.passage_set import PassageSet
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.search_index import SearchIndex

_EMBEDDED_ON_THE_WAY = 64  # passages: a day's edits, and under a second
_AROUND = {-2: 0.1, -1: 0.45, 1: 0.25, 2: 0.1}
_UNRELATED = 0.1  # a cosine that any two texts reach


class SemanticScorer:
    def __init__(self, library: SearchIndex, query: str, *, wanted: bool) -> None:
        self._library = library
        self._query = library.snapshot.redact(query)
        self._model, self._vector = "", b""
        try:
            if wanted:
                self._prepare()
        except ModelError as error:
            library.notices.append(f"Searched by keyword alone. {error.message}")

    def __bool__(self) -> bool:
        return bool(self._vector)

    def notes(self, limit: int, among: Collection[str] | None) -> list[str]:
        return self._library.by_vector(self._model, self._vector, limit, among) if self else []

    def cosines(self, pile: PassageSet) -> dict[int, float]:
        if not self:
            return {}
        import numpy

        keys = pile.keys()
        stored = self._library.backend.vectors(self._model, set(keys))
        known = [place for place, key in enumerate(keys) if key in stored]
        query = numpy.frombuffer(self._vector, "<f4")
        matrix = numpy.frombuffer(b"".join(stored[keys[place]] for place in known), "<f4")
        return dict(zip(known, (matrix.reshape(-1, len(query)) @ query).tolist(), strict=True))

    def reranked(self, passages: Sequence[IndexedPassage]) -> dict[IndexedPassage, float]:
        try:
            reranker = load_reranker(self._library.config, download=False)
            scores = (
                reranker.score(self._query, [one.prose for one in passages]) if reranker else []
            )
        except ModelError as error:
            self._library.notices.append(f"Not reranked. {error.message}")
            return {}
        return dict(zip(passages, scores, strict=False))

    def _prepare(self) -> None:
        library = self._library
        embedder = load_embedder(library.config, download=False)
        if embedder is None:
            return
        missing = library.backend.unembedded(embedder.name)
        if len(missing) > _EMBEDDED_ON_THE_WAY:
            # Half a vault's vectors would favour that half.
            lack = f"{counted(len(missing), 'passage')} have no vector yet"
            library.notices.append(f"Searched by keyword alone: {lack}. Run `vault index`.")
            return
        library.embed(embedder, missing)
        (self._vector,) = embedder.embed([self._query], are_queries=True)
        self._model = embedder.name


def nearness(pile: PassageSet, cosines: dict[int, float]) -> dict[int, float]:
    """From 0, for the middling passage, to 1. A passage borrows a little from its neighbours."""
    blended = {}
    for section in pile.sections():
        for one in section:
            near = ((w, one + d) for d, w in _AROUND.items() if one + d in section)
            own = cosines.get(one, 0.0)
            blended[one] = own + sum(w * max(cosines.get(other, 0.0) - own, 0) for w, other in near)
    ranked = sorted(blended.values())
    floor = max(ranked[len(ranked) // 2] if len(ranked) > 20 else 0, _UNRELATED)
    spread = max(max(ranked, default=0) - floor, 2 * _UNRELATED)
    return {one: max(value - floor, 0) / spread for one, value in blended.items()}
