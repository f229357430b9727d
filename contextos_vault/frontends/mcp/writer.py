"""Make an assistant's writes: within its permissions, once however often they are sent."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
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
from contextos_vault.frontends.mcp.permissions import (
    require_allowed,
    require_only_additions,
    require_privacy_kept,
)
from contextos_vault.frontends.mcp.wording import already_written
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import split_lines
from contextos_vault.rituals.result import RunResult
from contextos_vault.setup.folder_state import needs_setup
from contextos_vault.storage.cancellation import begin_writing, raise_if_cancelled
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.encoding import decode
from contextos_vault.storage.journal import ChangeRecord, not_undone
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.snapshot import Snapshot

T = TypeVar("T")

# Longer than any client waits before it gives up on a call and sends it again.
_RETRY_WINDOW = timedelta(minutes=10)
_MAX_RECENT_DOMAINS = 3
_SET_UP = "set up"  # the summary of that change in the history
_ANSWER_QUESTIONS = "answer the questions of"  # opens the next step that a waiting run sets


class RepeatedCallError(Exception):
    """Signals that the very same call has been written already. Its message is the reply."""

    def __init__(self, record: ChangeRecord, advice: str = "") -> None:
        super().__init__(f"{already_written(record.number)} {advice}".rstrip())


class GuardedWriter:
    """Checks and commits an assistant's changes, and keeps the resume note up to date with them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._call = threading.local()  # each call is served on a thread of its own
        self._last_query = ""
        self._recent_domains: list[str] = []

    @property
    def call_id(self) -> str:
        """Return a digest of the call being served, which is stored with its change."""
        return getattr(self._call, "id", "")

    def begin_call(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Set the call to which the next writes belong."""
        self._call.id = digest(json.dumps([tool, arguments], sort_keys=True), 16)

    def remember_topic(self, query: str, domain_names: Sequence[str]) -> None:
        """Keep what the conversation asked about, for the next write to put in the resume note."""
        self._last_query = query or self._last_query
        self._recent_domains = list(domain_names) or self._recent_domains

    def edit(
        self,
        summary: str,
        plan: Callable[[Draft], str],
        *,
        additive: bool,
        may_touch_private: bool = False,
        remark: Callable[[Draft], str] | None = None,
    ) -> WriteResult[str]:
        """Apply an edit, or raise `RepeatedCallError` if the call is a retry of one that stands.

        An `additive` edit would write twice, so its retry is refused at once. Any other is planned
        again, and counts as a retry only if that fails. The text of `remark` follows the edit's
        message, but is kept out of the resume note.
        """

        def guarded_plan(draft: Draft) -> str:
            raise_if_cancelled()  # it may have waited long for the lock
            earlier = self._earlier_write(draft)
            if earlier and additive:
                raise RepeatedCallError(earlier)
            try:
                message = plan(draft)
            except VaultError:
                if earlier:
                    raise RepeatedCallError(earlier) from None
                raise
            require_allowed(draft, may_touch_private=may_touch_private)
            draft.check()
            reply = f"{message} {remark(draft)}" if remark else message
            self._update_resume(draft, message, None)
            begin_writing()
            return reply

        return self._workspace.write(summary, guarded_plan, call=self.call_id)

    def write_ritual(
        self, summary: str, plan: Callable[[Draft], T], *, always_undoable: bool = False
    ) -> WriteResult[T]:
        """Apply a ritual's changes. `RitualService` calls this in place of `Workspace.write`."""

        def guarded_plan(draft: Draft) -> T:
            raise_if_cancelled()
            result = plan(draft)
            require_allowed(draft, may_touch_private=True)
            if isinstance(result, RunResult):
                self._update_resume_for_run(draft, result)
            begin_writing()
            return result

        return self._workspace.write(
            summary, guarded_plan, always_undoable=always_undoable, call=self.call_id
        )

    def set_up(self, plan: Callable[[Draft], T], *, is_bundled_text: bool) -> WriteResult[T]:
        """Apply a set-up, which alone may create protected files. It still changes none."""

        def guarded_plan(draft: Draft) -> T:
            raise_if_cancelled()
            standing = not_undone(self._workspace.store.journal.done())
            earlier = next((record for record in standing if record.summary == _SET_UP), None)
            if earlier and earlier.call == self.call_id and not needs_setup(draft.snapshot):
                raise RepeatedCallError(earlier, "For the briefing, run the ritual morning.")
            result = plan(draft)
            require_only_additions(draft)
            begin_writing()
            return result

        return self._workspace.write(
            _SET_UP, guarded_plan, by_owner=is_bundled_text, call=self.call_id
        )

    def undo(self, number: int) -> str:
        """Undo change `number`, which must be the latest and an assistant's. Return the reply."""

        def require_undoable(snapshot: Snapshot, latest: ChangeRecord) -> None:
            if not latest.call:
                why = "The latest change was not made here. The owner can undo it in the dashboard."
                raise RefusedError("not-undoable", why)
            if latest.number != number:
                why = f"Only the latest change can be undone: {latest.number}, {latest.summary}."
                raise RefusedError("not-undoable", why)
            for file in self._workspace.store.journal.files_of(latest):
                require_privacy_kept(snapshot, file)
            begin_writing()

        if any(record.undoes == number for record, _ in self._workspace.history()):
            return f"Change {number} has been undone already."
        return f"Undid change {number}: {self._workspace.undo(require_undoable).result.summary}."

    def _earlier_write(self, draft: Draft) -> ChangeRecord | None:
        """Return the recent change that this same call made, if what it wrote is still there.

        Once that is gone or changed, the same call is no retry. The history is the source, since
        every copy of the server shares it.
        """
        journal, snapshot = self._workspace.store.journal, draft.snapshot
        record = journal.made_by(self.call_id, _RETRY_WINDOW)
        if record is None:
            return None
        for file in journal.files_of(record):
            if file.path.startswith(BOOKKEEPING) or file.path == snapshot.layout.resume:
                continue
            if snapshot.exists(file.path) != (file.after is not None):
                return None
            if file.after is None or snapshot.why_unreadable(file.path):
                continue
            before, after = _line_counts(file.before or b""), _line_counts(file.after)
            now = Counter(draft.open(file.path).lines)
            if any(now[line] < after[line] for line in after - before if line.strip()):
                return None
        return record

    def _update_resume_for_run(self, draft: Draft, result: RunResult) -> None:
        """Make a run's questions the next step while they wait, and clear that step afterwards."""
        next_step = f"{_ANSWER_QUESTIONS} {result.run}"
        self._update_resume(draft, f"Ran {result.ritual}.", next_step if result.pending else "")
        # Skipping the last question changes no note, so the line above has not cleared the step.
        if not result.pending and resume_fields(draft.snapshot).get(NEXT, "").endswith(next_step):
            write_resume(draft, {NEXT: ""})

    def _update_resume(self, draft: Draft, result: str, next_step: str | None) -> None:
        """Write the last query, the recent domains and `result` to the resume note.

        Nothing is written if the draft changes no note, or changes the resume note itself.
        """
        snapshot = draft.snapshot
        paths = {p for p in (*snapshot.edited, *snapshot.origins) if not p.startswith(BOOKKEEPING)}
        if not paths or snapshot.spelled(snapshot.layout.resume) in paths:
            return
        touched = [d.name for d in domains(snapshot) if d.context in paths or d.log in paths]
        recent = list(dict.fromkeys([*touched, *self._recent_domains]))
        self._recent_domains = recent[:_MAX_RECENT_DOMAINS]
        fields = {
            INTENT: self._last_query,
            DOMAINS: ", ".join(self._recent_domains),
            RESULT: result,
        }
        fields = {name: value for name, value in fields.items() if value}
        if next_step is not None:
            current_step = resume_fields(snapshot).get(NEXT)
            # A next step that somebody chose outranks a ritual's questions.
            if current_step is None or current_step.startswith(_ANSWER_QUESTIONS):
                fields[NEXT] = next_step
        write_resume(draft, fields)


def _line_counts(data: bytes) -> Counter[str]:
    return Counter(split_lines(decode(data).text))
