"""Write Markdown into any note: create it, add to it, or replace a piece of it."""

from collections import Counter
from collections.abc import Sequence

from contextos_vault.editing.addresses import (
    find_block,
    find_section,
    no_section_error,
    plain_title,
    seems_a_miss,
)
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import set_date_to_today
from contextos_vault.editing.given_text import check_given_text, clean_for_log
from contextos_vault.editing.links import Relinker, relocate_links
from contextos_vault.editing.log import log_today
from contextos_vault.editing.sections import (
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
    fold,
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


def add_text(draft: Draft, path: str, text: str, address: str = "") -> str:
    """Append text to a note, or to the section or block that `address` names.

    An absent note is created. So is an absent section, unless its name looks like a mistake.
    """
    before = draft.snapshot
    lines = trim_blank(split_lines(check_given_text(text, "text")))
    note = draft.open(path)
    if note.text.strip() and Note(path, "\n".join(lines)).properties.values:
        raise InputError(
            "bad-option",
            f"{note.path} exists, and properties count only at its top. Nothing was written. "
            "To change them, give `old` and `version`.",
        )
    if address.strip():
        edited, place = _added_at(before, note, address, lines)
    else:
        edited, place = _inserted(note, note.content_end(0, len(note.lines)), lines), ""
    _require_no_doubled_heading(note, edited)
    _write_if_closed(draft, note, edited)
    if not before.exists(path):
        Relinker(draft, before, {}).run()
        return f"Made {note.path}."
    _record_context_edit(draft, note.path, [])
    return f"Added to {note.path}{place}."


def _added_at(snapshot: Snapshot, note: Note, address: str, lines: list[str]) -> tuple[str, str]:
    """Return the note's text with the lines added at an address, and words that say where."""
    public = snapshot.mask(note)
    title = plain_title(address)
    if block := find_block(public, address):
        return _inserted(note, note.content_end(block.start, block.stop), lines), f", after {title}"
    section = find_section(public, address)
    opening = next((found for found in _sections_in(lines) if found.start == 0), None)
    if section is None:
        if not (opening and words(opening.title) == words(title)):
            is_in_text = any(words(own.title) == words(title) for own in _sections_in(lines))
            if is_in_text or seems_a_miss(public, address):
                advice = " Nothing was written. To make it, begin `text` with its heading."
                raise no_section_error(public, address, advice)
            lines = [f"## {title}", "", *lines]
        place = f', in a new section at its end: it had no section "{title[:80]}"'
        return _inserted(note, note.content_end(0, len(note.lines)), lines), place

    if opening and words(opening.title) in (words(section.title), words(title)):
        lines = trim_blank(lines[opening.body :])
        if not lines:
            message = f'{note.path} has "{section.title}" already. Give the text to put under it.'
            raise InputError("bad-option", f"{message} Nothing was written.")
    # A heading of the section's own rank ends it, and would take over its sub-sections.
    ending = [s for s in _sections_in(lines) if s.level <= section.level]
    end = end_before_subsections(public, section)
    if ending and ending[0].start == 0:
        end = note.content_end(section.body, section.end)
        return _inserted(note, end, lines), f', as a new section after "{section.title}"'
    if ending and end < note.content_end(section.body, section.end):
        raise InputError(
            "bad-option",
            f'The heading "{ending[0].title}" would cut "{section.title}" off from its '
            "sub-sections. Nothing was written. Give it more # marks, or add it by itself.",
        )
    return _inserted(note, end, lines), f', under "{section.title}"'


def _sections_in(lines: list[str]) -> Sequence[Section]:
    return Note("", "\n".join(lines)).sections


def _inserted(note: Note, end: int, lines: list[str]) -> str:
    """Return the note's text with lines added at line `end`, unless they would be hidden there."""
    if _ends_in_unclosed_block(note.text) and end >= note.content_end(0, len(note.lines)):
        raise unclosed_block_error(note)
    return append_lines(note, end, lines, joins_tables=True)


def _require_no_doubled_heading(note: Note, edited: str) -> None:
    """Raise if a heading that was the only one of its name under its parent now has a twin."""

    def places(of: Note) -> list[tuple[str, ...]]:
        return [tuple(fold(above.title) for above in section.lineage) for section in of.sections]

    before, after = Counter(places(note)), Counter(places(Note(note.path, edited)))
    for section, place in zip(note.sections, places(note), strict=True):
        if before[place] == 1 < after[place]:
            raise InputError(
                "heading-exists",
                f'{note.path} has the heading "{section.title}" already. Nothing was written. '
                "Leave it out of `text`: add under it with `section`, or replace text with `old`.",
            )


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
    scope = range(len(note.lines))
    if title.strip():
        public = draft.snapshot.mask(note)
        if block := find_block(public, title):
            scope = block
        elif section := find_section(public, title):
            scope = section.lines
        else:
            raise no_section_error(public, title, " Nothing was written.")
    old, new = LINE_END.sub("\n", old), LINE_END.sub("\n", new)
    if old.endswith("\n") and new[-1:] in ("", "\n"):  # the last line has no end to match
        old, new = old[:-1], new[:-1]
    numbers = _find_once(draft.snapshot, note, scope, old)
    if new == old:
        return f"Nothing changed in {note.path}, since the new text is the same as the old."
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
    _require_no_doubled_heading(note, splice.text())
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
