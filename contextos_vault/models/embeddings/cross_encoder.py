"""Rerank passages with a local model that reads the query and a passage together."""

from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load_file

from contextos_vault.models.embeddings.batches import TokenBatcher
from contextos_vault.models.embeddings.bert import Bert, require_bert
from contextos_vault.models.embeddings.model_files import ModelFiles

_MAX_TOKENS = 256


class CrossEncoder:
    """Implements `Reranker` with a BERT model in safetensors format."""

    def __init__(self, files: ModelFiles) -> None:
        self.name = str(files.source)
        self._files = files
        with files.reporting_damage("config.json"):
            config = files.read_json("config.json")
            require_bert(files, config, "BertForSequenceClassification")
            max_tokens = min(_MAX_TOKENS, int(config["max_position_embeddings"]))
        self._batcher = TokenBatcher(files, max_tokens)
        with files.reporting_damage(files.names[0]):
            weights = load_file(files.weights)
            if (labels := len(weights["classifier.bias"])) != 1:
                raise files.unsupported_error(f"it gives {labels} scores, and a reranker gives one")
            self._bert = Bert(config, weights)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return how well each text answers the query, from 0 to 1. Raises ModelError."""
        logits = np.zeros(len(texts))
        with self._files.reporting_damage(self._files.names[0]), np.errstate(all="ignore"):
            for batch in self._batcher.batches(texts, query):
                logits[batch.text_numbers] = self._bert.logits(batch)[:, 0]
            if not np.isfinite(logits).all():
                raise ValueError("a score is not a number")
            return [float(score) for score in 1 / (1 + np.exp(-logits))]
