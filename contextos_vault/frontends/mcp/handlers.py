"""The desk: one method for each tool, prompt and resource that the server offers."""

import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contextos_vault.config import RepoLink
from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.errors import InputError, VaultError
from contextos_vault.frontends.mcp import edits, reading
from contextos_vault.frontends.mcp.permissions import note_to_write, without_private_names
from contextos_vault.frontends.mcp.reading import ToolResult, faults_in
from contextos_vault.frontends.mcp.recording import forgetting_preview, hide_for_now
from contextos_vault.frontends.mcp.session_start import orientation
from contextos_vault.frontends.mcp.usage import START, Usage, note_use, usage_in
from contextos_vault.frontends.mcp.wording import for_tools, next_question, run_text
from contextos_vault.frontends.mcp.writer import GuardedWriter, RepeatedError
from contextos_vault.markdown.text import clipped
from contextos_vault.rituals.filing.forget import fingerprint_for
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.propagate import open_domains
from contextos_vault.rituals.result import RunResult
from contextos_vault.rituals.service import WRITE_FAILURES, RitualService
from contextos_vault.vault.content.ritual_specs import Spec, all_specs
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.live import LiveVault
from contextos_vault.vault.schemas import answer_problems
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens, fit_lines, note_tokens

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.coding import Coding

# These have limits of their own.
_MAY_BE_LONG = ("text", "old", "input", "answer", "query", "task", "edits")
_READERS = ("context", "search", "read", "validate")
_SECONDS_TO_SEND = 0.02  # counting would hold up the answer meanwhile
_MAX_NAME = 1000
_MAX_ERROR = 3000  # characters, but for an error that hands back what could not be written


class ToolHandlers:
    """Each call sees the notes as they are at that moment."""

    def __init__(
        self, root: Path, today: date | None, *, read_only: bool = False, lasting: bool = False
    ) -> None:
        """A `lasting` desk watches the vault, and keeps its counts after it has answered."""
        self._workspace = Workspace(root, today, confined=True)
        self._live = LiveVault(root, today) if lasting else None
        self._counter = ThreadPoolExecutor(1) if lasting else None
        self._read_only = read_only
        self._previewed: set[str] = set()  # the fingerprints of texts that may be forgotten
        self._scribe = GuardedWriter(self._workspace)
        self._rituals = RitualService(
            self._workspace.snapshot, self._scribe.ritual, Answerer.ASSISTANT, in_conversation=True
        )

    def call(self, tool: str, arguments: Mapping[str, Any], schema: dict[str, Any]) -> str:
        """Raises VaultError, worded for a caller who has these tools."""
        given = {name: value for name, value in arguments.items() if value is not None}
        snapshot = self._for_reading() if tool in _READERS else self._workspace.snapshot()
        if self._live and tool not in _READERS:
            self._live.invalidate()  # the events of its own writes may be slower than the next call
        try:
            long = (
                n for n, v in given.items() if n not in _MAY_BE_LONG and len(str(v)) > _MAX_NAME
            )
            problems = [f"`{name}` may have {_MAX_NAME:,} characters." for name in long]
            if problems := problems or answer_problems(schema, given):
                raise InputError("bad-option", " ".join(problems[:5]))
            self._scribe.serve(tool, given)
            served: ToolResult = getattr(self, f"_{tool}")(snapshot, **given)
        except RepeatedError as repeat:
            served = ToolResult(str(repeat))
        except VaultError as error:
            message = snapshot.redact(for_tools(error.with_hints))
            message = without_private_names(snapshot, message)
            message = message if error.code in WRITE_FAILURES else clipped(message, _MAX_ERROR)
            raise VaultError(error.code, message) from None
        return self._delivered(snapshot, tool, served)

    def orientation(self) -> str:
        snapshot = self._for_reading()
        return self._delivered(snapshot, "map", self._context(snapshot))

    def context_of(self, domain: str) -> str:
        snapshot = self._for_reading()
        return self._delivered(snapshot, "context", self._context(snapshot, domain=domain))

    def domains(self) -> list[str]:
        return [domain.name for domain in open_domains(self._for_reading())]

    def repositories(self) -> list[RepoLink]:
        from contextos_vault.code.repo import links_of

        return links_of(self._for_reading())

    def rituals(self) -> list[Spec]:
        return [s for s in all_specs(self._for_reading()).values() if isinstance(s, Spec)]

    def faults_after_edit(self, file: Path) -> str:
        """What is wrong with a note that was just edited directly. Nothing for any other file."""
        root = self._workspace.root
        if not file.resolve().is_relative_to(root):
            return ""
        snapshot = self._workspace.snapshot()
        faults = faults_in(snapshot, snapshot.spelled(file.resolve().relative_to(root).as_posix()))
        return fit_lines(faults, 1000, "`validate` lists them all.")

    def note_start(self, fixed_text: str) -> None:
        today = self._workspace.today or date.today()
        note_use(self._workspace.store.journal.folder, today, START, count_tokens(fixed_text))

    def usage(self, days: int, fixed_text: str) -> Usage:
        folder, today = self._workspace.store.journal.folder, self._workspace.snapshot().today
        return usage_in(folder, today, days, count_tokens(fixed_text))

    def close(self) -> None:
        if self._live and self._counter:
            self._counter.shutdown()
            self._live.close()

    def _for_reading(self) -> Snapshot:
        if not self._live:
            return self._workspace.snapshot()
        self._workspace.store.recover()
        return self._workspace.usable(self._live.snapshot())

    def _context(
        self, snapshot: Snapshot, query: str = "", domain: str = "", budget: int | None = None
    ) -> ToolResult:
        if not query.strip() and not domain:
            return ToolResult(orientation(snapshot, budget, rituals=not self._read_only))
        served = reading.context_for(snapshot, query, domain, budget)
        self._scribe.intent = query.strip() or self._scribe.intent
        self._scribe.in_play = list(served.domains) or self._scribe.in_play
        return served

    def _search(self, snapshot: Snapshot, query: str, limit: int = 8) -> ToolResult:
        return reading.search_for(snapshot, query, int(limit))

    def _read(
        self,
        snapshot: Snapshot,
        path: str,
        section: str = "",
        from_line: int = 1,
        to_line: int = sys.maxsize,
        budget: int | None = None,
    ) -> ToolResult:
        return reading.read(
            snapshot, path, section, range(int(from_line) - 1, int(to_line)), budget
        )

    def _validate(self, snapshot: Snapshot, path: str = "") -> ToolResult:
        return reading.findings(snapshot, path)

    def _record(self, snapshot: Snapshot, **given: Any) -> ToolResult:
        entry = edits.Entry(**given)
        if entry.kind == "forget":
            return self._forget(snapshot, entry)
        summary = f"{entry.kind} {entry.domain}".strip()
        written = self._scribe.edit(
            summary, lambda d: edits.record(d, entry), additive=entry.kind in edits.ADDITIVE
        )
        return self._receipt(snapshot, written, edits.unused(entry.kind, given))

    def _forget(self, snapshot: Snapshot, entry: edits.Entry) -> ToolResult:
        """Hide a text, but only after this conversation has been given its preview."""
        fingerprint = fingerprint_for(entry.text)
        if not entry.stated or fingerprint not in self._previewed:
            self._previewed.add(fingerprint)
            return ToolResult(forgetting_preview(snapshot, fingerprint))
        plan = partial(hide_for_now, fingerprint=fingerprint)
        return self._receipt(snapshot, self._scribe.edit("forget", plan, additive=False))

    def _write(
        self,
        snapshot: Snapshot,
        path: str,
        text: str,
        section: str = "",
        old: str | None = None,
        version: str = "",
    ) -> ToolResult:
        snapshot.note(note_to_write(snapshot, path))  # read now, to tell old findings from new
        written = self._scribe.edit(
            f"write {path}",
            lambda d: edits.write(d, path, text, section, old, version),
            additive=old is None,
            remark=lambda d: edits.version_remark(d, path),
        )
        return self._receipt(snapshot, written, check=True)

    def _arrange(
        self,
        snapshot: Snapshot,
        action: str,
        name: str,
        to: str = "",
        domain: str = "",
        date: str | None = None,
    ) -> ToolResult:
        written = self._scribe.edit(
            f"{action} {name}",
            lambda d: edits.arrange(d, action, name, to, domain, date),
            additive=False,
            moves=True,
        )
        given = {"to": to, "domain": domain, "date": date}
        return self._receipt(snapshot, written, edits.unused(action, given))

    def _ritual(
        self, snapshot: Snapshot, name: str, input: str = "", date: str | None = None
    ) -> ToolResult:
        written = self._rituals.run(name, input, date)
        return self._progress(snapshot, written, None)

    def _answer(
        self,
        snapshot: Snapshot,
        run: str,
        step: str = "",
        answer: dict[str, Any] | None = None,
        skip: str = "",
    ) -> ToolResult:
        if answer is None and not skip:
            return ToolResult(next_question(self._rituals.status(run, step), step))
        if answer is not None and (skip or not step):
            raise InputError("bad-option", "Give `answer` with its `step`, and without `skip`.")
        written = (
            self._rituals.skip(run, step, skip)
            if answer is None
            else self._rituals.answer(run, step, answer)
        )
        return self._progress(snapshot, written, step)

    def _undo(self, snapshot: Snapshot, change: int) -> ToolResult:
        return ToolResult(self._scribe.undo(int(change)))

    def _code(self, snapshot: Snapshot, **given: Any) -> ToolResult:
        return self._coding(snapshot, given).read(**given)

    def _code_run(self, snapshot: Snapshot, **given: Any) -> ToolResult:
        return self._coding(snapshot, given).run(**given)

    def _code_change(self, snapshot: Snapshot, **given: Any) -> ToolResult:
        return self._coding(snapshot, given).change(**given)

    def _coding(self, snapshot: Snapshot, given: dict[str, Any]) -> "Coding":
        from contextos_vault.frontends.mcp.coding import Coding

        return Coding(self._workspace, snapshot, self._scribe, given.pop("project", ""))

    def _progress(
        self, snapshot: Snapshot, written: WriteResult[RunResult], step: str | None
    ) -> ToolResult:
        result = written.result
        journals = [
            p for p in written.change.paths if snapshot.layout.kind(p) in (Kind.DAILY, Kind.WEEKLY)
        ]
        rest = (
            f"See {' and '.join(journals[-2:])}."
            if journals
            else "`validate` and `read` tell more."
        )
        text = _number(written) + run_text(result, snapshot.settings.token_limit(), rest, step)
        others = (
            []
            if result.pending
            else [run for run in self._rituals.unfinished() if run != result.run]
        )
        return ToolResult(f"{text} Still unfinished: {', '.join(others[:3])}." if others else text)

    def _receipt(
        self,
        snapshot: Snapshot,
        written: WriteResult[str],
        remark: str = "",
        *,
        check: bool = False,
    ) -> ToolResult:
        lines = f"{_number(written)}{written.result} {remark}".rstrip().split("\n")
        if check:
            after = self._workspace.snapshot()
            lines += [
                fault for p in written.change.paths for fault in faults_in(after, p, snapshot)
            ]
        return ToolResult(
            fit_lines(lines, snapshot.settings.token_limit() // 2, "`validate` lists them all.")
        )

    def _delivered(self, snapshot: Snapshot, tool: str, served: ToolResult) -> str:
        notices = self._workspace.store.notices
        settings = snapshot.settings
        never_store = settings.secret_patterns if served.is_verbatim else settings.never_store
        text = redacted("\n".join([*notices, served.text]), never_store)
        text = text if served.paths or served.is_verbatim else without_private_names(snapshot, text)
        notices.clear()
        notes = list(filter(None, map(snapshot.note, set(served.paths))))

        def count(not_before: float = 0.0) -> None:
            time.sleep(max(not_before - time.monotonic(), 0))
            folder, whole = self._workspace.store.journal.folder, sum(map(note_tokens, notes))
            note_use(folder, snapshot.today, tool, count_tokens(text), whole or None)

        if self._counter:
            self._counter.submit(count, time.monotonic() + _SECONDS_TO_SEND)
        else:
            count()
        return text


def _number(written: WriteResult[Any]) -> str:
    return f"Change {written.number}.\n" if written.number else ""
