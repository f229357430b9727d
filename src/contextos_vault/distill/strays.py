"""What fits no domain. None takes it, so a tag added later still routes it."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.distill.quoting import task_text
from contextos_vault.distill.report import Report, Unrouted
from contextos_vault.edits.draft import Draft
from contextos_vault.edits.tasks import TaskList
from contextos_vault.errors import RefusedError
from contextos_vault.notes.dates import monday_of
from contextos_vault.vault.items import Item, ItemKind
from contextos_vault.vault.ledger import Ledger
from contextos_vault.vault.routing import Router


def list_strays(
    draft: Draft,
    router: Router,
    ledger: Ledger,
    strays: Sequence[Item],
    report: Report,
    opened: date,
) -> None:
    """Report what is new or from this week, and put open actions on the task list.

    Before `opened`, the person closed the weeks by hand, so only marked lines are worth naming.
    """
    fresh, tasks, added = ledger.take(strays), TaskList(draft), 0
    for item in fresh:
        if _is_action(item) and item.task and not tasks.has(item.task, item.day):
            tasks.add(task_text(draft.snapshot, item, None), item.task.status)
            added += 1
    try:
        with draft.all_or_nothing():
            tasks.save()
            draft.write(ledger.path, ledger.text())
        report.stray_tasks = added
    except RefusedError as error:
        report.notes.append(f"Actions that fit no domain were not added: {error}.")
    new = {(item.note.path, number) for item in fresh for number in item.lines}
    for item in sorted(strays, key=lambda item: (item.day, item.note.path, item.lines[0])):
        is_new = any((item.note.path, number) in new for number in item.lines)
        if ledger.is_new and item.day < opened and item.kind in (ItemKind.PROSE, ItemKind.DONE):
            continue
        if not _is_action(item) and (is_new or item.day >= monday_of(report.today)):
            suggestion = router.suggest(item.note, item.lines)
            report.unrouted.append(Unrouted.of(item, suggestion, is_new=is_new))


def was_listed(strays: Ledger, item: Item) -> bool:
    """Whether an action reached the task list before it was given a domain."""
    return _is_action(item) and not strays.unknown_lines(item.note, item.day, item.lines[:1])


def _is_action(item: Item) -> bool:
    return item.kind is ItemKind.ACTION and not item.imported
