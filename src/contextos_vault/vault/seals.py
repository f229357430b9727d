"""Seals: hashes of a log's finished entries, by which a later change to one is noticed.

They are kept one to a line in `.contextos/seals/<domain>.txt`, so that two copies merge.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from posixpath import basename

from contextos_vault.notes.dates import date_value
from contextos_vault.notes.links import links_in
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import fold, split_lines, without_block_id
from contextos_vault.store.change import BOOKKEEPING
from contextos_vault.store.git import committed_text
from contextos_vault.vault.fingerprints import digest
from contextos_vault.vault.logs import log_entries
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1

_ROW = re.compile(r"([0-9-]{10}) (\w{16})((?: \w{5}(?::\w{5})?)*)\s*")
_FORMAT = re.compile(r"format: ([0-9]{1,9})\s*")


@dataclass(frozen=True, order=True)
class Seal:
    day: date
    text: str  # a hash of the entry without the destinations of its links
    # For each link a hash of the name, then `:` and one of the file it led to.
    links: tuple[str, ...]

    def row(self) -> str:
        return " ".join([str(self.day), self.text, *self.links])


def seal_path(log: str) -> str:
    return f"{BOOKKEEPING}seals/{log.split('/')[-2]}.txt"


def seals_text(seals: Iterable[Seal]) -> str:
    return "".join(f"{line}\n" for line in (f"format: {FORMAT}", *(s.row() for s in sorted(seals))))


def finished_entries(snapshot: Snapshot, log: Note, today: date | None = None) -> dict[Seal, int]:
    """The seal that each entry from before today would get, and the line of its heading."""
    return {
        _seal_of(snapshot, log, entry.day, entry.section.lines): entry.section.start
        for entry in log_entries(log)
        if entry.day and entry.day < (today or snapshot.today)
    }


def stored_seals(snapshot: Snapshot, log: str) -> set[Seal] | None:
    """None when there are none. A damaged line is passed over: it only weakens the check."""
    file = snapshot.note(seal_path(log))
    if file is None:
        return None
    for match in filter(None, map(_FORMAT.fullmatch, file.lines)):
        require_known_format(int(match[1]), FORMAT, file.path)
    rows = (
        (date_value(match[1]), match) for match in filter(None, map(_ROW.fullmatch, file.lines))
    )
    return {Seal(day, match[2], tuple(match[3].split())) for day, match in rows if day}


def broken_seals(snapshot: Snapshot, log: Note) -> set[Seal]:
    """The seals whose entries were changed or removed. Without seals, git's HEAD stands in."""
    sealed = stored_seals(snapshot, log.path)
    current = finished_entries(snapshot, log)
    broken = unmatched(snapshot, sealed or (), current)
    if sealed is not None and not broken:
        return set()
    text = committed_text(snapshot.root, log.path)
    if text is None:
        return broken
    if [line.rstrip() for line in split_lines(text)] == [line.rstrip() for line in log.lines]:
        return set()
    committed = finished_entries(snapshot, Note(log.path, text))
    if sealed is None:
        return unmatched(snapshot, committed, current)
    accepted = {seal.day for seal in committed if seal in current and seal not in sealed}
    return {seal for seal in broken if seal.day not in accepted}


def unmatched(snapshot: Snapshot, seals: Iterable[Seal], current: Iterable[Seal]) -> set[Seal]:
    by_text: dict[str, list[Seal]] = {}
    for seal in current:
        by_text.setdefault(seal.text, []).append(seal)
    return {
        seal
        for seal in seals
        if seal.day < snapshot.today
        if not any(_same_links(snapshot, seal, other) for other in by_text.get(seal.text, ()))
    }


def _same_links(snapshot: Snapshot, old: Seal, new: Seal) -> bool:
    """A link may name another note only because the first was renamed, and so is gone."""
    changed = [(a, b) for a, b in zip(old.links, new.links, strict=False) if a[:5] != b[:5]]
    paths = snapshot.index.paths if changed else []
    files, names = {digest(fold(path), 5) for path in paths}, set(map(_name_hash, paths))
    return all(
        ":" in b and (a[6:] not in files if ":" in a else a not in names) for a, b in changed
    )


def _seal_of(snapshot: Snapshot, log: Note, day: date, lines: range) -> Seal:
    texts, links = [], []
    for number in lines:
        line = log.lines[number]
        for link in reversed(list(links_in(line, line))):
            path = snapshot.resolver.resolve(link.target, log.path)
            links.append(_name_hash(link.target) + (f":{digest(fold(path), 5)}" if path else ""))
            label = f"|{link.label}" if link.wiki and link.label else ""
            rest = line[link.end :].partition("]]")[2] if link.wiki else line[link.end :]
            line = f"{line[: link.start]}{label}{rest}"
        # Obsidian adds a block id when someone links to the line.
        texts.append(without_block_id(line))
    return Seal(day, digest("\n".join(filter(None, texts)), 16), tuple(links))


def _name_hash(target: str) -> str:
    name = fold(basename(target)).removesuffix(".md")
    # Distillation points links at the log when what they name has moved there.
    return digest("" if name in ("_context", "_log") else name, 5)
