"""Mark and find the blocks that the toolkit wrote inside a note.

    %% contextos:begin briefing %%
    ...
    %% contextos:end 3fKa9bQx %%

The end mark holds a four-character hash of each generated line. A line that matches no hash was
added or changed by the user. It is kept when the block is rewritten, and distillation reads it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from contextos_vault.hints import in_plain_words
from contextos_vault.markdown.active_content import disarm_fragment
from contextos_vault.markdown.fingerprints import digest, without_destinations
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold, without_spaced_block_id
from contextos_vault.vault.privacy import WITHHELD

_CODE_LENGTH = 4
_BEGIN = lazy_pattern(r"\s*%% contextos:begin (\S+) %%\s*")
_END = lazy_pattern(r"\s*%% contextos:end ?(\w*) %%\s*")


@dataclass(frozen=True)
class GeneratedBlock:
    """Holds the name and position of one generated block."""

    name: str
    lines: range  # both marks included
    user_lines: tuple[int, ...]  # the lines that the user added or changed


def as_generated_block(name: str, lines: Sequence[str]) -> list[str]:
    """Return the lines of a generated block: `lines` between a begin mark and an end mark.

    The lines are disarmed, since they quote sources and other notes, and their hints are put in
    plain words.
    """
    inert = disarm_fragment("\n".join(map(in_plain_words, lines))).split("\n") if lines else []
    return [f"%% contextos:begin {name} %%", "", *inert, "", _end_mark(inert)]


def with_renewed_hashes(note: Note, text: str) -> str:
    """Return `text`, in which the generated lines of `note` still count as generated.

    `text` is the note's text with changes within lines. Only its properties may change in length.
    """
    changed, splice = Note(note.path, text), Splice(text)
    shift = len(changed.lines) - len(note.lines)
    for block in generated_blocks(note):
        numbers = [number for number in block.lines[1:-1] if number not in block.user_lines]
        lines = [changed.lines[number + shift] for number in numbers]
        if lines != [note.lines[number] for number in numbers]:
            splice.set(block.lines[-1] + shift, _end_mark(lines))
    return splice.text()


def generated_blocks(note: Note) -> list[GeneratedBlock]:
    """Return the generated blocks of a note, in order. One without an end mark is left out."""
    if "%% contextos:" not in note.text:
        return []
    blocks = []
    opened: tuple[str, int] | None = None
    for number, line in enumerate(note.lines):
        if begin := _BEGIN.fullmatch(line):
            opened = begin[1], number
        elif opened and (end := _END.fullmatch(line)):
            name, start = opened
            user_lines = _user_lines(note, range(start + 1, number), end[1])
            blocks.append(GeneratedBlock(name, range(start, number + 1), user_lines))
            opened = None
    return blocks


def block_named(note: Note | None, name: str) -> GeneratedBlock | None:
    """Return the first generated block with this name, if there is a note and it has one."""
    if note is None:
        return None
    return next((block for block in generated_blocks(note) if block.name == name), None)


def lines_of_block(note: Note | None, name: str) -> list[str]:
    """Return the non-blank lines between a block's marks, including those that the user added."""
    block = block_named(note, name)
    if note is None or block is None:
        return []
    return [note.lines[number] for number in block.lines[1:-1] if note.lines[number].strip()]


def generated_lines(note: Note) -> set[int]:
    """Return the numbers of the lines that the toolkit wrote, including the marks."""
    return {n for block in generated_blocks(note) for n in set(block.lines) - set(block.user_lines)}


def _end_mark(lines: Sequence[str]) -> str:
    codes = "".join(_line_code(line) for line in lines if line.strip())
    return f"%% contextos:end {codes} %%"


def _line_code(line: str) -> str:
    """Return a hash of a line that ignores link targets and block ids, which Obsidian edits."""
    return digest(fold(without_destinations(without_spaced_block_id(line)).strip()), _CODE_LENGTH)


def _user_lines(note: Note, inner: range, codes: str) -> tuple[int, ...]:
    """Return the lines of a block that the `codes` in its end mark do not account for."""
    unused = Counter(codes[i : i + _CODE_LENGTH] for i in range(0, len(codes), _CODE_LENGTH))
    found = []
    for number in inner:
        line = note.lines[number]
        if not line.strip() or WITHHELD in line:
            continue
        code = _line_code(line)
        unused[code] -= 1
        if unused[code] < 0:
            found.append(number)
    return tuple(found)
