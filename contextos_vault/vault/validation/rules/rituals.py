"""Check that the rituals can run, and that none is overdue."""

from collections.abc import Iterator

from contextos_vault.hints import Hint
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.journals import day_of_note, find_gaps, notes_by_day
from contextos_vault.vault.content.meetings import transcript_status
from contextos_vault.vault.content.ritual_specs import InvalidSpecError, require_valid_spec
from contextos_vault.vault.content.unread import HOW_TO_FILE, unread_queue
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity, Violation, note_rule, vault_rule


@note_rule("ritual-invalid", Severity.ERROR, Kind.RITUAL)
def ritual_invalid(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A ritual's spec cannot run."""
    try:
        require_valid_spec(snapshot, note)
    except InvalidSpecError as error:
        yield Violation(note.path, error.line, error.problem)


@vault_rule("ritual-gap", Severity.WARNING, hints=[Hint.BRIEFING, Hint.RUN_EOW])
def ritual_gap(snapshot: Snapshot) -> Iterator[Violation]:
    """More than one working day has passed since the last journal, or a week was never closed."""
    gaps = find_gaps(snapshot)
    if gaps.journal_alarm and gaps.last_journal:
        path = notes_by_day(snapshot, Kind.DAILY)[gaps.last_journal]
        yield Violation(path, 0, f"{gaps.journal_alarm} Run {Hint.BRIEFING}.")
    if gaps.week_alarm:
        path = snapshot.layout.weekly(gaps.missed_weeks[-1])
        yield Violation(path, 0, f"{gaps.week_alarm} Run {Hint.RUN_EOW}.")


@vault_rule("passages-unread", Severity.NOTE, hints=[Hint.FILE_NOTES])
def passages_unread(snapshot: Snapshot) -> Iterator[Violation]:
    """Passages of journals, meeting notes or the inbox are unread, so contexts may be outdated."""
    queue = unread_queue(snapshot)
    if queue.passages:
        oldest = queue.passages[0]
        message = f"The contexts may be outdated: {queue.summary}. {HOW_TO_FILE}"
        yield Violation(oldest.path, oldest.lines[0], message)


@note_rule("transcript-unprocessed", Severity.WARNING, Kind.MEETING, hints=[Hint.RUN_TRANSCRIPT])
def transcript_unprocessed(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A meeting's transcript has been `unprocessed` for more than 7 days."""
    day = day_of_note(snapshot, note)
    if day and transcript_status(note) == "unprocessed":
        days = (snapshot.today - day).days
        if days > snapshot.settings.stale_days["transcript"]:
            advice = f"Run {Hint.RUN_TRANSCRIPT}, or set `transcript-status` to processed."
            line = note.properties.line("transcript-status")
            yield Violation(note.path, line, f"The transcript has waited {days} days. {advice}")
