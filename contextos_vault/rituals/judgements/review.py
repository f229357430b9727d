"""Shortening a context that nears its limit.

In a ritual that has no filing step, a review also reads the passages that are routed to a domain.
"""

from contextos_vault.editing.domains import domain_slug
from contextos_vault.editing.facts import touch
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.unread import mark_read, migrate_review_lists
from contextos_vault.errors import InputError
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Judgement,
    Material,
    Schema,
    fields,
    list_of,
    one_of,
    own_words,
    text,
    topic_of,
)
from contextos_vault.rituals.judgements.rewriting import editable_text, line_codes, rewrite_context
from contextos_vault.rituals.judgements.statements import stated_field
from contextos_vault.rituals.propagate import open_owners
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.domains import Domain, DomainOrProject
from contextos_vault.vault.content.ritual_specs import FILING
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text, source_link
from contextos_vault.vault.content.statements import first_to_retire, tokens_to_retire
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_fitting

_RESTATES = {
    "type": "boolean",
    "description": "True if the new lines of true_now say only what the notes say. "
    "Otherwise each is marked [confirm]",
}
_HOME_SHARE = 0.6  # of the budget, at most, for the note under review


class Review(Judgement):
    goes_on = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        snapshot, topics = run.snapshot, []
        has_filing = any(other.judgement == FILING for other in run.record.steps)
        for owner in open_owners(snapshot):
            waiting = [] if has_filing else unread_queue(snapshot).of(owner)
            texts = [_shown(run, passage) for passage in waiting]
            passages = (
                waiting[: count_fitting(texts, _material(run, owner).token_limit - 20)]
                if waiting
                else []
            )
            if passages or _excess(snapshot, owner):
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
        if not _asked(run, topic) and not _excess(run.snapshot, _owner(run, topic)):
            raise SkippedError("nothing is left of what it asked; `vault unread` lists what waits")

    def ask(self, run: Run, step: StepRecord) -> Ask:
        topic = topic_of(step)
        owner, passages = _owner(run, topic), _asked(run, topic)
        material = _material(run, owner)
        material.add("Unread, oldest first", "\n".join(_shown(run, one) for one in passages))
        if not isinstance(owner, Domain):
            prompt = f"Do these passages change where the project {owner.name} stands?"
            schema = fields(log=text("A line for its log. Leave it out if nothing changed"))
            return Ask(prompt, material, schema)
        sentences = []
        if passages:
            sentences.append(
                f"Bring the context of {owner.name} up to date from the passages. It holds only "
                "what is true now: no history, and no line that opens with a date."
            )
        if excess := _excess(run.snapshot, owner):
            oldest = first_to_retire(run.snapshot, owner, excess)
            material.add("Oldest and least used first", "\n".join(f"- {s.text}" for s in oldest))
            sentences.append(
                f"The context of {owner.name} is near or over its limit. What should be retired, "
                f"to free about {excess:,} tokens? List it under `drop`."
            )
        sentences.append(
            "Leave out each part that needs no change. The log keeps what you take out."
        )
        if run.by is Answerer.PERSON:
            sentences.append(
                "It may be easier to edit the note in Obsidian, then leave every part out."
            )
        may_drop = bool(excess) or run.by is not Answerer.MODEL
        schema = _schema(run, _sources(run, passages), may_drop=may_drop)
        if run.by is Answerer.PERSON:
            present = editable_text(run, owner.home)
            hint = {"readOnly": True} if present is None else {"default": present}
            schema["properties"]["true_now"] |= hint
        return Ask(" ".join(sentences), material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        topic, draft = topic_of(step), run.draft
        owner, passages = _owner(run, topic), _asked(run, topic)
        sources, said = _sources(run, passages), []
        migrate_review_lists(draft)
        mark_read(draft, passages)
        if passages:
            left = len(unread_queue(run.snapshot).of(owner))
            said.append(f"{owner.name}: {counted(len(passages), 'passage')} read, {left} left.")
        if isinstance(owner, Domain):
            said += rewrite_context(run, owner, answer, sources, topic.basis)
        elif "log" in answer:
            line = f"{own_words(run, answer['log'])} (source: {', '.join(sources)})"
            log_to_project(draft, owner, run.snapshot.today, [line], on_top=True)
            said += filter(None, [f"Logged: {line}", touch(draft, owner.home)])
        if draft.open(owner.home).properties.date("updated") != run.snapshot.today:
            said += filter(None, [touch(draft, owner.home, "reviewed")])
        if _excess(run.snapshot, owner):
            said.append("It is still near or over its limit.")
        return said


def _schema(run: Run, sources: list[str], *, may_drop: bool) -> Schema:
    fact = fields(
        *("key", "value", "source"),
        key=text("Its key, spelled as in Key Facts if it is there", 100),
        value=text("Its value now", 200),
        source=one_of("The note that says so", sources),
        stated=stated_field(run),
    )
    return fields(
        true_now=text(
            'The whole new text of "What\'s True Now". Mark a guess with [confirm]', 20_000
        ),
        stated=_RESTATES if stated_field(run) else None,
        facts=list_of("A key fact to add or change", fact) if sources else None,
        questions=list_of("A question to open"),
        drop=list_of("A fact's key, or a whole line, to take out", most=100) if may_drop else None,
    )


def _owner(run: Run, topic: Topic) -> DomainOrProject:
    if owner := next((o for o in open_owners(run.snapshot) if o.home == topic.about), None):
        return owner
    raise SkippedError("its note is gone, private or no longer active")


def _step_name(owner: DomainOrProject) -> str:
    try:
        name = domain_slug(owner.name)
    except InputError:
        name = digest(owner.name, 6).lower()
    return name if isinstance(owner, Domain) else f"project-{name}"


def _excess(snapshot: Snapshot, owner: DomainOrProject) -> int:
    return tokens_to_retire(snapshot, owner) if isinstance(owner, Domain) else 0


def _material(run: Run, owner: DomainOrProject) -> Material:
    material = Material(run.snapshot)
    material.add_note(run.snapshot.note(owner.home), share=_HOME_SHARE)
    return material


def _asked(run: Run, topic: Topic) -> list[SourcePassage]:
    """Return the question's passages. What was written after it was put stays unread."""
    return [p for p in unread_queue(run.snapshot).of(_owner(run, topic)) if p.id in topic.basis]


def _shown(run: Run, passage: SourcePassage) -> str:
    source = source_link(run.snapshot, passage)
    return f"From {source}, {passage.day}:\n{passage_text(run.snapshot, passage)}"


def _sources(run: Run, passages: list[SourcePassage]) -> list[str]:
    return list(dict.fromkeys(source_link(run.snapshot, passage) for passage in passages))
