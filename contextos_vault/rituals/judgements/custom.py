"""A question that the vault's owner wrote into a spec."""

from contextos_vault.markdown.text import clipped, escape, plain, without_prefix
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.journals import jot
from contextos_vault.rituals.judgements.base import Answer, Ask, Judgement, fields, own_words, text
from contextos_vault.rituals.judgements.priorities import findings_of, written_to
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.search.context.build import MIN_BUDGET, build_context
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.query import MAX_QUERY


class OwnPrompt(Judgement):
    writes_summary = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if not step.prompt:
            raise SkippedError("its spec is private")
        return [Topic(run.day + 7 * DAY)]

    def ask(self, run: Run, step: StepRecord) -> Ask:
        material = findings_of(run)
        material.add("Given with the ritual", run.record.input, quoted=True, share=0.4)
        if (budget := material.token_limit * 9 // 10) >= MIN_BUDGET:
            query = f"{step.prompt} {run.record.input}"[:MAX_QUERY]
            material.add(
                "From the vault", build_context(run.snapshot, query, Filters(), budget).text
            )
        return Ask(step.prompt, material, fields("text", text=text("The answer", 10_000)))

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        question = escape(clipped(plain(step.prompt.partition("\n")[0]), 120))
        said = (without_prefix(line) for line in answer["text"].splitlines())
        lines = [f"  - {own_words(run, line)}" for line in said if line.strip()]
        title = run.scene.ritual.replace("-", " ").capitalize()
        return [written_to(run, jot(run, title, ["\n".join([f"*{question}*", *lines])]))]
