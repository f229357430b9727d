"""Get embeddings from an OpenAI-compatible server."""

import json
from collections.abc import Sequence
from urllib.parse import urlsplit

import openai

from contextos_vault.config import Model
from contextos_vault.models import connection
from contextos_vault.models.chat.openai_api import make_client
from contextos_vault.models.connection import read_api_key
from contextos_vault.models.embeddings.vectors import text_prefixes, unit_vectors
from contextos_vault.models.errors import ModelError, quote_safely

# With 4,096 dimensions, the reply still stays under its size limit.
_BATCH_SIZE = 16
# For these codes, the usual advice names settings that only the chat model has.
_ADVICE = {
    "model-question-too-long": "Raise the server's context size, or choose another model.",
    "model-request-refused": "Check `embeddings` in config.yaml.",
}


class EndpointEmbedder:
    """Implements `Embedder` by sending texts to a server."""

    def __init__(self, model: Model) -> None:
        address = urlsplit(model.address)
        self.name = f"{model.name} at {address.netloc.lower()}{address.path}"
        self._model = model
        self._dimensions: int | None = None  # of the first reply; later ones must match

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        """Return a unit vector for each text. Raises ModelError."""
        model, key = self._model, read_api_key(self._model)
        passage_prefix, query_prefix = text_prefixes(model.name)
        prefix = query_prefix if are_queries else passage_prefix
        # Servers refuse an empty text, and UTF-8 cannot carry half a character.
        inputs = [(prefix + text).encode("utf-8", "replace").decode() or " " for text in texts]
        vectors: list[bytes] = []
        try:
            with make_client(model, key) as client:
                create = client.embeddings.with_raw_response.create
                for start in range(0, len(inputs), _BATCH_SIZE):
                    batch = inputs[start : start + _BATCH_SIZE]
                    reply = create(model=model.name, input=batch, encoding_format="float")
                    vectors += self._parse_vectors(reply.http_response.text, len(batch), key)
        except openai.APIStatusError as error:
            raise _with_embeddings_advice(
                connection.status_error(model, key, error.response)
            ) from None
        except openai.APIConnectionError as error:
            raise connection.connection_error(model, key, error) from None
        return vectors

    def _parse_vectors(self, body: str, count: int, key: str | None) -> list[bytes]:
        """Return the `count` vectors in a response body, or raise if it has anything else."""
        try:
            items = json.loads(body)["data"]
            rows = {item.get("index", n): item["embedding"] for n, item in enumerate(items)}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reason = f"it holds no embeddings: {quote_safely(body, key)}"
            raise self._unusable_reply_error(reason) from None
        if len(items) != count or rows.keys() != set(range(count)):
            reason = f"it does not hold one vector for each of the {count} texts"
            raise self._unusable_reply_error(reason)
        try:
            vectors = unit_vectors([rows[number] for number in range(count)])
        except (ValueError, TypeError, OverflowError):
            reason = "its vectors are zero, not numbers or of unequal size"
            raise self._unusable_reply_error(reason) from None
        dimensions = len(vectors[0]) // 4
        if self._dimensions not in (None, dimensions):
            reason = f"its vectors have {dimensions} dimensions, not {self._dimensions}"
            raise self._unusable_reply_error(reason)
        self._dimensions = dimensions
        return vectors

    def _unusable_reply_error(self, reason: str) -> ModelError:
        message = (
            f"The reply of {self._model.label} cannot be used: {reason}. "
            "Check `url` and `name` under `embeddings` in config.yaml."
        )
        return ModelError("model-server-failed", message)


def _with_embeddings_advice(error: ModelError) -> ModelError:
    """Return the error with advice that fits the `embeddings` setting."""
    if error.code not in _ADVICE:
        return error
    advice = _ADVICE[error.code]
    return ModelError(error.code, error.without_advice, error.is_about_reply, advice=advice)
