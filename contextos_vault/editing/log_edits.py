"""Work out what accepting the edits to a log would accept, so that the owner can see it first."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from contextos_vault.editing.seals import receipts_of_missing_lines
from contextos_vault.errors import InputError
from contextos_vault.markdown.note import Note
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.git import committed_text
from contextos_vault.storage.journal import Journal
from contextos_vault.vault.content.domains import Domain, domains
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.content.overwritten import overwritten_lines
from contextos_vault.vault.content.seals import broken_seals, finished_entries
from contextos_vault.vault.snapshot import Snapshot

_MAX_VERSIONS = 30  # of a log in the undo history, newest first


@dataclass(frozen=True)
class EditedDay:
    """Holds a day's entries as they were sealed and as they are now. Neither is masked."""

    day: date
    before: str | None  # None if no copy on this computer has the sealed text
    after: str


@dataclass(frozen=True)
class LogEdits:
    """Holds all that was changed in one domain's log and is not yet accepted."""

    domain: Domain
    days: list[EditedDay]
    missing_count: int  # of lines that were logged lately, and are gone or reworded


def unaccepted_edits(snapshot: Snapshot) -> Iterator[LogEdits]:
    """Yield the edits of each log that has any."""
    missing = [path for path, _ in overwritten_lines(snapshot)]
    results = {(r.destination, r.result) for r in receipts_of_missing_lines(snapshot, None)}
    missing += [path for path, _ in results]
    for domain in domains(snapshot):
        log = snapshot.note_including_private(domain.log)
        days = _edited_days(snapshot, log) if log else []
        if days or domain.log in missing:
            yield LogEdits(domain, days, missing.count(domain.log))


def _edited_days(snapshot: Snapshot, log: Note) -> list[EditedDay]:
    """Return each day with a broken seal, and its text from a copy that still matches the seal."""
    broken = broken_seals(snapshot, log)
    days = {seal.day for seal in broken}
    sealed_texts: dict[date, str] = {}
    if days:
        for version in _earlier_versions(snapshot, log.path):
            unmatched = {seal.day for seal in broken - finished_entries(snapshot, version).keys()}
            for day in days - unmatched:
                sealed_texts.setdefault(day, _text_of_day(version, day))
            if sealed_texts.keys() == days:
                break
    return [
        EditedDay(day, sealed_texts.get(day), _text_of_day(log, day))
        for day in sorted(days, reverse=True)
    ]


def _earlier_versions(snapshot: Snapshot, path: str) -> Iterator[Note]:
    """Yield a log as this computer's undo copies have it, and then as git has it."""
    journal = Journal(snapshot.root)
    with suppress(InputError):  # the Changes view reports a damaged history
        records = [record for record in journal.done() if path in record.paths]
        for record in records[:_MAX_VERSIONS]:
            for data in journal.copies_of(record, path):
                with suppress(UnreadableError):
                    yield Note(path, decode(data).text)
    if text := committed_text(snapshot.root, path):
        yield Note(path, text)


def _text_of_day(log: Note, wanted: date) -> str:
    entries = (heading.lines for day, heading in entry_headings(log) if day == wanted)
    texts = ("\n".join(log.lines[lines.start : lines.stop]).rstrip() for lines in entries)
    return "".join(f"{text}\n" for text in texts)
