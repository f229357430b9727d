"""The steps that need no judgement, by the names that a spec uses."""

from collections.abc import Callable

from contextos_vault.rituals.actions import (
    checks,
    evening,
    inbox,
    journals,
    meetings,
    outlook,
    tasks,
    transcript,
    unread,
    week,
)
from contextos_vault.rituals.run import Done, Run

ACTIONS: dict[str, Callable[[Run], Done]] = {
    "calendar": meetings.calendar,
    "meeting-notes": meetings.meeting_notes,
    "week-calendar": meetings.week_calendar,
    "drift": checks.drift,
    "closed-weeks": checks.closed_weeks,
    "validate": checks.findings,
    "doctor": checks.doctor,
    "open-marks": checks.open_marks,
    "staleness": week.staleness,
    "distill": week.distillation,
    "dashboards": week.dashboards,
    "rollup": week.rollup,
    "registry": week.registry,
    "empty-weeks": week.empty_weeks,
    "carry": evening.carry,
    "day-done": evening.day_done,
    "unwrapped": evening.unwrapped,
    "tomorrow": evening.tomorrow,
    "inbox": inbox.sort_out,
    "file-notes": inbox.file_notes,
    "journal": journals.journal,
    "weekly-journal": journals.weekly_journal,
    "next-meeting": meetings.next_meeting,
    "last-meeting": meetings.last_meeting,
    "background": meetings.background,
    "transcript-task": meetings.transcript_task,
    "signals": outlook.signals,
    "suggestion": outlook.suggestion,
    "domains": outlook.domain_lines,
    "alarms": outlook.alarms,
    "waiting": outlook.waiting,
    "rollover": journals.rollover,
    "file-tasks": tasks.file_tasks,
    "tasks": tasks.tasks,
    "week-tasks": tasks.week_tasks,
    "import-transcript": transcript.import_transcript,
    "transcripts": transcript.waiting_transcripts,
    "markers": unread.markers,
    "unread": unread.unread,
    "last-week": week.last_week,
    "planned-and-done": week.planned_and_done,
}
# They repeat what contexts and projects say, so they run again after an answer ahead of them.
FOLLOW_ANSWERS = ("dashboards", "rollup", "registry")
# After filing, these rituals look at the vault again. The steps that would move or log what was
# just filed do not run then, so that each change can still be taken back.
RENEWED_BY_FILING = ("morning", "eow")
AFTER_FILING = ACTIONS | {"distill": week.filing_report, "file-tasks": lambda _: Done("")}
