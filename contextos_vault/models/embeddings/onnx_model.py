"""Run an embedding model's ONNX file with ONNX Runtime."""

import os

from contextos_vault.models.embeddings.batches import TokenBatch
from contextos_vault.models.embeddings.bert import Floats
from contextos_vault.models.embeddings.model_files import ModelFiles

# Otherwise the official builds report to their maker, from the moment they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class OnnxModel:
    """Gives the state of each token, or of each text if the model pools by itself."""

    def __init__(self, files: ModelFiles) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # what goes wrong is raised as well
        options.intra_op_num_threads = 1  # a batch for each core is faster than all cores on each
        providers = ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(str(files.weights), options, providers)
        self._inputs = [model_input.name for model_input in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self.pools = "sentence_embedding" in outputs
        self._output = "sentence_embedding" if self.pools else outputs[0]
        if self._output == "logits":
            raise files.unsupported_error("it gives scores, not embeddings")

    def states(self, batch: TokenBatch) -> Floats:
        """Return the model's output for each row of the batch."""
        arrays = {
            "input_ids": batch.ids,
            "token_type_ids": batch.types,
            "attention_mask": batch.mask,
        }
        inputs = {name: arrays[name] for name in self._inputs}
        states: Floats = self._session.run([self._output], inputs)[0]
        return states
