"""Sum up the state of a vault, for `vault status` and for the map note."""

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
from contextos_vault.vault.content.hidden import hidden_text_reminders
from contextos_vault.vault.content.journals import Gaps, find_gaps
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.content.ritual_specs import UPGRADE_FOR_FILING, lacks_filing
from contextos_vault.vault.content.tasks import open_tasks, overdue_tasks, why_no_tasks
from contextos_vault.vault.content.unread import UnreadQueue, unread_queue
from contextos_vault.vault.facts import confirm_lines
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens

GENERATED_BLOCK_NOTICE = "The toolkit writes the block below. Lines that you add are kept."
BLANK_MAP = (
    f"# Map\n\nWhat there is to read, and what it costs in tokens. {GENERATED_BLOCK_NOTICE}\n"
)

_MAX_MAP_ROWS = 30  # in each group
_UNSAFE_IN_CODE = lazy_pattern(r"[`%\x00-\x1f]")


@dataclass(frozen=True)
class DomainHealth:
    """Holds how current and how large a domain's context is."""

    name: str
    problem: str | None = None  # why its context cannot be used
    days_since_update: int | None = None
    stale: bool = False
    tokens: int | None = None
    confirms: int = 0  # lines marked `[confirm]`
    unreviewed: int = 0  # unread passages that are routed to it

    @property
    def last_update(self) -> str:
        """Return when the context was updated, such as "3 days ago"."""
        days = self.days_since_update
        return "no update date" if days is None else days_ago(days)

    @property
    def age(self) -> str:
        """Return when the context was updated, as a phrase such as "updated 3 days ago"."""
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
    """Return the health of each domain, by name."""
    return [_health_of(snapshot, domain) for domain in domains(snapshot)]


def why_no_context(snapshot: Snapshot, domain: Domain) -> str | None:
    """Return why a domain's context cannot be used, or None if it can."""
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
        unreviewed=len(unread_queue(snapshot).routed_to(domain)),
    )


@dataclass(frozen=True)
class VaultStatus:
    """Holds all that `vault status` reports."""

    today: date
    notes: int  # how many the vault has
    limit: int  # tokens, for a context
    domains: list[DomainHealth]
    overdue: list[Task]
    tasks_problem: str | None
    unread_dates: list[Task]  # those whose due date is not understood
    gaps: Gaps
    waiting_runs: dict[str, str]  # what each unfinished ritual run still needs, by its id
    record_problems: list[str]
    unread: UnreadQueue
    advice: list[str]

    @property
    def missed_rituals(self) -> list[str]:
        """Return a sentence for each kind of missed ritual, with what to run."""
        alarms = (
            (self.gaps.journal_alarm, Hint.BRIEFING),
            (self.gaps.week_alarm, Hint.RUN_EOW),
        )
        return [Message(f"{alarm} Run ", hint, ".") for alarm, hint in alarms if alarm]

    @property
    def date_notes(self) -> list[str]:
        """Return a sentence for each task whose due date is not understood."""
        return [f"Due date not understood (write YYYY-MM-DD): {t.title}" for t in self.unread_dates]

    def as_json(self) -> dict[str, Any]:
        """Return the status as `vault status --json` prints it."""
        notes = [self.tasks_problem] if self.tasks_problem else []
        notes += [*self.date_notes, *self.record_problems, *self.advice]
        return {
            "today": str(self.today),
            "domains": [{**asdict(domain), "limit": self.limit} for domain in self.domains],
            "unread": len(self.unread.passages),
            "oldest_unread": str(self.unread.oldest) if self.unread.oldest else None,
            "overdue": [{"text": task.title, "due": str(task.due)} for task in self.overdue],
            "missed_rituals": self.missed_rituals,
            "waiting_runs": [{"run": run, "left": left} for run, left in self.waiting_runs.items()],
            "notes": notes,
        }


def vault_status(
    snapshot: Snapshot, waiting_runs: dict[str, str], problems: list[str]
) -> VaultStatus:
    """Return a vault's status. The caller gives the unfinished runs and their problems."""
    queue = unread_queue(snapshot)
    advice = list(queue.problems)
    if lacks_filing(snapshot):
        advice.append(UPGRADE_FOR_FILING)
    advice += hidden_text_reminders(snapshot)
    return VaultStatus(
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
        unread=queue,
        advice=advice,
    )


def generated_note_path(snapshot: Snapshot, name: str) -> str:
    """Return the path of a generated note in the system folder, such as `_map.md`."""
    return snapshot.spelled(f"{snapshot.layout.system}/system/_{name}.md")


def map_lines(snapshot: Snapshot) -> list[str]:
    """Return the lines of the map note: what there is to read, and what each note costs."""
    live = [project for project in projects(snapshot) if project.is_live]
    tasks = snapshot.note(snapshot.layout.tasks)
    groups = {
        "Domains": [_domain_line(snapshot, domain) for domain in domains(snapshot)],
        "Live projects": [
            _project_line(snapshot, project, note)
            for project in live
            if (note := snapshot.note(project.home))
        ],
        "Tasks": [f"- {_cost(snapshot, tasks)}"] if tasks else [],
    }
    lines = []
    if warning := unread_queue(snapshot).warning.strip():
        lines += ["", warning]
    for title, rows in groups.items():
        if rows:
            lines += ["", f"{title}:", "", *rows[:_MAX_MAP_ROWS]]
        if len(rows) > _MAX_MAP_ROWS:
            lines.append(f"- … and {len(rows) - _MAX_MAP_ROWS:,} more.")
    return lines[1:] or ["There are no domains yet."]


def _domain_line(snapshot: Snapshot, domain: Domain) -> str:
    health = _health_of(snapshot, domain)
    note = snapshot.note(domain.context)
    if note is None:
        return f"- {escape(domain.name)}: {escape(str(health.problem))}"
    updated = note.properties.date("updated")
    age = f"updated {updated}" if updated else "no update date"
    state = health.describe(age, "stale", "confirms", "unread")
    costs = [_cost(snapshot, note)]
    if log := snapshot.note(domain.log):
        costs.append(f"its `_log.md` {note_tokens(log):,}")
    names = " / ".join([domain.name, *dict.fromkeys(aliases_of(snapshot, domain))])
    return f"- {escape(names)} ({state}): {'; '.join(costs)}"


def _project_line(snapshot: Snapshot, project: Project, note: PublicNote) -> str:
    state = project.status + (f", target {project.target}" if project.target else "")
    return f"- {escape(project.name)} ({state}): {_cost(snapshot, note)}"


def _cost(snapshot: Snapshot, note: PublicNote) -> str:
    """Return a note's path and its size in tokens."""
    return f"{shown_path(snapshot, note.path)} {counted(note_tokens(note), 'token')}"


def shown_path(snapshot: Snapshot, path: str) -> str:
    """Return a path as Markdown: as code where that is safe, so that it can be copied."""
    path = snapshot.redact(path).encode(errors="replace").decode()
    return escape(path) if _UNSAFE_IN_CODE.search(path) else f"`{path}`"
