"""Sending each inbox item where it belongs."""

from contextos_vault.editing.given_text import as_line
from contextos_vault.editing.inbox import (
    ADDRESS,
    archive_items,
    ask_about,
    copy_of,
    to_link_note,
    to_new_note,
    to_person,
    to_tasks,
)
from contextos_vault.errors import did_you_mean
from contextos_vault.markdown.text import counted, plain
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.journals import FROM_THE_INBOX, jot, to_journal
from contextos_vault.rituals.judgements.base import (
    Answer,
    Ask,
    Judgement,
    Material,
    day,
    fields,
    list_of,
    marked,
    one_of,
    refusal,
    text,
    topic_of,
)
from contextos_vault.rituals.judgements.statements import (
    domain_field,
    due_text,
    is_inferred,
    stated_field,
)
from contextos_vault.rituals.judgements.week import WIN_CANDIDATE
from contextos_vault.rituals.propagate import carried, open_domains, tag_of
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.domains import Domain, aliases_of
from contextos_vault.vault.content.inbox import InboxItem, inbox_items, why_no_inbox
from contextos_vault.vault.content.people import people, person_called
from contextos_vault.vault.tokens import count_fitting

_MAX_ITEMS = 20
_PLACES = (
    "task",
    "context",
    "link",
    "working-doc",
    "person",
    "win-candidate",
    "archive",
    "unclear",
)
_NEEDS = {"context": "domain", "working-doc": "domain", "person": "person", "unclear": "text"}
_ASKED_FOR = {
    "domain": ["task", "context", "working-doc"],
    "person": ["person"],
    "text": ["task", "context", "link", "working-doc", "unclear"],
    "due": ["task"],
}
_PROMPT = (
    "Say where each numbered inbox item goes: a task, a domain's context, a link, a working doc of "
    "a domain, a person's note, the week's win candidates, or the archive. "
    "If you cannot tell, it is unclear: "
    "ask one question."
)
_TEXT = (
    "The question, if it is unclear. Otherwise optional: a task's wording, a note's title, or for "
    'a context "Fact: Key: value", "Decision: …" or "Question: …"'
)


class Route(Judgement):
    goes_on = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if reason := why_no_inbox(run.snapshot):
            raise SkippedError(reason)
        found = inbox_items(run.snapshot)
        settled = (
            s for s in run.record.steps if s.judgement == step.judgement and s.status != "waiting"
        )
        asked = {code for other in settled if other.topic for code in other.topic.basis}
        fresh = {i.code: i for i in found if not i.awaits_reply and i.code not in asked}
        if not fresh:
            raise SkippedError(
                "what is left has been asked about" if found else "the inbox is empty"
            )
        # An answer may be on its way, so each number goes on meaning the same item.
        numbered = step.topic.basis if step.topic and step.status == "waiting" else ()
        codes = [code for code in dict.fromkeys([*numbered, *fresh]) if code in fresh][:_MAX_ITEMS]
        count = count_fitting(
            [_shown(10, fresh[c]) for c in codes], Material(run.snapshot).token_limit * 3 // 4
        )
        basis = tuple(dict.fromkeys([*numbered, *codes[: max(count, 1)]]))
        return [Topic(run.snapshot.today + 14 * DAY, about="inbox", basis=basis)]

    def require_current(self, run: Run, topic: Topic) -> None:
        if not _items(run, topic):
            raise SkippedError("its items have changed or left the inbox")

    def ask(self, run: Run, step: StepRecord) -> Ask:
        snapshot, items, material = (
            run.snapshot,
            _items(run, topic_of(step)),
            Material(run.snapshot),
        )
        material.add("Inbox", "\n".join(_shown(number, item) for number, item in items.items()))
        names = (" / ".join([d.name, *aliases_of(snapshot, d)]) for d in open_domains(snapshot))
        material.add("Domains", ", ".join(names))
        material.add("People", ", ".join(person.name for person in people(snapshot)))
        choice = fields(
            *("item", "to"),
            item=one_of("The item's number", list(items)),
            to=one_of("Where it goes", _PLACES),
            domain=domain_field(run),
            person=text("The person's full name, if it goes to one", 100),
            text=text(_TEXT),
            due=day("A task's due date"),
            stated=stated_field(run),
        )
        for name, places in _ASKED_FOR.items() if run.by is Answerer.PERSON else ():
            if name in choice["properties"]:
                choice["properties"][name]["onlyIf"] = {"to": places}
        schema = fields("items", items=list_of("An item", choice, most=_MAX_ITEMS))
        if run.by is Answerer.PERSON:  # a form has a row for each
            titles = run.without_secrets([item.first for item in items.values()])
            rows = [
                {"title": f"{n}. {plain(t)}", "given": {"item": n}}
                for n, t in zip(items, titles, strict=True)
            ]
            schema["properties"]["items"] |= {"rows": rows}
        return Ask(f"{_PROMPT} Today is {snapshot.today}.", material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        items, choices, said = _items(run, topic_of(step)), answer["items"], list[str]()
        _check(choices, items)
        by_name = {domain.name: domain for domain in open_domains(run.snapshot)}
        touched = [by_name[c["domain"]] for c in choices if c["to"] == "context"]
        went: dict[str, str] = {}
        with carried(run, list(dict.fromkeys(touched)), said, now=False):
            for choice in choices:
                item, place = items[choice["item"]], "stays, with a question"
                if choice["to"] == "unclear":
                    ask_about(run.draft, item.code, choice["text"])
                else:
                    went[item.code] = _copy(
                        run, item, choice, by_name.get(choice.get("domain", ""))
                    )
                    place = run.link_to(went[item.code]) if went[item.code] else "the archive"
                said.append(f"{run.excerpt(item.first, 60)} → {place}")
            archive_items(run.draft, list(went.items()))
        left = len(items) - len(choices)
        return [*said, *[f"{counted(left, 'item')} left in the inbox."] * bool(left)]


def _items(run: Run, topic: Topic) -> dict[int, InboxItem]:
    """An item keeps its number when others have gone."""
    present = {item.code: item for item in inbox_items(run.snapshot) if not item.awaits_reply}
    return {n: present[code] for n, code in enumerate(topic.basis, 1) if code in present}


def _shown(number: int, item: InboxItem) -> str:
    return "\n".join([f"{number}. {item.first}", *(item.note.lines[n] for n in item.lines[1:])])


def _check(choices: list[Answer], items: dict[int, InboxItem]) -> None:
    numbers = [choice["item"] for choice in choices]
    for choice in choices:
        number, need = choice["item"], _NEEDS.get(choice["to"])
        if numbers.count(number) > 1:
            raise refusal(f"Item {number} is given twice. Give it one place.")
        if need and need not in choice:
            raise refusal(f"Item {number} goes to `{choice['to']}`, so it needs `{need}`.")
        if choice["to"] == "link" and not ADDRESS.search("\n".join(items[number].written)):
            raise refusal(
                f"Item {number} has no web address, so it is no link. Give another place."
            )


def _copy(run: Run, item: InboxItem, choice: Answer, domain: Domain | None) -> str:
    draft, place, given = run.draft, choice["to"], choice.get("text", "")
    reworded = as_line(run.snapshot, given) if given else ""
    if place == "task":
        words = reworded or item.first
        tag = f" {tag_of(domain.name)}" if domain and "#domain/" not in words else ""
        return to_tasks(draft, item, words + tag + due_text(choice))
    if place == "link":
        return to_link_note(draft, item, given)
    if place == "win-candidate":
        first, *rest = copy_of(draft, item, run.snapshot.layout.daily(run.snapshot.today))
        return jot(run, FROM_THE_INBOX, ["\n".join([f"{WIN_CANDIDATE}: {first}", *rest])])
    if place == "person":
        known = people(run.snapshot)
        if person := person_called(known, choice["person"], ""):
            return to_person(draft, item, person.path)
        hint = did_you_mean(choice["person"], (p.name for p in known)) or " Give another place."
        raise refusal(f'There is no note on "{choice["person"]}".{hint}')
    if domain and place == "working-doc":
        return to_new_note(draft, item, f"{domain.folders[1]}/working-docs", given)
    if domain and place == "context":
        inferred = bool(reworded) and is_inferred(run, choice)
        return to_journal(run, item, domain, marked(reworded, inferred=inferred))
    return ""
