"""Add to a domain's log, and never change the text that is already there."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import escape_bullet
from contextos_vault.editing.sections import add_bullets, unclosed_block_error
from contextos_vault.markdown.links import anchor_key
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.outline import outline
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import numbered
from contextos_vault.vault.content.domains import Domain, domain_named
from contextos_vault.vault.content.fact_history import FACT_LOG_LINE
from contextos_vault.vault.content.logs import entry_headings, log_entries
from contextos_vault.vault.content.templates import domain_file

# Adds one bullet, given as its lines, to a domain's log.
LogWriter = Callable[[Domain, Sequence[str]], None]
_anchor_key = lru_cache(maxsize=10_000)(anchor_key)  # logs share most of their headings


@dataclass(frozen=True)
class NewEntry:
    """Holds a log entry that is yet to be written."""

    day: date
    title: str  # the whole heading, which opens with the date
    lines: Sequence[str]


def open_log(draft: Draft, domain: Domain) -> Note:
    """Return a domain's log for editing, or a new one from the template if it has none."""
    return draft.open(domain.log, domain_file("Log", domain.name, draft.snapshot.today))


def add_entries(draft: Draft, domain: Domain, entries: Sequence[NewEntry]) -> list[str]:
    """Insert entries by date, and return their titles, made unique so that links can find them.

    An entry goes below older entries of the same day, so a link to that day keeps its target.
    """
    log = open_log(draft, domain)
    if not entries:
        return []
    existing = entry_headings(log)
    taken = {_anchor_key(heading.title) for heading in outline(log)}
    titles = [_claim_title(entry.title, taken) for entry in entries]
    newest_first = sorted(zip(entries, titles, strict=True), key=lambda e: e[0].day, reverse=True)
    insertions: dict[int, list[str]] = {}
    for entry, title in newest_first:
        older = (heading.lines.start for day, heading in existing if day and day < entry.day)
        lines = insertions.setdefault(next(older, len(log.lines)), [])
        lines += ["", f"## {title}", "", *entry.lines]
    splice = Splice(log.text)
    for number, lines in insertions.items():
        splice.insert_block(number, lines[1:])
    text = splice.text()
    # An unclosed code block or comment would hide a heading, so read them all back.
    read_back = sorted(heading.title for _, heading in entry_headings(Note(log.path, text)))
    if read_back != sorted([*(heading.title for _, heading in existing), *titles]):
        raise unclosed_block_error(log)
    draft.write(log.path, text)
    return titles


def log_today(draft: Draft, domain: Domain, lines: Sequence[str]) -> None:
    """Add a bullet to today's entry, which stays open until the day is over."""
    log = open_log(draft, domain)
    today = draft.snapshot.today
    if section := _entry_to_extend(log, today):
        draft.write(log.path, add_bullets(log, section, ["\n".join(lines)]))
    else:
        add_entries(draft, domain, [NewEntry(today, str(today), [f"- {lines[0]}", *lines[1:]])])


def _entry_to_extend(log: Note, today: date) -> Section | None:
    """Return today's last entry, if its title is only the date and it ends in a list.

    Only the last is extended, so that the day reads in order from top to bottom.
    """
    # The headings are quick to scan, while `log_entries` parses the whole log.
    if not any(day == today for day, _ in entry_headings(log)):
        return None
    section = [entry.section for entry in log_entries(log) if entry.day == today][-1]
    last = log.block_at(log.content_end(section.body, section.end) - 1)
    ends_in_list = last and last.kind == "item" and log.section_at(last.start) is section
    is_only_a_date = re.fullmatch(r"[0-9-]{10}(?: \([0-9]+\))?", section.title)
    return section if is_only_a_date and ends_in_list else None


def _claim_title(title: str, taken: set[str]) -> str:
    """Return the title, numbered if it is taken, and add it to `taken`."""
    unique = next(option for option in numbered(title) if anchor_key(option) not in taken)
    taken.add(anchor_key(unique))
    return unique


def log_text(draft: Draft, name: str, text: str) -> str:
    """Escape a typed text, and add it to today's entry in the log of the domain `name`."""
    domain = domain_named(draft.snapshot, name)
    first, *rest = escape_bullet(draft.snapshot, text)
    # Without the backslash, `vault why` would take it for the record of a change to the context.
    if FACT_LOG_LINE.fullmatch(f"- {first}"):
        first = first.replace(":", "\\:", 1)
    log_today(draft, domain, [first, *rest])
    return f"Logged in {domain.name} under {draft.snapshot.today}."
