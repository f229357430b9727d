"""Texts as token ids, in batches of similar length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, Truncation

from contextos_vault.models.embeddings.model_files import ModelFiles

# Larger batches fall out of the processor's cache and are slower.
_BATCH_TOKENS = 512


@dataclass(frozen=True)
class Batch:
    places: list[int]  # of its rows among the texts
    ids: NDArray[np.int64]
    types: NDArray[np.int64]
    mask: NDArray[np.int64]


class Batcher:
    def __init__(self, files: ModelFiles, most_tokens: int) -> None:
        with files.blamed("tokenizer.json"):
            self._tokenizer = Tokenizer.from_file(files.folder / "tokenizer.json").compile()
            self._truncation = Truncation(most_tokens)

    def batches(self, texts: Sequence[str], query: str | None = None) -> Iterator[Batch]:
        inputs = [_whole(t) if query is None else (_whole(query), _whole(t)) for t in texts]
        # A note that mentions [SEP] means those characters.
        rows = self._tokenizer.encode_batch(
            inputs, encode_special_tokens=True, padding=None, truncation=self._truncation
        )
        order = sorted(range(len(rows)), key=lambda place: -len(rows[place]))
        start = 0
        while start < len(order):
            count = max(1, _BATCH_TOKENS // max(1, len(rows[order[start]])))
            yield _padded(order[start : start + count], rows)
            start += count


def _whole(text: str) -> str:
    """A file name or an export can hold half a character, which the tokenizer refuses."""
    return text.encode("utf-8", "replace").decode()


def _padded(places: list[int], rows: list[Encoding]) -> Batch:
    ids, types, mask = np.zeros((3, len(places), len(rows[places[0]])), np.int64)
    for number, place in enumerate(places):
        row = rows[place]
        ids[number, : len(row)] = row.ids
        types[number, : len(row)] = row.type_ids
        mask[number, : len(row)] = 1
    return Batch(places, ids, types, mask)
