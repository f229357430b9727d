"""The table of projects in `Projects/_projects-index.md`."""

import re
from dataclasses import dataclass

from contextos_vault.notes.blocks import Block
from contextos_vault.notes.dates import ISO_DATE, date_value, first_iso_date
from contextos_vault.notes.links import links_in
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import plain, words
from contextos_vault.vault.domains import Project
from contextos_vault.vault.facts import cells
from contextos_vault.vault.snapshot import Snapshot

_STATUS = re.compile(r"\b(?:active|at.risk|not.started|shipped|parked)\b", re.I)


@dataclass(frozen=True)
class Row:
    line: int
    name: str
    project: Project | None
    columns: dict[str, tuple[int, int]]  # where each cell stands, by its header's first word
    text: str

    def cell(self, column: str) -> str:
        return self.text[slice(*self.columns.get(column, (0, 0)))]

    def outdated(self) -> dict[str, str]:
        """The cells that disagree with the project's own note, and what they should say."""
        if not self.project:
            return {}
        status, target, wanted = self.cell("status"), self.cell("target"), {}
        # A cell may say more ("🟢 Active, on track"), and only the value in it is corrected.
        if f" {words(self.project.status)} " not in f" {words(status)} " and self.project.status:
            wanted["status"] = _corrected(status, _STATUS, self.project.status)
        if self.project.target and first_iso_date(target) != self.project.target:
            wanted["target"] = _corrected(target, ISO_DATE, str(self.project.target))
        if date_value(plain(target)) == self.project.target:
            wanted.pop("target", None)
        return {column: text for column, text in wanted.items() if column in self.columns}


def _corrected(cell: str, old: re.Pattern[str], value: str) -> str:
    if old.search(cell):
        return old.sub(lambda _: value, cell, count=1)
    return f"{value} ({cell})" if words(cell) else value


def project_tables(note: Note) -> list[Block]:
    tables = (block for block in note.top_blocks if block.kind == "table")
    return [table for table in tables if "project" in headers(note, table)]


def headers(note: Note, table: Block) -> list[str]:
    line = note.lines[table.start]
    return [words(line[start:end]).partition(" ")[0] for start, end in cells(line)]


def rollup_rows(snapshot: Snapshot, note: Note, known: list[Project]) -> list[Row]:
    by_home = {project.home: project for project in known}
    by_name = {words(project.name): project for project in known}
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
                rows.append(Row(number, name, project, columns, line))
    return rows
