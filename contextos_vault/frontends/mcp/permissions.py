"""What an assistant may not touch. Every planned change is held against this before it is made."""

import os
import posixpath
from functools import partial

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.links import link_parts
from contextos_vault.markdown.text import fold
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.paths import is_legal_name, legal_name
from contextos_vault.vault.layout import READ_AS_INSTRUCTIONS, SYSTEM_FOLDERS, Kind
from contextos_vault.vault.paths import normalize_vault_path
from contextos_vault.vault.snapshot import Snapshot

# All else in the system folder steers the toolkit or an assistant.
_OPEN = ("_data/", "reference/", "x_archive/")
_KEPT_BY_US = ("system/_resume.md", "system/_context-registry.md", "system/_map.md")


def inside(snapshot: Snapshot, given: str) -> str:
    """A path as the vault spells it. It is never looked up on disk."""
    path = normalize_vault_path(given.strip())
    root = f"{snapshot.root.as_posix()}/"
    path = posixpath.normpath(f"{path}/".removeprefix(root).rstrip("/") or ".")
    if path == ".":
        return ""
    if path.startswith("/") or ":" in path.partition("/")[0][:2] or _is_hidden(path):
        raise RefusedError(
            "outside-vault",
            f'"{given[:100]}" is outside the vault or in a hidden folder. Give a path from the '
            "vault's top, such as Daily/Tasks.md.",
        )
    return snapshot.spelled(path)


def without_private_names(snapshot: Snapshot, text: str) -> str:
    named = (path for path in snapshot.index.paths if path in text)
    for path in sorted(filter(partial(_is_private, snapshot), named), key=len, reverse=True):
        text = text.replace(path, "a private note")
    return text


def _is_private(snapshot: Snapshot, path: str) -> bool:
    return (
        snapshot.is_private(path)
        if path in snapshot.index.kinds
        else snapshot.under_private_path(path)
    )


def note_to_write(snapshot: Snapshot, given: str) -> str:
    name = link_parts(given)[0] if given.strip().startswith("[[") else given
    path = inside(snapshot, name)
    # A name or a link means the note that `read` would give.
    path = (snapshot.resolver.resolve(path, "") if "/" not in path or name != given else "") or path
    is_other_file = snapshot.exists(path) or posixpath.splitext(path)[1].lower() in (
        ".yaml",
        ".json",
    )
    path = snapshot.spelled(path if fold(path).endswith(".md") or is_other_file else f"{path}.md")
    kind = snapshot.layout.kind(path)
    if _is_protected(snapshot, path) or kind in (Kind.GENERATED, Kind.INSTRUCTIONS):
        raise _protected(path)
    require_public(snapshot, path)
    if not fold(path).endswith(".md"):
        raise InputError("not-a-note", f"{path} is no note. Only Markdown notes can be written.")
    if kind is Kind.LOG:
        raise RefusedError("protected", 'A log is only added to: use `record` with kind "log".')
    for part in () if snapshot.exists(path) else path.split("/"):
        if not is_legal_name(part):
            raise InputError(
                "bad-name", f'"{part[:100]}" cannot be a name. Try "{legal_name(part)}".'
            )
    return path


def require_public(snapshot: Snapshot, path: str) -> None:
    if snapshot.is_private(path):
        raise RefusedError("private", "That is private. Only its owner can open or change it.")


def require_allowed(draft: Draft, *, may_touch_private: bool) -> None:
    """A ritual may write its block into a private journal, and a move may mend a link in one."""
    before, after = draft.original, draft.snapshot
    changed = (
        p for p, note in after.edited.items() if note is not before.note_including_private(p)
    )
    paths = [path for path in changed if not path.startswith(BOOKKEEPING)]
    for path in (*paths, *after.origins, *after.origins.values()):
        if _is_protected(before, path):
            raise _protected(path)
    for new, old in after.origins.items():
        require_public(before, old)
        require_public(after, new)
        if fold(posixpath.splitext(old)[1]) != fold(posixpath.splitext(new)[1]):
            raise RefusedError("protected", f"{old} must keep its ending. Nothing was moved.")
    for path in (path for path in paths if before.is_private(path)):
        if not (may_touch_private and after.is_private(path)):
            require_public(before, path)


def _is_protected(snapshot: Snapshot, path: str) -> bool:
    folded = fold(path)
    top, _, rest = folded.partition("/")
    place = snapshot.root / path
    if fold(os.path.realpath(place)) != fold(str(place)):  # a link can lead into any folder
        return True
    if _is_hidden(path) or posixpath.basename(folded) in READ_AS_INSTRUCTIONS:
        return True
    if top in SYSTEM_FOLDERS:
        # Files under the other name could make that the system folder, without its settings.
        is_active = top == fold(snapshot.layout.system)
        return not (is_active and (rest.startswith(_OPEN) or rest in _KEPT_BY_US))
    return snapshot.layout.kind(path) is Kind.EXEMPT  # a template can hold a script


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in path.split("/"))


def _protected(path: str) -> RefusedError:
    return RefusedError(
        "protected",
        f"That would change {path}, and only the owner may change settings, rituals, rules, "
        "templates, instructions, the toolkit's records and linked files."
        " Nothing was written. Ask them to.",
    )
