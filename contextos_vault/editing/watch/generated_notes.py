"""Give the text of the watcher's two pages, the notes `_map.md` and `_findings.md`.

Their text depends on the other notes and the date alone. It never depends on the pages themselves
or on copies of them, so a page that a sync tool brings is never a reason to write another.
"""

from collections.abc import Sequence

from contextos_vault.hints import in_plain_words
from contextos_vault.markdown.text import counted, escape, fold
from contextos_vault.vault.content.status import (
    BLANK_MAP,
    GENERATED_BLOCK_NOTICE,
    generated_note_path,
    map_lines,
    shown_path,
)
from contextos_vault.vault.paths import possible_originals
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.registry import Severity

MAX_FINDINGS = 20
MAX_MESSAGE = 240

_BLANKS = {
    "map": BLANK_MAP,
    "findings": (
        f"# Findings\n\nWhat is wrong in the notes, errors first. {GENERATED_BLOCK_NOTICE}\n"
    ),
}


def blank_page(name: str) -> str:
    """Return the text with which the page "map" or "findings" starts out."""
    return _BLANKS[name]


def is_page(snapshot: Snapshot, path: str) -> bool:
    """Return whether a path is one of the pages, or a sync tool's conflict copy of one."""
    pages = {fold(generated_note_path(snapshot, name)) for name in _BLANKS}
    return not pages.isdisjoint(map(fold, (path, *possible_originals(path))))


def with_pages(snapshot: Snapshot) -> Snapshot:
    """Return a snapshot that has both pages, so that a link to an unwritten one is not broken."""
    blanks = {generated_note_path(snapshot, name): text for name, text in _BLANKS.items()}
    missing = {path: text for path, text in blanks.items() if not snapshot.exists(path)}
    return snapshot.with_texts(missing) if missing and snapshot.layout.is_contextos else snapshot


def page_lines(snapshot: Snapshot, findings: Sequence[Finding]) -> dict[str, list[str]]:
    """Return the lines of each page's generated block, by the page's name."""
    others = [finding for finding in findings if not is_page(snapshot, finding.path)]
    return {"map": map_lines(snapshot), "findings": _finding_lines(snapshot, others)}


def _finding_lines(snapshot: Snapshot, findings: Sequence[Finding]) -> list[str]:
    """Return the count of each severity, and then the most severe findings of public notes."""
    if not findings:
        return ["No findings."]
    order = list(Severity)
    totals = [(sum(f.severity is severity for f in findings), severity) for severity in order]
    lines = [f"{', '.join(counted(n, severity) for n, severity in totals if n)}.", ""]
    # Even the name of a private note can say too much.
    public = (finding for finding in findings if not _is_private(snapshot, finding.path))
    shown = sorted(public, key=lambda finding: order.index(finding.severity))[:MAX_FINDINGS]
    lines += [_finding_line(snapshot, finding) for finding in shown]
    if more := len(findings) - len(shown):
        lines.append(f"- … and {more:,} more. Ask Claude to check a folder for its own.")
    return lines


def _is_private(snapshot: Snapshot, path: str) -> bool:
    is_note = path in snapshot.index.kinds
    return snapshot.is_private(path) if is_note else snapshot.under_private_path(path)


def _finding_line(snapshot: Snapshot, finding: Finding) -> str:
    message = in_plain_words(finding.with_hints)
    message = message if len(message) <= MAX_MESSAGE else f"{message[:MAX_MESSAGE]}…"
    place = shown_path(snapshot, f"{finding.path}:{finding.line}")
    return f"- {finding.severity} {finding.rule}, {place}: {escape(message)}"
