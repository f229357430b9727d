"""Look at the owner's folders: their notes, their entries, and the overview of each entry."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename, dirname
from typing import TypeVar

from contextos_vault.markdown.note import Note
from contextos_vault.setup.adopt import names
from contextos_vault.setup.adopt.names import bare_name, is_among
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import SET_ASIDE
from contextos_vault.vault.snapshot import Snapshot

T = TypeVar("T")

_SAMPLE = 40  # notes read of each folder
MIN_NOTES = 2  # for a folder to be judged by its notes alone
MOST = 0.6  # the share of a folder's notes that makes a pattern


@dataclass
class Folder:
    """Holds a folder and the public notes in it, at any depth."""

    snapshot: Snapshot
    path: str
    paths: list[str]

    @property
    def name(self) -> str:
        return basename(self.path)

    @cached_property
    def titles(self) -> list[str]:
        return [title_of(path) for path in self.paths]

    @cached_property
    def notes(self) -> list[Note]:
        return sample(self.snapshot, self.paths)

    @cached_property
    def entries(self) -> dict[str, Note | None]:
        """Return the name of each note and subfolder in it, with its overview note."""
        found = list(entries_of(self.path, self.paths).items())[:_SAMPLE]
        return {name: self.snapshot.note(path) if path else None for name, path in found}


def title_of(path: str) -> str:
    """Return a note's name without its folder and its extension."""
    return basename(path)[: -len(".md")]


def owners_notes(snapshot: Snapshot) -> list[str]:
    """Return the paths of the public notes, without templates and conflict copies."""
    paths = snapshot.paths_of(*(set(Kind) - {Kind.EXEMPT, Kind.CONFLICT}))
    private, ours = snapshot.private_paths, f"{snapshot.layout.system}/"
    return [path for path in paths if path not in private and not path.startswith(ours)]


def entries_of(folder: str, paths: Iterable[str]) -> dict[str, str]:
    """Return each note and subfolder of a folder by name, with the path of its overview, or ""."""
    inside: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        if path.startswith(f"{folder}/"):
            name, slash, _ = path[len(folder) + 1 :].partition("/")
            inside[name if slash else title_of(name)].append(path)
    return {
        name: _overview(f"{folder}/{name}", notes)
        for name, notes in inside.items()
        if not is_among(name, SET_ASIDE) and not _is_overview(name, basename(folder))
    }


def _overview(entry: str, notes: Sequence[str]) -> str:
    near = [path for path in notes if dirname(path) in (entry, dirname(entry))]
    overviews = [path for path in near if _is_overview(title_of(path), basename(entry))]
    return min(overviews, key=lambda path: title_of(path) != basename(entry), default="")


def _is_overview(title: str, folder_name: str) -> bool:
    """Return whether a note's title says that it describes its folder."""
    rest = bare_name(title).replace(bare_name(folder_name), "", 1)
    return not rest.strip() or is_among(rest, names.OVERVIEWS)


def has_property(note: Note, table: str) -> bool:
    return any(is_among(key, table) for key in note.properties.values)


def sample(snapshot: Snapshot, paths: Sequence[str]) -> list[Note]:
    """Return a few notes from all over a list, so that a large vault is not read whole."""
    step = len(paths) // _SAMPLE + 1
    return list(filter(None, map(snapshot.note, paths[::step])))


def share(items: Sequence[T], fits: Callable[[T], object]) -> float:
    return sum(bool(fits(item)) for item in items) / max(len(items), 1)


def most(items: Sequence[T], fits: Callable[[T], object]) -> bool:
    return len(items) >= MIN_NOTES and share(items, fits) >= MOST
