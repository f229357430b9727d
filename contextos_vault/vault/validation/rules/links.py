"""Rules about links, resolved as Obsidian resolves them."""

from collections.abc import Iterator
from functools import lru_cache
from posixpath import basename

from contextos_vault.errors import nearest, nearest_place
from contextos_vault.markdown.footnotes import definitions
from contextos_vault.markdown.links import Link
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import CHECKED_KINDS, Severity, Violation, note_rule


@note_rule("link-broken", Severity.WARNING)
def link_broken(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A link names a file that does not exist. An alias alone does not make a link work."""
    for link in _doubtful_links(snapshot, note):
        if not snapshot.resolver.best(link.target, note.path):
            advice = snapshot.cached(_Suggestions).advice(link.target)
            yield Violation(note.path, link.line, f'No file matches "{link.target}". {advice}')


@note_rule("link-broken-anchor", Severity.WARNING)
def link_broken_anchor(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A link names a heading or block that its note does not have."""
    for link in (link for link in _doubtful_links(snapshot, note) if link.anchor.strip("#")):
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
    for link in _doubtful_links(snapshot, note):
        if len(tied := snapshot.resolver.best(link.target, note.path)) > 1:
            options = " or ".join(snapshot.resolver.link_to(path) for path in tied[:3])
            yield Violation(
                note.path, link.line, f'"{link.target}" fits several files. Use {options}.'
            )


@lru_cache(maxsize=1)
def _doubtful_links(snapshot: Snapshot, note: Note) -> list[Link]:
    """Not those that the toolkit wrote, nor those that somebody commented out."""
    generated, best = generated_lines(note), snapshot.resolver.best
    return [
        link
        for link in note.visible_links
        if link.anchor or len(best(link.target, note.path)) != 1
        if link.line not in generated and "<%" not in link.destination  # Templater fills that in
    ]


class _Suggestions:
    def __init__(self, snapshot: Snapshot) -> None:
        self._resolver, self._aliases = snapshot.resolver, snapshot.aliases
        self._advice: dict[str, str] = {}
        metadata, private = snapshot.metadata, snapshot.private_paths
        others = (path for path in snapshot.index.paths if path not in metadata)
        notes = (
            p for p in snapshot.paths_of(*CHECKED_KINDS) if metadata[p].digest and p not in private
        )
        names = {basename(p): p for p in others if not snapshot.under_private_path(p)}
        names |= {path.rpartition("/")[2][: -len(".md")]: path for path in notes}
        self._paths, self._names = list(names.values()), list(map(str.casefold, names))

    def advice(self, target: str) -> str:
        if target not in self._advice:
            self._advice[target] = self._work_out(target)
        return self._advice[target]

    def _work_out(self, target: str) -> str:
        for path in self._aliases.get(fold(target), ()):
            return f"That is an alias: write {self._resolver.link_to(path, label=target)}."
        close = nearest_place(basename(target).removesuffix(".md"), self._names, cutoff=85)
        if close is not None:
            return f"Did you mean {self._resolver.link_to(self._paths[close])}?"
        return "Create the note, or correct the link."
