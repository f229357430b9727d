"""Run BERT in numpy, for a model that comes with no ONNX file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contextos_vault.models.embeddings.batches import TokenBatch
from contextos_vault.models.embeddings.model_files import ModelFiles

Floats = NDArray[np.float32]

# numpy has no erf, so this is Abramowitz and Stegun 7.1.26. It is off by at most 1.5e-7.
_ERF_SCALE = 0.3275911
_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
_GELU_ROWS = 32


def require_bert(files: ModelFiles, config: Mapping[str, Any], architecture: str) -> None:
    """Raise unless a model's config describes this architecture, in the form that `Bert` runs."""
    required_config = {
        "architectures": [architecture],
        "hidden_act": "gelu",
        "position_embedding_type": "absolute",
    }
    for key, required in required_config.items():
        if config.get(key, required) != required:
            reason = (
                f"it has `{key}` {config[key]}, and {files.names[0]} is run only with {required}"
            )
            raise files.unsupported_error(reason)


class Bert:
    """Runs a BERT model from its config and its weights."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        self._layers = int(config["num_hidden_layers"])
        self._heads = int(config["num_attention_heads"])
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._weights: dict[str, Floats] = {
            name.removeprefix("bert."): np.asarray(values, np.float32)
            for name, values in weights.items()
        }

    def logits(self, batch: TokenBatch) -> Floats:
        """Return the classifier's output for each row of the batch."""
        # The classifier reads only the first token, so the last layer computes no other.
        states = self.states(batch, first_only=True)
        return self._linear("classifier", np.tanh(self._linear("pooler.dense", states[:, 0])))

    def states(self, batch: TokenBatch, *, first_only: bool = False) -> Floats:
        """Return the last layer's state of each token of each row, or of its first token."""
        states = self._weights["embeddings.word_embeddings.weight"][batch.ids]
        states += self._weights["embeddings.token_type_embeddings.weight"][batch.types]
        states += self._weights["embeddings.position_embeddings.weight"][: batch.ids.shape[1]]
        states = self._layer_norm("embeddings.LayerNorm", states)
        padding = np.where(batch.mask, 0, -np.inf).astype(np.float32)[:, None, None, :]
        for number in range(self._layers):
            query_states = states[:, :1] if first_only and number == self._layers - 1 else states
            states = self._layer(f"encoder.layer.{number}", query_states, states, padding)
        return states

    def _layer(self, name: str, query_states: Floats, states: Floats, padding: Floats) -> Floats:
        """Run one encoder layer for the tokens in `query_states`, which attend to `states`."""
        attended = self._attention(f"{name}.attention.self", query_states, states, padding)
        hidden = query_states + self._linear(f"{name}.attention.output.dense", attended)
        hidden = self._layer_norm(f"{name}.attention.output.LayerNorm", hidden)
        inner = _gelu(self._linear(f"{name}.intermediate.dense", hidden))
        hidden += self._linear(f"{name}.output.dense", inner)
        return self._layer_norm(f"{name}.output.LayerNorm", hidden)

    def _attention(
        self, name: str, query_states: Floats, states: Floats, padding: Floats
    ) -> Floats:
        def project_heads(part: str, inputs: Floats) -> Floats:
            projected = self._linear(f"{name}.{part}", inputs)
            return projected.reshape(*inputs.shape[:2], self._heads, -1).swapaxes(1, 2)

        queries = project_heads("query", query_states)
        queries *= queries.shape[-1] ** -0.5
        weights = queries @ project_heads("key", states).swapaxes(2, 3)
        weights += padding
        weights -= weights.max(-1, keepdims=True)
        np.exp(weights, out=weights)
        attended: Floats = weights @ project_heads("value", states) / weights.sum(-1, keepdims=True)
        return attended.swapaxes(1, 2).reshape(query_states.shape)

    def _linear(self, name: str, inputs: Floats) -> Floats:
        result = inputs.reshape(-1, inputs.shape[-1]) @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result.reshape(*inputs.shape[:-1], -1)

    def _layer_norm(self, name: str, states: Floats) -> Floats:
        """Normalize the states in place, and return them."""
        states -= states.mean(-1, keepdims=True)
        states /= np.sqrt(np.square(states).mean(-1, keepdims=True) + self._epsilon)
        states *= self._weights[f"{name}.weight"]
        states += self._weights[f"{name}.bias"]
        return states


def _gelu(values: Floats) -> Floats:
    """Apply GELU in place, as max(x, 0) - |x| erfc(|x| / √2) / 2.

    It takes a few rows at a time, so that they stay in the processor's cache.
    """
    rows = values.reshape(-1, values.shape[-1])
    for start in range(0, len(rows), _GELU_ROWS):
        part = rows[start : start + _GELU_ROWS]
        magnitude = np.abs(part)
        step = 1 / (1 + _ERF_SCALE * 0.5**0.5 * magnitude)
        tail = step * (_ERF_TERMS[0] / 2)
        for term in _ERF_TERMS[1:]:
            tail += term / 2
            tail *= step
        tail *= magnitude * np.exp(-0.5 * magnitude * magnitude)
        np.maximum(part, 0, out=part)
        part -= tail
    return rows.reshape(values.shape)
