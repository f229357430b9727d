"""Tokenize texts for a local model, in batches of similar length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, Truncation

from contextos_vault.models.embeddings.model_files import ModelFiles

# Larger batches fall out of the processor's cache and are slower.
_BATCH_TOKENS = 512


@dataclass(frozen=True)
class TokenBatch:
    """Holds the token ids of several texts, padded to one length."""

    text_numbers: list[int]  # for each row, which of the texts it holds
    ids: NDArray[np.int64]
    types: NDArray[np.int64]  # 0 for the first text of a pair, and 1 for the second
    mask: NDArray[np.int64]  # 1 for a token, and 0 for padding


class TokenBatcher:
    """Tokenizes texts with a model's own tokenizer, and cuts each to `max_tokens`."""

    def __init__(self, files: ModelFiles, max_tokens: int) -> None:
        with files.reporting_damage("tokenizer.json"):
            self._tokenizer = Tokenizer.from_file(files.folder / "tokenizer.json").compile()
            self._truncation = Truncation(max_tokens)

    def batches(self, texts: Sequence[str], query: str | None = None) -> Iterator[TokenBatch]:
        """Yield the texts in batches, longest first. With a query, each is paired with it."""
        inputs = [
            _encodable(text) if query is None else (_encodable(query), _encodable(text))
            for text in texts
        ]
        # A note that mentions [SEP] means those characters.
        encodings = self._tokenizer.encode_batch(
            inputs, encode_special_tokens=True, padding=None, truncation=self._truncation
        )
        order = sorted(range(len(encodings)), key=lambda text_number: -len(encodings[text_number]))
        start = 0
        while start < len(order):
            count = max(1, _BATCH_TOKENS // max(1, len(encodings[order[start]])))
            yield _pad_batch(order[start : start + count], encodings)
            start += count


def _encodable(text: str) -> str:
    """Replace half characters, which a file name can hold and the tokenizer refuses."""
    return text.encode("utf-8", "replace").decode()


def _pad_batch(text_numbers: list[int], encodings: list[Encoding]) -> TokenBatch:
    """Return these texts as one batch. The first of them must be the longest."""
    ids, types, mask = np.zeros((3, len(text_numbers), len(encodings[text_numbers[0]])), np.int64)
    for row_number, text_number in enumerate(text_numbers):
        encoding = encodings[text_number]
        ids[row_number, : len(encoding)] = encoding.ids
        types[row_number, : len(encoding)] = encoding.type_ids
        mask[row_number, : len(encoding)] = 1
    return TokenBatch(text_numbers, ids, types, mask)
