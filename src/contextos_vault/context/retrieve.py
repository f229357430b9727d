"""Keyword retrieval: rank whole notes, then the passages of the best of them."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from contextos_vault.context.passages import Passage, passages_of
from contextos_vault.notes.note import Note

NOTES_READ_CLOSELY = 40
MAX_TERMS = 64

_NOTE_WEIGHT = 0.3  # how much a passage gains from standing in a note that fits the query
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0dff])+")
_STOP_WORDS = """a about after again all also am an and any are as at be because been before being
both but by can could d did didn do does doesn doing don each ever for from get got had has have
having he her here him his how i if in into is isn it its just ll m many me more most much my no
nor not now of off on once only or other our out over own re really s same she should so some such
t than that the their them then there these they this those to too until up us ve very was we were
what when where which while who whom why will with would you your"""
_STOP = frozenset(_STOP_WORDS.split())


def retrieve(
    query: str, notes: Sequence[Note], allowed: Callable[[Note], bool]
) -> dict[Passage, float]:
    """Passages that share words with `query`, best first, scored from 0 to 1."""
    ranked = _rank(query, (f"{note.name}\n{note.text}" for note in notes))
    best: dict[Note, float] = {}
    for index, score in ranked:
        if len(best) < NOTES_READ_CLOSELY and allowed(notes[index]):
            best[notes[index]] = score
    passages = [passage for note in best for passage in passages_of(note)]
    scores = {
        passages[index]: score + _NOTE_WEIGHT * best[passages[index].note]
        for index, score in _rank(query, map(_searched_text, passages))
    }
    top = max(scores.values(), default=1.0)
    return {p: scores[p] / top for p in sorted(scores, key=scores.__getitem__, reverse=True)}


def telling_terms(query: str) -> list[str]:
    return [word for word in _terms(query) if word not in _STOP]


def _terms(query: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(_with_pairs(query.lower()))))


def _searched_text(passage: Passage) -> str:
    return "\n".join([passage.note.name, *(s.title for s in passage.headings), passage.text])


def _rank(query: str, texts: Iterable[str]) -> list[tuple[int, float]]:
    """The index and BM25 score of each matching text, relative to the best."""
    terms = (telling_terms(query) or _terms(query))[:MAX_TERMS]
    if not terms:
        return []
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(
            "CREATE VIRTUAL TABLE texts USING fts5(body, content='', "
            "tokenize='porter unicode61 remove_diacritics 2')"
        )
        rows = enumerate(_with_pairs(text).encode(errors="replace").decode() for text in texts)
        database.executemany("INSERT INTO texts(rowid, body) VALUES (?, ?)", rows)
        # Each term is quoted and holds only letters and digits, so a query is never FTS syntax.
        matches = database.execute(
            "SELECT rowid, -rank FROM texts WHERE texts MATCH ? ORDER BY rank, rowid",
            [" OR ".join(f'"{term}"' for term in terms)],
        ).fetchall()
    return [(index, score / matches[0][1]) for index, score in matches]


def _with_pairs(text: str) -> str:
    """Scripts without spaces are matched by overlapping pairs of characters."""

    def pairs(run: re.Match[str]) -> str:
        return f" {' '.join(run[0][i : i + 2] for i in range(max(len(run[0]) - 1, 1)))} "

    return text if text.isascii() else _UNSPACED.sub(pairs, text)
