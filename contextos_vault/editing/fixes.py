"""`vault validate --fix` applies the fixes here, which have one right answer and lose no word."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date

from contextos_vault.editing.domains import create_domain_files
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.errors import RefusedError
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.active_content import disarm
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold
from contextos_vault.storage.paths import is_read_only
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.logs import log_entries
from contextos_vault.vault.content.seals import stored_seals
from contextos_vault.vault.generated import with_renewed_hashes
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.rules.properties import list_problems
from contextos_vault.vault.validation.validate import Validation, validate

_MAX_PASSES = 5
# A whole value that YAML trips over and that can only have been meant as text.
_NEEDS_QUOTES = re.compile(
    r"""(\s*(?:- +)?[\w-]+: +|\s*- +(?=@))(@[^#]*?|[^\s\[{"'#|>&*!<][^#]*?: [^#]*?)(\s*)"""
)


def apply_fixes(draft: Draft, paths: Sequence[str]) -> tuple[Validation, list[Finding]]:
    """Apply the safe fixes. Return the validation that remains, and the findings that were fixed.

    One fix can uncover work for another, so this makes several passes.
    """
    first = current = validate(draft.snapshot, paths)
    for _ in range(_MAX_PASSES):
        before = draft.snapshot
        _fix_one_rule_per_file(draft, current.findings)
        if draft.snapshot is before:
            break
        current = validate(draft.snapshot, paths)
    return current, first.absent_from(current)


def _fix_one_rule_per_file(draft: Draft, findings: Sequence[Finding]) -> None:
    """Make at most one fix to each file, since a fix may move the lines of its other findings."""
    lines: dict[tuple[str, str], set[int]] = {}
    for finding in findings:
        if finding.rule in FIXES:
            lines.setdefault((finding.path, finding.rule), set()).add(finding.line - 1)
    fixed_paths: set[str] = set()
    for path, rule in sorted(lines):
        before = draft.snapshot
        if path not in fixed_paths and _is_writable(before, path):
            with suppress(RefusedError), draft.all_or_nothing():
                FIXES[rule](draft, path, lines[path, rule])
                if draft.snapshot is not before:
                    draft.check(before)
                    fixed_paths.add(path)


def _is_writable(snapshot: Snapshot, path: str) -> bool:
    file = snapshot.root / path
    return not file.exists() or not is_read_only(file)


def _add_missing_files(draft: Draft, path: str, lines: set[int]) -> None:
    """Create a domain's missing context, log or dashboard, unless that would hide a mistake."""
    for domain in domains(draft.snapshot):
        if path not in (domain.context, domain.log, domain.dashboard):
            continue
        # A log that has seals was lost, and a file of this name beside the dashboard is misplaced.
        was_lost = path == domain.log and stored_seals(draft.snapshot, path)
        beside_dashboard = f"{domain.folders[1]}/{path.rpartition('/')[2]}"
        is_misplaced = path != domain.dashboard and draft.is_taken(beside_dashboard)
        if not was_lost and not is_misplaced:
            create_domain_files(draft, domain, only=path)


def _sort_log(draft: Draft, path: str, lines: set[int]) -> None:
    """Sort a log's entries, newest first. An undated entry stays below the one that it follows."""
    note = draft.open(path)
    entries = log_entries(note)
    if any(s.level == 1 and s.start > entries[0].section.start for s in note.sections):
        return  # only the user can say under which of several titles an entry belongs
    if any(b.kind == "rule" and b.start > entries[-1].section.start for b in note.top_blocks):
        return  # what follows that line may be a footer, and no part of the last entry
    day = date.max
    dated_entries = []
    for entry in entries:
        day = entry.day or day
        dated_entries.append(
            (day, note.lines[entry.section.start : note.content_end(0, entry.section.end)])
        )
    splice = Splice(note.text)
    dated_entries.sort(key=lambda pair: pair[0], reverse=True)
    ordered = [line for _, text in dated_entries for line in ("", *text)]
    span = range(entries[0].section.start, note.content_end(0, len(note.lines)))
    splice.remove(span)
    splice.insert(span.start, ordered[1:])
    if len(log_entries(Note(path, splice.text()))) == len(entries):
        draft.write(path, splice.text())


def _link_by_alias(draft: Draft, path: str, lines: set[int]) -> None:
    """Turn the broken link `[[Mo]]` into `[[Mira Vale|Mo]]`, if exactly one note has that alias."""
    snapshot = draft.snapshot
    note = draft.open(path)
    if snapshot.kind(path) is Kind.LOG:
        return  # the label would be new text in a finished entry
    edited = list(note.lines)
    for link in reversed(note.links):
        candidates = snapshot.aliases.get(fold(link.target), [])
        is_broken = not snapshot.resolver.best(link.target, path)
        is_visible = note.visible[link.line][link.start : link.end].strip()
        if link.line in lines and link.wiki and is_broken and is_visible and len(candidates) == 1:
            pipe = "\\|" if link.line in note.table_lines else "|"
            line = link.with_label(edited[link.line], pipe, link.target)
            edited[link.line] = link.with_target(line, snapshot.resolver.target_for(candidates[0]))
    splice = Splice(note.text)
    for number in lines:
        splice.set(number, edited[number])
    draft.write(path, splice.text())


def _quote_values(draft: Draft, path: str, lines: set[int]) -> None:
    """Quote the property values that YAML cannot parse, if that makes the whole block valid."""
    note = draft.open(path)
    while error := note.properties.error:
        match = _NEEDS_QUOTES.fullmatch(note.lines[error.line])
        if not match:
            return
        splice = Splice(note.text)
        splice.set(error.line, match[1] + yaml_parser.one_line(match[2]) + match[3])
        note = Note(path, splice.text())
    draft.write(path, note.text)


def _make_lists(draft: Draft, path: str, lines: set[int]) -> None:
    """Rewrite as a list each property that should be one."""
    for form in list_problems(draft.open(path)):
        note = draft.open(path)
        # Rewriting the value is safe; renaming a key could collide with what plugins expect.
        if form.items:
            draft.write(path, set_property(note.text, form.name, form.items))


def _disarm_lines(draft: Draft, path: str, lines: set[int]) -> None:
    """Disarm the active content of these lines. The owner's own, on other lines, stays."""
    note = draft.open(path)
    text = disarm(note.text, lambda item: item.line not in lines)
    draft.write(path, with_renewed_hashes(note, text))


def _refresh_table(draft: Draft, path: str, lines: set[int]) -> None:
    """Bring the table of projects up to date."""
    refresh_rollup(draft)


# The fix for each rule. It takes a file's path, and the zero-based lines of the rule's findings.
FIXES: dict[str, Callable[[Draft, str, set[int]], None]] = {
    "active-content": _disarm_lines,
    "domain-missing-file": _add_missing_files,
    "frontmatter-invalid": _quote_values,
    "link-broken": _link_by_alias,
    "log-order": _sort_log,
    "project-rollup": _refresh_table,
    "property-form": _make_lists,
}
