"""Compute embeddings with an ONNX model on this computer."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from contextos_vault.models.embeddings.batches import TokenBatch, TokenBatcher
from contextos_vault.models.embeddings.model_files import ModelFiles
from contextos_vault.models.embeddings.vectors import text_prefixes, unit_vectors

# Otherwise the official builds report to their maker, from the moment they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_METHOD_VERSION = 1  # raise it with any change here that alters the vectors
_THREADS = min(os.cpu_count() or 1, 8)
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "mean": "mean", "cls": "cls"}


class OnnxEmbedder:
    """Implements `Embedder` with ONNX Runtime. Its name is a digest of the model's files."""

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
            self._session = _open_session(files.weights)
            fingerprint = repr((_METHOD_VERSION, files.digest(), self._prefixes))
        self._inputs = [model_input.name for model_input in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        if self._output == "logits":
            raise files.unsupported_error("it gives scores, not embeddings")
        if self._output != "sentence_embedding":
            _require_no_layers_after_pooling(files)
        self.name = f"onnx-{hashlib.sha256(fingerprint.encode()).hexdigest()[:20]}"

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        """Return a unit vector for each text. Raises ModelError."""
        by_number: dict[int, bytes] = {}
        passage_prefix, query_prefix = self._prefixes
        prefix = query_prefix if are_queries else passage_prefix
        with (
            self._files.reporting_damage(self._files.names[0]),
            ThreadPoolExecutor(_THREADS) as pool,
        ):
            batches = list(self._batcher.batches([prefix + text for text in texts]))
            for batch, vectors in zip(batches, pool.map(self._embed_batch, batches), strict=True):
                by_number.update(zip(batch.text_numbers, vectors, strict=True))
        return [by_number[number] for number in range(len(texts))]

    def _embed_batch(self, batch: TokenBatch) -> list[bytes]:
        """Run the model, and pool each text's token states into one vector."""
        arrays = {
            "input_ids": batch.ids,
            "token_type_ids": batch.types,
            "attention_mask": batch.mask,
        }
        (states,) = self._session.run([self._output], {name: arrays[name] for name in self._inputs})
        if states.ndim == 2:  # the model has pooled already
            return unit_vectors(states)
        if self._pooling == "cls":
            return unit_vectors(states[:, 0])
        # The sum has the direction of the mean.
        return unit_vectors(np.einsum("btd,bt->bd", states, batch.mask.astype(np.float32)))


def _open_session(weights: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # what goes wrong is raised as well
    options.intra_op_num_threads = 1  # a batch for each core is faster than all cores on each
    return onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])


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
    """Raise if the model has a sentence-transformers layer that the ONNX file leaves out."""
    with files.reporting_damage("modules.json"):
        kinds = {module["type"].rpartition(".")[2] for module in files.read_json("modules.json")}
    if others := sorted(kinds - {"Transformer", "Pooling", "Normalize"}):
        raise files.unsupported_error(f"its {others[0]} layer is not in the ONNX file")
