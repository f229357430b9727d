"""How each domain is doing: the figures behind `status`, the map and the briefing."""

from dataclasses import dataclass

from contextos_vault.markdown.dates import days_ago
from contextos_vault.vault.content.domains import Domain, age_in_days, domains, is_stale
from contextos_vault.vault.content.facts import confirm_lines
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.content.unread import unread_queue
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


def domain_health(snapshot: Snapshot) -> list[DomainHealth]:
    return [_health_of(snapshot, domain) for domain in domains(snapshot)]


def why_no_context(snapshot: Snapshot, domain: Domain) -> str | None:
    if snapshot.is_private(domain.context):
        return "private"
    if not snapshot.exists(domain.context):
        return "no _context.md"
    return "_context.md is unreadable" if snapshot.why_unreadable(domain.context) else None


def _health_of(snapshot: Snapshot, domain: Domain) -> DomainHealth:
    note = snapshot.shareable(domain.context)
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
