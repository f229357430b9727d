"""Compute and compare seals: hashes of a log's finished entries, which reveal a later change.

Seals are kept one to a line in `.contextos/seals/<domain>.txt`, so that two copies merge.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from posixpath import basename
from typing import NamedTuple

from contextos_vault.errors import require_known_format
from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.fingerprints import digest, path_code
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in, split_at_bare_links
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, split_lines, without_spaced_block_id
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.git import committed_text
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.resolver import Resolver
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1

_ROW = lazy_pattern(r"([0-9-]{10}) (\w{16})((?: \w{5}(?::\w{5})?)*)\s*")
_FORMAT_LINE = lazy_pattern(r"format: ([0-9]{1,9})\s*")
_cached_date = lru_cache(maxsize=10_000)(date_value)


class Seal(NamedTuple):
    """Holds the day and the hashes of one log entry."""

    day: date
    text: str  # a hash of the entry without the destinations of its links
    # For each link, a hash of its target's name. If it led to a file, `:` and a hash of that path.
    links: tuple[str, ...]

    def row(self) -> str:
        """Return the seal as a line of its file."""
        return " ".join([str(self.day), self.text, *self.links])


def seal_path(log: str) -> str:
    """Return the path of the file that holds the seals of the log at this path."""
    return f"{BOOKKEEPING}seals/{log.split('/')[-2]}.txt"


def seals_text(seals: Iterable[Seal]) -> str:
    """Return the text of a file that holds these seals."""
    return "".join(f"{line}\n" for line in (f"format: {FORMAT}", *(s.row() for s in sorted(seals))))


def finished_entries(snapshot: Snapshot, log: Note, today: date | None = None) -> dict[Seal, int]:
    """Return the seal of each entry from before today, with the line of its heading."""
    today = today or snapshot.today
    seals, _ = _compute_seals(snapshot.resolver, log)
    return {seal: line for seal, line in seals.items() if seal.day < today}


def sealed_targets(snapshot: Snapshot, log: Note) -> Iterable[str]:
    """Return the link targets on whose resolution a log's seals depend."""
    _, link_codes = _compute_seals(snapshot.resolver, log)
    return link_codes.keys()


def stored_seals(snapshot: Snapshot, log: str) -> set[Seal] | None:
    """Return a log's stored seals, or None if it has no file of them.

    A damaged line is skipped, which only weakens the check.
    """
    file = snapshot.bookkeeping_file(seal_path(log))
    return set(_parse_seals(file)) if file else None


def broken_seals(snapshot: Snapshot, log: Note) -> set[Seal]:
    """Return the seals of the entries that were changed or removed.

    If no seals are stored, the log is compared with its last commit in git.
    """
    sealed = stored_seals(snapshot, log.path)
    current = finished_entries(snapshot, log)
    broken = unmatched_seals(snapshot, sealed or (), current)
    if sealed is not None and not broken:
        return set()
    text = committed_text(snapshot.root, log.path)
    if text is None:
        return broken
    if [line.rstrip() for line in split_lines(text)] == [line.rstrip() for line in log.lines]:
        return set()
    committed = finished_entries(snapshot, Note(log.path, text))
    if sealed is None:
        return unmatched_seals(snapshot, committed, current)
    # An edit that was committed to git counts as accepted.
    accepted = {seal.day for seal in committed if seal in current and seal not in sealed}
    return {seal for seal in broken if seal.day not in accepted}


def unmatched_seals(
    snapshot: Snapshot, seals: Iterable[Seal], current: Iterable[Seal]
) -> set[Seal]:
    """Return those of `seals` from before today that none of the `current` seals matches."""
    current = set(current)
    seals = set(seals) - current
    if not seals:
        return set()
    by_text: dict[str, list[Seal]] = {}
    for seal in current:
        by_text.setdefault(seal.text, []).append(seal)
    return {
        seal
        for seal in seals
        if seal.day < snapshot.today
        if not any(_same_links(snapshot, seal, other) for other in by_text.get(seal.text, ()))
    }


def _codes_of_files(index: PathIndex) -> tuple[set[str], set[str]]:
    """Return the hashes of all the paths in a vault, and those of all its file names."""
    return set(map(path_code, index.paths)), set(map(_name_hash, index.paths))


def _same_links(snapshot: Snapshot, old: Seal, new: Seal) -> bool:
    """Return whether two seals have the same links, apart from files that were renamed.

    A changed link counts as a rename if it leads to a file, and what it led to before is gone.
    """
    for old_link, new_link in zip(old.links, new.links, strict=False):
        old_name, _, old_path = old_link.partition(":")
        new_name, _, new_path = new_link.partition(":")
        if old_name != new_name:
            paths, names = snapshot.index.cached(_codes_of_files)
            still_exists = old_path in paths if old_path else old_name in names
            if still_exists or not new_path:
                return False
    return True


@lru_cache(maxsize=2)
def _parse_seals(file: Note) -> frozenset[Seal]:
    """Return the seals in a file. Raise if its format is newer than this version knows."""
    seals = []
    for line in file.lines:
        if row := _ROW.fullmatch(line):
            written_day, text, links = row.groups()
            if day := _cached_date(written_day):
                seals.append(Seal(day, text, tuple(links.split())))
        elif version := _FORMAT_LINE.fullmatch(line):
            require_known_format(int(version[1]), FORMAT, file.path)
    return frozenset(seals)


@lru_cache(maxsize=2)
def _compute_seals(resolver: Resolver, log: Note) -> tuple[dict[Seal, int], dict[str, str]]:
    """Return each dated entry's seal with its line, and each link target with its code."""
    seals: dict[Seal, int] = {}
    codes: dict[str, str] = {}
    for day, heading in entry_headings(log):
        if not day:
            continue
        lines = heading.lines
        texts = []
        links = []
        for line in filter(None, log.lines[lines.start : lines.stop]):
            line, targets = _split_links(line) if "[" in line else (line, ())
            for target in targets:
                if target not in codes:
                    path = resolver.resolve(target, log.path)
                    codes[target] = _name_hash(target) + (f":{path_code(path)}" if path else "")
                links.append(codes[target])
            # Obsidian adds a block id when someone links to the line.
            texts.append(without_spaced_block_id(line) if "^" in line else line.rstrip())
        seals[Seal(day, digest("\n".join(filter(None, texts)), 16), tuple(links))] = lines.start
    return seals, codes


def _split_links(line: str) -> tuple[str, Sequence[str]]:
    """Return a line without its links' destinations, and their targets from last to first."""
    # Without this shortcut for plain links, `log` takes 17% longer in a five-year vault.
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
    """Return a hash of the file name in a link's target or in a path."""
    name = fold(basename(target)).removesuffix(".md")
    # Distillation points links at the log when what they name has moved there.
    return digest("" if name in ("_context", "_log") else name, 5)
