"""Whether a context is near its limit, and what it could best do without."""

from collections import Counter
from datetime import date, timedelta

from contextos_vault.markdown.text import words
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.evidence import dated_notes
from contextos_vault.vault.content.generated import generated_lines
from contextos_vault.vault.content.journals import days_of
from contextos_vault.vault.content.statements import Statement, StatementKind, statements_of
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens, note_tokens

NEAR, AIM = 0.8, 0.65  # shares of the limit: when to ask, and how far to shorten
_RECENT = timedelta(days=90)
_SOURCE_TOKENS = 12  # about what a line's bullet and source cost
_COMMON_SHARE = 0.2  # a word in more of the recent lines than this tells nothing


def tokens_to_retire(snapshot: Snapshot, domain: Domain) -> int:
    """Return how many tokens should leave the context: none unless it is near its limit."""
    context, limit = snapshot.note(domain.context), snapshot.settings.context_limit
    tokens = note_tokens(context) if context else 0
    return tokens - int(AIM * limit) if tokens > NEAR * limit else 0


def first_to_retire(snapshot: Snapshot, domain: Domain, tokens: int) -> list[Statement]:
    """Return statements that add up to `tokens`, the longest unused first.

    A statement was last used when it was written, or when a journal or a meeting note of the last
    90 days had most of its telling words in one line.
    """
    recent = _recent_lines(snapshot)
    spread = Counter(word for _, line in recent for word in line)
    common = {word for word, count in spread.items() if count > _COMMON_SHARE * len(recent) + 1}

    def last_use(statement: Statement) -> tuple[date, date]:
        telling = _long_words(statement.key or statement.text) - common
        uses = [day for day, line in recent if telling and len(telling & line) > len(telling) / 2]
        written = statement.day or date.min
        return max([written, *uses]), written

    own = [s for s in statements_of(snapshot, domain) if s.kind is not StatementKind.DECISION]
    chosen = []
    for statement in sorted(own, key=last_use):
        if tokens <= 0:
            break
        chosen.append(statement)
        tokens -= count_tokens(statement.text) + (_SOURCE_TOKENS if statement.day else 0)
    return chosen


def _recent_lines(snapshot: Snapshot) -> list[tuple[date, set[str]]]:
    found = []
    for path, day in days_of(snapshot, dated_notes(snapshot)).items():
        note = (
            day and snapshot.today - _RECENT <= day <= snapshot.today and snapshot.shareable(path)
        )
        if day and note:
            skip = generated_lines(note)
            lines = (line for number, line in enumerate(note.visible) if number not in skip)
            found += [(day, _long_words(line)) for line in lines if line.strip()]
    return found


def _long_words(text: str) -> set[str]:
    return {word for word in words(text).split() if len(word) > 3 or word.isdigit()}
