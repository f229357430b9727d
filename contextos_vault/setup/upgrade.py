"""`vault upgrade`: bringing the toolkit's own files in a vault up to this version."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.unread import migrate_review_lists
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.merge import content_lines, merge, same_content
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted
from contextos_vault.setup.bundled_files import (
    ROUTER,
    Entry,
    ShippedRecord,
    read_record,
    template_files,
    upgraded_files,
    write_record,
)
from contextos_vault.vault.snapshot import Snapshot


class Status(StrEnum):
    REPLACED = "replaced"
    MERGED = "merged"
    ADDED = "added"
    LEFT = "left"
    MISSING = "missing"
    DELETED = "deleted"
    PRIVATE = "private"
    KEPT = "kept"
    CURRENT = "current"


_HEADINGS = {
    Status.REPLACED: "Replaced, since you had not edited them:",
    Status.MERGED: "Merged, with your edits kept:",
    Status.ADDED: "Added:",
    Status.LEFT: "Left as they are, for you to decide:",
    Status.MISSING: "Missing, and perhaps deleted on purpose (`vault init` adds them):",
    Status.DELETED: "Deleted by you, and left out (`vault init` brings them back):",
    Status.PRIVATE: "Private, so never written:",
}
_HOW_TO_DECIDE = (
    "Open each file beside its new text. To take the new text, copy all or part of it into",
    "your file. Then delete the copy in x_archive, even if you keep your file as it is:",
    "that tells `vault upgrade` that you have decided.",
)


@dataclass(frozen=True)
class Outcome:
    path: str
    status: Status
    detail: str = ""
    copy: str = ""  # where the new text is, for a file that was left


@dataclass(frozen=True)
class UpgradeReport:
    files: tuple[Outcome, ...]
    lacks_personal_files: bool = False

    def as_json(self) -> dict[str, Any]:
        rows = [{"path": f.path, "status": f.status.value, "detail": f.detail} for f in self.files]
        return {"files": rows}

    @property
    def lines(self) -> list[str]:
        lines = [line for status in _HEADINGS for line in self._group(status)]
        current, kept = (len(self._with(status)) for status in (Status.CURRENT, Status.KEPT))
        if current or kept:
            edited = f", {kept} of them with your own text" if kept else ""
            lines.append(f"Nothing to do for {counted(current + kept, 'file')}{edited}.")
        if self.lacks_personal_files:
            lines.append("This vault lacks personal files that these refer to. Run `vault init`.")
        return lines if lines[-1:] != [""] else lines[:-1]

    def _with(self, status: Status) -> list[Outcome]:
        return [file for file in self.files if file.status is status]

    def _group(self, status: Status) -> list[str]:
        files = self._with(status)
        rows = [f"  {file.path}{file.detail and ': '}{file.detail}" for file in files]
        advice = _HOW_TO_DECIDE if any(file.copy for file in files) else ()
        return [_HEADINGS[status], *rows, *advice, ""] if files else []


def upgrade(draft: Draft) -> UpgradeReport:
    snapshot = draft.snapshot
    _require_contextos(snapshot)
    record = read_record(snapshot)
    record.owner = owner_in(snapshot, record)
    files = upgraded_files(snapshot, record.owner)
    knows_past = bool(record.files) or not _was_set_up(snapshot, files)
    outcomes = []
    for path, text in files.items():
        if snapshot.is_private(snapshot.spelled(path)):
            outcome = Outcome(path, Status.PRIVATE)
        elif draft.is_taken(path):
            outcome = _update(draft, path, text, record.files.get(path, Entry()))
        elif path in record.files:
            outcome = _absent(path, record.files[path])
        else:
            outcome = _add(draft, path, text) if knows_past else Outcome(path, Status.MISSING)
        _remember(record, outcome, text)
        outcomes.append(replace(outcome, path=snapshot.spelled(path)))
    write_record(draft, record)
    migrate_review_lists(draft)
    added = any(outcome.status is Status.ADDED for outcome in outcomes)
    return UpgradeReport(tuple(outcomes), added and _lacks_personal_files(snapshot, files))


def owner_in(snapshot: Snapshot, record: ShippedRecord) -> str:
    """The name for the router. A later change to the settings is no reason to rewrite it."""
    path = f"{snapshot.layout.system}/{ROUTER}"
    names = [name for name in (record.owner, snapshot.settings.name, "") if name is not None]
    router = snapshot.note_including_private(path)
    fitting = (
        name
        for name in names
        if router and same_content(router.text, upgraded_files(snapshot, name).get(path, ""))
    )
    return next(fitting, names[0])


def record_shipped(draft: Draft, name: str) -> None:
    """After `init`: a file that it wrote or that equals ours gets a base. Others keep theirs."""
    snapshot = draft.snapshot
    record = read_record(snapshot)
    if not draft.original.exists(f"{snapshot.layout.system}/{ROUTER}"):
        record.owner = name
    record.owner = owner_in(snapshot, record)
    for path, text in upgraded_files(snapshot, record.owner).items():
        record.files.setdefault(path, Entry())
        note = snapshot.note_including_private(path)
        if note and (note.path in snapshot.edited or same_content(note.text, text)):
            record.files[path] = Entry(text)
    write_record(draft, record)


def _require_contextos(snapshot: Snapshot) -> None:
    if not snapshot.layout.is_contextos:
        raise InputError(
            "not-set-up",
            f"{snapshot.root} is not a ContextOS vault yet, so there is nothing to upgrade. "
            "Nothing was written. Run `vault init` first.",
        )


def _was_set_up(snapshot: Snapshot, files: dict[str, str]) -> bool:
    """Whether the toolkit has put files here, so that an absent one may have been deleted."""
    return snapshot.exists(snapshot.layout.settings) or any(
        (note := snapshot.note_including_private(path)) and same_content(note.text, text)
        for path, text in files.items()
    )


def _lacks_personal_files(snapshot: Snapshot, upgraded: dict[str, str]) -> bool:
    personal = template_files(snapshot).keys() - upgraded.keys()
    return any(not snapshot.exists(p) for p in personal if p.startswith(snapshot.layout.system))


def _remember(record: ShippedRecord, outcome: Outcome, text: str) -> None:
    if outcome.status is Status.MISSING and outcome.detail:
        return  # it could not be added, so it is still new next time
    entry = record.files.setdefault(outcome.path, Entry())
    if outcome.status in (Status.CURRENT, Status.REPLACED, Status.MERGED, Status.ADDED):
        record.files[outcome.path] = Entry(text)
    elif outcome.copy:
        entry.offered = outcome.copy


def _absent(path: str, entry: Entry) -> Outcome:
    was_here = entry.base is not None or entry.offered
    return Outcome(path, Status.DELETED if was_here else Status.MISSING)


def _add(draft: Draft, path: str, text: str) -> Outcome:
    if problem := _try_write(draft, path, text):
        return Outcome(path, Status.MISSING, problem)
    return Outcome(path, Status.ADDED, _reminder(path))


def _update(draft: Draft, path: str, text: str, entry: Entry) -> Outcome:
    note = draft.snapshot.note_including_private(path)
    if note is None:
        reason = draft.snapshot.why_unreadable(path) or "it is a folder or a link, not a file"
        return Outcome(path, Status.LEFT, f"It cannot be read: {reason}.")
    if same_content(note.text, text):
        return Outcome(path, Status.CURRENT)
    if entry.base is not None and same_content(entry.base, text):
        return Outcome(path, Status.KEPT, "You edited it, and this version has nothing new for it.")
    if entry.offered == _copy_path(draft.snapshot, path, note.text):
        entry = Entry(note.text)  # an earlier version's text was taken whole
    copy = _copy_path(draft.snapshot, path, text)
    if entry.offered == copy and not draft.is_taken(copy):
        return Outcome(path, Status.KEPT, "You have seen this version's text and decided.")
    if entry.base is None:
        problem = "It differs from this version's, and nothing tells which lines are yours."
    elif not (problem := _try_merge(draft, note, entry.base, text)):
        untouched = same_content(note.text, entry.base)
        return Outcome(path, Status.REPLACED if untouched else Status.MERGED, _reminder(path))
    return _offer(draft, Outcome(path, Status.LEFT, problem), copy, text)


def _try_merge(draft: Draft, note: Note, base: str, text: str) -> str:
    """Merge `text` into the note, or say why not."""
    merged = merge(base, note.text, text)
    if merged is None:
        return "You and this version changed the same part."
    if _has_bad_yaml(note.path, merged) and not _has_bad_yaml(note.path, note.text):
        return "Your edits and this version's together would not be valid YAML."
    return _try_write(draft, note.path, merged)


def _has_bad_yaml(path: str, text: str) -> bool:
    """No rule looks at templates or table views, so the contract check would pass them."""
    note = Note(path, f"---\n{text}\n---\n" if path.endswith(".base") else text)
    return note.properties.error is not None


def _try_write(draft: Draft, path: str, text: str) -> str:
    """Write the file unless that adds an error, and say why not."""
    since = draft.snapshot
    try:
        with draft.all_or_nothing():
            draft.write(path, text)
            draft.check(since)
    except RefusedError as error:
        reason = error.reason
        return f"The new text was not put in. {reason}"
    return ""


def _copy_path(snapshot: Snapshot, path: str, text: str) -> str:
    """Named after its text, so that it overwrites no earlier copy and catches no bare link."""
    file = PurePosixPath(path)
    mark = digest("\n".join(content_lines(text)), 6)
    return f"{snapshot.layout.system}/x_archive/upgrade/{file.stem} (new {mark}){file.suffix}"


def _offer(draft: Draft, left: Outcome, copy: str, text: str) -> Outcome:
    if not draft.is_taken(copy) and (
        draft.snapshot.is_private(copy) or _try_write(draft, copy, text)
    ):
        advice = "To get the new text, rename your file and run `vault init`."
        return replace(left, detail=f"{left.detail} {advice}")
    return replace(left, detail=f'{left.detail} The new text is in "{copy}".', copy=copy)


def _reminder(path: str) -> str:
    return "Paste it into Claude's project instructions." if path.endswith(ROUTER) else ""
