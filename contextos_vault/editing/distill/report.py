"""The report of a distillation, as data and as Markdown."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from itertools import count
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import put_generated, with_section
from contextos_vault.editing.templates import open_weekly
from contextos_vault.errors import RefusedError
from contextos_vault.hints import Message
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.text import counted, escape, plain, trim_blank, without_prefix
from contextos_vault.vault.content.domains import DomainOrProject, domains, projects
from contextos_vault.vault.content.filed_changes import filed_by_week
from contextos_vault.vault.content.journals import (
    CLOSED_LATE,
    EARLY,
    FULL_REPORT,
    IN_PART,
    WEEK,
    by_day,
    has_final_report,
    is_closed,
)
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.source_passages import passage_text
from contextos_vault.vault.content.unread import HOW_TO_FILE, UnreadQueue, unread_queue
from contextos_vault.vault.generated import block_named, generated_blocks
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


class Action(Enum):
    """Each value is the noun and the verb by which the report tells of it."""

    MOVED = ("dated passage", "moved to the log")
    DECIDED = ("decision", "logged")
    FACT_ADDED = ("fact", "added")
    FACT_CHANGED = ("fact", "changed")
    FACT_DOUBTED = ("fact", "to confirm")
    NOTED = ("other line", "logged")
    OPENED = ("question", "opened")
    RESOLVED = ("answer", "logged")
    FINISHED = ("finished task", "logged")
    TASK_ADDED = ("task", "added")
    TASK_KNOWN = ("task", "already on the list")


@dataclass
class DistillOutcome:
    name: str
    since: date | None = None
    tokens_before: int = 0
    tokens_after: int = 0
    changed: bool = False
    skipped: bool = False
    is_private: bool = False  # it was skipped for that reason, which is no fault
    unreviewed: int = 0  # unread passages that are routed here
    any_unread: bool = False  # in the whole vault, and so perhaps about this one
    filed: int = 0  # changes that filing made this week
    filed_by_week: Counter[date] = field(default_factory=Counter)
    overdue: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    deeds: list[tuple[Action, date]] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.skipped:
            return "skipped"
        return self._status(self.changed or bool(self.filed))

    def did(self, deed: Action, day: date) -> None:
        self.deeds.append((deed, day))

    def summary(self, week: date | None = None) -> list[str]:
        counts = self._counts(week)
        return [f"{counted(counts[d], d.value[0])} {d.value[1]}" for d in Action if counts[d]]

    def status_in(self, week: date) -> str:
        counts = self._counts(week)
        changed = any(deed not in (Action.TASK_ADDED, Action.TASK_KNOWN) for deed in counts)
        return (
            "skipped" if self.skipped else self._status(changed or bool(self.filed_by_week[week]))
        )

    def _counts(self, week: date | None) -> Counter[Action]:
        return Counter(deed for deed, day in self.deeds if week in (None, monday_of(day)))

    def _status(self, changed: bool) -> str:
        if self.unreviewed or (self.any_unread and not changed):
            return "needs-review"
        return "changed" if changed else "no-change"


@dataclass
class DistillReport:
    snapshot: Snapshot  # as the distillation leaves it
    is_partial: bool = False
    is_late: bool = False
    is_early: bool = False
    domains: list[DistillOutcome] = field(default_factory=list)
    projects: list[DistillOutcome] = field(default_factory=list)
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

    def count_filing(self, owner: DomainOrProject, outcome: DistillOutcome) -> None:
        """Add to an outcome what filing has changed, and what it has yet to read."""
        outcome.unreviewed = 0 if outcome.skipped else len(self.unread.of(owner))
        outcome.any_unread = bool(self.unread.warning)
        outcome.filed_by_week = filed_by_week(self.snapshot, owner)
        outcome.filed = 0 if outcome.skipped else outcome.filed_by_week[monday_of(self.today)]

    def labelled(self) -> list[tuple[str, DistillOutcome]]:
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
            note = snapshot.note(passage.path)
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


def outcome_lines(label: str, outcome: DistillOutcome) -> list[str]:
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


def _outcome_json(outcome: DistillOutcome) -> dict[str, Any]:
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


# Further back than this, a week in which nothing was written gets no journal of its own.
_EMPTY_WEEKS = 8


def write_reports(draft: Draft, report: DistillReport, closed: date | None, since: date) -> None:
    this_week = monday_of(report.today)
    missed = [] if report.is_partial else _missed_weeks(draft, closed, since, this_week)
    if report.is_late and not missed and (closed or date.min) < this_week - WEEK:
        missed = [this_week - WEEK]
    for week in (*missed, this_week):
        try:
            if week == this_week:
                _write_current(draft, report)
            else:
                _write_missed(draft, report, week)
        except RefusedError as error:
            report.notes.append(f"The report for the week of {week} was not saved: {error}.")


def write_filing_report(draft: Draft, week: date) -> list[str]:
    """Say under the week's report what filing has changed since, and return those lines."""
    snapshot, queue = draft.snapshot, unread_queue(draft.snapshot)
    lines = [f"After filing, on {snapshot.today}: {queue.summary or 'nothing is unread'}.", ""]
    owners: list[DomainOrProject] = [*domains(snapshot), *projects(snapshot)]
    for owner in owners:
        count = filed_by_week(snapshot, owner)[week]
        if count and snapshot.note(owner.home):
            lines.append(f"- **{owner.name}**: {counted(count, 'change')} filed this week")
    lines, vocabulary = trim_blank(lines), snapshot.settings.vocabulary
    note, section = with_section(open_weekly(draft, week), vocabulary, "context_written")
    draft.write(note.path, put_generated(note, section, "after-filing", lines))
    return lines


def _missed_weeks(draft: Draft, closed: date | None, since: date, this_week: date) -> list[date]:
    snapshot = draft.snapshot
    if closed and this_week - closed <= WEEK * (_EMPTY_WEEKS + 1):
        return [closed + WEEK * n for n in range(1, (this_week - closed) // WEEK)]
    used = {
        monday_of(day)
        for kind in (Kind.DAILY, Kind.WEEKLY, Kind.MEETING)
        for day in by_day(snapshot, kind)
    }
    first = closed + WEEK if closed else max(monday_of(since), min(used, default=this_week))
    weeks = (first + WEEK * n for n in range((this_week - first) // WEEK))
    return [week for week in weeks if week in used or this_week - week <= WEEK * _EMPTY_WEEKS]


def _write_missed(draft: Draft, report: DistillReport, week: date) -> None:
    lines = [f"{CLOSED_LATE}, on {report.today}. From this week:", ""]
    for label, outcome in report.labelled():
        lines.append(f"- **{label}**: {outcome.status_in(week)}")
        filed = outcome.filed_by_week[week]
        summary = outcome.summary(week) + ([f"{counted(filed, 'change')} filed"] if filed else [])
        if summary:
            lines.append(f"  - {', '.join(summary)}")
    lines += report.unread_lines()
    _append(draft, report, week, lines, is_full=True)


def _write_current(draft: Draft, report: DistillReport) -> None:
    """The week's first full report names everything; a later one, only what it did."""
    week = monday_of(report.today)
    note, is_full = open_weekly(draft, week), not (report.is_partial or report.is_late)
    is_first = is_full and not block_named(note, FULL_REPORT)
    listed = [(label, o) for label, o in report.labelled() if is_first or o.deeds or o.changed]
    closes_it = is_full and not (
        is_closed(draft.snapshot, note) if report.is_early else has_final_report(note)
    )
    if not (listed or report.stray_tasks or closes_it):
        return
    again = " again" * (is_full and not is_first)
    reach = EARLY * report.is_early if is_full else IN_PART
    lines = [f"Distilled{again} on {report.today}{reach}.", ""]
    lines += [line for label, outcome in listed for line in outcome_lines(label, outcome)]
    lines += report.unread_lines() + report.closing_lines()
    _append(draft, report, week, trim_blank(lines), is_full=is_full)


def _append(
    draft: Draft, report: DistillReport, week: date, lines: list[str], *, is_full: bool
) -> None:
    vocabulary = draft.snapshot.settings.vocabulary
    note, section = with_section(open_weekly(draft, week), vocabulary, "context_written")
    names = {block.name for block in generated_blocks(note)}
    later = (name for n in count(2) if (name := f"{FULL_REPORT}-{n}") not in names)
    name = FULL_REPORT if is_full and FULL_REPORT not in names else next(later)
    draft.write(note.path, put_generated(note, section, name, lines))
    report.journals.append(note.path)
