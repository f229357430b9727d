"""This module applies new evidence to one domain or one project."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from contextos_vault.editing.distill.facts import FactUpdater, QuestionUpdater
from contextos_vault.editing.distill.history import move_history, redirect_links
from contextos_vault.editing.distill.proof import is_contained, require_nothing_lost
from contextos_vault.editing.distill.quoting import (
    copy_details,
    copy_text,
    copy_with_source,
    source_link,
    task_text,
)
from contextos_vault.editing.distill.report import Action, DistillOutcome
from contextos_vault.editing.distill.results import Results
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import set_date_to_today
from contextos_vault.editing.log import NewEntry, add_entries, open_log
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.tasks import TaskList
from contextos_vault.editing.unread import UsedLines
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tasks import task_in
from contextos_vault.markdown.text import without_prefix
from contextos_vault.vault.content.domains import Domain, DomainOrProject, Project
from contextos_vault.vault.content.items import Item, ItemKind
from contextos_vault.vault.content.logs import entry_headings

# For each kind of item, its label in a log and the action that the report counts.
_LABELS = {
    ItemKind.DECISION: ("Decision", Action.DECIDED),
    ItemKind.RESOLVED: ("Resolved", Action.RESOLVED),
    ItemKind.DONE: ("Done", Action.FINISHED),
    ItemKind.QUESTION: ("Question", Action.NOTED),
    ItemKind.FACT: ("Fact", Action.NOTED),
}


class _Distiller:
    """Does what domains and projects share: it logs statements and lists actions as tasks.

    Both are only collected, in `log_bullets` and `tasks`. The caller writes them.
    """

    def __init__(self, draft: Draft, log: str, outcome: DistillOutcome, results: Results) -> None:
        self.draft = draft
        self.results = results
        self.log = log  # its path
        self.outcome = outcome
        self.log_bullets: list[tuple[date, list[str]]] = []
        self.replacing: set[str] = set()  # the first lines of bullets that change the context
        self.used_lines: set[tuple[str, int]] = set()  # each a path and a line number
        self.tasks = TaskList(draft)
        self.old_log = draft.open(log)
        self._reworded: list[Item] = []

    def mark_used(self, item: Item) -> None:
        """Record that an item needs no reader. Any item that is not marked stays unread."""
        if item in self._reworded:
            return
        self.used_lines.update((item.note.path, number) for number in item.lines)

    def log_statement(self, item: Item, replaced: Sequence[str] = ()) -> None:
        """Log a statement, unless it is in the log already or is the copy of a listed task.

        `replaced` holds the context's lines that it removed. With any, a repeat is logged too.
        """
        snapshot = self.draft.snapshot
        label, action = _LABELS[item.kind]
        copy = item.task if item.note.path != snapshot.spelled(snapshot.layout.tasks) else None
        if item.moved or (copy and self.tasks.has(copy, item.day)):
            return
        text = f"{item.fact.key}: {item.fact.value}" if item.fact else item.text
        lines = [f"{label}: {copy_with_source(snapshot, item, text, self.log)}"]
        lines += copy_details(snapshot, item, self.log)
        self.results.add(item, self.log, lines[0])
        if replaced:
            self.replacing.add(lines[0])
        if replaced or not self._is_logged(item, lines[0]):
            self.log_bullets.append((item.day, lines))
            self.outcome.add_action(action, item.day)

    def add_task(self, item: Item, domain: str | None) -> None:
        """Put an action on the task list, unless it is there already or is only quoted."""
        assert item.task
        if item.imported:
            return
        self.mark_used(item)
        if self.tasks.has(item.task, item.day):
            self.outcome.add_action(Action.TASK_KNOWN, item.day)
        else:
            text = task_text(self.draft.snapshot, item, domain)
            self.tasks.add(text, item.task.status)
            self.results.add(item, self.draft.snapshot.layout.tasks, text)
            self.outcome.add_action(Action.TASK_ADDED, item.day)

    def _is_logged(self, item: Item, line: str) -> bool:
        """Return whether the log has an item's line already, though the ledger lacked the item."""
        log, results = self.old_log, self.results
        if item.task:  # a task may be done many times, so only an unknown line of its day counts
            is_there = results.is_in(_entries_of_day(log, item.day, line), item, line)
            return is_there and not results.is_accounted_for(item, log.path, line)
        if results.is_in(log, item, line) or results.was_filed(item, log.path):
            return True
        if results.came_through_inbox_twice(log, item, line):
            return True
        if results.was_reworded(log, item, line):
            self._reworded.append(item)
            what = "is in the log in other words, so it waits as unread. If you reworded it"
            self._alert(item, f"{what}, accept that with ")
            return True
        if results.went_missing(item, log.path, line):
            what = "had gone from the log, and is logged again. If you deleted it on purpose"
            self._alert(item, f"{what}, delete it again and accept that with ")
        return False

    def _alert(self, item: Item, text: str) -> None:
        link = source_link(self.draft.snapshot, item)
        self.outcome.add_alert(Message(f"A line from {link} {text}", Hint.SEAL, "."))


def _entries_of_day(log: Note, day: date, line: str) -> Note:
    """Return the part of a domain's or a project's log that is about one day."""
    if line not in log.text:
        return Note(log.path, "")
    numbers = {
        n for entry_day, entry in entry_headings(log) if entry_day == day for n in entry.lines
    }
    lines = (text for n, text in enumerate(log.lines) if n in numbers or f"**{day}**" in text)
    return Note(log.path, "\n".join(lines))


def _has_bullet(log: Note, day: date, bullet: Sequence[str]) -> bool:
    """Return whether a log has these lines for that day, as when a sync kept an older context."""
    entries = _entries_of_day(log, day, bullet[0])
    return "\n".join(["", *bullet, ""]) in f"{entries.text}\n"


def distill_owner(
    draft: Draft,
    owner: DomainOrProject,
    items: Sequence[Item],
    outcome: DistillOutcome,
    results: Results,
) -> UsedLines:
    """Apply new items to a domain or a project, and return the source lines that were used."""
    before = draft.snapshot
    for item in items:
        if not item.imported:
            draft.disarmer.trust(item.note)
    if isinstance(owner, Domain):
        used_lines = _distill_domain(draft, owner, items, outcome, results)
        is_log_changed = draft.has_changed(owner.log, before)
    else:
        used_lines = _distill_project(draft, owner, items, outcome, results)
        is_log_changed = False  # a project's log is a section of its own note
    outcome.changed = is_log_changed or draft.has_changed(owner.home, before)
    return used_lines


def _distill_project(
    draft: Draft, project: Project, items: Sequence[Item], outcome: DistillOutcome, results: Results
) -> UsedLines:
    """Write a project's statements to its log, and its actions to the task list."""
    distiller = _Distiller(draft, project.home, outcome, results)
    for item in items:
        if item.kind is ItemKind.ACTION:
            distiller.add_task(item, None)
        elif item.kind not in (ItemKind.PROSE, ItemKind.VALUE):
            distiller.log_statement(item)
            distiller.mark_used(item)
    distiller.tasks.save()
    for day, lines in distiller.log_bullets:
        log_to_project(draft, project, day, lines)
    results.keep_only(distiller.used_lines)
    return UsedLines(draft.snapshot, distiller.used_lines)


def _distill_domain(
    draft: Draft, domain: Domain, items: Sequence[Item], outcome: DistillOutcome, results: Results
) -> UsedLines:
    """Move a context's history to its log, apply the items, and check that no line was lost."""
    before = draft.open(domain.context)
    old_log = open_log(draft, domain)
    moved = move_history(draft, domain, outcome)
    distiller = _DomainDistiller(draft, domain, outcome, results)
    distiller.apply_items([*(item for passage in moved for item in passage.items), *items])
    distiller.tasks.save()
    # Taken now, because the new entries will renumber the log's lines.
    used_lines = UsedLines(draft.snapshot, distiller.used_lines)
    results.keep_only(distiller.used_lines)
    known = [line for passage in moved for line in passage.already_logged]
    by_day: dict[date, list[str]] = {}
    for day, (first, *rest) in distiller.log_bullets:
        bullet = [f"- {first}", *rest]
        if first in distiller.replacing and _has_bullet(old_log, day, bullet):
            known += bullet
        else:
            by_day.setdefault(day, []).extend(bullet)
    add_entries(
        draft, domain, [NewEntry(d, f"{d} — distilled", lines) for d, lines in by_day.items()]
    )
    if distiller.has_news and (problem := set_date_to_today(draft, domain.context)):
        outcome.notes.append(problem)
    redirect_links(draft, domain, before, moved)
    log = open_log(draft, domain)
    require_nothing_lost(before, draft.open(domain.context), old_log, log, known)
    return used_lines


class _DomainDistiller(_Distiller):
    """Also applies values, questions and answers to a domain's context."""

    def __init__(
        self, draft: Draft, domain: Domain, outcome: DistillOutcome, results: Results
    ) -> None:
        super().__init__(draft, domain.log, outcome, results)
        self.has_news = False  # whether the context's `updated` date should move
        self._domain = domain
        self._facts = FactUpdater(draft, domain)
        self._questions = QuestionUpdater(draft, domain)

    def apply_items(self, items: Sequence[Item]) -> None:
        """Apply the items day by day. Within a day, moved history comes first."""
        ordered = sorted(items, key=lambda item: (item.day, not item.moved))
        values_by_key: dict[str, list[Item]] = {}
        for item in ordered:
            if item.fact:
                values_by_key.setdefault(item.fact.name, []).append(item)
        for item in ordered:
            if item.fact:
                later = values_by_key[item.fact.name]
                later.pop(0)
                self._apply_value(item, later)
            elif item.kind is ItemKind.QUESTION:
                if not self._was_answered(item) and self._questions.open(item):
                    self._add_action(Action.OPENED, item)
                self._add_context_result(item, item.text)
                self.mark_used(item)
            elif item.kind is ItemKind.RESOLVED:
                self._apply_answer(item)
            elif item.kind is ItemKind.ACTION:
                self.add_task(item, self._domain.name)
            elif item.kind is not ItemKind.PROSE:
                self.log_statement(item)
                self.mark_used(item)
        self._facts.save()
        self._questions.save()

    def _apply_value(self, item: Item, later_values: Sequence[Item]) -> None:
        result = self._facts.apply(item, later_values)
        if result is None:
            return
        self.mark_used(item)
        if result.action:
            self._add_action(result.action, item)
        assert item.fact
        self._add_context_result(item, f"{item.fact.key}: {item.fact.value}")
        if result.log_lines:
            first, *replaced = result.log_lines
            self.results.add(item, self.log, first)
            if replaced:
                self.replacing.add(first)
            if replaced or not self.results.is_in(self.old_log, item, first):
                self.log_bullets.append((item.day, list(result.log_lines)))

    def _add_context_result(self, item: Item, text: str) -> None:
        context = self._domain.context
        self.results.add(item, context, copy_text(self.draft.snapshot, item, text, context))

    def _was_answered(self, item: Item) -> bool:
        """Return whether the log has closed a question since the day on which it was asked."""
        log = self.old_log
        if item.moved or item.text not in log.text:
            return False
        closings = tuple(f"- {label}: {item.text}" for label in ("Resolved", "Retired"))
        later = (entry.lines for day, entry in entry_headings(log) if day and day > item.day)
        return any(log.lines[number].startswith(closings) for lines in later for number in lines)

    def _apply_answer(self, item: Item) -> None:
        """Log an answer, and remove the open question that it repeats, if there is one."""
        closed = self._questions.close(item)
        self.log_statement(item, closed or ())
        if closed is None and self._questions.any_open:
            return  # it may answer one of them in other words
        self.mark_used(item)
        if closed is not None and not item.moved:
            self.has_news = True
            for line in closed[1:]:
                task = task_in(line, line)
                if task and task.is_open:  # it outlives the question that it stood under
                    action = replace(item, kind=ItemKind.ACTION, text=task.description, task=task)
                    self.add_task(action, self._domain.name)
            # The question goes under the answer if its words or a block id would be lost.
            _, lines = self.log_bullets[-1]
            if any(" ^" in line or not is_contained(line, lines) for line in closed):
                lines.append(f"  - Closes: {without_prefix(closed[0])}")
                lines += [f"  {line}" for line in closed[1:] if line.strip()]

    def _add_action(self, action: Action, item: Item) -> None:
        self.outcome.add_action(action, item.day)
        is_news = action in (Action.FACT_ADDED, Action.FACT_CHANGED, Action.OPENED)
        if is_news and not item.moved and not item.imported:
            self.has_news = True
