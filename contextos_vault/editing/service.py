"""`Edits` names each everyday edit once, for the command line and the other front ends."""

from collections.abc import Callable, Sequence

from contextos_vault.editing import (
    confirms,
    create,
    facts,
    inbox,
    log,
    move,
    projects,
    seals,
    tasks,
)
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.pages import refreshing_pages
from contextos_vault.editing.regroup import merge, rename, split
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.markdown.dates import as_date

Plan = Callable[[Draft], str]  # edits a draft, and returns a message for the user


class Edits:
    """Binds each edit to its summary in the history, and passes both to `write`.

    `write` belongs to the front end. It checks the edit and commits it as one transaction. The
    `result` of each method's return value is a message that says what was done. Dates are given
    as YYYY-MM-DD.
    """

    def __init__(self, write: Callable[[str, Plan], WriteResult[str]]) -> None:
        self._write = write

    def log(self, domain: str, text: str) -> WriteResult[str]:
        """Add a bullet to today's entry in a domain's log."""
        return self._record(f"log {domain}", lambda draft: log.log_text(draft, domain, text))

    def capture(self, text: str) -> WriteResult[str]:
        """Add a bullet to the inbox."""
        return self._write("capture", lambda draft: inbox.capture(draft, text))

    def fact(self, domain: str, key: str, value: str, source: str = "") -> WriteResult[str]:
        """Set a key fact of a domain. The log keeps the value that it replaces."""
        return self._record(
            f"fact {domain}", lambda draft: facts.set_fact(draft, domain, key, value, source)
        )

    def add_task(self, text: str, due: str | None = None, domain: str = "") -> WriteResult[str]:
        """Add a task to the task list."""
        return self._record(
            "task add", lambda draft: tasks.add_task(draft, text, as_date(due), domain)
        )

    def finish_task(self, task: str) -> WriteResult[str]:
        """Tick the open task that has these words or this line number."""
        return self._record("task done", lambda draft: tasks.finish_task(draft, task))

    def new_domain(self, name: str) -> WriteResult[str]:
        """Create a domain with its context, log and dashboard."""
        return self._write("new domain", lambda draft: create.new_domain(draft, name))

    def new_project(
        self, name: str, domains: Sequence[str] = (), target: str | None = None
    ) -> WriteResult[str]:
        """Create an active project. `target` is the date on which it should be finished."""
        day = as_date(target)
        return self._write(
            "new project", lambda draft: create.new_project(draft, name, domains, day)
        )

    def new_person(self, name: str, role: str = "", email: str = "") -> WriteResult[str]:
        """Create a note about a person."""
        return self._write("new person", lambda draft: create.new_person(draft, name, role, email))

    def new_meeting(
        self, title: str, held: str | None = None, domain: str = "", attendees: Sequence[str] = ()
    ) -> WriteResult[str]:
        """Create a meeting note. `held` is the meeting's date, and defaults to today."""
        day = as_date(held)
        return self._write(
            "new meeting", lambda draft: create.new_meeting(draft, title, day, domain, attendees)
        )

    def ship(self, project: str) -> WriteResult[str]:
        """Mark a project as shipped, and move it to `Projects/Complete/`."""
        return self._write(f"ship {project}", lambda draft: projects.ship(draft, project))

    def confirm(self, ids: Sequence[str], *, accept: bool) -> WriteResult[str]:
        """Accept or reject the lines marked `[confirm]` that have these ids."""
        summary = f"confirm {'accept' if accept else 'reject'}"
        return self._record(
            summary, lambda draft: confirms.accept_or_reject(draft, ids, accept=accept)
        )

    def move(self, source: str, target: str, *, keep_labels: bool = False) -> WriteResult[str]:
        """Move or rename a file or folder, and update the links to it."""
        return self._write(
            f"mv {source}", lambda draft: move.move(draft, source, target, keep_labels=keep_labels)
        )

    def archive(self, path: str) -> WriteResult[str]:
        """Move a file, a folder or a whole domain to the archive."""
        return self._write(f"archive {path}", lambda draft: move.archive(draft, path))

    def rename_domain(self, name: str, new_name: str) -> WriteResult[str]:
        """Rename a domain, with all that refers to it. The old name stays an alias."""
        return self._write(
            f"rename-domain {name}", lambda draft: rename.rename_domain(draft, name, new_name)
        )

    def merge_domain(self, name: str, into: str) -> WriteResult[str]:
        """Merge a domain into another. Where their facts disagree, both values are kept."""
        return self._write(
            f"merge-domain {name}", lambda draft: merge.merge_domain(draft, name, into)
        )

    def split_domain(self, name: str, new_name: str, items: Sequence[str]) -> WriteResult[str]:
        """Move the facts, questions and decisions that `items` name to a new domain."""
        return self._write(
            f"split-domain {name}", lambda draft: split.split_domain(draft, name, new_name, items)
        )

    def seal(self, domains: Sequence[str] = ()) -> WriteResult[str]:
        """Accept edits to finished log entries, in these domains or else in all."""
        return self._write("seal", lambda draft: seals.accept_rewrites(draft, domains))

    def _record(self, summary: str, plan: Plan) -> WriteResult[str]:
        """Write an edit that the summaries on people's and other pages must follow."""
        return self._write(summary, refreshing_pages(plan))
