"""The report of a distillation, as data and as Markdown."""

import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from contextos_vault.distill.outcome import Outcome
from contextos_vault.notes.text import counted, escape, plain, trim_blank, without_prefix
from contextos_vault.vault.items import Item, ItemKind

LinkTo = Callable[[str], str]

_EXCERPT = 120


@dataclass(frozen=True)
class Unrouted:
    path: str
    line: int  # from 1
    day: date
    kind: ItemKind
    text: str
    suggestion: str | None
    is_new: bool  # no earlier report lists it

    @classmethod
    def of(cls, item: Item, suggestion: str | None, *, is_new: bool) -> "Unrouted":
        text = " ".join(without_prefix(item.note.lines[number]) for number in item.lines)
        text = f"Done: {item.text}" if item.kind is ItemKind.DONE else text
        return cls(item.note.path, item.lines[0] + 1, item.day, item.kind, text, suggestion, is_new)


@dataclass
class Report:
    today: date
    link_to: LinkTo
    is_partial: bool = False
    is_late: bool = False
    is_early: bool = False
    domains: list[Outcome] = field(default_factory=list)
    projects: list[Outcome] = field(default_factory=list)
    unrouted: list[Unrouted] = field(default_factory=list)
    stray_tasks: int = 0
    overdue: list[str] = field(default_factory=list)  # of no domain or project
    notes: list[str] = field(default_factory=list)
    journals: list[str] = field(default_factory=list)  # those that the report went to

    def as_json(self) -> dict[str, Any]:
        return {
            "domains": [_outcome_json(outcome) for outcome in self.domains],
            "projects": [_outcome_json(outcome) for outcome in self.projects],
            "unrouted": [
                {
                    "path": item.path,
                    "line": item.line,
                    "date": str(item.day),
                    "kind": str(item.kind),
                    "text": item.text,
                    "suggestion": item.suggestion,
                }
                for item in self.unrouted
            ],
            "overdue": self.overdue,
            "notes": self.notes,
        }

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
        lines += unrouted_lines(self.unrouted, self.link_to) + self.closing_lines()
        if self.journals:
            lines += ["", f"The report is in {', '.join(map(self.link_to, self.journals))}."]
        return trim_blank(lines)

    def closing_lines(self) -> list[str]:
        notes = list(self.notes)
        if self.stray_tasks:
            notes.insert(
                0, f"{counted(self.stray_tasks, 'task')} with no domain added to the task list."
            )
        if self.overdue:
            notes.insert(0, f"Overdue, with no domain: {escape(plain('; '.join(self.overdue)))}.")
        return [line for note in notes for line in ("", note)]


def outcome_lines(label: str, outcome: Outcome) -> list[str]:
    before, after = outcome.tokens_before, outcome.tokens_after
    tokens = "" if outcome.skipped else f", {before:,} → {after:,} tokens"
    lines = [f"- **{label}**: {outcome.status}{tokens}"]
    details = [", ".join(outcome.summary())] if outcome.deeds else []
    if outcome.unreviewed and outcome.unreviewed != outcome.newly_listed:
        details.append(f"{counted(outcome.unreviewed, 'passage')} waiting for review in all")
    details += [f"Overdue: {escape(plain(task))}" for task in outcome.overdue]
    return lines + [f"  - {detail}" for detail in (*details, *outcome.notes)]


def unrouted_lines(items: Sequence[Unrouted], link_to: LinkTo) -> list[str]:
    """Each marked line by itself, and prose counted by note."""
    if not items:
        return []
    lines = [
        "",
        "Unrouted. To route one, give it a `#domain/…` tag or a domain's name as its heading:",
        "",
    ]
    prose: dict[str, list[Unrouted]] = {}
    for item in items:
        if item.kind is ItemKind.PROSE:
            prose.setdefault(item.path, []).append(item)
        else:
            text = escape(textwrap.shorten(plain(item.text), _EXCERPT, placeholder="…"))
            lines.append(f"- {link_to(item.path)}: {text}{_perhaps([item])}")
    for path, passages in prose.items():
        lines.append(f"- {link_to(path)}: {counted(len(passages), 'passage')}{_perhaps(passages)}")
    return lines


def _perhaps(items: Sequence[Unrouted]) -> str:
    votes = Counter(item.suggestion for item in items if item.suggestion)
    names = [name if len(items) == 1 else f"{name} for {n}" for name, n in votes.most_common()]
    return f" (perhaps {', '.join(names)})" if names else ""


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
