"""The edits that an assistant's `record`, `write` and `arrange` stand for."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

from contextos_vault.editing import confirms, create, log, move, projects, tasks
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import checked
from contextos_vault.editing.notes import add_text, replace_text, version_of
from contextos_vault.editing.resume import NEXT, write_resume
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.frontends.mcp.permissions import inside, note_to_write, require_public
from contextos_vault.frontends.mcp.recording import file_from_chat
from contextos_vault.markdown.dates import as_date
from contextos_vault.rituals.filing.changes import take_back
from contextos_vault.rituals.filing.operation import Operation
from contextos_vault.vault.content.domains import domain_named
from contextos_vault.vault.forgotten import has_forgotten

# Doing one of these again would do it twice. The others fail, or find it done.
ADDITIVE = ("log", "task", "task-done", "capture", "decision", "correct", "promise")
_FILED = ("fact", "decision", "correct", "question", "resolve", "promise", "name")
_MAY_NAME_A_PROJECT = ("decision", "correct", "resolve")
_USES = {
    "log": ("domain", "source"),
    "fact": ("domain", "key", "source"),
    "task": ("domain", "due", "source"),
    **dict.fromkeys(("decision", "correct", "resolve"), ("domain", "old", "source")),
    "question": ("domain", "source"),
    "promise": ("domain", "who", "due", "old", "source"),
    "name": ("key", "source"),
    "move": ("to",),
    "new-project": ("domain", "date"),
    "new-meeting": ("domain", "date"),
}


@dataclass(frozen=True)
class Entry:
    kind: str
    text: str
    domain: str = ""
    key: str = ""
    old: str = ""
    who: str = ""
    due: str | None = None
    source: str = ""
    stated: bool = False

    @property
    def sourced(self) -> str:
        return f"{self.text} (source: {self.source})" if self.source else self.text


def record(draft: Draft, entry: Entry) -> str:
    text = entry.text
    if entry.domain and entry.kind not in _MAY_NAME_A_PROJECT:
        require_public(draft.snapshot, domain_named(draft.snapshot, entry.domain).context)
    if has_forgotten(f"{entry.key} {text}", draft.snapshot.settings.never_store):
        raise RefusedError(
            "forgotten", "It holds text that the owner asked to forget. Nothing was written."
        )
    if entry.kind in _FILED:
        values = asdict(entry) | {"op": entry.kind, "text": "" if text.strip() == "-" else text}
        return file_from_chat(draft, Operation.of(values), entry.source, stated=entry.stated)
    ids = text.replace(",", " ").split()
    edits: dict[str, Callable[[], str]] = {
        "log": lambda: _log(draft, entry),
        "task": lambda: tasks.add_task(draft, entry.sourced, as_date(entry.due), entry.domain),
        "task-done": lambda: tasks.finish_task(draft, text),
        "capture": lambda: log.capture(draft, text),
        "confirm": lambda: confirms.settle(draft, ids, accept=True),
        "reject": lambda: confirms.settle(draft, ids, accept=False),
        "take-back": lambda: take_back(draft, ids),
        "next-step": lambda: _next_step(draft, text),
    }
    return edits[entry.kind]()


def unused(kind: str, given: Mapping[str, object]) -> str:
    """A sentence on the arguments that this kind of edit has no use for."""
    idle = [name for name, value in given.items() if value and name not in _USES.get(kind, ())]
    names = [f"`{name}`" for name in idle if name not in ("kind", "text", "stated")]
    return f"Not used by {kind}: {', '.join(names)}." if names else ""


def write(draft: Draft, given: str, text: str, section: str, old: str | None, version: str) -> str:
    path = note_to_write(draft.snapshot, given)
    if old is None:
        return add_text(draft, path, text, section)
    if draft.snapshot.exists(path):
        return replace_text(
            draft, path, section, old, text, _needed(version, "version", "Replacing text")
        )
    raise InputError("no-such-path", f"There is no {path}. Leave out `old` to make it.")


def version_remark(draft: Draft, given: str) -> str:
    """Return the sentence that gives the version of a note that was just written."""
    return f"Its version is now {version_of(draft.open(note_to_write(draft.original, given)))}."


def arrange(draft: Draft, action: str, name: str, to: str, domain: str, date: str | None) -> str:
    snapshot, day = draft.snapshot, as_date(date)

    def place(given: str) -> str:
        return (inside(snapshot, given) or ".") + "/" * given.endswith("/")

    edits: dict[str, Callable[[], str]] = {
        "move": lambda: move.move(draft, place(name), place(_needed(to, "to", "A move"))),
        "archive": lambda: move.archive(draft, place(name)),
        "ship-project": lambda: projects.ship(draft, name),
        "new-domain": lambda: create.new_domain(draft, name),
        "new-project": lambda: create.new_project(draft, name, [domain] * bool(domain), day),
        "new-person": lambda: create.new_person(draft, name, "", ""),
        "new-meeting": lambda: create.new_meeting(draft, name, day, domain, ()),
    }
    return edits[action]()


def _log(draft: Draft, entry: Entry) -> str:
    return log.log_text(draft, _needed(entry.domain, "domain", "A log entry"), entry.sourced)


def _next_step(draft: Draft, text: str) -> str:
    create.require_contextos(draft)
    write_resume(draft, {NEXT: checked(text, "text")})
    return "The next conversation will start with that."


def _needed(value: str, name: str, what: str) -> str:
    if not value.strip():
        raise InputError("bad-option", f"{what} needs `{name}`. Nothing was written.")
    return value
