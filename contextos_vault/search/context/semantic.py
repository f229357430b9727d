"""Score passages with the embedding model and the reranker. Search goes on without either."""

from collections.abc import Collection, Mapping, Sequence
from threading import Lock
from typing import Any

from cachetools import LRUCache

from contextos_vault.markdown.text import counted
from contextos_vault.models.embeddings.loading import Embedder, load_embedder, load_reranker
from contextos_vault.models.errors import ModelError
from contextos_vault.search.context.passage_set import PassageSet, best_first
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.search_index import SearchIndex

_MAX_EMBEDDED_DURING_SEARCH = 64  # passages: a day's edits, which take under a second
_MAX_EMBEDDED_TURNS = 256  # passages of a session, in one search
_EMBEDDED_MATCHES = 16  # the best by keyword, which get their vectors out of turn
# The share of a better neighbour's lead that a passage gains, by that neighbour's offset.
_NEIGHBOUR_SHARES = {-2: 0.1, -1: 0.45, 1: 0.25, 2: 0.1}
_UNRELATED_COSINE = 0.1  # any two texts reach this
_CLOSE_MARGIN = 0.15  # above the median cosine, for two passages to be close
_CLOSEST = 12

# No index holds a session's turns, so their vectors are kept here, by model and passage key.
_turn_vectors: LRUCache[tuple[str, str], bytes] = LRUCache(20_000)
_TURN_VECTORS_LOCK = Lock()


class SemanticScorer:
    """Compares one query with passages by meaning.

    If a model cannot be used, the methods return nothing and the index's notices say why.
    """

    def __init__(self, index: SearchIndex, query: str, *, use_vectors: bool) -> None:
        self._index = index
        self._query = index.snapshot.redact(query)
        self._embedder: Embedder | None = None
        self._model = ""
        self._backlog = 0  # how many passages have no vector yet
        self._query_vector = b""
        self._matrix: Any = None  # the vectors of the last `PassageSet`, a row for each of these:
        self._positions: list[int] = []
        if use_vectors and not index.is_partial:  # a partial index has used up the time
            try:
                self._embed_query()
            except ModelError as error:
                index.report_problem("Searched by keyword alone.", error)

    def nearest_notes(self, limit: int, among: Collection[str] | None) -> list[str]:
        """Return the paths of the notes whose passages are nearest to the query."""
        if not self._query_vector:
            return []
        return self._index.by_vector(self._model, self._query_vector, limit, among)

    def cosines(
        self, passages: PassageSet, keyword_scores: Mapping[int, float]
    ) -> dict[int, float]:
        """Return the cosine between the query and each passage that has a vector, by position."""
        if not self._query_vector:
            return {}
        import numpy

        keys = passages.keys()
        vectors = self._index.backend.vectors(self._model, set(keys))
        if self._backlog:
            best = [passages[at] for at in best_first(keyword_scores)[:_EMBEDDED_MATCHES]]
            stored = (passage for passage in best if passage.indexed_note is not self._index.turns)
            vectors |= self._embed([passage for passage in stored if passage.key not in vectors])
            self._report_backlog()
        vectors |= self._vectors_of_turns(passages, keyword_scores)
        positions = [position for position, key in enumerate(keys) if key in vectors]
        query = numpy.frombuffer(self._query_vector, "<f4")
        rows = b"".join(vectors[keys[position]] for position in positions)
        matrix = numpy.frombuffer(rows, "<f4").reshape(-1, len(query))
        self._matrix, self._positions = matrix, positions
        return dict(zip(positions, (matrix @ query).tolist(), strict=True))

    def closest_to(self, passage: IndexedPassage) -> dict[int, float]:
        """Return how close in meaning the nearest passages are to one, from 0 to 1, by position.

        The passages are those that `cosines` was last given.
        """
        if not self._positions:
            return {}
        import numpy

        vector = self._index.backend.vectors(self._model, [passage.key]).get(passage.key)
        if vector is None:
            return {}
        cosines = self._matrix @ numpy.frombuffer(vector, "<f4")
        # Models differ in the cosine that they give to unrelated texts.
        floor = min(float(numpy.median(cosines)) + _CLOSE_MARGIN, 1 - _UNRELATED_COSINE)
        return {
            self._positions[row]: (float(cosines[row]) - floor) / (1 - floor)
            for row in numpy.argsort(-cosines)[:_CLOSEST]
            if cosines[row] > floor
        }

    def rerank_scores(self, passages: Sequence[IndexedPassage]) -> dict[IndexedPassage, float]:
        """Return the reranker's score for each passage, from 0 to 1."""
        try:
            reranker = load_reranker(self._index.config, download=False)
            if reranker is None:
                return {}
            scores = reranker.score(self._query, [passage.embedding_text for passage in passages])
        except ModelError as error:
            self._index.report_problem("Not reranked.", error)
            return {}
        return dict(zip(passages, scores, strict=True))

    def _embed_query(self) -> None:
        """Embed the query and the newest passages. A server leaves a backlog to its background."""
        index = self._index
        embedder = load_embedder(index.config, download=False)
        if embedder is None:
            return
        missing = index.backend.unembedded(embedder.name)
        if len(missing) > _MAX_EMBEDDED_DURING_SEARCH:
            count = 0 if index.continue_in_background() else _MAX_EMBEDDED_DURING_SEARCH
            self._backlog = len(missing) - count
            missing = index.newest_first(missing)[:count] if count else []
        index.embed(embedder, missing)
        (self._query_vector,) = embedder.embed([self._query], are_queries=True)
        self._embedder, self._model = embedder, embedder.name

    def _embed(self, passages: list[IndexedPassage]) -> dict[str, bytes]:
        """Make and store the vectors of these passages, and return them by key."""
        texts = {passage.key: passage.embedding_text for passage in passages}
        if not texts or not self._embedder:
            return {}
        try:
            vectors = dict(zip(texts, self._embedder.embed(list(texts.values())), strict=True))
        except ModelError as error:
            self._index.report_problem("Some matches were scored by keyword alone.", error)
            return {}
        self._index.backend.add_vectors(self._model, vectors)
        self._backlog -= len(vectors)
        return vectors

    def _vectors_of_turns(
        self, passages: PassageSet, keyword_scores: Mapping[int, float]
    ) -> dict[str, bytes]:
        """Return the vectors of a session's turns by key, and make some of those that are missing.

        The best matches by keyword come first, and then the newest turns.
        """
        turns = self._index.turns
        if not turns or not self._embedder:
            return {}
        positions = passages.positions(turns, range(len(turns)))
        best = [at for at in best_first(keyword_scores) if at in positions][:_EMBEDDED_MATCHES]
        by_key = {passages[at].key: passages[at] for at in (*best, *reversed(positions))}
        with _TURN_VECTORS_LOCK:
            vectors = {key: v for key in by_key if (v := _turn_vectors.get((self._model, key)))}
        missing = [key for key in by_key if key not in vectors]
        keys = missing[:_MAX_EMBEDDED_TURNS]
        try:
            made = (
                self._embedder.embed([by_key[key].embedding_text for key in keys]) if keys else []
            )
        except ModelError as error:
            self._index.report_problem("Some turns were scored by keyword alone.", error)
            return vectors
        with _TURN_VECTORS_LOCK:
            for key, vector in zip(keys, made, strict=True):
                vectors[key] = _turn_vectors[self._model, key] = vector
        if left := len(missing) - len(keys):
            oldest = counted(left, "older passage")
            self._index.notices.append(f"{oldest} of this session could be found by keyword alone.")
        return vectors

    def _report_backlog(self) -> None:
        if self._backlog > 0:
            total = max(self._index.backend.frequencies([]).passages, self._backlog)
            self._index.report_backlog(
                f"Search by meaning is {100 * (total - self._backlog) // total}% ready, so "
                f"{counted(self._backlog, 'passage')} could be found by keyword alone."
            )


def similarity_scores(passages: PassageSet, cosines: dict[int, float]) -> dict[int, float]:
    """Scale cosines to scores, from 0 for the median passage to at most 1 for the best.

    A turn of a conversation first gains a little from each better neighbour. A passage that has no
    cosine gets no score.
    """
    smoothed = {}
    for section in passages.sections():
        shares = _NEIGHBOUR_SHARES if section and passages[section.start].is_turn else {}
        for position in filter(cosines.__contains__, section):
            cosine = cosines[position]
            smoothed[position] = cosine + sum(
                share * max(cosines.get(position + offset, 0.0) - cosine, 0)
                for offset, share in shares.items()
                if position + offset in section
            )
    ordered = sorted(smoothed.values())
    median = ordered[len(ordered) // 2] if len(ordered) > 20 else 0  # of fewer, it means little
    floor = max(median, _UNRELATED_COSINE)
    spread = max(max(ordered, default=0) - floor, 2 * _UNRELATED_COSINE)
    return {position: max(value - floor, 0) / spread for position, value in smoothed.items()}
