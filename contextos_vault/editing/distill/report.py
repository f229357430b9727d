"""Hold the report of a distillation, and write it into the weekly journals."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from itertools import count
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import ensure_section, set_generated_block
from contextos_vault.editing.templates import open_weekly
from contextos_vault.errors import RefusedError
from contextos_vault.hints import Message
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.text import counted, escape, plain, trim_blank, without_prefix
from contextos_vault.vault.content.domains import DomainOrProject, domains, projects
from contextos_vault.vault.content.filed_changes import filed_by_week
from contextos_vault.vault.content.items import ItemKind
from contextos_vault.vault.content.journals import (
    CLOSED_LATE,
    EARLY_REPORT,
    FULL_REPORT,
    PARTIAL_REPORT,
    WEEK,
    has_final_report,
    is_closed,
    notes_by_day,
)
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.source_passages import passage_text
from contextos_vault.vault.content.unread import HOW_TO_FILE, UnreadQueue, unread_queue
from contextos_vault.vault.generated import block_named, generated_blocks
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# Further back than this, a week in which nothing was written gets no journal of its own.
_EMPTY_WEEKS = 8


class Action(Enum):
    """Lists what a distillation can do. Each value is the noun and verb that the report uses."""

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
    """Holds what a distillation did to one domain or project."""

    name: str
    since: date | None = None  # the first day whose notes count as evidence
    tokens_before: int = 0
    tokens_after: int = 0
    changed: bool = False
    skipped: bool = False
    is_private: bool = False  # if so, being skipped is not a problem
    unreviewed: int = 0  # unread passages that are routed here
    any_unread: bool = False  # the vault has unread passages, which may concern this one
    filed: int = 0  # changes that filing made this week
    filed_by_week: Counter[date] = field(default_factory=Counter)
    overdue: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)  # those notes that a briefing shows too
    deeds: list[tuple[Action, date]] = field(default_factory=list)  # each with its evidence's day

    @property
    def status(self) -> str:
        """Return "skipped", "needs-review", "changed" or "no-change"."""
        if self.skipped:
            return "skipped"
        return self._status(self.changed or bool(self.filed))

    def add_action(self, action: Action, day: date) -> None:
        """Record an action, with the day of the evidence that caused it."""
        self.deeds.append((action, day))

    def add_alert(self, text: str) -> None:
        """Add a note that the owner should see even in a briefing, unless it is there already."""
        if text not in self.alerts:
            self.alerts.append(text)
            self.notes.append(text)

    def summary(self, week: date | None = None) -> list[str]:
        """Return phrases such as "2 decisions logged", for the whole run or one week's evidence."""
        counts = self._counts(week)
        phrases = []
        for action in Action:
            if counts[action]:
                noun, verb = action.value
                phrases.append(f"{counted(counts[action], noun)} {verb}")
        return phrases

    def status_in(self, week: date) -> str:
        """Return the status by the evidence of one week alone, given as its Monday."""
        if self.skipped:
            return "skipped"
        edits = self._counts(week).keys() - {Action.TASK_ADDED, Action.TASK_KNOWN}
        return self._status(bool(edits or self.filed_by_week[week]))

    def _counts(self, week: date | None) -> Counter[Action]:
        return Counter(action for action, day in self.deeds if week in (None, monday_of(day)))

    def _status(self, changed: bool) -> str:
        if self.unreviewed or (self.any_unread and not changed):
            return "needs-review"
        return "changed" if changed else "no-change"


@dataclass(frozen=True)
class UnroutedPassage:
    """Describes an unread passage that fits no domain or live project."""

    path: str
    line: int  # from 1
    day: date
    kind: ItemKind
    text: str
    suggestion: str | None  # the domain that it may belong to


@dataclass
class DistillReport:
    """Holds what one distillation did to the whole vault."""

    snapshot: Snapshot  # as the distillation leaves it
    is_partial: bool = False  # it covered only some domains or projects
    is_late: bool = False  # it closes past weeks, and leaves this one open
    is_early: bool = False  # it ran before the week's last working day
    domains: list[DistillOutcome] = field(default_factory=list)
    projects: list[DistillOutcome] = field(default_factory=list)
    stray_tasks: int = 0  # tasks that were added with no domain or project
    overdue: list[str] = field(default_factory=list)  # tasks of no domain or project
    notes: list[str] = field(default_factory=list)
    journals: list[str] = field(default_factory=list)  # the paths that it was written to

    @property
    def today(self) -> date:
        return self.snapshot.today

    @property
    def unread(self) -> UnreadQueue:
        return unread_queue(self.snapshot)

    def as_json(self) -> dict[str, Any]:
        """Return the report as `vault distill --json` prints it."""
        return {
            "domains": [_outcome_json(outcome) for outcome in self.domains],
            "projects": [_outcome_json(outcome) for outcome in self.projects],
            "unrouted": list(map(_unrouted_json, self.unrouted)),
            "unread": len(self.unread.passages),
            "overdue": self.overdue,
            "notes": self.notes,
        }

    def count_filing(self, owner: DomainOrProject, outcome: DistillOutcome) -> None:
        """Add to an outcome what filing has changed, and what it has yet to read."""
        outcome.unreviewed = 0 if outcome.skipped else len(self.unread.routed_to(owner))
        outcome.any_unread = bool(
            self.unread.passages or self.unread.unreadable or self.unread.conflict
        )
        outcome.filed_by_week = filed_by_week(self.snapshot, owner)
        outcome.filed = 0 if outcome.skipped else outcome.filed_by_week[monday_of(self.today)]

    def labelled(self) -> list[tuple[str, DistillOutcome]]:
        """Return each outcome with the label under which the report lists it."""
        return [
            *((outcome.name, outcome) for outcome in self.domains),
            *((f"{outcome.name} (project)", outcome) for outcome in self.projects),
        ]

    @property
    def lines(self) -> list[str]:
        """Return the report as lines of Markdown."""
        lines = [
            line for label, outcome in self.labelled() for line in _outcome_lines(label, outcome)
        ]
        lines += self.unread_lines() + self.closing_lines()
        if self.journals:
            links = map(self.link_to, self.journals)
            lines += ["", f"The report is in {', '.join(links)}."]
        return trim_blank(lines)

    def unread_lines(self) -> list[str]:
        """Return the paragraph on unread passages, or no lines if there are none."""
        if not self.unread.passages:
            return []
        return ["", Message(f"Not yet in any context: {self.unread.summary}. ", HOW_TO_FILE)]

    def closing_lines(self) -> list[str]:
        """Return a paragraph for each remark that concerns no single domain or project."""
        remarks = []
        if self.overdue:
            remarks.append(f"Overdue, with no domain: {escape(plain('; '.join(self.overdue)))}.")
        if self.stray_tasks:
            tasks = counted(self.stray_tasks, "task")
            remarks.append(f"{tasks} with no domain added to the task list.")
        return [line for remark in (*remarks, *self.notes) for line in ("", remark)]

    def link_to(self, path: str) -> str:
        """Return a link to a note of the vault."""
        return self.snapshot.resolver.link_to(path)

    @property
    def unrouted(self) -> list[UnroutedPassage]:
        """Return each unread passage outside the inbox that fits no domain or live project."""
        if self.is_partial:
            return []
        router = Router(self.snapshot)
        live = (project for project in router.projects if project.is_live)
        homes = {*(domain.home for domain in router.domains), *(project.home for project in live)}
        found = []
        for passage in self.unread.passages:
            note = self.snapshot.note(passage.path)
            if note and homes.isdisjoint(passage.homes) and not passage.is_in_inbox:
                lines = passage_text(self.snapshot, passage).split("\n")
                found.append(
                    UnroutedPassage(
                        path=passage.path,
                        line=passage.lines[0] + 1,
                        day=passage.day,
                        kind=passage.kind,
                        text=" ".join(map(without_prefix, lines)),
                        suggestion=router.suggest(note, passage.lines),
                    )
                )
        return found


def _unrouted_json(passage: UnroutedPassage) -> dict[str, Any]:
    return {
        "path": passage.path,
        "line": passage.line,
        "date": str(passage.day),
        "kind": str(passage.kind),
        "text": passage.text,
        "suggestion": passage.suggestion,
    }


def _outcome_lines(label: str, outcome: DistillOutcome) -> list[str]:
    """Return the report's bullet for one domain or project, with its details under it."""
    before = outcome.tokens_before
    after = outcome.tokens_after
    tokens = "" if outcome.skipped else f", {before:,} → {after:,} tokens"
    lines = [f"- **{label}**: {outcome.status}{tokens}"]
    details = [", ".join(outcome.summary())] if outcome.deeds else []
    if outcome.filed:
        details.append(f"{counted(outcome.filed, 'change')} filed this week")
    if outcome.unreviewed:
        details.append(counted(outcome.unreviewed, "unread passage"))
    details += [f"Overdue: {escape(plain(task))}" for task in outcome.overdue]
    return lines + [Message("  - ", detail) for detail in (*details, *outcome.notes)]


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


def write_reports(draft: Draft, report: DistillReport, closed: date | None, since: date) -> None:
    """Write the report into this week's journal, and into those of weeks that were never closed.

    `closed` is the Monday of the last closed week. `since` is the first day of the evidence.
    """
    this_week = monday_of(report.today)
    missed = [] if report.is_partial else _missed_weeks(draft, closed, since, this_week)
    if report.is_late and not missed and (closed or date.min) < this_week - WEEK:
        missed = [this_week - WEEK]
    for week in (*missed, this_week):
        try:
            if week == this_week:
                _write_current_week(draft, report)
            else:
                _write_missed_week(draft, report, week)
        except RefusedError as error:
            report.notes.append(f"The report for the week of {week} was not saved: {error}.")


def write_filing_report(draft: Draft, week: date) -> list[str]:
    """Say under the week's report what filing has changed since, and return those lines."""
    snapshot = draft.snapshot
    queue = unread_queue(draft.snapshot)
    lines = [f"After filing, on {snapshot.today}: {queue.summary or 'nothing is unread'}.", ""]
    owners: list[DomainOrProject] = [*domains(snapshot), *projects(snapshot)]
    for owner in owners:
        count = filed_by_week(snapshot, owner)[week]
        if count and snapshot.note(owner.home):
            lines.append(f"- **{owner.name}**: {counted(count, 'change')} filed this week")
    lines, vocabulary = trim_blank(lines), snapshot.settings.vocabulary
    note, section = ensure_section(open_weekly(draft, week), vocabulary, "context_written")
    draft.write(note.path, set_generated_block(note, section, "after-filing", lines))
    return lines


def _missed_weeks(draft: Draft, closed: date | None, since: date, this_week: date) -> list[date]:
    """Return the Monday of each past week that still needs a report."""
    snapshot = draft.snapshot
    if closed and this_week - closed <= WEEK * (_EMPTY_WEEKS + 1):
        return [closed + WEEK * n for n in range(1, (this_week - closed) // WEEK)]
    weeks_with_notes = {
        monday_of(day)
        for kind in (Kind.DAILY, Kind.WEEKLY, Kind.MEETING)
        for day in notes_by_day(snapshot, kind)
    }
    first = (
        closed + WEEK if closed else max(monday_of(since), min(weeks_with_notes, default=this_week))
    )
    weeks = (first + WEEK * n for n in range((this_week - first) // WEEK))
    return [
        week
        for week in weeks
        if week in weeks_with_notes or this_week - week <= WEEK * _EMPTY_WEEKS
    ]


def _write_missed_week(draft: Draft, report: DistillReport, week: date) -> None:
    """Close a past week with a report of what was done with that week's evidence."""
    lines = [f"{CLOSED_LATE}, on {report.today}. From this week:", ""]
    for label, outcome in report.labelled():
        lines.append(f"- **{label}**: {outcome.status_in(week)}")
        filed = outcome.filed_by_week[week]
        summary = outcome.summary(week) + ([f"{counted(filed, 'change')} filed"] if filed else [])
        if summary:
            lines.append(f"  - {', '.join(summary)}")
    lines += report.unread_lines()
    _append_report(draft, report, week, lines, is_full=True)


def _write_current_week(draft: Draft, report: DistillReport) -> None:
    """Add a report to this week's journal, if there is anything to say or the week is to close.

    The week's first full report lists every domain and project. A later one lists only those for
    which something was done.
    """
    week = monday_of(report.today)
    note = open_weekly(draft, week)
    is_full = not (report.is_partial or report.is_late)
    is_first = is_full and not block_named(note, FULL_REPORT)
    listed = [(label, o) for label, o in report.labelled() if is_first or o.deeds or o.changed]
    closes_week = is_full and not (
        is_closed(draft.snapshot, note) if report.is_early else has_final_report(note)
    )
    if not (listed or report.stray_tasks or closes_week):
        return
    verb = "Distilled again" if is_full and not is_first else "Distilled"
    if not is_full:
        qualifier = PARTIAL_REPORT
    elif report.is_early:
        qualifier = EARLY_REPORT
    else:
        qualifier = ""
    lines = [f"{verb} on {report.today}{qualifier}.", ""]
    lines += [line for label, outcome in listed for line in _outcome_lines(label, outcome)]
    lines += report.unread_lines() + report.closing_lines()
    _append_report(draft, report, week, trim_blank(lines), is_full=is_full)


def _append_report(
    draft: Draft, report: DistillReport, week: date, lines: list[str], *, is_full: bool
) -> None:
    """Add the lines to a week's journal as a new generated block.

    The first full report gets the block name `FULL_REPORT`. Any other gets a numbered one.
    """
    vocabulary = draft.snapshot.settings.vocabulary
    note, section = ensure_section(open_weekly(draft, week), vocabulary, "context_written")
    names = {block.name for block in generated_blocks(note)}
    numbered = (f"{FULL_REPORT}-{number}" for number in count(2))
    name = FULL_REPORT
    if not is_full or name in names:
        name = next(option for option in numbered if option not in names)
    draft.write(note.path, set_generated_block(note, section, name, lines))
    report.journals.append(note.path)
