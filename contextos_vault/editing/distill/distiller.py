"""Distilling one domain or one project."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from contextos_vault.editing.distill.facts import Questions, Scales
from contextos_vault.editing.distill.history import move_history, redirect_links
from contextos_vault.editing.distill.proof import is_contained, require_nothing_lost
from contextos_vault.editing.distill.quoting import attributed, details, task_text
from contextos_vault.editing.distill.report import Action, DistillOutcome
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import touch
from contextos_vault.editing.log import NewEntry, add_entries, open_log
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.tasks import TaskList
from contextos_vault.editing.unread import UsedLines
from contextos_vault.markdown.tasks import task_in
from contextos_vault.markdown.text import without_prefix
from contextos_vault.vault.content.domains import Domain, DomainOrProject, Project
from contextos_vault.vault.content.items import Item, ItemKind
from contextos_vault.vault.layout import TASKS

_LABELS = {
    ItemKind.DECISION: ("Decision", Action.DECIDED),
    ItemKind.RESOLVED: ("Resolved", Action.RESOLVED),
    ItemKind.DONE: ("Done", Action.FINISHED),
    ItemKind.QUESTION: ("Question", Action.NOTED),
    ItemKind.FACT: ("Fact", Action.NOTED),
}


class _Distiller:
    """What domains and projects share: statements reach a log, and actions the task list."""

    def __init__(
        self, draft: Draft, owner: DomainOrProject, log: str, outcome: DistillOutcome
    ) -> None:
        self.draft = draft
        self.owner = owner
        self.log = log
        self.outcome = outcome
        self.records: list[tuple[date, list[str]]] = []
        self.filed: set[tuple[str, int]] = set()  # the lines, by path and number, that were used
        self.tasks = TaskList(draft)
        self._old_log = draft.open(log)

    def file(self, item: Item) -> None:
        """Note that the item needs no reader. Whatever is not noted stays unread."""
        self.filed.update((item.note.path, number) for number in item.lines)

    def record(self, item: Item, replaced: Sequence[str] = ()) -> None:
        """Log a statement, unless it is there already or is the copy of a listed task."""
        snapshot = self.draft.snapshot
        label, deed = _LABELS[item.kind]
        copy = item.task if item.note.path != snapshot.spelled(TASKS) else None
        if item.moved or (copy and self.tasks.has(copy, item.day)):
            return
        text = f"{item.fact.key}: {item.fact.value}" if item.fact else item.text
        lines = [f"{label}: {attributed(snapshot, item, text, self.log)}"]
        lines += details(snapshot, item, self.log)
        # Only a lost ledger lets a line come twice; the task list may hold a chore many times.
        if replaced or item.task or not self._is_logged(lines[0]):
            self.records.append((item.day, lines))
            self.outcome.did(deed, item.day)

    def take_action(self, item: Item, domain: str | None) -> None:
        assert item.task
        if item.imported:
            return
        self.file(item)
        if self.tasks.has(item.task, item.day):
            self.outcome.did(Action.TASK_KNOWN, item.day)
        else:
            self.tasks.add(task_text(self.draft.snapshot, item, domain), item.task.status)
            self.outcome.did(Action.TASK_ADDED, item.day)

    def _is_logged(self, line: str) -> bool:
        return line in self._old_log.text and line in map(without_prefix, self._old_log.lines)


def distill_owner(
    draft: Draft, owner: DomainOrProject, items: Sequence[Item], outcome: DistillOutcome
) -> UsedLines:
    """Apply new items to a domain or a project, and return the source lines that were used."""
    before = draft.snapshot
    if isinstance(owner, Domain):
        used_lines = _distill_domain(draft, owner, items, outcome)
        is_log_changed = draft.has_changed(owner.log, before)
    else:
        used_lines = _distill_project(draft, owner, items, outcome)
        is_log_changed = False  # a project's log is a section of its own note
    outcome.changed = is_log_changed or draft.has_changed(owner.home, before)
    return used_lines


def _distill_project(
    draft: Draft, project: Project, items: Sequence[Item], outcome: DistillOutcome
) -> UsedLines:
    work = _Distiller(draft, project, project.home, outcome)
    for item in items:
        if item.kind is ItemKind.ACTION:
            work.take_action(item, None)
        elif item.kind not in (ItemKind.PROSE, ItemKind.VALUE):
            work.record(item)
            work.file(item)
    work.tasks.save()
    for day, lines in work.records:
        log_to_project(draft, project, day, lines)
    return UsedLines(draft.snapshot, work.filed)


def _distill_domain(
    draft: Draft, domain: Domain, items: Sequence[Item], outcome: DistillOutcome
) -> UsedLines:
    before, old_log = draft.open(domain.context), open_log(draft, domain)
    moved = move_history(draft, domain, outcome)
    work = _DomainDistiller(draft, domain, outcome)
    work.take([*(item for piece in moved for item in piece.items), *items])
    work.tasks.save()
    used_lines = UsedLines(draft.snapshot, work.filed)  # before new entries renumber the log
    by_day: dict[date, list[str]] = {}
    for day, (first, *rest) in work.records:
        by_day.setdefault(day, []).extend([f"- {first}", *rest])
    add_entries(
        draft, domain, [NewEntry(d, f"{d} — distilled", lines) for d, lines in by_day.items()]
    )
    if work.present_changed and (problem := touch(draft, domain.context)):
        outcome.notes.append(problem)
    redirect_links(draft, domain, before, moved)
    require_nothing_lost(before, draft.open(domain.context), old_log, open_log(draft, domain))
    return used_lines


class _DomainDistiller(_Distiller):
    def __init__(self, draft: Draft, domain: Domain, outcome: DistillOutcome) -> None:
        super().__init__(draft, domain, domain.log, outcome)
        self.present_changed = False
        self._scales = Scales(draft, domain)
        self._questions = Questions(draft, domain)

    def take(self, items: Sequence[Item]) -> None:
        ordered = sorted(items, key=lambda item: (item.day, not item.moved))
        values: dict[str, list[Item]] = {}
        for item in ordered:
            if item.fact:
                values.setdefault(item.fact.name, []).append(item)
        for item in ordered:
            if item.fact:
                later = values[item.fact.name]
                later.pop(0)
                self._take_value(item, later)
            elif item.kind is ItemKind.QUESTION:
                if self._questions.open(item):
                    self._did(Action.OPENED, item)
                self.file(item)
            elif item.kind is ItemKind.RESOLVED:
                self._take_answer(item)
            elif item.kind is ItemKind.ACTION:
                self.take_action(item, self.owner.name)
            elif item.kind is not ItemKind.PROSE:
                self.record(item)
                self.file(item)
        self._scales.save()
        self._questions.save()

    def _take_value(self, item: Item, rivals: Sequence[Item]) -> None:
        verdict = self._scales.weigh(item, rivals)
        if verdict is None:
            return
        self.file(item)
        if verdict.deed:
            self._did(verdict.deed, item)
        if verdict.log:
            self.records.append((item.day, list(verdict.log)))

    def _take_answer(self, item: Item) -> None:
        closed = self._questions.close(item)
        self.record(item, closed or ())
        if closed is None and self._questions.any_open:
            return  # it may answer one of them in other words
        self.file(item)
        if closed is not None and not item.moved:
            self.present_changed = True
            for task in filter(None, (task_in(line, line) for line in closed[1:])):
                if task.is_open:  # it outlives the question that it stood under
                    action = replace(item, kind=ItemKind.ACTION, text=task.description, task=task)
                    self.take_action(action, self.owner.name)
            lines = self.records[-1][1]
            if any(" ^" in line or not is_contained(line, lines) for line in closed):
                lines.append(f"  - Closes: {without_prefix(closed[0])}")
                lines += [f"  {line}" for line in closed[1:] if line.strip()]

    def _did(self, deed: Action, item: Item) -> None:
        self.outcome.did(deed, item.day)
        is_news = deed in (Action.FACT_ADDED, Action.FACT_CHANGED, Action.OPENED)
        self.present_changed |= is_news and not item.moved and not item.imported
