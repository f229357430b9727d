"""A reranker on this computer, which reads the query and a passage together."""

from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load_file

from contextos_vault.models.embeddings.batches import Batcher
from contextos_vault.models.embeddings.bert import Bert
from contextos_vault.models.embeddings.model_files import ModelFiles

_MOST_TOKENS = 256
_SUPPORTED = {
    "architectures": ["BertForSequenceClassification"],
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
}


class CrossEncoder:
    def __init__(self, files: ModelFiles) -> None:
        self.name = str(files.source)
        self._files = files
        with files.blamed("config.json"):
            config = files.settings("config.json")
            for key, wanted in _SUPPORTED.items():
                if config.get(key, wanted) != wanted:
                    reason = f"it has `{key}` {config[key]}, and a reranker must have {wanted}"
                    raise files.unsupported(reason)
            most_tokens = min(_MOST_TOKENS, int(config["max_position_embeddings"]))
        self._batcher = Batcher(files, most_tokens)
        with files.blamed(files.names[0]):
            weights = load_file(files.weights)
            if (labels := len(weights["classifier.bias"])) != 1:
                raise files.unsupported(f"it gives {labels} scores, and a reranker gives one")
            self._bert = Bert(config, weights)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        logits = np.zeros(len(texts))
        with self._files.blamed(self._files.names[0]), np.errstate(all="ignore"):
            for batch in self._batcher.batches(texts, query):
                logits[batch.places] = self._bert.logits(batch)[:, 0]
            if not np.isfinite(logits).all():
                raise ValueError("a score is not a number")
            return [float(score) for score in 1 / (1 + np.exp(-logits))]
