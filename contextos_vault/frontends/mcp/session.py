"""Define the state that the tool handlers share during one conversation."""

from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.frontends.mcp.dashboard_process import DashboardProcess
from contextos_vault.frontends.mcp.reading import MORE_FINDINGS, new_findings
from contextos_vault.frontends.mcp.tool import ToolResult
from contextos_vault.frontends.mcp.wording import change_heading
from contextos_vault.frontends.mcp.writer import GuardedWriter
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.service import RitualService
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import fit_lines


class Session:
    """Holds what a handler needs beside its snapshot. All writing goes through `writer`."""

    def __init__(self, workspace: Workspace, *, read_only: bool) -> None:
        self.workspace = workspace
        self.read_only = read_only
        self.writer = GuardedWriter(workspace)
        self.rituals = RitualService(
            workspace.snapshot, self.writer.write_ritual, Answerer.ASSISTANT, in_conversation=True
        )
        self.previewed: set[str] = set()  # the fingerprints of texts that may now be forgotten
        self.dashboard = DashboardProcess(workspace.root, workspace.today)

    def receipt(
        self,
        before: Snapshot,
        written: WriteResult[str],
        remark: str = "",
        *,
        with_findings: bool = False,
    ) -> ToolResult:
        """Return the reply to an edit: its number, what it did, and if asked its new findings."""
        lines = f"{change_heading(written.number)}{written.result} {remark}".rstrip().split("\n")
        if with_findings:
            after = self.workspace.snapshot()
            for path in written.change.paths:
                lines += new_findings(after, path, before)
        return ToolResult(fit_lines(lines, before.settings.token_limit() // 2, MORE_FINDINGS))
