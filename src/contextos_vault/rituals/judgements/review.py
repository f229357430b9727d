"""Working unreviewed prose into a context, or shortening one that is over its limit."""

from dataclasses import dataclass, replace
from datetime import date

from contextos_vault.distill.reviewing import keep_for_review
from contextos_vault.edits.domains import domain_slug
from contextos_vault.edits.facts import touch
from contextos_vault.edits.projects import log_to_project
from contextos_vault.errors import InputError
from contextos_vault.index.passages import is_passage
from contextos_vault.notes.text import counted
from contextos_vault.rituals.carrying import open_domains
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.entries import items_between
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Judgement,
    Schema,
    fields,
    list_of,
    one_of,
    own_words,
    text,
    topic_of,
)
from contextos_vault.rituals.judgements.material import Material
from contextos_vault.rituals.judgements.rewriting import rewrite_context
from contextos_vault.rituals.judgements.statements import stated_field
from contextos_vault.rituals.judgements.true_now import editable_text, line_codes
from contextos_vault.rituals.run import Answerer, Run, SkippedError
from contextos_vault.vault.domains import Domain, Owner, projects
from contextos_vault.vault.fingerprints import digest
from contextos_vault.vault.fitting import fitting
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.items import Item, ItemKind
from contextos_vault.vault.logs import log_entries
from contextos_vault.vault.review import Pending, notice_lines, pending_lines, pending_review
from contextos_vault.vault.routing import Router
from contextos_vault.vault.runs import StepRecord, Topic
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import note_tokens

_RESTATES = {
    "type": "boolean",
    "description": "True if the new lines of true_now say only what the notes say. "
    "Otherwise each is marked [confirm]",
}
_NEWS = ("- Decision: ", "- Resolved: ")
_HOME_SHARE = 0.6  # of the budget, at most, for the note under review


@dataclass(frozen=True)
class _Passage:
    pending: Pending
    source: str  # a link; empty when its note is gone or private
    text: str

    @property
    def code(self) -> str:
        pending = self.pending
        return f"p{digest(f'{pending.day} {pending.anchor} {pending.codes}', 6)}"

    @property
    def shown(self) -> str:
        return f"From {self.source}, {self.pending.day}:\n{self.text}"


class Review(Judgement):
    goes_on = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        snapshot, topics = run.snapshot, []
        for owner in _owners(snapshot):
            passages = [p for p in _passages(snapshot, owner) if p.source]
            if passages or _excess(snapshot, owner):
                count = fitting([p.shown for p in passages], _material(run, owner).room - 20)
                basis = (*(p.code for p in passages[: max(count, 1)]), *line_codes(run, owner.home))
                topics.append(
                    Topic(snapshot.today + 14 * DAY, _step_name(owner), owner.home, basis)
                )
        if not topics:
            raise SkippedError("no context has unreviewed prose")
        return topics

    def require_current(self, run: Run, topic: Topic) -> None:
        owner = _owner(run, topic)
        if not _asked(run, topic) and not _excess(run.snapshot, owner):
            raise SkippedError("it has been reviewed")

    def ask(self, run: Run, step: StepRecord) -> Ask:
        topic = topic_of(step)
        owner, passages = _owner(run, topic), _asked(run, topic)
        material = _material(run, owner)
        material.add("Not yet reviewed, oldest first", _listing(passages))
        if not isinstance(owner, Domain):
            prompt = f"Do these passages change where the project {owner.name} stands?"
            schema = fields(log=text("A line for its log. Leave it out if nothing changed"))
            return Ask(prompt, material, schema)
        prompt = (
            f"Bring the context of {owner.name} up to date from the passages. It holds only what "
            "is true now: no history, and no line that opens with a date. Leave out each part that "
            "needs no change. What you replace or drop is kept in the log."
        )
        if excess := _excess(run.snapshot, owner):
            prompt += f" It is {excess:,} tokens over its limit, so shorten it."
        if later := sum(bool(p.source) for p in _passages(run.snapshot, owner)) - len(passages):
            prompt += f" {later} newer passages come in a further question, and may outdate these."
        if run.by is Answerer.PERSON:
            prompt += " It may be easier to edit the note in Obsidian, then leave every part out."
        since = min((passage.pending.day for passage in passages), default=date.max)
        strays = (run.link_to(item.note.path) for item in _strays(run, owner, since))
        sources = list(dict.fromkeys([*(passage.source for passage in passages), *strays]))
        schema = _schema(run, sources, may_drop=bool(excess) or run.by is not Answerer.MODEL)
        if run.by is Answerer.PERSON:
            present = editable_text(run, owner.home)
            hint = {"readOnly": True} if present is None else {"default": present}
            schema["properties"]["true_now"] |= hint
        return Ask(prompt, material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        topic, draft = topic_of(step), run.draft
        owner, passages = _owner(run, topic), _asked(run, topic)
        left = [p.pending for p in _passages(run.snapshot, owner) if p not in passages]
        sources = list(dict.fromkeys(passage.source for passage in passages))
        keep_for_review(draft, owner, left)
        said = [f"{owner.name}: {counted(len(passages), 'passage')} reviewed, {len(left)} left."]
        if isinstance(owner, Domain):
            said += rewrite_context(run, owner, answer, sources, topic.basis)
        elif "log" in answer:
            line = f"{own_words(run, answer['log'])} (source: {', '.join(sources)})"
            log_to_project(draft, owner, run.snapshot.today, [line], on_top=True)
            said += filter(None, [f"Logged: {line}", touch(draft, owner.home)])
        if draft.open(owner.home).properties.date("updated") != run.snapshot.today:
            said += filter(None, [touch(draft, owner.home, "reviewed")])
        if excess := _excess(run.snapshot, owner):
            said.append(f"It is still {excess:,} tokens over its limit.")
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


def _owners(snapshot: Snapshot) -> list[Owner]:
    live = [p for p in projects(snapshot) if p.is_live and snapshot.shareable(p.home)]
    return [*open_domains(snapshot), *live]


def _owner(run: Run, topic: Topic) -> Owner:
    if owner := next((o for o in _owners(run.snapshot) if o.home == topic.about), None):
        return owner
    raise SkippedError("its note is gone, private or no longer active")


def _step_name(owner: Owner) -> str:
    try:
        name = domain_slug(owner.name)
    except InputError:
        name = digest(owner.name, 6).lower()
    return name if isinstance(owner, Domain) else f"project-{name}"


def _excess(snapshot: Snapshot, owner: Owner) -> int:
    note = snapshot.note(owner.home) if isinstance(owner, Domain) else None
    return max(note_tokens(note) - snapshot.settings.context_limit, 0) if note else 0


def _material(run: Run, owner: Owner) -> Material:
    material, note = Material(run.snapshot), run.draft.open(owner.home)
    share = _HOME_SHARE if pending_review(run.snapshot, owner) else 1
    material.add_note(note, share=share, skip=notice_lines(note))
    since = min((item.day for item in pending_review(run.snapshot, owner)), default=None)
    log = run.snapshot.shareable(owner.log) if isinstance(owner, Domain) else None
    if log and since:
        entries = (entry for entry in log_entries(log) if entry.day and entry.day >= since)
        lines = (log.lines[number] for entry in entries for number in entry.section.lines)
        news = "\n".join(line for line in lines if line.startswith(_NEWS))
        material.add("Logged in those days, newest first", news, share=0.25)
        strays = "\n".join(
            f"From {run.link_to(i.note.path)}: {_text_of(i)}" for i in _strays(run, owner, since)
        )
        material.add("Of no domain so far, and perhaps of this one", strays, share=0.25)
    return material


def _strays(run: Run, owner: Owner, since: date) -> list[Item]:
    """Unrouted prose whose people or projects point here. No review would see it otherwise."""
    router = Router(run.snapshot)
    items = items_between(run.snapshot, since, run.snapshot.today)
    prose = (i for i in items if i.kind is ItemKind.PROSE and not router.route(i.note, i.lines))
    return [item for item in prose if router.suggest(item.note, item.lines) == owner.name][::-1]


def _text_of(item: Item) -> str:
    return "\n".join(item.note.lines[number] for number in item.lines)


def _asked(run: Run, topic: Topic) -> list[_Passage]:
    """What came after the question was put stays unreviewed."""
    return [
        p for p in _passages(run.snapshot, _owner(run, topic)) if p.source and p.code in topic.basis
    ]


def _passages(snapshot: Snapshot, owner: Owner) -> list[_Passage]:
    found = []
    for item in reversed(pending_review(snapshot, owner)):
        note = snapshot.shareable(item.path) if item.path else None
        skip = generated_lines(note) if note else set()
        for one in [replace(item, codes=(code,)) for code in item.codes] or [item]:
            if note is None:
                found.append(_Passage(one, "", ""))
                continue
            blocks = dict.fromkeys(map(note.block_at, sorted(pending_lines(note, one))))
            lines = (note.lines[n] for b in blocks if b and is_passage(b, skip) for n in b.lines)
            # A log is long, so its entry is named; a journal's or a meeting's name says enough.
            anchor = item.anchor if isinstance(owner, Domain) and note.path == owner.log else ""
            found.append(
                _Passage(one, snapshot.resolver.link_to(note.path, anchor), "\n".join(lines))
            )
    return found


def _listing(passages: list[_Passage]) -> str:
    groups: dict[str, dict[str, None]] = {}
    for passage in passages:
        groups.setdefault(passage.shown.partition("\n")[0], {})[passage.text] = None
    return "\n".join(line for head, texts in groups.items() for line in (head, *texts))
