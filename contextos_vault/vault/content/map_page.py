"""The map: what there is to read, where, and what it costs. For a reader with no tools."""

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import counted, escape
from contextos_vault.vault.content.domains import Domain, Project, aliases_of, domains, projects
from contextos_vault.vault.content.health import DomainHealth, domain_health
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens

MAX_OWNERS = 30
KEPT = "The toolkit writes the block below. Lines that you add are kept."
BLANK_MAP = f"# Map\n\nWhat there is to read, and what it costs in tokens. {KEPT}\n"

_UNSAFE_IN_CODE = lazy_pattern(r"[`%\x00-\x1f]")


def page_path(snapshot: Snapshot, name: str) -> str:
    return snapshot.spelled(f"{snapshot.layout.system}/system/_{name}.md")


def map_lines(snapshot: Snapshot) -> list[str]:
    pairs = zip(domains(snapshot), domain_health(snapshot), strict=True)
    live = [p for p in projects(snapshot) if p.is_live and snapshot.shareable(p.home)]
    groups = {
        "Domains": [_domain_line(snapshot, domain, health) for domain, health in pairs],
        "Live projects": [_project_line(snapshot, project) for project in live],
        "Tasks": [f"- {cost}" for cost in _costs(snapshot, TASKS)],
    }
    warning = unread_queue(snapshot).warning.strip()
    lines = ["", warning] if warning else []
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
    state += [f"{health.unreviewed} unread"] if health.unreviewed else []
    costs = _costs(snapshot, domain.context)
    if log := snapshot.shareable(domain.log):
        costs.append(f"its `_log.md` {note_tokens(log):,}")
    names = " / ".join([domain.name, *dict.fromkeys(aliases_of(snapshot, domain))])
    return f"- {escape(names)} ({', '.join(state)}): {'; '.join(costs)}"


def _project_line(snapshot: Snapshot, project: Project) -> str:
    state = project.status + (f", target {project.target}" if project.target else "")
    return f"- {escape(project.name)} ({state}): {''.join(_costs(snapshot, project.home))}"


def _costs(snapshot: Snapshot, path: str) -> list[str]:
    note = snapshot.shareable(path)
    return (
        [f"{shown_path(snapshot, note.path)} {counted(note_tokens(note), 'token')}"] if note else []
    )


def shown_path(snapshot: Snapshot, path: str) -> str:
    """As code where that is safe, since a reader has to copy the path exactly."""
    path = redacted(path, snapshot.settings.never_store).encode(errors="replace").decode()
    return escape(path) if _UNSAFE_IN_CODE.search(path) else f"`{path}`"
