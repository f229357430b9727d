"""Embeddings from an ONNX model on this computer."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from contextos_vault.models.embeddings.batches import Batch, Batcher
from contextos_vault.models.embeddings.model_files import ModelFiles
from contextos_vault.models.embeddings.vectors import prefixes, unit_vectors

# Otherwise the official builds report to their maker, from the moment they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_METHOD = 1  # raise it with any change here that alters the vectors
_THREADS = min(os.cpu_count() or 1, 8)
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "mean": "mean", "cls": "cls"}


class OnnxEmbedder:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        with files.blamed("config.json"):
            config = files.settings("config.json")
            origin = str(config.get("_name_or_path", ""))
            positions = int(config.get("max_position_embeddings", 512))
        with files.blamed("sentence_bert_config.json"):
            stated = files.settings("sentence_bert_config.json").get("max_seq_length")
            most_tokens = min(int(stated or (256 if "MiniLM" in origin else 512)), positions)
        self._prefixes = prefixes(origin, Path(files.source).name)
        self._pooling = _pooling(files)
        self._batcher = Batcher(files, most_tokens)
        with files.blamed(files.names[0]):
            self._session = _session(files.weights)
            recipe = repr((_METHOD, files.digest(), self._prefixes))
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        if self._output == "logits":
            raise files.unsupported("it gives scores, not embeddings")
        if self._output != "sentence_embedding":
            _require_no_layers_after_pooling(files)
        self.name = f"onnx-{hashlib.sha256(recipe.encode()).hexdigest()[:20]}"

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        found: dict[int, bytes] = {}
        prefix = self._prefixes[are_queries]
        with self._files.blamed(self._files.names[0]), ThreadPoolExecutor(_THREADS) as pool:
            batches = list(self._batcher.batches([prefix + text for text in texts]))
            for batch, vectors in zip(batches, pool.map(self._vectors, batches), strict=True):
                found.update(zip(batch.places, vectors, strict=True))
        return [found[place] for place in range(len(texts))]

    def _vectors(self, batch: Batch) -> list[bytes]:
        known = {"input_ids": batch.ids, "token_type_ids": batch.types}
        known["attention_mask"] = batch.mask
        (states,) = self._session.run([self._output], {name: known[name] for name in self._inputs})
        if states.ndim == 2:
            return unit_vectors(states)
        if self._pooling == "cls":
            return unit_vectors(states[:, 0])
        # The sum has the direction of the mean.
        return unit_vectors(np.einsum("btd,bt->bd", states, batch.mask.astype(np.float32)))


def _session(weights: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # what goes wrong is raised as well
    options.intra_op_num_threads = 1  # a batch for each core is faster than all cores on each
    return onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])


def _pooling(files: ModelFiles) -> str:
    with files.blamed("1_Pooling/config.json"):
        settings = files.settings("1_Pooling/config.json")
        flags = [key for key, on in settings.items() if key.startswith("pooling_mode_") and on]
        mode = str(settings.get("pooling_mode") or "+".join(flags) or "mean")
    mode = mode.replace("pooling_mode_", "")
    if mode not in _POOLINGS:
        raise files.unsupported(f"it pools by {mode}, and only mean and CLS are supported")
    return _POOLINGS[mode]


def _require_no_layers_after_pooling(files: ModelFiles) -> None:
    with files.blamed("modules.json"):
        kinds = {module["type"].rpartition(".")[2] for module in files.settings("modules.json")}
    if others := sorted(kinds - {"Transformer", "Pooling", "Normalize"}):
        raise files.unsupported(f"its {others[0]} layer is not in the ONNX file")
