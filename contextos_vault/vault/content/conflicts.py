"""Tell the owner about conflict copies and merge conflicts, and what stands only in a copy."""

from dataclasses import dataclass

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.conflicts import merge_conflicts
from contextos_vault.markdown.fingerprints import fingerprint
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted, escape, plain, without_prefix, words
from contextos_vault.vault.content.overwritten import overwritten_lines
from contextos_vault.vault.content.receipts import is_rewording, lines_citing, lines_from_inbox
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import CERTAIN_SUFFIX
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import cited_targets

HOW_TO_MERGE = "Keep one side and delete the markers."


@dataclass(frozen=True)
class ConflictCopy:
    """Describes a sync tool's copy of a file, for the owner to settle."""

    path: str
    original: str
    count: int | None  # of the lines that the original lacks; None if it cannot be compared
    lines: dict[int, str]  # those of them that may be shown, by their number from 1
    repeats: tuple[int, ...] = ()  # those that the original seems to have in other words


def conflict_copies(snapshot: Snapshot) -> list[ConflictCopy]:
    """Return every conflict copy. No private line or secret is in their `lines`."""
    found = []
    for path, original in sorted(snapshot.index.copies.items()):
        numbers = lines_only_in_copy(snapshot, path)
        public = snapshot.note(path) if numbers else None
        texts = snapshot.redact(public.text, keep_lines=True) if public else ""
        shown = Note(path, texts).lines
        lines = {number + 1: shown[number] for number in numbers or () if public}
        repeats = tuple(number + 1 for number in repeated_lines(snapshot, path, numbers or []))
        count = None if numbers is None else len(numbers)
        found.append(ConflictCopy(path, original, count, lines, repeats))
    return found


def lines_only_in_copy(snapshot: Snapshot, path: str) -> list[int] | None:
    """Return the lines of a copy's body that its original lacks, or None if it is no readable note.

    Headings and generated text are left out, and so is all of a note that only the toolkit writes.
    """
    original_path = snapshot.index.copies[path]
    copy = snapshot.note_including_private(path) if path in snapshot.index.kinds else None
    if copy is None or snapshot.why_unreadable(original_path):
        return None
    if (
        snapshot.kind(original_path) is Kind.GENERATED
        and original_path != snapshot.layout.forgotten
    ):
        return []
    original = snapshot.note_including_private(original_path) or Note(original_path, "")
    same = set(original.lines)
    skipped = generated_lines(copy) | {section.start for section in copy.sections}
    numbers = [
        number
        for number in range(copy.properties.end, len(copy.lines))
        if copy.lines[number] not in same and number not in skipped and words(copy.lines[number])
    ]
    known = set(map(fingerprint, same.difference(copy.lines))) if numbers else set()
    return [number for number in numbers if fingerprint(copy.lines[number]) not in known]


def repeated_lines(snapshot: Snapshot, path: str, numbers: list[int]) -> list[int]:
    """Return which of a copy's lines the original has in other words, from the same source.

    That is the result when both computers filed the same passage.
    """
    copy = snapshot.note_including_private(path) if numbers else None
    original = snapshot.note_including_private(snapshot.index.copies[path]) if copy else None
    if copy is None or original is None:
        return []
    repeats = []
    for number in numbers:
        line = copy.lines[number]
        sources = (snapshot.resolver.resolve(target, path) for target in cited_targets(line))
        others = []
        for source in filter(None, sources):
            others += lines_citing(snapshot, original, source)
            if source == snapshot.layout.inbox or snapshot.kind(source) is Kind.DAILY:
                day = snapshot.index.named_day(source) or snapshot.today
                others += lines_from_inbox(snapshot, original, day)
        if any(other not in copy.lines and is_rewording(line, other) for other in others):
            repeats.append(number)
    return repeats


def describe_copy(snapshot: Snapshot, path: str) -> str:
    """Return words that follow "This is": what a copy holds, and what to do with it."""
    name = snapshot.index.copies[path].rpartition("/")[2]
    numbers = lines_only_in_copy(snapshot, path)
    what = f"a conflict copy of `{name}`"
    if numbers is None:
        return f"{what}. Compare the two, keep the right one, and archive the other."
    if not numbers:
        return f"{what}, with no line of its own. You can archive it."
    return (
        f"{what}, with {counted(len(numbers), 'line')} that the original lacks, from line "
        f"{numbers[0] + 1}. Nothing in it counts: move what you need over, then archive the copy."
        + ("" if CERTAIN_SUFFIX.search(path) else " If it is a note of your own, rename it.")
    )


def conflict_reminders(snapshot: Snapshot) -> list[str]:
    """Return a sentence on each conflict, most pressing first. Private notes are only counted."""
    copies = sorted(snapshot.index.copies, key=lambda p: (not lines_only_in_copy(snapshot, p), p))
    reminders = {
        path: f"`{path}` has a merge conflict, and neither version counts. {HOW_TO_MERGE}"
        for path in notes_with_merge_conflict(snapshot)
    }
    reminders |= {path: f"`{path}` is {describe_copy(snapshot, path)}" for path in copies}
    public = [text for path, text in reminders.items() if not snapshot.is_private(path)]
    if private := len(reminders) - len(public):
        public.insert(
            0, Message(f"Sync conflicts in private notes: {private}. See ", Hint.VALIDATE, ".")
        )
    return [*_overwritten_reminders(snapshot), *public]


def _overwritten_reminders(snapshot: Snapshot) -> list[str]:
    """Return a sentence for each log that has lost lines which were written straight into it."""
    by_log: dict[str, list[str]] = {}
    for path, line in overwritten_lines(snapshot):
        by_log.setdefault(path, []).append(line)
    reminders: list[str] = []
    for path, lines in by_log.items():
        what = f"a private log has lost {counted(len(lines), 'line')}"
        if not snapshot.is_private(path):
            texts = (without_prefix(snapshot.redact(snapshot.mask_report(t))) for t in lines)
            quoted = "; ".join(f"“{escape(plain(text))}”" for text in texts)
            what = f"{snapshot.resolver.link_to(path)} has lost {quoted}"
        advice = "If a sync did that, log it again. If you did, accept it with "
        reminders.append(
            Message(f"Since this computer wrote to it, {what}. {advice}", Hint.SEAL, ".")
        )
    return reminders


def notes_with_merge_conflict(snapshot: Snapshot) -> list[str]:
    """Return the notes in use in which git left conflict markers, private ones included."""
    suspects = snapshot.cached(_paths_with_conflict_marker)
    in_use = (path for path in suspects if snapshot.kind(path) not in (Kind.EXEMPT, Kind.CONFLICT))
    return [path for path in in_use if has_merge_conflict(snapshot, path)]


def _paths_with_conflict_marker(snapshot: Snapshot) -> list[str]:
    return [path for path, entry in snapshot.metadata.items() if entry.has_conflict_marker]


def has_merge_conflict(snapshot: Snapshot, path: str) -> bool:
    """Return whether git left conflict markers in the note at this path."""
    note = snapshot.note_including_private(path)
    return bool(note and note.cached(merge_conflicts))


def merge_conflict_notice(snapshot: Snapshot) -> str:
    """Return words that name the public notes with a merge conflict, or "" if there is none."""
    paths = [path for path in notes_with_merge_conflict(snapshot) if not snapshot.is_private(path)]
    if not paths:
        return ""
    more = f" and {counted(len(paths) - 1, 'other note')}" if len(paths) > 1 else ""
    return f"a merge conflict in {snapshot.resolver.link_to(paths[0])}{more} is left out"
