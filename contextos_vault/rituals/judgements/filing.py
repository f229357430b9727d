"""Ask how to file a batch of unread passages, and apply the operations in the answer."""

from contextos_vault.markdown.text import words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.filing import question
from contextos_vault.rituals.filing.operation import Answerer, Operation
from contextos_vault.rituals.filing.passages import CitedOperation, file_passages
from contextos_vault.rituals.filing.related import RelatedLines
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    Material,
    QuestionParts,
    refusal,
    topic_of,
)
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.ritual_specs import FILING, load_spec
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.tokens import count_fitting

UNREAD = "unread"
BACKLOG = "backlog"


class FilingJudgement(Judgement):
    """Shows numbered passages, and files or dismisses each one as the answer says."""

    asks_in_batches = True

    def repeats_questions(self, run: Run) -> bool:
        """Return whether this is the filing ritual, which asks again about what was skipped."""
        return run.invocation.ritual == FILING

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if run.invocation_id and _outer_ritual_files(run):
            raise SkippedError(f"{run.record.ritual} has a filing step of its own")
        # An answer may be on its way, so the question must go on showing the same passages.
        if step.status == "waiting" and step.topic and _shown_passages(run, step.topic):
            return [step.topic]
        about = BACKLOG if wants_backlog(run) else UNREAD
        waiting = self._waiting(run, step, about)
        batch = question.next_batch(run.snapshot, waiting, Material(run.snapshot).tokens_left)
        if waiting and not batch:
            raise SkippedError("what is unread is too long for the `budget` setting")
        if not batch:
            is_empty = about == BACKLOG or not unread_queue(run.snapshot).passages
            raise SkippedError("nothing is unread" if is_empty else "what is unread waits for you")
        batch.sort(
            key=lambda passage: (passage.day, passage.is_in_inbox, passage.path, passage.lines)
        )
        basis = tuple(passage.id for passage in batch)
        return [Topic(run.snapshot.today + 14 * DAY, about=about, basis=basis)]

    def require_current(self, run: Run, topic: Topic) -> None:
        if not _still_unread(run, topic):
            raise SkippedError("its passages have been read or edited")

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        snapshot = run.snapshot
        topic = topic_of(step)
        material = Material(snapshot)
        shown = _shown_passages(run, topic)
        related = RelatedLines(snapshot)
        texts = [passage_text(snapshot, passage) for passage in shown.values()]
        lines = question.passage_lines(snapshot, shown, unread_queue(snapshot).questions)
        material.add("Passages", "\n".join(lines))
        material.add("The vault", "\n".join(question.domain_lines(snapshot, related, texts)))
        material.add(
            "Known", "\n".join(question.known_lines(related, texts, material.tokens_left - 10))
        )
        # This key tells a front end to show a person its form for one passage at a time.
        hint = {"filing": topic.about} if run.answerer is Answerer.PERSON else {}
        return QuestionParts(question.PROMPT, material, question.SCHEMA | hint)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        topic = topic_of(step)
        shown = _shown_passages(run, topic)
        operations = answer.get("operations", [])
        numbers = {*(operation["passage"] for operation in operations), *answer.get("dismiss", ())}
        if not numbers:
            raise refusal(
                "It is empty. If there is nothing to file, list the passages under `dismiss`."
            )
        if unknown := sorted(numbers - set(range(1, len(topic.basis) + 1))):
            raise refusal(f"No passage {unknown[0]} was shown. They are 1 to {len(topic.basis)}.")
        cited = [
            CitedOperation(Operation.from_answer(operation), shown[operation["passage"]], position)
            for position, operation in enumerate(operations, 1)
            if operation["passage"] in shown
        ]
        questions = unread_queue(run.snapshot).questions
        used = {operation.passage for operation in cited}
        # An answer with operations also dismisses what it passes over, unless a question is open.
        dismissed = [
            passage
            for number, passage in shown.items()
            if passage not in used
            if number in numbers or (operations and passage.id not in questions)
        ]
        messages = file_passages(run.draft, cited, dismissed, run.answerer)
        if changed := sorted(numbers - shown.keys()):
            listed = ", ".join(map(str, changed))
            messages.append(
                f"Not applied, since the passage was edited or filed meanwhile: {listed}."
            )
        return messages

    def _waiting(self, run: Run, step: StepRecord, about: str) -> list[SourcePassage]:
        """Return the passages that this run may ask about, in the order to ask."""
        queue = unread_queue(run.snapshot)
        waiting = queue.backlog[::-1] if about == BACKLOG else queue.passages
        # Only the owner can clear up what they were asked, so it waits until they call for filing.
        was_called_for = (
            self.repeats_questions(run) and not step.topic and run.answerer is not Answerer.MODEL
        )
        if not was_called_for:
            waiting = [passage for passage in waiting if passage.id not in queue.questions]
        if any(other.judgement == "route" for other in run.record.steps):
            waiting = [passage for passage in waiting if not passage.is_in_inbox]
        return waiting


def wants_backlog(run: Run) -> bool:
    """Return whether the user asked the filing ritual for the backlog."""
    return run.record.ritual == FILING and BACKLOG in words(run.record.input).split()


def _outer_ritual_files(run: Run) -> bool:
    """Return whether the ritual that was started has a filing step itself."""
    return any(
        step.judgement == FILING for step in load_spec(run.snapshot, run.record.ritual).steps
    )


def _still_unread(run: Run, topic: Topic) -> dict[int, SourcePassage]:
    """Return the question's passages that still wait. Each keeps its number."""
    queue = unread_queue(run.snapshot)
    by_id = {passage.id: passage for passage in (*queue.passages, *queue.backlog)}
    return {number: by_id[name] for number, name in enumerate(topic.basis, 1) if name in by_id}


def _shown_passages(run: Run, topic: Topic) -> dict[int, SourcePassage]:
    """Return the waiting passages that fit the budget whole. No other may be dismissed."""
    shown = _still_unread(run, topic)
    questions = unread_queue(run.snapshot).questions
    token_limit = Material(run.snapshot).tokens_left - 10
    while shown:
        lines = question.passage_lines(run.snapshot, shown, questions)
        if count_fitting(lines, token_limit) == len(lines):
            break
        shown.popitem()
    return shown
