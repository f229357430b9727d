"""Build the Map view: a metro map of the domains, with projects, people and decisions as stations.

Each domain is a line, and keeps to its own row of a grid. A station on several lines is an
interchange, which joins their rows by an upright connection. The layout lets no label meet another
label or a connection.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Literal

from contextos_vault.editing.distill.evidence import recent_decisions, recent_decisions_in
from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.markdown.tags import without_tags
from contextos_vault.markdown.text import plain, unescaped, words
from contextos_vault.vault.content.domains import Domain, DomainOrProject, Project
from contextos_vault.vault.content.items import Item
from contextos_vault.vault.content.logs import log_entries
from contextos_vault.vault.content.people import people
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.facts import CONFIRM, bare_value
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.snapshot import Snapshot

LABEL_REACH = 2  # cells that a label takes on each side of its station

_MAX_COLUMN = 38  # as many cells as fit a wide screen; stations past it are only listed
_MIN_DRAWN = 3  # of a line's own stations, however wide that makes the map
_MAX_INTERCHANGES = 30
_MAX_REORDERED_LINES = 30  # more stay in the order of their names


@dataclass(frozen=True)
class Station:
    """Holds a project, a person or a decision, and the lines that it lies on."""

    kind: Literal["project", "person", "decision"]
    name: str
    path: str
    lines: frozenset[str]  # the names of its domains
    detail: str = ""
    is_over: bool = False  # true of a shipped project


@dataclass(frozen=True)
class GridPosition:
    """Holds a station's column, and the row of each of its lines from top to bottom."""

    column: int
    rows: tuple[int, ...]


def metro_map(snapshot: Snapshot, *, draw_all: bool = False) -> Json:
    """Return the public domains as lines, and their stations. One not drawn has no `place`."""
    router = Router(snapshot)
    domains = [domain for domain in router.domains if not snapshot.is_private(domain.context)]
    stations = _find_stations(snapshot, router, domains) if domains else []
    paths = {d.name: next(filter(snapshot.exists, (d.context, d.dashboard)), None) for d in domains}
    order, positions = lay_out(list(paths), stations, draw_all=draw_all)
    return {
        "lines": [{"name": name, "path": paths[name]} for name in order],
        "stations": [
            asdict(station)
            | {
                "label": station.name,
                "lines": sorted(station.lines, key=order.index),
                "place": asdict(positions[station]) if station in positions else None,
            }
            for station in stations
        ],
    }


def lay_out(
    lines: Sequence[str], stations: Sequence[Station], *, draw_all: bool = False
) -> tuple[list[str], dict[Station, GridPosition]]:
    """Return the lines from top to bottom, and a position for each station that is drawn.

    Each station takes the first free column, and interchanges choose first. Unless `draw_all` is
    set, those that would make the map too wide or too tangled are left out.
    """
    interleaved = _interleave_kinds(stations)
    interchanges = [station for station in interleaved if len(station.lines) > 1]
    on_one_line = [station for station in interleaved if len(station.lines) == 1]
    order = _order_lines(lines, interchanges[:_MAX_INTERCHANGES])
    if not draw_all:
        interchanges = interchanges[:_MAX_INTERCHANGES]

    positions = {}
    taken: set[tuple[int, int]] = set()
    counts: Counter[frozenset[str]] = Counter()
    for station in (*interchanges, *on_one_line):
        rows = tuple(sorted(map(order.index, station.lines)))
        column = LABEL_REACH
        while not taken.isdisjoint(_cells_needed(GridPosition(column, rows))):
            column += 1
        counts[station.lines] += 1
        is_essential = len(rows) > 1 or counts[station.lines] <= _MIN_DRAWN
        if draw_all or is_essential or column <= _MAX_COLUMN:
            positions[station] = GridPosition(column, rows)
            taken |= _cells_needed(positions[station])
    return order, positions


def _interleave_kinds(stations: Sequence[Station]) -> list[Station]:
    """Return each line's first station of each kind, then its second of each, and so on.

    In that order no kind crowds out another.
    """
    counts: Counter[tuple[frozenset[str], str]] = Counter()
    ranks = {}
    for station in stations:
        counts[station.lines, station.kind] += 1
        ranks[station] = counts[station.lines, station.kind]
    return sorted(ranks, key=ranks.__getitem__)


def _cells_needed(position: GridPosition) -> set[tuple[int, int]]:
    """Return the (row, column) cells that a station's label and connection take.

    The label is in the top row. Two neighbouring lines bend towards each other, so in that case
    the lower one needs the same width.
    """
    top, bottom = position.rows[0], position.rows[-1]
    wide_rows = (top, bottom) if bottom - top <= 1 else (top,)
    columns = range(position.column - LABEL_REACH, position.column + LABEL_REACH + 1)
    connection = {(row, position.column) for row in range(top, bottom + 1)}
    return connection | {(row, column) for row in wide_rows for column in columns}


def _order_lines(lines: Sequence[str], interchanges: Sequence[Station]) -> list[str]:
    """Return the lines after swapping and moving them for as long as connections get shorter."""

    def total_length(order: list[str]) -> int:
        row_of = {name: row for row, name in enumerate(order)}
        joined_rows = ([row_of[name] for name in station.lines] for station in interchanges)
        return sum(max(rows) - min(rows) for rows in joined_rows)

    best = list(lines)
    if len(best) > _MAX_REORDERED_LINES:
        return best
    shortest = total_length(best)
    has_improved = True
    while has_improved:
        has_improved = False
        for upper, lower in combinations(range(len(best)), 2):
            swapped = best.copy()
            swapped[upper], swapped[lower] = best[lower], best[upper]
            moved = best.copy()
            moved.insert(upper, moved.pop(lower))
            trial = min(swapped, moved, key=total_length)
            if total_length(trial) < shortest:
                best = trial
                shortest = total_length(trial)
                has_improved = True
    return best


def _find_stations(snapshot: Snapshot, router: Router, domains: list[Domain]) -> list[Station]:
    """Return the stations that lie on those domains, with live projects and new decisions first."""
    names = {domain.name for domain in domains}
    stations = (
        *_project_stations(snapshot, router),
        *_person_stations(snapshot, router, domains),
        *_decision_stations(snapshot, router, domains),
    )
    return [
        replace(station, lines=station.lines & names, detail=snapshot.redact(station.detail))
        for station in stations
        if station.lines & names
    ]


def _project_stations(snapshot: Snapshot, router: Router) -> Iterator[Station]:
    for project in sorted(router.projects, key=lambda project: not project.is_live):
        if note := snapshot.note(project.home):
            target = f", target {project.target}" if project.target else ""
            yield Station(
                "project",
                project.name,
                note.path,
                _domain_names(router.of_note(note)),
                detail=project.status + target,
                is_over=project.status == "shipped",
            )


def _person_stations(
    snapshot: Snapshot, router: Router, domains: list[Domain]
) -> Iterator[Station]:
    """Yield a station for each person.

    It lies on each domain that the person's note names, and on each whose context or dashboard
    links to the person or names them in full.
    """
    linked_paths, texts = {}, {}
    for domain in domains:
        notes = [
            note for path in (domain.context, domain.dashboard) if (note := snapshot.note(path))
        ]
        generated = {note: generated_lines(note) for note in notes}
        linked_paths[domain.name] = {
            snapshot.resolver.resolve(link.target, note.path)
            for note in notes
            for link in note.links
            if link.line not in generated[note]
        }
        visible = " ".join(
            line
            for note in notes
            for n, line in enumerate(note.visible)
            if n not in generated[note]
        )
        texts[domain.name] = f" {words(visible)} "

    for person in people(snapshot):
        note = snapshot.note(person.path)
        if note is None:
            continue
        names = map(words, (person.name, *person.aliases))
        full_names = [f" {name} " for name in names if " " in name]
        lines = _domain_names(router.of_note(note)) | {
            line
            for line, text in texts.items()
            if person.path in linked_paths[line] or any(name in text for name in full_names)
        }
        details = (plain(note.properties.text(key)) for key in ("role", "org"))
        detail = ", ".join(part for part in details if part)
        yield Station("person", person.name, person.path, lines, detail)


def _decision_stations(snapshot: Snapshot, router: Router, domains: list[Domain]) -> list[Station]:
    """Return the decisions, newest first.

    A decision lies only on the lines of the passage that states it, since two domains may use the
    same words for different things. A repeat on those lines, such as a log's copy, is left out.
    """
    dated = []
    for item, subjects in _decisions_with_domains(snapshot, router, domains):
        name = unescaped(plain(without_tags(snapshot.redact(bare_value(item.text)))))
        detail = f"{item.day}, not confirmed" if CONFIRM.search(item.text) else str(item.day)
        station = Station("decision", name, item.note.path, _domain_names(subjects), detail)
        if words(name):
            dated.append((item.day, station))
    dated.sort(key=lambda pair: pair[0], reverse=True)
    newest_first = list(dict.fromkeys(station for _, station in dated))

    kept: dict[str, list[Station]] = {}  # by their words
    for station in sorted(newest_first, key=lambda station: -len(station.lines)):
        alike = kept.setdefault(words(station.name), [])
        if not any(station.lines <= other.lines for other in alike):
            alike.append(station)
    return [station for station in newest_first if station in kept[words(station.name)]]


def _decisions_with_domains(
    snapshot: Snapshot, router: Router, domains: list[Domain]
) -> Iterator[tuple[Item, Iterable[DomainOrProject]]]:
    """Yield each decision in the notes and in those domains' logs, with what it belongs to."""
    for item in recent_decisions(snapshot):
        yield item, router.route(item.note, item.lines)
    for domain in domains:
        if log := snapshot.note(domain.log):
            for entry in log_entries(log):
                for item in recent_decisions_in(snapshot, log, entry.day, entry.section.lines):
                    yield item, {domain}


def _domain_names(subjects: Iterable[DomainOrProject]) -> frozenset[str]:
    return frozenset(subject.name for subject in subjects if not isinstance(subject, Project))
