"""Work out where a vault keeps each kind of note, from names, properties, tags and settings."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from posixpath import basename, dirname
from typing import NamedTuple

from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, words
from contextos_vault.setup.adopt import names
from contextos_vault.setup.adopt.clues import (
    DATE,
    clues_for,
    has_statuses,
    is_collection,
    is_persons_name,
)
from contextos_vault.setup.adopt.folders import (
    MIN_NOTES,
    MOST,
    Folder,
    entries_of,
    most,
    owners_notes,
    sample,
    share,
    title_of,
)
from contextos_vault.setup.adopt.names import bare_name, has_word_among, is_among
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import SET_ASIDE, is_within
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

FROM_OBSIDIAN = "Obsidian's settings"
_MAX_DEPTH = 4  # of a folder that may be proposed
_MAX_GUESSED_AREAS = 12
_ENOUGH = 2  # points of evidence, for a folder to be proposed


class Finding(NamedTuple):
    """Holds a folder or a note that was found for one role, and the evidence in words."""

    path: str
    reason: str


def find_folders(snapshot: Snapshot, given: Mapping[str, str]) -> dict[str, Finding]:
    """Return the best folder for each role that was not `given`, where the evidence is enough."""
    folders = _candidates(snapshot)
    found = {role: f for role, f in _from_obsidian(snapshot).items() if role not in given}

    def places() -> dict[str, str]:
        return {role: f.path for role, f in found.items()} | dict(given)

    blocked: dict[str, Finding] = {}
    for role, folder, reason in _ranked(folders):
        if role in places():
            continue
        settled = places()
        if role == "areas":  # a journal that Obsidian keeps among the areas is simply not one
            for key, finding in found.items():
                if finding.reason == FROM_OBSIDIAN and finding.path.startswith(f"{folder}/"):
                    del settled[key]
        if other := _overlap(role, folder, settled):
            if folder != other:
                blocked.setdefault(role, Finding("", f'"{folder}" would overlap "{other}"'))
        else:
            found[role] = Finding(folder, reason)
    if "areas" not in places() and (guess := _guess_areas(folders, places())):
        found["areas"] = guess
    return blocked | found


def _from_obsidian(snapshot: Snapshot) -> dict[str, Finding]:
    """Return the folders of daily and weekly notes that Obsidian names, or uses by default."""
    settings = snapshot.layout.journal_settings
    found = {
        role: Finding(chosen.folder or "/", FROM_OBSIDIAN)
        for role, chosen in (("daily", settings.daily), ("weekly", settings.weekly))
        if chosen.folder is not None
    }
    if any("/" not in path for path in snapshot.paths_of(Kind.DAILY)):
        found.setdefault("daily", Finding("/", "notes named by their day"))
    return found


def _candidates(snapshot: Snapshot) -> list[Folder]:
    """Return the folders that may take a role. One at the top counts even if it has no note yet."""
    inside: defaultdict[str, list[str]] = defaultdict(list)
    used = {fold(path.partition("/")[0]) for path in snapshot.index.paths}
    for entry in sorted(snapshot.root.iterdir()):
        if entry.is_dir() and not entry.name.startswith(".") and fold(entry.name) not in used:
            inside[entry.name] = []
    for path in owners_notes(snapshot):
        parts = path.split("/")[:-1]
        for depth in range(1, min(len(parts), _MAX_DEPTH) + 1):
            inside["/".join(parts[:depth])].append(path)
    return [
        Folder(snapshot, folder, paths)
        for folder, paths in inside.items()
        if not _is_set_aside(folder)
        # A folder for a year or a month is only a part of the folder above it.
        and not any(re.match(r"(?:19|20)[0-9]{2}", part) for part in folder.split("/"))
    ]


def _is_set_aside(folder: str) -> bool:
    return any(has_word_among(part, SET_ASIDE) for part in folder.split("/"))


def _ranked(folders: Sequence[Folder]) -> list[tuple[str, str, str]]:
    """Return each likely role of each folder with its reason, the best supported first."""
    rows = []
    for folder in folders:
        for role in names.FOLDERS:
            clues = clues_for(folder, role)
            points = sum(clue.points for clue in clues)
            if points >= _ENOUGH:
                reason = ", ".join(dict.fromkeys(clue.reason for clue in clues))
                # One project's own "Meetings" must not win over the vault's.
                rank = (folder.path.count("/") - points, -len(folder.paths))
                rows.append((rank, role, folder.path, reason))
    return [(role, path, reason) for _, role, path, reason in sorted(rows)]


def _overlap(role: str, folder: str, places: Mapping[str, str]) -> str:
    """Return a settled folder that keeps this one from taking a role, or ""."""
    for other_role, other in places.items():
        overlaps = is_within(folder, other) or is_within(other, folder)
        if overlaps and {role, other_role} != {"daily", "weekly"}:
            return other
    return ""


def _guess_areas(folders: Sequence[Folder], places: Mapping[str, str]) -> Finding | None:
    """Find the areas in a folder of any name: a few subjects that are tied to the owner's work.

    A subject is tied to it if the other notes name it, or if it names their people or projects.
    The folder must stand beside that of the projects or the meetings.
    """

    def text_of(*roles: str) -> str:
        chosen = [f for f in folders if f.path in map(places.get, roles)]
        return " ".join(f"{note.name} {note.text}" for f in chosen for note in f.notes)

    used_words = set(words(text_of("daily", "meetings", "projects", "people")).split())
    known_names = _proper_names(text_of("projects", "people"))
    parents = {dirname(places[role]) for role in ("projects", "meetings") if places.get(role)}
    scores = {}
    for folder in folders:
        if dirname(folder.path) not in parents or _overlap("areas", folder.path, places):
            continue
        if _has_few_subjects(folder):
            tied = [
                _is_named(bare_name(name).split(), used_words)
                or (overview and _proper_names(overview.text) & known_names)
                for name, overview in folder.entries.items()
            ]
            scores[folder.path] = share(tied, bool)
    best = max(scores, key=scores.__getitem__, default="")
    if not best or scores[best] < MOST:
        return None
    return Finding(best, "a guess: a few subjects that come up in your work")


def _has_few_subjects(folder: Folder) -> bool:
    subjects = list(folder.entries)
    return (
        MIN_NOTES < len(subjects) <= _MAX_GUESSED_AREAS
        and most(subjects, lambda name: len(bare_name(name).split()) <= 3)
        and not most(subjects, lambda name: is_persons_name(name) or re.search(DATE, name))
        and not is_collection(folder)
        and not has_statuses(folder)
    )


def _proper_names(text: str) -> set[str]:
    capitalised = {word.lower() for word in re.findall(r"[^\W\d_]{2,}", text) if word[0].isupper()}
    return {word for word in capitalised if not is_common_word(word)}


def _is_named(subject: Sequence[str], text: set[str]) -> bool:
    telling = [word for word in subject if len(word) > 3] or subject
    return any({word, word.removesuffix("s"), f"{word}s"} & text for word in telling)


def find_note(snapshot: Snapshot, role: str, folders: Iterable[str]) -> Finding | None:
    """Return the task list or the inbox: a note so named, outside the mapped `folders`."""
    mapped = tuple(f"{folder}/" for folder in folders if folder)
    for path in sorted(owners_notes(snapshot), key=lambda path: path.count("/")):
        if path.count("/") > 1 or not is_among(title_of(path), names.NOTES[role]):
            continue
        note = snapshot.note(path)
        if note is None or path.startswith(mapped) or _is_set_aside(dirname(path)):
            continue
        if note.properties.is_plugins_file:
            continue
        # A task list without a checkbox is a query, and an "Inbox/Inbox.md" describes its folder.
        if role == "tasks" and note.tasks:
            return Finding(path, "its name and its checkboxes")
        if role == "inbox" and not is_among(dirname(path), names.NOTES[role]):
            return Finding(path, "its name")
    return None


def find_properties(snapshot: Snapshot, places: Mapping[str, str]) -> dict[str, str]:
    """Return the owner's name for each of our properties that they call something else."""
    paths = owners_notes(snapshot)

    def inside(role: str) -> list[str]:
        return [path for path in paths if places.get(role) and path.startswith(f"{places[role]}/")]

    meetings, projects = (
        sample(snapshot, inside("meetings")),
        sample(snapshot, inside("projects")),
    )
    people = {bare_name(title_of(path)) for path in inside("people")}
    areas = set(map(bare_name, entries_of(places.get("areas", ""), inside("areas"))))

    def names_one_of(note: Note, key: str, known: set[str]) -> bool:
        return any(bare_name(basename(text)) in known for text in note.properties.texts(key))

    def lists_people(note: Note, key: str) -> bool:
        values = note.properties.values[key]
        is_list_of_people = isinstance(values, list) and names_one_of(note, key, people)
        return is_list_of_people or is_among(key, names.PROPERTIES["attendees"])

    def names_area(note: Note, key: str) -> bool:
        return key not in ("tags", "aliases", "title", "domains") and names_one_of(note, key, areas)

    def is_deadline(note: Note, key: str) -> bool:
        return is_among(key, names.PROPERTIES["target"]) and bool(note.properties.date(key))

    found = {
        "attendees": _commonest_key(meetings, lists_people),
        "domain": _commonest_key([*meetings, *projects], names_area),
        "target": _commonest_key(projects, is_deadline),
    }
    return {ours: theirs for ours, theirs in found.items() if theirs not in ("", ours)}


def _commonest_key(notes: Sequence[Note], fits: Callable[[Note, str], bool]) -> str:
    keys = Counter(key for note in notes for key in note.properties.values if fits(note, key))
    return max(keys, key=keys.__getitem__, default="")
