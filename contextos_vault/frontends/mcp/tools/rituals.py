"""Define the tools that run a ritual and answer its questions: `ritual` and `answer`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from contextos_vault.errors import InputError
from contextos_vault.frontends.mcp.tool import DATE, TEXT, ToolResult, tool

if TYPE_CHECKING:
    from contextos_vault.editing.workspace import WriteResult
    from contextos_vault.frontends.mcp.session import Session
    from contextos_vault.rituals.result import RunResult
    from contextos_vault.vault.snapshot import Snapshot


@tool(
    "Ritual",
    "Run a ritual (morning, filing, wrap, eow, transcript, meeting-prep...) by name or the "
    "owner's words. input: which meeting, or a transcript's path or '# Title' and text. date: its "
    "day.",
    {"name": TEXT, "input": TEXT, "date": DATE},
    required=("name",),
    writes=True,
    open_world=True,
)
def ritual(
    session: Session, snapshot: Snapshot, name: str, input: str = "", date: str | None = None
) -> ToolResult:
    """Run a ritual, and return its output and its first question."""
    return _progress_report(session, snapshot, session.rituals.run(name, input, date), None)


@tool(
    "Answer",
    "Answer a ritual's question, skip it with a reason, or else show it.",
    {"run": TEXT, "step": TEXT, "answer": {"type": "object"}, "skip": TEXT},
    required=("run",),
    writes=True,
)
def answer(
    session: Session,
    snapshot: Snapshot,
    run: str,
    step: str = "",
    answer: dict[str, Any] | None = None,
    skip: str = "",
) -> ToolResult:
    """Answer, skip or show a question of a run."""
    from contextos_vault.frontends.mcp.wording import next_question

    if answer is not None:
        if skip or not step:
            raise InputError("bad-option", "Give `answer` with its `step`, and without `skip`.")
        written = session.rituals.answer(run, step, answer)
    elif skip:
        written = session.rituals.skip(run, step, skip)
    else:
        return ToolResult(next_question(session.rituals.status(run, step), step))
    return _progress_report(session, snapshot, written, step)


def _progress_report(
    session: Session, snapshot: Snapshot, written: WriteResult[RunResult], answered_step: str | None
) -> ToolResult:
    """Return what a run just did and its next question. When it is done, name unfinished runs."""
    from contextos_vault.frontends.mcp.wording import change_heading, run_text
    from contextos_vault.vault.layout import Kind

    result = written.result
    journals = [
        path
        for path in written.change.paths
        if snapshot.layout.kind(path) in (Kind.DAILY, Kind.WEEKLY)
    ]
    if journals:
        advice = f"See {' and '.join(journals[-2:])}."
    else:
        advice = "`validate` and `read` tell more."
    text = change_heading(written.number)
    text += run_text(result, snapshot.settings.token_limit(), advice, answered_step)
    if not result.pending:
        unfinished = [run for run in session.rituals.unfinished() if run != result.run]
        if unfinished:
            text += f" Still unfinished: {', '.join(unfinished[:3])}."
    journal = snapshot.layout.daily(snapshot.today)
    if answered_step is None and journal in journals and not snapshot.is_private(journal):
        text += f"\nToday's note: {journal}"
    return ToolResult(text)


TOOLS = (ritual, answer)
