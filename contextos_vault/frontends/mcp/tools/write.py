"""Define the tools that edit notes: `record`, `write` and `arrange`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from contextos_vault.errors import InputError
from contextos_vault.frontends.mcp.tool import (
    BOOLEAN,
    DATE,
    TEXT,
    ToolResult,
    choice,
    require_argument,
    tool,
    unused_remark,
)

if TYPE_CHECKING:
    from contextos_vault.editing.draft import Draft
    from contextos_vault.frontends.mcp.session import Session
    from contextos_vault.vault.snapshot import Snapshot


@tool(
    "Record",
    "stated: the owner said it, else it gets [confirm]. Kinds: fact (domain, key; text: "
    "value). decision (domain; old: one it replaces). log, question (domain). correct (old: words "
    "of a context's line; text: new line, or - to retire it). resolve (old: the question). task "
    "(due, domain). promise (who, due, domain): another person's. name (key: nickname; text: full "
    "name). capture: to the inbox. confirm, reject, take-back (text: an id). forget: previews; "
    "with stated, hides the words. next-step: for the next chat.",
    {
        "kind": choice(
            *("log", "fact", "task", "task-done", "capture", "confirm", "reject", "next-step"),
            *("decision", "correct", "question", "resolve", "promise", "name"),
            *("take-back", "forget"),
        ),
        **dict.fromkeys(("text", "domain", "key", "old", "who", "source"), TEXT),
        "due": DATE,
        "stated": BOOLEAN,
    },
    required=("kind", "text"),
    writes=True,
)
def record(session: Session, snapshot: Snapshot, **arguments: Any) -> ToolResult:
    """Record one thing, in the way that its `kind` says."""
    from contextos_vault.frontends.mcp import recording

    request = recording.RecordRequest(**arguments)
    if request.kind == "forget":
        return recording.preview_or_hide(session, snapshot, request)
    written = recording.record(session.writer, request)
    used = ("kind", "text", "stated", *recording.OPTIONAL_ARGUMENTS.get(request.kind, ()))
    return session.receipt(snapshot, written, unused_remark(request.kind, arguments, used))


@tool(
    "Write",
    "Make a note, or append to it or a section. To replace: exact old text, read's version.",
    {"path": TEXT, "text": TEXT, "section": TEXT, "old": TEXT, "version": TEXT},
    required=("path", "text"),
    writes=True,
)
def write(
    session: Session,
    snapshot: Snapshot,
    path: str,
    text: str,
    section: str = "",
    old: str | None = None,
    version: str = "",
) -> ToolResult:
    """Add text to a note or replace `old` in it, and report the findings that this causes."""
    from contextos_vault.editing.notes import add_text, replace_text, version_of
    from contextos_vault.frontends.mcp.permissions import target_of_write

    def plan(draft: Draft) -> str:
        target, address = target_of_write(draft.snapshot, path, section)
        if old is None:
            return add_text(draft, target, text, address)
        if not draft.snapshot.exists(target):
            raise InputError("no-such-path", f"There is no {target}. Leave out `old` to make it.")
        require_argument(version, "version", "Replacing text")
        return replace_text(draft, target, address, old, text, version)

    def new_version(draft: Draft) -> str:
        note = draft.open(target_of_write(draft.original, path, section)[0])
        remark = f"Its version is now {version_of(note)}."
        if version and old is None:
            remark += " Nothing was replaced, since `old` was not given."
        return remark

    # Load the note before it changes, so that the receipt can leave out its old findings.
    snapshot.note(target_of_write(snapshot, path, section)[0])
    written = session.writer.edit(f"write {path}", plan, additive=old is None, remark=new_version)
    return session.receipt(snapshot, written, with_findings=True)


@tool(
    "Arrange",
    "Act on the note, folder, project or domain at name. Links follow. date: meeting day or "
    "project target. items: fact keys, questions, decisions to split off, one a line.",
    {
        "action": choice(
            *("move", "archive", "ship-project"),
            *("new-domain", "new-project", "new-person", "new-meeting"),
            *("rename-domain", "merge-domain", "split-domain"),
        ),
        "name": TEXT,
        "to": TEXT,
        "domain": TEXT,
        "date": DATE,
        "items": TEXT,
    },
    required=("action", "name"),
    writes=True,
)
def arrange(
    session: Session,
    snapshot: Snapshot,
    action: str,
    name: str,
    to: str = "",
    domain: str = "",
    date: str | None = None,
    items: str = "",
) -> ToolResult:
    """Move, archive, ship, create, rename, merge or split the thing called `name`."""
    from contextos_vault.editing.service import Edits
    from contextos_vault.frontends.mcp.permissions import path_to_move

    summary = f"{action} {name}"
    edits = Edits(
        lambda _, plan: session.writer.edit(summary, plan, additive=False, may_touch_private=True)
    )
    used: tuple[str, ...] = ()
    match action:
        case "move":
            source = path_to_move(snapshot, name)
            require_argument(to, "to", "A move")
            written = edits.move(source, path_to_move(snapshot, to))
            used = ("to",)
        case "archive":
            written = edits.archive(path_to_move(snapshot, name))
        case "ship-project":
            written = edits.ship(name)
        case "new-domain":
            written = edits.new_domain(name)
        case "new-project":
            written = edits.new_project(name, [domain] if domain else [], date)
            used = ("domain", "date")
        case "new-person":
            written = edits.new_person(name)
        case "new-meeting":
            written = edits.new_meeting(name, date, domain)
            used = ("domain", "date")
        case "rename-domain":
            require_argument(to, "to", "Renaming a domain")
            written = edits.rename_domain(name, to)
            used = ("to",)
        case "merge-domain":
            require_argument(to, "to", "Merging a domain")
            written = edits.merge_domain(name, to)
            used = ("to",)
        case "split-domain":
            require_argument(to, "to", "Splitting a domain")
            written = edits.split_domain(name, to, items.splitlines())
            used = ("to", "items")
    optional = {"to": to, "domain": domain, "date": date, "items": items}
    return session.receipt(snapshot, written, unused_remark(action, optional, used))


TOOLS = (record, write, arrange)
