"""The safe fixes: those with one right answer that lose no word."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from itertools import groupby

from contextos_vault.editing.domains import complete_domain
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.errors import RefusedError
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.logs import log_entries
from contextos_vault.vault.content.seals import stored_seals
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.rules.properties import misformed
from contextos_vault.vault.validation.validate import Validation, validate

_MAX_PASSES = 5
# A whole value that YAML trips over and that can only have been meant as text.
_NEEDS_QUOTES = re.compile(
    r"""(\s*(?:- +)?[\w-]+: +|\s*- +(?=@))(@[^#]*?|[^\s\[{"'#|>&*!<][^#]*?: [^#]*?)(\s*)"""
)


def fix(draft: Draft, paths: Sequence[str]) -> tuple[Validation, list[Finding]]:
    """What is left to report, and what was mended. One fix can uncover work for another."""
    first = current = validate(draft.snapshot, paths)
    for _ in range(_MAX_PASSES):
        start = draft.snapshot
        fixable = sorted(
            (f for f in current.findings if f.rule in FIXES), key=lambda f: (f.path, f.rule)
        )
        fixed_paths: set[str] = set()
        for (path, rule), group in groupby(fixable, key=lambda f: (f.path, f.rule)):
            before = draft.snapshot
            if path not in fixed_paths and _is_writable(before, path):
                with suppress(RefusedError), draft.all_or_nothing():
                    FIXES[rule](draft, path, {finding.line - 1 for finding in group})
                    if draft.snapshot is not before:
                        draft.check(before)
                        fixed_paths.add(path)  # its other findings' lines may have moved
        if draft.snapshot is start:
            break
        current = validate(draft.snapshot, paths)
    return current, first.absent_from(current)


def _is_writable(snapshot: Snapshot, path: str) -> bool:
    file = snapshot.root / path
    return not file.exists() or bool(file.stat().st_mode & 0o200)


def _add_missing_files(draft: Draft, path: str, lines: set[int]) -> None:
    for domain in domains(draft.snapshot):
        # With the real one astray under Domains/, an empty one would only hide the mistake.
        stray = f"{domain.folders[1]}/{path.rpartition('/')[2]}"
        was_lost = path == domain.log and stored_seals(draft.snapshot, path)
        is_its = path in (domain.context, domain.log, domain.dashboard)
        if is_its and not was_lost and (path == domain.dashboard or not draft.is_taken(stray)):
            complete_domain(draft, domain, only=path)


def _sort_log(draft: Draft, path: str, lines: set[int]) -> None:
    """An undated entry stays below the one that it follows."""
    note = draft.open(path)
    entries = log_entries(note)
    if any(s.level == 1 and s.start > entries[0].section.start for s in note.sections):
        return  # entries under several titles: which they belong to is the person's to say
    if any(b.kind == "rule" and b.start > entries[-1].section.start for b in note.top_blocks):
        return  # what follows that line may be a footer, and no part of the last entry
    day, keyed = date.max, []
    for entry in entries:
        day = entry.day or day
        keyed.append(
            (day, note.lines[entry.section.start : note.content_end(0, entry.section.end)])
        )
    splice = Splice(note.text)
    ordered = [
        line for _, text in sorted(keyed, key=lambda e: e[0], reverse=True) for line in ("", *text)
    ]
    span = range(entries[0].section.start, note.content_end(0, len(note.lines)))
    splice.remove(span)
    splice.insert(span.start, ordered[1:])
    if len(log_entries(Note(path, splice.text()))) == len(entries):
        draft.write(path, splice.text())


def _link_by_alias(draft: Draft, path: str, lines: set[int]) -> None:
    """`[[Mo]]` becomes `[[Mira Vale|Mo]]`, when exactly one note has that alias."""
    snapshot, note = draft.snapshot, draft.open(path)
    owners = snapshot.aliases
    edited = list(note.lines)
    for link in reversed(note.links if snapshot.kind(path) is not Kind.LOG else []):
        named = owners.get(fold(link.target), [])
        is_broken = not snapshot.resolver.best(link.target, path)
        is_shown = note.visible[link.line][link.start : link.end].strip()
        if link.line in lines and link.wiki and is_broken and is_shown and len(named) == 1:
            pipe = "\\|" if link.line in note.table_lines else "|"
            line = link.with_label(edited[link.line], pipe, link.target)
            edited[link.line] = link.with_target(line, snapshot.resolver.target_for(named[0]))
    splice = Splice(note.text)
    for number in lines:
        splice.set(number, edited[number])
    draft.write(path, splice.text())


def _quote_values(draft: Draft, path: str, lines: set[int]) -> None:
    note = draft.open(path)
    while (error := note.properties.error) and (
        match := _NEEDS_QUOTES.fullmatch(note.lines[error.line])
    ):
        splice = Splice(note.text)
        splice.set(error.line, match[1] + yaml_parser.one_line(match[2]) + match[3])
        note = Note(path, splice.text())
    if not note.properties.error:
        draft.write(path, note.text)


def _make_lists(draft: Draft, path: str, lines: set[int]) -> None:
    for form in misformed(draft.open(path)):
        note = draft.open(path)
        # Rewriting the value is safe; renaming a key could collide with what plugins expect.
        if form.items:
            draft.write(path, set_property(note.text, form.name, form.items))


def _refresh_table(draft: Draft, path: str, lines: set[int]) -> None:
    refresh_rollup(draft)


FIXES: dict[str, Callable[[Draft, str, set[int]], None]] = {
    "domain-missing-file": _add_missing_files,
    "frontmatter-invalid": _quote_values,
    "link-broken": _link_by_alias,
    "log-order": _sort_log,
    "project-rollup": _refresh_table,
    "property-form": _make_lists,
}
