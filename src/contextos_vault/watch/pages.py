"""The two generated notes, called pages here: where they are, and what they say.

Their text depends on the other notes and the date alone. It never depends on the pages themselves
or on copies of them, so no page that a sync brings can give cause to write another.
"""

import re
from collections.abc import Sequence

from contextos_vault.contracts.registry import Severity
from contextos_vault.contracts.validate import Finding
from contextos_vault.notes.text import counted, escape, fold
from contextos_vault.vault.domains import Domain, Project, domains, projects
from contextos_vault.vault.health import DomainHealth, domain_health
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens

MAX_FINDINGS = 20
MAX_OWNERS = 30
MAX_MESSAGE = 240

_KEPT = "`vault watch` writes the block below. Lines that you add are kept."
_BLANKS = {
    "map": f"# Map\n\nWhat there is to read, and what it costs in tokens. {_KEPT}\n",
    "findings": f"# Findings\n\nWhat `vault validate` finds, errors first. {_KEPT}\n",
}
# The copies are those of iCloud, of Dropbox and its like, and of Syncthing.
_PAGE_OR_COPY = re.compile(r"_(?:map|findings)(?: \d+| ?\([^/]*\)|\.sync-conflict-[^/]*)?\.md")
_UNSAFE_IN_CODE = re.compile(r"[`%\x00-\x1f]")


def page_path(snapshot: Snapshot, name: str) -> str:
    return snapshot.spelled(f"{snapshot.layout.system}/system/_{name}.md")


def blank_page(name: str) -> str:
    return _BLANKS[name]


def is_page(snapshot: Snapshot, path: str) -> bool:
    """Whether this is one of the pages, or a sync tool's conflict copy of one."""
    folder, _, name = fold(path).rpartition("/")
    is_beside = folder == fold(f"{snapshot.layout.system}/system")
    return is_beside and bool(_PAGE_OR_COPY.fullmatch(name))


def with_pages(snapshot: Snapshot) -> Snapshot:
    """The vault with both pages in it, so that a link to one is sound before it is written."""
    blanks = {page_path(snapshot, name): text for name, text in _BLANKS.items()}
    missing = {path: text for path, text in blanks.items() if not snapshot.exists(path)}
    return snapshot.with_texts(missing) if missing and snapshot.layout.is_contextos else snapshot


def page_lines(snapshot: Snapshot, findings: Sequence[Finding]) -> dict[str, list[str]]:
    """Each page's generated block, under the page's name."""
    others = [finding for finding in findings if not is_page(snapshot, finding.path)]
    return {"map": _map_lines(snapshot), "findings": _finding_lines(snapshot, others)}


def _map_lines(snapshot: Snapshot) -> list[str]:
    pairs = zip(domains(snapshot), domain_health(snapshot), strict=True)
    live = [p for p in projects(snapshot) if p.is_live and snapshot.shareable(p.home)]
    groups = {
        "Domains": [_domain_line(snapshot, domain, health) for domain, health in pairs],
        "Live projects": [_project_line(snapshot, project) for project in live],
        "Tasks": [f"- {cost}" for cost in _costs(snapshot, TASKS)],
    }
    lines = []
    for title, rows in groups.items():
        more = [f"- … and {len(rows) - MAX_OWNERS:,} more."] if len(rows) > MAX_OWNERS else []
        lines += ["", f"{title}:", "", *rows[:MAX_OWNERS], *more] if rows else []
    return lines[1:] or ["There are no domains yet."]


def _domain_line(snapshot: Snapshot, domain: Domain, health: DomainHealth) -> str:
    note = snapshot.shareable(domain.context)
    if note is None:
        return f"- {escape(domain.name)}: {escape(str(health.problem))}"
    updated = note.properties.date("updated")
    state = [f"updated {updated}" if updated else "no update date"]
    state += ["stale"] if health.stale else []
    state += [f"{health.confirms} to confirm"] if health.confirms else []
    state += [f"{health.unreviewed} unreviewed"] if health.unreviewed else []
    costs = _costs(snapshot, domain.context)
    if log := snapshot.shareable(domain.log):
        costs.append(f"its `_log.md` {note_tokens(log):,}")
    return f"- {escape(domain.name)} ({', '.join(state)}): {'; '.join(costs)}"


def _project_line(snapshot: Snapshot, project: Project) -> str:
    state = project.status + (f", target {project.target}" if project.target else "")
    return f"- {escape(project.name)} ({state}): {''.join(_costs(snapshot, project.home))}"


def _costs(snapshot: Snapshot, path: str) -> list[str]:
    note = snapshot.shareable(path)
    return [f"{_path(snapshot, note.path)} {counted(note_tokens(note), 'token')}"] if note else []


def _finding_lines(snapshot: Snapshot, findings: Sequence[Finding]) -> list[str]:
    if not findings:
        return ["No findings."]
    order = list(Severity)
    totals = [(sum(f.severity is severity for f in findings), severity) for severity in order]
    lines = [f"{', '.join(counted(n, severity) for n, severity in totals if n)}.", ""]
    # Even the name of a private note can say too much.
    public = (finding for finding in findings if not _is_private(snapshot, finding.path))
    shown = sorted(public, key=lambda finding: order.index(finding.severity))[:MAX_FINDINGS]
    lines += [_finding_line(snapshot, finding) for finding in shown]
    if more := len(findings) - len(shown):
        lines.append(f"- … and {more:,} more, which `vault validate --all` lists.")
    return lines


def _is_private(snapshot: Snapshot, path: str) -> bool:
    is_note = path in snapshot.index.kinds
    return snapshot.is_private(path) if is_note else snapshot.under_private_path(path)


def _finding_line(snapshot: Snapshot, finding: Finding) -> str:
    message = finding.message
    message = message if len(message) <= MAX_MESSAGE else f"{message[:MAX_MESSAGE]}…"
    place = _path(snapshot, f"{finding.path}:{finding.line}")
    return f"- {finding.severity} {finding.rule}, {place}: {escape(message)}"


def _path(snapshot: Snapshot, path: str) -> str:
    """As code where that is safe, since a reader has to copy the path exactly."""
    path = redacted(path, snapshot.settings.never_store).encode(errors="replace").decode()
    return escape(path) if _UNSAFE_IN_CODE.search(path) else f"`{path}`"
