"""Choose the buttons that deal with a finding. One with none is dealt with in its note."""

from contextos_vault.editing.remedies import has_safe_fix
from contextos_vault.frontends.dashboard.wording import Button, calling, opening
from contextos_vault.hints import Hint
from contextos_vault.vault.content.domains import domains, projects
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding

STALE_RULES = ("context-stale", "index-stale", "project-stale")


def finding_buttons(snapshot: Snapshot, finding: Finding) -> list[Button]:
    """Return the buttons that act on one finding's note, besides those of its message's hints."""
    path = finding.path
    hints = {span.hint for span in finding.with_hints.spans}
    if has_safe_fix(snapshot, finding):
        return [calling("Fix", "fix", rule=finding.rule, path=path, line=finding.line)]
    if finding.rule == "sync-conflict" and path in snapshot.index.copies:
        return [opening("Settle", "conflict") | {"path": path}]
    if finding.rule in STALE_RULES:
        return [calling("It still holds", "mark_reviewed", path=path)]
    if Hint.SEAL in hints:
        return [
            opening("Accept the edits", "log-edits") | {"domain": domain.name}
            for domain in domains(snapshot)
            if domain.log == path
        ]
    if Hint.SHIP in hints or finding.rule == "project-overdue":
        return [
            calling("Ship", "ship", project=project.name)
            for project in projects(snapshot)
            if project.home == path
        ]
    return []
