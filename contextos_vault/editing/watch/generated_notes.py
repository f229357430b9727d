"""The two generated notes, called pages here: where they are, and what they say.

Their text depends on the other notes and the date alone. It never depends on the pages themselves
or on copies of them, so no page that a sync brings can give cause to write another.
"""

import re
from collections.abc import Sequence

from contextos_vault.markdown.text import counted, escape, fold
from contextos_vault.vault.content.status import BLANK_MAP, KEPT, map_lines, page_path, shown_path
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.registry import Severity

MAX_FINDINGS = 20
MAX_MESSAGE = 240

_BLANKS = {
    "map": BLANK_MAP,
    "findings": f"# Findings\n\nWhat `vault validate` finds, errors first. {KEPT}\n",
}
# The copies are those of iCloud, of Dropbox and its like, and of Syncthing.
_PAGE_OR_COPY = re.compile(r"_(?:map|findings)(?: \d+| ?\([^/]*\)|\.sync-conflict-[^/]*)?\.md")


def blank_page(name: str) -> str:
    return _BLANKS[name]


def is_page(snapshot: Snapshot, path: str) -> bool:
    """Whether this is one of the pages, or a sync tool's conflict copy of one."""
    folder, _, name = fold(path).rpartition("/")
    is_beside = folder == fold(f"{snapshot.layout.system}/system")
    return is_beside and bool(_PAGE_OR_COPY.fullmatch(name))


def with_pages(snapshot: Snapshot) -> Snapshot:
    """The vault with both pages in it, so that a link to one is sound before it is written."""
    blanks = {page_path(snapshot, name): text for name, text in _BLANKS.items()}
    missing = {path: text for path, text in blanks.items() if not snapshot.exists(path)}
    return snapshot.with_texts(missing) if missing and snapshot.layout.is_contextos else snapshot


def page_lines(snapshot: Snapshot, findings: Sequence[Finding]) -> dict[str, list[str]]:
    """Each page's generated block, under the page's name."""
    others = [finding for finding in findings if not is_page(snapshot, finding.path)]
    return {"map": map_lines(snapshot), "findings": _finding_lines(snapshot, others)}


def _finding_lines(snapshot: Snapshot, findings: Sequence[Finding]) -> list[str]:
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
        lines.append(f"- … and {more:,} more, which `vault validate --all` lists.")
    return lines


def _is_private(snapshot: Snapshot, path: str) -> bool:
    is_note = path in snapshot.index.kinds
    return snapshot.is_private(path) if is_note else snapshot.under_private_path(path)


def _finding_line(snapshot: Snapshot, finding: Finding) -> str:
    message = finding.message
    message = message if len(message) <= MAX_MESSAGE else f"{message[:MAX_MESSAGE]}…"
    place = shown_path(snapshot, f"{finding.path}:{finding.line}")
    return f"- {finding.severity} {finding.rule}, {place}: {escape(message)}"
