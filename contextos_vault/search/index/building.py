"""`vault index`: the one command that downloads a model, and that builds many vectors."""

from dataclasses import dataclass

from contextos_vault.models.embeddings.loading import load_embedder, load_reranker, model_label
from contextos_vault.search.index.search_index import Library, Progress, with_library
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Built:
    backend: str
    notes: int
    passages: int
    added: int  # notes that were new or changed
    model: str | None
    embedded: int  # passages that had no vector
    reranker: str | None
    notices: list[str]


def build_index(snapshot: Snapshot, progress: Progress | None = None) -> Built:
    def build(library: Library) -> Built:
        embedder = load_embedder(library.config, download=True)
        reranker = load_reranker(library.config, download=True)
        missing = library.backend.unembedded(embedder.name) if embedder else []
        if embedder:
            library.embed(embedder, missing, progress)
        library.backend.tidy()
        return Built(
            backend=library.backend.name,
            notes=len(library.notes),
            passages=library.backend.frequencies([]).passages,
            added=library.added,
            model=model_label(library.config) if embedder else None,
            embedded=len(missing),
            reranker=reranker.name if reranker else None,
            notices=library.notices,
        )

    return with_library(snapshot, build)
