"""Find a vault's domains and projects, the two kinds of thing that a passage can belong to."""

import posixpath
import re
from dataclasses import dataclass
from datetime import date

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, plain, words
from contextos_vault.vault.facts import Fact, facts_in, key_facts, normalize_for_comparison
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import MAIN_NOTE_NAMES, Kind
from contextos_vault.vault.own_layout import SET_ASIDE, is_within
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary

# An area belongs to the domain of its name, or to one whose folder has a note `_area-NAME.md`.
AREA_NOTE = "_area-"
LIVE_STATUSES = ("active", "at-risk")
# The owner has words of their own for work in progress, so only those for no work are listed.
_RESTING_STATUSES = {
    *("shipped", "done", "complete", "completed", "finished", "closed", "archived", "delivered"),
    *("cancelled", "canceled", "dropped", "abandoned", "inactive", "paused", "parked", "on hold"),
    *("not started", "someday", "idea", "backlog"),
}
_DEFAULT_DOMAIN = "personal-ops"
_MAX_DAYS_AHEAD = 330  # a date further in the future is taken for a typo


@dataclass(frozen=True)
class Domain:
    """Holds a domain's name and the paths of its three notes."""

    name: str
    context: str
    log: str
    dashboard: str  # the owner's overview of the area, if there is one
    area: str = ""  # the owner's folder for it, or the path of their one note without `.md`
    other_areas: tuple[str, ...] = ()  # those of the domains that were merged into it

    @property
    def home(self) -> str:
        """Return the path of the note that says what is true now, as a project's does."""
        return self.context

    @property
    def folders(self) -> tuple[str, ...]:
        """Return the folder of its context, then that of its documents, then any other."""
        context, beside = posixpath.dirname(self.context), posixpath.dirname(self.dashboard)
        if not self.area:
            return context, beside
        if is_within(self.dashboard[: -len(".md")], self.area):
            return context, self.area, *self.other_areas
        return context, self.area, beside, *self.other_areas


@dataclass(frozen=True)
class Project:
    """Holds a project's name, the path of its note, and that note's properties."""

    name: str
    home: str  # the path of its `_index.md`, or of the owner's note
    status: str
    target: date | None
    domains: tuple[str, ...]
    is_owners: bool = False  # it is in the owner's own folder, and has their word for its status

    @property
    def folders(self) -> tuple[str, ...]:
        """Return its folder. For a project that is one note, a folder of that name beside it."""
        folder = posixpath.dirname(self.home)
        return (folder if posixpath.basename(folder) == self.name else f"{folder}/{self.name}",)

    @property
    def is_filed_complete(self) -> bool:
        """Return whether the project's folder is in `Projects/Complete/`."""
        return not self.is_owners and fold(self.home).split("/")[-3] == "complete"

    @property
    def is_live(self) -> bool:
        if self.is_owners:
            return bool(self.status) and words(self.status) not in _RESTING_STATUSES
        return self.status in LIVE_STATUSES


DomainOrProject = Domain | Project


def domain_at(snapshot: Snapshot, name: str) -> Domain:
    """Return the domain with this folder name, whether or not its files exist."""
    return _domain_in(snapshot.index, name)


def domains(snapshot: Snapshot) -> list[Domain]:
    """Return every domain, by name. Only a ContextOS vault has any."""
    if not snapshot.layout.is_contextos:
        return []
    return list(snapshot.index.cached(_domains))


def _domains(index: PathIndex) -> list[Domain]:
    """Return a domain for each folder under `Domains/`, in the root or the data folder."""
    layout = index.layout
    folder = re.compile(rf"(?:{layout.data}/Domains|{layout.dashboards})/([^/_][^/]*)/", re.I)
    names = {fold(match[1]): match[1] for path in index.kinds if (match := folder.match(path))}
    return [_domain_in(index, names[key]) for key in sorted(names)]


def _domain_in(index: PathIndex, name: str) -> Domain:
    data = f"{index.layout.data}/Domains/{name}"
    area, *other_areas = _areas_of(index, name) or [""]
    main_notes = (posixpath.basename(area), *MAIN_NOTE_NAMES)
    overviews = (f"{area}.md", *(f"{area}/{note}.md" for note in main_notes)) if area else ()
    dashboard = next(
        (path for path in map(index.spelled, overviews) if path in index.known),
        index.spelled(f"{index.layout.dashboards}/{name}/_index.md"),
    )
    context, log = index.spelled(f"{data}/_context.md"), index.spelled(f"{data}/_log.md")
    return Domain(name, context, log, dashboard, area, tuple(other_areas))


def _areas_of(index: PathIndex, name: str) -> list[str]:
    """Return the owner's areas that belong to a domain, the one of its own name first."""
    areas, tied = index.cached(_areas), index.cached(_tied_areas)
    keys = [] if _area_key(name) in tied else [_area_key(name)]
    keys += [key for key, domain in tied.items() if domain == fold(name)]
    keys.sort(key=lambda key: key != _area_key(name))
    return list(dict.fromkeys(areas[key] for key in keys if key in areas))


def _tied_areas(index: PathIndex) -> dict[str, str]:
    """Return the folded name of the domain that each `AREA_NOTE` is in, by its area's key."""
    if not index.layout.areas:
        return {}
    note = re.compile(rf"{index.layout.data}/Domains/([^/]+)/{AREA_NOTE}([^/]+)\.md", re.I)
    matches = filter(None, map(note.fullmatch, index.kinds))
    return {_area_key(match[2]): fold(match[1]) for match in matches}


def _areas(index: PathIndex) -> dict[str, str]:
    """Return each subfolder and note of the owner's areas, by `_area_key`. A note has no `.md`."""
    folder = index.layout.areas
    if not folder:
        return {}
    inside = (
        path[len(folder) + 1 : -len(".md")] for path in index.kinds if is_within(path, folder)
    )
    names = sorted({path.partition("/")[0] for path in inside})
    # A domain may leave out the number that puts its area in order.
    found = {_area_key(name).lstrip("0123456789"): f"{folder}/{name}" for name in names}
    return found | {_area_key(name): f"{folder}/{name}" for name in names}


def areas_without_domain(snapshot: Snapshot) -> list[str]:
    """Return the names of the owner's areas that belong to no domain and have no private note."""
    folder = snapshot.layout.areas
    taken = {area for domain in domains(snapshot) for area in (domain.area, *domain.other_areas)}
    notes_by_name: dict[str, list[str]] = {}
    for path in snapshot.index.kinds:
        if is_within(path, folder):
            name = path[len(folder) + 1 : -len(".md")].partition("/")[0]
            notes_by_name.setdefault(name, []).append(path)
    names = []
    for name, notes in sorted(notes_by_name.items()):
        last_word = words(name.replace("_", " ")).rpartition(" ")[2]  # as in "99 Archive"
        if f"{folder}/{name}" in taken or last_word in words(SET_ASIDE).split():
            continue
        is_listing = fold(name) in (fold(posixpath.basename(folder)), *MAIN_NOTE_NAMES)
        is_ordinary = any(snapshot.kind(path) is Kind.OTHER for path in notes)
        if is_ordinary and not is_listing and not any(map(snapshot.is_private, notes)):
            names.append(name)
    return names


def _area_key(name: str) -> str:
    """Return what an area's name shares with its domain's, as "Mum's Care" with `mums-care`."""
    return words(name).replace(" ", "")


def public_domains(snapshot: Snapshot) -> list[Domain]:
    """Return the domains whose context is public and readable."""
    return [domain for domain in domains(snapshot) if snapshot.note(domain.context)]


def domain_tag(name: str) -> str:
    """Return the tag that routes a line to the domain of that name."""
    return f"#domain/{'-'.join(name.split())}"


def projects(snapshot: Snapshot) -> list[Project]:
    """Return every project, by name. A private or unreadable one has only its name and path."""
    notes = (snapshot.note(path) or Note(path, "") for path in snapshot.paths_of(Kind.PROJECT))
    found = (project_in(snapshot, note) for note in notes)
    # A folder of the owner's may have two main notes, and is still one project.
    by_folder = {project.folders: project for project in found}
    return sorted(by_folder.values(), key=lambda project: fold(project.name))


def project_in(snapshot: Snapshot, note: Note) -> Project:
    """Return the project that a project's note describes."""
    properties, folder = note.properties, posixpath.dirname(note.path)
    name, status = posixpath.basename(folder), normalize_choice(properties.text("status"))
    listed = properties.texts("domains")
    is_owners = snapshot.layout.is_owners(note.path)
    if is_owners:
        if fold(folder) == fold(snapshot.layout.projects):
            name = note.name
        if note.text and not status:
            status = "active"
        listed = [posixpath.basename(plain(text)) for text in listed or properties.texts("domain")]
    return Project(name, note.path, status, properties.date("target"), tuple(listed), is_owners)


def normalize_choice(text: str) -> str:
    """Normalize a value from a fixed list, so that "At risk" becomes `at-risk`."""
    return "-".join(fold(text).replace("_", " ").split())


def aliases_of(snapshot: Snapshot, owner: DomainOrProject) -> list[str]:
    """Return the aliases in the public notes of a domain or a project."""
    paths = [owner.context, owner.dashboard] if isinstance(owner, Domain) else [owner.home]
    aliases = []
    for path in paths:
        if note := snapshot.note(path):
            aliases += [alias for alias in note.properties.texts("aliases") if words(alias)]
    return aliases


def domain_named(snapshot: Snapshot, name: str) -> Domain:
    """Return the domain with this name, or else this alias. Raise if none or several have it."""
    known = domains(snapshot)
    key = words(name)
    matches = [domain for domain in known if words(domain.name) == key]
    if not matches:
        matches = [domain for domain in known if key in map(words, aliases_of(snapshot, domain))]
    if len(matches) == 1:
        return matches[0]
    names = [domain.name for domain in matches or known]
    if not known:
        message = Message(f'There is no domain "{name}". ', Hint.INIT, " adds domains.")
        raise InputError("unknown-domain", message)
    listing = f"The domains are: {', '.join(names)}."
    if matches:
        raise InputError("unknown-domain", f'"{name}" is an alias of several. {listing}')
    hint = did_you_mean(name, names)
    raise InputError("unknown-domain", f'There is no domain "{name}".{hint} {listing}')


def project_named(snapshot: Snapshot, name: str) -> Project:
    """Return the project with this name, preferring one that is not complete, or raise."""
    known = projects(snapshot)
    matches = (project for project in known if words(project.name) == words(name))
    project = min(matches, key=lambda project: project.is_filed_complete, default=None)
    if project is None:
        names = [project.name for project in known if not snapshot.is_private(project.home)]
        hint = did_you_mean(name, names) or f" The projects are: {', '.join(names) or 'none'}."
        raise InputError("unknown-project", f'There is no project "{name}".{hint}')
    return project


def age_in_days(snapshot: Snapshot, note: Note) -> int | None:
    """Return the number of days since a note's `updated` date, or None if it has none."""
    updated = note.properties.date("updated")
    return (snapshot.today - updated).days if updated else None


def is_stale(snapshot: Snapshot, note: Note, limit: str) -> bool:
    """Return whether the later of a note's `updated` and `reviewed` dates is too old.

    `limit` names the entry of the `stale_days` setting to compare with.
    """
    if snapshot.layout.is_owners(note.path):  # nobody has promised to keep its dates
        return False
    days = [day for name in ("updated", "reviewed") if (day := note.properties.date(name))]
    age = (snapshot.today - max(days)).days if days else 0
    # A mistyped year must not silence the alarm for years.
    if -_MAX_DAYS_AHEAD <= age <= snapshot.settings.stale_days[limit]:
        return False
    default = domain_at(snapshot, _DEFAULT_DOMAIN)
    return note.path not in (default.context, default.dashboard) or not is_unused(snapshot, default)


def is_unused(snapshot: Snapshot, domain: Domain) -> bool:
    """Return whether a domain is the one that `init` adds, with only headings in its context."""
    note = snapshot.note(domain.context) if domain.name == _DEFAULT_DOMAIN else None
    if note is None:
        return False
    return all(line.startswith("#") for line in note.lines[note.properties.end :] if line.strip())


def contradictions(snapshot: Snapshot, domain: Domain) -> list[tuple[Fact, list[Fact]]]:
    """Return where a domain's dashboard disagrees with its context, if both notes are public."""
    dashboard, context = snapshot.note(domain.dashboard), snapshot.note(domain.context)
    if not dashboard or not context:
        return []
    return contradictions_between(dashboard, context, snapshot.settings.vocabulary)


def contradictions_between(
    dashboard: Note, context: Note, vocabulary: Vocabulary
) -> list[tuple[Fact, list[Fact]]]:
    """Return each dashboard fact that differs from the context, with the context's facts."""
    by_name: dict[str, list[Fact]] = {}
    for fact in key_facts(context, vocabulary):
        if not fact.parent:
            by_name.setdefault(fact.name, []).append(fact)
    section = vocabulary.find(dashboard, "current_state")
    generated = generated_lines(dashboard)
    found = []
    for fact in facts_in(dashboard, section):
        if fact.line in generated:
            continue
        # A key under a bullet or a sub-heading is about something else. So is a key in a table,
        # unless the table is in "Current State".
        is_top_level = fact.scope == section.start if section else not fact.in_table
        if fact.parent or not is_top_level or fact.name not in by_name:
            continue
        if all(
            normalize_for_comparison(other.value) != normalize_for_comparison(fact.value)
            for other in by_name[fact.name]
        ):
            found.append((fact, by_name[fact.name]))
    return found
