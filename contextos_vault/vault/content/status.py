"""The state of a whole vault on one screen."""

from dataclasses import asdict, dataclass
from datetime import date
from typing import Any, Literal

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import days_ago
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import counted, escape
from contextos_vault.vault.content.domains import (
    Domain,
    Project,
    age_in_days,
    aliases_of,
    domains,
    is_stale,
    projects,
)
from contextos_vault.vault.content.hidden import hidden_fingerprints as hidden_fingerprints
from contextos_vault.vault.content.hidden import hidden_notes as hidden_notes
from contextos_vault.vault.content.journals import Gaps, find_gaps
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.content.ritual_specs import UPGRADE_FOR_FILING, lacks_filing
from contextos_vault.vault.content.tasks import open_tasks, overdue_tasks, why_no_tasks
from contextos_vault.vault.content.unread import UnreadQueue, unread_queue
from contextos_vault.vault.facts import confirm_lines
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens


@dataclass(frozen=True)
class DomainHealth:
    name: str
    problem: str | None = None  # why its context gives no figures
    days_since_update: int | None = None
    stale: bool = False
    tokens: int | None = None
    confirms: int = 0
    unreviewed: int = 0  # unread passages that are routed to it

    @property
    def last_update(self) -> str:
        days = self.days_since_update
        return "no update date" if days is None else days_ago(days)

    @property
    def age(self) -> str:
        return self.last_update if self.days_since_update is None else f"updated {self.last_update}"

    def describe(self, age: str, *details: Literal["stale", "tokens", "unread", "confirms"]) -> str:
        """Return the domain's state as a phrase, such as "updated today, 2 unread".

        It has `age`, then each of `details` that applies. A context that cannot be used has only
        its problem.
        """
        if self.problem:
            return self.problem
        phrases = {
            "stale": "stale" if self.stale else "",
            "tokens": f"{self.tokens} tokens",
            "unread": f"{self.unreviewed} unread" if self.unreviewed else "",
            "confirms": f"{self.confirms} to confirm" if self.confirms else "",
        }
        return ", ".join([age, *(phrases[detail] for detail in details if phrases[detail])])


def domain_health(snapshot: Snapshot) -> list[DomainHealth]:
    return [_health_of(snapshot, domain) for domain in domains(snapshot)]


def why_no_context(snapshot: Snapshot, domain: Domain) -> str | None:
    if snapshot.is_private(domain.context):
        return "private"
    if not snapshot.exists(domain.context):
        return "no _context.md"
    return "_context.md is unreadable" if snapshot.why_unreadable(domain.context) else None


def _health_of(snapshot: Snapshot, domain: Domain) -> DomainHealth:
    note = snapshot.note(domain.context)
    if note is None:
        return DomainHealth(domain.name, problem=why_no_context(snapshot, domain))
    return DomainHealth(
        name=domain.name,
        days_since_update=age_in_days(snapshot, note),
        stale=is_stale(snapshot, note, "context"),
        tokens=note_tokens(note),
        confirms=len(set(confirm_lines(note)) - set(notice_lines(note))),
        unreviewed=len(unread_queue(snapshot).of(domain)),
    )


@dataclass(frozen=True)
class Status:
    today: date
    notes: int
    limit: int
    domains: list[DomainHealth]
    overdue: list[Task]
    tasks_problem: str | None
    unread_dates: list[Task]
    gaps: Gaps
    waiting_runs: dict[str, str]  # what is left of each
    record_problems: list[str]
    unread: UnreadQueue
    advice: list[str]

    @property
    def missed_rituals(self) -> list[str]:
        alarms = (
            (self.gaps.journal_alarm, Hint.BRIEFING),
            (self.gaps.week_alarm, Hint.RUN_EOW),
        )
        return [Message(f"{alarm} Run ", hint, ".") for alarm, hint in alarms if alarm]

    @property
    def date_notes(self) -> list[str]:
        return [f"Due date not understood (write YYYY-MM-DD): {t.title}" for t in self.unread_dates]

    def as_json(self) -> dict[str, Any]:
        return {
            "today": str(self.today),
            "domains": [{**asdict(domain), "limit": self.limit} for domain in self.domains],
            "unread": len(self.unread.passages),
            "oldest_unread": str(self.unread.oldest) if self.unread.oldest else None,
            "overdue": [{"text": task.title, "due": str(task.due)} for task in self.overdue],
            "missed_rituals": self.missed_rituals,
            "waiting_runs": [{"run": run, "left": left} for run, left in self.waiting_runs.items()],
            "notes": [
                *filter(None, [self.tasks_problem]),
                *self.date_notes,
                *self.record_problems,
                *self.advice,
            ],
        }


def vault_status(snapshot: Snapshot, waiting_runs: dict[str, str], problems: list[str]) -> Status:
    return Status(
        today=snapshot.today,
        notes=len(snapshot.index.kinds),
        limit=snapshot.settings.context_limit,
        domains=domain_health(snapshot),
        overdue=overdue_tasks(snapshot),
        tasks_problem=why_no_tasks(snapshot) if snapshot.layout.is_contextos else None,
        unread_dates=[task for task in open_tasks(snapshot) if task.unread_due],
        gaps=find_gaps(snapshot),
        waiting_runs=waiting_runs,
        record_problems=problems,
        unread=unread_queue(snapshot),
        advice=[
            *unread_queue(snapshot).problems,
            *([UPGRADE_FOR_FILING] if lacks_filing(snapshot) else []),
            *hidden_notes(snapshot),
        ],
    )


MAX_OWNERS = 30
KEPT = "The toolkit writes the block below. Lines that you add are kept."
BLANK_MAP = f"# Map\n\nWhat there is to read, and what it costs in tokens. {KEPT}\n"

_UNSAFE_IN_CODE = lazy_pattern(r"[`%\x00-\x1f]")


def page_path(snapshot: Snapshot, name: str) -> str:
    return snapshot.spelled(f"{snapshot.layout.system}/system/_{name}.md")


def map_lines(snapshot: Snapshot) -> list[str]:
    pairs = zip(domains(snapshot), domain_health(snapshot), strict=True)
    live = [p for p in projects(snapshot) if p.is_live and snapshot.note(p.home)]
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
    note = snapshot.note(domain.context)
    if note is None:
        return f"- {escape(domain.name)}: {escape(str(health.problem))}"
    updated = note.properties.date("updated")
    age = f"updated {updated}" if updated else "no update date"
    state = health.describe(age, "stale", "confirms", "unread")
    costs = _costs(snapshot, domain.context)
    if log := snapshot.note(domain.log):
        costs.append(f"its `_log.md` {note_tokens(log):,}")
    names = " / ".join([domain.name, *dict.fromkeys(aliases_of(snapshot, domain))])
    return f"- {escape(names)} ({state}): {'; '.join(costs)}"


def _project_line(snapshot: Snapshot, project: Project) -> str:
    state = project.status + (f", target {project.target}" if project.target else "")
    return f"- {escape(project.name)} ({state}): {''.join(_costs(snapshot, project.home))}"


def _costs(snapshot: Snapshot, path: str) -> list[str]:
    note = snapshot.note(path)
    return (
        [f"{shown_path(snapshot, note.path)} {counted(note_tokens(note), 'token')}"] if note else []
    )


def shown_path(snapshot: Snapshot, path: str) -> str:
    """As code where that is safe, since a reader has to copy the path exactly."""
    path = snapshot.redact(path).encode(errors="replace").decode()
    return escape(path) if _UNSAFE_IN_CODE.search(path) else f"`{path}`"
