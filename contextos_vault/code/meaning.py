"""Compare a task with the program's symbols by meaning, if a model is already on this computer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import basename, splitext
from statistics import fmean

from contextos_vault.code.codebase import Chunk, Codebase, SourceFile
from contextos_vault.code.keywords import keyword_scores
from contextos_vault.code.syntax import LINES, OVERLOAD
from contextos_vault.code.terms import split_words
from contextos_vault.config import Model, load_config
from contextos_vault.hints import Message
from contextos_vault.models.embeddings.loading import Embedder, has_embedder, load_embedder
from contextos_vault.models.errors import ModelError
from contextos_vault.storage.cache import load_cached, save_cached

_MAX_SYMBOLS = 2500  # for one task, which bounds the time of a call that finds no vector cached
_MAX_WORDS = 80  # of a symbol's text
_MIN_SCALE = 0.25  # of similarity above the mean, so that the best of weak matches stays weak


@dataclass(frozen=True)
class MeaningScores:
    """Holds a score from 0 to 1 for each symbol that was compared, and what the user must know."""

    scores: Mapping[Chunk, float] = field(default_factory=dict)
    model: str = ""
    notices: tuple[str, ...] = ()


def meaning_scores(codebase: Codebase, task: str) -> MeaningScores:
    """Return how close the symbols are to a task. It downloads nothing, and sends code nowhere."""
    config = load_config()
    is_local = not isinstance(config.embeddings, Model) and has_embedder(config)
    try:
        embedder = load_embedder(config, download=False) if is_local else None
        if embedder is None:
            return MeaningScores()
        return codebase.remembered(
            ("meaning", task, embedder.name), lambda: _compare(codebase, task, embedder)
        )
    except ModelError as error:
        notice = Message("The code was searched by keyword alone. ", error.with_hints)
        return MeaningScores(notices=(notice,))


def _compare(codebase: Codebase, task: str, embedder: Embedder) -> MeaningScores:
    """Score each symbol by how far its similarity to the task is above the mean."""
    import numpy as np

    files = [file for file in codebase.sources.values() if file.is_program and _symbols(file)]
    total = sum(len(_symbols(file)) for file in files)
    if total > _MAX_SYMBOLS:
        files = _likeliest_files(files, task)
    chunks = [chunk for file in files for chunk in _symbols(file)]
    notices = []
    if len(chunks) < total:
        notices.append(
            f"Of {total:,} symbols, {len(chunks):,} were compared by meaning, from the files that "
            "best match the task's words. The others were searched by keyword alone."
        )
    scores = {}
    if chunks:
        (query,) = embedder.embed([task], are_queries=True)
        matrix = np.frombuffer(_vectors(codebase, files, embedder), "<f4").reshape(len(chunks), -1)
        similarities = (matrix @ np.frombuffer(query, "<f4")).tolist()
        mean = fmean(similarities)
        scale = max(max(similarities) - mean, _MIN_SCALE)
        for chunk, similarity in zip(chunks, similarities, strict=True):
            scores[chunk] = max(similarity - mean, 0.0) / scale
    return MeaningScores(scores, embedder.name, tuple(notices))


def _symbols(file: SourceFile) -> list[Chunk]:
    return [chunk for chunk in file.chunks if chunk.symbol.kind not in (LINES, OVERLOAD)]


def _likeliest_files(files: Sequence[SourceFile], task: str) -> list[SourceFile]:
    """Return the files that best match by keyword, as far as `_MAX_SYMBOLS` allows.

    The choice ignores which vectors exist already, since a cache must never change an answer.
    """
    scores = keyword_scores([chunk for file in files for chunk in file.chunks], task)
    chosen, room = [], _MAX_SYMBOLS
    for file in sorted(files, key=lambda file: -max(scores.get(c, 0.0) for c in file.chunks)):
        if (count := len(_symbols(file))) <= room:
            chosen.append(file)
            room -= count
    return chosen


def _vectors(codebase: Codebase, files: Sequence[SourceFile], embedder: Embedder) -> bytes:
    """Return the vectors of the files' symbols end to end, and make those that are not cached."""
    cache_key = repr((embedder.name, codebase.never_store))
    cached = load_cached(codebase.root, "code-vectors", cache_key) or {}
    if missing := [file for file in files if (file.path, file.version) not in cached]:
        current = {(file.path, file.version) for file in codebase.sources.values()}
        cached = {key: vectors for key, vectors in cached.items() if key in current}
        for file in missing:
            texts = [_embedding_text(chunk) for chunk in _symbols(file)]
            cached[file.path, file.version] = b"".join(embedder.embed(texts))
        save_cached(codebase.root, "code-vectors", cache_key, cached)
    return b"".join(cached[file.path, file.version] for file in files)


def _embedding_text(chunk: Chunk) -> str:
    """Return a symbol's name and its distinct words, since the model knows English and not code."""
    name = split_words(f"{basename(splitext(chunk.source.path)[0])} {chunk.symbol.name}")
    words = list(dict.fromkeys(split_words(chunk.text)))[:_MAX_WORDS]
    return f"{' '.join(name)}: {' '.join(words)}"
