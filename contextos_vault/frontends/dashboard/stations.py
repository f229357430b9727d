"""The stations of the map: the projects, people and decisions of each domain."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from contextos_vault.editing.distill.evidence import decisions_in, noted_decisions
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import plain, unescaped, words
from contextos_vault.vault.content.domains import Domain, DomainOrProject, Project
from contextos_vault.vault.content.items import Item
from contextos_vault.vault.content.logs import log_entries
from contextos_vault.vault.content.people import people
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.facts import CONFIRM, bare_value
from contextos_vault.vault.snapshot import Snapshot

_REASONS = re.compile(r"(?<=.{12})(?:,? because |, so ).*")


@dataclass(frozen=True)
class Station:
    kind: Literal["project", "person", "decision"]
    name: str
    path: str
    lines: frozenset[str]  # the names of its domains
    detail: str = ""
    is_over: bool = False

    @property
    def label(self) -> str:
        """A decision without its reasons."""
        return _REASONS.sub("", self.name) if self.kind == "decision" else self.name


def stations_of(snapshot: Snapshot) -> tuple[list[Domain], list[Station]]:
    """The domains that may be shown, and their stations, the most telling of each kind first."""
    router = Router(snapshot)
    shown = [domain for domain in router.domains if not snapshot.is_private(domain.context)]
    if not shown:
        return [], []
    names = {domain.name for domain in shown}
    found = (
        *_projects(snapshot, router),
        *_people(snapshot, router, shown),
        *_decisions(snapshot, router, shown),
    )
    return shown, [
        replace(one, lines=one.lines & names, detail=snapshot.redact(one.detail))
        for one in found
        if one.lines & names
    ]


def _projects(snapshot: Snapshot, router: Router) -> Iterator[Station]:
    for project in sorted(router.projects, key=lambda project: not project.is_live):
        if note := snapshot.note(project.home):
            target = f", target {project.target}" if project.target else ""
            lines, is_over = _domain_names(router.of_note(note)), project.status == "shipped"
            yield Station(
                "project", project.name, note.path, lines, project.status + target, is_over
            )


def _people(snapshot: Snapshot, router: Router, shown: list[Domain]) -> Iterator[Station]:
    """Those whom a context or dashboard links to or names in full, or whose own note names it."""
    notes = {
        d.name: list(filter(None, map(snapshot.note, (d.context, d.dashboard)))) for d in shown
    }
    resolve = snapshot.resolver.resolve
    linked = {
        d: {resolve(x.target, n.path) for n in own for x in n.links} for d, own in notes.items()
    }
    texts = {
        d: f" {words(' '.join(x for n in own for x in n.visible))} " for d, own in notes.items()
    }
    for person in people(snapshot):
        note = snapshot.note(person.path)
        if note is None:
            continue
        full_names = [f" {n} " for n in map(words, (person.name, *person.aliases)) if " " in n]
        lines = {
            d for d in notes if person.path in linked[d] or any(n in texts[d] for n in full_names)
        }
        about = ", ".join(
            filter(None, (plain(note.properties.text(key)) for key in ("role", "org")))
        )
        yield Station(
            "person", person.name, person.path, _domain_names(router.of_note(note)) | lines, about
        )


def _decisions(snapshot: Snapshot, router: Router, shown: list[Domain]) -> list[Station]:
    """Newest first. One that stands in a journal and in a log is one station."""
    merged: dict[str, Station] = {}
    for item, owners in sorted(
        _decided(snapshot, router, shown), key=lambda pair: -pair[0].day.toordinal()
    ):
        said = snapshot.redact(bare_value(item.text))
        name = unescaped(plain(without_tags(said)))
        doubt = ", not confirmed" if CONFIRM.search(item.text) else ""
        station = Station("decision", name, item.note.path, frozenset(), f"{item.day}{doubt}")
        known = merged.get(words(name), station)
        merged[words(name)] = replace(known, lines=known.lines | _domain_names(owners))
    return [station for key, station in merged.items() if key]


def _decided(
    snapshot: Snapshot, router: Router, shown: list[Domain]
) -> Iterator[tuple[Item, Iterable[DomainOrProject]]]:
    yield from ((item, router.route(item.note, item.lines)) for item in noted_decisions(snapshot))
    for domain in shown:
        if log := snapshot.note(domain.log):
            for entry in log_entries(log):
                found = decisions_in(snapshot, log, entry.day, entry.section.lines)
                yield from ((item, {domain}) for item in found)


def _domain_names(owners: Iterable[DomainOrProject]) -> frozenset[str]:
    return frozenset(owner.name for owner in owners if not isinstance(owner, Project))
