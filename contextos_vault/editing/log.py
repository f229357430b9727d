"""Adding entries to a domain's log. Those already there are never touched."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_lines
from contextos_vault.editing.sections import add_bullets, unclosed, with_section
from contextos_vault.markdown.links import anchor_key
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.outline import outline
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import numbered
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import Domain, domain_named
from contextos_vault.vault.content.fact_history import RECORD
from contextos_vault.vault.content.logs import entry_headings, log_entries
from contextos_vault.vault.content.templates import domain_file
from contextos_vault.vault.layout import INBOX

_anchor_key = lru_cache(maxsize=10_000)(anchor_key)  # logs share most of their headings


@dataclass(frozen=True)
class NewEntry:
    day: date
    title: str  # the whole heading, which opens with the date
    lines: Sequence[str]


# Takes the lines of one bullet for a domain's log.
LogWriter = Callable[[Domain, Sequence[str]], None]


def open_log(draft: Draft, domain: Domain) -> Note:
    return draft.open(domain.log, domain_file("Log", domain.name, draft.snapshot.today))


def add_entries(draft: Draft, domain: Domain, entries: Sequence[NewEntry]) -> list[str]:
    """Put each entry under its date, and return the headings, made unique so that links find them.

    An entry goes below older entries of the same day, so a link to that day keeps its target.
    """
    log = open_log(draft, domain)
    if not entries:
        return []
    existing = entry_headings(log)
    taken = {_anchor_key(heading.title) for heading in outline(log)}
    titles = [_unique(entry.title, taken) for entry in entries]
    splice = Splice(log.text)
    places: dict[int, list[str]] = {}
    for entry, title in sorted(
        zip(entries, titles, strict=True), key=lambda e: e[0].day, reverse=True
    ):
        older = (old.lines.start for day, old in existing if day and day < entry.day)
        lines = places.setdefault(next(older, len(log.lines)), [])
        lines += ["", f"## {title}", "", *entry.lines]
    for line, lines in places.items():
        splice.insert_block(line, lines[1:])
    text = splice.text()
    found = sorted(heading.title for _, heading in entry_headings(Note(log.path, text)))
    if found != sorted([*(heading.title for _, heading in existing), *titles]):
        raise unclosed(log)
    draft.write(log.path, text)
    return titles


def log_today(draft: Draft, domain: Domain, lines: Sequence[str]) -> None:
    """Add a bullet to today's entry, which stays open until the day is over."""
    log, today = open_log(draft, domain), draft.snapshot.today
    is_begun = any(day == today for day, _ in entry_headings(log))
    # The last of the day only, so that the day reads in order from top to bottom.
    for entry in [e for e in log_entries(log) if e.day == today][-1:] if is_begun else ():
        last = log.block_at(log.content_end(entry.section.body, entry.section.end) - 1)
        is_plain = re.fullmatch(r"[0-9-]{10}(?: \([0-9]+\))?", entry.section.title)
        if (
            is_plain
            and last
            and last.kind == "item"
            and log.section_at(last.start) is entry.section
        ):
            draft.write(log.path, add_bullets(log, entry.section, ["\n".join(lines)]))
            return
    add_entries(draft, domain, [NewEntry(today, str(today), [f"- {lines[0]}", *lines[1:]])])


def _unique(title: str, taken: set[str]) -> str:
    unique = next(option for option in numbered(title) if anchor_key(option) not in taken)
    taken.add(anchor_key(unique))
    return unique


def log_text(draft: Draft, name: str, text: str) -> str:
    domain = domain_named(draft.snapshot, name)
    first, *rest = as_lines(draft.snapshot, text)
    # `why` must not take it for the record of a change to the context.
    first = first.replace(":", "\\:", 1) if RECORD.fullmatch(f"- {first}") else first
    log_today(draft, domain, [first, *rest])
    return f"Logged in {domain.name} under {draft.snapshot.today}."


def capture(draft: Draft, text: str) -> str:
    inbox = draft.open(INBOX, bundled("template")[INBOX])
    note, section = with_section(
        inbox, draft.snapshot.settings.vocabulary, "to_process", ["archive"]
    )
    draft.write(note.path, add_bullets(note, section, ["\n".join(as_lines(draft.snapshot, text))]))
    return f"Added to {note.path}."
