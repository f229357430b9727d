"""`vault upgrade`: bring the toolkit's own files in a vault up to this version."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.unread import migrate_review_lists
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.merge import content_lines, merge, same_content
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted
from contextos_vault.setup.bundled_files import (
    ROUTER,
    ShippedFile,
    ShippedRecord,
    read_record,
    template_files,
    upgraded_files,
    write_record,
)
from contextos_vault.vault.content.own_phrases import own_phrases
from contextos_vault.vault.content.tags import added_tags
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


class UpgradeStatus(StrEnum):
    """Says what the upgrade did with one file."""

    REPLACED = "replaced"
    MERGED = "merged"
    TAKEN = "taken"  # the new text took the place of the user's, which is archived
    ADDED = "added"
    LEFT = "left"  # for the user to decide
    MISSING = "missing"
    DELETED = "deleted"
    PRIVATE = "private"
    KEPT = "kept"  # it has the user's own text, and there is nothing new to decide
    CURRENT = "current"  # it equals this version's text


_HEADINGS = {
    UpgradeStatus.REPLACED: "Replaced, since you had not edited them:",
    UpgradeStatus.MERGED: "Merged, with your edits kept:",
    UpgradeStatus.TAKEN: "Replaced, with your text kept in x_archive:",
    UpgradeStatus.ADDED: "Added:",
    UpgradeStatus.LEFT: "Left as they are, for you to decide:",
    UpgradeStatus.MISSING: Message(
        "Missing, and perhaps deleted on purpose (", Hint.INIT, " adds them):"
    ),
    UpgradeStatus.DELETED: Message(
        "Deleted by you, and left out (", Hint.INIT, " brings them back):"
    ),
    UpgradeStatus.PRIVATE: "Private, so never written:",
}
_HOW_TO_DECIDE = (
    "Open each file beside its new text. To take the new text, copy all or part of it into",
    "your file. Then delete the copy in x_archive, even if you keep your file as it is:",
    Message("that tells ", Hint.UPGRADE, " that you have decided."),
    Message(Hint.TAKE_NEW),
)


@dataclass(frozen=True)
class FileUpgrade:
    """Holds what happened to one file."""

    path: str
    status: UpgradeStatus
    detail: str = ""
    copy: str = ""  # where the new text is, for a file that was left


@dataclass(frozen=True)
class UpgradeReport:
    """Holds what happened to each of the toolkit's files."""

    files: tuple[FileUpgrade, ...]
    lacks_personal_files: bool = False

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        rows = [
            {"path": file.path, "status": file.status.value, "detail": file.detail}
            for file in self.files
        ]
        return {"files": rows}

    @property
    def lines(self) -> list[str]:
        """Return the report as the command line prints it."""
        lines = [line for status in _HEADINGS for line in self._section(status)]
        current = len(self._files_with(UpgradeStatus.CURRENT))
        kept = len(self._files_with(UpgradeStatus.KEPT))
        if current or kept:
            edited = f", {kept} of them with your own text" if kept else ""
            lines.append(f"Nothing to do for {counted(current + kept, 'file')}{edited}.")
        if not self.files:
            lines.append("Nothing to upgrade: this vault uses the built-in rituals and templates.")
        if self.lacks_personal_files:
            lack = "This vault lacks personal files that these refer to."
            lines.append(Message(f"{lack} Run ", Hint.INIT, "."))
        return lines if lines[-1:] != [""] else lines[:-1]

    def _files_with(self, status: UpgradeStatus) -> list[FileUpgrade]:
        return [file for file in self.files if file.status is status]

    def _section(self, status: UpgradeStatus) -> list[str]:
        """Return the report's lines for the files with one status."""
        files = self._files_with(status)
        rows = [
            Message(f"  {file.path}: ", file.detail) if file.detail else f"  {file.path}"
            for file in files
        ]
        advice = _HOW_TO_DECIDE if any(file.copy for file in files) else ()
        return [_HEADINGS[status], *rows, *advice, ""] if files else []


def upgrade(
    draft: Draft, *, take_new: bool = False, take: Collection[str] = (), keep: Collection[str] = ()
) -> UpgradeReport:
    """Add, replace or merge each bundled file, and never lose what the user wrote.

    With `take_new`, a file that cannot be merged is archived and replaced, instead of left.
    `take` does that for only some files. Those in `keep` stay, and count as decided.
    """
    snapshot = draft.snapshot
    _require_contextos(snapshot)
    record = read_record(snapshot)
    record.owner = _router_owner(snapshot, record)
    files = upgraded_files(snapshot, record.owner)
    can_tell_new_files = bool(record.files) or not _was_set_up(snapshot, files)
    if snapshot.layout.own and not snapshot.exists(f"{snapshot.layout.system}/{ROUTER}"):
        # `adopt` adds none of these files, and the built-in ones serve in their place.
        files = {path: text for path, text in files.items() if draft.is_taken(path)}
    outcomes = []
    for path, text in files.items():
        if snapshot.is_private(snapshot.spelled(path)):
            outcome = FileUpgrade(path, UpgradeStatus.PRIVATE)
        elif draft.is_taken(path):
            if snapshot.spelled(path) in keep:
                record.files[path] = ShippedFile(text)  # all that differs is now the user's edit
            entry = record.files.get(path, ShippedFile())
            takes_new = take_new or snapshot.spelled(path) in take
            outcome = _update_file(draft, path, text, entry, take_new=takes_new)
        elif path in record.files:
            outcome = _absent_file(path, record.files[path])
        else:
            outcome = (
                _add_file(draft, path, text)
                if can_tell_new_files
                else FileUpgrade(path, UpgradeStatus.MISSING)
            )
        _record_outcome(record, outcome, text)
        outcomes.append(replace(outcome, path=snapshot.spelled(path)))
    write_record(draft, record)
    migrate_review_lists(draft)
    added = any(outcome.status is UpgradeStatus.ADDED for outcome in outcomes)
    return UpgradeReport(tuple(outcomes), added and _lacks_personal_files(snapshot, files))


def _router_owner(snapshot: Snapshot, record: ShippedRecord) -> str:
    """Return the owner's name as the router has it, or else as recorded, or else as set now.

    A later change to the settings is no reason to rewrite the router.
    """
    path = f"{snapshot.layout.system}/{ROUTER}"
    names = [name for name in (record.owner, snapshot.settings.name, "") if name is not None]
    router = snapshot.note_including_private(path)
    matching = (
        name
        for name in names
        if router and same_content(router.text, upgraded_files(snapshot, name).get(path, ""))
    )
    return next(matching, names[0])


def record_shipped(draft: Draft, name: str) -> None:
    """Record, after `init`, the base of each file that it wrote or that equals the bundled text."""
    snapshot = draft.snapshot
    record = read_record(snapshot)
    if not draft.original.exists(f"{snapshot.layout.system}/{ROUTER}"):
        record.owner = name
    record.owner = _router_owner(snapshot, record)
    for path, text in upgraded_files(snapshot, record.owner).items():
        record.files.setdefault(path, ShippedFile())
        note = snapshot.note_including_private(path)
        if note and (note.path in snapshot.edited or same_content(note.text, text)):
            record.files[path] = ShippedFile(text)
    write_record(draft, record)


def _require_contextos(snapshot: Snapshot) -> None:
    if not snapshot.layout.is_contextos:
        raise InputError(
            "not-set-up",
            Message(
                f"{snapshot.root} is not a ContextOS vault yet, so there is nothing to upgrade. "
                "Nothing was written. Run ",
                Hint.INIT,
                " first.",
            ),
        )


def _was_set_up(snapshot: Snapshot, files: dict[str, str]) -> bool:
    """Return whether the toolkit has put files here, so an absent one may have been deleted."""
    return snapshot.exists(snapshot.layout.settings) or any(
        (note := snapshot.note_including_private(path)) and same_content(note.text, text)
        for path, text in files.items()
    )


def _lacks_personal_files(snapshot: Snapshot, upgraded: dict[str, str]) -> bool:
    """Return whether the system folder lacks a file that only `init` writes."""
    personal = template_files(snapshot).keys() - upgraded.keys()
    return any(
        not snapshot.exists(path) for path in personal if path.startswith(snapshot.layout.system)
    )


def _record_outcome(record: ShippedRecord, outcome: FileUpgrade, text: str) -> None:
    """Note in the record a file's new base, or the archived copy of its new text."""
    if outcome.status is UpgradeStatus.MISSING and outcome.detail:
        return  # it could not be added, so it is still new next time
    entry = record.files.setdefault(outcome.path, ShippedFile())
    if outcome.status in (
        UpgradeStatus.CURRENT,
        UpgradeStatus.REPLACED,
        UpgradeStatus.MERGED,
        UpgradeStatus.TAKEN,
        UpgradeStatus.ADDED,
    ):
        record.files[outcome.path] = ShippedFile(text)
    elif outcome.copy:
        entry.offered = outcome.copy


def _absent_file(path: str, entry: ShippedFile) -> FileUpgrade:
    """Report a recorded file that is absent: as deleted, if it is known to have been here."""
    was_here = entry.base is not None or entry.offered
    return FileUpgrade(path, UpgradeStatus.DELETED if was_here else UpgradeStatus.MISSING)


def _add_file(draft: Draft, path: str, text: str) -> FileUpgrade:
    if problem := _try_write(draft, path, text):
        return FileUpgrade(path, UpgradeStatus.MISSING, problem)
    return FileUpgrade(path, UpgradeStatus.ADDED, _router_reminder(path))


def _update_file(
    draft: Draft, path: str, text: str, entry: ShippedFile, *, take_new: bool
) -> FileUpgrade:
    """Bring an existing file up to `text` by a three-way merge, or leave it for the user."""
    note = draft.snapshot.note_including_private(path)
    if note is None:
        reason = draft.snapshot.why_unreadable(path) or "it is a folder or a link, not a file"
        return FileUpgrade(path, UpgradeStatus.LEFT, f"It cannot be read: {reason}.")
    if same_content(note.text, text):
        return FileUpgrade(path, UpgradeStatus.CURRENT)
    if entry.base is not None and same_content(entry.base, text):
        return FileUpgrade(
            path, UpgradeStatus.KEPT, "You edited it, and this version has nothing new for it."
        )
    if entry.offered == _copy_path(draft.snapshot, path, note.text):
        entry = ShippedFile(note.text)  # an earlier version's text was taken whole
    copy = _copy_path(draft.snapshot, path, text)
    if entry.offered == copy and not draft.is_taken(copy):
        return FileUpgrade(
            path, UpgradeStatus.KEPT, "You have seen this version's text and decided."
        )
    if entry.base is None:
        problem = "It differs from this version's, and nothing tells which lines are yours."
    elif not (problem := _try_merge(draft, note, entry.base, text)):
        untouched = same_content(note.text, entry.base)
        return FileUpgrade(
            path,
            UpgradeStatus.REPLACED if untouched else UpgradeStatus.MERGED,
            _router_reminder(path),
        )
    if take_new:
        return _take_new_text(draft, path, note, text)
    return _archive_new_text(draft, FileUpgrade(path, UpgradeStatus.LEFT, problem), copy, text)


def _take_new_text(draft: Draft, path: str, note: Note, text: str) -> FileUpgrade:
    """Archive the user's text of a file, and write the new text in its place."""
    before = draft.snapshot
    copy = _copy_path(before, path, note.text, "yours")
    is_archived = draft.is_taken(copy) and draft.open(copy).text == note.text
    if not is_archived and (draft.is_taken(copy) or _try_write(draft, copy, note.text)):
        return FileUpgrade(path, UpgradeStatus.LEFT, f'Your text cannot be kept in "{copy}".')
    if problem := _try_write(draft, note.path, text + _lines_that_stay(before, note, text)):
        draft.snapshot = before
        return FileUpgrade(path, UpgradeStatus.LEFT, problem)
    detail = f'Yours is "{PurePosixPath(copy).name}". {_router_reminder(path)}'
    return FileUpgrade(path, UpgradeStatus.TAKEN, detail.rstrip())


def _lines_that_stay(snapshot: Snapshot, note: Note, text: str) -> str:
    """Return the user's trigger phrases or tags in a note, as lines to follow its new text."""
    if snapshot.kind(note.path) is Kind.RITUAL:
        phrases = (*note.properties.texts("triggers"), *own_phrases(note))
        known = Note(note.path, text).properties.texts("triggers")
        quoted = [f'"{phrase}"' for phrase in dict.fromkeys(phrases) if phrase not in known]
        return f"\n**Triggers:** {' / '.join(quoted)}\n" if quoted else ""
    if note.path.lower().endswith("/_rules-tagging.md") and (tags := added_tags(snapshot)):
        return "\n" + "".join(f"- `#{tag}`\n" for tag in tags)
    return ""


def _try_merge(draft: Draft, note: Note, base: str, text: str) -> str:
    """Merge `text` into the note. Return why that failed, or ""."""
    merged = merge(base, note.text, text)
    if merged is None:
        return "You and this version changed the same part."
    if _has_bad_yaml(note.path, merged) and not _has_bad_yaml(note.path, note.text):
        return "Your edits and this version's together would not be valid YAML."
    return _try_write(draft, note.path, merged)


def _has_bad_yaml(path: str, text: str) -> bool:
    """Return whether a note's properties, or a `.base` file, are invalid YAML.

    No rule looks at templates or table views, so validation would pass them.
    """
    note = Note(path, f"---\n{text}\n---\n" if path.endswith(".base") else text)
    return note.properties.error is not None


def _try_write(draft: Draft, path: str, text: str) -> str:
    """Write the file unless that adds an error. Return why it was not written, or ""."""
    since = draft.snapshot
    try:
        with draft.all_or_nothing():
            draft.write(path, text)
            draft.check(since)
    except RefusedError as error:
        return f"The new text was not put in. {error.reason}"
    return ""


def _copy_path(snapshot: Snapshot, path: str, text: str, whose: str = "new") -> str:
    """Return the archive path for a file's new text, or for the user's.

    It has the text's checksum, so that it overwrites no earlier copy and catches no bare link.
    """
    file = PurePosixPath(path)
    checksum = digest("\n".join(content_lines(text)), 6)
    return (
        f"{snapshot.layout.system}/x_archive/upgrade/{file.stem} ({whose} {checksum}){file.suffix}"
    )


def _archive_new_text(draft: Draft, outcome: FileUpgrade, copy: str, text: str) -> FileUpgrade:
    """Put the new text at the path `copy`, and return the outcome with where to find it."""
    if not draft.is_taken(copy) and (
        draft.snapshot.is_private(copy) or _try_write(draft, copy, text)
    ):  # the copy cannot be written
        advice = Message("To get the new text, rename your file and run ", Hint.INIT, ".")
        return replace(outcome, detail=Message(outcome.detail, " ", advice))
    return replace(outcome, detail=f'{outcome.detail} The new text is in "{copy}".', copy=copy)


def _router_reminder(path: str) -> str:
    return "Paste it into Claude's project instructions." if path.endswith(ROUTER) else ""
