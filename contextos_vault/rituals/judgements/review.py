"""Ask what to retire from a context that nears its limit.

In a ritual that has no filing step, a review also reads the passages that are routed to a domain or
project.
"""

from contextos_vault.editing.domains import domain_slug
from contextos_vault.editing.facts import set_date_to_today
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.unread import mark_read, migrate_review_lists
from contextos_vault.errors import InputError
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    Material,
    QuestionParts,
    Schema,
    answer_line,
    choice_field,
    list_field,
    object_schema,
    text_field,
    topic_of,
)
from contextos_vault.rituals.judgements.rewriting import (
    editable_text,
    line_codes,
    rewrite_context,
    true_now_version,
)
from contextos_vault.rituals.judgements.statements import stated_field
from contextos_vault.rituals.propagate import public_domains_and_projects
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.domains import Domain, DomainOrProject
from contextos_vault.vault.content.ritual_specs import FILING
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text, source_link
from contextos_vault.vault.content.statements import first_to_retire, tokens_to_retire
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_fitting

_STATED_FIELD = {
    "type": "boolean",
    "description": "True if the new lines of true_now say only what the notes say. "
    "Otherwise each is marked [confirm]",
}
_HOME_SHARE = 0.6  # of the budget, at most, for the note under review


class ReviewJudgement(Judgement):
    """Asks one question for each domain or project that needs a review."""

    asks_in_batches = True
    may_be_emptied = ("true_now",)

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        snapshot = run.snapshot
        topics = []
        has_filing = any(other.judgement == FILING for other in run.record.steps)
        for owner in public_domains_and_projects(snapshot):
            passages = [] if has_filing else unread_queue(snapshot).routed_to(owner)
            if passages:
                texts = [_format_passage(run, passage) for passage in passages]
                token_limit = _material_with_home(run, owner).tokens_left - 20
                passages = passages[: count_fitting(texts, token_limit)]
            if passages or _excess_tokens(snapshot, owner):
                basis = (*(passage.id for passage in passages), *line_codes(run, owner.home))
                topics.append(
                    Topic(snapshot.today + 14 * DAY, _step_name(owner), owner.home, basis)
                )
        if not topics:
            raise SkippedError(
                "no context is near its limit" if has_filing else "no context needs a review"
            )
        return topics

    def require_current(self, run: Run, topic: Topic) -> None:
        if not _passages_of(run, topic) and not _excess_tokens(run.snapshot, _reviewed(run, topic)):
            raise SkippedError("nothing is left of what it asked")

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        topic = topic_of(step)
        owner = _reviewed(run, topic)
        passages = _passages_of(run, topic)
        material = _material_with_home(run, owner)
        material.add(
            "Unread, oldest first", "\n".join(_format_passage(run, passage) for passage in passages)
        )
        if not isinstance(owner, Domain):
            prompt = f"Do these passages change where the project {owner.name} stands?"
            schema = object_schema(
                log=text_field("A line for its log. Leave it out if nothing changed")
            )
            return QuestionParts(prompt, material, schema)
        sentences = []
        if passages:
            sentences.append(
                f"Bring the context of {owner.name} up to date from the passages. It holds only "
                "what is true now: no history, and no line that opens with a date."
            )
        if excess := _excess_tokens(run.snapshot, owner):
            oldest = first_to_retire(run.snapshot, owner, excess)
            material.add("Oldest and least used first", "\n".join(f"- {s.text}" for s in oldest))
            sentences.append(
                f"The context of {owner.name} is near or over its limit. What should be retired, "
                f"to free about {excess:,} tokens? List it under `drop`."
            )
        sentences.append(
            "Leave out each part that needs no change. The log keeps what you take out."
        )
        if run.answerer is Answerer.PERSON:
            sentences.append("You can also edit the note in Obsidian, and then save this as it is.")
        may_drop = bool(excess) or run.answerer is not Answerer.MODEL
        schema = _schema(run, _source_links(run, passages), may_drop=may_drop)
        if run.answerer is Answerer.PERSON:
            present = editable_text(run, owner.home)
            hint = {"readOnly": True} if present is None else {"default": present}
            schema["properties"]["true_now"] |= hint
        if run.answerer is not Answerer.MODEL:  # a small model would not copy it
            schema["properties"]["version"] = _version_field(run, owner)
        return QuestionParts(" ".join(sentences), material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        topic = topic_of(step)
        draft = run.draft
        owner = _reviewed(run, topic)
        passages = _passages_of(run, topic)
        sources = _source_links(run, passages)
        messages = []
        migrate_review_lists(draft)
        mark_read(draft, passages)
        if passages:
            left = len(unread_queue(run.snapshot).routed_to(owner))
            messages.append(f"{owner.name}: {counted(len(passages), 'passage')} read, {left} left.")
        if isinstance(owner, Domain):
            messages += rewrite_context(run, owner, answer, sources, topic.basis)
        elif "log" in answer:
            line = f"{answer_line(run, answer['log'])} (source: {', '.join(sources)})"
            log_to_project(draft, owner, run.snapshot.today, [line], on_top=True)
            messages.append(f"Logged: {line}")
            if problem := set_date_to_today(draft, owner.home):
                messages.append(problem)
        was_updated = draft.open(owner.home).properties.date("updated") == run.snapshot.today
        if not was_updated and (problem := set_date_to_today(draft, owner.home, "reviewed")):
            messages.append(problem)
        if _excess_tokens(run.snapshot, owner):
            messages.append("It is still near or over its limit.")
        return messages


def _schema(run: Run, sources: list[str], *, may_drop: bool) -> Schema:
    """Return the schema of a context's review. A fact must cite one of `sources`."""
    fact = object_schema(
        "key",
        "value",
        "source",
        key=text_field("Its key, spelled as in Key Facts if it is there", 100),
        value=text_field("Its value now", 200),
        source=choice_field("The note that says so", sources),
        stated=stated_field(run),
    )
    return object_schema(
        true_now=text_field(
            'The whole new text of "What\'s True Now". Mark a guess with [confirm]', 20_000
        ),
        stated=_STATED_FIELD if stated_field(run) else None,
        facts=list_field("A key fact to add or change", fact) if sources else None,
        questions=list_field("A question to open"),
        drop=list_field("A fact's key, or a whole line, to take out", most=100)
        if may_drop
        else None,
    )


def _version_field(run: Run, domain: Domain) -> Schema:
    """Return the schema of the code by which an answer says which text it was written from."""
    version = true_now_version(run, domain.context)
    field = text_field(f'With true_now, give "{version}": the version of the text shown', 20)
    field["default"] = version
    if run.answerer is Answerer.PERSON:
        field["hidden"] = True  # a form sends it unasked
    return field


def _reviewed(run: Run, topic: Topic) -> DomainOrProject:
    """Return the domain or project under review, or raise SkippedError if it is gone or private."""
    for owner in public_domains_and_projects(run.snapshot):
        if owner.home == topic.about:
            return owner
    raise SkippedError("its note is gone, private or no longer active")


def _step_name(owner: DomainOrProject) -> str:
    """Return the part of a step's id that names the domain or project."""
    try:
        name = domain_slug(owner.name)
    except InputError:
        name = digest(owner.name, 6).lower()
    return name if isinstance(owner, Domain) else f"project-{name}"


def _excess_tokens(snapshot: Snapshot, owner: DomainOrProject) -> int:
    """Return how many tokens should leave a domain's context. A project has no limit."""
    return tokens_to_retire(snapshot, owner) if isinstance(owner, Domain) else 0


def _material_with_home(run: Run, owner: DomainOrProject) -> Material:
    """Return material that opens with the context or project note under review."""
    material = Material(run.snapshot)
    material.add_note(run.snapshot.note(owner.home), share=_HOME_SHARE)
    return material


def _passages_of(run: Run, topic: Topic) -> list[SourcePassage]:
    """Return the question's passages. What was written after it was put stays unread."""
    return [
        p
        for p in unread_queue(run.snapshot).routed_to(_reviewed(run, topic))
        if p.id in topic.basis
    ]


def _format_passage(run: Run, passage: SourcePassage) -> str:
    source = source_link(run.snapshot, passage)
    return f"From {source}, {passage.day}:\n{passage_text(run.snapshot, passage)}"


def _source_links(run: Run, passages: list[SourcePassage]) -> list[str]:
    return list(dict.fromkeys(source_link(run.snapshot, passage) for passage in passages))
