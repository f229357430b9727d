"""The checks of an audit and of a setup. They change nothing."""

import re
from collections import Counter

from contextos_vault.hints import Hint, Message, restore_hints
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.text import counted, escape
from contextos_vault.rituals.actions.unread import unread
from contextos_vault.rituals.completion import (
    has_distillation_report,
    is_week_closed,
    was_week_closed_late,
)
from contextos_vault.rituals.records import recent_runs
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.setup.doctor import examine
from contextos_vault.vault.content.confirms import unconfirmed
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.journals import (
    WEEK,
    by_day,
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


def drift(run: Run) -> Done:
    """Where the maps disagree with the folders, or a note with its source of truth."""
    snapshot = run.snapshot
    contexts = {d.context: d.name for d in domains(snapshot) if snapshot.note(d.context)}
    texts: list[str] = []
    for name in ("_context-registry", "_map"):
        if note := snapshot.note(f"{snapshot.layout.system}/system/{name}.md"):
            ends = {
                link.target: snapshot.resolver.resolve(link.target, note.path)
                for link in note.links
            }
            faults = [
                f"lacks {d}"
                for path, d in contexts.items()
                if path not in ends.values() and d not in note.text
            ]
            faults += [
                f"lists {escape(target)}, which is gone" for target, end in ends.items() if not end
            ]
            if faults:
                problem = f"{run.link_to(note.path)} {'; '.join(faults)}."
                texts.append(Message(problem, " Run ", Hint.RUN_EOW, "."))
    texts += _by_rule([f for f in validate(snapshot).findings if f.rule in _DRIFT_RULES])
    return Done(
        counted(len(texts), "sort") + " of drift",
        [Part.listing("Drift", texts or ["None."], _LIMIT), *unread(run).parts],
    )


def closed_weeks(run: Run) -> Done:
    """Whether `eow` really ran, going by what it leaves behind."""
    snapshot = run.snapshot
    journals, days = by_day(snapshot, Kind.WEEKLY), by_day(snapshot, Kind.DAILY)
    first = min([*journals, *map(monday_of, days)], default=run.day)
    weeks = [week for n in range(1, _WEEKS + 1) if (week := monday_of(run.day) - n * WEEK) >= first]
    if not weeks:
        raise SkippedError("no week has ended yet")
    recorded = {
        monday_of(scene.day): record
        for record in reversed(recent_runs(snapshot)[0])
        for scene in record.scenes.values()
        if scene.ritual == "eow"
    }
    lines = []
    for week in weeks:
        path, record = journals.get(week, ""), recorded.get(week)
        if not is_week_closed(snapshot, path):
            state = "**never closed**"
        elif record:
            state = (
                f"closed by {record.id}, {record.unfinished(snapshot.today) or 'nothing waiting'}"
            )
        else:
            report = has_distillation_report(snapshot, path)
            is_late = was_week_closed_late(snapshot, path)
            state = "closed late" if is_late else "distilled only" if report else "closed by hand"
        lines.append(f"- Week of {week}: {state}")
    return Done(counted(len(weeks), "week"), [Part("End of week", lines)])


def findings(run: Run) -> Done:
    result = validate(run.snapshot)
    parts = [
        Part.listing(
            title,
            _by_rule([f for f in result.findings if f.severity is level]) or ["None."],
            _LIMIT,
            Message("; see ", Hint.VALIDATE),
        )
        for title, level in (("Blockers", Severity.ERROR), ("Warnings", Severity.WARNING))
    ]
    return Done(result.summary(), parts)


def doctor(run: Run) -> Done:
    """No server is started: the server itself may be running this."""
    checks = examine(run.snapshot, start_servers=False, with_findings=False)
    faults = [f"{c.area}: {_inert(f'{c.message} {c.fix}')}" for c in checks if c.status != "ok"]
    areas = dict.fromkeys(check.area for check in checks)
    sound = [area for area in areas if all(c.status == "ok" for c in checks if c.area == area)]
    lines = [*Part.listing("", faults, _LIMIT, "; see `vault doctor`").lines]
    lines += [f"- No fault in: {', '.join(sound)}."] * bool(sound)
    return Done(f"{counted(len(checks), 'check')}, {len(faults)} to see to", [Part("Setup", lines)])


def open_marks(run: Run) -> Done:
    snapshot = run.snapshot
    counts = Counter(item.path for item in unconfirmed(snapshot))
    kinds = set(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.LOG}
    notes = (note for note in snapshot.notes_of(*kinds) if "[later:" in note.text.lower())
    gaps = [
        f"{run.link_to(note.path)}: {run.excerpt(match[1], 80)}"
        for note in notes
        for match in _LATER.finditer("\n".join(note.visible))
    ]
    confirms = [f"{run.link_to(path)}: {number}" for path, number in counts.most_common()]
    parts = [
        Part.listing(
            "To confirm", confirms or ["Nothing."], _LIMIT, Message("; see ", Hint.CONFIRM)
        ),
        Part.listing("Left for later", gaps or ["Nothing."], 3 * _LIMIT),
    ]
    return Done(f"{counts.total()} to confirm, {len(gaps)} for later", parts)


def _by_rule(found: list[Finding]) -> list[str]:
    groups: dict[str, list[Finding]] = {}
    for finding in found:
        groups.setdefault(finding.rule, []).append(finding)
    return [
        Message(
            f"{rule}, `{first.path}:{first.line}`",
            f" and {len(rest)} more: " if rest else ": ",
            restore_hints(_inert(first.message), RULES[rule].hints),
        )
        for rule, (first, *rest) in groups.items()
    ]


def _inert(message: str) -> str:
    """A message may quote the very link or tag that is wrong, which must not be wrong here too."""
    pieces = message.split("`")
    return "`".join(p if n % 2 else re.sub(r"[\[#%<]", r"\\\g<0>", p) for n, p in enumerate(pieces))
