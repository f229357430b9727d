"""The state of a whole vault on one screen."""

from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import counted
from contextos_vault.vault.content.health import DomainHealth, domain_health
from contextos_vault.vault.content.journals import Gaps, find_gaps
from contextos_vault.vault.content.ritual_specs import UPGRADE_FOR_FILING, lacks_filing
from contextos_vault.vault.content.tasks import open_tasks, overdue_tasks, why_no_tasks
from contextos_vault.vault.content.unread import UnreadQueue, unread_queue
from contextos_vault.vault.forgotten import Fingerprint, rows_in
from contextos_vault.vault.snapshot import Snapshot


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


def hidden_fingerprints(snapshot: Snapshot) -> list[Fingerprint]:
    """Return those of the texts that an assistant has hidden, and no person has confirmed."""
    note = snapshot.note(snapshot.layout.forgotten)
    return [row.fingerprint for row in rows_in(note.lines if note else []) if not row.is_confirmed]


def hidden_notes(snapshot: Snapshot) -> list[str]:
    if hidden := hidden_fingerprints(snapshot):
        texts = counted(len(hidden), "text")
        return [
            f"Hidden and not yet removed: {texts}. Confirm in the dashboard or with `vault forget`."
        ]
    return []
