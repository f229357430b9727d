"""Running a spec: every step gets a result, and one that fails does not stop the others."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError, RefusedError, VaultError
from contextos_vault.hints import Message, join_messages
from contextos_vault.markdown.dates import WEEKDAYS, monday_of
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import trim_blank, words
from contextos_vault.rituals.actions.registry import ACTIONS, AFTER_FILING, RENEWED_BY_FILING
from contextos_vault.rituals.chats import unwrapped_chats
from contextos_vault.rituals.days import DAY, last_journal_before, last_looked, sunday_of
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.questions import add_questions, result_of
from contextos_vault.rituals.records import RitualInvocation, RunRecord, StepRecord, stored_run
from contextos_vault.rituals.result import RunResult
from contextos_vault.rituals.run import DATED, Done, Part, Run, SkippedError
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.journals import by_day, find_gaps
from contextos_vault.vault.content.ritual_specs import UPGRADE_FOR_FILING, Spec, Step, load_spec
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


def missed_day(run: Run, ritual: str) -> tuple[date, str]:
    """The day to run it for, and a sentence on what is being caught up."""
    if not run.snapshot.layout.is_contextos:
        raise SkippedError("only a ContextOS vault is caught up")
    if run.day != run.snapshot.today:
        raise SkippedError("the run is for another day")
    return {"wrap": _wrap, "eod": _end_of_day, "eow": _end_of_week}[ritual](run)


def is_written(snapshot: Snapshot, note: Note, kind: str, template: str) -> bool:
    """Whether that section of a journal holds more than its template's hints."""
    section = snapshot.settings.vocabulary.find(note, kind)
    hints = unwritten_lines(snapshot, note, template) - generated_lines(note)
    return any(
        words(note.lines[n]) for n in (section.lines[1:] if section else ()) if n not in hints
    )


def _wrap(run: Run) -> tuple[date, str]:
    chats = unwrapped_chats(run, last_looked(run.snapshot, run.day))
    if chats is None:
        raise SkippedError("no assistant chats were read")
    if not (earlier := [c for c in chats if c.end and str(c.end)[:10] < str(run.day)]):
        raise SkippedError("nothing was missed")
    return run.day - DAY, f"Assistant chats to wrap: {len(earlier)}."


def _end_of_day(run: Run) -> tuple[date, str]:
    snapshot = run.snapshot
    day = last_journal_before(snapshot, run.day)
    note = snapshot.note(by_day(snapshot, Kind.DAILY)[day]) if day else None
    if not day or not note:
        raise SkippedError("there is no earlier journal that may be read")
    if is_written(snapshot, note, "end_of_day", "Daily-Journal"):
        raise SkippedError("nothing was missed")
    return day, f"Closed {run.link_to(note.path)}."


def _end_of_week(run: Run) -> tuple[date, str]:
    snapshot = run.snapshot
    weeks = find_gaps(snapshot, ignore_today=True).missed_weeks
    if not weeks or not domains(snapshot):
        raise SkippedError("the vault has no domains" if weeks else "nothing was missed")
    # After a holiday, the week to look back on is the last one that was worked.
    worked = [monday_of(day) for day in by_day(snapshot, Kind.DAILY) if monday_of(day) in weeks]
    week = max(worked, default=weeks[-1])
    which = "the week" if len(weeks) == 1 else f"{len(weeks)} weeks, up to that"
    return sunday_of(week), f"Distilled {which} of {weeks[-1]} into the contexts and logs."


MAX_INPUT = 1_000_000  # characters: a pasted transcript of many hours
_MAX_STEPS = 300  # of a whole chain
_MAX_AHEAD = timedelta(days=90)
_CAUGHT_UP = "Caught up"


def run_ritual(
    draft: Draft, spec: Spec, given: str, day: date | None, by: Answerer, text_is_shown: bool
) -> RunResult:
    """A ritual that has run for that day and input goes on under the same record."""
    if len(given) > MAX_INPUT:
        message = f"The input is over {MAX_INPUT:,} characters. Save it, and name the file."
        raise InputError("text-too-long", message)
    snapshot, given = draft.snapshot, given.encode(errors="replace").decode().strip()
    scene = RitualInvocation(spec.name, day or snapshot.today)
    if scene.day > snapshot.today + _MAX_AHEAD:
        message = f"{scene.day} is over {_MAX_AHEAD.days} days ahead. Check the date."
        raise InputError("bad-date", message)
    run_id = _run_id(
        spec, snapshot.today, given if scene.day == snapshot.today else f"{given} {scene.day}"
    )
    earlier = stored_run(snapshot, run_id)
    record = RunRecord(run_id, {"": scene}, input=given, memo={DATED: str(day)} if day else {})
    run = Run(draft, record, "", by, text_is_shown)
    if spec.name == "eow" and not day and scene.day.weekday() == 0:
        with suppress(SkippedError):  # on a Monday, the week to close is the one that is over
            record.scenes[""] = replace(scene, day=missed_day(run, "eow")[0], late=True)
    if spec.predates_filing:
        run.notices.append(UPGRADE_FOR_FILING)
    _Chain(earlier).run_steps(run, spec)
    record.input = snapshot.redact(record.input)
    if draft.snapshot is not snapshot or not earlier or _outline(earlier) != _outline(record):
        save(run)
    return result_of(run, record.scenes[""].text)


def after_filing(run: Run) -> Run:
    """Return today's run played again, since it was reported before the notes were filed."""
    earlier, snapshot = run.record, run.snapshot
    if earlier.ritual not in RENEWED_BY_FILING:
        return run
    spec = load_spec(snapshot, earlier.ritual)
    if earlier.id != _run_id(spec, snapshot.today):
        return run
    record = replace(earlier, steps=[], scenes={"": earlier.scenes[""]})
    again = Run(run.draft, record, "", run.by, run.text_is_shown)
    _Chain(earlier, AFTER_FILING).run_steps(again, spec)
    return again


def preview(snapshot: Snapshot, spec: Spec) -> Run:
    """What the spec's steps find today, on a draft that is thrown away."""
    record = RunRecord(
        _run_id(spec, snapshot.today), {"": RitualInvocation(spec.name, snapshot.today)}
    )
    run = Run(Draft(snapshot), record)
    _Chain(None).run_steps(run, spec)
    return run


def _run_id(spec: Spec, today: date, about: str = "") -> str:
    name = "-".join("".join(c if c.isalnum() else " " for c in spec.name).split())[:80]
    return f"{name}-{today}" + (f"-{digest(about, 4).lower()}" if about else "")


def save(run: Run) -> None:
    try:
        run.draft.write(run.record.path, run.record.text())
    except RefusedError as error:
        message = f"The run cannot be recorded: {error}. Delete that file and run it again."
        raise RefusedError(error.code, message) from None


class _Chain:
    def __init__(
        self, earlier: RunRecord | None, actions: Mapping[str, Callable[[Run], Done]] = ACTIONS
    ) -> None:
        self._earlier, self._actions = earlier, actions
        self._playing: list[str] = []

    def run_steps(self, run: Run, spec: Spec) -> None:
        self._playing.append(spec.name)
        for step in spec.steps:
            run.step = step
            blank = StepRecord(
                f"{run.scene_name}.{step.id}".lstrip("."), "done", scene=run.scene_name
            )
            try:
                self._run_step(run, spec, blank)
            except SkippedError as reason:
                run.record.put(replace(blank, status="skipped", detail=str(reason)))
            except VaultError as error:
                # What the first step cannot use is the caller's input, and there is no run yet.
                if isinstance(error, InputError) and not run.record.steps:
                    raise
                cause = error.with_hints.rstrip(".")
                run.notices.append(Message(f"The step {blank.id} failed: ", cause, "."))
                run.record.put(replace(blank, status="failed", detail=error.with_hints))
        self._playing.pop()
        run.record.scenes[run.scene_name] = replace(run.scene, text=_text(run))

    def _run_step(self, run: Run, spec: Spec, blank: StepRecord) -> None:
        step = run.step
        if step.ritual:
            self._catch_up(run, step, blank) if step.when else self._follow_on(run, step, blank)
        elif step.action:
            with run.draft.all_or_nothing():
                done = self._actions[step.action](run)
            run.parts |= {part.title: part for part in done.parts}
            run.remarks += done.remarks
            before = self._earlier_steps(blank.id)
            detail = done.detail or (before[0].detail if before else "")
            run.record.put(replace(blank, detail=detail))
            if caught_up := run.parts.pop(_CAUGHT_UP, None):
                run.parts[_CAUGHT_UP] = caught_up  # it stays last: the day itself matters more
        else:
            prompt = "\n\n".join(filter(None, [step.prompt, spec.guidance]))
            asked = replace(blank, judgement=step.judgement, prompt=prompt)
            add_questions(run, asked, self._earlier_steps(blank.id))

    def _follow_on(self, run: Run, step: Step, blank: StepRecord) -> None:
        inner = self._play_inside(run, replace(run.scene, ritual=step.ritual), blank)
        run.parts |= inner.parts
        run.notices += [*inner.feed.notices, *inner.notices]
        run.remarks += inner.remarks

    def _catch_up(self, run: Run, step: Step, blank: StepRecord) -> None:
        """Only a line on it is shown. What it found is in the notes that it wrote."""
        before = self._earlier_steps(blank.id)
        if self._earlier and blank.id in self._earlier.scenes and not _any_failed(before):
            run.record.steps += before
            scenes = self._earlier.scenes.items()
            run.record.scenes |= {name: s for name, s in scenes if _is_within(name, blank.id)}
            said = before[0].detail if before else ""
        else:
            day, said = missed_day(run, step.ritual)
            scene = RitualInvocation(step.ritual, day, late=True)
            inner = self._play_inside(run, scene, replace(blank, detail=said))
            run.notices += inner.notices
            if _any_failed([s for s in run.record.steps if _is_within(s.id, blank.id)]):
                said = f"{step.ritual} ran only in part."
        shown = run.parts[_CAUGHT_UP].lines if _CAUGHT_UP in run.parts else []
        run.parts[_CAUGHT_UP] = Part(_CAUGHT_UP, [*shown, said], inline=True)

    def _play_inside(self, run: Run, scene: RitualInvocation, result: StepRecord) -> Run:
        if scene.ritual in self._playing or len(run.record.steps) > _MAX_STEPS:
            raise RefusedError("ritual-invalid", f"the chain through {scene.ritual} has no end")
        try:
            spec = load_spec(run.snapshot, scene.ritual)
        except InputError as error:  # it is no fault of the caller's input
            raise RefusedError(error.code, error.with_hints) from None
        run.record.put(replace(result, detail=result.detail or f"ran {scene.ritual}"))
        run.record.scenes[result.id] = scene
        inner = Run(run.draft, run.record, result.id, run.by)
        self.run_steps(inner, spec)
        return inner

    def _earlier_steps(self, step_id: str) -> list[StepRecord]:
        steps = self._earlier.steps if self._earlier else ()
        return [step for step in steps if _is_within(step.id, step_id)]


def _is_within(step_id: str, outer: str) -> bool:
    return f"{step_id}.".startswith(f"{outer}.")


def _any_failed(steps: list[StepRecord]) -> bool:
    return any(step.status == "failed" for step in steps)


def _outline(record: RunRecord) -> object:
    """What must be the same for a run to have changed nothing."""
    return [replace(step, detail="") for step in record.steps], record.memo


def _text(run: Run) -> str:
    title = f"# {run.scene.ritual}: {WEEKDAYS[run.day.weekday()]} {run.day}"
    body = trim_blank([*run.lines(), "", *run.without_secrets(run.remarks)])
    return Message(join_messages("\n", [title, "", *body]).rstrip(), "\n")
