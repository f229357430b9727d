"""Ask what matters most today, tomorrow and this week."""

from contextos_vault.rituals.days import DAY, journals_between, nearest_working_day, sunday_of
from contextos_vault.rituals.journals import BRIEFING, put_in_daily, put_in_weekly
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    Material,
    QuestionParts,
    as_bullets,
    block_heading,
    list_field,
    material_with_findings,
    object_schema,
    written_to,
)
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.domains import public_domains


class FocusJudgement(Judgement):
    """Asks for today's priorities, and writes them in the briefing."""

    is_replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        return [Topic(run.day)]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        prompt = "From the briefing, choose the one to three things that matter most today."
        schema = object_schema(
            "priorities", priorities=list_field("What matters most today", least=1, most=3)
        )
        return QuestionParts(prompt, _with_dashboards(run, material_with_findings(run)), schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [block_heading(run, "Focus"), *as_bullets(run, answer["priorities"])]
        return [*lines, written_to(run, put_in_daily(run, BRIEFING, "focus", lines))]


class PrioritiesJudgement(Judgement):
    """Asks for the next working day's priorities, and writes them under End of Day."""

    is_replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if run.invocation.late:
            raise SkippedError("that day has come, and has a focus of its own")
        return [Topic(nearest_working_day(run.snapshot, run.day, DAY))]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        material = material_with_findings(run)
        for _, note in journals_between(run.snapshot, run.day, run.day):
            material.add_note(note)
        prompt = "Choose two or three priorities for the next working day."
        schema = object_schema(
            "priorities", priorities=list_field("A priority for tomorrow", least=1, most=3)
        )
        return QuestionParts(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [block_heading(run, "Priorities"), *as_bullets(run, answer["priorities"])]
        return [*lines, written_to(run, put_in_daily(run, "End of Day", "priorities", lines))]


class PlanJudgement(Judgement):
    """Asks for the week's priorities, and writes them in the weekly journal."""

    is_replaceable = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        return [Topic(sunday_of(run.day))]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        schema = object_schema(
            "today",
            today=list_field("A priority for today", most=3),
            not_today=list_field("A priority for later this week", most=7),
        )
        prompt = "Choose this week's priorities, and split them into today and not today."
        return QuestionParts(prompt, _with_dashboards(run, material_with_findings(run)), schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        lines = [
            block_heading(run, "Priorities for today"),
            *as_bullets(run, answer["today"] or ["None."]),
        ]
        if later := answer.get("not_today"):
            lines += ["", block_heading(run, "Priorities, not today"), *as_bullets(run, later)]
        return [*lines, written_to(run, put_in_weekly(run, "Week Plan", "plan", lines))]


def _with_dashboards(run: Run, material: Material) -> Material:
    """Add each public domain's dashboard to the material, with an equal share of the tokens."""
    domains = public_domains(run.snapshot)
    for number, domain in enumerate(domains):
        material.add_note(run.snapshot.note(domain.dashboard), share=1 / (len(domains) - number))
    return material
