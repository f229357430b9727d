"""Seals: hashes of a log's finished entries, by which a later change to one is noticed.

They are kept one to a line in `.contextos/seals/<domain>.txt`, so that two copies merge.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from posixpath import basename
from typing import NamedTuple

from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.fingerprints import digest, path_code
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in, split_at_bare_links
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, split_lines, without_block_id
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.git import committed_text
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.resolver import Resolver
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1

_ROW = lazy_pattern(r"([0-9-]{10}) (\w{16})((?: \w{5}(?::\w{5})?)*)\s*")
_day_of_row = lru_cache(maxsize=10_000)(date_value)
_FORMAT = lazy_pattern(r"format: ([0-9]{1,9})\s*")


class Seal(NamedTuple):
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
    today = today or snapshot.today
    return {s: line for s, line in _entries(snapshot.resolver, log)[0].items() if s.day < today}


def sealed_targets(snapshot: Snapshot, log: Note) -> Iterable[str]:
    """The links on whose destinations the seals depend."""
    return _entries(snapshot.resolver, log)[1]


def stored_seals(snapshot: Snapshot, log: str) -> set[Seal] | None:
    """None when there are none. A damaged line is passed over: it only weakens the check."""
    file = snapshot.record(seal_path(log))
    return set(_seals_in(file)) if file else None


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
    current = set(current)
    seals = set(seals) - current
    by_text: dict[str, list[Seal]] = {}
    for seal in current if seals else ():
        by_text.setdefault(seal.text, []).append(seal)
    return {
        seal
        for seal in seals
        if seal.day < snapshot.today
        if not any(_same_links(snapshot, seal, other) for other in by_text.get(seal.text, ()))
    }


def _codes_of_files(index: PathIndex) -> tuple[set[str], set[str]]:
    return set(map(path_code, index.paths)), set(map(_name_hash, index.paths))


def _same_links(snapshot: Snapshot, old: Seal, new: Seal) -> bool:
    """A link may name another note only because the first was renamed, and so is gone."""
    changed = [(a, b) for a, b in zip(old.links, new.links, strict=False) if a[:5] != b[:5]]
    if not changed:
        return True
    files, names = snapshot.index.cached(_codes_of_files)
    return all(
        ":" in b and (a[6:] not in files if ":" in a else a not in names) for a, b in changed
    )


@lru_cache(maxsize=2)
def _seals_in(file: Note) -> frozenset[Seal]:
    for match in filter(None, map(_FORMAT.fullmatch, file.lines)):
        require_known_format(int(match[1]), FORMAT, file.path)
    rows = (match.groups() for match in filter(None, map(_ROW.fullmatch, file.lines)))
    return frozenset(
        Seal(day, text, tuple(links.split()))
        for written, text, links in rows
        if (day := _day_of_row(written))
    )


@lru_cache(maxsize=2)
def _entries(resolver: Resolver, log: Note) -> tuple[dict[Seal, int], dict[str, str]]:
    """The seal and line of each dated entry, and the code of each link's target."""
    seals: dict[Seal, int] = {}
    codes: dict[str, str] = {}
    for day, (_, _, lines) in entry_headings(log):
        if not day:
            continue
        texts, links = [], []
        for line in filter(None, log.lines[lines.start : lines.stop]):
            line, targets = _unlinked(line) if "[" in line else (line, ())
            for target in targets:
                if target not in codes:
                    path = resolver.resolve(target, log.path)
                    codes[target] = _name_hash(target) + (f":{path_code(path)}" if path else "")
                links.append(codes[target])
            # Obsidian adds a block id when someone links to the line.
            texts.append(without_block_id(line) if "^" in line else line.rstrip())
        seals[Seal(day, digest("\n".join(filter(None, texts)), 16), tuple(links))] = lines.start
    return seals, codes


def _unlinked(line: str) -> tuple[str, Sequence[str]]:
    """The line without the destinations of its links, and their targets from last to first."""
    if parts := split_at_bare_links(line):
        return "[[".join(parts[::2]), parts[-2::-2]
    links = list(links_in(line, line))[::-1]
    for link in links:
        label = f"|{link.label}" if link.wiki and link.label else ""
        rest = line[link.end :].partition("]]")[2] if link.wiki else line[link.end :]
        line = f"{line[: link.start]}{label}{rest}"
    return line, [link.target for link in links]


@lru_cache(maxsize=50_000)
def _name_hash(target: str) -> str:
    name = fold(basename(target)).removesuffix(".md")
    # Distillation points links at the log when what they name has moved there.
    return digest("" if name in ("_context", "_log") else name, 5)
