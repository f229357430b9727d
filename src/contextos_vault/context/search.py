"""The passages that fit a query best, as a list."""

from dataclasses import dataclass

from contextos_vault.context.offers import searched
from contextos_vault.errors import InputError
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Hit:
    path: str
    line: int  # from 1
    text: str
    score: float  # the best is 1
    quoted: bool  # it is from a transcript


def search(snapshot: Snapshot, query: str) -> list[Hit]:
    if not query.strip():
        raise InputError("text-empty", "The query is empty. Give some words to look for.")
    return [
        Hit(
            passage.note.path,
            passage.block.start + 1,
            redacted(passage.text, snapshot.settings.never_store),
            round(score, 3),
            "type/transcript" in passage.note.properties.texts("tags"),
        )
        for passage, score in searched(snapshot, query).items()
    ]
