"""Read the table of projects in `Projects/_projects-index.md`."""

import re
from dataclasses import dataclass

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.dates import ISO_DATE, date_value, first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import plain, words
from contextos_vault.vault.content.domains import Project, domains
from contextos_vault.vault.facts import cell_spans
from contextos_vault.vault.snapshot import Snapshot

_STATUS = lazy_pattern(r"(?<!not )\b(?:active|at.risk|not.started|shipped|parked)\b", re.I)
_NAMES = lazy_pattern(r"[\w, -]*")


@dataclass(frozen=True)
class ProjectRow:
    """Holds one row of the table, and the project that it is about."""

    line: int
    name: str
    project: Project | None  # None if no project folder fits the row
    columns: dict[str, tuple[int, int]]  # the span of each cell, by the first word of its header
    text: str
    known_domains: frozenset[str]  # the `words` of the name of every domain in the vault

    def cell(self, column: str) -> str:
        """Return the text of a cell, or "" if the table has no such column."""
        start, end = self.columns.get(column, (0, 0))
        return self.text[start:end]

    def outdated(self) -> dict[str, str]:
        """Return the right text for each cell that disagrees with the project's note, by column."""
        project = self.project
        if project is None:
            return {}
        expected = {}
        status = self.cell("status")
        statuses = {words(status), *map(words, _STATUS.findall(status))}
        if project.status and words(project.status) not in statuses:
            expected["status"] = project.status
        target = plain(self.cell("target"))
        day = date_value(target) or first_iso_date(target)
        # Words such as "End of Q4" give no date that could disagree.
        if project.target and day != project.target and (day or not words(target)):
            expected["target"] = str(project.target)
        listed = {words(name) for name in self.cell("domains").split(",")} - {""}
        if listed and listed <= self.known_domains and listed != set(map(words, project.domains)):
            expected["domains"] = ", ".join(project.domains)
        return {name: text for name, text in expected.items() if text and name in self.columns}

    def correctable(self) -> dict[str, str]:
        """Return the outdated cells that are empty or hold only a value, with their right text.

        Any other cell has the user's own words, which must not be overwritten.
        """
        bare_values = {"status": _STATUS, "target": ISO_DATE, "domains": _NAMES}
        return {
            column: text
            for column, text in self.outdated().items()
            if not words(self.cell(column)) or bare_values[column].fullmatch(self.cell(column))
        }


def project_tables(note: Note) -> list[Block]:
    """Return the tables of a note that have a "Project" column."""
    tables = (block for block in note.top_blocks if block.kind == "table")
    return [table for table in tables if "project" in headers(note, table)]


def headers(note: Note, table: Block) -> list[str]:
    """Return the first word of each header of a table, in lower case."""
    line = note.lines[table.start]
    return [words(line[start:end]).partition(" ")[0] for start, end in cell_spans(line)]


def project_rows(snapshot: Snapshot, note: Note, known: list[Project]) -> list[ProjectRow]:
    """Return the rows of the project tables, each matched to a project by link or by name."""
    by_home = {project.home: project for project in known}
    by_name = {words(project.name): project for project in known}
    domain_names = frozenset(words(domain.name) for domain in domains(snapshot))
    rows = []
    for table in project_tables(note):
        for number in table.lines[2:]:
            line = note.lines[number]
            columns = dict(zip(headers(note, table), cell_spans(line), strict=False))
            cell = line[slice(*columns.get("project", (0, 0)))]
            homes = (
                snapshot.resolver.resolve(link.target, note.path) for link in links_in(cell, cell)
            )
            name = plain(cell.replace("\\|", "|"))
            project = by_home.get(next(homes, None) or "") or by_name.get(words(name))
            if words(name):
                rows.append(ProjectRow(number, name, project, columns, line, domain_names))
    return rows
