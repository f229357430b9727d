"""Carry out each kind of the `record` tool."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from contextos_vault.editing.create import require_set_up
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import check_given_text, escape_phrase
from contextos_vault.editing.pages import refreshing_pages
from contextos_vault.editing.resume import NEXT, write_resume
from contextos_vault.editing.service import Edits
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.errors import InputError, RefusedError, nearest
from contextos_vault.frontends.mcp.session import Session
from contextos_vault.frontends.mcp.tool import ToolResult, require_argument
from contextos_vault.frontends.mcp.wording import for_tools
from contextos_vault.frontends.mcp.writer import GuardedWriter
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import clipped, counted, words
from contextos_vault.rituals.filing import forget
from contextos_vault.rituals.filing.changes import take_back
from contextos_vault.rituals.filing.filer import Filer
from contextos_vault.rituals.filing.operation import Operation, OperationOrigin
from contextos_vault.vault.access import require_public
from contextos_vault.vault.content.domains import domain_named, domains, projects
from contextos_vault.vault.content.statements import StatementKind, find_matches, statements_of
from contextos_vault.vault.facts import key_name
from contextos_vault.vault.forgotten import ForgottenFingerprint, has_forgotten
from contextos_vault.vault.snapshot import Snapshot

# The arguments that each kind uses beside `text` and `stated`.
OPTIONAL_ARGUMENTS = {
    "log": ("domain", "source"),
    "fact": ("domain", "key", "source"),
    "task": ("domain", "due", "source"),
    "decision": ("domain", "old", "source"),
    "correct": ("domain", "old", "source"),
    "resolve": ("domain", "old", "source"),
    "question": ("domain", "source"),
    "promise": ("domain", "who", "due", "old", "source"),
    "name": ("key", "source"),
}

# Repeating one of these would write it twice. The other kinds fail, or find it done.
_ADDITIVE_KINDS = ("log", "task", "task-done", "capture", "decision", "correct", "promise")
_MAY_NAME_A_PROJECT = ("decision", "correct", "resolve")
# These claim nothing to be true, so they need no confirming.
_NO_CLAIMS = ("question", "promise")
_MAX_PLACES = 20
# The kinds of line that `old` can name.
_STATEMENT_KINDS = {
    "correct": tuple(StatementKind),
    "decision": (StatementKind.DECISION,),
    "resolve": (StatementKind.QUESTION,),
}


@dataclass(frozen=True)
class RecordRequest:
    """Holds the arguments of one `record` call."""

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
    def text_with_source(self) -> str:
        return f"{self.text} (source: {self.source})" if self.source else self.text


def record(writer: GuardedWriter, request: RecordRequest) -> WriteResult[str]:
    """Write what a request asks for. The kind "forget" goes to `preview_or_hide` instead."""

    def write(plan: Callable[[Draft], str]) -> WriteResult[str]:
        def checked_plan(draft: Draft) -> str:
            _require_recordable(draft.snapshot, request)
            return plan(draft)

        summary = f"{request.kind} {request.domain}".strip()
        return writer.edit(summary, checked_plan, additive=request.kind in _ADDITIVE_KINDS)

    edits = Edits(lambda _, plan: write(plan))
    ids = request.text.replace(",", " ").split()
    if request.kind in ("confirm", "reject", "take-back") and not ids:
        raise InputError(
            "bad-option", f"{request.kind} needs an id in `text`. Nothing was written."
        )
    match request.kind:
        case "log":
            require_argument(request.domain, "domain", "A log entry")
            return edits.log(request.domain, request.text_with_source)
        case "task":
            return edits.add_task(request.text_with_source, request.due, request.domain)
        case "task-done":
            return edits.finish_task(request.text)
        case "capture":
            return edits.capture(request.text)
        case "confirm" | "reject":
            return edits.confirm(ids, accept=request.kind == "confirm")
        case "take-back":
            return write(refreshing_pages(lambda draft: take_back(draft, ids)))
        case "next-step":
            return write(lambda draft: _set_next_step(draft, request.text))
        case _:  # every other kind is the filing operation of that name
            return write(refreshing_pages(lambda draft: _apply_filing_operation(draft, request)))


def preview_or_hide(session: Session, snapshot: Snapshot, request: RecordRequest) -> ToolResult:
    """Hide a text if the owner said so after its preview in this conversation, else preview it."""
    fingerprint = forget.fingerprint_for(request.text)
    if not request.stated or fingerprint not in session.previewed:
        session.previewed.add(fingerprint)
        return ToolResult(_forgetting_preview(snapshot, fingerprint))
    written = session.writer.edit("forget", lambda draft: _hide(draft, fingerprint), additive=False)
    return session.receipt(snapshot, written)


def _require_recordable(snapshot: Snapshot, request: RecordRequest) -> None:
    """Raise if a request names a private domain, or holds text that was forgotten."""
    if request.domain and request.kind not in _MAY_NAME_A_PROJECT:
        require_public(snapshot, domain_named(snapshot, request.domain).context)
    if has_forgotten(f"{request.key} {request.text}", snapshot.settings.never_store):
        raise RefusedError(
            "forgotten", "It holds text that the owner asked to forget. Nothing was written."
        )


def _set_next_step(draft: Draft, text: str) -> str:
    require_set_up(draft)
    write_resume(draft, {NEXT: check_given_text(text, "text")})
    return "The next conversation will start with that."


def _apply_filing_operation(draft: Draft, request: RecordRequest) -> str:
    """File a fact, a decision or the like. A claim that was not stated is marked `[confirm]`."""
    snapshot = draft.snapshot
    text = "" if request.text.strip() == "-" else request.text
    operation = Operation.from_answer(asdict(request) | {"op": request.kind, "text": text})
    is_sure = (request.stated or operation.op in _NO_CLAIMS) and not operation.is_guess
    if request.source.strip():
        source = escape_phrase(snapshot, request.source)
    else:
        source = f"a conversation on {snapshot.today}"
    _require_old_in_domain(snapshot, request)
    filer = Filer(draft)
    filer.apply(operation, OperationOrigin(source, snapshot.today, "" if is_sure else "not stated"))
    (change,) = filer.finish()
    message = change.line.removeprefix("- ")
    if remark := _addition_remark(snapshot, request):
        message += f"\n{remark}"
    if is_sure or not change.id:
        return message
    return f"{message}\nIf the owner said so themselves, undo this and send it with stated=true."


def _require_old_in_domain(snapshot: Snapshot, request: RecordRequest) -> None:
    """Raise if `old` names a line of another domain than the given one, as filing would allow."""
    kinds = _STATEMENT_KINDS.get(request.kind)
    if not (kinds and request.old and request.domain):
        return
    holders = []
    for domain in domains(snapshot):
        statements = [s for s in statements_of(snapshot, domain) if s.kind in kinds]
        if find_matches(request.old, statements, lambda statement: statement.text):
            holders.append(domain.name)
    if not holders:
        return  # filing says so
    is_project = words(request.domain) in (words(project.name) for project in projects(snapshot))
    if not is_project and domain_named(snapshot, request.domain).name not in holders:
        raise InputError(
            "unknown-statement",
            f'"{request.old[:80]}" is not in {request.domain}, but in {" and ".join(holders)}. '
            "Nothing was written. Give that `domain` if you mean that line.",
        )


def _addition_remark(before: Snapshot, request: RecordRequest) -> str:
    """Return a sentence if a request that may have been meant to replace something only added."""
    if request.kind == "correct" and not request.old:
        return "It was added, and replaces nothing, since `old` was not given."
    if request.kind != "fact":
        return ""
    keys = [s.key for s in statements_of(before, domain_named(before, request.domain)) if s.key]
    if key_name(request.key) in map(key_name, keys):
        return ""
    containing = (key for key in keys if f" {words(request.key)} " in f" {words(key)} ")
    similar = nearest(request.key, keys) or next(containing, None)
    return f'That key is new, and "{similar}" stays as it was.' if similar else "That key is new."


def _forgetting_preview(snapshot: Snapshot, fingerprint: ForgottenFingerprint) -> str:
    """Return the lines that hold a text, for the owner to see. Private ones are not counted."""
    places = [place for place in forget.find_lines(snapshot, [fingerprint]) if place.text]
    if not places:
        return "No note has those words. Use `search` to find how they are written."
    lines = [f"{p.path}:{p.line}: {clipped(p.text, 200)}" for p in places[:_MAX_PLACES]]
    return "\n".join(
        [
            f"Nothing is forgotten yet. It stands on {counted(len(places), 'line')}:",
            *lines,
            "Show the owner these. If they agree, send the same text with stated=true. The same "
            "thing in other words needs a call of its own.",
        ]
    )


def _hide(draft: Draft, fingerprint: ForgottenFingerprint) -> str:
    """Hide a text from readers. Only the owner can remove it from the files."""
    is_in_a_note = any(place.text for place in forget.find_lines(draft.snapshot, [fingerprint]))
    forget.hide(draft, fingerprint, confirmed=False)
    if not is_in_a_note:
        return "No note that you can read has those words, but they will be hidden if one does."
    return for_tools(
        Message(
            "Hidden: it is no longer served or filed. It is still in the files, and can be brought "
            "back, until the owner confirms it. ",
            Hint.FORGET,
            ".",
        )
    )
