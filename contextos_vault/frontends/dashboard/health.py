"""Health: the domains, the findings, and what is marked `[confirm]`."""

from collections.abc import Iterator
from dataclasses import asdict

from contextos_vault.editing.confirms import lines_to_reject
from contextos_vault.frontends.dashboard.inline_text import Json, spans
from contextos_vault.frontends.dashboard.sizes import Sizes
from contextos_vault.vault.content.confirms import Unconfirmed, unconfirmed
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.status import domain_health
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import RULES
from contextos_vault.vault.validation.validate import validate

MAX_LISTED = 200  # of each rule's findings, and of the queue


def health_view(snapshot: Snapshot, sizes: Sizes) -> Json:
    validation, queue = validate(snapshot), unconfirmed(snapshot)
    return {
        "today": str(snapshot.today),
        "unread": unread_queue(snapshot).summary,
        "limit": snapshot.settings.context_limit,
        "stale_after": snapshot.settings.stale_days["context"],
        "domains": list(_domains(snapshot, sizes)),
        "summary": validation.summary(),
        "rules": [
            {
                "rule": rule,
                "severity": findings[0].severity,
                "description": spans(snapshot, RULES[rule].description),
                "count": len(findings),
                "findings": list(map(asdict, findings[:MAX_LISTED])),
            }
            for rule, findings in validation.by_rule().items()
        ],
        "confirm": [_to_confirm(snapshot, item) for item in queue[:MAX_LISTED]],
        "confirm_count": len(queue),
    }


def _domains(snapshot: Snapshot, sizes: Sizes) -> Iterator[Json]:
    for domain, health in zip(domains(snapshot), domain_health(snapshot), strict=True):
        points = [] if health.tokens is None else sizes.of(domain, health.tokens)
        yield asdict(health) | {
            "age": health.age,
            "path": domain.context if snapshot.exists(domain.context) else None,
            "sizes": [{"day": str(day), "tokens": tokens} for day, tokens in points],
        }


def _to_confirm(snapshot: Snapshot, item: Unconfirmed) -> Json:
    note = snapshot.note(item.path)
    lines = note and lines_to_reject(note, item.line - 1)
    others = [note.lines[n] for n in lines if n != item.line - 1] if note and lines else []
    return {
        "can_reject": bool(lines),
        "with_it": [spans(snapshot, line.strip(), item.path) for line in others if line.strip()],
        "id": item.id,
        "path": item.path,
        "line": item.line,
        "spans": spans(snapshot, item.text, item.path),
    }
