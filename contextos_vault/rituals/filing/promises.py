"""File promises, which say who owes what and by when. Each is a task in the task list."""

from contextos_vault.editing.copies import find_task_copies
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import escape_line, escape_phrase
from contextos_vault.editing.tasks import TaskList, close_task
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import plain, prefix_of, words
from contextos_vault.rituals.filing.operation import Operation, OperationOrigin, require_parts
from contextos_vault.vault.content.domains import domain_named, domain_tag
from contextos_vault.vault.content.filed_changes import stored_changes
from contextos_vault.vault.content.people import find_person, people
from contextos_vault.vault.content.statements import find_one_match
from contextos_vault.vault.content.tasks import CLOSING_PROPOSALS, open_tasks
from contextos_vault.vault.facts import CONFIRM, bare_value
from contextos_vault.vault.snapshot import Snapshot

_THE_OWNER = ("", "me", "i", "myself", "owner", "the owner", "we", "us")


def promise_text(task: Task) -> str:
    """Return a task as a reader is shown it."""
    title = plain(bare_value(task.title))
    return f"{title} (due {task.due})" if task.due else title


def is_the_owner(snapshot: Snapshot, who: str) -> bool:
    """Return whether `who` is empty or means the user, as "me" or the user's name does."""
    name = words(snapshot.settings.name)
    return words(who) in (*_THE_OWNER, name, name.partition(" ")[0])


def open_promise(draft: Draft, operation: Operation, origin: OperationOrigin) -> str:
    """Add a task. With `old`, it takes the place of an open one, as when a date has moved."""
    snapshot = draft.snapshot
    if snapshot.is_private(snapshot.layout.tasks):
        raise RefusedError(
            "private", f"{snapshot.layout.tasks} is private, so no promise can be filed."
        )
    old = _find_open_task(snapshot, operation.old) if operation.old else None
    if old and not operation.text:
        title = bare_value(old.title)
    else:
        require_parts(operation, "text")
        # A box keeps its own words, by which it is ticked along with the task.
        title = _waiting_on(snapshot, operation.who) + escape_line(
            snapshot, origin.task_title or operation.text
        )
    due = operation.due or (old.due if old else None)
    parts = [origin.cited(title)]
    if operation.domain:
        parts.append(domain_tag(domain_named(snapshot, operation.domain).name))
    elif old:
        parts += [word for word in old.description.split() if word.startswith("#domain/")]
    if due:
        parts.append(f"**due {due}**")
    summary = plain(title) + (f" (due {due})" if due else "")
    if old and not origin.doubt and _was_filed(draft, old):
        _rewrite_task(draft, old, " ".join(parts))
        return f"Task: {promise_text(old)} → {summary}"
    if old and not origin.doubt:
        _close_confirmed(draft, old, "-", origin)
    tasks = TaskList(draft)
    if old:
        tasks.add(" ".join(parts))
        summary = f"{promise_text(old)} → {summary}"
    elif not tasks.add_new(" ".join(parts), origin.day):
        summary += " is listed already"
    tasks.save()
    return f"Task: {summary}"


def close_promise(draft: Draft, operation: Operation, origin: OperationOrigin, status: str) -> str:
    """Tick or cancel a task. If that is unverified, the task only gets a line that says so."""
    if not operation.text:
        require_parts(operation, "old")
    task = _find_open_task(draft.snapshot, operation.old or operation.text)
    if origin.doubt:
        note = draft.open(draft.snapshot.layout.tasks)
        prefix = prefix_of(note.lines[task.line])
        splice = Splice(note.text)
        indent = prefix["quote"] + " " * (len(prefix["bullet"]) + 1)
        claim = f"{indent}- {CLOSING_PROPOSALS[status]} (source: {origin.source})"
        item = note.item_at(task.line)
        splice.insert(item.end if item else task.line + 1, [claim])
        draft.write(note.path, splice.text())
    else:
        _close_confirmed(draft, task, status, origin)
    return f"Task: {plain(bare_value(task.title))} → {'done' if status == 'x' else 'cancelled'}"


def _was_filed(draft: Draft, task: Task) -> bool:
    """Return whether a task is a reader's wording, so that replacing it loses nothing typed."""
    snapshot = draft.snapshot
    line = draft.open(snapshot.layout.tasks).lines[task.line]
    written = (
        new for change in stored_changes(snapshot) for hunk in change.hunks for new in hunk.new
    )
    return line in written and not any(find_task_copies(snapshot, task))


def _rewrite_task(draft: Draft, task: Task, text: str) -> None:
    """Replace the text after a task's checkbox."""
    note = draft.open(draft.snapshot.layout.tasks)
    line = note.lines[task.line]
    splice = Splice(note.text)
    plugin = draft.snapshot.layout.tasks_plugin
    splice.set(task.line, plugin.written(line[: prefix_of(line).end()] + text))
    draft.write(note.path, splice.text())


def _close_confirmed(draft: Draft, task: Task, status: str, origin: OperationOrigin) -> None:
    """Close a task on the owner's word, which also leaves nothing about it to confirm."""
    note = draft.open(draft.snapshot.layout.tasks)
    line = note.lines[task.line]
    if mark := CONFIRM.search(line):
        splice = Splice(note.text)
        splice.set(task.line, line[: mark.start()].rstrip(" ") + line[mark.end() :])
        draft.write(note.path, splice.text())
    close_task(draft, task, status, origin.day)


def _find_open_task(snapshot: Snapshot, phrase: str) -> Task:
    """Return the one open task that has these words, or raise if none or several do."""
    return find_one_match(snapshot, phrase, open_tasks(snapshot), promise_text, "open task")


def _waiting_on(snapshot: Snapshot, who: str) -> str:
    """Return the "Waiting on …: " that opens another person's promise, or "" for the user's."""
    if is_the_owner(snapshot, who):
        return ""
    person = find_person(people(snapshot), who, "")
    name = snapshot.resolver.link_to(person.path) if person else escape_phrase(snapshot, who)
    return f"Waiting on {name.replace(':', '')}: "
