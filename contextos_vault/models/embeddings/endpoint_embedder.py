"""Embeddings from an OpenAI-compatible server."""

import json
from collections.abc import Sequence
from urllib.parse import urlsplit

import openai

from contextos_vault.config import Model
from contextos_vault.models import connection
from contextos_vault.models.chat.openai_api import client_for
from contextos_vault.models.connection import key_for
from contextos_vault.models.embeddings.vectors import prefixes, unit_vectors
from contextos_vault.models.errors import ModelError, quoted

# With 4,096 dimensions, the reply still stays under its size limit.
_BATCH = 16
# The usual advice for these names settings that only `model` has.
_ADVICE = {
    "model-question-too-long": "Raise the server's context size, or choose another model.",
    "model-request-refused": "Check `embeddings` in config.yaml.",
}


class EndpointEmbedder:
    def __init__(self, model: Model) -> None:
        address = urlsplit(model.address)
        self.name = f"{model.name} at {address.netloc.lower()}{address.path}"
        self._model = model
        self._vector_bytes = 0

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        model, key = self._model, key_for(self._model)
        prefix = prefixes(model.name)[are_queries]
        # Servers refuse an empty text, and UTF-8 cannot carry half a character.
        inputs = [(prefix + text).encode("utf-8", "replace").decode() or " " for text in texts]
        vectors: list[bytes] = []
        try:
            with client_for(model, key) as client:
                create = client.embeddings.with_raw_response.create
                for start in range(0, len(inputs), _BATCH):
                    batch = inputs[start : start + _BATCH]
                    reply = create(model=model.name, input=batch, encoding_format="float")
                    vectors += self._vectors(reply.http_response.text, len(batch), key)
        except openai.APIStatusError as error:
            raise _for_embeddings(connection.rejected(model, key, error.response)) from None
        except openai.APIConnectionError as error:
            raise connection.unreachable(model, key, error) from None
        return vectors

    def _vectors(self, body: str, count: int, key: str | None) -> list[bytes]:
        try:
            items = json.loads(body)["data"]
            rows = {item.get("index", n): item["embedding"] for n, item in enumerate(items)}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self._unusable(f"it holds no embeddings: {quoted(body, key)}") from None
        if len(items) != count or rows.keys() != set(range(count)):
            raise self._unusable(f"it does not hold one vector for each of the {count} texts")
        try:
            vectors = unit_vectors([rows[number] for number in range(count)])
        except (ValueError, TypeError, OverflowError):
            raise self._unusable("its vectors are zero, not numbers or of unequal size") from None
        before, now = self._vector_bytes, len(vectors[0])
        if before not in (0, now):
            raise self._unusable(f"its vectors have {now // 4} dimensions, not {before // 4}")
        self._vector_bytes = now
        return vectors

    def _unusable(self, reason: str) -> ModelError:
        message = (
            f"The reply of {self._model.label} cannot be used: {reason}. "
            "Check `url` and `name` under `embeddings` in config.yaml."
        )
        return ModelError("model-server-failed", message)


def _for_embeddings(error: ModelError) -> ModelError:
    if error.code not in _ADVICE:
        return error
    advice = _ADVICE[error.code]
    return ModelError(error.code, error.without_advice, error.is_about_reply, advice=advice)
