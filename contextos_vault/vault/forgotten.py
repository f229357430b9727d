"""Recognise forgotten text without keeping it.

Only a fingerprint of its words is stored. The fingerprints travel with the `never_store` patterns,
so whatever masks a secret also masks a forgotten sentence.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import fold, prefix_of, sentence_spans, without_prefix

FORMAT = 1
MASK = "[forgotten]"
BLANK_LIST = f"""\
---
format: {FORMAT}
---
Fingerprints of what you asked to forget. If you delete a line, that text can be served again.
"""
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = lazy_pattern(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+")
_NEW_BLOCK = lazy_pattern(r"\n\s*(?:\n|[-*+#] )")
_ROW = lazy_pattern(r"- [0-9-]{10} (hidden|forgotten) `([0-9]{1,4}\.\w\w\.\w{16})`\s*")


class ForgottenFingerprint(str):
    """Stands for a forgotten text: its number of words, a hint at the first, and a digest."""


@dataclass(frozen=True)
class ForgottenRow:
    """Holds one line of the list of what is forgotten."""

    fingerprint: ForgottenFingerprint
    is_confirmed: bool  # otherwise an assistant has only hidden it
    line: int


def fingerprint_of(text: str) -> ForgottenFingerprint | None:
    """Return a fingerprint of a text's words, if it has any, whatever their case or spacing."""
    found = [fold(word) for word in _WORD.findall(text)]
    return _fingerprint(found) if found else None


def rows_in(lines: Sequence[str]) -> list[ForgottenRow]:
    """Parse the list of what is forgotten."""
    matches = ((number, _ROW.fullmatch(line)) for number, line in enumerate(lines))
    return [
        ForgottenRow(ForgottenFingerprint(m[2]), m[1] == "forgotten", n) for n, m in matches if m
    ]


def has_forgotten(text: str, never_store: Iterable[str]) -> bool:
    """Return whether a text holds anything that was forgotten."""
    return any(_matches(text, never_store))


def forgotten_sentences(text: str, never_store: Iterable[str]) -> list[tuple[int, int]]:
    """Return the spans of the sentences that hold a forgotten text. No span crosses a line end."""
    spans: set[tuple[int, int]] = set()
    for start, end in _matches(text, never_store):
        position = text.rfind("\n", 0, start) + 1
        while position < end:
            line = text[position:].partition("\n")[0]
            lead = prefix_of(line).end()
            for first, last in sentence_spans(line[lead:]):
                first, last = position + lead + first, position + lead + last
                if first < end and start < last:
                    spans.add((first, last))
            position += len(line) + 1
    return sorted(spans)


def without_forgotten(text: str, never_store: Iterable[str]) -> str:
    """Return the text with each sentence that holds forgotten words masked."""
    for start, end in reversed(forgotten_sentences(text, never_store)):
        text = f"{text[:start]}{MASK}{text[end:]}"
    return text


def without_forgotten_words(text: str, never_store: Iterable[str]) -> str:
    """Return the text with only the forgotten words masked, and not their sentences."""
    covered = len(text)
    for start, end in sorted(_matches(text, never_store), reverse=True):
        text, covered = f"{text[:start]}{MASK}{text[min(end, covered) :]}", start
    return text


def is_all_masked(text: str) -> bool:
    """Return whether masking has left a line with no words of its own."""
    return MASK in text and not _WORD.search(without_prefix(text.replace(MASK, "")))


def _matches(text: str, never_store: Iterable[str]) -> Iterator[tuple[int, int]]:
    """Yield the span of each forgotten text. None runs from one block into the next."""
    wanted = [entry for entry in never_store if isinstance(entry, ForgottenFingerprint)]
    if not wanted:
        return
    found = list(_WORD.finditer(text))
    folded = [fold(match[0]) for match in found]
    hints = list(map(_hint, folded))
    for fingerprint in wanted:
        count, hint, _ = fingerprint.split(".")
        for first in (n for n, other in enumerate(hints) if other == hint):
            last = first + int(count)
            if _fingerprint(folded[first:last]) == fingerprint:
                start, end = found[first].start(), found[last - 1].end()
                if not _NEW_BLOCK.search(text, start, end):
                    yield start, end


def _fingerprint(words: Sequence[str]) -> ForgottenFingerprint:
    return ForgottenFingerprint(f"{len(words)}.{_hint(words[0])}.{digest(' '.join(words), 16)}")


@lru_cache(maxsize=50_000)
def _hint(word: str) -> str:
    """Return a short code for a first word, so that most places need no full digest."""
    return digest(word, 2)
