"""Define the decisions, facts, questions and tasks of an answer, and format them for a note."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from contextos_vault.editing.facts import parse_typed_fact
from contextos_vault.editing.given_text import escape_line, escape_phrase
from contextos_vault.editing.tasks import TaskList
from contextos_vault.markdown.dates import date_value
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Schema,
    choice_field,
    date_field,
    list_field,
    object_schema,
    text_field,
    with_confirm_mark,
)
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain, domain_tag, public_domains

_LISTS = ("decisions", "facts", "questions", "resolved", "tasks")
_STATED = {
    "type": "boolean",
    "description": "True only if the person said so themselves. Otherwise it is marked [confirm]",
}


def is_inferred(run: Run, statement: Answer, *, is_secondhand: bool = False) -> bool:
    """Return whether a statement needs a `[confirm]` mark.

    It does if it is secondhand, or from an unattended model, or from an assistant that did not set
    `stated`.
    """
    if is_secondhand or run.answerer is Answerer.MODEL:
        return True
    return run.answerer is not Answerer.PERSON and not statement.get("stated")


def stated_field(run: Run) -> Schema | None:
    """Return the schema of `stated`, which only an assistant is asked for."""
    return _STATED if run.answerer is Answerer.ASSISTANT else None


def domain_field(run: Run) -> Schema | None:
    """Return the schema of a choice among the public domains, or None if there are none."""
    names = [domain.name for domain in public_domains(run.snapshot)]
    return choice_field("Its domain", names) if names else None


@dataclass(frozen=True)
class AnswerStatements:
    """Builds the schema of the statements in an answer, and turns them into lines for a note."""

    run: Run
    default_domains: Sequence[Domain] = ()  # for a statement that names none
    is_secondhand: bool = False  # they come from a transcript or a chat, and not from the user
    quote_field: Schema | None = None  # given if each statement must quote its source

    def schema(self) -> dict[str, Schema]:
        """Return the schema of each list of statements, by its field name."""
        domain = domain_field(self.run)
        domain_if_needed = [] if self.default_domains else ["domain"]
        required = ("quote", *domain_if_needed)
        shared = {
            "domain": domain,
            "stated": None if self.is_secondhand else stated_field(self.run),
            "quote": self.quote_field,
        }
        decision = object_schema(
            "text", *required, text=text_field("What was decided, and why"), **shared
        )
        fact = object_schema(
            "key",
            "value",
            *required,
            key=text_field("Its key, spelled as in Key Facts if it is there", 100),
            value=text_field("Its value", 200),
            **shared,
        )
        question = object_schema(
            "text", *domain_if_needed, text=text_field("The question"), domain=domain
        )
        resolved = object_schema(
            "question",
            "answer",
            *required,
            question=text_field("The question, word for word"),
            answer=text_field("Its answer"),
            **shared,
        )
        task = object_schema(
            "text",
            "quote",
            text=text_field("What is to be done"),
            due=date_field("When it is due"),
            domain=domain,
            quote=self.quote_field,
        )
        return {
            "decisions": list_field("A decision", decision),
            "facts": list_field("A fact that is new or has changed", fact),
            "questions": list_field("A question left open", question),
            "resolved": list_field("An open question that was answered", resolved),
            "tasks": list_field("A task for the vault's owner", task),
        }

    def touched(self, answer: Answer) -> list[Domain]:
        """Return the default domains and those that the answer's statements name."""
        names = {statement.get("domain") for name in _LISTS for statement in answer.get(name, ())}
        return [
            d
            for d in public_domains(self.run.snapshot)
            if d.name in names or d in self.default_domains
        ]

    def decisions(self, answer: Answer, cite: Callable[[Answer], str] = lambda _: "") -> list[str]:
        """Return a marked line for each decision. `cite` gives a statement's source."""
        return [
            self._line(
                f"Decision: {self._phrase(statement['text'])}",
                statement,
                cite(statement) and f"({cite(statement)})",
            )
            for statement in answer.get("decisions", ())
        ]

    def others(self, answer: Answer, cite: Callable[[Answer], str] = lambda _: "") -> list[str]:
        """Return a marked line for each fact, resolved question and new question."""
        lines = []
        for statement in answer.get("facts", ()):
            fact, _ = parse_typed_fact(self.run.snapshot, statement["key"], statement["value"])
            source = cite(statement) and f"(source: {cite(statement)})"
            lines.append(
                self._line(
                    f"Fact: {fact.key}: {self._phrase(statement['value'])}", statement, source
                )
            )
        for statement in answer.get("resolved", ()):
            question = self._phrase(statement["question"])
            if not question.endswith(("?", "？", ":", ".")):
                question += ":"
            lines.append(
                self._line(f"Resolved: {question} {self._phrase(statement['answer'])}", statement)
            )
        asked = answer.get("questions", ())
        return lines + [f"Question: {self._phrase(q['text'])}{self._tag(q)}" for q in asked]

    def add_tasks(self, answer: Answer, source: str) -> list[str]:
        """Add the answer's new tasks to the task list, and return each task without its source."""
        tasks = TaskList(self.run.draft)
        texts = []
        for statement in answer.get("tasks", ()):
            title = escape_line(self.run.snapshot, statement["text"])
            due = due_text(statement)
            tag = self._tag(statement) or (
                f" {domain_tag(self.default_domains[0].name)}"
                if len(self.default_domains) == 1
                else ""
            )
            tasks.add_new(f"{title} (source: {self.run.link_to(source)}){tag}{due}", self.run.day)
            texts.append(title + due)
        tasks.save()
        return texts

    def _line(self, text: str, statement: Answer, source: str = "") -> str:
        """Return the text with its `[confirm]` mark if it needs one, its source and its tag."""
        line = with_confirm_mark(
            text, inferred=is_inferred(self.run, statement, is_secondhand=self.is_secondhand)
        )
        return f"{line} {source}".rstrip() + self._tag(statement)

    def _tag(self, statement: Answer) -> str:
        return f" {domain_tag(statement['domain'])}" if "domain" in statement else ""

    def _phrase(self, text: str) -> str:
        return escape_phrase(self.run.snapshot, text)


def due_text(statement: Answer) -> str:
    """Return the due date to put after a task's title, or "" if the statement has none."""
    return f" **due {date_value(statement['due'])}**" if "due" in statement else ""
