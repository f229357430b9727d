"""What comes with a domain besides its context: its decisions, and whatever is newer than it."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain, islice, zip_longest

from contextos_vault.markdown.note import Note
from contextos_vault.search.index.passages import Passage, is_passage, pieces_of
from contextos_vault.vault.content.decisions import is_decision, standing_decisions
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.logs import is_moved_history, log_entries
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.snapshot import Snapshot

# More than this of one kind would not fit the largest usual budget, and costs time to offer.
_MOST = 300
# These log lines and entries only tell how the context came to say what it says.
_RECORDS = (
    *("Fact:", "Unsettled:", "Noted:", "Confirmed:", "Rejected:", "Removed:", "Retired:"),
    *("Corrected:", "Edited out of the context:"),
)
_RECORD_ENTRIES = ("— review", "— dashboard corrected from the context")


def beyond_contexts(snapshot: Snapshot, domains: list[Domain]) -> dict[Passage, str]:
    """Return the passages to load after the domains' contexts, each with a label for its note.

    The kinds take turns, each newest first, so that a small budget gets some of each.
    """
    kinds = [
        [(passage, label) for passage in islice(find(snapshot, domain), _MOST)]
        for domain in domains
        for find, label in (
            (_newer_in_log, "newer than the context"),
            (_unread, "unread"),
            (_decisions, "standing decisions"),
        )
    ]
    return dict(filter(None, chain.from_iterable(zip_longest(*kinds))))


def _newer_in_log(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    """Yield what was logged since the context's `updated`. That day counts: it may be later."""
    context, log = snapshot.shareable(domain.context), snapshot.shareable(domain.log)
    if context is None or log is None:
        return
    since, vocabulary = context.properties.date("updated") or date.min, snapshot.settings.vocabulary
    for entry in sorted(log_entries(log), key=lambda entry: entry.day or date.min, reverse=True):
        section = entry.section
        if not entry.day or entry.day < since:
            return
        is_record = any(title in section.title for title in _RECORD_ENTRIES)
        if entry.day > snapshot.today or is_record or is_moved_history(log, section):
            continue
        for passage in _passages_at(log, section.lines):
            line = log.lines[passage.block.start]
            if not line.removeprefix("- ").startswith(_RECORDS) and not is_decision(
                line, vocabulary
            ):
                yield passage


def _unread(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    for passage in reversed(unread_queue(snapshot).of(domain)):
        if note := snapshot.shareable(passage.path):
            yield from _passages_at(note, passage.lines)


def _decisions(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    if log := snapshot.shareable(domain.log):
        decisions = standing_decisions(log, snapshot.settings.vocabulary)
        yield from _passages_at(log, (decision.line for decision in decisions))


def _passages_at(note: Note, lines: Iterable[int]) -> Iterator[Passage]:
    for block in dict.fromkeys(map(note.block_at, lines)):
        if block and is_passage(block, set()):
            yield from pieces_of(note, block)
