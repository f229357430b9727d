"""Decide what an assistant may change. Every planned change is checked here."""

import posixpath
from pathlib import Path

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.links import link_parts
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, words
from contextos_vault.storage.change import BOOKKEEPING, FileChange
from contextos_vault.storage.encoding import decode
from contextos_vault.storage.paths import is_legal_name, is_linked, legal_name
from contextos_vault.vault.access import (
    is_hidden,
    leads_behind_link,
    path_in_vault,
    require_public,
    sources_holding,
)
from contextos_vault.vault.layout import READ_AS_INSTRUCTIONS, SYSTEM_FOLDERS, Kind
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.snapshot import Snapshot

# All else in the system folder steers the toolkit or an assistant, and so is protected.
_OPEN_SYSTEM_FOLDERS = ("_data/", "reference/", "x_archive/")
# With the `layout` setting these are in the system folder, and not at the vault's top.
_WORKING_FOLDERS = ("daily/", "domains/", "links/", "projects/")
_GENERATED_SYSTEM_NOTES = ("system/_resume.md", "system/_context-registry.md", "system/_map.md")


def path_to_move(snapshot: Snapshot, given: str) -> str:
    """Return the source or target of a move, keeping the final slash that marks a folder."""
    path = path_in_vault(snapshot, given) or "."
    return f"{path}/" if given.endswith("/") else path


def split_anchor(snapshot: Snapshot, given: str) -> tuple[str, str]:
    """Return the file's name in a path or a link, and the anchor that names a part of it."""
    if snapshot.exists(given.strip()):  # a file's name may look like a link with an anchor
        return given, ""
    return link_parts(given)


def target_of_write(snapshot: Snapshot, given: str, section: str) -> tuple[str, str]:
    """Return the note and the section that a `write` call means. Raise if it may not be written."""
    name, anchor = split_anchor(snapshot, given)
    is_link = given.strip().startswith(("[[", "![["))
    if not is_link and not (anchor and snapshot.resolver.resolve(name, "")):
        name, anchor = given, ""  # a new note's name is taken whole
    if anchor and section and words(anchor) != words(section):
        message = "Name the section once, in `path` or in `section`. Nothing was written."
        raise InputError("bad-option", message)
    return _path_to_write(snapshot, name, is_link=is_link), section or anchor


def _note_meant(snapshot: Snapshot, name: str, *, is_link: bool) -> str:
    """Return the existing note that a name means, else the path of a new one. Raise if in doubt."""
    path = path_in_vault(snapshot, name)
    if not path or name.rstrip().endswith(("/", "\\")):
        raise InputError("bad-name", "Give the path of a note, not of a folder.")
    is_from_top = name.strip().startswith("./") or Path(name.strip()).is_absolute()
    if is_from_top or snapshot.exists(path) or snapshot.exists(f"{path}.md"):
        return path
    folder = posixpath.dirname(path)
    if not is_link and folder and fold(folder) in snapshot.index.spellings:
        return path
    found = snapshot.resolver.resolve(path, "")
    if found is None:
        if leads_behind_link(snapshot, path) and not folder:
            raise behind_link_error(name)
        return path
    ending = f"/{fold(path).removesuffix('.md')}.md"
    fitting = [p for p in snapshot.index.kinds if fold(p).endswith(ending)]
    public = [p for p in fitting if not snapshot.is_private(p)]
    if len(public) > 1 or (public and folder and not is_link):
        raise InputError(
            "ambiguous-path",
            f'"{name[:100]}" may mean {" or ".join(public[:5])}. Nothing was written. Give the '
            f'whole path, or "./{path[:100]}" for a new note.',
        )
    return found if is_link or not folder else path


def _path_to_write(snapshot: Snapshot, name: str, *, is_link: bool) -> str:
    path = _note_meant(snapshot, name, is_link=is_link)
    is_other_file = snapshot.exists(path) or _extension(path) in (".yaml", ".json")
    if not (fold(path).endswith(".md") or is_other_file):
        path += ".md"
    path = snapshot.spelled(path)

    kind = snapshot.layout.kind(path)
    if _is_protected(snapshot, path) or kind in (Kind.GENERATED, Kind.INSTRUCTIONS):
        raise _protected_error(path)
    require_public(snapshot, path)
    if not fold(path).endswith(".md"):
        raise InputError("not-a-note", f"{path} is no note. Only Markdown notes can be written.")
    if kind is Kind.LOG:
        raise RefusedError("protected", 'A log is only added to: use `record` with kind "log".')
    if not snapshot.exists(path):
        for part in path.split("/"):
            if not is_legal_name(part):
                message = f'"{part[:100]}" cannot be a name. Try "{legal_name(part)}".'
                raise InputError("bad-name", message)
    return path


def behind_link_error(name: str) -> RefusedError:
    """Return the error for a file that exists, but only through a symbolic link."""
    return RefusedError(
        "outside-vault",
        f'"{name[:200]}" exists, but is linked in from outside the vault, so only the owner can '
        "open or change it. Links to it work.",
    )


def require_allowed(draft: Draft, *, may_touch_private: bool) -> None:
    """Raise if a draft changes a protected or private file, or moves one.

    With `may_touch_private` it may edit a private note that stays private: a ritual writes its
    block into a private journal, and a move updates a link in one.
    """
    before, after = draft.original, draft.snapshot
    edited = [path for path in draft.edited_paths() if not path.startswith(BOOKKEEPING)]
    for path in (*edited, *after.origins, *after.origins.values()):
        if _is_protected(before, path):
            raise _protected_error(path)
    for new, old in after.origins.items():
        require_public(before, old)
        require_public(after, new)
        if _extension(old) != _extension(new):
            raise RefusedError("protected", f"{old} must keep its ending. Nothing was moved.")
        # A source's options decide what is read of its files, so a move could uncover one.
        changes_source = sources_holding(before, old) != sources_holding(before, new)
        if changes_source and old not in before.index.kinds:
            why = f"Only the owner can move {old} into or out of a source. Nothing was moved."
            raise RefusedError("protected", why)
    for path in edited:
        if not (may_touch_private and after.is_private(path)):
            require_public(before, path)


def require_only_additions(draft: Draft) -> None:
    """Raise if a set-up changes a protected file that exists, or writes through a link."""
    before = draft.original
    for path in draft.edited_paths():
        is_changed = before.exists(path) and not path.startswith(BOOKKEEPING)
        if is_linked(before.root / path) or (is_changed and _is_protected(before, path)):
            raise _protected_error(path)


def require_privacy_kept(snapshot: Snapshot, file: FileChange) -> None:
    """Raise if undoing the change of a file would remove a private note or make it public."""
    holds_private_paths = file.path == snapshot.layout.settings and snapshot.settings.private
    if not (holds_private_paths or snapshot.is_private(file.path)):
        return
    if file.before:
        restored = Note(file.path, decode(file.before).text)
        if snapshot.under_private_path(file.path) or is_marked_private(restored):
            return
    why = "That would change what is private. The owner can undo it in the dashboard."
    raise RefusedError("private", why)


def without_private_names(snapshot: Snapshot, text: str) -> str:
    """Return the text with "a private note" in place of each private file's path."""
    named = [path for path in snapshot.index.paths if path in text and _is_private(snapshot, path)]
    for path in sorted(named, key=len, reverse=True):
        text = text.replace(path, "a private note")
    return text


def _is_private(snapshot: Snapshot, path: str) -> bool:
    """Return whether a file is private, without reading one that is no note."""
    if path in snapshot.index.kinds:
        return snapshot.is_private(path)
    return snapshot.under_private_path(path)


def _is_protected(snapshot: Snapshot, path: str) -> bool:
    """Return whether only the owner may change a file, such as a setting or a template."""
    folded = fold(path)
    if is_linked(snapshot.root / path):  # a link can lead into any folder
        return True
    if is_hidden(path) or posixpath.basename(folded) in READ_AS_INSTRUCTIONS:
        return True
    top, _, rest = folded.partition("/")
    if top in SYSTEM_FOLDERS:
        # Files under the other name could make that the system folder, without its settings.
        if top != fold(snapshot.layout.system):
            return True
        if snapshot.layout.own and rest.startswith(_WORKING_FOLDERS):
            return False
        return not (rest.startswith(_OPEN_SYSTEM_FOLDERS) or rest in _GENERATED_SYSTEM_NOTES)
    return snapshot.layout.kind(path) is Kind.EXEMPT  # a template can hold a script


def _extension(path: str) -> str:
    return fold(posixpath.splitext(path)[1])


def _protected_error(path: str) -> RefusedError:
    return RefusedError(
        "protected",
        f"That would change {path}, and only the owner may change settings, rituals, rules, "
        "templates, instructions, the toolkit's records and linked files."
        " Nothing was written. Ask them to.",
    )
