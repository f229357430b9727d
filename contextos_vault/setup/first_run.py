"""Choose between `init` and `adopt` for a folder that is set up without a terminal.

The owner picked the folder in a dialog and cannot see the plan, so a likely wrong pick is refused.
"""

import os
import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from posixpath import basename

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.seals import record_seals
from contextos_vault.errors import NOTHING_WRITTEN, InputError, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted, fold
from contextos_vault.setup.adopt.apply import adopt
from contextos_vault.setup.adopt.folders import owners_notes
from contextos_vault.setup.adopt.proposal import AdoptAnswers, already_set_up, propose
from contextos_vault.setup.bundled_files import ROUTER
from contextos_vault.setup.folder_state import needs_setup
from contextos_vault.setup.init import InitAnswers, restore_working_notes, scaffold
from contextos_vault.vault.layout import READ_AS_INSTRUCTIONS, SYSTEM_FOLDERS
from contextos_vault.vault.paths import matches, normalize_vault_path
from contextos_vault.vault.snapshot import Snapshot

_GENERAL_FOLDERS = ("documents", "desktop", "downloads")
_PICK_ANOTHER = "in the settings of the extension or plugin, and then start a new conversation."
# The name goes into the assistant's instructions, so it may hold nothing but a name.
_NAME = re.compile(r"[^\x00-\x1f<>{}\[\]`|$%#\\:]{0,80}")
_EMAIL = re.compile(r"[\w.+'-]+@[\w.-]+")


class SetupMethod(Enum):
    """Names a way to set a folder up."""

    STANDARD = auto()  # add the standard folders
    ADOPT = auto()  # use the owner's folders


@dataclass(frozen=True)
class SetupPreview:
    """Holds what setting up would do, in lines for the owner."""

    lines: list[str]
    needs_domains: bool  # none was found or named


def choose_method(snapshot: Snapshot, own_folders: bool | None) -> SetupMethod:
    """Return how to set the folder up. Unless the owner has said, one with notes is adopted."""
    if own_folders is None:
        # Obsidian puts a welcome note into each new vault.
        ignored = ("welcome.md", *READ_AS_INSTRUCTIONS)
        notes = {path for path in snapshot.index.kinds if fold(basename(path)) not in ignored}
        # A briefing that ran before the set-up has made today's note.
        own_folders = bool(notes - {snapshot.layout.daily(snapshot.today)})
    return SetupMethod.ADOPT if own_folders and snapshot.index.kinds else SetupMethod.STANDARD


def preview(snapshot: Snapshot, answers: AdoptAnswers, method: SetupMethod) -> SetupPreview:
    """Return what `set_up` would do, or raise if the folder or an answer cannot be used."""
    snapshot, answers = _prepared(snapshot, answers, method)
    root, system = snapshot.root, snapshot.layout.system
    notes = counted(len(snapshot.index.kinds), "note")
    domains = [*answers.owner.domains]
    if method is SetupMethod.ADOPT:
        proposal = propose(snapshot, answers)
        domains = [area.name for area in proposal.areas]
        lines = [
            f"{root} has {notes}. Setting up keeps the owner's folders, changes none of their "
            f"files, and adds one folder, {system}/. This was found:",
            *proposal.lines,
        ]
    else:
        lines = [
            f"{root} {_contents(snapshot)}. Setting up adds the standard folders, such as Daily, "
            f"Domains, Projects and {system}, and overwrites nothing."
        ]
    if answers.owner.private:
        lines.append(f"Private, and never shown to Claude: {', '.join(answers.owner.private)}.")
    return SetupPreview([*lines, *_other_obsidian_vaults(snapshot)], not domains)


def set_up(draft: Draft, answers: AdoptAnswers, method: SetupMethod) -> list[str]:
    """Plan the set-up, and return what the owner should know about the result."""
    draft.snapshot, answers = _prepared(draft.snapshot, answers, method)
    if method is not SetupMethod.ADOPT:
        for path in answers.owner.private:
            if not draft.original.index.kinds and not {"*", "?"} & set(path):
                draft.create_folder(path.strip("/").removesuffix(".md"))
        return scaffold(draft, answers.owner)
    adoption = adopt(draft, answers)
    if not adoption.contexts:
        message = "No areas of work were found, and notes are filed by them. Ask the owner for some"
        raise InputError("bad-option", f"{message}, and give them as `domains`. {NOTHING_WRITTEN}")
    return [f"First context of {line}." for line in adoption.contexts]


def add_what_is_missing(draft: Draft, domain: str) -> list[str]:
    """Set a folder up without asking, or complete a vault. Return remarks for the owner."""
    snapshot = draft.snapshot
    named = [domain] if domain else []
    if needs_setup(snapshot) and choose_method(snapshot, None) is SetupMethod.ADOPT:
        found = [area.name for area in propose(snapshot, AdoptAnswers()).areas]
        adoption = adopt(draft, AdoptAnswers(InitAnswers(domains=[*found, *named])))
        places = [
            f"{role}: {place.path}" for role, place in adoption.proposal.found.items() if place.path
        ]
        return [f"Your own folders are kept. Found: {'; '.join(places) or 'no special ones'}."]
    if snapshot.layout.own and not snapshot.exists(f"{snapshot.layout.system}/{ROUTER}"):
        # `adopt` adds no templates or rules, so those are not missing.
        return restore_working_notes(draft, named)
    remarks = scaffold(draft, InitAnswers(domains=named))
    record_seals(draft)
    return remarks


def _prepared(
    snapshot: Snapshot, answers: AdoptAnswers, method: SetupMethod
) -> tuple[Snapshot, AdoptAnswers]:
    """Check the folder and the answers. Return both, with the private folders in force already."""
    if answers.owner.private and snapshot.layout.is_contextos:
        why = f"This vault is set up already, so nothing was made private. {NOTHING_WRITTEN} "
        raise RefusedError("exists", Message(why, "The owner can, with ", Hint.PRIVATE_LIST, "."))
    if not needs_setup(snapshot):
        raise already_set_up(snapshot)
    _require_suitable(snapshot)
    _require_plain_answers(answers.owner.check())
    if method is not SetupMethod.ADOPT and (answers.places or answers.properties):
        why = "`places` and `properties` apply only where the owner's own folders are kept."
        raise InputError("bad-option", f"{why} {NOTHING_WRITTEN}")
    private = tuple(_private_path(snapshot, typed) for typed in answers.owner.private)
    snapshot = replace(snapshot, settings=replace(snapshot.settings, private=private))
    return snapshot, replace(answers, owner=replace(answers.owner, private=private))


def _require_suitable(snapshot: Snapshot) -> None:
    """Raise if the folder holds a vault, holds much else than notes, or cannot be written."""
    root = snapshot.root
    if inner := _inner_vault(snapshot):
        why = f"{root} holds the vault {inner}, whose privacy settings do not apply from here."
        advice = "The owner should pick that folder instead"
    elif _is_general_folder(root) and not (root / ".obsidian").is_dir():
        why = f"{root} is a folder for all kinds of files, and Claude could read every note in it."
        advice = "The owner should pick their notes folder, or a new empty one,"
    elif not os.access(root if root.exists() else root.parent, os.W_OK):
        why = f"{root} cannot be written to."
        advice = "The owner should make it writable, or pick another folder"
    else:
        return
    raise RefusedError("wrong-folder", f"{why} {NOTHING_WRITTEN} {advice} {_PICK_ANOTHER}")


def _inner_vault(snapshot: Snapshot) -> str:
    """Return the folder of a ContextOS vault inside this one, or an empty string."""
    systems = "|".join(SYSTEM_FOLDERS)
    sign = re.compile(rf"(.+?)/(?:{systems})/(?:contextos\.yaml$|_data/)", re.I)
    return next((match[1] for match in map(sign.match, snapshot.index.paths) if match), "")


def _is_general_folder(root: Path) -> bool:
    """Return whether a folder is the home folder, one above it, or one such as Documents."""
    home = Path(os.path.realpath(Path.home()))
    if home.is_relative_to(root) or root == root.parent:
        return True
    # OneDrive moves these folders into one of its own.
    return fold(root.name) in _GENERAL_FOLDERS and home in root.parents[:2]


def _require_plain_answers(owner: InitAnswers) -> None:
    if not _NAME.fullmatch(owner.name):
        raise InputError("bad-name", f"Give just the owner's name, on one line. {NOTHING_WRITTEN}")
    for email in owner.emails:
        if not _EMAIL.fullmatch(email):
            message = f'"{email[:80]}" is no email address. {NOTHING_WRITTEN}'
            raise InputError("bad-option", message)


def _private_path(snapshot: Snapshot, typed: str) -> str:
    """Return an entry for the `private` setting. Raise if a slip would leave notes public."""
    path = normalize_vault_path(typed.strip()).removeprefix(f"{snapshot.root.as_posix()}/")
    is_inside = bool(path) and not Path(path).anchor and not {".", ".."} & {*path.split("/")}
    if is_inside and (
        not snapshot.index.kinds  # it is yet to be made
        or (snapshot.root / path).is_dir()
        or any(matches(path, other) for other in snapshot.index.paths)
    ):
        return path
    folders = {note.rpartition("/")[0] for note in owners_notes(snapshot)} - {""}
    raise InputError(
        "bad-option",
        f'There is no folder or note "{typed[:100]}" in this folder to keep private.'
        f"{did_you_mean(path, folders)} {NOTHING_WRITTEN}",
    )


def _contents(snapshot: Snapshot) -> str:
    """Return a phrase on what a folder holds, such as "is empty"."""
    if not snapshot.root.exists():
        return "does not exist, and would be made. If the owner had notes there, check the path"
    notes, files = len(snapshot.index.kinds), len(snapshot.index.paths)
    if not files:
        return "is empty"
    return f"has {counted(notes, 'note')} and {counted(files - notes, 'other file')}"


def _other_obsidian_vaults(snapshot: Snapshot) -> list[str]:
    """Return a warning if the vault that the owner opens in Obsidian is above or below this one."""
    root = snapshot.root
    if (root / ".obsidian").is_dir():
        return []
    folders = {folder for path in owners_notes(snapshot) for folder in Path(path).parents}
    below = [root / folder for folder in sorted(folders)]
    for folder in (*root.parents, *below):
        if os.path.isdir(folder / ".obsidian"):  # noqa: PTH112 (a parent may be unreadable)
            advice = f"If the owner meant that folder, they should pick it {_PICK_ANOTHER}"
            return [f"Obsidian's vault is {folder}, and not this folder. {advice}"]
    return []
