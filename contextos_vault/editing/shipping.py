"""Shipping a project: its status, its log, its folder and its row."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.move import move
from contextos_vault.editing.projects import log_to_project, refresh_rollup
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import counted
from contextos_vault.vault.content.domains import project_named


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
