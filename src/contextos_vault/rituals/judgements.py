"""The steps that need a reader, as a prompt and the schema of its answer."""

from contextos_vault.rituals.run import Question, Run, SkippedError
from contextos_vault.vault.health import domain_health
from contextos_vault.vault.rituals import Spec, Step
from contextos_vault.vault.schemas import load_schema


def question_for(run: Run, spec: Spec, step: Step) -> Question:
    built_in = {"focus": _focus, "review": _review}.get(step.judgement)
    parts = (built_in(run) if built_in else "", step.prompt, spec.guidance)
    schema = load_schema(f"answer-{step.judgement or 'text'}")
    return Question(step.id, "\n\n".join(filter(None, parts)), schema)


def _focus(run: Run) -> str:
    return "From the briefing, choose the one to three things that matter most today."


def _review(run: Run) -> str:
    waiting = [domain.name for domain in domain_health(run.draft.snapshot) if domain.unreviewed]
    if not waiting:
        raise SkippedError("no domain has unreviewed prose")
    return (
        f"Review {', '.join(waiting)}. For each, read `vault context --domain NAME`, bring its "
        '_context.md up to date, and delete the "Not yet reviewed" line.'
    )
