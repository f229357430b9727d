"""The commands that check a vault."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command

if TYPE_CHECKING:
    from contextos_vault.vault.validation.check import Finding
    from contextos_vault.vault.validation.validate import Validation

_MANY = 60  # findings, beyond which each rule shows only its first few
_PER_RULE = 10
_GITHUB_LEVELS = {"note": "notice"}


@command(writes=True)
@click.argument("paths", nargs=-1, metavar="[PATH]...", shell_complete=completion.vault_paths)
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
    shell: Shell, paths: tuple[str, ...], fix: bool, strict: bool, show_all: bool, style: str
) -> int:
    """Check the notes against the vault's rules.

    The exit status is 1 when there are errors.
    """
    written = shell.vault.fix(paths, dry_run=shell.dry_run) if fix else None
    result, fixed = written.result if written else (shell.vault.validate(paths), [])
    data = {"files": result.files, "findings": list(map(asdict, result.findings))}
    if style == "github":
        lines = [*(_annotation(shell, finding) for finding in result.findings), result.summary()]
    else:
        lines = _listing(result, show_all)
    if written:
        done = [f"{f.path}:{f.line}: fixed[{f.rule}]" for f in fixed[: None if show_all else _MANY]]
        lines = [*done, *lines, f"Fixed: {len(fixed):,}."]
        shell.show_written(written, {**data, "fixed": list(map(asdict, fixed))}, lines)
    else:
        shell.show(data, lines)
    return 0 if result.passed(strict=strict) else 1


@command(writes=True)
@click.argument("domains", nargs=-1, metavar="[DOMAIN]...", shell_complete=completion.domains)
def seal(shell: Shell, domains: tuple[str, ...]) -> None:
    """Accept edits that you meant to make to old log entries."""
    shell.show_said(shell.edits.seal(domains))


def _listing(result: "Validation", show_all: bool) -> list[str]:
    groups, is_long = result.by_rule(), len(result.findings) > _MANY
    limit = _PER_RULE if is_long and not show_all else None
    lines = []
    for rule, found in groups.items():
        lines += [f"{f.path}:{f.line}: {f.severity}[{rule}] {f.message}" for f in found[:limit]]
        if limit and len(found) > limit:
            lines.append(f"… and {len(found) - limit:,} more {rule}. --all lists them.")
        lines += [""] if is_long else []
    if is_long:
        lines += [f"{len(found):>7,}  {rule}" for rule, found in groups.items()]
    return [*lines, *([""] if lines else []), result.summary()]


def _annotation(shell: Shell, finding: "Finding") -> str:
    """GitHub wants the path from the repository's root, where its workflows run."""
    file, base = shell.vault.root / finding.path, os.environ.get("GITHUB_WORKSPACE") or "."
    base = os.path.realpath(base)
    path = file.relative_to(base).as_posix() if file.is_relative_to(base) else finding.path
    path = _escaped(path).replace(":", "%3A").replace(",", "%2C")
    level = _GITHUB_LEVELS.get(finding.severity, finding.severity)
    place = f"file={path},line={finding.line},title={finding.rule}"
    return f"::{level} {place}::{_escaped(finding.message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
