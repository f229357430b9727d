"""Map the name that a spec uses for each action to the function that runs it.

To add an action, write a function that takes a `Run` and returns an `ActionResult`. It edits
through `run.draft`, and raises `SkippedError` if it has nothing to do. Add it to `ACTIONS` here,
add its name to `ACTIONS` in `vault/content/ritual_specs.py`, which validates specs, and describe it
in `docs/own-rituals.md`. Tests check that the three agree. It runs once a ritual's note lists it,
such as `rituals/ritual-morning.md` at the top of the repository.

The names are in users' specs and run records, so they must not change.
"""

from collections.abc import Callable

from contextos_vault.rituals.actions import (
    carry_forward,
    checks,
    evening,
    inbox,
    journals,
    meetings,
    outlook,
    tasks,
    transcript,
    week,
)
from contextos_vault.rituals.run import ActionResult, Run

ACTIONS: dict[str, Callable[[Run], ActionResult]] = {
    "calendar": meetings.report_calendar,
    "meeting-notes": meetings.create_meeting_notes,
    "week-calendar": meetings.report_week_calendar,
    "drift": checks.report_drift,
    "closed-weeks": checks.report_closed_weeks,
    "validate": checks.report_findings,
    "doctor": checks.report_setup,
    "open-marks": checks.report_open_marks,
    "staleness": week.report_stale_notes,
    "distill": week.distill_week,
    "dashboards": week.update_dashboards,
    "rollup": week.update_rollup,
    "registry": week.update_registry,
    "empty-weeks": week.flag_empty_weeks,
    "carry": evening.distill_touched_domains,
    "day-done": evening.report_day,
    "unwrapped": evening.report_unwrapped_chats,
    "tomorrow": evening.report_tomorrow,
    "inbox": inbox.sort_inbox,
    "file-notes": inbox.archive_finished_items,
    "journal": journals.write_daily_journal,
    "weekly-journal": journals.write_weekly_journal,
    "next-meeting": meetings.find_next_meeting,
    "last-meeting": meetings.find_last_meeting,
    "background": meetings.add_background,
    "transcript-task": meetings.add_transcript_task,
    "signals": outlook.report_signals,
    "suggestion": outlook.suggest_focus,
    "domains": outlook.report_domains,
    "alarms": outlook.report_alarms,
    "waiting": outlook.report_waiting,
    "rollover": journals.report_rollover,
    "file-tasks": tasks.file_tasks,
    "tasks": tasks.report_tasks,
    "week-tasks": tasks.report_week_tasks,
    "import-transcript": transcript.import_transcript,
    "transcripts": transcript.report_waiting_transcripts,
    "markers": inbox.distill_marked_lines,
    "unread": inbox.report_unread,
    "last-week": carry_forward.report_last_week,
    "planned-and-done": week.report_planned_and_done,
}

# These actions copy from contexts and projects, so they run again when an earlier step is answered.
RERUN_AFTER_ANSWER = ("dashboards", "rollup", "registry")

# These rituals run again as a whole once their filing is done.
REPLAYED_AFTER_FILING = ("morning", "eow")
# A replay does not move or log what was just filed, so that each change can still be taken back.
REPLAY_ACTIONS = ACTIONS | {
    "distill": week.update_filing_report,
    "file-tasks": lambda _: ActionResult(""),
}
