"""The embedding model and the reranker that the user's config names."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Protocol

from contextos_vault.config import DEFAULT_EMBEDDINGS, Config, Model
from contextos_vault.models.embeddings.model_files import (
    EMBEDDINGS,
    RERANKER,
    ModelFiles,
    find_files,
)
from contextos_vault.models.errors import ModelError, quoted


class Embedder(Protocol):
    name: str  # the same wherever the same model gives the same vectors

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        """Little-endian float32 vectors of length 1. Raises ModelError."""


class Reranker(Protocol):
    name: str

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """From 0 to 1, how well each text answers the query. Raises ModelError."""


_SEMANTIC = ("huggingface_hub", "numpy", "onnxruntime", "safetensors", "tokenizers")


def has_semantic_extra() -> bool:
    return all(map(find_spec, _SEMANTIC))


def load_embedder(config: Config, *, download: bool) -> Embedder | None:
    """None if switched off, or if none is chosen and the extra is missing. Raises ModelError."""
    source = config.embeddings
    if source is False or (source is None and not has_semantic_extra()):
        return None
    is_endpoint = isinstance(source, Model)
    extras = "semantic,llm" if is_endpoint else "semantic"
    if not has_semantic_extra():
        raise _extra_missing("embeddings", extras)
    try:
        if isinstance(source, Model):
            return _endpoint(source)
        return _embedder(find_files(source or DEFAULT_EMBEDDINGS, EMBEDDINGS, download=download))
    except ImportError as error:
        raise _extra_missing("embeddings", extras, error) from None


def model_label(config: Config) -> str:
    """The embedding model as the user named it."""
    source = config.embeddings
    return source.name if isinstance(source, Model) else str(source or DEFAULT_EMBEDDINGS)


def load_reranker(config: Config, *, download: bool) -> Reranker | None:
    """None if switched off. Raises ModelError."""
    if config.reranker is None:
        return None
    if not has_semantic_extra():
        raise _extra_missing("reranker", "semantic")
    try:
        return _reranker(find_files(config.reranker, RERANKER, download=download))
    except ImportError as error:
        raise _extra_missing("reranker", "semantic", error) from None


@cache
def _endpoint(model: Model) -> Embedder:
    from contextos_vault.models.embeddings.endpoint_embedder import EndpointEmbedder

    return EndpointEmbedder(model)


@lru_cache(maxsize=2)
def _embedder(files: ModelFiles) -> Embedder:
    from contextos_vault.models.embeddings.onnx_embedder import OnnxEmbedder

    return OnnxEmbedder(files)


@lru_cache(maxsize=2)
def _reranker(files: ModelFiles) -> Reranker:
    from contextos_vault.models.embeddings.cross_encoder import CrossEncoder

    return CrossEncoder(files)


def _extra_missing(setting: str, extras: str, error: ImportError | None = None) -> ModelError:
    cause = f"are missing or out of date ({quoted(str(error))})" if error else "are not installed"
    message = (
        f"The packages for `{setting}` {cause}. In a clone of the project, run "
        f'`pipx install --force ".[{extras}]"` or `pip install ".[{extras}]"`, '
        f"or put `{setting}: off` in config.yaml."
    )
    return ModelError("model-extra-missing", message)
