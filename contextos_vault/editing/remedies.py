"""Deal with one thing that a list showed, such as a finding or a task, if it is still there."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import set_date_to_today
from contextos_vault.editing.fixes import FIXES
from contextos_vault.editing.tasks import close_task
from contextos_vault.errors import NOTHING_WRITTEN, RefusedError, VaultError
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.validate import validate


def has_safe_fix(snapshot: Snapshot, finding: Finding) -> bool:
    """Return whether the safe fix of a finding's rule would do anything for this finding."""
    if finding.rule not in FIXES:
        return False
    draft = Draft(snapshot, by_owner=True)
    try:
        FIXES[finding.rule](draft, finding.path, {finding.line - 1})
    except VaultError:
        return False
    return draft.snapshot is not snapshot


def fix_finding(draft: Draft, rule: str, path: str, line: int) -> str:
    """Make the safe fix for the finding on a line, counted from 1, and return a message."""
    snapshot = draft.snapshot
    for finding in validate(snapshot).findings:
        is_meant = (finding.rule, finding.path, finding.line) == (rule, path, line)
        if is_meant and has_safe_fix(snapshot, finding):
            FIXES[rule](draft, path, {line - 1})
            return f"Fixed {draft.snapshot.resolver.link_to(path)}."
    raise changed_meanwhile(path)


def mark_reviewed(draft: Draft, path: str) -> str:
    """Record that a note still holds today, and return a message."""
    if path not in draft.snapshot.index.kinds:
        raise changed_meanwhile(path)
    properties = draft.open(path).properties
    for name in ("updated", "reviewed"):
        if (day := properties.date(name)) and day > draft.snapshot.today:
            message = f"Its `{name}` date, {day}, is in the future. Correct that in the note."
            raise RefusedError("bad-date", f"{message} {NOTHING_WRITTEN}")
    if problem := set_date_to_today(draft, path, "reviewed"):
        raise RefusedError("frontmatter-invalid", problem)
    return f"{draft.snapshot.resolver.link_to(path)} counts as reviewed today."


def close_listed_task(draft: Draft, line: int, text: str, *, is_done: bool) -> str:
    """Tick or cancel the open task with this text, and return a message.

    Its line, counted from 1, only tells equal tasks apart, since lines may have moved.
    """
    snapshot = draft.snapshot
    tasks = [task for task in open_tasks(snapshot) if snapshot.redact(task.title) == text]
    if len(tasks) > 1:
        tasks = [task for task in tasks if task.line + 1 == line]
    if not tasks:
        raise changed_meanwhile("The task list")
    return close_task(draft, tasks[0], "x" if is_done else "-")


def changed_meanwhile(what: str) -> RefusedError:
    """Return the refusal to act on something that is no longer as it was shown."""
    message = f"{what} has changed since it was shown. Look at it again. {NOTHING_WRITTEN}"
    return RefusedError("edit-conflict", message)
