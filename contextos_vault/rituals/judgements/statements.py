"""Decisions, facts, questions and tasks in an answer: their schema, and their lines in a note."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from contextos_vault.editing.facts import given_fact
from contextos_vault.editing.given_text import as_line, as_phrase
from contextos_vault.editing.tasks import TaskList
from contextos_vault.markdown.dates import date_value
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Schema,
    day,
    fields,
    list_of,
    marked,
    one_of,
    text,
)
from contextos_vault.rituals.propagate import open_domains, tag_of
from contextos_vault.rituals.run import Run
from contextos_vault.vault.content.domains import Domain

_LISTS = ("decisions", "facts", "questions", "resolved", "tasks")
_STATED = {
    "type": "boolean",
    "description": "True only if the person said so themselves. Otherwise it is marked [confirm]",
}


def is_inferred(run: Run, said: Answer, *, outside: bool = False) -> bool:
    """Whatever rests on other people's words is, and all that an unattended model says."""
    if outside or run.by is Answerer.MODEL:
        return True
    return run.by is not Answerer.PERSON and not said.get("stated")


def stated_field(run: Run) -> Schema | None:
    return _STATED if run.by is Answerer.ASSISTANT else None


def domain_field(run: Run) -> Schema | None:
    names = [domain.name for domain in open_domains(run.snapshot)]
    return one_of("Its domain", names) if names else None


@dataclass(frozen=True)
class Statements:
    run: Run
    usual: Sequence[Domain] = ()  # where a statement with no domain of its own goes
    outside: bool = False
    proof: Schema | None = None  # a further field, `quote`, by which a statement can be checked

    def schema(self) -> dict[str, Schema]:
        domain = domain_field(self.run)
        must = ("quote", *([] if self.usual else ["domain"]))
        shared = {
            "domain": domain,
            "stated": None if self.outside else stated_field(self.run),
            "quote": self.proof,
        }
        decision = fields("text", *must, text=text("What was decided, and why"), **shared)
        fact = fields(
            "key",
            "value",
            *must,
            key=text("Its key, spelled as in Key Facts if it is there", 100),
            value=text("Its value", 200),
            **shared,
        )
        question = fields("text", *must[1:], text=text("The question"), domain=domain)
        resolved = fields(
            "question",
            "answer",
            *must,
            question=text("The question, word for word"),
            answer=text("Its answer"),
            **shared,
        )
        task = fields(
            "text",
            "quote",
            text=text("What is to be done"),
            due=day("When it is due"),
            domain=domain,
            quote=self.proof,
        )
        return {
            "decisions": list_of("A decision", decision),
            "facts": list_of("A fact that is new or has changed", fact),
            "questions": list_of("A question left open", question),
            "resolved": list_of("An open question that was answered", resolved),
            "tasks": list_of("A task for the vault's owner", task),
        }

    def touched(self, answer: Answer) -> list[Domain]:
        names = {said.get("domain") for name in _LISTS for said in answer.get(name, ())}
        return [d for d in open_domains(self.run.snapshot) if d.name in names or d in self.usual]

    def decisions(self, answer: Answer, cite: Callable[[Answer], str] = lambda _: "") -> list[str]:
        return [
            self._line(
                f"Decision: {self._phrase(said['text'])}", said, cite(said) and f"({cite(said)})"
            )
            for said in answer.get("decisions", ())
        ]

    def others(self, answer: Answer, cite: Callable[[Answer], str] = lambda _: "") -> list[str]:
        lines = []
        for said in answer.get("facts", ()):
            fact, _ = given_fact(self.run.snapshot, said["key"], said["value"])
            source = cite(said) and f"(source: {cite(said)})"
            lines.append(
                self._line(f"Fact: {fact.key}: {self._phrase(said['value'])}", said, source)
            )
        for said in answer.get("resolved", ()):
            question = self._phrase(said["question"])
            question += "" if question.endswith(("?", "？", ":", ".")) else ":"
            lines.append(self._line(f"Resolved: {question} {self._phrase(said['answer'])}", said))
        asked = answer.get("questions", ())
        return lines + [f"Question: {self._phrase(q['text'])}{self._tag(q)}" for q in asked]

    def add_tasks(self, answer: Answer, source: str) -> list[str]:
        """Put them on the task list unless they are there. Returns each, without its source."""
        tasks, texts = TaskList(self.run.draft), []
        for said in answer.get("tasks", ()):
            title, due = as_line(self.run.snapshot, said["text"]), due_text(said)
            tag = self._tag(said) or (
                f" {tag_of(self.usual[0].name)}" if len(self.usual) == 1 else ""
            )
            tasks.add_new(f"{title} (source: {self.run.link_to(source)}){tag}{due}", self.run.day)
            texts.append(title + due)
        tasks.save()
        return texts

    def _line(self, words: str, said: Answer, source: str = "") -> str:
        line = marked(words, inferred=is_inferred(self.run, said, outside=self.outside))
        return f"{line} {source}".rstrip() + self._tag(said)

    def _tag(self, said: Answer) -> str:
        return f" {tag_of(said['domain'])}" if "domain" in said else ""

    def _phrase(self, words: str) -> str:
        return as_phrase(self.run.snapshot, words)


def due_text(said: Answer) -> str:
    return f" **due {date_value(said['due'])}**" if "due" in said else ""
