"""The edits. Each passes the contract check, is one transaction, and says what it did."""

from collections.abc import Callable, Sequence

from contextos_vault.editing import confirms, create, facts, log, move, projects, seals, tasks
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.markdown.dates import as_date

Said = WriteResult[str]


class Edits:
    def __init__(self, write: Callable[[str, Callable[[Draft], str]], Said]) -> None:
        self._write = write

    def log(self, domain: str, text: str) -> Said:
        return self._write(f"log {domain}", lambda draft: log.log_text(draft, domain, text))

    def capture(self, text: str) -> Said:
        return self._write("capture", lambda draft: log.capture(draft, text))

    def fact(self, domain: str, key: str, value: str, source: str = "") -> Said:
        return self._write(
            f"fact {domain}", lambda d: facts.set_fact(d, domain, key, value, source)
        )

    def add_task(self, text: str, due: str | None = None, domain: str = "") -> Said:
        return self._write("task add", lambda d: tasks.add_task(d, text, as_date(due), domain))

    def finish_task(self, task: str) -> Said:
        return self._write("task done", lambda draft: tasks.finish_task(draft, task))

    def new_domain(self, name: str) -> Said:
        return self._write("new domain", lambda draft: create.new_domain(draft, name))

    def new_project(
        self, name: str, domains: Sequence[str] = (), target: str | None = None
    ) -> Said:
        day = as_date(target)
        return self._write("new project", lambda d: create.new_project(d, name, domains, day))

    def new_person(self, name: str, role: str = "", email: str = "") -> Said:
        return self._write("new person", lambda d: create.new_person(d, name, role, email))

    def new_meeting(
        self, title: str, held: str | None = None, domain: str = "", attendees: Sequence[str] = ()
    ) -> Said:
        day = as_date(held)
        return self._write(
            "new meeting", lambda d: create.new_meeting(d, title, day, domain, attendees)
        )

    def ship(self, project: str) -> Said:
        return self._write(f"ship {project}", lambda draft: projects.ship(draft, project))

    def confirm(self, ids: Sequence[str], *, accept: bool) -> Said:
        summary = f"confirm {'accept' if accept else 'reject'}"
        return self._write(summary, lambda draft: confirms.settle(draft, ids, accept=accept))

    def move(self, source: str, target: str, *, keep_labels: bool = False) -> Said:
        return self._write(
            f"mv {source}", lambda d: move.move(d, source, target, keep_labels=keep_labels)
        )

    def archive(self, path: str) -> Said:
        return self._write(f"archive {path}", lambda draft: move.archive(draft, path))

    def seal(self, domains: Sequence[str] = ()) -> Said:
        return self._write("seal", lambda draft: seals.accept_rewrites(draft, domains))
