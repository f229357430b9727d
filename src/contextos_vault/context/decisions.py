"""Questions about decisions. A decision seldom repeats its subject, so its surroundings count."""

import re

from contextos_vault.context.passages import Passage, passages_of
from contextos_vault.notes.text import without_prefix
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_ASKS = re.compile(r"\b(?:decid(?:e|ed|es|ing)|decisions?|agreed?|choose|chosen?)\b", re.I)
# What a decision scores at least, where the best keyword match scores 1.
_MATCHING, _NEARBY = 1.0, 0.75


def subject_of(query: str) -> str | None:
    """The query less its words for deciding, if it has any."""
    return _ASKS.sub(" ", query) if _ASKS.search(query) else None


def decisions_first(snapshot: Snapshot, scores: dict[Passage, float]) -> dict[Passage, float]:
    """Raise each decision that matches, or stands in a meeting or a section that does."""

    def around(passage: Passage) -> object:
        """A meeting is about one thing, unless it has sub-headings for several."""
        section = passage.note.section_at(passage.block.start)
        is_meeting = snapshot.kind(passage.note.path) is Kind.MEETING
        return passage.note, None if is_meeting and not (section and section.level > 2) else section

    best: dict[object, Passage] = {}
    for passage in scores:
        best.setdefault(around(passage), passage)
    raised = dict(scores)
    for passage in (p for note in dict.fromkeys(p.note for p in scores) for p in passages_of(note)):
        if (near := best.get(around(passage))) and _is_decision(snapshot, passage):
            floor = _MATCHING if passage in scores else _NEARBY
            # The passage that matched may well hold the reason.
            for one in (passage, near):
                raised[one] = max(raised.get(one, 0), floor + scores[near] / 2)
    top = max(raised.values(), default=1.0)
    return {p: raised[p] / top for p in sorted(raised, key=raised.__getitem__, reverse=True)}


def _is_decision(snapshot: Snapshot, passage: Passage) -> bool:
    vocabulary, lines = snapshot.settings.vocabulary, passage.text.split("\n")
    labels = (without_prefix(line).partition(":")[0] for line in lines if ":" in line)
    is_listed = "decisions" in map(vocabulary.kind_of, passage.headings)
    return (
        is_listed
        or "#type/decision" in passage.text
        or "decision" in map(vocabulary.marker, labels)
    )
