"""Hold the steps that renaming, merging and splitting a domain share."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from contextos_vault.editing.domains import domain_slug, refresh_map, refresh_registry
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.move import require_movable
from contextos_vault.editing.projects import refresh_rollup
from contextos_vault.editing.regroup.names import rename_in_notes, with_renamed_tags
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import add_to_list
from contextos_vault.markdown.text import counted, words
from contextos_vault.vault.content.conflicts import has_merge_conflict
from contextos_vault.vault.content.domains import (
    AREA_NOTE,
    Domain,
    aliases_of,
    domains,
    projects,
)
from contextos_vault.vault.content.filed_changes import (
    FILED_CHANGES,
    Hunk,
    changes_text,
    stored_changes,
)
from contextos_vault.vault.content.seals import (
    Seal,
    broken_seals,
    finished_entries,
    seal_path,
    seals_text,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import is_within
from contextos_vault.vault.snapshot import Snapshot


def ledger_path(snapshot: Snapshot, name: str) -> str:
    """Return the path of the ledger of the domain with this name."""
    return snapshot.spelled(f"{snapshot.layout.data}/Distilled/_taken-domain-{name}.md")


def toolkit_folders(snapshot: Snapshot, name: str) -> tuple[str, str]:
    """Return the two folders that are named after a domain. An area of the owner's is neither."""
    layout = snapshot.layout
    data, documents = f"{layout.data}/Domains/{name}", f"{layout.dashboards}/{name}"
    return snapshot.spelled(data), snapshot.spelled(documents)


def unused_name(snapshot: Snapshot, given: str, renamed: Domain | None = None) -> str:
    """Return a typed name as a domain's. Raise if it is the name or an alias of another domain."""
    name = domain_slug(given)
    for domain in domains(snapshot):
        if words(domain.name) == words(name):
            message = (
                f"The domain {domain.name} exists already. Choose another name, or merge them."
            )
            raise RefusedError("exists", f"{message} Nothing was written.")
        if domain != renamed and words(name) in map(words, aliases_of(snapshot, domain)):
            message = f"{name} is an alias of {domain.name}. Remove it there, or choose another."
            raise RefusedError("exists", f"{message} Nothing was written.")
    return name


def require_settled(draft: Draft, domain: Domain) -> None:
    """Raise if a domain lacks its context, or a sync has left two versions of one of its notes."""
    snapshot = draft.snapshot
    if not snapshot.exists(domain.context):
        message = f"There is no {domain.context}. Restore it first. Nothing was written."
        raise RefusedError("domain-missing-file", message)
    copied = set(snapshot.index.copies.values())
    for path in (domain.context, domain.log, domain.dashboard, ledger_path(snapshot, domain.name)):
        draft.open(path)  # raises if it is unreadable, and lets its lines be moved as they are
        if path in copied or has_merge_conflict(snapshot, path):
            message = f"A sync has left two versions of {path}. Settle that first."
            raise RefusedError("conflict", f"{message} Nothing was written.")


def files_in(snapshot: Snapshot, folder: str) -> list[str]:
    """Return the paths of the files in a folder and its subfolders."""
    return [path for path in snapshot.index.paths if is_within(path, folder)]


def require_folders_movable(
    snapshot: Snapshot, old: Domain, new: str, moves: dict[str, str]
) -> None:
    """Raise if a domain's folders hold something that the toolkit finds by its path."""
    folders = toolkit_folders(snapshot, old.name)
    if is_within(snapshot.layout.wins, folders[1]):
        message = f"The rituals look for {old.name} by that name. Give it an alias instead."
        raise RefusedError("fixed-place", f"{message} Nothing was written.")
    for folder, target in zip(folders, toolkit_folders(snapshot, new), strict=True):
        require_movable(snapshot, folder, target, moves)


def add_aliases(draft: Draft, domain: Domain, names: Iterable[str]) -> None:
    """Give a domain's context those of these aliases that it lacks."""
    for name in names:
        note = draft.open(domain.context)
        if words(name) not in map(words, [domain.name, *note.properties.texts("aliases")]):
            draft.write(note.path, add_to_list(note.text, "aliases", name))


def keep_area(draft: Draft, old: Domain, name: str) -> list[str]:
    """Tie the owner's area to the domain `name`, which is not named after it. Return a remark."""
    if not old.area:
        return []
    folder, _ = toolkit_folders(draft.snapshot, name)
    text = "The name of this note ties one of your areas to this domain. Leave it as it is.\n"
    draft.create(f"{folder}/{AREA_NOTE}{posixpath.basename(old.area)}.md", text)
    return [f"Your own {old.area} stays where it is, and belongs to {name}."]


def update_references(
    draft: Draft,
    before: Snapshot,
    old: Domain,
    new: str,
    moves: Mapping[str, str],
    successors: Mapping[str, str],
) -> list[str]:
    """Make links, tags, properties and filed changes follow a domain. Return lines that say so.

    `successors` has, for a note that was merged into another, the path of that other note.
    """
    relinker = Relinker(draft, before, moves, successors=successors)
    unreadable = relinker.run()
    links = relinker.count
    notes = rename_in_notes(draft, old, new)

    def updated(line: str, path: str) -> str:
        text = line.lstrip()  # indented, a line by itself would be code
        relinked = Note(path, relinker.relinked(text, path))
        return line.removesuffix(text) + with_renamed_tags(relinked, old.name, new)

    def followed(hunk: Hunk) -> Hunk:
        parts = (hunk.old, hunk.new, hunk.above)
        lines = ([updated(line, hunk.path) for line in part] for part in parts)
        return Hunk(successors.get(hunk.path) or moves.get(hunk.path, hunk.path), *lines)

    update_filed_changes(draft, followed, moves)
    for project in projects(draft.snapshot):
        if new in project.domains and draft.has_changed(project.home, before):
            refresh_rollup(draft, only=project.name)
    report = [
        f"Updated {counted(links, 'link')}, and tags or properties in {counted(notes, 'note')}. "
        f"{old.name} stays an alias."
    ]
    if unreadable:
        report.append(f"Unreadable, so not checked for links and tags: {', '.join(unreadable)}.")
    return report


def update_filed_changes(
    draft: Draft, followed: Callable[[Hunk], Hunk], moves: Mapping[str, str]
) -> None:
    """Rewrite the record of filed changes, so that each can still be taken back."""
    stored = stored_changes(draft.snapshot)
    changes = [
        replace(c, source=moves.get(c.source, c.source), hunks=list(map(followed, c.hunks)))
        for c in stored
    ]
    if changes != stored:
        draft.write(FILED_CHANGES, changes_text(changes))


def finish(draft: Draft, merged_logs: Mapping[str, str]) -> None:
    """Refresh the registry and the map, and seal each changed log as it now stands.

    `merged_logs` maps a log that is gone to the one that has its entries. A seal that was broken
    stays broken, so that no edit by hand is accepted unseen.
    """
    refresh_registry(draft)
    refresh_map(draft)
    before, snapshot = draft.original, draft.snapshot
    broken: dict[str, set[Seal]] = {}
    for log in before.notes_including_private(Kind.LOG):
        path = merged_logs.get(log.path, log.path)
        if path in snapshot.edited:
            broken.setdefault(path, set()).update(broken_seals(before, log))
    for path, kept in broken.items():
        days = {seal.day for seal in kept}
        entries = finished_entries(snapshot, draft.open(path))
        draft.write(seal_path(path), seals_text(kept | {s for s in entries if s.day not in days}))
    for path in merged_logs:
        if before.bookkeeping_file(seal_path(path)):
            draft.remove_record(seal_path(path))


def still_named_in(draft: Draft, name: str) -> list[str]:
    """Return a remark on the instructions that name a domain in their own words, if any do."""
    snapshot = draft.snapshot
    notes = filter(None, map(snapshot.note, snapshot.paths_of(Kind.INSTRUCTIONS, Kind.RITUAL)))
    paths = [
        note.path
        for note in notes
        if note.path not in snapshot.edited and note.path != snapshot.layout.resume
        if not note.path.endswith("_change-log.md")
        and f" {words(name)} " in f" {words(note.text)} "
    ]
    return [f'The word "{name}" was left in: {", ".join(paths)}.'] if paths else []
