"""Prose that waits for a reader: the list of it, and the one line in the context that says so.

The list points at passages and does not copy them, so each passage has one home, and a note that
is made private later takes its passages out of every context.
"""

from dataclasses import dataclass
from datetime import date

from contextos_vault.notes.dates import date_value
from contextos_vault.notes.lazy import lazy_pattern
from contextos_vault.notes.links import links_in
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import counted
from contextos_vault.vault.domains import Owner
from contextos_vault.vault.fingerprints import fingerprint
from contextos_vault.vault.snapshot import Snapshot

_ITEM = lazy_pattern(r"- ([0-9-]{10}) · (.+?)(?: %% ([\w ]*) %%)?\s*")
# Whatever else stands on its line is the person's.
NOTICE = lazy_pattern(
    r"\[confirm\] Not yet reviewed, and maybe newer than this note: [^\[\]]*\. "
    r"See (?:\[\[[^\[\]]*\]\]|\[[^\[\]]*\]\([^()]*\))\.?"
)


@dataclass(frozen=True)
class Pending:
    """Passages under one heading of one note."""

    day: date
    target: str
    path: str | None  # None when the target leads nowhere now
    anchor: str
    codes: tuple[str, ...]  # of each passage's first line; none stands for the whole section

    @property
    def count(self) -> int:
        return len(self.codes) or 1


def item_line(day: date, link: str, codes: tuple[str, ...]) -> str:
    return f"- {day} · {link} %% {' '.join(codes)} %%" if codes else f"- {day} · {link}"


def notice_text(items: list[Pending], link: str) -> str:
    first, last = min(item.day for item in items), max(item.day for item in items)
    span = str(first) if first == last else f"{first} to {last}"
    passages = counted(sum(item.count for item in items), "passage")
    return (
        "[confirm] Not yet reviewed, and maybe newer than this note: "
        f"{passages} from {span}. See {link}."
    )


def notice_lines(note: Note) -> list[int]:
    return [number for number, line in enumerate(note.lines) if NOTICE.search(line)]


def pending_review(snapshot: Snapshot, owner: Owner) -> list[Pending]:
    """Newest first. Whoever deletes the line in the context has done the review."""
    home = snapshot.note(owner.home)
    return listed_for_review(snapshot, owner) if home and notice_lines(home) else []


def listed_for_review(snapshot: Snapshot, owner: Owner) -> list[Pending]:
    note = snapshot.note(owner.review_list)
    items = []
    for match in filter(None, map(_ITEM.fullmatch, note.lines if note else ())):
        day, link = date_value(match[1]), next(links_in(match[2], match[2]), None)
        if day and link:
            path = snapshot.resolver.resolve(link.target, owner.review_list)
            items.append(
                Pending(day, link.target, path, link.anchor, tuple((match[3] or "").split()))
            )
    return sorted(items, key=lambda item: item.day, reverse=True)


def pending_lines(note: Note, item: Pending) -> set[int]:
    """Where the passages begin. If one was edited since, all of its section stands in."""
    start = note.anchor_line(item.anchor) if item.anchor else None
    section = None if start is None else note.section_at(start)
    under_heading, everywhere = section.lines if section else range(0), range(len(note.lines))
    found: dict[int, str] = {}
    for lines in (under_heading, everywhere) if item.codes else ():
        codes = {number: fingerprint(note.lines[number]) for number in lines if note.lines[number]}
        found = {number: code for number, code in codes.items() if code in item.codes}
        if set(found.values()) == set(item.codes):
            return set(found)
    return {*found, *(under_heading or everywhere)}
