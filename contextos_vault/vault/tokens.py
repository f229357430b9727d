"""Count tokens in `cl100k_base`, and fit text to a limit. The table ships with the package."""

import gzip
import hashlib
from binascii import a2b_base64
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from cachetools import LRUCache, cached

from contextos_vault.errors import InputError
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted

if TYPE_CHECKING:
    from tiktoken import Encoding


T = TypeVar("T")

_TABLE = Path(__file__).parent / "data" / "cl100k_base.tiktoken.gz"
_SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
# Part of the encoding's definition, like the table, and under the same notice.
_SPLIT = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
# tiktoken's pattern matcher overflows its stack on a vast run of white space.
_VAST_GAP = lazy_pattern(r"(\s{10000})")
_COMMON_ROWS = 6000
_CHARACTERS_A_TOKEN = 8  # at most, in any real text: what is longer need not be counted
_FRAME = 60  # tokens kept for the line that says what was left out


def count_tokens(text: str) -> int:
    """Return the number of tokens in a text."""
    if len(text) <= 100_000:
        return len(_encoding().encode_ordinary(text))
    return sum(len(_encoding().encode_ordinary(piece)) for piece in _VAST_GAP.split(text))


# The key is the text's hash and length, so that the cache holds no text.
@cached(LRUCache(20_000), key=lambda note: (hash(note.text), len(note.text)), lock=Lock())
def note_tokens(note: Note) -> int:
    """Return the tokens of a whole note, whichever line ends it was saved with."""
    return count_tokens("\n".join([*note.lines, ""]))


def is_common_word(word: str) -> bool:
    """Return whether a lower-case word is among the commonest of English, as "support" is."""
    return f" {word}".encode() in _commonest_tokens()


def frequency_rank(word: str) -> int:
    """Return about how many words of English are commoner than a lower-case word."""
    first, *rest = _encoding().encode_ordinary(f" {word}")
    return _encoding().max_token_value if rest else first


@cache
def _commonest_tokens() -> frozenset[bytes]:
    # The table is in order of frequency, so its first rows serve as a list of common words.
    with gzip.open(_TABLE) as table:
        return frozenset(a2b_base64(row.split()[0]) for row in islice(table, _COMMON_ROWS))


@cache
def _encoding() -> "Encoding":
    from tiktoken import Encoding

    table = gzip.decompress(_TABLE.read_bytes())
    if hashlib.sha256(table).hexdigest() != _SHA256:
        raise InputError("install-damaged", "The token table is damaged. Reinstall the package.")
    # Each row is a token in base64, then its rank, which is the row's number.
    ranks = {a2b_base64(token): rank for rank, token in enumerate(table.split()[::2])}
    return Encoding("cl100k_base", pat_str=_SPLIT, mergeable_ranks=ranks, special_tokens={})


def fit_lines(lines: Sequence[str], token_limit: int, how: str) -> str:
    """Join as many lines as fit. If some are left out, say so, and `how` to get them."""
    if count_fitting(lines, token_limit) == len(lines):
        return "\n".join(lines)
    count = count_fitting(lines, token_limit - _FRAME)
    footer = f"Left out: {counted(len(lines) - count, 'more line')}. {how}"
    return "\n".join([*lines[:count], footer])


def count_fitting(texts: Sequence[str], token_limit: int) -> int:
    """Return how many of the texts, from the first, fit as lines within the limit."""
    left = token_limit
    for number, text in enumerate(texts):
        if len(text) > left * _CHARACTERS_A_TOKEN + 99:
            return number
        left -= line_cost(text)
        if left < 0:
            return number
    return len(texts)


def line_cost(text: str) -> int:
    """Return the tokens of a text with a line end after it."""
    return count_tokens(f"{text}\n")


def clip_to_tokens(line: str, token_limit: int) -> list[str]:
    """Return the start of a line that fits as a list of one, or none if too little does."""
    length = min(len(line), token_limit * _CHARACTERS_A_TOKEN)
    while length > 40 and line_cost(f"{line[:length]}…") > token_limit:
        length = length * 9 // 10
    return [f"{line[:length]}…"] if length > 40 else []


def shrink_to_fit(render: Callable[[int], tuple[T, int]], token_limit: int) -> T:
    """Render with an ever smaller allowance until the result fits, or no allowance is left.

    `render` takes an allowance in tokens, and returns its result and that result's real size.
    """
    allowance = token_limit
    while True:
        result, size = render(allowance)
        if size <= token_limit or allowance <= 0:
            return result
        allowance -= size - token_limit
