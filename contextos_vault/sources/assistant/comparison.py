"""Compare two Claude Code conversations, one held with the toolkit and one without it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.sources.assistant.log_usage import TOKEN_KINDS, LogUsage, read_usage

# Each figure, by its name in the JSON, with its label.
FIGURES = {
    "total": "Total tokens",
    "input": "  Input",
    "cache_writes": "  Cache writes",
    "cache_reads": "  Cache reads",
    "output": "  Output",
    "turns": "Your turns",
    "replies": "Replies of the model",
    "subagents": "Subagents",
    "tool_calls": "Tool calls",
    "toolkit_calls": "  To ContextOS",
    "tool_output": "Tool output (estimate)",
    "toolkit_output": "  From ContextOS",
    "hook_output": "ContextOS start hook (estimate)",
}
LIMITS = (
    "Token totals are the model's own counts, from the logs. Estimates are in cl100k_base, which "
    "is not Claude's own count, and take each text once, though every later reply reads it again.",
    "One pair of conversations is not a benchmark, and the quality of the answers is not judged.",
)

_LISTED_LOGS = 5


@dataclass(frozen=True)
class Comparison:
    """Holds both conversations, and what can and cannot be concluded from them."""

    with_toolkit: LogUsage
    without_toolkit: LogUsage
    summary: str
    warnings: dict[str, str]  # why the summary may mislead, by a stable code

    def difference(self, figure: str) -> int:
        """Return by how much a figure is higher with the toolkit. A saving is negative."""
        return self.with_toolkit.figures[figure] - self.without_toolkit.figures[figure]


def compare_logs(
    with_toolkit: str, without_toolkit: str, projects: Path, commands: Collection[str]
) -> Comparison:
    """Compare two conversations, each given as a log's path, or as the id of a log in `projects`.

    `commands` are the toolkit's commands, by which a call of it through a shell is recognised.
    """
    logs = [_find_log(given, projects) for given in (with_toolkit, without_toolkit)]
    if logs[0].samefile(logs[1]):
        message = f"Both conversations are the same file, {logs[0]}. Give two different ones."
        raise InputError("same-log", message)
    ours, theirs = (read_usage(log, commands) for log in logs)
    for usage in (ours, theirs):
        if not usage.figures["total"]:
            raise InputError(
                "no-usage",
                f"{usage.log} holds no token counts, so nothing was compared. It is not Claude "
                f"Code's own log, or no model answered in it. {_where_logs_are(projects)}",
            )
    warnings = dict([*_on_setup(ours, theirs), *_on_figures(ours, theirs)])
    summary = _summary(ours, theirs)
    if warnings:  # the summary is what gets quoted, so it must not stand as if it had none
        summary += f" This comes with {counted(len(warnings), 'warning')}."
    return Comparison(ours, theirs, summary, warnings)


def _find_log(given: str, projects: Path) -> Path:
    """Return the file at a path, or else the one log whose id begins with the given text."""
    if Path(given).is_file():
        return Path(given)
    start = given.strip().lower()
    found = [log for log in _logs(projects) if start and log.name.startswith(start)]
    if len(found) > 1:
        listed = "".join(f"\n  {log}" for log in found[:_LISTED_LOGS])
        message = f'"{given}" fits {len(found)} logs. Give the whole path of one, such as:{listed}'
        raise InputError("ambiguous-log", message)
    if not found:
        message = (
            f'"{given}" is not a log file or a conversation\'s id. {_where_logs_are(projects)}'
        )
        raise InputError("unknown-log", message)
    return found[0]


def _logs(projects: Path) -> list[Path]:
    """Return the logs of all conversations, newest first."""
    files = projects.glob("*/*.jsonl")
    logs = [file for file in files if file.is_file() and not file.name.startswith("agent-")]
    return sorted(logs, key=lambda log: log.stat().st_mtime, reverse=True)


def _where_logs_are(projects: Path) -> str:
    advice = (
        "Type /status in a Claude Code conversation to see its session ID. "
        f"Its log is ID.jsonl, in a folder under {projects}."
    )
    latest = [
        f"\n  {log.stem}  {datetime.fromtimestamp(log.stat().st_mtime).astimezone():%Y-%m-%d %H:%M}"
        for log in _logs(projects)[:_LISTED_LOGS]
    ]
    return f"{advice} The latest are:{''.join(latest)}" if latest else f"{advice} None is there."


def _summary(ours: LogUsage, theirs: LogUsage) -> str:
    base = theirs.figures["total"]
    change = ours.figures["total"] - base
    opening = 'The "with" conversation used'
    if not change:
        return f'{opening} as many tokens as the "without" one.'
    amount = counted(abs(change), "more token" if change > 0 else "fewer token")
    share = f"{abs(change) / base:,.1%}" if abs(change) * 1000 >= base else "under 0.1%"
    if not _had_toolkit(ours) or _had_toolkit(theirs):
        return f'{opening} {amount} than the "without" one, but this pair does not test ContextOS.'
    outcome = "loss" if change > 0 else "saving"
    return f'{opening} {amount} than the "without" one: a {outcome} of {share}.'


def _had_toolkit(usage: LogUsage) -> bool:
    return bool(usage.figures["toolkit_calls"] or usage.figures["hook_output"])


def _on_setup(ours: LogUsage, theirs: LogUsage) -> Iterator[tuple[str, str]]:
    """Yield each reason why the two conversations are no fair pair."""
    our_calls, their_calls = ours.figures["toolkit_calls"], theirs.figures["toolkit_calls"]
    our_hook, their_hook = ours.figures["hook_output"], theirs.figures["hook_output"]
    if not our_calls and (their_calls or (their_hook and not our_hook)):
        yield "swapped", 'The two seem swapped: ContextOS took more part in the "without" one.'
    if not our_calls:
        hook = " It only got the text of the start hook." if our_hook else ""
        yield "toolkit-unused", f'The "with" conversation never called ContextOS.{hook}'
    if their_calls or their_hook:
        use = f"made {counted(their_calls, 'call')} to" if their_calls else "ran the start hook of"
        yield "toolkit-in-without", f'The "without" conversation {use} ContextOS.'
    if ours.models != theirs.models:
        names = [", ".join(sorted(usage.models)) or "none named" for usage in (ours, theirs)]
        yield "different-models", f"The models differ: {names[0]} with, and {names[1]} without."
    if ours.first_prompt != theirs.first_prompt:
        yield "different-prompts", "They began with different prompts, so their tasks may differ."
    if shared := len(ours.reply_ids & theirs.reply_ids):
        replies = counted(shared, "reply", "replies")
        yield "shared-replies", f"They share {replies}, so one is a copy or a fork of the other."


def _on_figures(ours: LogUsage, theirs: LogUsage) -> Iterator[tuple[str, str]]:
    """Yield each reason why the difference of the totals is not the whole result."""
    more, fewer = [], []
    for kind in TOKEN_KINDS:
        if ours.figures[kind] > theirs.figures[kind]:
            more.append(FIGURES[kind].strip().lower())
        elif ours.figures[kind] < theirs.figures[kind]:
            fewer.append(FIGURES[kind].strip().lower())
    if more and fewer:
        message = (
            f'The kinds of token disagree. The "with" conversation is higher in {", ".join(more)} '
            f"and lower in {', '.join(fewer)}. Output costs the most and cache reads the least, "
            "so the price may have moved the other way than the total."
        )
        yield "mixed-directions", message
    if ours.is_incomplete or theirs.is_incomplete:
        yield "incomplete", "A total may be too low. The notes on each log say what it lacks."
    if any(usage.own_total > usage.figures["total"] for usage in (ours, theirs)):
        own = [f"{usage.own_total:,}" if usage.own_total else "none" for usage in (ours, theirs)]
        message = (
            "Claude Code's own running total includes calls that the logs do not list. "
            f"It is {own[0]} with, and {own[1]} without."
        )
        yield "unlisted-calls", message
