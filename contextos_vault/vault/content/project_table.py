"""The table of projects in `Projects/_projects-index.md`."""

import re
from dataclasses import dataclass

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.dates import ISO_DATE, date_value, first_iso_date
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import plain, words
from contextos_vault.vault.content.domains import Project, domains
from contextos_vault.vault.facts import cells
from contextos_vault.vault.snapshot import Snapshot

_STATUS = lazy_pattern(r"(?<!not )\b(?:active|at.risk|not.started|shipped|parked)\b", re.I)


@dataclass(frozen=True)
class Row:
    line: int
    name: str
    project: Project | None
    columns: dict[str, tuple[int, int]]  # where each cell stands, by its header's first word
    text: str
    domains: frozenset[str]  # the words of every domain's name

    def cell(self, column: str) -> str:
        return self.text[slice(*self.columns.get(column, (0, 0)))]

    def outdated(self) -> dict[str, str]:
        """The cells that disagree with the project's own note, and what they should say."""
        project, wanted = self.project, {}
        if project is None:
            return {}
        said = {words(match) for match in _STATUS.findall(self.cell("status"))}
        if project.status and words(project.status) not in {*said, words(self.cell("status"))}:
            wanted["status"] = project.status
        target = plain(self.cell("target"))
        day = date_value(target) or first_iso_date(target)
        # "End of Q4" is no date to disagree with.
        if project.target and day != project.target and (day or not words(target)):
            wanted["target"] = str(project.target)
        touched = {words(name) for name in self.cell("domains").split(",")} - {""}
        if touched and touched <= self.domains and touched != set(map(words, project.domains)):
            wanted["domains"] = ", ".join(project.domains)
        return {column: text for column, text in wanted.items() if text and column in self.columns}

    def correctable(self) -> dict[str, str]:
        """Those of them that hold a bare value, so that no word of the person's is overwritten."""
        bare = {"status": _STATUS, "target": ISO_DATE, "domains": re.compile(r"[\w, -]*")}
        return {
            column: text
            for column, text in self.outdated().items()
            if not words(cell := self.cell(column)) or bare[column].fullmatch(cell)
        }


def project_tables(note: Note) -> list[Block]:
    tables = (block for block in note.top_blocks if block.kind == "table")
    return [table for table in tables if "project" in headers(note, table)]


def headers(note: Note, table: Block) -> list[str]:
    line = note.lines[table.start]
    return [words(line[start:end]).partition(" ")[0] for start, end in cells(line)]


def rollup_rows(snapshot: Snapshot, note: Note, known: list[Project]) -> list[Row]:
    by_home = {project.home: project for project in known}
    by_name = {words(project.name): project for project in known}
    names = frozenset(words(domain.name) for domain in domains(snapshot))
    rows = []
    for table in project_tables(note):
        for number in table.lines[2:]:
            line = note.lines[number]
            columns = dict(zip(headers(note, table), cells(line), strict=False))
            cell = line[slice(*columns.get("project", (0, 0)))]
            homes = (snapshot.resolver.resolve(x.target, note.path) for x in links_in(cell, cell))
            name = plain(cell.replace("\\|", "|"))
            project = by_home.get(next(homes, None) or "") or by_name.get(words(name))
            if words(name):
                rows.append(Row(number, name, project, columns, line, names))
    return rows
