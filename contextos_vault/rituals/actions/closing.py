"""The actions that close a week."""

from contextos_vault.editing.distill.run import distill
from contextos_vault.editing.distill.weekly import write_filing_report
from contextos_vault.editing.domains import refresh_dashboard, refresh_map, refresh_registry
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.markdown.dates import days_ago, monday_of
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.vault.content.domains import Domain, age_in_days, domains, is_stale, projects
from contextos_vault.vault.content.journals import WEEK
from contextos_vault.vault.content.logs import log_entries


def staleness(run: Run) -> Done:
    snapshot = run.snapshot
    watched = [(domain.context, "context", domain.name) for domain in domains(snapshot)]
    watched += [(d.dashboard, "index", f"{d.name} (dashboard)") for d in domains(snapshot)]
    watched += [(p.home, "project", f"{p.name} (project)") for p in projects(snapshot) if p.is_live]
    lines = [
        f"- {label}: updated {days_ago(age_in_days(snapshot, note) or 0)}"
        for path, limit, label in watched
        if (note := snapshot.shareable(path)) and is_stale(snapshot, note, limit)
    ]
    return Done(f"{len(lines)} stale", [Part("Stale", lines)])


def distillation(run: Run) -> Done:
    _domains(run)
    is_late = monday_of(run.day) < monday_of(run.snapshot.today)
    report = distill(run.draft, late=is_late, ends_the_week=True)
    if run.is_catching_up:  # its report is not shown, and this must be
        skipped = (o for o in (*report.domains, *report.projects) if o.skipped)
        run.notices += [f"{o.name}: {o.notes[0]}" for o in skipped if not o.is_private]
        run.notices += report.notes
    detail = f"{counted(len(report.domains), 'domain')}, {counted(len(report.projects), 'project')}"
    return Done(detail, [Part("Distillation", report.lines)])


def filing_report(run: Run) -> Done:
    """Bring the week's report up to date without distilling again."""
    return Done("", [Part("Distillation", write_filing_report(run.draft, monday_of(run.day)))])


def dashboards(run: Run) -> Done:
    lines = [
        f"- {domain.name}, {change}"
        for domain in _domains(run)
        for change in refresh_dashboard(run.draft, domain)
    ]
    return Done(f"{counted(len(lines), 'value')} corrected", [Part("Dashboards corrected", lines)])


def rollup(run: Run) -> Done:
    if not projects(run.snapshot):
        raise SkippedError("the vault has no projects")
    lines = [f"- {name}" for name in refresh_rollup(run.draft)]
    return Done(f"{counted(len(lines), 'row')} corrected", [Part("Project table corrected", lines)])


def registry(run: Run) -> Done:
    listed = _domains(run)
    refresh_registry(run.draft)
    refresh_map(run.draft)
    return Done(counted(len(listed), "domain"))


def empty_weeks(run: Run) -> Done:
    """Two weeks in which no context or log gained anything mean that the habit has broken."""
    snapshot, since = run.snapshot, monday_of(run.day) - WEEK
    notes = [n for d in _domains(run) for p in (d.context, d.log) if (n := snapshot.note(p))]
    days = [note.properties.date("updated") for note in notes]
    # The entries that this ritual writes about itself are no news.
    entries = (entry for note in notes for entry in log_entries(note))
    days += [e.day for e in entries if not e.section.title.endswith(("review", "the context"))]
    last = max((day for day in days if day and day <= snapshot.today), default=None)
    if last and last >= since:
        return Done(f"last written on {last}")
    run.notices.append(
        f"Two empty weeks in a row: no context or log has gained anything since "
        f'{last or "the start"}. If work went on, write it down and say "file my notes".'
    )
    return Done("flag raised")


def _domains(run: Run) -> list[Domain]:
    if found := domains(run.snapshot):
        return found
    raise SkippedError("the vault has no domains")
