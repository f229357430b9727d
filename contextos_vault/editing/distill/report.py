"""The report of a distillation, as data and as Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from contextos_vault.editing.distill.outcome import Outcome
from contextos_vault.hints import Message
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.text import counted, escape, plain, trim_blank, without_prefix
from contextos_vault.vault.content.domains import Owner
from contextos_vault.vault.content.filed_changes import filed_by_week
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.source_passages import passage_text
from contextos_vault.vault.content.unread import HOW_TO_FILE, UnreadQueue, unread_queue
from contextos_vault.vault.snapshot import Snapshot


@dataclass
class Report:
    snapshot: Snapshot  # as the distillation leaves it
    is_partial: bool = False
    is_late: bool = False
    is_early: bool = False
    domains: list[Outcome] = field(default_factory=list)
    projects: list[Outcome] = field(default_factory=list)
    stray_tasks: int = 0
    overdue: list[str] = field(default_factory=list)  # of no domain or project
    notes: list[str] = field(default_factory=list)
    journals: list[str] = field(default_factory=list)  # those that the report went to

    @property
    def today(self) -> date:
        return self.snapshot.today

    @property
    def unread(self) -> UnreadQueue:
        return unread_queue(self.snapshot)

    def as_json(self) -> dict[str, Any]:
        return {
            "domains": [_outcome_json(outcome) for outcome in self.domains],
            "projects": [_outcome_json(outcome) for outcome in self.projects],
            "unrouted": [] if self.is_partial else list(self._unrouted_json()),
            "unread": len(self.unread.passages),
            "overdue": self.overdue,
            "notes": self.notes,
        }

    def count_filing(self, owner: Owner, outcome: Outcome) -> None:
        """Add to an outcome what filing has changed, and what it has yet to read."""
        outcome.unreviewed = 0 if outcome.skipped else len(self.unread.of(owner))
        outcome.any_unread = bool(self.unread.warning)
        outcome.filed_by_week = filed_by_week(self.snapshot, owner)
        outcome.filed = 0 if outcome.skipped else outcome.filed_by_week[monday_of(self.today)]

    def labelled(self) -> list[tuple[str, Outcome]]:
        return [
            *((outcome.name, outcome) for outcome in self.domains),
            *((f"{outcome.name} (project)", outcome) for outcome in self.projects),
        ]

    @property
    def lines(self) -> list[str]:
        lines = [
            line for label, outcome in self.labelled() for line in outcome_lines(label, outcome)
        ]
        lines += self.unread_lines() + self.closing_lines()
        if self.journals:
            links = map(self.snapshot.resolver.link_to, self.journals)
            lines += ["", f"The report is in {', '.join(links)}."]
        return trim_blank(lines)

    def unread_lines(self) -> list[str]:
        if not self.unread.passages:
            return []
        return ["", Message(f"Not yet in any context: {self.unread.summary}. ", HOW_TO_FILE)]

    def closing_lines(self) -> list[str]:
        notes = list(self.notes)
        if self.stray_tasks:
            notes.insert(
                0, f"{counted(self.stray_tasks, 'task')} with no domain added to the task list."
            )
        if self.overdue:
            notes.insert(0, f"Overdue, with no domain: {escape(plain('; '.join(self.overdue)))}.")
        return [line for note in notes for line in ("", note)]

    def _unrouted_json(self) -> Iterator[dict[str, Any]]:
        snapshot, router = self.snapshot, Router(self.snapshot)
        live = (project for project in router.projects if project.is_live)
        homes = {*(domain.home for domain in router.domains), *(project.home for project in live)}
        for passage in self.unread.passages:
            note = snapshot.shareable(passage.path)
            if note and homes.isdisjoint(passage.homes) and not passage.is_in_inbox:
                lines = passage_text(snapshot, passage).split("\n")
                yield {
                    "path": passage.path,
                    "line": passage.lines[0] + 1,
                    "date": str(passage.day),
                    "kind": str(passage.kind),
                    "text": " ".join(map(without_prefix, lines)),
                    "suggestion": router.suggest(note, passage.lines),
                }


def outcome_lines(label: str, outcome: Outcome) -> list[str]:
    before, after = outcome.tokens_before, outcome.tokens_after
    tokens = "" if outcome.skipped else f", {before:,} → {after:,} tokens"
    lines = [f"- **{label}**: {outcome.status}{tokens}"]
    details = [", ".join(outcome.summary())] if outcome.deeds else []
    if outcome.filed:
        details.append(f"{counted(outcome.filed, 'change')} filed this week")
    if outcome.unreviewed:
        details.append(counted(outcome.unreviewed, "unread passage"))
    details += [f"Overdue: {escape(plain(task))}" for task in outcome.overdue]
    return lines + [f"  - {detail}" for detail in (*details, *outcome.notes)]


def _outcome_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "name": outcome.name,
        "status": outcome.status,
        "tokens_before": outcome.tokens_before,
        "tokens_after": outcome.tokens_after,
        "since": str(outcome.since) if outcome.since else None,
        "unreviewed": outcome.unreviewed,
        "done": outcome.summary(),
        "overdue": outcome.overdue,
        "notes": outcome.notes,
    }
