"""Combine what was found in a vault with its owner's corrections, and put the result in words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from contextos_vault.editing.domains import domain_slug
from contextos_vault.errors import NOTHING_WRITTEN, InputError, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted, words
from contextos_vault.setup.adopt.detect import (
    FROM_OBSIDIAN,
    Finding,
    find_folders,
    find_note,
    find_properties,
)
from contextos_vault.setup.adopt.folders import entries_of, owners_notes
from contextos_vault.setup.init import InitAnswers
from contextos_vault.storage.journal import KEEP_DAYS
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.conventions import overlapped_journals
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import FOLDER_KEYS, NOTE_KEYS, OwnLayout, is_within
from contextos_vault.vault.schemas import cached_schema_problems
from contextos_vault.vault.snapshot import Snapshot

ROLES = (*FOLDER_KEYS, *NOTE_KEYS)
_MAX_DOMAIN_FILES = 26  # with the settings, the map and the ledger, fewer than 30 are added
_KINDS = {
    "projects": Kind.PROJECT,
    "people": Kind.PERSON,
    "meetings": Kind.MEETING,
    "daily": Kind.DAILY,
    "weekly": Kind.WEEKLY,
}


@dataclass(frozen=True)
class AdoptAnswers:
    """Holds what the owner told `vault adopt`. Whatever they did not say is worked out."""

    owner: InitAnswers = field(default_factory=InitAnswers)  # its domains replace the areas
    places: Mapping[str, str] = field(default_factory=dict)  # by role; "" for "I have none"
    properties: Mapping[str, str] = field(default_factory=dict)  # their name for each of ours


class Area(NamedTuple):
    """Holds an area that becomes a domain."""

    name: str
    slug: str
    overview: str  # the path of the note that describes it, or ""


@dataclass(frozen=True)
class Proposal:
    """Holds the mapping that `adopt` would store, and the domains that it would make."""

    found: Mapping[str, Finding]  # for every role; the path is "" if there is none
    counts: Mapping[str, int]
    layout: Mapping[str, Any]  # the value of the setting
    areas: tuple[Area, ...]
    notes: tuple[str, ...]
    system: str

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        found = [
            {"role": role, "path": path, "count": self.counts.get(role), "reason": reason}
            for role, (path, reason) in self.found.items()
        ]
        domains = [area.slug for area in self.areas]
        return {"found": found, "layout": self.layout, "domains": domains, "notes": self.notes}

    @property
    def lines(self) -> list[str]:
        """Return the mapping as the command line prints it."""
        cells = {}
        for role, (path, _) in self.found.items():
            count = f" ({self.counts[role]:,})" if path and role in self.counts else ""
            cells[role] = f"{path or 'none'}{count}"
        width = max(map(len, cells.values()))
        lines = [
            f"  {role:9} {cell:{width}}  {self.found[role].reason}".rstrip()
            for role, cell in cells.items()
        ]
        lines.append("")
        for ours, theirs in self.layout.get("properties", {}).items():
            lines.append(f'Your property "{theirs}" is read as {ours}.')
        lines.append(f"Domains: {', '.join(area.name for area in self.areas) or 'none'}.")
        return [*lines, *self.notes]


def can_adopt(snapshot: Snapshot) -> bool:
    """Return whether a folder has notes, and has not been set up."""
    return bool(snapshot.index.kinds) and not snapshot.layout.is_contextos


def propose(snapshot: Snapshot, answers: AdoptAnswers) -> Proposal:
    """Return the mapping for a vault, or raise if the vault or a correction cannot be used."""
    _require_adoptable(snapshot)
    answers.owner.check()
    given = _given_places(snapshot, answers.places)
    _require_journals_kept(snapshot, given)
    found = find_folders(snapshot, given)
    found |= {role: Finding(path, "as you said") for role, path in given.items()}
    for role in set(NOTE_KEYS) - given.keys():
        folders = [found[key].path for key in FOLDER_KEYS if key in found]
        if note := find_note(snapshot, role, folders):
            found[role] = note
    # Obsidian's settings are followed as they change, so they are not copied.
    layout: dict[str, Any] = {
        role: found[role].path
        for role in ROLES
        if role in found and found[role].path and found[role].reason != FROM_OBSIDIAN
    }
    properties = find_properties(snapshot, layout) | dict(answers.properties)
    if properties := {ours: theirs for ours, theirs in properties.items() if theirs}:
        layout["properties"] = properties
    _require_usable(snapshot, layout)
    mapped = snapshot.as_contextos(OwnLayout.of(layout))
    for problem in overlapped_journals(mapped):
        raise _bad_mapping(problem)
    areas, notes = _choose_areas(mapped, answers.owner)
    counts = {role: len(mapped.paths_of(kind)) for role, kind in _KINDS.items()}
    counts["areas"] = len(
        entries_of(mapped.layout.areas, _no_journals(mapped, owners_notes(mapped)))
    )
    everything = {role: found.get(role, Finding("", "")) for role in ROLES}
    notes += _unrecognised(mapped, everything, counts)
    notes += _later_changes(layout)
    return Proposal(everything, counts, layout, tuple(areas), tuple(notes), mapped.layout.system)


def already_set_up(snapshot: Snapshot) -> RefusedError:
    """Return the error for setting a vault up twice, with the way to change what was chosen."""
    layout = snapshot.layout
    advice: str = Message(
        "If it was given the standard folders by mistake, ",
        Hint.UNDO,
        f" takes back one change at a time, the latest first, for up to {KEEP_DAYS} days. "
        "Once the set-up itself is undone, the vault can be adopted with its own folders.",
    )
    if layout.own:
        advice = f"To correct a folder, edit `layout` in {layout.settings}."
    elif not layout.is_contextos:
        advice = f"Wait until {layout.settings} has synced, or rename its copy to that."
    elif not snapshot.exists(layout.settings):
        advice = Message(Hint.INIT, " adds whatever it lacks.")
    return RefusedError(
        "exists", Message(f"This vault is set up already. {NOTHING_WRITTEN} ", advice)
    )


def _require_adoptable(snapshot: Snapshot) -> None:
    if snapshot.layout.is_contextos:
        raise already_set_up(snapshot)
    if not snapshot.index.kinds:
        message = Message(
            f"{snapshot.root} has no notes to adopt.",
            Hint.TERMINAL_ONLY.of(" Make a new vault with `vault init`."),
        )
        raise InputError("no-notes", message)


def _given_places(snapshot: Snapshot, places: Mapping[str, str]) -> dict[str, str]:
    """Return the owner's corrections as paths from the vault's top, as the disk spells them."""
    given = {}
    for role, typed in places.items():
        if role not in ROLES:
            raise _bad_mapping(f'"{role}" cannot be mapped. Use one of: {", ".join(ROLES)}.')
        path = typed.strip().replace("\\", "/").removeprefix(f"{snapshot.root.as_posix()}/")
        if path not in ("", "/"):
            path = snapshot.spelled(OwnLayout.of({role: path}).paths.get(role, path))
        if path and role in NOTE_KEYS and not snapshot.exists(path):
            hint = did_you_mean(path, owners_notes(snapshot))
            raise _bad_mapping(f'There is no note "{path}" for the {role}.{hint}')
        note = snapshot.note(path) if path and role in NOTE_KEYS else None
        if note and note.properties.is_plugins_file:
            raise _bad_mapping(f'"{path}" is a board or a drawing. Name a plain note, or none.')
        given[role] = path
    return given


def _require_journals_kept(snapshot: Snapshot, given: Mapping[str, str]) -> None:
    """Raise for a "none" that would have no effect, since Obsidian's setting is followed anyway."""
    settings = snapshot.layout.journal_settings
    for role, series in (("daily", settings.daily), ("weekly", settings.weekly)):
        if given.get(role) == "" and series.folder is not None:
            raise _bad_mapping(
                f'Obsidian keeps {role} notes in "{series.folder or "/"}", and that is followed '
                "unless you name another folder for them."
            )


def _require_usable(snapshot: Snapshot, layout: Mapping[str, Any]) -> None:
    for problem in cached_schema_problems("settings", {"layout": layout}):
        raise _bad_mapping(problem.message)
    own = OwnLayout.of(layout)
    for reason in own.problems(snapshot.layout.system, lambda p: (snapshot.root / p).is_dir()):
        raise _bad_mapping(reason)


def _bad_mapping(reason: str) -> InputError:
    return InputError("bad-mapping", f"{reason} {NOTHING_WRITTEN}")


def _choose_areas(snapshot: Snapshot, owner: InitAnswers) -> tuple[list[Area], list[str]]:
    """Return the areas that become domains, and a sentence on each that does not."""
    folder, paths = snapshot.layout.areas, _no_journals(snapshot, owners_notes(snapshot))
    overviews = entries_of(folder, paths) if folder else {}
    notes = []
    if owner.domains:
        by_words = {words(name): name for name in overviews}
        wanted = [by_words.get(words(name), name) for name in owner.domains]
    else:
        every = entries_of(folder, _no_journals(snapshot, snapshot.index.kinds)) if folder else {}
        hidden = {n for n, path in every.items() if n not in overviews or path != overviews[n]}
        if hidden:  # a domain's name would be shown to Claude
            notes.append(f"Private, and so no domain: {counted(len(hidden), 'area')}.")
        size = {name: sum(is_within(p, f"{folder}/{name}") for p in paths) for name in overviews}
        wanted = sorted(overviews.keys() - hidden, key=lambda name: (-size[name], name))
    areas: dict[str, Area] = {}
    left_out = []
    room = _MAX_DOMAIN_FILES
    for name in wanted:
        slug = _slug_or_none(name)
        files = 2 if slug and snapshot.exists(domain_at(snapshot, slug).dashboard) else 3
        if not slug or slug in areas or (files > room and not owner.domains):
            left_out.append(name)
            continue
        room -= files
        areas[slug] = Area(name, slug, overviews.get(name) or _note_named(snapshot, name))
    if left_out:
        more = f" and {len(left_out) - 10} more" if len(left_out) > 10 else ""
        notes.append(
            Message(
                f"Not made domains: {', '.join(left_out[:10])}{more}. Choose others",
                Hint.TERMINAL_ONLY.of(" with --domain"),
                ", or add one later",
                Hint.TERMINAL_ONLY.of(" with `vault new domain NAME`"),
                ".",
            )
        )
    if not areas:
        how = Hint.TERMINAL_ONLY.of(" with --areas or --domain")
        notes.append(Message("Notes are filed into domains. Name yours", how, "."))
    return sorted(areas.values(), key=lambda area: area.slug), notes


def _no_journals(snapshot: Snapshot, paths: Iterable[str]) -> list[str]:
    """Return the paths without daily and weekly notes, whose folder is no area."""
    return [path for path in paths if snapshot.kind(path) not in (Kind.DAILY, Kind.WEEKLY)]


def _slug_or_none(name: str) -> str | None:
    try:
        return domain_slug(name)
    except InputError:
        return None


def _note_named(snapshot: Snapshot, name: str) -> str:
    """Return the one ordinary note that has a domain's name, or ""."""
    matches = snapshot.resolver.best(f"/{name}", "") or snapshot.resolver.best(f"{name}/{name}", "")
    return matches[0] if len(matches) == 1 and snapshot.kind(matches[0]) is Kind.OTHER else ""


def _later_changes(layout: Mapping[str, Any]) -> list[str]:
    """Return a sentence on each way in which the rituals will change the owner's own notes."""
    notes = []
    if roles := [role for role in ("areas", "projects", "people") if role in layout]:
        notes.append(f"Later, the rituals keep a summary in your notes on: {', '.join(roles)}.")
    if inbox := layout.get("inbox"):
        notes.append(f"Each briefing sorts {inbox}, and moves what it sorted under Archive there.")
    return notes


def _unrecognised(
    snapshot: Snapshot, found: Mapping[str, Finding], counts: Mapping[str, int]
) -> list[str]:
    """Return a sentence for each mapped folder that has notes, of which none is recognised."""
    notes = []
    for role in _KINDS:
        path = found[role].path
        if not counts[role] and any(is_within(note, path) for note in snapshot.index.kinds):
            advice = "Each must be a note in it, or a folder with a note of the folder's name."
            if role in ("daily", "weekly"):
                advice = "Set the format of their names in Obsidian's settings."
            notes.append(f'No note in "{path}" is recognised as {role}. {advice}')
    return notes
