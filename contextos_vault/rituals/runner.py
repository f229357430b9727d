"""Run a ritual's steps. Each step gets a status, and one that fails does not stop the others.

Two things can run again after an answer. `rerun_dependent_actions` runs a few later actions after
any answer, and reports their changes. `replay_after_filing` runs the whole ritual again once its
last filing question is answered, and so rewrites its text in the journal.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError, RefusedError, VaultError
from contextos_vault.hints import Message, in_plain_words, join_messages, restore_commands
from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.rituals.actions.registry import (
    ACTIONS,
    REPLAY_ACTIONS,
    REPLAYED_AFTER_FILING,
    RERUN_AFTER_ANSWER,
)
from contextos_vault.rituals.days import DAY, last_active_day, last_journal_before, sunday_of
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.questions import add_questions, result_of
from contextos_vault.rituals.records import (
    RitualInvocation,
    RunRecord,
    StepRecord,
    expired_records,
    load_run,
)
from contextos_vault.rituals.result import RunResult
from contextos_vault.rituals.run import DATED_KEY, ActionResult, OutputSection, Run, SkippedError
from contextos_vault.rituals.screen import screen_lines
from contextos_vault.rituals.signals import unwrapped_chats
from contextos_vault.rituals.work_done import is_section_written
from contextos_vault.storage.cancellation import raise_if_cancelled
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.journals import find_gaps, may_close_late, notes_by_day
from contextos_vault.vault.content.ritual_specs import UPGRADE_FOR_FILING, Spec, Step, load_spec
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

MAX_INPUT = 1_000_000  # characters: a pasted transcript of many hours

_MAX_STEPS = 300  # of a whole chain
_MAX_AHEAD = timedelta(days=90)
_CAUGHT_UP = "Caught up"


def find_missed_day(run: Run, ritual: str) -> tuple[date, str]:
    """Return the day to run a missed ritual for, and a sentence on what is being caught up.

    Raises SkippedError if nothing was missed.
    """
    if not run.snapshot.layout.is_contextos:
        raise SkippedError("only a ContextOS vault is caught up")
    if run.day != run.snapshot.today:
        raise SkippedError("the run is for another day")
    finders = {"wrap": _missed_wrap, "eod": _missed_end_of_day, "eow": _missed_end_of_week}
    return finders[ritual](run)


def _missed_wrap(run: Run) -> tuple[date, str]:
    """Return yesterday, if an assistant chat from before today was never wrapped up."""
    chats = unwrapped_chats(run, last_active_day(run.snapshot, run.day))
    if chats is None:
        raise SkippedError("no assistant chats were read")
    if not (earlier := [c for c in chats if c.end and str(c.end)[:10] < str(run.day)]):
        raise SkippedError("nothing was missed")
    return run.day - DAY, f"Assistant chats to wrap: {len(earlier)}."


def _missed_end_of_day(run: Run) -> tuple[date, str]:
    """Return the day of the last journal, if nothing is written under its End of Day."""
    snapshot = run.snapshot
    day = last_journal_before(snapshot, run.day)
    note = snapshot.note(notes_by_day(snapshot, Kind.DAILY)[day]) if day else None
    if not day or not note:
        raise SkippedError("there is no earlier journal that may be read")
    if not may_close_late(snapshot, day, note):
        raise SkippedError("the last journal is from before set-up")
    if is_section_written(snapshot, note.path, "end_of_day", "Daily-Journal"):
        raise SkippedError("nothing was missed")
    return day, f"Closed {run.link_to(note.path)}."


def _missed_end_of_week(run: Run) -> tuple[date, str]:
    """Return the Sunday of the week to look back on, if any week was never closed."""
    snapshot = run.snapshot
    weeks = find_gaps(snapshot, ignore_today=True).missed_weeks
    if not weeks or not domains(snapshot):
        raise SkippedError("the vault has no domains" if weeks else "nothing was missed")
    # After a holiday, the week to look back on is the last one that was worked.
    worked = [
        monday_of(day) for day in notes_by_day(snapshot, Kind.DAILY) if monday_of(day) in weeks
    ]
    week = max(worked, default=weeks[-1])
    which = "the week" if len(weeks) == 1 else f"{len(weeks)} weeks, up to that"
    return sunday_of(week), f"Distilled {which} of {weeks[-1]} into the contexts and logs."


def run_ritual(
    draft: Draft, spec: Spec, given: str, day: date | None, answerer: Answerer, text_is_shown: bool
) -> RunResult:
    """Run every step of a spec for `day`, or else today, and save the record.

    Running it again on the same day with the same input reuses the record, so that answered
    questions stay answered.
    """
    if len(given) > MAX_INPUT:
        message = f"The input is over {MAX_INPUT:,} characters. Save it, and name the file."
        raise InputError("text-too-long", message)
    snapshot = draft.snapshot
    given = given.encode(errors="replace").decode().strip()
    invocation = RitualInvocation(spec.name, day or snapshot.today)
    if invocation.day > snapshot.today + _MAX_AHEAD:
        message = f"{invocation.day} is over {_MAX_AHEAD.days} days ahead. Check the date."
        raise InputError("bad-date", message)
    about = given if invocation.day == snapshot.today else f"{given} {invocation.day}"
    run_id = _run_id(spec, snapshot.today, about)
    earlier = load_run(snapshot, run_id)
    record = RunRecord(
        run_id, {"": invocation}, input=given, memo={DATED_KEY: str(day)} if day else {}
    )
    run = Run(draft, record, "", answerer, text_is_shown)
    if spec.name == "eow" and not day and invocation.day.weekday() == 0:
        with suppress(SkippedError):  # on a Monday, the week to close is the one that is over
            record.scenes[""] = replace(invocation, day=find_missed_day(run, "eow")[0], late=True)
    if spec.predates_filing and run.is_new_advice("filing"):
        run.notices.append(UPGRADE_FOR_FILING)
    output = _StepRunner(earlier).run_steps(run, spec)
    record.input = snapshot.redact(record.input)
    has_edits = draft.snapshot is not snapshot
    if has_edits or not earlier or _comparable_state(earlier) != _comparable_state(record):
        save_record(run)
        for path in expired_records(snapshot):
            draft.remove_record(path)
    return result_of(run, output)


def rerun_dependent_actions(run: Run, answered: StepRecord) -> list[str]:
    """Run again the later actions that an answer can outdate, and return what they changed."""
    ids = [step.id for step in run.record.steps]
    messages: list[str] = []
    for step in run.record.steps[ids.index(answered.id) :]:
        action = step.id.rpartition(".")[2]
        if step.scene == answered.scene and step.status == "done" and action in RERUN_AFTER_ANSWER:
            try:
                with run.draft.all_or_nothing():
                    parts = ACTIONS[action](run).parts
            except (SkippedError, RefusedError) as error:
                messages.append(
                    Message(f"{step.id} could not be run again: ", restore_commands(str(error)))
                )
                continue
            for part in parts:
                messages += [f"{part.title}: {line.removeprefix('- ')}" for line in part.lines]
    return messages


def replay_after_filing(run: Run) -> Run | None:
    """Run today's ritual again, since it reported on the vault before the notes were filed.

    Returns the new run, or None if this ritual is not replayed or the run is not today's.
    """
    earlier = run.record
    if earlier.ritual not in REPLAYED_AFTER_FILING:
        return None
    spec = load_spec(run.snapshot, earlier.ritual)
    if earlier.id != _run_id(spec, run.snapshot.today):
        return None
    record = replace(earlier, steps=[], scenes={"": earlier.scenes[""]})
    replayed = Run(run.draft, record, "", run.answerer, run.text_is_shown)
    _StepRunner(earlier, REPLAY_ACTIONS).run_steps(replayed, spec)
    return replayed


def preview(snapshot: Snapshot, spec: Spec) -> Run:
    """Run a spec's steps for today on a draft that is never saved, and return the run."""
    record = RunRecord(
        _run_id(spec, snapshot.today), {"": RitualInvocation(spec.name, snapshot.today)}
    )
    run = Run(Draft(snapshot), record)
    _StepRunner(None).run_steps(run, spec)
    return run


def _run_id(spec: Spec, today: date, about: str = "") -> str:
    """Return an id that is safe as a file name. Runs with a different `about` get different ids."""
    name = "-".join("".join(c if c.isalnum() else " " for c in spec.name).split())[:80]
    return f"{name}-{today}" + (f"-{digest(about, 4).lower()}" if about else "")


def save_record(run: Run) -> None:
    """Write the run's record into its draft."""
    try:
        run.draft.write(run.record.path, run.record.text())
    except RefusedError as error:
        message = f"The run cannot be recorded: {error}. Delete that file and run it again."
        raise RefusedError(error.code, message) from None


class _StepRunner:
    """Runs the steps of a ritual, and of the rituals that those call.

    `earlier` is the record that the same run left before, if there is one.
    """

    def __init__(
        self,
        earlier: RunRecord | None,
        actions: Mapping[str, Callable[[Run], ActionResult]] = ACTIONS,
    ) -> None:
        self._earlier = earlier
        self._actions = actions
        self._call_stack: list[str] = []

    def run_steps(self, run: Run, spec: Spec) -> str:
        """Run and record each step of the spec, then store and return the invocation's output.

        The stored copy has its hints in plain words, since questions quote it in any front end.
        """
        self._call_stack.append(spec.name)
        for step in spec.steps:
            raise_if_cancelled()
            run.step = step
            step_record = StepRecord(
                f"{run.invocation_id}.{step.id}".lstrip("."), "done", scene=run.invocation_id
            )
            try:
                self._run_step(run, spec, step_record)
            except SkippedError as reason:
                run.record.put(replace(step_record, status="skipped", detail=str(reason)))
            except VaultError as error:
                # An input error in the first step is the caller's, so no run is recorded.
                if isinstance(error, InputError) and not run.record.steps:
                    raise
                cause = error.with_hints.rstrip(".")
                run.notices.append(Message(f"The step {step_record.id} failed: ", cause, "."))
                run.record.put(replace(step_record, status="failed", detail=error.with_hints))
        self._call_stack.pop()
        output = _output_text(run)
        run.record.scenes[run.invocation_id] = replace(run.invocation, text=in_plain_words(output))
        return output

    def _run_step(self, run: Run, spec: Spec, step_record: StepRecord) -> None:
        step = run.step
        if step.ritual and step.when:
            self._catch_up(run, step, step_record)
        elif step.ritual:
            self._call_ritual(run, step, step_record)
        elif step.action:
            with run.draft.all_or_nothing():
                result = self._actions[step.action](run)
            run.parts |= {part.title: part for part in result.parts}
            run.remarks += result.remarks
            before = self._earlier_steps(step_record.id)
            detail = result.detail or (before[0].detail if before else "")
            run.record.put(replace(step_record, detail=detail))
            if caught_up := run.parts.pop(_CAUGHT_UP, None):
                run.parts[_CAUGHT_UP] = caught_up  # it stays last: the day itself matters more
        else:
            prompt = "\n\n".join(text for text in (step.prompt, spec.guidance) if text)
            blank = replace(step_record, judgement=step.judgement, prompt=prompt)
            add_questions(run, blank, self._earlier_steps(step_record.id))

    def _call_ritual(self, run: Run, step: Step, step_record: StepRecord) -> None:
        """Run another ritual for the same day, and add its output to this one's."""
        nested = self._run_nested(run, replace(run.invocation, ritual=step.ritual), step_record)
        run.parts |= nested.parts
        run.notices += nested.all_notices()
        run.remarks += nested.remarks

    def _catch_up(self, run: Run, step: Step, step_record: StepRecord) -> None:
        """Run a ritual for the day that it missed, unless this run has done so already.

        Only one line on it is shown. Its full output is in the notes that it wrote.
        """
        before = self._earlier_steps(step_record.id)
        if self._earlier and step_record.id in self._earlier.scenes and not _any_failed(before):
            run.record.steps += before
            scenes = self._earlier.scenes.items()
            run.record.scenes |= {name: s for name, s in scenes if _is_within(name, step_record.id)}
            message = before[0].detail if before else ""
        else:
            day, message = find_missed_day(run, step.ritual)
            invocation = RitualInvocation(step.ritual, day, late=True)
            nested = self._run_nested(run, invocation, replace(step_record, detail=message))
            run.notices += nested.notices
            if _any_failed([s for s in run.record.steps if _is_within(s.id, step_record.id)]):
                message = f"{step.ritual} ran only in part."
        shown = run.parts[_CAUGHT_UP].lines if _CAUGHT_UP in run.parts else []
        run.parts[_CAUGHT_UP] = OutputSection(_CAUGHT_UP, [*shown, message], inline=True)

    def _run_nested(self, run: Run, invocation: RitualInvocation, step_record: StepRecord) -> Run:
        """Run the ritual that a step calls, under the same record, and return its state."""
        if invocation.ritual in self._call_stack or len(run.record.steps) > _MAX_STEPS:
            raise RefusedError(
                "ritual-invalid", f"the chain through {invocation.ritual} has no end"
            )
        try:
            spec = load_spec(run.snapshot, invocation.ritual)
        except InputError as error:  # it is no fault of the caller's input
            raise RefusedError(error.code, error.with_hints) from None
        run.record.put(
            replace(step_record, detail=step_record.detail or f"ran {invocation.ritual}")
        )
        run.record.scenes[step_record.id] = invocation
        nested = Run(run.draft, run.record, step_record.id, run.answerer)
        self.run_steps(nested, spec)
        return nested

    def _earlier_steps(self, step_id: str) -> list[StepRecord]:
        """Return what the earlier record has for a step: its own entry, and those under it."""
        steps = self._earlier.steps if self._earlier else ()
        return [step for step in steps if _is_within(step.id, step_id)]


def _is_within(step_id: str, outer: str) -> bool:
    """Return whether an id is `outer` itself, or belongs to a step or question under it."""
    return f"{step_id}.".startswith(f"{outer}.")


def _any_failed(steps: list[StepRecord]) -> bool:
    return any(step.status == "failed" for step in steps)


def _comparable_state(record: RunRecord) -> object:
    """Return the parts of a record that must be equal for a repeated run to need no saving."""
    return [replace(step, detail="") for step in record.steps], record.memo


def _output_text(run: Run) -> str:
    """Return an invocation's whole output: its title, notices, sections and remarks."""
    title = f"# {run.invocation.ritual}: {WEEKDAYS[run.day.weekday()]} {run.day}"
    return Message(join_messages("\n", [title, "", *screen_lines(run)]).rstrip(), "\n")
