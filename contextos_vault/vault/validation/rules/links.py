"""Check links, which are resolved as Obsidian resolves them."""

from collections.abc import Iterator
from functools import lru_cache
from posixpath import basename

from contextos_vault.errors import nearest, nearest_index
from contextos_vault.markdown.footnotes import definitions
from contextos_vault.markdown.links import Link
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.vault.access import leads_behind_link
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import CHECKED_KINDS, Severity, Violation, note_rule


@note_rule("link-broken", Severity.WARNING)
def link_broken(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A link names a file that does not exist. An alias alone does not make a link work."""
    for link in _links_to_check(snapshot, note):
        is_found = snapshot.resolver.best(link.target, note.path)
        if not is_found and not leads_behind_link(snapshot, link.target, note.path):
            advice = snapshot.cached(_BrokenLinkAdvisor).advice(link.target)
            yield Violation(note.path, link.line, f'No file matches "{link.target}". {advice}')


@note_rule("link-broken-anchor", Severity.WARNING)
def link_broken_anchor(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A link names a heading or block that its note does not have."""
    for link in _links_to_check(snapshot, note):
        if not link.anchor.strip("#"):
            continue
        path = snapshot.resolver.resolve(link.target, note.path)
        target = snapshot.note_including_private(path) if path in snapshot.index.kinds else None
        if not target or target.anchor_line(link.anchor) is not None:
            continue
        if link.anchor.startswith("[^") and fold(link.anchor.strip("[]")) in definitions(target):
            continue
        titles = [] if snapshot.is_private(target.path) else [s.title for s in target.sections]
        guess = nearest(link.anchor, titles, cutoff=60)
        advice = f'Did you mean "{guess}"?' if guess else "Correct it, or link to the whole note."
        what = "block" if link.anchor.startswith("^") else "heading"
        yield Violation(
            note.path, link.line, f'{target.name} has no {what} "{link.anchor}". {advice}'
        )


@note_rule("link-ambiguous", Severity.WARNING)
def link_ambiguous(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """Several files fit a link equally well, so which one opens is chance."""
    for link in _links_to_check(snapshot, note):
        if len(tied := snapshot.resolver.best(link.target, note.path)) > 1:
            options = " or ".join(snapshot.resolver.link_to(path) for path in tied[:3])
            yield Violation(
                note.path, link.line, f'"{link.target}" fits several files. Use {options}.'
            )


@lru_cache(maxsize=1)  # three rules ask in turn
def _links_to_check(snapshot: Snapshot, note: Note) -> list[Link]:
    """Return the links that have an anchor, or do not lead to exactly one file.

    Links that the toolkit generated, or that are commented out, are not checked.
    """
    generated = generated_lines(note)
    best = snapshot.resolver.best
    return [
        link
        for link in note.visible_links
        if link.anchor or len(best(link.target, note.path)) != 1
        if link.line not in generated and "<%" not in link.destination  # Templater fills that in
    ]


class _BrokenLinkAdvisor:
    """Suggests what a broken link was meant to name, from among the public files."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._resolver = snapshot.resolver
        self._aliases = snapshot.aliases
        self._advice: dict[str, str] = {}
        metadata = snapshot.metadata
        private = snapshot.private_paths
        by_name = {}
        for path in snapshot.index.paths:
            if path not in metadata and not snapshot.under_private_path(path):  # an attachment
                by_name[basename(path)] = path
        for path in snapshot.paths_of(*CHECKED_KINDS):
            if metadata[path].digest and path not in private:
                by_name[basename(path)[: -len(".md")]] = path
        self._names = list(map(str.casefold, by_name))
        self._paths = list(by_name.values())

    def advice(self, target: str) -> str:
        """Return a sentence on how to correct a link to `target`."""
        if target not in self._advice:
            self._advice[target] = self._compute_advice(target)
        return self._advice[target]

    def _compute_advice(self, target: str) -> str:
        if paths := self._aliases.get(fold(target)):
            return f"That is an alias: write {self._resolver.link_to(paths[0], label=target)}."
        index = nearest_index(basename(target).removesuffix(".md"), self._names, cutoff=85)
        if index is not None:
            return f"Did you mean {self._resolver.link_to(self._paths[index])}?"
        return "Create the note, or correct the link."
