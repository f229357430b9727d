"""Gather what the domains hold now, line by line, for the pages that sum it up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import prefix_of, without_prefix, words
from contextos_vault.vault.content.decisions import is_decision, standing_decisions
from contextos_vault.vault.content.domains import Domain, public_domains
from contextos_vault.vault.content.fact_history import FACT_LOG_LINE
from contextos_vault.vault.content.logs import DASHBOARD_LABEL, REVIEW_LABEL, entry_headings
from contextos_vault.vault.content.nicknames import people_directory
from contextos_vault.vault.content.people import Person
from contextos_vault.vault.content.statements import PROPOSAL, context_statements
from contextos_vault.vault.facts import CONFIRM, SOURCE, bare_value
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.privacy import WITHHELD
from contextos_vault.vault.snapshot import Snapshot

_RECENT_ENTRIES = 20  # of each log, so that years of it cost no time
_HOUSEKEEPING = (f"— {REVIEW_LABEL}", f"— {DASHBOARD_LABEL}")
_RECORD_OF_A_CHANGE = re.compile(r"[A-Z][a-z]+(?: [a-z]+)?: ")  # as in "Retired: …"


class LineKind(StrEnum):
    """Names what a line is. The first four are the kinds of statement."""

    FACT = "fact"
    SENTENCE = "sentence"
    QUESTION = "question"
    DECISION = "decision"
    EVENT = "event"  # any other line of a log


@dataclass(frozen=True)
class FiledLine:
    """Holds one line of a domain's context or log."""

    kind: LineKind
    domain: Domain
    text: str  # Markdown with secrets masked, and without its mark and source
    path: str  # the note that holds it
    source: str  # the note that it cites, or ""
    day: date | None
    is_unconfirmed: bool
    people: tuple[Person, ...]  # whom it names


def filed_lines(snapshot: Snapshot) -> list[FiledLine]:
    """Return the lines of all public contexts and of their latest log entries, newest first."""
    return snapshot.cached(_all_lines)


def domain_lines(snapshot: Snapshot, domain: Domain) -> list[FiledLine]:
    """Return those of `filed_lines` that one public domain holds."""
    return snapshot.cached(_domain_lines, domain)


def _all_lines(snapshot: Snapshot) -> list[FiledLine]:
    lines = (line for domain in public_domains(snapshot) for line in domain_lines(snapshot, domain))
    return sorted(lines, key=lambda line: line.day or date.min, reverse=True)


def _domain_lines(snapshot: Snapshot, domain: Domain) -> list[FiledLine]:
    directory = people_directory(snapshot)
    never_store = snapshot.settings.never_store
    found = []
    for kind, note, text, written, day in _lines_of(snapshot, domain):
        if not words(text) or WITHHELD in written or has_forgotten(text, never_store):
            continue
        if PROPOSAL.search(written):
            continue
        source = _cited_note(snapshot, note, written)
        named = tuple(directory.mentioned_in(text))
        is_unconfirmed = bool(CONFIRM.search(written))
        shown = snapshot.redact(text)
        found.append(FiledLine(kind, domain, shown, note.path, source, day, is_unconfirmed, named))
    return sorted(found, key=lambda line: line.day or date.min, reverse=True)


def _lines_of(
    snapshot: Snapshot, domain: Domain
) -> Iterator[tuple[LineKind, Note, str, str, date | None]]:
    """Yield the kind, note, bare text, written text and day of each of a domain's lines."""
    context = snapshot.note(domain.context)
    assert context
    for statement in context_statements(snapshot, domain, context):
        lines = context.lines[statement.lines.start : statement.lines.stop]
        written = "\n".join(lines)[slice(*statement.span)] if any(statement.span) else lines[0]
        yield LineKind(statement.kind), context, statement.text, written, statement.day
    if whole_log := snapshot.note(domain.log):
        log = _latest_entries(whole_log)
        vocabulary = snapshot.settings.vocabulary
        for decision in standing_decisions(log, vocabulary):
            yield LineKind.DECISION, log, decision.text, log.lines[decision.line], decision.day
        for day, heading in entry_headings(log):
            if any(label in heading.title for label in _HOUSEKEEPING):
                continue
            for number in reversed(heading.lines[1:]):
                line = log.lines[number]
                if _is_event(line) and log.visible[number] and not is_decision(line, vocabulary):
                    yield LineKind.EVENT, log, bare_value(without_prefix(line)), line, day


def _latest_entries(log: Note) -> Note:
    """Return a note that holds only the latest entries of a log."""
    entries = [(day, heading.lines) for day, heading in entry_headings(log) if day]
    latest = sorted(entries, key=lambda entry: entry[0], reverse=True)[:_RECENT_ENTRIES]
    return Note(log.path, "".join(f"{log.lines[n]}\n" for _, lines in latest for n in lines))


def _is_event(line: str) -> bool:
    """Return whether a line of a log is news of its own, and no record of a context's change."""
    if line[:1].isspace() or not prefix_of(line)["bullet"]:
        return False
    return not FACT_LOG_LINE.fullmatch(line) and not _RECORD_OF_A_CHANGE.match(without_prefix(line))


def _cited_note(snapshot: Snapshot, note: Note, text: str) -> str:
    """Return the path of the note that a text cites as its source, or ""."""
    cited = SOURCE.search(text)
    link = next(links_in(cited[1], cited[1]), None) if cited else None
    return (snapshot.resolver.resolve(link.target, note.path) if link else None) or ""
