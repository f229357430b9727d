"""Find what comes with a whole domain: its newer log, its unread passages and its decisions."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice, zip_longest

from contextos_vault.search.index.passages import (
    Passage,
    is_passage,
    split_block,
)
from contextos_vault.vault.content.decisions import is_decision, standing_decisions
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.logs import is_housekeeping, is_moved_history, log_entries
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

# More extra passages of one kind would not fit the largest usual budget, and would cost time.
_MAX_EXTRAS = 300
# These log lines and log entries only tell how the context came to say what it says.
_BOOKKEEPING_LINES = (
    *("Fact:", "Unsettled:", "Noted:", "Confirmed:", "Rejected:", "Removed:", "Retired:"),
    *("Corrected:", "Edited out of the context:"),
)


def extra_passages(snapshot: Snapshot, domains: list[Domain]) -> dict[Passage, str]:
    """Return the passages to load after the domains' contexts, each with a label for its note.

    The kinds take turns, each newest first, so that a small budget gets some of each.
    """
    kinds = [
        [(passage, label) for passage in islice(find(snapshot, domain), _MAX_EXTRAS)]
        for domain in domains
        for find, label in (
            (_newer_log_passages, "newer than the context"),
            (_unread_passages, "unread"),
            (_decision_passages, "standing decisions"),
        )
    ]
    return dict(labelled for turn in zip_longest(*kinds) for labelled in turn if labelled)


def _newer_log_passages(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    """Yield what was logged since the context was updated, but for decisions and bookkeeping.

    The day of the update counts too, since an entry of that day may be later than the update.
    """
    context, log = snapshot.note(domain.context), snapshot.note(domain.log)
    if context is None or log is None:
        return
    since = context.properties.date("updated") or date.min
    vocabulary = snapshot.settings.vocabulary
    for entry in sorted(log_entries(log), key=lambda entry: entry.day or date.min, reverse=True):
        section = entry.section
        if not entry.day or entry.day < since:
            return
        is_bookkeeping = is_housekeeping(section)
        if entry.day > snapshot.today or is_bookkeeping or is_moved_history(log, section):
            continue
        for passage in _passages_at(log, section.lines):
            line = log.lines[passage.block.start]
            is_bookkeeping = line.removeprefix("- ").startswith(_BOOKKEEPING_LINES)
            if not is_bookkeeping and not is_decision(line, vocabulary):
                yield passage


def _unread_passages(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    """Yield the domain's passages that wait to be filed, newest first."""
    for unread in reversed(unread_queue(snapshot).routed_to(domain)):
        if note := snapshot.note(unread.path):
            yield from _passages_at(note, unread.lines)


def _decision_passages(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    """Yield the decisions in the domain's log that still stand."""
    if log := snapshot.note(domain.log):
        decisions = standing_decisions(log, snapshot.settings.vocabulary)
        yield from _passages_at(log, (decision.line for decision in decisions))


def _passages_at(note: PublicNote, lines: Iterable[int]) -> Iterator[Passage]:
    """Yield the passages of each block that holds one of these lines."""
    for block in dict.fromkeys(map(note.block_at, lines)):
        if block and is_passage(block, generated=set()):
            yield from split_block(note, block)
