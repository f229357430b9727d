"""Add sections, bullets and generated blocks to a note, in the note's own style."""

from collections.abc import Sequence
from textwrap import dedent

from contextos_vault.errors import RefusedError
from contextos_vault.hints import in_plain_words
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import prefix_of, without_prefix, words
from contextos_vault.vault.generated import (
    GeneratedBlock,
    as_generated_block,
    block_named,
    generated_blocks,
)
from contextos_vault.vault.vocabulary import Vocabulary


def add_section(note: Note, title: str, before: Section | None = None) -> tuple[Note, Section]:
    """Return the note with a new, empty `##` section, and that section.

    The section goes ahead of `before`, or else at the end of the note.
    """
    splice = Splice(note.text)
    line = before.start if before else len(note.lines)
    splice.insert_block(line, [f"## {title}"])
    edited = Note(note.path, splice.text())
    added = (section for section in edited.sections if section.start in (line, line + 1))
    if section := next(added, None):
        return edited, section
    raise unclosed_block_error(note)


def ensure_section(
    note: Note, vocabulary: Vocabulary, kind: str, before: Sequence[str] = ()
) -> tuple[Note, Section]:
    """Return the note and its section of this kind, which is added if it is absent.

    A new section goes ahead of the first kind in `before` that the note has, or else at the end.
    """
    if section := vocabulary.find(note, kind):
        return note, section
    later = (found for other in before if (found := vocabulary.find(note, other)))
    return add_section(note, vocabulary.names(kind)[0], next(later, None))


def ensure_titled_section(
    note: Note, title: str, before: Section | None = None
) -> tuple[Note, Section]:
    """Return the note and the section whose heading starts with `title`, added if absent."""
    for section in note.sections:
        if f"{words(section.title)} ".startswith(f"{words(title)} "):
            return note, section
    return add_section(note, title, before)


def end_before_subsections(note: Note, section: Section) -> int:
    """Return the line after a section's last text, not counting its sub-sections."""
    following = (other.start for other in note.sections if other.start > section.start)
    return note.content_end(section.body, next(following, len(note.lines)))


def append_lines(note: Note, end: int, lines: Sequence[str], *, joins_tables: bool = False) -> str:
    """Return the note's text with these lines inserted at line `end`.

    Bullets join a list that ends there, and with `joins_tables` rows join a table. Anything else
    is set apart by blank lines.
    """
    above = note.block_at(end - 1)
    kind = above.kind if above else None
    is_more_of_list = kind == "item" and prefix_of(lines[0])["bullet"]
    is_more_of_table = joins_tables and kind == "table" and lines[0].lstrip().startswith("|")
    splice = Splice(note.text)
    if is_more_of_list or is_more_of_table:
        splice.insert(end, lines)
    else:
        splice.insert_block(end, lines)
    return splice.text()


def add_bullets(note: Note, section: Section, texts: Sequence[str]) -> str:
    """Return the note's text with more bullets at the end of the section's list.

    They take the list's marker, or its next numbers. A bullet's text may span several lines.
    """
    end = end_before_subsections(note, section)
    items = [b for b in note.top_blocks if b.kind == "item" and section.body <= b.start < end]
    generated = {number for block in generated_blocks(note) for number in block.lines}
    items = [item for item in items if item.start not in generated]
    splice = Splice(note.text)
    if items:
        prefix = prefix_of(note.lines[items[-1].start])
        line = items[-1].end
        for offset, text in enumerate(texts, 1):
            bullet = prefix["bullet"]
            bullet = f"{int(bullet[:-1]) + offset}{bullet[-1]}" if bullet[0].isdigit() else bullet
            first, *rest = text.split("\n")
            indent = prefix["quote"] + " " * (len(bullet) - 1)
            splice.insert(line, [f"{prefix['quote']}{bullet} {first}", *(indent + r for r in rest)])
    else:
        line = end + 1
        splice.insert_block(end, [line for text in texts for line in f"- {text}".split("\n")])
    result = splice.text()
    if not Note(note.path, result).item_at(line):
        raise unclosed_block_error(note)
    return result


def add_at_top(note: Note, bullets: Sequence[str]) -> str:
    """Return the note's text with bullets added ahead of its first list or `##` section."""
    first = next((b for b in note.top_blocks if b.kind == "item" or b.level > 1), None)
    splice = Splice(note.text)
    if first and first.kind == "item":
        splice.insert(first.start, bullets)
    else:
        splice.insert_block(first.start if first else len(note.lines), bullets)
    return splice.text()


def set_generated_block(
    note: Note, section: Section | None, name: str, lines: Sequence[str]
) -> str:
    """Return the note's text with the generated block `name` set to these lines.

    An existing block is replaced where it stands. A new one goes at the end of `section`, or else
    at the end of the note.
    """
    splice = Splice(note.text)
    if old := block_named(note, name):
        splice.remove(old.lines)
        splice.insert(old.lines.start, _regenerate_block(note, old, lines))
    else:
        splice.insert_block(
            end_before_subsections(note, section) if section else len(note.lines),
            as_generated_block(name, lines),
        )
    return splice.text()


def _regenerate_block(note: Note, old: GeneratedBlock, lines: Sequence[str]) -> list[str]:
    """Return the block's new lines, with the lines that the user wrote in the old block kept.

    Each of those stays under the generated line that it followed. If that line is gone, it moves
    to just after the block.
    """
    user_numbers = set(old.user_lines)
    user_texts = {words(without_prefix(note.lines[number])) for number in user_numbers} - {""}
    worded = [in_plain_words(line) for line in lines]
    generated = [line for line in worded if not _was_edited_by_user(line, user_texts)]
    user_lines_under: dict[str, list[str]] = {}
    anchor = ""
    for number in old.lines[1:-1]:
        if number in user_numbers:
            user_lines_under.setdefault(anchor, []).append(note.lines[number])
        elif note.lines[number].strip():
            anchor = note.lines[number]
    begin, *inner, end = as_generated_block(old.name, generated)
    block = [begin]
    for line in inner:
        block += [line, *user_lines_under.pop(line, ())]
    block.append(end)
    if user_lines_under:
        block.append("")
        for group in user_lines_under.values():
            block += dedent("\n".join(group)).split("\n")
    return block


def _was_edited_by_user(line: str, user_texts: set[str]) -> bool:
    """Return whether the user ticked this generated line, or wrote a remark after it."""
    text = words(without_prefix(line))
    if text in user_texts:
        return True
    is_bullet = bool(text and prefix_of(line)["bullet"])
    return is_bullet and any(other.startswith(f"{text} ") for other in user_texts)


def unclosed_block_error(note: Note) -> RefusedError:
    """Return the error for a note in which an unclosed block would hide new text."""
    return RefusedError(
        "unclosed-block",
        f"{note.path} has a code block or comment that never closes and would hide new text; "
        "close it",
    )
