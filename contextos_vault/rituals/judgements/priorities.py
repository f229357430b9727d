"""Choosing what matters: today, tomorrow, this week."""

from contextos_vault.rituals.activity import journals_between
from contextos_vault.rituals.days import DAY, sunday_of, working_day
from contextos_vault.rituals.journals import BRIEFING, put_in_daily, put_in_weekly
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Judgement,
    Material,
    bullets,
    fields,
    heading,
    list_of,
)
from contextos_vault.rituals.propagate import open_domains
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError


class Focus(Judgement):
    replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        return [Topic(run.day)]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        prompt = "From the briefing, choose the one to three things that matter most today."
        schema = fields(
            "priorities", priorities=list_of("What matters most today", least=1, most=3)
        )
        return Ask(prompt, _with_dashboards(run, findings_of(run)), schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [heading(run, "Focus"), *bullets(run, answer["priorities"])]
        return [*lines, written_to(run, put_in_daily(run, BRIEFING, "focus", lines))]


class Priorities(Judgement):
    replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if run.scene.late:
            raise SkippedError("that day has come, and has a focus of its own")
        return [Topic(working_day(run.snapshot, run.day, DAY))]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        material = findings_of(run)
        for _, note in journals_between(run.snapshot, run.day, run.day):
            material.add_note(note)
        prompt = "Choose two or three priorities for the next working day."
        schema = fields(
            "priorities", priorities=list_of("A priority for tomorrow", least=1, most=3)
        )
        return Ask(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [heading(run, "Priorities"), *bullets(run, answer["priorities"])]
        return [*lines, written_to(run, put_in_daily(run, "End of Day", "priorities", lines))]


class Plan(Judgement):
    replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        return [Topic(sunday_of(run.day))]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        schema = fields(
            "today",
            today=list_of("A priority for today", most=3),
            not_today=list_of("A priority for later this week", most=7),
        )
        prompt = "Choose this week's priorities, and split them into today and not today."
        return Ask(prompt, _with_dashboards(run, findings_of(run)), schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [heading(run, "Priorities for today"), *bullets(run, answer["today"] or ["None."])]
        if later := answer.get("not_today"):
            lines += ["", heading(run, "Priorities, not today"), *bullets(run, later)]
        return [*lines, written_to(run, put_in_weekly(run, "Week Plan", "plan", lines))]


def findings_of(run: Run) -> Material:
    """What the ritual's actions found. That has titles and subjects in it, so it is quoted."""
    material = Material(run.snapshot)
    if run.is_catching_up or not run.text_is_shown:
        material.add(f"What {run.scene.ritual} found", run.findings, quoted=True, share=0.6)
    return material


def written_to(run: Run, path: str) -> str:
    return f"Written to {run.link_to(path)}."


def _with_dashboards(run: Run, material: Material) -> Material:
    listed = open_domains(run.snapshot)
    for number, domain in enumerate(listed):
        material.add_note(run.snapshot.note(domain.dashboard), share=1 / (len(listed) - number))
    return material
