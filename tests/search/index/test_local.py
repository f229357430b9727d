import hashlib
import random
from contextlib import closing

import pytest
from index_support import sync_with

from contextos_vault.markdown.note import Note
from contextos_vault.search.index import record, sqlite
from contextos_vault.search.index.backend import PassageEntry
from contextos_vault.search.index.sqlite import SqliteBackend

WORDS = [f"w{n}" for n in range(40)]
SAMPLE = """---
aliases: [Café]
pinned: true
---
# Title

## 2026-03-09

- Price: 1,000 for C++ in 東京, see [[Plan|the plan]] and [it](a%20b.md)
- [x] We bought _three_ 🦦

| a | b |
|---|---|
| password: hunter2hunter2 | `code` |
"""


def entries(note):
    chance, weights = random.Random(note), [1 / (n + 1) for n in range(len(WORDS))]
    lengths = (chance.randint(1, 12) for _ in range(chance.randint(1, 4)))
    return [
        PassageEntry("", " ".join(chance.choices(WORDS, weights, k=length))) for length in lengths
    ]


@pytest.mark.parametrize("rows", [1, 60])
def test_asking_for_rare_terms_first_gives_the_same_notes(monkeypatch, rows):
    chance, notes = random.Random(rows), [f"n{n}" for n in range(300)]
    with closing(SqliteBackend(None)) as index:
        sync_with(index, notes, entries)
        for _ in range(100):
            among = chance.choice([None, chance.sample(notes, 100)])
            asked = (chance.sample(WORDS, chance.randint(1, 6)), chance.randint(1, 30), among)
            monkeypatch.setattr(sqlite, "FIRST_ROUND_ROWS", 10**9)
            at_once = index.by_keyword(*asked)
            monkeypatch.setattr(sqlite, "FIRST_ROUND_ROWS", rows)
            assert index.by_keyword(*asked) == at_once


def test_a_change_to_records_comes_with_a_new_version():
    """Else an index built by the last release would be read as if it were current."""
    made = record.build_record(Note("Sales/_index.md", SAMPLE), ())
    assert (record.VERSION, hashlib.sha256(repr(tuple(made)).encode()).hexdigest()[:12]) == (
        3,
        "77a9bbe3049a",
    )
