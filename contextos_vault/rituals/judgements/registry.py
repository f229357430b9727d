"""Map the name that a spec uses for each judgement to the object that asks and applies it.

To add a judgement, subclass `Judgement` and write its `topics`, `ask` and `apply`; `FocusJudgement`
is the shortest example. Add it to `JUDGEMENTS` here, add its name to `JUDGEMENTS` in
`vault/content/ritual_specs.py`, which validates specs, and describe it in `docs/own-rituals.md`.
Tests check that the three agree.

The names are in users' specs and run records, so they must not change.
"""

from contextos_vault.markdown.text import clipped, escape, plain, without_prefix
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.journals import add_to_today
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    QuestionParts,
    answer_line,
    material_with_findings,
    object_schema,
    text_field,
    written_to,
)
from contextos_vault.rituals.judgements.digest import DigestJudgement
from contextos_vault.rituals.judgements.filing import FilingJudgement
from contextos_vault.rituals.judgements.meeting import DebriefJudgement, PrepareJudgement
from contextos_vault.rituals.judgements.priorities import (
    FocusJudgement,
    PlanJudgement,
    PrioritiesJudgement,
)
from contextos_vault.rituals.judgements.review import ReviewJudgement
from contextos_vault.rituals.judgements.route import RouteJudgement
from contextos_vault.rituals.judgements.session import SessionJudgement
from contextos_vault.rituals.judgements.week import ReflectJudgement, WinsJudgement
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.search.context.build import MIN_BUDGET, build_context
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.query import MAX_QUERY
from contextos_vault.search.context.retrieve import Strategy

JUDGEMENTS: dict[str, Judgement] = {
    "filing": FilingJudgement(),
    "focus": FocusJudgement(),
    "priorities": PrioritiesJudgement(),
    "plan": PlanJudgement(),
    "route": RouteJudgement(),
    "session": SessionJudgement(),
    "review": ReviewJudgement(),
    "reflect": ReflectJudgement(),
    "wins": WinsJudgement(),
    "digest": DigestJudgement(),
    "prepare": PrepareJudgement(),
    "what-mattered": DebriefJudgement(),
}


class CustomJudgement(Judgement):
    """Asks a prompt that the user wrote into a spec, and adds the answer to today's journal."""

    writes_summary = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if not step.prompt:
            raise SkippedError("its spec is private")
        return [Topic(run.day + 7 * DAY)]

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        material = material_with_findings(run)
        material.add("Given with the ritual", run.record.input, quoted=True, share=0.4)
        if (budget := material.tokens_left * 9 // 10) >= MIN_BUDGET:
            query = f"{step.prompt} {run.record.input}"[:MAX_QUERY]
            strategy = Strategy(waits_for_index=True)
            context = build_context(run.snapshot, query, Filters(), budget, strategy=strategy)
            material.add("From the vault", context.text)
        return QuestionParts(
            step.prompt, material, object_schema("text", text=text_field("The answer", 10_000))
        )

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        question = escape(clipped(plain(step.prompt.partition("\n")[0]), 120))
        given_lines = (without_prefix(line) for line in answer["text"].splitlines())
        lines = [f"  - {answer_line(run, line)}" for line in given_lines if line.strip()]
        title = run.invocation.ritual.replace("-", " ").capitalize()
        return [written_to(run, add_to_today(run, title, ["\n".join([f"*{question}*", *lines])]))]


def judgement_of(step: StepRecord) -> Judgement:
    """Return the step's built-in judgement, or else the one that asks a spec's own prompt."""
    return JUDGEMENTS.get(step.judgement) or CustomJudgement()
