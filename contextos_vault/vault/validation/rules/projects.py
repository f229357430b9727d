"""Check projects, and the table that lists them."""

from collections.abc import Iterator

from contextos_vault.hints import Hint
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.domains import Project, is_stale, project_in, projects
from contextos_vault.vault.content.project_table import project_rows
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity, Violation, vault_rule
from contextos_vault.vault.validation.rules.domains import stale_violation


@vault_rule("project-stale", Severity.WARNING)
def project_stale(snapshot: Snapshot) -> Iterator[Violation]:
    """An active or at-risk project has not been updated or reviewed for more than 7 days."""
    for project, note in _projects_with_notes(snapshot):
        if project.is_live and is_stale(snapshot, note, "project"):
            yield stale_violation(snapshot, note)


@vault_rule("project-overdue", Severity.WARNING)
def project_overdue(snapshot: Snapshot) -> Iterator[Violation]:
    """A project's target has passed while it is active or not started."""
    for project, note in _projects_with_notes(snapshot):
        is_past_target = project.target and project.target < snapshot.today
        if is_past_target and project.status in ("active", "not-started"):
            message = f"The target, {project.target}, has passed. Set a new target or status."
            yield Violation(note.path, note.properties.line("target"), message)


@vault_rule("project-misfiled", Severity.WARNING, hints=[Hint.SHIP])
def project_misfiled(snapshot: Snapshot) -> Iterator[Violation]:
    """A shipped project is not in `Projects/Complete/`."""
    for project, note in _projects_with_notes(snapshot):
        if project.status == "shipped" and not project.is_filed_complete:
            message = f"This project has shipped. {Hint.SHIP} moves it to Projects/Complete/."
            yield Violation(note.path, note.properties.line("status"), message)


@vault_rule("project-rollup", Severity.WARNING, hints=[Hint.FIX])
def project_rollup(snapshot: Snapshot) -> Iterator[Violation]:
    """The table in `Projects/_projects-index.md` disagrees with the project folders."""
    note = snapshot.note_including_private(snapshot.layout.project_table)
    if not note or not snapshot.layout.is_contextos:
        return
    known = projects(snapshot)
    rows = project_rows(snapshot, note, known)
    advice = f"{Hint.FIX} refreshes the table."
    for row in rows:
        if row.project and row.project.is_owners:  # the week's end refreshes it
            continue
        if not row.project:
            yield Violation(
                note.path, row.line, f'No project folder fits "{row.name}". Correct the row.'
            )
        for column, value in row.outdated().items():
            remedy = advice if column in row.correctable() else "Correct the cell."
            yield Violation(
                note.path, row.line, f'The {column} of {row.name} should read "{value}". {remedy}'
            )
    listed = {row.project for row in rows}
    for project in known:
        needs_row = not project.is_filed_complete and not snapshot.is_private(project.home)
        if needs_row and not project.is_owners and project not in listed:
            yield Violation(note.path, 0, f"The project {project.name} has no row. {advice}")


def _projects_with_notes(snapshot: Snapshot) -> list[tuple[Project, Note]]:
    """Return each readable project with its note, private ones too, but not the owner's own."""
    notes = snapshot.notes_including_private(Kind.PROJECT)
    found = ((project_in(snapshot, note), note) for note in notes)
    return [(project, note) for project, note in found if not project.is_owners]
