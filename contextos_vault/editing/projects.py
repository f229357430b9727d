"""Write to a project's log, refresh the table of all projects, and ship a project."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.move import move
from contextos_vault.editing.sections import end_before_subsections, ensure_section
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import counted, plain, without_prefix
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import Project, project_named, projects
from contextos_vault.vault.content.project_table import headers, project_rows, project_tables
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import PROJECT_TABLE


def log_to_project(
    draft: Draft, project: Project, day: date, lines: Sequence[str], *, on_top: bool = False
) -> None:
    """Add a dated entry to a project's log, in whichever order that log runs.

    It goes below other entries of its day, or with `on_top` above them if the newest come first.
    """
    vocabulary = draft.snapshot.settings.vocabulary
    note, section = ensure_section(draft.open(project.home), vocabulary, "log")
    end = end_before_subsections(note, section)
    generated = generated_lines(note)
    entries = []
    for block in note.top_blocks:
        if section.body <= block.start < end and block.start not in generated:
            entry_day = date_value(plain(without_prefix(note.lines[block.start])))
            if entry_day:
                entries.append((entry_day, block.start))
    if len(entries) > 1 and entries[0][0] < entries[-1][0]:  # the oldest comes first
        following = [line for other, line in entries if other > day]
    else:
        following = [line for other, line in entries if other < day or (on_top and other == day)]
    splice = Splice(note.text)
    splice.insert_block(min(following, default=end), [f"**{day}** — {lines[0]}", *lines[1:]])
    draft.write(note.path, splice.text())


def refresh_rollup(draft: Draft, only: str = "") -> list[str]:
    """Correct the table of projects and add its missing rows. Return the names of those changed.

    A row's status, target and domains come from the project's note. `only` names a single project.
    """
    snapshot = draft.snapshot
    layout = snapshot.layout
    if layout.is_owners(layout.projects) and not snapshot.exists(layout.project_table):
        return []  # the owner's folder is their list
    note = draft.open(layout.project_table, bundled("template")[PROJECT_TABLE])
    tables = project_tables(note)
    if not tables:
        raise RefusedError(
            "no-table",
            f"{layout.project_table} has no table with a Project column; add one",
        )
    known = [project for project in projects(snapshot) if only in ("", project.name)]
    rows = project_rows(snapshot, note, known)
    splice = Splice(note.text)
    changed = []
    for row in rows:
        corrections = [(row.columns[column], value) for column, value in row.correctable().items()]
        if not corrections:
            continue
        line = row.text
        for (start, end), value in sorted(corrections, reverse=True):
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
    """Mark a project as shipped, move it to `Projects/Complete/`, and return a message.

    One in the owner's own folder stays there.
    """
    project = project_named(draft.snapshot, name)
    today = draft.snapshot.today
    note = draft.open(project.home)
    if project.status != "shipped":
        try:
            key = draft.snapshot.layout.property_name("status") if project.is_owners else "status"
            text = set_property(note.text, key, "shipped")
            if not project.is_owners:
                text = set_property(text, "updated", str(today))
        except RefusedError as error:
            message = f"{note.path} cannot be marked shipped, since {error}. Correct that first."
            raise RefusedError(error.code, message) from None
        draft.write(note.path, text)
        log_to_project(draft, project, today, ["Shipped."], on_top=True)
    sentences = [f"{project.name} is shipped."]
    if not project.is_filed_complete and not project.is_owners:
        target = draft.snapshot.layout.placed(f"Projects/Complete/{project.name}")
        if draft.is_taken(target):
            raise RefusedError("exists", f"{target} exists already. Rename one of the two first.")
        sentences.append(move(draft, project.folders[0], target))
    refresh_rollup(draft, only=project.name)
    if open_count := sum(task.is_open for task in note.tasks):
        sentences.append(f"Its note still has {counted(open_count, 'open task')}.")
    return " ".join(sentences)
