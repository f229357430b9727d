"""Define the commands that check a vault: status, validate, seal and watch."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import (
    Invocation,
    command,
    interrupted_by,
    printable,
    table,
)
from contextos_vault.frontends.cli.paths import typed_path, with_wildcards_expanded

if TYPE_CHECKING:
    from contextos_vault.vault.content.status import VaultStatus
    from contextos_vault.vault.validation.check import Finding
    from contextos_vault.vault.validation.validate import Validation


_MAX_OVERDUE = 8
_MANY_FINDINGS = 60  # beyond this, each rule shows only its first few
_FINDINGS_PER_RULE = 10
_GITHUB_LEVELS = {"note": "notice"}


@command()
def status(cli: Invocation) -> None:
    """Show each domain's health, overdue tasks and missed rituals."""
    result = cli.vault.status()
    cli.show(result.as_json(), _status_lines(result))


@command(writes=True)
@click.argument(
    "paths", nargs=-1, metavar="[PATH]...", type=typed_path, shell_complete=completion.vault_paths
)
@click.option("--fix", is_flag=True, help="Make the safe fixes, as one change that can be undone.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--all", "show_all", is_flag=True, help="List every finding, however many.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "github"]),
    default="text",
    help="github prints workflow annotations.",
)
def validate(
    cli: Invocation, paths: tuple[str, ...], fix: bool, strict: bool, show_all: bool, style: str
) -> int:
    """Check the notes against the vault's rules.

    The exit status is 1 when there are errors.
    """
    paths = with_wildcards_expanded(paths)
    written = cli.vault.fix(paths, dry_run=cli.dry_run) if fix else None
    result, fixed = written.result if written else (cli.vault.validate(paths), [])
    data = {"files": result.files, "findings": list(map(asdict, result.findings))}
    if style == "github":
        lines = [_github_annotation(cli.vault.root, finding) for finding in result.findings]
        lines.append(result.summary())
    else:
        lines = _finding_lines(result, show_all)
    if written:
        listed = fixed if show_all else fixed[:_MANY_FINDINGS]
        fixes = [f"{f.path}:{f.line}: fixed[{f.rule}]" for f in listed]
        lines = [*fixes, *lines, f"Fixed: {len(fixed):,}."]
        cli.show_written(written, {**data, "fixed": list(map(asdict, fixed))}, lines)
    else:
        cli.show(data, lines)
    return 0 if result.passed(strict=strict) else 1


@command(writes=True)
@click.argument("domains", nargs=-1, metavar="[DOMAIN]...", shell_complete=completion.domains)
def seal(cli: Invocation, domains: tuple[str, ...]) -> None:
    """Accept edits that you meant to make to old log entries."""
    cli.show_edit(cli.edits.seal(domains))


@command()
@click.option("--once", is_flag=True, help="Make one pass and exit.")
@click.option("--report-only", is_flag=True, help="Write nothing to the vault.")
@click.option(
    "--until-eof", is_flag=True, help="End when standard input closes, as when its parent ends."
)
def watch(cli: Invocation, once: bool, report_only: bool, until_eof: bool) -> int:
    """Check each save, seal the logs, keep the map and findings.

    It runs until Ctrl-C. With --once, the exit status is 1 if the pass could not be completed.
    """
    stop = threading.Event()
    # An exception ends even a long pass at once, and a commit under way rolls itself back.
    with interrupted_by(signal.SIGINT, signal.SIGTERM), suppress(KeyboardInterrupt):
        updates = cli.vault.watch(stop=stop, once=once, report_only=report_only)
        for number, update in enumerate(updates):
            if cli.as_json:
                click.echo(json.dumps(update.as_json(), ensure_ascii=False, separators=(",", ":")))
            else:
                click.echo(printable("\n".join(update.lines)))
            if once and update.problems:
                return 1
            # Not before the first pass: on Windows, a waiting read can block a library's loading.
            if until_eof and number == 0:
                threading.Thread(target=_set_at_end_of_input, args=[stop], daemon=True).start()
    return 0


def _set_at_end_of_input(stop: threading.Event) -> None:
    """Wait until standard input closes, which the system also does when a parent is killed."""
    # Unbuffered, since Python aborts at exit if a thread still holds the buffer's lock.
    with suppress(OSError):
        while os.read(sys.stdin.fileno(), 4096):
            pass
    stop.set()


def _status_lines(result: "VaultStatus") -> list[str]:
    if result.domains:
        lines = _domain_table(result)
    else:
        lines = [f"Notes: {result.notes:,}. No domains; `vault init` adds them."]
    if result.unread.passages:
        lines += ["", f"The contexts may be outdated: {result.unread.summary}. See `vault unread`."]
    elif result.domains:
        lines += ["", "Unread passages: none"]

    lines += ["", result.tasks_problem or f"Overdue tasks: {len(result.overdue) or 'none'}"]
    lines += [f"  {task.due}  {task.title}" for task in result.overdue[:_MAX_OVERDUE]]
    if len(result.overdue) > _MAX_OVERDUE:
        lines.append("  …")
    lines += result.date_notes[:_MAX_OVERDUE]

    lines += ["", "Missed rituals:" if result.missed_rituals else "Missed rituals: none"]
    lines += [f"  {missed}" for missed in result.missed_rituals]
    if result.waiting_runs:
        lines += ["", "Waiting runs (`vault ritual answer`):"]
        lines += [f"  {run}: {remaining}" for run, remaining in result.waiting_runs.items()]
    return lines + result.record_problems + result.advice


def _domain_table(result: "VaultStatus") -> list[str]:
    rows = [("Domain", "Updated", "Tokens", "[confirm]", "Unread")]
    for domain in result.domains:
        if domain.problem or domain.tokens is None:
            rows.append((domain.name, str(domain.problem), "", "", ""))
            continue
        age = f"{domain.last_update}, STALE" if domain.stale else domain.last_update
        size = f"{domain.tokens:,} / {result.limit:,}"
        if domain.tokens > result.limit:
            size += " OVER"
        # Most passages name no domain, so a count of 0 would promise too much.
        unread = str(domain.unreviewed or ("?" if result.unread.passages else 0))
        rows.append((domain.name, age, size, str(domain.confirms), unread))
    return table(rows)


def _finding_lines(result: "Validation", show_all: bool) -> list[str]:
    """Return the findings by rule, and a summary. A long list ends with a count for each rule."""
    by_rule = result.by_rule()
    is_long = len(result.findings) > _MANY_FINDINGS
    limit = _FINDINGS_PER_RULE if is_long and not show_all else None
    lines = []
    for rule, findings in by_rule.items():
        lines += [f"{f.path}:{f.line}: {f.severity}[{rule}] {f.message}" for f in findings[:limit]]
        if limit and len(findings) > limit:
            lines.append(f"… and {len(findings) - limit:,} more {rule}. --all lists them.")
        if is_long:
            lines.append("")
    if is_long:
        lines += [f"{len(findings):>7,}  {rule}" for rule, findings in by_rule.items()]
    if lines:
        lines.append("")
    return [*lines, result.summary()]


def _github_annotation(vault_root: Path, finding: "Finding") -> str:
    """Return a finding as a workflow command, with its path from the repository's root."""
    file = vault_root / finding.path
    workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or ".")
    path = (
        file.relative_to(workspace).as_posix() if file.is_relative_to(workspace) else finding.path
    )
    path = _github_escape(path).replace(":", "%3A").replace(",", "%2C")
    level = _GITHUB_LEVELS.get(finding.severity, finding.severity)
    properties = f"file={path},line={finding.line},title={finding.rule}"
    return f"::{level} {properties}::{_github_escape(finding.message)}"


def _github_escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
