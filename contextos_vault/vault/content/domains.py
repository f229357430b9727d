"""Domains and projects: the two kinds of thing that a passage can belong to."""

import posixpath
import re
from dataclasses import dataclass
from datetime import date

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, words
from contextos_vault.vault.facts import Fact, comparable, facts_in, key_facts
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.snapshot import Snapshot

LIVE_STATUSES = ("active", "at-risk")
_SURELY_A_TYPO = 330  # days ahead


@dataclass(frozen=True)
class Domain:
    name: str
    context: str
    log: str
    dashboard: str

    @property
    def home(self) -> str:
        """The note that says what is true now."""
        return self.context

    @property
    def folders(self) -> tuple[str, ...]:
        return posixpath.dirname(self.context), posixpath.dirname(self.dashboard)


@dataclass(frozen=True)
class Project:
    name: str
    home: str
    status: str
    target: date | None
    domains: tuple[str, ...]

    @property
    def folders(self) -> tuple[str, ...]:
        return (posixpath.dirname(self.home),)

    @property
    def is_filed_complete(self) -> bool:
        return fold(self.home).startswith("projects/complete/")

    @property
    def is_live(self) -> bool:
        return self.status in LIVE_STATUSES


DomainOrProject = Domain | Project


def domain_at(snapshot: Snapshot, name: str) -> Domain:
    """The domain of that name, whether or not its files exist."""
    return _domain_in(snapshot.index, name)


def domains(snapshot: Snapshot) -> list[Domain]:
    if not snapshot.layout.is_contextos:
        return []
    return list(snapshot.index.cached(_domains))


def _domains(index: PathIndex) -> list[Domain]:
    folder = re.compile(rf"(?:{index.layout.data}/)?Domains/([^/_][^/]*)/", re.I)
    names = {fold(match[1]): match[1] for path in index.kinds if (match := folder.match(path))}
    return [_domain_in(index, names[key]) for key in sorted(names)]


def _domain_in(index: PathIndex, name: str) -> Domain:
    data = f"{index.layout.data}/Domains/{name}"
    paths = (f"{data}/_context.md", f"{data}/_log.md", f"Domains/{name}/_index.md")
    return Domain(name, *map(index.spelled, paths))


def projects(snapshot: Snapshot, *, read_private: bool = False) -> list[Project]:
    """Return every project. A private one has only its name and path, unless `read_private`."""
    found = []
    for path in snapshot.paths_of(Kind.PROJECT):
        note = (
            snapshot.note_including_private(path)
            if read_private or not snapshot.is_private(path)
            else None
        )
        properties = (note or Note(path, "")).properties
        found.append(
            Project(
                name=path.split("/")[-2],
                home=path,
                status=choice(properties.text("status")),
                target=properties.date("target"),
                domains=tuple(properties.texts("domains")),
            )
        )
    return sorted(found, key=lambda project: fold(project.name))


def choice(text: str) -> str:
    """A value from a fixed list, however it was typed: "At risk" is `at-risk`."""
    return "-".join(fold(text).replace("_", " ").split())


def aliases_of(snapshot: Snapshot, owner: DomainOrProject) -> list[str]:
    paths = [owner.home, *([owner.dashboard] if isinstance(owner, Domain) else [])]
    notes = filter(
        None,
        (snapshot.note_including_private(path) for path in paths if not snapshot.is_private(path)),
    )
    return [alias for note in notes for alias in note.properties.texts("aliases") if words(alias)]


def domain_named(snapshot: Snapshot, name: str) -> Domain:
    """The domain with that name or alias."""
    known = domains(snapshot)
    wanted = words(name)
    matches = [domain for domain in known if words(domain.name) == wanted] or [
        domain for domain in known if wanted in map(words, aliases_of(snapshot, domain))
    ]
    if len(matches) == 1:
        return matches[0]
    names = [domain.name for domain in matches or known]
    listing = f"The domains are: {', '.join(names)}." if known else "`vault init` adds domains."
    if matches:
        raise InputError("unknown-domain", f'"{name}" is an alias of several. {listing}')
    hint = did_you_mean(name, names)
    raise InputError("unknown-domain", f'There is no domain "{name}".{hint} {listing}')


def project_named(snapshot: Snapshot, name: str) -> Project:
    known = projects(snapshot)
    same = (project for project in known if words(project.name) == words(name))
    project = min(same, key=lambda project: project.is_filed_complete, default=None)
    if project is None:
        names = [project.name for project in known if not snapshot.is_private(project.home)]
        hint = did_you_mean(name, names) or f" The projects are: {', '.join(names) or 'none'}."
        raise InputError("unknown-project", f'There is no project "{name}".{hint}')
    return project


def age_in_days(snapshot: Snapshot, note: Note) -> int | None:
    updated = note.properties.date("updated")
    return (snapshot.today - updated).days if updated else None


def is_stale(snapshot: Snapshot, note: Note, limit: str) -> bool:
    """Whether `updated`, and `reviewed` if set, are older than the `stale_days` named `limit`."""
    days = [day for name in ("updated", "reviewed") if (day := note.properties.date(name))]
    age = (snapshot.today - max(days)).days if days else 0
    # A mistyped year must not silence the alarm for years.
    return age > snapshot.settings.stale_days[limit] or age < -_SURELY_A_TYPO


def contradictions(snapshot: Snapshot, domain: Domain) -> list[tuple[Fact, list[Fact]]]:
    """Each fact on the dashboard that the context gives otherwise, with the context's values."""
    dashboard, context = (
        snapshot.note_including_private(domain.dashboard),
        snapshot.note_including_private(domain.context),
    )
    if not dashboard or not context:
        return []
    dashboard, context = snapshot.mask(dashboard), snapshot.mask(context)
    vocabulary = snapshot.settings.vocabulary
    standing: dict[str, list[Fact]] = {}
    for fact in key_facts(context, vocabulary):
        if not fact.parent:
            standing.setdefault(fact.name, []).append(fact)
    glance = vocabulary.find(dashboard, "current_state")
    return [
        (shown, standing[shown.name])
        for shown in facts_in(dashboard, glance)
        if shown.name in standing and (glance or not shown.in_table)
        # Under a bullet or a sub-heading, the key is about something else.
        if not shown.parent and (not glance or shown.scope == glance.start)
        if all(comparable(fact.value) != comparable(shown.value) for fact in standing[shown.name])
    ]
