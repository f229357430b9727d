"""Moving and archiving files and folders. Nothing is overwritten, and nothing is deleted."""

import os
import posixpath

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.seals import record_seals
from contextos_vault.errors import InputError, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted, fold, numbered
from contextos_vault.storage.paths import confined, is_legal_name, legal_name
from contextos_vault.vault.content.domains import Domain, domains
from contextos_vault.vault.layout import INBOX, ROLLUP, TASKS
from contextos_vault.vault.snapshot import Snapshot


def move(draft: Draft, source: str, target: str, *, keep_labels: bool = False) -> str:
    """`source` is a path or a note's name; `target` a path, or a folder to move it into."""
    old = _existing(draft.snapshot, source)
    if domain := _domain_in(draft.snapshot, old):
        raise RefusedError(
            "fixed-place",
            Message(
                f"{old} is one of the two folders of the domain {domain.name}, which cannot be "
                "renamed here. Give its context an alias instead, or ",
                Hint.ARCHIVE,
                ". Nothing was moved.",
            ),
        )
    return _move(draft, old, target, keep_labels)


def _move(draft: Draft, old: str, target: str, keep_labels: bool = False) -> str:
    before = draft.snapshot
    new = _destination(draft, old, target)
    moves = {p: new + p[len(old) :] for p in before.index.paths if f"{p}/".startswith(f"{old}/")}
    _require_movable(before, old, new, moves)
    record_seals(draft)  # while the logs' links still lead to the old places
    draft.move(moves)
    for path, moved in moves.items():
        if before.is_private(path) and not draft.snapshot.is_private(moved):
            raise RefusedError(
                "would-unmark-private",
                f"{path} is private by its place, and would not be under {new}. Nothing was moved. "
                "Give it `private: true` first, or change the `private` setting.",
            )
    hidden: list[str] = []
    for folder, folders, files in os.walk(before.root / old):
        relative = os.path.relpath(folder, before.root).replace(os.sep, "/")
        if "/." not in f"/{relative}":
            draft.create_folder(new + relative[len(old) :])
            draft.vacate(relative)
            hidden += [f"{relative}/{name}" for name in (*folders, *files) if name[0] == "."]
    relinker = Relinker(draft, before, moves, keep_labels=keep_labels)
    unread = relinker.run()
    said = f"Moved {old} to {new}, and updated {counted(relinker.count, 'link')}."
    if unread:
        said += f"\nUnreadable, so not checked for links: {', '.join(unread)}."
    return f"{said}\nHidden, so left behind: {', '.join(hidden)}." if hidden else said


def archive(draft: Draft, source: str) -> str:
    """Either folder of a domain stands for both."""
    snapshot = draft.snapshot
    old = _existing(snapshot, source)
    domain = _domain_in(snapshot, old)
    folders = [f for f in domain.folders if _is_folder(snapshot, f)] if domain else [old]
    return "\n".join(_move(draft, path, _archived(draft, path)) for path in folders)


def _archived(draft: Draft, old: str) -> str:
    folder = f"{draft.snapshot.layout.system}/x_archive"
    stem, extension = posixpath.splitext(old) if draft.snapshot.exists(old) else (old, "")
    options = numbered(f"{folder}/{stem}", extension)
    return next(path for path in options if not draft.is_taken(path))


def _domain_in(snapshot: Snapshot, folder: str) -> Domain | None:
    return next((domain for domain in domains(snapshot) if folder in domain.folders), None)


def _relative(snapshot: Snapshot, given: str) -> str:
    path = given.replace("\\", "/")
    if os.path.isabs(given):  # noqa: PTH117
        path = os.path.relpath(os.path.realpath(given), snapshot.root).replace(os.sep, "/")
    path = posixpath.normpath(path)
    confined(snapshot.root, path)
    return path


def _existing(snapshot: Snapshot, given: str) -> str:
    path = _relative(snapshot, given)
    for option in map(snapshot.spelled, (path, f"{path}.md")):
        if option in snapshot.index.known or _is_folder(snapshot, option):
            return option
    ending = (f"/{fold(path)}", f"/{fold(path)}.md")
    named = [
        other for other in snapshot.index.paths if fold(other).endswith(ending) and "/" not in path
    ]
    if len(named) == 1:
        return named[0]
    hint = (
        f" Give its path: {', '.join(named[:5])}."
        if named
        else did_you_mean(path, snapshot.index.paths)
    )
    raise InputError(
        "no-such-path", f'"{given}" names no single file or folder in the vault.{hint}'
    )


def _is_folder(snapshot: Snapshot, path: str) -> bool:
    return "/." not in f"/{path}" and os.path.isdir(snapshot.root / path)  # noqa: PTH112


def _destination(draft: Draft, old: str, given: str) -> str:
    snapshot = draft.snapshot
    typed = _relative(snapshot, given)
    path, extension = snapshot.spelled(typed), posixpath.splitext(old)[1]
    if path != old and (given.endswith("/") or typed == "." or _is_folder(snapshot, path)):
        typed = posixpath.normpath(f"{path}/{posixpath.basename(old)}")
    elif snapshot.exists(old) and _lacks_extension(typed, extension):
        typed += extension
    folder, _, name = typed.rpartition("/")
    new = f"{snapshot.spelled(folder)}/{name}" if folder else name
    parts = new.split("/")
    for depth, part in enumerate(parts, 1):
        is_made = not os.path.lexists(snapshot.root / "/".join(parts[:depth]))
        if part.startswith(".") or (
            is_made and part not in old.split("/") and not is_legal_name(part)
        ):
            raise InputError(
                "bad-name",
                f'"{part}" is not a name that works on every system and in links. '
                f'Try "{legal_name(part)}".',
            )
    is_recasing = fold(new) == fold(old) and not os.path.lexists(snapshot.root / new)
    if draft.is_taken(new) and not is_recasing:
        raise RefusedError(
            "exists", f"{new} exists already. Nothing was moved. Choose another name."
        )
    return new


def _lacks_extension(name: str, extension: str) -> bool:
    """A note may be called "Plan v1.2"; an attachment's new ending is meant as one."""
    ending = fold(posixpath.splitext(name)[1])
    return ending != ".md" if fold(extension) == ".md" else not ending


def _require_movable(snapshot: Snapshot, old: str, new: str, moves: dict[str, str]) -> None:
    if f"{new}/".startswith(f"{old}/"):
        raise InputError("bad-name", f"{old} cannot move into itself.")
    layout = snapshot.layout
    sources = [source.path for source in snapshot.settings.sources.values()]
    fixed = (layout.settings, TASKS, INBOX, ROLLUP, *sources)
    held = [path for path in map(snapshot.spelled, fixed) if path in moves]
    folders = (layout.journal_folder, *sources)
    held += [old for folder in folders if fold(f"{folder}/").startswith(fold(f"{old}/"))]
    if held and layout.is_contextos:
        message = f"{held[0]} is looked for at that path, so it stays. Nothing was moved."
        raise RefusedError("fixed-place", message)
    if linked := [path for path in moves if (snapshot.root / path).is_symlink()]:
        raise RefusedError(
            "fixed-place", f"{linked[0]} is a link to another file. Move it by hand."
        )
