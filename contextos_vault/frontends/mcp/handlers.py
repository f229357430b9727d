"""Run tool calls against a vault, and filter each reply before it leaves the server."""

import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from contextos_vault.config import RepoLink
from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError, VaultError
from contextos_vault.frontends.mcp.permissions import without_private_names
from contextos_vault.frontends.mcp.reading import MORE_FINDINGS, new_findings
from contextos_vault.frontends.mcp.session import Session
from contextos_vault.frontends.mcp.session_start import session_start_text
from contextos_vault.frontends.mcp.setup_offer import IF_NO_SETUP_TOOL, setup_offer
from contextos_vault.frontends.mcp.tool import Schema, Tool, ToolResult
from contextos_vault.frontends.mcp.tools.code import code_run
from contextos_vault.frontends.mcp.tools.read import context
from contextos_vault.frontends.mcp.tools.registry import TOOLS_BY_NAME
from contextos_vault.frontends.mcp.tools.setup import setup
from contextos_vault.frontends.mcp.usage import START, Usage, read_usage, record_usage
from contextos_vault.frontends.mcp.wording import for_tools
from contextos_vault.frontends.mcp.writer import RepeatedCallError
from contextos_vault.markdown.text import clipped
from contextos_vault.rituals.service import WRITE_FAILURES
from contextos_vault.setup.folder_state import needs_setup
from contextos_vault.vault.content.domains import public_domains
from contextos_vault.vault.content.private_entries import lost_private_alarm
from contextos_vault.vault.content.ritual_specs import Spec, all_specs
from contextos_vault.vault.live import LiveVault
from contextos_vault.vault.schemas import answer_problems, with_decoded_strings
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens, fit_lines, note_tokens

_MAX_ARGUMENT = 1000  # characters
_LONG_ARGUMENTS = ("text", "old", "input", "answer", "query", "task", "edits")  # limited elsewhere
_SEARCHING_TOOLS = ("context", "search")
_MAX_ERROR = 3000  # characters
_HOOK_TOKENS = 1000
_SECONDS_TO_SEND = 0.02  # counting waits this long, or it would compete with sending the reply


class ToolHandlers:
    """Serves one conversation's tools, prompts and resources.

    Each call sees the notes as they are at that moment. Several threads may call it at once.
    """

    def __init__(
        self, root: Path, today: date | None, *, read_only: bool = False, lasting: bool = False
    ) -> None:
        """Open the vault. Pass `lasting` in a long-running server, and call `close` at its end.

        It then follows file events in place of listing the vault for each read, and counts the
        tokens of a reply on another thread.
        """
        self._workspace = Workspace(root, today, confined=True)
        self._session = Session(self._workspace, read_only=read_only)
        self._usage_folder = self._workspace.store.journal.folder
        self._editing_threads: set[int] = set()
        self._taking_notices = threading.Lock()
        self._live = LiveVault(root, today) if lasting else None
        # Without this thread, a warm `search` takes 25% longer and `context` 13%.
        self._counting_thread = ThreadPoolExecutor(1) if lasting else None

    def call(self, tool: str, arguments: Mapping[str, Any], schema: Schema) -> str:
        """Check the arguments against `schema`, run the tool, and return its filtered reply.

        A `VaultError` from the tool is filtered too, and its hints are worded as tools.
        """
        definition = TOOLS_BY_NAME[tool]
        arguments = {name: value for name, value in arguments.items() if value is not None}
        arguments = with_decoded_strings(schema, arguments)
        if definition is not setup and not self._workspace.root.is_dir():
            self._workspace.snapshot()  # it says so if the folder has gone since the start
            offer = setup_offer(self._session.read_only)
            raise InputError("no-vault", f"{self._workspace.root} does not exist. {offer}")
        if not definition.writes:
            return self._run(definition, self._snapshot(), arguments, schema)
        if definition is not code_run:
            self._editing_threads.add(threading.get_ident())
        try:
            return self._run(definition, self._workspace.snapshot(), arguments, schema)
        finally:
            self._editing_threads.discard(threading.get_ident())
            if self._live:
                self._live.invalidate()  # the events of this write may arrive after the next call

    def orientation(self, *, server_is_read_only: bool = False) -> str:
        """Return the text that starts a conversation, as `context` with no arguments does.

        A hook only reads, but the server beside it may still set the folder up.
        """
        snapshot, with_rituals = self._snapshot(), not self._session.read_only
        text = session_start_text(
            snapshot, None, with_rituals=with_rituals, read_only=server_is_read_only
        )
        if needs_setup(snapshot) and not server_is_read_only:
            text += f"\n{IF_NO_SETUP_TOOL}"
        return self._deliver(snapshot, "map", ToolResult(text))

    def context_of(self, domain: str) -> str:
        """Return a domain's context, as `context` with only that domain does."""
        snapshot = self._snapshot()
        result = context.handler(self._session, snapshot, domain=domain)
        return self._deliver(snapshot, "context", result)

    def domains(self) -> list[str]:
        """Return the names of the domains that are offered as resources."""
        return [domain.name for domain in public_domains(self._snapshot())]

    def repositories(self) -> list[RepoLink]:
        """Return the repositories that the user's config links to this vault."""
        from contextos_vault.code.repo import linked_repos

        return linked_repos(self._snapshot())

    def rituals(self) -> list[Spec]:
        """Return the rituals that can run, which are offered as prompts."""
        return [spec for spec in all_specs(self._snapshot()).values() if isinstance(spec, Spec)]

    def faults_after_edit(self, file: Path) -> str:
        """Return the errors and warnings of a note that was edited directly, one on each line.

        The text is empty for a file that is no public note of this vault.
        """
        root = self._workspace.root
        if not file.resolve().is_relative_to(root):
            return ""
        snapshot = self._workspace.snapshot()
        path = snapshot.spelled(file.resolve().relative_to(root).as_posix())
        return fit_lines(new_findings(snapshot, path), _HOOK_TOKENS, MORE_FINDINGS)

    def note_start(self, fixed_text: str) -> None:
        """Record that a server has started, with the tokens of its tool list and instructions."""
        today = self._workspace.today or date.today()
        record_usage(self._usage_folder, today, START, count_tokens(fixed_text))

    def usage(self, days: int, fixed_text: str) -> Usage:
        """Return the tokens that were served in the last `days` days."""
        today = self._workspace.snapshot().today
        return read_usage(self._usage_folder, today, days, count_tokens(fixed_text))

    def close(self) -> None:
        """Finish counting, and stop following file events."""
        if self._counting_thread:
            self._counting_thread.shutdown()
        if self._live:
            self._live.close()

    def _run(
        self, tool: Tool, snapshot: Snapshot, arguments: dict[str, Any], schema: Schema
    ) -> str:
        offer = ""
        if tool.writes and tool is not setup and needs_setup(snapshot):
            offer = setup_offer(read_only=False)
        try:
            _require_valid(arguments, schema)
            self._session.writer.begin_call(tool.name, arguments)
            result = tool.handler(self._session, snapshot, **arguments)
        except RepeatedCallError as repeat:
            result = ToolResult(str(repeat))
        except VaultError as error:
            raise _filtered_error(snapshot, error, offer) from None
        if offer:
            result = replace(result, text=f"{result.text}\n{offer}")
        if tool.name in _SEARCHING_TOOLS and (exposed := lost_private_alarm(snapshot)):
            warning = f"Before you use any of this, tell the owner: {for_tools(exposed)}"
            result = replace(result, text=f"{warning}\n{for_tools(result.text)}")
        return self._deliver(snapshot, tool.name, result)

    def _take_notices(self) -> list[str]:
        """Return the pending notices, unless they may be about another thread's edit."""
        pending = self._workspace.store.notices
        with self._taking_notices:
            count = len(pending)  # first, since an edit may begin and add one at any moment
            if self._editing_threads and threading.get_ident() not in self._editing_threads:
                return []
            return [pending.pop(0) for _ in range(count)]

    def _snapshot(self) -> Snapshot:
        """Return the vault as it is now, going by file events where those are followed."""
        if not self._live:
            return self._workspace.snapshot()
        self._workspace.store.recover()
        return self._workspace.require_valid_rules(self._live.snapshot())

    def _deliver(self, snapshot: Snapshot, tool: str, result: ToolResult) -> str:
        """Return the text to send, with pending notices, and count its tokens.

        This is the last filter: it masks secrets and, in a text that quotes no note, the paths of
        private notes. It cannot recognise private content, so handlers read only public notes.
        """
        text = "\n".join(map(for_tools, [*self._take_notices(), result.text]))
        if result.is_verbatim:
            text = redacted(text, snapshot.settings.secret_patterns)
        else:
            text = snapshot.redact(text)
            if not result.paths:
                text = without_private_names(snapshot, text)
        self._count(snapshot, tool, text, result.paths)
        return text

    def _count(self, snapshot: Snapshot, tool: str, text: str, paths: Sequence[str]) -> None:
        """Record the tokens of a reply, beside those of the whole notes that it quotes."""
        notes = [note for path in set(paths) if (note := snapshot.note(path))]

        def count(not_before: float = 0.0) -> None:
            time.sleep(max(not_before - time.monotonic(), 0))
            whole = sum(map(note_tokens, notes)) or None
            record_usage(self._usage_folder, snapshot.today, tool, count_tokens(text), whole)

        if self._counting_thread:
            self._counting_thread.submit(count, time.monotonic() + _SECONDS_TO_SEND)
        else:
            count()


def _require_valid(arguments: dict[str, Any], schema: Schema) -> None:
    """Raise if an argument is too long, or if the arguments do not fit the schema."""
    too_long = [
        f"`{name}` may have {_MAX_ARGUMENT:,} characters."
        for name, value in arguments.items()
        if name not in _LONG_ARGUMENTS and len(str(value)) > _MAX_ARGUMENT
    ]
    problems = too_long or answer_problems(schema, arguments)
    if problems:
        raise InputError("bad-option", " ".join(problems[:5]))


def _filtered_error(snapshot: Snapshot, error: VaultError, offer: str) -> VaultError:
    """Return the error with its hints worded as tools, and with no secret or private path."""
    message = without_private_names(snapshot, snapshot.redact(for_tools(error.with_hints)))
    if error.code not in WRITE_FAILURES:  # those hand back the text that could not be written
        message = clipped(message, _MAX_ERROR)
    return VaultError(error.code, f"{message}\n{offer}" if offer else message)
