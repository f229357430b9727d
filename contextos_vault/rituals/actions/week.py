"""Start and close a week: compare its plan with its outcome, distill, and update the overviews."""

from collections import Counter

from contextos_vault.editing.distill.report import write_filing_report
from contextos_vault.editing.distill.run import distill
from contextos_vault.editing.domains import refresh_dashboard, refresh_map, refresh_registry
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.hints import Message
from contextos_vault.markdown.dates import days_ago, monday_of
from contextos_vault.markdown.text import counted, without_prefix
from contextos_vault.rituals.actions.tasks import task_line
from contextos_vault.rituals.days import (
    decisions_between,
    finished_between,
    items_between,
    journals_between,
    sunday_of,
)
from contextos_vault.rituals.propagate import domains_among
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.rituals.work_done import last_written
from contextos_vault.vault.content.domains import (
    Domain,
    age_in_days,
    domains,
    is_stale,
    projects,
    public_domains,
)
from contextos_vault.vault.content.filed_changes import filed_by_week
from contextos_vault.vault.content.journals import WEEK, notes_by_day
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.generated import generated_lines, lines_of_block
from contextos_vault.vault.layout import Kind

_LIMIT = 8


def report_planned_and_done(run: Run) -> ActionResult:
    """Report the week's plan, its finished and slipped tasks, its decisions and its activity."""
    snapshot = run.snapshot
    monday, sunday = monday_of(run.day), sunday_of(run.day)
    weekly = snapshot.note(notes_by_day(snapshot, Kind.WEEKLY).get(monday, ""))
    planned = [without_prefix(line) for line in lines_of_block(weekly, "plan") if line[0] == "-"]
    finished = [title for _, title in finished_between(run, monday, sunday)]
    end = min(sunday, snapshot.today)
    slipped = [t for t in open_tasks(snapshot) if t.due and monday <= t.due <= end]
    where = f" in {run.link_to(snapshot.layout.tasks)}"
    parts = [
        OutputSection.listing("Planned", planned, _LIMIT),
        OutputSection.listing("Finished", finished, _LIMIT, where),
        OutputSection.listing(
            "Due that week and still open", [task_line(run, t) for t in slipped], _LIMIT, where
        ),
        OutputSection.listing(
            "Marked as decided", decisions_between(run, monday, sunday), _LIMIT, " in the logs"
        ),
        OutputSection("Where the week went", _activity_lines(run)),
    ]
    return ActionResult(f"{len(finished)} finished, {len(slipped)} still open", parts)


def _activity_lines(run: Run) -> list[str]:
    """Return bullets on how much was written and filed in each domain during the week."""
    snapshot = run.snapshot
    router = Router(run.snapshot)
    monday, sunday = monday_of(run.day), sunday_of(run.day)
    passages = {
        (item.note, item.lines[0]): item for item in items_between(snapshot, monday, sunday)
    }
    routes = Counter(
        owner for item in passages.values() for owner in router.route(item.note, item.lines)
    )
    touched = sorted(domains_among(snapshot, routes), key=lambda domain: -routes[domain])
    lines = [f"- {counted(len(journals_between(snapshot, monday, sunday)), 'day')} with a journal"]
    if touched:
        lines.append(f"- Passages written: {', '.join(f'{d.name} {routes[d]}' for d in touched)}")
    filed = {domain: filed_by_week(snapshot, domain)[monday] for domain in public_domains(snapshot)}
    if counts := [f"{domain.name} {count}" for domain, count in filed.items() if count]:
        lines.append(f"- Changes filed: {', '.join(counts)}")
    quiet = [domain.name for domain, count in filed.items() if not count and domain not in touched]
    # An unread passage may be about any domain.
    if unread := sum(monday <= p.day <= sunday for p in unread_queue(snapshot).passages):
        lines.append(f"- {counted(unread, 'passage')} not yet read")
    elif quiet:
        lines.append(f"- Nothing on: {', '.join(quiet)}")
    return lines


def report_stale_notes(run: Run) -> ActionResult:
    """Report the contexts, dashboards and live projects that have not been updated for too long."""
    snapshot = run.snapshot
    watched = [(domain.context, "context", domain.name) for domain in domains(snapshot)]
    watched += [(d.dashboard, "index", f"{d.name} (dashboard)") for d in domains(snapshot)]
    watched += [(p.home, "project", f"{p.name} (project)") for p in projects(snapshot) if p.is_live]
    lines = [
        f"- {label}: updated {days_ago(age_in_days(snapshot, note) or 0)}"
        for path, limit, label in watched
        if (note := snapshot.note(path)) and is_stale(snapshot, note, limit)
        if limit != "index" or not generated_lines(note)  # such a dashboard follows its context
    ]
    return ActionResult(f"{len(lines)} stale", [OutputSection("Stale", lines)])


def distill_week(run: Run) -> ActionResult:
    """Distill every domain and project, and close the week."""
    _require_domains(run)
    is_late = monday_of(run.day) < monday_of(run.snapshot.today)
    report = distill(run.draft, late=is_late, ends_the_week=True)
    if run.is_catching_up:  # the report is not shown then, but its problems must be
        skipped = (outcome for outcome in (*report.domains, *report.projects) if outcome.skipped)
        run.notices += [
            Message(f"{outcome.name}: ", outcome.notes[0])
            for outcome in skipped
            if not outcome.is_private
        ]
        run.notices += report.notes
    detail = f"{counted(len(report.domains), 'domain')}, {counted(len(report.projects), 'project')}"
    return ActionResult(detail, [OutputSection("Distillation", report.lines)])


def update_filing_report(run: Run) -> ActionResult:
    """Bring the week's report up to date without distilling again."""
    return ActionResult(
        "", [OutputSection("Distillation", write_filing_report(run.draft, monday_of(run.day)))]
    )


def update_dashboards(run: Run) -> ActionResult:
    """Correct each value on a domain's dashboard that disagrees with its context."""
    lines = [
        f"- {domain.name}, {change}"
        for domain in _require_domains(run)
        for change in refresh_dashboard(run.draft, domain)
    ]
    return ActionResult(
        f"{counted(len(lines), 'value')} corrected", [OutputSection("Dashboards corrected", lines)]
    )


def update_rollup(run: Run) -> ActionResult:
    """Correct the rows of the table of projects."""
    if not projects(run.snapshot):
        raise SkippedError("the vault has no projects")
    lines = [f"- {name}" for name in refresh_rollup(run.draft)]
    return ActionResult(
        f"{counted(len(lines), 'row')} corrected", [OutputSection("Project table corrected", lines)]
    )


def update_registry(run: Run) -> ActionResult:
    """Bring the registry of contexts and the vault's map up to date."""
    all_domains = _require_domains(run)
    refresh_registry(run.draft)
    refresh_map(run.draft)
    return ActionResult(counted(len(all_domains), "domain"))


def flag_empty_weeks(run: Run) -> ActionResult:
    """Add a notice if no context or log has gained anything this week or last week."""
    snapshot = run.snapshot
    since = monday_of(run.day) - WEEK
    last = last_written(
        snapshot, [path for d in _require_domains(run) for path in (d.context, d.log)]
    )
    if last and last >= since:
        return ActionResult(f"last written on {last}")
    run.notices.append(
        f"Two empty weeks in a row: no context or log has gained anything since "
        f'{last or "the start"}. If work went on, write it down and say "file my notes".'
    )
    return ActionResult("flag raised")


def _require_domains(run: Run) -> list[Domain]:
    """Return the domains, or raise SkippedError if there are none."""
    if found := domains(run.snapshot):
        return found
    raise SkippedError("the vault has no domains")
