"""Split a domain: move chosen facts, questions and decisions to a new one, with their history."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from contextos_vault.editing.create import new_domain
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import remove_lines
from contextos_vault.editing.links import redirect_anchors, relocate_links
from contextos_vault.editing.log import NewEntry, add_entries, log_today
from contextos_vault.editing.regroup import steps
from contextos_vault.editing.sections import append_lines, end_before_subsections, ensure_section
from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.footnotes import definitions
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import counted, words
from contextos_vault.vault.content.decisions import decision_history, standing_decisions
from contextos_vault.vault.content.domains import Domain, domain_at, domain_named
from contextos_vault.vault.content.fact_history import logged_keys
from contextos_vault.vault.content.filed_changes import Hunk
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.content.receipts import day_of_receipt
from contextos_vault.vault.facts import (
    facts_in,
    key_facts,
    key_name,
    open_questions,
    proposed_values,
)
from contextos_vault.vault.generated import generated_lines


@dataclass
class _Chosen:
    """Holds the numbers of the lines that move, and what they amount to."""

    facts: set[int] = field(default_factory=set)
    questions: set[int] = field(default_factory=set)
    log: set[int] = field(default_factory=set)
    names: list[str] = field(default_factory=list)  # "fact", "question" or "decision" for each


def split_domain(draft: Draft, name: str, new_name: str, items: Sequence[str]) -> str:
    """Make a new domain from some of a domain's facts, questions and decisions.

    Each item is the key of a fact, or words that only one open question or decision has.
    """
    start = draft.snapshot
    old = domain_named(start, name)
    slug = steps.unused_name(start, new_name)
    steps.require_settled(draft, old)
    chosen = _choose(draft, old, [item for item in items if item.strip()])
    new_domain(draft, slug)
    new = domain_at(draft.snapshot, slug)
    for path, other in {old.context: new.context, old.log: new.log}.items():
        if start.is_private(path):
            draft.write(other, set_property(draft.open(other).text, "private", True))

    context, log = draft.open(old.context), draft.open(old.log)
    if updated := context.properties.date("updated"):  # a fact is no fresher for having moved
        text = set_property(draft.open(new.context).text, "updated", str(updated))
        draft.write(new.context, text)
    _add_to_section(draft, context, chosen.facts, new.context, "key_facts")
    _add_to_section(draft, context, chosen.questions, new.context, "open_questions")
    draft.write(context.path, remove_lines(context, chosen.facts | chosen.questions))
    _move_log_lines(draft, log, chosen.log, new)
    _follow_lines(draft, context, chosen.facts | chosen.questions, new.context)
    _follow_lines(draft, log, chosen.log, new.log)
    _move_dashboard_facts(draft, old, new)
    _copy_ledger(draft, old, new)

    kinds = ("fact", "question", "decision")
    moved = ", ".join(counted(chosen.names.count(k), k) for k in kinds if k in chosen.names)
    log_today(draft, old, [f"Split off the domain {slug}, with {moved}."])
    log_today(draft, new, [f"Split off from the domain {old.name}, with {moved}."])
    steps.finish(draft, {})
    report = f"Made the domain {slug}, and moved to it from {old.name}: {moved}."
    report += f"\nTasks, projects and other notes stay with {old.name}."
    if start.is_private(old.context):
        report += f"\n{slug} is private, as {old.name} is."
    return report


def _choose(draft: Draft, domain: Domain, items: Sequence[str]) -> _Chosen:
    """Return the lines that the items name. Raise if an item names none, or several things."""
    if not items:
        message = "Name at least one fact, question or decision to move. Nothing was written."
        raise InputError("bad-option", message)
    snapshot = draft.snapshot
    vocabulary = snapshot.settings.vocabulary
    context, log = (snapshot.note(p) or draft.open(p) for p in (domain.context, domain.log))
    facts = [fact for fact in key_facts(context, vocabulary) if not fact.parent]
    questions = open_questions(context, vocabulary)
    texts = [("question", text) for text, _ in questions]
    texts += [("decision", decision.text) for decision in standing_decisions(log, vocabulary)]
    chosen = _Chosen()
    found = set()
    for item in items:
        key = key_name(item)
        if any(fact.name == key for fact in facts):
            found.add(("fact", key))
            continue
        fitting = [entry for entry in texts if words(entry[1]) == words(item)]
        fitting = fitting or [e for e in texts if f" {words(item)} " in f" {words(e[1])} "]
        if len(fitting) != 1:
            known = [*(fact.key for fact in facts), *(text for _, text in texts)]
            hint = "" if snapshot.is_private(domain.log) else did_you_mean(item, known)
            problem = "is no key fact, and is in no open question or decision"
            if fitting:
                problem, hint = "is in several questions or decisions", " Give more of its words."
            message = f'"{item[:100]}" {problem} of {domain.name}.{hint} Nothing was written.'
            raise InputError("unknown-fact", snapshot.redact(message))
        found.add(fitting[0])

    # What is withheld from an assistant still moves with its fact.
    context, log = draft.open(domain.context), draft.open(domain.log)
    for kind, text in found:
        chosen.names.append(kind)
        if kind == "fact":
            for fact in (*key_facts(context, vocabulary), *proposed_values(context)):
                if fact.name == text and not fact.parent:
                    chosen.facts.update(_with_children(context, fact.line))
            recorded = [number for number, key in logged_keys(log) if key == text]
        elif kind == "question":
            chosen.questions.update(n for other, lines in questions if other == text for n in lines)
            recorded = []
        else:
            recorded = decision_history(log, vocabulary, text)
        chosen.log.update(n for number in recorded for n in _with_children(log, number))
    return chosen


def _with_children(note: Note, number: int) -> range:
    item = note.item_at(number)
    return range(number, note.content_end(number, item.end) if item else number + 1)


def _copied(draft: Draft, note: Note, numbers: set[int], home: str) -> list[str]:
    """Return these lines as they must stand in the note `home`, a table's rows under its head."""
    lines: list[str] = []
    previous = None
    for number in sorted(numbers):
        block = next((top for top in note.top_blocks if number in top.lines), None)
        if block and previous and block is not previous and {block.kind, previous.kind} != {"item"}:
            lines.append("")
        if block and block is not previous and block.kind == "table":
            lines += note.lines[block.start : block.start + 2]
        lines.append(note.lines[number])
        previous = block or previous
    cited = "\n".join(lines)
    for defined in definitions(note).values():
        label = note.lines[defined.start].partition("]:")[0].strip()
        if f"{label}]" in cited:
            lines += ["", *note.lines[defined.start : defined.stop]]
    return [relocate_links(draft.snapshot, line, note.path, home) for line in lines]


def _add_to_section(draft: Draft, source: Note, numbers: set[int], home: str, kind: str) -> None:
    """Copy these lines to the section of that kind in the note `home`."""
    if numbers:
        note, section = ensure_section(draft.open(home), draft.snapshot.settings.vocabulary, kind)
        lines = _copied(draft, source, numbers, home)
        draft.write(note.path, append_lines(note, end_before_subsections(note, section), lines))


def _move_dashboard_facts(draft: Draft, old: Domain, new: Domain) -> None:
    """Move a dashboard's copies of the facts that have moved, which nothing would correct there."""
    snapshot = draft.snapshot
    for path in (old.dashboard, new.dashboard):
        if snapshot.layout.is_owners(path) or snapshot.is_private(path):
            return
    vocabulary, dashboard = snapshot.settings.vocabulary, draft.open(old.dashboard)
    moved = {fact.name for fact in key_facts(draft.open(new.context), vocabulary)}
    section = vocabulary.find(dashboard, "current_state")
    facts = facts_in(dashboard, section) if section else []
    starts = [fact.line for fact in facts if fact.name in moved and not fact.parent]
    numbers = {n for start in starts for n in _with_children(dashboard, start)}
    numbers -= generated_lines(dashboard)
    _add_to_section(draft, dashboard, numbers, new.dashboard, "current_state")
    draft.write(dashboard.path, remove_lines(dashboard, numbers))
    _follow_lines(draft, dashboard, numbers, new.dashboard)


def _move_log_lines(draft: Draft, log: Note, numbers: set[int], new: Domain) -> None:
    """Move lines to the new domain's log, each under the heading that it had."""
    entries = []
    splice = Splice(log.text)
    for day, heading in entry_headings(log):
        if day and (moved := numbers.intersection(heading.lines)):
            entries.append(NewEntry(day, heading.title, _copied(draft, log, moved, new.log)))
            splice.remove(moved)
            # The heading stays, since a link may lead to it.
            if not any(log.lines[n].strip() for n in heading.lines[1:] if n not in moved):
                splice.insert(min(moved), [f"- Moved to the log of {new.name}."])
    add_entries(draft, new, entries)
    draft.write(log.path, splice.text())


def _follow_lines(draft: Draft, note: Note, numbers: set[int], home: str) -> None:
    """Point the links to these lines, and the filed changes that wrote them, at the note `home`."""
    anchors = {f"^{name}" for name, number in note.block_ids.items() if number in numbers}
    if anchors:
        redirect_anchors(draft, note.path, home, lambda a: a if a.lower() in anchors else None)
    moved = {note.lines[number] for number in numbers}
    relocated = partial(relocate_links, draft.snapshot, source=note.path, home=home)

    def followed(hunk: Hunk) -> Hunk:
        if hunk.path != note.path or moved.isdisjoint(hunk.new):
            return hunk
        old, new = list(map(relocated, hunk.old)), list(map(relocated, hunk.new))
        return replace(hunk, path=home, old=old, new=new)

    steps.update_filed_changes(draft, followed, {})


def _copy_ledger(draft: Draft, old: Domain, new: Domain) -> None:
    """Count what the old domain has taken as taken by the new one, though it may name that one."""
    ledger = draft.open(steps.ledger_path(draft.snapshot, old.name))
    splice = Splice(ledger.text)
    splice.remove(number for number, line in enumerate(ledger.lines) if day_of_receipt(line))
    draft.create(steps.ledger_path(draft.snapshot, new.name), splice.text())
