"""BERT with a classifier on top, in numpy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contextos_vault.models.embeddings.batches import Batch

Floats = NDArray[np.float32]

# Abramowitz and Stegun 7.1.26, since numpy has no erf. It is off by at most 1.5e-7.
_ERF_SCALE = 0.3275911
_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
_GELU_ROWS = 32


class Bert:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        self._layers = int(config["num_hidden_layers"])
        self._heads = int(config["num_attention_heads"])
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._weights: dict[str, Floats] = {
            name.removeprefix("bert."): np.asarray(values, np.float32)
            for name, values in weights.items()
        }

    def logits(self, batch: Batch) -> Floats:
        states = self._weights["embeddings.word_embeddings.weight"][batch.ids]
        states += self._weights["embeddings.token_type_embeddings.weight"][batch.types]
        states += self._weights["embeddings.position_embeddings.weight"][: batch.ids.shape[1]]
        states = self._normed("embeddings.LayerNorm", states)
        padding = np.where(batch.mask, 0, -np.inf).astype(np.float32)[:, None, None, :]
        for number in range(self._layers):
            # The classifier reads only the first token, so the last layer computes no other.
            wanted = states[:, :1] if number == self._layers - 1 else states
            states = self._layer(f"encoder.layer.{number}", wanted, states, padding)
        return self._linear("classifier", np.tanh(self._linear("pooler.dense", states[:, 0])))

    def _layer(self, name: str, wanted: Floats, states: Floats, padding: Floats) -> Floats:
        seen = self._attention(f"{name}.attention.self", wanted, states, padding)
        mixed = wanted + self._linear(f"{name}.attention.output.dense", seen)
        mixed = self._normed(f"{name}.attention.output.LayerNorm", mixed)
        inner = _gelu(self._linear(f"{name}.intermediate.dense", mixed))
        mixed += self._linear(f"{name}.output.dense", inner)
        return self._normed(f"{name}.output.LayerNorm", mixed)

    def _attention(self, name: str, wanted: Floats, states: Floats, padding: Floats) -> Floats:
        def by_head(part: str, given: Floats) -> Floats:
            projected = self._linear(f"{name}.{part}", given)
            return projected.reshape(*given.shape[:2], self._heads, -1).swapaxes(1, 2)

        queries = by_head("query", wanted)
        queries *= queries.shape[-1] ** -0.5
        shares = queries @ by_head("key", states).swapaxes(2, 3)
        shares += padding
        shares -= shares.max(-1, keepdims=True)
        np.exp(shares, out=shares)
        seen: Floats = shares @ by_head("value", states) / shares.sum(-1, keepdims=True)
        return seen.swapaxes(1, 2).reshape(wanted.shape)

    def _linear(self, name: str, given: Floats) -> Floats:
        result = given.reshape(-1, given.shape[-1]) @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result.reshape(*given.shape[:-1], -1)

    def _normed(self, name: str, states: Floats) -> Floats:
        states -= states.mean(-1, keepdims=True)
        states /= np.sqrt(np.square(states).mean(-1, keepdims=True) + self._epsilon)
        states *= self._weights[f"{name}.weight"]
        states += self._weights[f"{name}.bias"]
        return states


def _gelu(values: Floats) -> Floats:
    """max(x, 0) - |x| erfc(|x| / √2) / 2, a few rows at a time so that they stay in the cache."""
    rows = values.reshape(-1, values.shape[-1])
    for start in range(0, len(rows), _GELU_ROWS):
        part = rows[start : start + _GELU_ROWS]
        size = np.abs(part)
        step = 1 / (1 + _ERF_SCALE * 0.5**0.5 * size)
        tail = step * (_ERF_TERMS[0] / 2)
        for term in _ERF_TERMS[1:]:
            tail += term / 2
            tail *= step
        tail *= size * np.exp(-0.5 * size * size)
        np.maximum(part, 0, out=part)
        part -= tail
    return rows.reshape(values.shape)
