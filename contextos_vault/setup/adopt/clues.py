"""Weigh the evidence that a folder holds one kind of note."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from posixpath import dirname
from typing import NamedTuple

from contextos_vault.markdown.date_names import name_key, weekday_keys
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.setup.adopt import names
from contextos_vault.setup.adopt.folders import (
    MIN_NOTES,
    MOST,
    Folder,
    has_property,
    most,
    owners_notes,
    sample,
    share,
    title_of,
)
from contextos_vault.setup.adopt.names import bare_name, has_word_among, is_among
from contextos_vault.vault.own_layout import is_within
from contextos_vault.vault.tokens import is_common_word

_SOME = 0.3
DATE = (
    r"(?<![0-9])(?:[0-9]{4}[-._ ][01][0-9][-._ ][0-3][0-9]|20[0-9]{2}[01][0-9][0-3][0-9]"
    r"|[0-3]?[0-9][-._][0-3]?[0-9][-._][0-9]{4})(?![0-9])"
)
_WEEK_NAME = re.compile(
    rf"[0-9]{{4}}\W*(?:k?w|week)\W*[0-9]{{1,2}}|(?:k?w|week)\W*[0-9]{{1,2}}\W+[0-9]{{4}}"
    rf"|week (?:of )?{DATE}",
    re.I,
)


class Clue(NamedTuple):
    """Holds one piece of evidence, with its weight."""

    points: float
    reason: str


def clues_for(folder: Folder, role: str) -> list[Clue]:
    """Return the evidence that a folder holds the notes of a role, such as "people"."""
    return [*_name_clues(folder, role), *_CLUES[role](folder)]


def _name_clues(folder: Folder, role: str) -> Iterator[Clue]:
    """Yield what the folder's name says, and what its notes call themselves."""
    table = names.FOLDERS[role]
    # Any folder may be called "Journal", so there the name only supports the notes' own names.
    weight = 0.5 if role in ("daily", "weekly") else 1
    name = re.sub(r"^my | notes$", "", bare_name(folder.name))
    if is_among(name, table):
        yield Clue(3 * weight, "its name")
    elif has_word_among(name, table) and len(name.split()) <= 3:
        is_last = is_among(name.split()[-1], table)  # "Client projects", but not "Project ideas"
        yield Clue((2 if is_last and role != "areas" else 1) * weight, "its name")
    is_nested = role in ("areas", "projects")
    notes = list(folder.entries.values()) if is_nested else list(folder.notes)
    if most(notes, lambda note: note and any(is_among(t, table) for t in _types(note))):
        yield Clue(2.5, "its notes' tags or types")


def _types(note: Note) -> Iterator[str]:
    """Yield each word by which a note says what it is, in a tag or a property."""
    for tag in note.tags:
        yield from tag.name.split("/")[:2] if tag.name.startswith("type/") else [tag.name]
    for name in names.TYPE_PROPERTIES:
        yield from note.properties.texts(name)


def _daily_clues(folder: Folder) -> Iterator[Clue]:
    if share(folder.titles, _is_day) >= MOST:
        yield Clue(2 if len(folder.paths) >= MIN_NOTES else 1, "notes named by their day")


def _is_day(title: str) -> bool:
    """Return whether a title is a date, with at most a weekday beside it."""
    rest = name_key(words(re.sub(DATE, "", title)))
    return bool(re.search(DATE, title)) and (not rest or rest in _weekdays())


@cache
def _weekdays() -> set[str]:
    return weekday_keys(names.LANGUAGES)


def _weekly_clues(folder: Folder) -> Iterator[Clue]:
    weeks = [path for path in folder.paths if _WEEK_NAME.fullmatch(title_of(path))]
    # They may share the folder of the daily notes, where they are the fewer.
    if len(weeks) >= MOST * len(folder.paths) or any(dirname(p) == folder.path for p in weeks):
        yield Clue(2 if len(weeks) >= MIN_NOTES else 1, "notes named by their week")


def _meeting_clues(folder: Folder) -> Iterator[Clue]:
    if most(folder.notes, lambda note: has_property(note, names.PROPERTIES["attendees"])):
        yield Clue(1.5, "lists of attendees")
    if most(folder.notes, _is_dated_event):
        yield Clue(1, "dated notes")
        table = f"{names.FOLDERS['meetings']}, {names.MEETING_TITLES}"
        if share(folder.titles, lambda title: has_word_among(title, table)) >= _SOME / 2:
            yield Clue(1, "their titles")


def _is_dated_event(note: Note) -> bool:
    title = title_of(note.path)
    is_dated = re.search(DATE, title) or note.properties.date("date")
    return bool(is_dated) and not _is_day(title) and not _WEEK_NAME.fullmatch(title)


def _people_clues(folder: Folder) -> Iterator[Clue]:
    if most(folder.notes, lambda note: has_property(note, names.PERSON_PROPERTIES)):
        yield Clue(1.5, "properties such as a role")
    if most(list(folder.entries), is_persons_name) and not is_collection(folder):
        yield Clue(1, "notes named like people")
        if is_among(folder.name, names.GROUPS):
            yield Clue(1, "its name")
        elif share(folder.notes, partial(_is_mentioned, _words_outside(folder))) >= MOST:
            yield Clue(1, "first names that your notes use")


def _words_outside(folder: Folder) -> set[str]:
    others = [path for path in owners_notes(folder.snapshot) if not is_within(path, folder.path)]
    return set(words(" ".join(note.text for note in sample(folder.snapshot, others))).split())


def _is_mentioned(used_words: set[str], person: Note) -> bool:
    """Return whether a person's first name or alias is used, or a short form such as "Tobi"."""
    first = bare_name(person.name).partition(" ")[0]
    forms = {first[:length] for length in range(min(4, len(first)), len(first) + 1)}
    return not used_words.isdisjoint({*forms, *map(words, person.properties.texts("aliases"))})


def is_persons_name(title: str) -> bool:
    parts = title.lstrip("@").split()
    if not 2 <= len(parts) <= 4 or not re.fullmatch(r"(?:[^\W\d]|[ .'’-])+", " ".join(parts)):
        return False
    return all(
        word[0].isupper() and not is_common_word(word.lower()) for word in (parts[0], parts[-1])
    )


def _project_clues(folder: Folder) -> Iterator[Clue]:
    notes = list(folder.entries.values())
    if is_collection(folder) or most(folder.notes, _is_dated_title):
        return
    if has_statuses(folder):
        is_work = any(
            is_among(note.properties.text(key), names.WORK_STATUSES)
            for note in filter(None, notes)
            for key in note.properties.values
        )
        yield Clue(2 if is_work else 1.5, "statuses")
    if share(notes, lambda note: note and has_property(note, names.PROPERTIES["target"])) > _SOME:
        yield Clue(1, "deadlines")


def has_statuses(folder: Folder) -> bool:
    notes = list(folder.entries.values())
    return most(notes, lambda note: note and has_property(note, names.STATUS_PROPERTIES))


def _is_dated_title(note: Note) -> bool:
    return bool(re.search(DATE, title_of(note.path)))


_CLUES: dict[str, Callable[[Folder], Iterable[Clue]]] = {
    "areas": lambda folder: (),
    "projects": _project_clues,
    "people": _people_clues,
    "meetings": _meeting_clues,
    "daily": _daily_clues,
    "weekly": _weekly_clues,
}


def is_collection(folder: Folder) -> bool:
    return is_among(folder.name, names.COLLECTIONS) or most(
        folder.notes, lambda note: has_property(note, names.COLLECTED_PROPERTIES)
    )
