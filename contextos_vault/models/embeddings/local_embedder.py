"""Compute embeddings with a model on this computer."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from contextos_vault.models.embeddings.batches import TokenBatch, TokenBatcher
from contextos_vault.models.embeddings.bert import Bert, require_bert
from contextos_vault.models.embeddings.model_files import ModelFiles
from contextos_vault.models.embeddings.vectors import text_prefixes, unit_vectors

_METHOD_VERSION = 1  # raise it with any change here that alters the vectors
_THREADS = min(os.cpu_count() or 1, 8)
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "mean": "mean", "cls": "cls"}


class LocalEmbedder:
    """Implements `Embedder` on ONNX or safetensors weights. Its name is a digest of the files."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        with files.reporting_damage("config.json"):
            config = files.read_json("config.json")
            origin = str(config.get("_name_or_path", ""))
            positions = int(config.get("max_position_embeddings", 512))
        with files.reporting_damage("sentence_bert_config.json"):
            stated_limit = files.read_json("sentence_bert_config.json").get("max_seq_length")
            max_tokens = min(int(stated_limit or (256 if "MiniLM" in origin else 512)), positions)
        self._prefixes = text_prefixes(origin, Path(files.source).name)
        self._pooling = _read_pooling(files)
        self._batcher = TokenBatcher(files, max_tokens)
        with files.reporting_damage(files.names[0]):
            if files.weights.suffix == ".onnx":
                from contextos_vault.models.embeddings.onnx_model import OnnxModel

                model = OnnxModel(files)
                self._states, pools = model.states, model.pools
                self._threads = _THREADS
            else:
                from safetensors.numpy import load_file

                require_bert(files, config, "BertModel")
                self._states, pools = Bert(config, load_file(files.weights)).states, False
                self._threads = 1  # numpy shares the work among the cores itself
            fingerprint = repr((_METHOD_VERSION, files.digest(), self._prefixes))
        if not pools:
            _require_no_layers_after_pooling(files)
        digest = hashlib.sha256(fingerprint.encode()).hexdigest()[:20]
        self.name = f"{files.weights.suffix[1:]}-{digest}"

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        """Return a unit vector for each text. Raises ModelError."""
        by_number: dict[int, bytes] = {}
        passage_prefix, query_prefix = self._prefixes
        prefix = query_prefix if are_queries else passage_prefix
        with (
            self._files.reporting_damage(self._files.names[0]),
            ThreadPoolExecutor(self._threads) as pool,
        ):
            batches = list(self._batcher.batches([prefix + text for text in texts]))
            for batch, vectors in zip(batches, pool.map(self._embed_batch, batches), strict=True):
                by_number.update(zip(batch.text_numbers, vectors, strict=True))
        return [by_number[number] for number in range(len(texts))]

    def _embed_batch(self, batch: TokenBatch) -> list[bytes]:
        """Run the model, and pool each text's token states into one vector."""
        states = self._states(batch)
        if states.ndim == 2:  # the model has pooled already
            return unit_vectors(states)
        if self._pooling == "cls":
            return unit_vectors(states[:, 0])
        # The sum has the direction of the mean.
        return unit_vectors(np.einsum("btd,bt->bd", states, batch.mask.astype(np.float32)))


def _read_pooling(files: ModelFiles) -> str:
    """Return "mean" or "cls": how the model wants its token states to be pooled."""
    with files.reporting_damage("1_Pooling/config.json"):
        settings = files.read_json("1_Pooling/config.json")
        flags = [
            key for key, is_set in settings.items() if key.startswith("pooling_mode_") and is_set
        ]
        mode = str(settings.get("pooling_mode") or "+".join(flags) or "mean")
    mode = mode.replace("pooling_mode_", "")
    if mode not in _POOLINGS:
        raise files.unsupported_error(f"it pools by {mode}, and only mean and CLS are supported")
    return _POOLINGS[mode]


def _require_no_layers_after_pooling(files: ModelFiles) -> None:
    """Raise if the model has a sentence-transformers layer that its weights leave out."""
    with files.reporting_damage("modules.json"):
        kinds = {module["type"].rpartition(".")[2] for module in files.read_json("modules.json")}
    if others := sorted(kinds - {"Transformer", "Pooling", "Normalize"}):
        raise files.unsupported_error(f"its {others[0]} layer is not in {files.names[0]}")
