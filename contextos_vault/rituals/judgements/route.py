"""Ask where each inbox item belongs, and move it there."""

from contextos_vault.editing.given_text import escape_line
from contextos_vault.editing.inbox import (
    WEB_ADDRESS,
    archive_items,
    ask_about,
    copy_to_link_note,
    copy_to_new_note,
    copy_to_person,
    copy_to_tasks,
    item_as_bullet,
)
from contextos_vault.errors import did_you_mean
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import counted, plain
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.journals import add_to_today, copy_to_journal
from contextos_vault.rituals.judgements.base import (
    Answer,
    Judgement,
    Material,
    QuestionParts,
    Schema,
    choice_field,
    date_field,
    list_field,
    object_schema,
    refusal,
    text_field,
    topic_of,
    with_confirm_mark,
)
from contextos_vault.rituals.judgements.statements import (
    domain_field,
    due_text,
    is_inferred,
    stated_field,
)
from contextos_vault.rituals.judgements.week import WIN_CANDIDATE
from contextos_vault.rituals.propagate import propagating
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.domains import Domain, aliases_of, domain_tag, public_domains
from contextos_vault.vault.content.inbox import FROM_THE_INBOX, InboxItem, inbox_items, why_no_inbox
from contextos_vault.vault.content.people import find_person, people
from contextos_vault.vault.tokens import count_fitting

_MAX_ITEMS = 20
_DESTINATIONS = {  # each with its label in a form
    "task": "The task list",
    "context": "A domain's context",
    "link": "A note for the link",
    "working-doc": "A working doc of a domain",
    "person": "A person's note",
    "win-candidate": "The week's possible wins",
    "archive": "The archive",
    "unclear": "It stays, with a question",
}
_REQUIRED_FIELD = {
    "context": "domain",
    "working-doc": "domain",
    "person": "person",
    "unclear": "text",
}
_FIELD_DESTINATIONS = {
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
_TEXT_DESCRIPTION = (
    "The question, if it is unclear. Otherwise optional: a task's wording, a note's title, or for "
    'a context "Fact: Key: value", "Decision: …" or "Question: …"'
)


class RouteJudgement(Judgement):
    """Shows numbered inbox items, and copies each to its destination and archives it."""

    asks_in_batches = True

    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        if reason := why_no_inbox(run.snapshot):
            raise SkippedError(reason)
        items = inbox_items(run.snapshot)
        asked = _settled_codes(run)
        fresh = {
            item.code: item for item in items if not item.awaits_reply and item.code not in asked
        }
        if not fresh:
            raise SkippedError(
                "what is left has been asked about" if items else "the inbox is empty"
            )
        # An answer may be on its way, so each number goes on meaning the same item.
        numbered = step.topic.basis if step.topic and step.status == "waiting" else ()
        codes = [code for code in dict.fromkeys([*numbered, *fresh]) if code in fresh][:_MAX_ITEMS]
        count = count_fitting(
            [_format_item(10, fresh[code]) for code in codes],
            Material(run.snapshot).tokens_left * 3 // 4,
        )
        basis = tuple(dict.fromkeys([*numbered, *codes[: max(count, 1)]]))
        return [Topic(run.snapshot.today + 14 * DAY, about="inbox", basis=basis)]

    def require_current(self, run: Run, topic: Topic) -> None:
        if not _offered_items(run, topic):
            raise SkippedError("its items have changed or left the inbox")

    def ask(self, run: Run, step: StepRecord) -> QuestionParts:
        snapshot = run.snapshot
        items = _offered_items(run, topic_of(step))
        material = Material(snapshot)
        material.add(
            "Inbox", "\n".join(_format_item(number, item) for number, item in items.items())
        )
        names = (" / ".join([d.name, *aliases_of(snapshot, d)]) for d in public_domains(snapshot))
        material.add("Domains", ", ".join(names))
        material.add("People", ", ".join(person.name for person in people(snapshot)))
        choice = object_schema(
            "item",
            "to",
            item=choice_field("The item's number", list(items)),
            to=choice_field("Where it goes", list(_DESTINATIONS)),
            domain=domain_field(run),
            person=text_field("The person's full name, if it goes to one", 100),
            text=text_field(_TEXT_DESCRIPTION),
            due=date_field("A task's due date"),
            stated=stated_field(run),
        )
        schema = object_schema("items", items=list_field("An item", choice, most=_MAX_ITEMS))
        if run.answerer is Answerer.PERSON:
            _add_form_hints(run, schema["properties"]["items"], items)
            version = text_field("Which items were shown", 20)
            schema["properties"]["version"] = version | {"default": _version(items), "hidden": True}
        return QuestionParts(f"{_PROMPT} Today is {snapshot.today}.", material, schema)

    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        items = _offered_items(run, topic_of(step))
        choices = answer["items"]
        has_late_item = any(choice["item"] > len(topic_of(step).basis) for choice in choices)
        if has_late_item and answer.get("version") != _version(items):
            raise refusal(
                "The inbox was edited after it was shown. Check the items, and save again."
            )
        messages: list[str] = []
        _require_valid_choices(run, choices, items)
        by_name = {domain.name: domain for domain in public_domains(run.snapshot)}
        touched = [by_name[c["domain"]] for c in choices if c["to"] == "context"]
        paths: dict[str, str] = {}
        with propagating(run, list(dict.fromkeys(touched)), messages, just_said=False):
            for choice in choices:
                item = items[choice["item"]]
                if choice["to"] == "unclear":
                    destination = "stays, with a question"
                    ask_about(run.draft, item.code, choice["text"])
                else:
                    paths[item.code] = _copy_item(
                        run, item, choice, by_name.get(choice.get("domain", ""))
                    )
                    destination = (
                        run.link_to(paths[item.code]) if paths[item.code] else "the archive"
                    )
                messages.append(f"{run.excerpt(item.first_line, 60)} → {destination}")
            archive_items(run.draft, list(paths.items()))
        if left := len(inbox_items(run.snapshot)):
            messages.append(f"{counted(left, 'item')} left in the inbox.")
        return messages


def _add_form_hints(run: Run, choices: Schema, items: dict[int, InboxItem]) -> None:
    """Make a form show a row for each item, with only the fields that its destination takes."""
    fields = choices["items"]["properties"]
    fields["to"]["labels"] = list(_DESTINATIONS.values())
    for name, destinations in _FIELD_DESTINATIONS.items():
        if name in fields:
            fields[name]["onlyIf"] = {"to": destinations}
    choices["rows"] = []
    for number, item in items.items():
        title = f"{number}. {plain(run.snapshot.redact(item.first_line))}"
        choices["rows"].append({"title": title, "key": item.code, "given": {"item": number}})


def _settled_codes(run: Run) -> set[str]:
    """Return the codes of the items that this run does not ask about again."""
    # A person who leaves a row blank has put it off. A model would only leave it out again.
    closed = ("skipped",) if run.answerer is Answerer.PERSON else ("skipped", "done")
    steps = (s for s in run.record.steps if s.judgement == "route" and s.status in closed)
    return {code for other in steps if other.topic for code in other.topic.basis}


def _offered_items(run: Run, topic: Topic) -> dict[int, InboxItem]:
    """Return the items to answer for. A person also gets those added or edited since the ritual.

    The numbers of those are not stored, so an answer must give the `_version` that it was shown.
    """
    items = _numbered_items(run, topic)
    if run.answerer is Answerer.PERSON:
        asked = {*topic.basis, *_settled_codes(run)}
        late = {i.code: i for i in inbox_items(run.snapshot) if i.code not in asked}
        open_items = [item for item in late.values() if not item.awaits_reply]
        items.update(enumerate(open_items[: _MAX_ITEMS - len(items)], len(topic.basis) + 1))
    return items


def _version(items: dict[int, InboxItem]) -> str:
    return digest(" ".join(f"{number}:{item.code}" for number, item in items.items()), 8)


def _numbered_items(run: Run, topic: Topic) -> dict[int, InboxItem]:
    """Return the question's items that are still in the inbox. Each keeps its number."""
    present = {item.code: item for item in inbox_items(run.snapshot) if not item.awaits_reply}
    return {n: present[code] for n, code in enumerate(topic.basis, 1) if code in present}


def _format_item(number: int, item: InboxItem) -> str:
    return "\n".join(
        [f"{number}. {item.first_line}", *(item.note.lines[n] for n in item.lines[1:])]
    )


def _require_valid_choices(run: Run, choices: list[Answer], items: dict[int, InboxItem]) -> None:
    """Refuse a choice that repeats an item, or that lacks what its destination needs."""
    is_person = run.answerer is Answerer.PERSON
    if is_person and not choices:
        raise refusal("No item has a place yet. Choose one, or skip the question.")
    numbers = [choice["item"] for choice in choices]
    for choice in choices:
        number = choice["item"]
        required = _REQUIRED_FIELD.get(choice["to"])
        if numbers.count(number) > 1:
            raise refusal(f"Item {number} is given twice. Give it one place.")
        if required and required not in choice:
            if is_person:
                needed = "question" if required == "text" else required
                raise refusal(f"Item {number} needs a {needed} too.")
            raise refusal(f"Item {number} goes to `{choice['to']}`, so it needs `{required}`.")
        if choice["to"] == "link" and not WEB_ADDRESS.search("\n".join(items[number].user_lines)):
            raise refusal(
                f"Item {number} has no web address, so it is no link. Give another place."
            )


def _copy_item(run: Run, item: InboxItem, choice: Answer, domain: Domain | None) -> str:
    """Copy an item to the chosen destination and return that note's path, or "" for the archive."""
    draft = run.draft
    destination = choice["to"]
    given = choice.get("text", "")
    reworded = escape_line(run.snapshot, given) if given else ""
    if destination == "task":
        title = reworded or item.first_line
        tag = f" {domain_tag(domain.name)}" if domain and "#domain/" not in title else ""
        return copy_to_tasks(draft, item, title + tag + due_text(choice))
    if destination == "link":
        return copy_to_link_note(draft, item, given)
    if destination == "win-candidate":
        first, *rest = item_as_bullet(draft, item, run.snapshot.layout.daily(run.snapshot.today))
        return add_to_today(run, FROM_THE_INBOX, ["\n".join([f"{WIN_CANDIDATE}: {first}", *rest])])
    if destination == "person":
        known = people(run.snapshot)
        if person := find_person(known, choice["person"], ""):
            return copy_to_person(draft, item, person.path)
        hint = did_you_mean(choice["person"], (p.name for p in known)) or " Give another place."
        raise refusal(f'There is no note on "{choice["person"]}".{hint}')
    if domain and destination == "working-doc":
        return copy_to_new_note(draft, item, f"{domain.folders[1]}/working-docs", given)
    if domain and destination == "context":
        inferred = bool(reworded) and is_inferred(run, choice)
        return copy_to_journal(run, item, domain, with_confirm_mark(reworded, inferred=inferred))
    return ""
