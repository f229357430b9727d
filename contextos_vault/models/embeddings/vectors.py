"""Provide what both embedders need: the prefixes of texts, and the stored form of vectors."""

import re

import numpy as np
from numpy.typing import ArrayLike

_E5 = re.compile(r"(^|[-_/\\])e5-(small|base|large)(?!.*instruct)", re.I)


def unit_vectors(rows: ArrayLike) -> list[bytes]:
    """Return each row scaled to length 1, as little-endian float32.

    Raise ValueError unless all rows are equally long, finite and not zero.
    """
    matrix = np.asarray(rows, np.float64)
    if matrix.ndim != 2:
        raise ValueError("not one vector for each text")
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("a vector is zero or not finite")
    return [row.tobytes() for row in (matrix / lengths).astype("<f4")]


def text_prefixes(*names: str) -> tuple[str, str]:
    """Return what a model of these names was trained to see before a passage and a query."""
    return ("passage: ", "query: ") if any(map(_E5.search, names)) else ("", "")
