"""Move and archive files and folders. Nothing is overwritten or deleted."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.seals import record_seals
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted, fold, numbered
from contextos_vault.storage.paths import is_clutter, is_legal_name, legal_name, path_inside_vault
from contextos_vault.storage.reading import names_in
from contextos_vault.vault.content.domains import Domain, domains
from contextos_vault.vault.snapshot import Snapshot


def move(draft: Draft, source: str, target: str, *, keep_labels: bool = False) -> str:
    """Move a file or folder, update the links to it, and return a message.

    `source` is a path or a note's name. `target` is a path, or a folder to move it into. With
    `keep_labels`, an updated link gets its old name as a label, so that it reads as before.
    """
    old = _find_source(draft.snapshot, source)
    if domain := _domain_with_folder(draft.snapshot, old):
        if draft.snapshot.layout.is_owners(old):
            raise RefusedError(
                "fixed-place",
                f"The domain {domain.name} finds {old} by its name. Nothing was moved. Rename it "
                "in Obsidian, and then give the domain the same name (rename-domain).",
            )
        raise RefusedError(
            "fixed-place",
            Message(
                f"{old} is one of the two folders of the domain {domain.name}, and cannot be "
                "renamed by itself. Rename the domain (rename-domain), or ",
                Hint.ARCHIVE,
                ". Nothing was moved.",
            ),
        )
    return _move(draft, old, target, keep_labels)


def _move(draft: Draft, old: str, target: str, keep_labels: bool = False) -> str:
    before = draft.snapshot
    new = _find_destination(draft, old, target)
    moves = {p: new + p[len(old) :] for p in before.index.paths if f"{p}/".startswith(f"{old}/")}
    require_movable(before, old, new, moves)
    record_seals(draft)  # while the logs' links still lead to the old places
    draft.move(moves)
    require_still_private(draft, moves)
    hidden = []
    if _only_changes_case(old, new):
        draft.respell(old, new)
    else:
        hidden = move_folders(draft, old, new)
    relinker = Relinker(draft, before, moves, keep_labels=keep_labels)
    unreadable = relinker.run()
    lines = [f"Moved {old} to {new}, and updated {counted(relinker.count, 'link')}."]
    if unreadable:
        lines.append(f"Unreadable, so not checked for links: {', '.join(unreadable)}.")
    if hidden:
        lines.append(f"Hidden, so left behind: {', '.join(hidden)}.")
    return "\n".join(lines)


def move_folders(draft: Draft, old: str, new: str) -> list[str]:
    """Move the tree of folders, empty ones too. Return the hidden entries, which stay behind."""
    root = draft.snapshot.root
    hidden: list[str] = []
    for folder, folders, files in os.walk(root / old):
        relative = os.path.relpath(folder, root).replace(os.sep, "/")
        if "/." not in f"/{relative}":
            draft.create_folder(new + relative[len(old) :])
            draft.remove_folder_if_empty(relative)
            names = (name for name in (*folders, *files) if not is_clutter(name))
            hidden += [f"{relative}/{name}" for name in names if name[0] == "."]
    return hidden


def archive(draft: Draft, source: str) -> str:
    """Move a file or folder to the archive. Either folder of a domain stands for both."""
    snapshot = draft.snapshot
    old = _find_source(snapshot, source)
    domain = _domain_with_folder(snapshot, old)
    folders = [f for f in domain.folders if _is_folder(snapshot, f)] if domain else [old]
    return "\n".join(_move(draft, path, free_archive_path(draft, path)) for path in folders)


def free_archive_path(draft: Draft, old: str) -> str:
    """Return an unused path in the archive for a file or folder."""
    folder = f"{draft.snapshot.layout.system}/x_archive"
    stem, extension = posixpath.splitext(old) if draft.snapshot.exists(old) else (old, "")
    options = numbered(f"{folder}/{stem}", extension)
    return next(path for path in options if not draft.is_taken(path))


def _domain_with_folder(snapshot: Snapshot, folder: str) -> Domain | None:
    return next((domain for domain in domains(snapshot) if folder in domain.folders), None)


def _relative_path(snapshot: Snapshot, given: str) -> str:
    """Return a typed path relative to the vault. Raise if it leads outside."""
    path = given.replace("\\", "/")
    if os.path.isabs(path):  # noqa: PTH117
        real = Path(os.path.realpath(path))
        if real == snapshot.root:
            return "."
        if real.is_relative_to(snapshot.root):
            # The name stays as typed, since Windows would give it the letter case that it has now.
            name = Path(path).name if fold(Path(path).name) == fold(real.name) else real.name
            path = (real.parent / name).relative_to(snapshot.root).as_posix()
    path = posixpath.normpath(path)
    path_inside_vault(snapshot.root, path)
    return path


def _find_source(snapshot: Snapshot, given: str) -> str:
    """Return the path of the one file or folder that a typed path or name refers to."""
    path = _relative_path(snapshot, given)
    for option in map(snapshot.spelled, (path, f"{path}.md")):
        if option in snapshot.index.known or _is_folder(snapshot, option):
            return option
    endings = (f"/{fold(path)}", f"/{fold(path)}.md")
    matches = [
        other for other in snapshot.index.paths if fold(other).endswith(endings) and "/" not in path
    ]
    if len(matches) == 1:
        return matches[0]
    hint = (
        f" Give its path: {', '.join(matches[:5])}."
        if matches
        else did_you_mean(path, snapshot.index.paths)
    )
    raise InputError(
        "no-such-path", f'"{given}" names no single file or folder in the vault.{hint}'
    )


def _is_folder(snapshot: Snapshot, path: str) -> bool:
    """Return whether this is a folder on disk, and is not hidden or inside a hidden one."""
    return "/." not in f"/{path}" and os.path.isdir(snapshot.root / path)  # noqa: PTH112


def _find_destination(draft: Draft, old: str, given: str) -> str:
    """Return the full new path for `old`. Raise if it is taken or has an illegal name."""
    snapshot = draft.snapshot
    typed = _relative_path(snapshot, given)
    path = snapshot.spelled(typed)
    extension = posixpath.splitext(old)[1]
    names_folder = given.endswith(("/", "\\")) or typed == "." or _is_folder(snapshot, path)
    if names_folder and not (fold(path) == fold(old) and _is_folder(snapshot, old)):
        typed = posixpath.normpath(f"{path}/{posixpath.basename(old)}")
    elif snapshot.exists(old) and _lacks_extension(typed, extension):
        typed += extension
    folder, _, name = typed.rpartition("/")
    new = f"{snapshot.spelled(folder)}/{name}" if folder else name
    parts = new.split("/")
    for depth, part in enumerate(parts, 1):
        # Asked whether "NUL" or "Notes." exists, Windows says yes. So go by the folder's listing.
        is_new = part not in names_in(snapshot.root.joinpath(*parts[: depth - 1]))
        if part.startswith(".") or (
            is_new and part not in old.split("/") and not is_legal_name(part)
        ):
            raise InputError(
                "bad-name",
                f'"{part}" is not a name that works on every system and in links. '
                f'Try "{legal_name(part)}".',
            )
    if _only_changes_case(old, new):
        is_taken = name in names_in((snapshot.root / new).parent)
    else:
        is_taken = draft.is_taken(new)
    if is_taken:
        raise RefusedError(
            "exists", f"{new} exists already. Nothing was moved. Choose another name."
        )
    return new


def _only_changes_case(old: str, new: str) -> bool:
    """Return whether two paths in one folder differ, but would be one path on some disks."""
    is_same_folder = posixpath.dirname(old) == posixpath.dirname(new)
    return is_same_folder and old != new and fold(old) == fold(new)


def _lacks_extension(name: str, extension: str) -> bool:
    """Return whether a new name needs the old file's extension added.

    A note may be called "Plan v1.2", so only `.md` counts. For an attachment any ending does.
    """
    ending = fold(posixpath.splitext(name)[1])
    return ending != ".md" if fold(extension) == ".md" else not ending


def require_still_private(draft: Draft, moves: Mapping[str, str]) -> None:
    """Raise if a private file would be public in its new place."""
    for old, new in moves.items():
        if draft.original.is_private(old) and not draft.snapshot.is_private(new):
            raise RefusedError(
                "would-unmark-private",
                f"{old} is private by its place, and would not be in its new one. Nothing was "
                "written. Give it `private: true` first, or change the `private` setting.",
            )


def require_movable(snapshot: Snapshot, old: str, new: str, moves: dict[str, str]) -> None:
    """Raise for a move into itself, of a symbolic link, or of a path that the toolkit relies on."""
    if f"{new}/".startswith(f"{old}/"):
        raise InputError("bad-name", f"{old} cannot move into itself.")
    layout = snapshot.layout
    sources = [source.path for source in snapshot.settings.sources.values()]
    fixed = (layout.settings, layout.tasks, layout.inbox, layout.project_table, *sources)
    blocked = [path for path in map(snapshot.spelled, fixed) if path in moves]
    journals = (layout.journal_folder, layout.journal_settings.weekly.folder or "")
    folders = (*journals, *sources, *(layout.own.paths.values() if layout.own else ()))
    blocked += [old for folder in folders if fold(f"{folder}/").startswith(fold(f"{old}/"))]
    if blocked and layout.is_contextos:
        message = f"{blocked[0]} is looked for at that path, so it stays. Nothing was moved."
        raise RefusedError("fixed-place", message)
    if symlinks := [path for path in moves if (snapshot.root / path).is_symlink()]:
        raise RefusedError(
            "fixed-place", f"{symlinks[0]} is a link to another file. Move it by hand."
        )
