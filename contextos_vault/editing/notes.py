"""Write Markdown into any note: create it, add to it, or replace a piece of it."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import set_date_to_today
from contextos_vault.editing.given_text import check_given_text, clean_for_log
from contextos_vault.editing.links import Relinker, relocate_links
from contextos_vault.editing.log import log_today
from contextos_vault.editing.sections import (
    add_section,
    append_lines,
    end_before_subsections,
    unclosed_block_error,
)
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import (
    LINE_END,
    split_lines,
    trim_blank,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import MaskedNote


def version_of(note: Note) -> str:
    """Return a short digest of a note's text, which is the same whether or not it is masked."""
    return digest(note.original_text if isinstance(note, MaskedNote) else note.text, 8)


def find_section(note: Note, title: str) -> Section | None:
    """Return the section with this title, or else the one whose title starts with it.

    Raise if several sections match.
    """
    key = words(title)
    matches = [s for s in note.sections if words(s.title) == key] or [
        s for s in note.sections if key and f"{words(s.title)} ".startswith(f"{key} ")
    ]
    if len(matches) > 1:
        line_numbers = ", ".join(str(section.start + 1) for section in matches[:8])
        message = f'Several headings of {note.path} fit "{title[:80]}", at lines {line_numbers}.'
        raise InputError("ambiguous-section", f"{message} Go by line.")
    return next(iter(matches), None)


def add_text(draft: Draft, path: str, text: str, title: str = "") -> str:
    """Append text to a note, or to its section `title`. Either is created if it is absent."""
    before = draft.snapshot
    lines = trim_blank(split_lines(check_given_text(text, "text")))
    note = draft.open(path)
    section = find_section(note, title) if title else None
    if title and not section:
        note, section = add_section(note, " ".join(title.lstrip("# ").split()))
    note_end = note.content_end(0, len(note.lines))
    end = end_before_subsections(note, section) if section else note_end
    if _ends_in_unclosed_block(note.text) and end >= note_end:
        raise unclosed_block_error(note)
    _write_if_closed(draft, note, append_lines(note, end, lines, joins_tables=True))
    if not before.exists(path):
        Relinker(draft, before, {}).run()
        return f"Made {note.path}."
    _record_context_edit(draft, note.path, [])
    return f"Added to {note.path}."


def replace_text(draft: Draft, path: str, title: str, old: str, new: str, version: str) -> str:
    """Replace the one occurrence of `old` in a note, or in its section `title`, with `new`.

    `version` must be the note's present version, which shows that the caller has read it.
    """
    note = draft.open(path)
    if version != version_of(note):
        raise RefusedError(
            "edit-conflict",
            f"{note.path} is not at that version. Nothing was written. Read it, and give the "
            "version that its first line shows.",
        )
    section = find_section(note, title) if title else None
    if title and not section:
        raise InputError("no-such-section", f'{note.path} has no section "{title[:80]}".')
    old, new = LINE_END.sub("\n", old), LINE_END.sub("\n", new)
    if old.endswith("\n") and new[-1:] in ("", "\n"):  # the last line has no end to match
        old, new = old[:-1], new[:-1]
    scope = section.lines if section else range(len(note.lines))
    numbers = _find_once(draft.snapshot, note, scope, old)
    if new.strip():
        check_given_text(new, "text")
    replacement = "\n".join(note.lines[number] for number in numbers).replace(old, new)
    new_lines = replacement.split("\n")
    splice = Splice(note.text)
    if replacement.strip():
        splice.remove(numbers)
        splice.insert(numbers.start, new_lines)
    else:
        splice.remove_blocks(numbers)
    _write_if_closed(draft, note, splice.text())
    old_body = [note.lines[number] for number in numbers if number >= note.properties.end]
    _record_context_edit(draft, note.path, [line for line in old_body if line not in new_lines])
    return f"Replaced in {note.path}."


def _find_once(snapshot: Snapshot, note: Note, scope: range, text: str) -> range:
    """Return the lines on which `text` stands. Raise unless it is in `scope` exactly once."""
    # Withheld lines are masked, so a match inside one is neither counted nor replaced.
    public_lines = snapshot.mask(note).lines
    searched = "\n".join(public_lines[scope.start : scope.stop])
    # Matches are counted with secrets masked too, so that guessing at a secret reveals nothing.
    count = snapshot.redact(searched).count(text) if text.strip() else 0
    if count != 1 or searched.count(text) != 1:
        if count > 1:
            fault = f"is in {note.path} {count} times. Give more of it"
        else:
            fault = (
                f"is not in {note.path}. Copy it exactly as it was read, leaving out any [secret]"
            )
        raise InputError("no-single-match", f"The text to replace {fault}. Nothing was written.")
    first = scope.start + searched.count("\n", 0, searched.index(text))
    numbers = range(first, first + text.count("\n") + 1)
    if any(note.lines[number] != public_lines[number] for number in numbers):
        message = "Only the owner can change a withheld line. Replace the text around it."
        raise RefusedError("private", f"{message} Nothing was written.")
    return numbers


def _write_if_closed(draft: Draft, note: Note, text: str) -> None:
    """Write the new text, unless it leaves a code block or comment open that was not before."""
    if _ends_in_unclosed_block(text) and not _ends_in_unclosed_block(note.text):
        message = "That text opens a code block or a comment and does not close it. Add its end."
        raise RefusedError("unclosed-block", f"{message} Nothing was written.")
    draft.write(note.path, text)


def _ends_in_unclosed_block(text: str) -> bool:
    """Return whether a code block or comment would hide a heading added after this text."""
    note = Note("", f"{text}\n\n# end")
    return not note.sections or note.sections[-1].start != len(note.lines) - 1


def _record_context_edit(draft: Draft, path: str, removed: list[str]) -> None:
    """Log the lines removed from a context and set its `updated` date. Ignore other notes."""
    snapshot = draft.snapshot
    if snapshot.kind(path) is not Kind.CONTEXT or not draft.has_changed(path, draft.original):
        return
    domain = domain_at(snapshot, path.split("/")[-2])
    bullets = []
    for line in removed:
        text = without_prefix(without_block_id(line)).lstrip("# ")
        if words(text):
            bullets.append(
                f"  - {clean_for_log(snapshot, relocate_links(snapshot, text, path, domain.log))}"
            )
    if bullets:
        log_today(draft, domain, ["Edited out of the context:", *bullets])
    set_date_to_today(draft, path, "updated")
