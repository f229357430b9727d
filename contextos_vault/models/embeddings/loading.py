"""Load the embedding model and the reranker that the user's config names.

Their packages are optional and slow to import, so each is imported only when it is used.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Protocol

from contextos_vault.config import DEFAULT_EMBEDDINGS, Config, Model
from contextos_vault.hints import Hint, Message
from contextos_vault.models.embeddings.model_files import (
    EMBEDDINGS,
    RERANKER,
    ModelFiles,
    find_files,
)
from contextos_vault.models.errors import ModelError, quote_safely

_SEMANTIC_PACKAGES = ("huggingface_hub", "numpy", "safetensors", "tokenizers")


class Embedder(Protocol):
    """Turns texts into vectors."""

    name: str  # the same wherever the same model gives the same vectors

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        """Return a little-endian float32 vector of length 1 for each text. Raises ModelError."""


class Reranker(Protocol):
    """Scores passages by reading each together with the query."""

    name: str

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return how well each text answers the query, from 0 to 1. Raises ModelError."""


def has_semantic_extra() -> bool:
    """Return whether the packages of the `semantic` extra are installed, without importing any."""
    return all(map(find_spec, _SEMANTIC_PACKAGES))


def load_embedder(config: Config, *, download: bool) -> Embedder | None:
    """Return the embedding model, and download it only if `download` is set. Raises ModelError.

    Return None if embeddings are off, or if no model is chosen and the extra is not installed.
    """
    source = config.embeddings
    if source is False or (source is None and not has_semantic_extra()):
        return None
    extras = "semantic,llm" if isinstance(source, Model) else "semantic"
    if not has_semantic_extra():
        raise _extra_missing_error("embeddings", extras)
    try:
        if isinstance(source, Model):
            return _endpoint_embedder(source)
        return _local_embedder(
            find_files(source or DEFAULT_EMBEDDINGS, EMBEDDINGS, download=download)
        )
    except ImportError as error:
        raise _extra_missing_error("embeddings", extras, error) from None


def has_embedder(config: Config) -> bool:
    """Return whether an embedding model is set up and needs no download, without loading it."""
    source = config.embeddings
    if source is False or not has_semantic_extra():
        return False
    if not isinstance(source, Model):
        try:
            find_files(source or DEFAULT_EMBEDDINGS, EMBEDDINGS, download=False)
        except ModelError:
            return False
    return True


def model_label(config: Config) -> str:
    """Return the embedding model's name as the user gave it."""
    source = config.embeddings
    return source.name if isinstance(source, Model) else str(source or DEFAULT_EMBEDDINGS)


def load_reranker(config: Config, *, download: bool) -> Reranker | None:
    """Return the reranker, or None if none is set up. Raises ModelError."""
    if config.reranker is None:
        return None
    if not has_semantic_extra():
        raise _extra_missing_error("reranker", "semantic")
    try:
        return _cross_encoder(find_files(config.reranker, RERANKER, download=download))
    except ImportError as error:
        raise _extra_missing_error("reranker", "semantic", error) from None


@cache
def _endpoint_embedder(model: Model) -> Embedder:
    from contextos_vault.models.embeddings.endpoint_embedder import EndpointEmbedder

    return EndpointEmbedder(model)


@lru_cache(maxsize=2)
def _local_embedder(files: ModelFiles) -> Embedder:
    from contextos_vault.models.embeddings.local_embedder import LocalEmbedder

    return LocalEmbedder(files)


@lru_cache(maxsize=2)
def _cross_encoder(files: ModelFiles) -> Reranker:
    from contextos_vault.models.embeddings.cross_encoder import CrossEncoder

    return CrossEncoder(files)


def _extra_missing_error(setting: str, extras: str, error: ImportError | None = None) -> ModelError:
    cause = (
        f"are missing or out of date ({quote_safely(str(error))})" if error else "are not installed"
    )
    message = Message(
        f"The packages for `{setting}` {cause}. ",
        Hint.INSTALL_EXTRA.of(extras),
        f", or put `{setting}: off` in config.yaml.",
    )
    return ModelError("model-extra-missing", message)
