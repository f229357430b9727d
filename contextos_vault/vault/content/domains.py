"""Find a vault's domains and projects, the two kinds of thing that a passage can belong to."""

import posixpath
import re
from dataclasses import dataclass
from datetime import date

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, words
from contextos_vault.vault.facts import Fact, facts_in, key_facts, normalize_for_comparison
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.vocabulary import Vocabulary

LIVE_STATUSES = ("active", "at-risk")
_MAX_DAYS_AHEAD = 330  # a date further in the future is taken for a typo


@dataclass(frozen=True)
class Domain:
    """Holds a domain's name and the paths of its three notes."""

    name: str
    context: str
    log: str
    dashboard: str

    @property
    def home(self) -> str:
        """Return the path of the note that says what is true now, as a project's does."""
        return self.context

    @property
    def folders(self) -> tuple[str, ...]:
        return posixpath.dirname(self.context), posixpath.dirname(self.dashboard)


@dataclass(frozen=True)
class Project:
    """Holds a project's name, the path of its note, and that note's properties."""

    name: str
    home: str  # the path of its `_index.md`
    status: str
    target: date | None
    domains: tuple[str, ...]

    @property
    def folders(self) -> tuple[str, ...]:
        return (posixpath.dirname(self.home),)

    @property
    def is_filed_complete(self) -> bool:
        """Return whether the project's folder is in `Projects/Complete/`."""
        return fold(self.home).startswith("projects/complete/")

    @property
    def is_live(self) -> bool:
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
    folder = re.compile(rf"(?:{index.layout.data}/)?Domains/([^/_][^/]*)/", re.I)
    names = {fold(match[1]): match[1] for path in index.kinds if (match := folder.match(path))}
    return [_domain_in(index, names[key]) for key in sorted(names)]


def _domain_in(index: PathIndex, name: str) -> Domain:
    data = f"{index.layout.data}/Domains/{name}"
    paths = (f"{data}/_context.md", f"{data}/_log.md", f"Domains/{name}/_index.md")
    return Domain(name, *map(index.spelled, paths))


def public_domains(snapshot: Snapshot) -> list[Domain]:
    """Return the domains whose context is public and readable."""
    return [domain for domain in domains(snapshot) if snapshot.note(domain.context)]


def domain_tag(name: str) -> str:
    """Return the tag that routes a line to the domain of that name."""
    return f"#domain/{'-'.join(name.split())}"


def projects(snapshot: Snapshot) -> list[Project]:
    """Return every project, by name. A private or unreadable one has only its name and path."""
    notes = (snapshot.note(path) or Note(path, "") for path in snapshot.paths_of(Kind.PROJECT))
    return sorted(map(project_in, notes), key=lambda project: fold(project.name))


def project_in(note: Note) -> Project:
    """Return the project that a project's `_index.md` describes."""
    return Project(
        name=note.path.split("/")[-2],
        home=note.path,
        status=normalize_choice(note.properties.text("status")),
        target=note.properties.date("target"),
        domains=tuple(note.properties.texts("domains")),
    )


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
    days = [day for name in ("updated", "reviewed") if (day := note.properties.date(name))]
    age = (snapshot.today - max(days)).days if days else 0
    # A mistyped year must not silence the alarm for years.
    return age > snapshot.settings.stale_days[limit] or age < -_MAX_DAYS_AHEAD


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
    found = []
    for fact in facts_in(dashboard, section):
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
