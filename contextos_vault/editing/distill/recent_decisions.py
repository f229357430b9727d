"""Recent decisions, whether or not they have been distilled yet."""

from collections.abc import Iterator
from datetime import date, timedelta

from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.generated import generated_lines
from contextos_vault.vault.content.items import ItemReader
from contextos_vault.vault.content.journals import days_of
from contextos_vault.vault.content.vault_items import Item, ItemKind
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

RECENT = timedelta(days=90)


def noted_decisions(snapshot: Snapshot) -> Iterator[Item]:
    """Those in journals and meeting notes, less what is only quoted there."""
    for path, day in days_of(snapshot, snapshot.paths_of(Kind.DAILY, Kind.MEETING)).items():
        if day and snapshot.today - day <= RECENT and (note := snapshot.shareable(path)):
            yield from (item for item in decisions_in(snapshot, note, day) if not item.imported)


def decisions_in(
    snapshot: Snapshot, note: Note, day: date | None, within: range | None = None
) -> Iterator[Item]:
    if day and timedelta() <= snapshot.today - day <= RECENT:
        reader = ItemReader(note, day, snapshot.settings.vocabulary, generated_lines(note))
        yield from (item for item in reader.items(within) if item.kind is ItemKind.DECISION)
