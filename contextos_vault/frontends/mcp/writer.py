"""An assistant's writes: within its limits, once however often they are sent, and undoable."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.resume import (
    DOMAINS,
    INTENT,
    NEXT,
    RESULT,
    resume_fields,
    write_resume,
)
from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.errors import RefusedError, VaultError
from contextos_vault.frontends.mcp.permissions import require_allowed
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import split_lines
from contextos_vault.rituals.result import RunResult
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.encoding import decode
from contextos_vault.storage.journal import ChangeRecord
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.snapshot import Snapshot

T = TypeVar("T")

# Longer than any client waits before it gives up on a call and sends it again.
_RETRY_WINDOW = timedelta(minutes=10)
_MAX_IN_PLAY = 3
_QUESTIONS = "answer the questions of"


class RepeatedError(Exception):
    """The very same call has been written already."""

    def __init__(self, record: ChangeRecord) -> None:
        super().__init__(f"That was written already, as change {record.number}, and not again.")


class GuardedWriter:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.call = ""  # a digest of the call being served
        self.intent = ""  # what this conversation last asked about
        self.in_play: list[str] = []

    def serve(self, tool: str, arguments: Mapping[str, Any]) -> None:
        self.call = digest(json.dumps([tool, arguments], sort_keys=True), 16)

    def edit(
        self,
        summary: str,
        plan: Callable[[Draft], str],
        *,
        additive: bool,
        moves: bool = False,
        remark: Callable[[Draft], str] | None = None,
    ) -> WriteResult[str]:
        """Apply an edit. The text of `remark` follows its result, but not into the resume note.

        A retry is recognised from the history, which every copy of the server shares.
        """

        def once(draft: Draft) -> str:
            earlier = self._workspace.store.journal.made_by(self.call, _RETRY_WINDOW)
            earlier = earlier if earlier and self._still_stands(draft, earlier) else None
            if earlier and additive:
                raise RepeatedError(earlier)
            try:
                said = plan(draft)
            except VaultError:
                if earlier:
                    raise RepeatedError(earlier) from None
                raise
            require_allowed(draft, may_touch_private=moves)
            draft.check()
            reply = f"{said} {remark(draft)}" if remark else said
            self._keep_resume(draft, said, None)
            return reply

        return self._workspace.write(summary, once, call=self.call)

    def ritual(
        self, summary: str, plan: Callable[[Draft], T], *, always_undoable: bool = False
    ) -> WriteResult[T]:
        def guarded(draft: Draft) -> T:
            result = plan(draft)
            require_allowed(draft, may_touch_private=True)
            if isinstance(result, RunResult):
                step = f"{_QUESTIONS} {result.run}" if result.pending else ""
                self._keep_resume(draft, f"Ran {result.ritual}.", step)
                # Skipping the last question changes no note, yet it ends that next step.
                if not step and resume_fields(draft.snapshot).get(NEXT, "").endswith(
                    f"{_QUESTIONS} {result.run}"
                ):
                    write_resume(draft, {NEXT: ""})
            return result

        return self._workspace.write(
            summary, guarded, always_undoable=always_undoable, call=self.call
        )

    def undo(self, number: int) -> str:
        def allow(snapshot: Snapshot, latest: ChangeRecord) -> None:
            if not latest.call:
                why = "The latest change was not made here. The owner can undo it in a terminal."
                raise RefusedError("not-undoable", why)
            if latest.number != number:
                why = f"Only the latest change can be undone: {latest.number}, {latest.summary}."
                raise RefusedError("not-undoable", why)
            for file in self._workspace.store.journal.files_of(latest):
                if not snapshot.is_private(file.path):
                    continue
                was = Note(file.path, decode(file.before).text) if file.before else None
                if not (was and (snapshot.under_private_path(file.path) or is_marked_private(was))):
                    why = "That would change what is private. The owner can undo it in a terminal."
                    raise RefusedError("private", why)

        if any(record.undoes == number for record, _ in self._workspace.history()):
            return f"Change {number} has been undone already."
        return f"Undid change {number}: {self._workspace.undo(allow).result.summary}."

    def _still_stands(self, draft: Draft, record: ChangeRecord) -> bool:
        """Once what a call wrote is gone or changed, the same call is a new wish."""
        snapshot = draft.snapshot
        for file in self._workspace.store.journal.files_of(record):
            if file.path.startswith(BOOKKEEPING) or file.path == snapshot.layout.resume:
                continue
            if snapshot.exists(file.path) != (file.after is not None):
                return False
            if file.after is not None and not snapshot.why_unreadable(file.path):
                before, after = (
                    Counter(split_lines(decode(data or b"").text))
                    for data in (file.before, file.after)
                )
                now = Counter(draft.open(file.path).lines)
                if any(now[line] < after[line] for line in after - before if line.strip()):
                    return False
        return True

    def _keep_resume(self, draft: Draft, result: str, step: str | None) -> None:
        """Only along with a change to the notes, and not over what the change itself put there."""
        snapshot = draft.snapshot
        paths = [p for p in (*snapshot.edited, *snapshot.origins) if not p.startswith(BOOKKEEPING)]
        if not paths or snapshot.spelled(snapshot.layout.resume) in paths:
            return
        touched = [d.name for d in domains(snapshot) if {d.context, d.log} & {*paths}]
        self.in_play = list(dict.fromkeys([*touched, *self.in_play]))[:_MAX_IN_PLAY]
        news = {INTENT: self.intent, DOMAINS: ", ".join(self.in_play), RESULT: result}
        news = {name: value for name, value in news.items() if value}
        # A next step that somebody chose outranks a ritual's questions.
        if step is not None and resume_fields(snapshot).get(NEXT, _QUESTIONS).startswith(
            _QUESTIONS
        ):
            news[NEXT] = step
        write_resume(draft, news)
