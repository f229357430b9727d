"""Report on the health of the vault and its setup. These actions change nothing."""

import re
from collections import Counter

from contextos_vault.hints import Hint, Message, map_text, restore_hints
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.text import counted, escape
from contextos_vault.rituals.actions.inbox import report_unread
from contextos_vault.rituals.records import recent_runs
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.rituals.work_done import (
    has_distillation_report,
    is_week_closed,
    was_week_closed_late,
)
from contextos_vault.setup.clients import CLIENT_TITLES
from contextos_vault.setup.doctor import run_checks
from contextos_vault.vault.content.confirms import unconfirmed_lines
from contextos_vault.vault.content.domains import public_domains
from contextos_vault.vault.content.journals import (
    WEEK,
    notes_by_day,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.registry import RULES, Severity
from contextos_vault.vault.validation.validate import validate

_LIMIT = 10
_WEEKS = 4
_DRIFT_RULES = (
    *("domain-missing-file", "domain-stray-log", "index-contradicts-context"),
    *("project-rollup", "project-misfiled", "project-overdue"),
    *("context-over-budget", "context-dated-history", "context-conflicting-facts"),
)
_LATER = re.compile(r"\[later: ?([^\[\]]*)\]", re.I)


def report_drift(run: Run) -> ActionResult:
    """Report where the maps disagree with the folders, or a note with its source of truth."""
    snapshot = run.snapshot
    contexts = {domain.context: domain.name for domain in public_domains(snapshot)}
    texts: list[str] = []
    for name in ("_context-registry", "_map"):
        if note := snapshot.note(f"{snapshot.layout.system}/system/{name}.md"):
            resolved = {
                link.target: snapshot.resolver.resolve(link.target, note.path)
                for link in note.links
            }
            problems = [
                f"lacks {domain_name}"
                for path, domain_name in contexts.items()
                if path not in resolved.values() and domain_name not in note.text
            ]
            problems += [
                f"lists {escape(target)}, which is gone"
                for target, target_path in resolved.items()
                if not target_path
            ]
            if problems:
                problem = f"{run.link_to(note.path)} {'; '.join(problems)}."
                texts.append(Message(problem, " Run ", Hint.RUN_EOW, "."))
    texts += _summarize_by_rule([f for f in validate(snapshot).findings if f.rule in _DRIFT_RULES])
    return ActionResult(
        counted(len(texts), "sort") + " of drift",
        [OutputSection.listing("Drift", texts or ["None."], _LIMIT), *report_unread(run).parts],
    )


def report_closed_weeks(run: Run) -> ActionResult:
    """Report whether and how each of the last four weeks was closed."""
    snapshot = run.snapshot
    journals = notes_by_day(snapshot, Kind.WEEKLY)
    first = min([*journals, *map(monday_of, notes_by_day(snapshot, Kind.DAILY))], default=run.day)
    mondays = (monday_of(run.day) - number * WEEK for number in range(1, _WEEKS + 1))
    weeks = [monday for monday in mondays if monday >= first]
    if not weeks:
        raise SkippedError("no week has ended yet")
    records = {
        monday_of(invocation.day): record
        for record in reversed(recent_runs(snapshot)[0])
        for invocation in record.scenes.values()
        if invocation.ritual == "eow"
    }
    lines: list[str] = []
    for week in weeks:
        path = journals.get(week, "")
        if not is_week_closed(snapshot, path):
            state = "**never closed**"
        elif record := records.get(week):
            left = record.unfinished(snapshot.today) or "nothing waiting"
            state = Hint.CLOSED_BY_RUN.of(f"{record.id}, {left}")
        elif was_week_closed_late(snapshot, path):
            state = "closed late"
        elif has_distillation_report(snapshot, path):
            state = "distilled only"
        else:
            state = "closed by hand"
        lines.append(Message(f"- Week of {week}: ", state))
    return ActionResult(counted(len(weeks), "week"), [OutputSection("End of week", lines)])


def report_findings(run: Run) -> ActionResult:
    """Validate the vault, and report its errors and warnings by rule."""
    result = validate(run.snapshot)
    parts = [
        OutputSection.listing(
            title,
            _summarize_by_rule([f for f in result.findings if f.severity is level]) or ["None."],
            _LIMIT,
            Message("; see ", Hint.VALIDATE),
        )
        for title, level in (("Blockers", Severity.ERROR), ("Warnings", Severity.WARNING))
    ]
    return ActionResult(result.summary(), parts)


def report_setup(run: Run) -> ActionResult:
    """Report the checks of `vault doctor`. No server is started, since one may be running this."""
    checks = [
        check
        for check in run_checks(run.snapshot, start_servers=False, with_findings=False)
        # Only a faulty connection is news. The one that runs this may be one that cannot be found.
        if (check.area, check.status) != ("clients", "warning")
        and not (check.area in CLIENT_TITLES and check.status == "ok")
    ]
    problems = [
        map_text(Message(f"{c.area}: ", c.message, " ", c.fix), _escape_markup)
        for c in checks
        if c.status != "ok"
    ]
    areas = dict.fromkeys(check.area for check in checks)
    healthy = [area for area in areas if all(c.status == "ok" for c in checks if c.area == area)]
    lines = [*OutputSection.listing("", problems, len(problems)).lines]
    if healthy:
        lines.append(f"- No fault in: {', '.join(healthy)}.")
    return ActionResult(
        f"{counted(len(checks), 'check')}, {len(problems)} to see to",
        [OutputSection("Setup", lines)],
    )


def report_open_marks(run: Run) -> ActionResult:
    """Report the `[confirm]` marks in each note, and the text of each `[later: …]` mark."""
    snapshot = run.snapshot
    counts = Counter(item.path for item in unconfirmed_lines(snapshot))
    kinds = set(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.LOG}
    notes = (note for note in snapshot.notes_of(*kinds) if "[later:" in note.text.lower())
    deferred = [
        f"{run.link_to(note.path)}: {run.excerpt(match[1], 80)}"
        for note in notes
        for match in _LATER.finditer("\n".join(note.visible))
    ]
    confirms = [f"{run.link_to(path)}: {number}" for path, number in counts.most_common()]
    parts = [
        OutputSection.listing(
            "To confirm", confirms or ["Nothing."], _LIMIT, Message("; see ", Hint.CONFIRM)
        ),
        OutputSection.listing("Left for later", deferred or ["Nothing."], 3 * _LIMIT),
    ]
    return ActionResult(f"{counts.total()} to confirm, {len(deferred)} for later", parts)


def _summarize_by_rule(findings: list[Finding]) -> list[str]:
    """Return a line for each rule, with its first finding and a count of the others."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.rule, []).append(finding)
    return [
        Message(
            f"{rule}, `{first.path}:{first.line}`",
            f" and {len(rest)} more: " if rest else ": ",
            restore_hints(_escape_markup(first.message), RULES[rule].hints),
        )
        for rule, (first, *rest) in groups.items()
    ]


def _escape_markup(message: str) -> str:
    """Escape links, tags, comments and HTML outside code spans.

    A message may quote the very link or tag that is wrong, which must not be wrong here too.
    """
    pieces = message.split("`")
    pieces[::2] = [re.sub(r"[\[#%<]", r"\\\g<0>", piece) for piece in pieces[::2]]
    return "`".join(pieces)
