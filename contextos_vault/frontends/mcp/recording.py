"""What an assistant's `record` does with a filing operation, or with a wish to forget."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.given_text import as_phrase
from contextos_vault.markdown.text import clipped, counted
from contextos_vault.rituals.filing import forget
from contextos_vault.rituals.filing.filer import Filer
from contextos_vault.rituals.filing.operation import Operation, Origin
from contextos_vault.vault.forgotten import ForgottenFingerprint
from contextos_vault.vault.snapshot import Snapshot

# These claim nothing to be true, so they need no confirming.
_NO_CLAIMS = ("question", "promise")
_MAX_PLACES = 20


def file_from_chat(draft: Draft, operation: Operation, source: str, *, stated: bool) -> str:
    snapshot = draft.snapshot
    is_sure = (stated or operation.op in _NO_CLAIMS) and not operation.is_guess
    cited = as_phrase(snapshot, source) if source.strip() else f"a conversation on {snapshot.today}"
    filer = Filer(draft)
    filer.apply(operation, Origin(cited, snapshot.today, "" if is_sure else "not stated"))
    (change,) = filer.finish()
    said = change.line.removeprefix("- ")
    if is_sure or not change.id:
        return said
    return f"{said}\nIf the owner said so themselves, undo this and send it with stated=true."


def forgetting_preview(snapshot: Snapshot, fingerprint: ForgottenFingerprint) -> str:
    """Return the places of a text for the owner to see. Private notes are not even counted."""
    places = [place for place in forget.places_of(snapshot, [fingerprint]) if place.text]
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


def hide_for_now(draft: Draft, fingerprint: ForgottenFingerprint) -> str:
    forget.hide(draft, fingerprint, confirmed=False)
    return (
        "Hidden: it is no longer served or filed. It is still in the files, and can be brought "
        "back, until the owner confirms it in the dashboard or with `vault forget`."
    )
