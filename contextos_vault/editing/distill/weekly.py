"""Writing the report into the weekly journals: this week's, and each that was never closed."""

from datetime import date
from itertools import count

from contextos_vault.editing.distill.report import Report, outcome_lines
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.journals import open_weekly
from contextos_vault.editing.sections import put_generated, with_section
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.text import counted, trim_blank
from contextos_vault.vault.content.domains import Owner, domains, projects
from contextos_vault.vault.content.filed_changes import filed_by_week
from contextos_vault.vault.content.generated import block_named, generated_blocks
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
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.layout import Kind

# Further back than this, a week in which nothing was written gets no journal of its own.
_EMPTY_WEEKS = 8


def write_reports(draft: Draft, report: Report, closed: date | None, since: date) -> None:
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
    owners: list[Owner] = [*domains(snapshot), *projects(snapshot)]
    for owner in owners:
        count = filed_by_week(snapshot, owner)[week]
        if count and snapshot.shareable(owner.home):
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


def _write_missed(draft: Draft, report: Report, week: date) -> None:
    lines = [f"{CLOSED_LATE}, on {report.today}. From this week:", ""]
    for label, outcome in report.labelled():
        lines.append(f"- **{label}**: {outcome.status_in(week)}")
        filed = outcome.filed_by_week[week]
        summary = outcome.summary(week) + ([f"{counted(filed, 'change')} filed"] if filed else [])
        if summary:
            lines.append(f"  - {', '.join(summary)}")
    lines += report.unread_lines()
    _append(draft, report, week, lines, is_full=True)


def _write_current(draft: Draft, report: Report) -> None:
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


def _append(draft: Draft, report: Report, week: date, lines: list[str], *, is_full: bool) -> None:
    vocabulary = draft.snapshot.settings.vocabulary
    note, section = with_section(open_weekly(draft, week), vocabulary, "context_written")
    names = {block.name for block in generated_blocks(note)}
    later = (name for n in count(2) if (name := f"{FULL_REPORT}-{n}") not in names)
    name = FULL_REPORT if is_full and FULL_REPORT not in names else next(later)
    draft.write(note.path, put_generated(note, section, name, lines))
    report.journals.append(note.path)
