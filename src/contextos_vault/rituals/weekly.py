"""The actions that close a week."""

from contextos_vault.distill.run import distill
from contextos_vault.edits.domains import refresh_dashboard, refresh_registry
from contextos_vault.edits.projects import refresh_rollup
from contextos_vault.notes.dates import days_ago
from contextos_vault.notes.text import counted
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.domains import Domain, age_in_days, domains, is_stale, projects


def staleness(run: Run) -> str:
    snapshot = run.draft.snapshot
    watched = [(domain.context, "context", domain.name) for domain in domains(snapshot)]
    watched += [(d.dashboard, "index", f"{d.name} (dashboard)") for d in domains(snapshot)]
    watched += [(p.home, "project", f"{p.name} (project)") for p in projects(snapshot) if p.is_live]
    run.parts["Stale"] = lines = [
        f"- {label}: updated {days_ago(age_in_days(snapshot, note) or 0)}"
        for path, limit, label in watched
        if (note := snapshot.shareable(path)) and is_stale(snapshot, note, limit)
    ]
    return f"{len(lines)} stale"


def distillation(run: Run) -> str:
    _domains(run)
    report = distill(run.draft)
    run.parts["Distillation"] = report.lines
    return f"{counted(len(report.domains), 'domain')}, {counted(len(report.projects), 'project')}"


def dashboards(run: Run) -> str:
    run.parts["Dashboards corrected"] = lines = [
        f"- {domain.name}, {change}"
        for domain in _domains(run)
        for change in refresh_dashboard(run.draft, domain)
    ]
    return f"{counted(len(lines), 'value')} corrected"


def rollup(run: Run) -> str:
    if not projects(run.draft.snapshot):
        raise SkippedError("the vault has no projects")
    run.parts["Project table corrected"] = lines = [
        f"- {name}" for name in refresh_rollup(run.draft)
    ]
    return f"{counted(len(lines), 'row')} corrected"


def registry(run: Run) -> str:
    listed = _domains(run)
    refresh_registry(run.draft)
    return counted(len(listed), "domain")


def _domains(run: Run) -> list[Domain]:
    if found := domains(run.draft.snapshot):
        return found
    raise SkippedError("the vault has no domains")
