"""Work out where a vault keeps each kind of note, from names, properties, tags and settings."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from posixpath import basename, dirname
from typing import NamedTuple, TypeVar

from contextos_vault.markdown.date_names import name_key, weekday_keys
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, words
from contextos_vault.setup.adopt import names
from contextos_vault.setup.adopt.names import bare_name, has_word_among, is_among
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import is_within
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

T = TypeVar("T")

FROM_OBSIDIAN = "Obsidian's settings"
_MAX_DEPTH = 3  # of a folder that may be proposed
_SAMPLE = 40  # notes read of each folder
_MIN_NOTES = 2  # for a folder to be judged by its notes alone
_MOST = 0.6  # the share of a folder's notes that makes a pattern
_SOME = 0.3
_MAX_GUESSED_AREAS = 12
_ENOUGH = 2  # points of evidence, for a folder to be proposed

_DATE = (
    r"(?<![0-9])(?:[0-9]{4}[-._ ][01][0-9][-._ ][0-3][0-9]|20[0-9]{2}[01][0-9][0-3][0-9]"
    r"|[0-3]?[0-9][-._][0-3]?[0-9][-._][0-9]{4})(?![0-9])"
)
_WEEK_NAME = re.compile(
    rf"[0-9]{{4}}\W*(?:k?w|week)\W*[0-9]{{1,2}}|(?:k?w|week)\W*[0-9]{{1,2}}\W+[0-9]{{4}}"
    rf"|week (?:of )?{_DATE}",
    re.I,
)


class Finding(NamedTuple):
    """Holds a folder or a note that was found for one role, and the evidence in words."""

    path: str
    reason: str


class _Clue(NamedTuple):
    points: float
    reason: str


@dataclass
class _Folder:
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
        return _sample(self.snapshot, self.paths)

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
        if not is_among(name, names.SET_ASIDE) and not _is_overview(name, basename(folder))
    }


def _overview(entry: str, notes: Sequence[str]) -> str:
    near = [path for path in notes if dirname(path) in (entry, dirname(entry))]
    overviews = [path for path in near if _is_overview(title_of(path), basename(entry))]
    return min(overviews, key=lambda path: title_of(path) != basename(entry), default="")


def _is_overview(title: str, folder_name: str) -> bool:
    """Return whether a note's title says that it describes its folder."""
    rest = bare_name(title).replace(bare_name(folder_name), "", 1)
    return not rest.strip() or is_among(rest, names.OVERVIEWS)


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
        if other := _overlap(role, folder, places()):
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


def _candidates(snapshot: Snapshot) -> list[_Folder]:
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
        _Folder(snapshot, folder, paths)
        for folder, paths in inside.items()
        if not _is_set_aside(folder)
        # A folder for a year or a month is only a part of the folder above it.
        and not any(re.match(r"(?:19|20)[0-9]{2}", part) for part in folder.split("/"))
    ]


def _is_set_aside(folder: str) -> bool:
    return any(has_word_among(part, names.SET_ASIDE) for part in folder.split("/"))


def _ranked(folders: Sequence[_Folder]) -> list[tuple[str, str, str]]:
    """Return each likely role of each folder with its reason, the best supported first."""
    rows = []
    for folder in folders:
        for role, read_clues in _CLUES.items():
            clues = [*_name_clues(folder, role), *read_clues(folder)]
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


def _name_clues(folder: _Folder, role: str) -> Iterator[_Clue]:
    """Yield what the folder's name says, and what its notes call themselves."""
    table = names.FOLDERS[role]
    # Any folder may be called "Journal", so there the name only supports the notes' own names.
    weight = 0.5 if role in ("daily", "weekly") else 1
    name = re.sub(r"^my | notes$", "", bare_name(folder.name))
    if is_among(name, table):
        yield _Clue(3 * weight, "its name")
    elif has_word_among(name, table) and len(name.split()) <= 3:
        is_last = is_among(name.split()[-1], table)  # "Client projects", but not "Project ideas"
        yield _Clue((2 if is_last and role != "areas" else 1) * weight, "its name")
    is_nested = role in ("areas", "projects")
    notes = list(folder.entries.values()) if is_nested else list(folder.notes)
    if _most(notes, lambda note: note and any(is_among(t, table) for t in _types(note))):
        yield _Clue(2.5, "its notes' tags or types")


def _types(note: Note) -> Iterator[str]:
    """Yield each word by which a note says what it is, in a tag or a property."""
    for tag in note.tags:
        yield from tag.name.split("/")[:2] if tag.name.startswith("type/") else [tag.name]
    for name in names.TYPE_PROPERTIES:
        yield from note.properties.texts(name)


def _daily_clues(folder: _Folder) -> Iterator[_Clue]:
    if _share(folder.titles, _is_day) >= _MOST:
        yield _Clue(2 if len(folder.paths) >= _MIN_NOTES else 1, "notes named by their day")


def _is_day(title: str) -> bool:
    """Return whether a title is a date, with at most a weekday beside it."""
    rest = name_key(words(re.sub(_DATE, "", title)))
    return bool(re.search(_DATE, title)) and (not rest or rest in _weekdays())


@cache
def _weekdays() -> set[str]:
    return weekday_keys(names.LANGUAGES)


def _weekly_clues(folder: _Folder) -> Iterator[_Clue]:
    weeks = [path for path in folder.paths if _WEEK_NAME.fullmatch(title_of(path))]
    # They may share the folder of the daily notes, where they are the fewer.
    if len(weeks) >= _MOST * len(folder.paths) or any(dirname(p) == folder.path for p in weeks):
        yield _Clue(2 if len(weeks) >= _MIN_NOTES else 1, "notes named by their week")


def _meeting_clues(folder: _Folder) -> Iterator[_Clue]:
    if _most(folder.notes, lambda note: _has_property(note, names.PROPERTIES["attendees"])):
        yield _Clue(1.5, "lists of attendees")
    if _most(folder.notes, _is_dated_event):
        yield _Clue(1, "dated notes")
        table = f"{names.FOLDERS['meetings']}, {names.MEETING_TITLES}"
        if _share(folder.titles, lambda title: has_word_among(title, table)) >= _SOME / 2:
            yield _Clue(1, "their titles")


def _is_dated_event(note: Note) -> bool:
    title = title_of(note.path)
    is_dated = re.search(_DATE, title) or note.properties.date("date")
    return bool(is_dated) and not _is_day(title) and not _WEEK_NAME.fullmatch(title)


def _people_clues(folder: _Folder) -> Iterator[_Clue]:
    if _most(folder.notes, lambda note: _has_property(note, names.PERSON_PROPERTIES)):
        yield _Clue(1.5, "properties such as a role")
    if _most(folder.titles, _is_persons_name) and not _is_collection(folder):
        yield _Clue(1, "notes named like people")
        if is_among(folder.name, names.GROUPS):
            yield _Clue(1, "its name")


def _is_persons_name(title: str) -> bool:
    parts = title.lstrip("@").split()
    if not 2 <= len(parts) <= 4 or not re.fullmatch(r"(?:[^\W\d]|[ .'’-])+", " ".join(parts)):
        return False
    return all(
        word[0].isupper() and not is_common_word(word.lower()) for word in (parts[0], parts[-1])
    )


def _project_clues(folder: _Folder) -> Iterator[_Clue]:
    notes = list(folder.entries.values())
    if _is_collection(folder) or _most(folder.notes, _is_dated_title):
        return
    if _most(notes, lambda note: note and _has_property(note, names.STATUS_PROPERTIES)):
        yield _Clue(1.5, "statuses")
    if _share(notes, lambda note: note and _has_property(note, names.PROPERTIES["target"])) > _SOME:
        yield _Clue(1, "deadlines")


def _is_dated_title(note: Note) -> bool:
    return bool(re.search(_DATE, title_of(note.path)))


_CLUES: dict[str, Callable[[_Folder], Iterable[_Clue]]] = {
    "areas": lambda folder: (),
    "projects": _project_clues,
    "people": _people_clues,
    "meetings": _meeting_clues,
    "daily": _daily_clues,
    "weekly": _weekly_clues,
}


def _is_collection(folder: _Folder) -> bool:
    return is_among(folder.name, names.COLLECTIONS) or _most(
        folder.notes, lambda note: _has_property(note, names.COLLECTED_PROPERTIES)
    )


def _guess_areas(folders: Sequence[_Folder], places: Mapping[str, str]) -> Finding | None:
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
            scores[folder.path] = _share(tied, bool)
    best = max(scores, key=scores.__getitem__, default="")
    if not best or scores[best] < _MOST:
        return None
    return Finding(best, "a guess: a few subjects that come up in your work")


def _has_few_subjects(folder: _Folder) -> bool:
    subjects = list(folder.entries)
    return (
        _MIN_NOTES < len(subjects) <= _MAX_GUESSED_AREAS
        and _most(subjects, lambda name: len(bare_name(name).split()) <= 3)
        and not _most(subjects, lambda name: _is_persons_name(name) or re.search(_DATE, name))
        and not _is_collection(folder)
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
        _sample(snapshot, inside("meetings")),
        _sample(snapshot, inside("projects")),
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


def _has_property(note: Note, table: str) -> bool:
    return any(is_among(key, table) for key in note.properties.values)


def _sample(snapshot: Snapshot, paths: Sequence[str]) -> list[Note]:
    """Return a few notes from all over a list, so that a large vault is not read whole."""
    step = len(paths) // _SAMPLE + 1
    return list(filter(None, map(snapshot.note, paths[::step])))


def _share(items: Sequence[T], fits: Callable[[T], object]) -> float:
    return sum(bool(fits(item)) for item in items) / max(len(items), 1)


def _most(items: Sequence[T], fits: Callable[[T], object]) -> bool:
    return len(items) >= _MIN_NOTES and _share(items, fits) >= _MOST
