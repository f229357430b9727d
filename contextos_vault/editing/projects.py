"""Edits to a project's log and to the roll-up table."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.move import move
from contextos_vault.editing.sections import own_end, with_section
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import counted, plain, without_prefix
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import Project, project_named, projects
from contextos_vault.vault.content.project_table import headers, project_tables, rollup_rows
from contextos_vault.vault.layout import ROLLUP


def log_to_project(
    draft: Draft, project: Project, day: date, lines: Sequence[str], *, on_top: bool = False
) -> None:
    """Add `**day** — lines[0]` and the lines under it, in whichever order the log runs."""
    note, section = with_section(
        draft.open(project.home), draft.snapshot.settings.vocabulary, "log"
    )
    end = own_end(note, section)
    dated = [
        (found, block.start)
        for block in note.top_blocks
        if section.body <= block.start < end
        if (found := date_value(plain(without_prefix(note.lines[block.start]))))
    ]
    oldest_first = len(dated) > 1 and dated[0][0] < dated[-1][0]
    beyond = (
        line
        for found, line in dated
        if (found > day if oldest_first else found < day or (on_top and found == day))
    )
    splice = Splice(note.text)
    splice.insert_block(next(beyond, end), [f"**{day}** — {lines[0]}", *lines[1:]])
    draft.write(note.path, splice.text())


def refresh_rollup(draft: Draft, only: str = "") -> list[str]:
    """Correct statuses, targets and domains, and add missing rows. Returns those projects."""
    snapshot = draft.snapshot
    note = draft.open(ROLLUP, bundled("template")[ROLLUP])
    tables = project_tables(note)
    if not tables:
        raise RefusedError("no-table", f"{ROLLUP} has no table with a Project column; add one")
    known = [project for project in projects(snapshot) if only in ("", project.name)]
    rows = rollup_rows(snapshot, note, known)
    splice, changed = Splice(note.text), []
    for row in (row for row in rows if row.correctable()):
        line = row.text
        for (start, end), value in sorted(
            ((row.columns[column], value) for column, value in row.correctable().items()),
            reverse=True,
        ):
            line = line[:start] + value + line[end:]
        splice.set(row.line, line)
        changed.append(row.name)
    listed = {row.project for row in rows}
    for project in known:
        if not (
            project in listed or project.is_filed_complete or snapshot.is_private(project.home)
        ):
            values = {
                "project": snapshot.resolver.link_to(project.home, label=project.name),
                "status": project.status,
                "target": str(project.target or ""),
                "domains": ", ".join(project.domains),
            }
            cells = (
                values.get(header, "").replace("|", "\\|") for header in headers(note, tables[0])
            )
            splice.insert(tables[0].end, [f"| {' | '.join(cells)} |"])
            changed.append(project.name)
    if changed:
        draft.write(note.path, splice.text())
    return changed


def ship(draft: Draft, name: str) -> str:
    project, today = project_named(draft.snapshot, name), draft.snapshot.today
    note = draft.open(project.home)
    if project.status != "shipped":
        try:
            text = set_property(set_property(note.text, "status", "shipped"), "updated", str(today))
        except RefusedError as error:
            message = f"{note.path} cannot be marked shipped, since {error}. Correct that first."
            raise RefusedError(error.code, message) from None
        draft.write(note.path, text)
        log_to_project(draft, project, today, ["Shipped."], on_top=True)
    said = [f"{project.name} is shipped."]
    if not project.is_filed_complete:
        if draft.is_taken(target := f"Projects/Complete/{project.name}"):
            raise RefusedError("exists", f"{target} exists already. Rename one of the two first.")
        said.append(move(draft, project.folders[0], target))
    refresh_rollup(draft, only=project.name)
    if left := sum(task.is_open for task in note.tasks):
        said.append(f"Its note still has {counted(left, 'open task')}.")
    return " ".join(said)
