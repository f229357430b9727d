"""Blocks that the toolkit wrote inside a note.

    %% contextos:begin briefing %%
    ...
    %% contextos:end 3fKa9bQx %%

The end mark holds four characters for each line written. So a line that the person adds or changes
inside the block is known to be theirs: it is kept when the block is rewritten, and it is evidence.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from contextos_vault.markdown.fingerprints import digest, without_destinations
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, without_block_id
from contextos_vault.vault.privacy import WITHHELD

_CODE_LENGTH = 4
_BEGIN = lazy_pattern(r"\s*%% contextos:begin (\S+) %%\s*")
_END = lazy_pattern(r"\s*%% contextos:end ?(\w*) %%\s*")


@dataclass(frozen=True)
class GeneratedBlock:
    name: str
    lines: range  # both marks included
    theirs: tuple[int, ...]  # the person's own lines


def wrap(name: str, lines: Sequence[str]) -> list[str]:
    codes = "".join(_code(line) for line in lines if line.strip())
    return [f"%% contextos:begin {name} %%", "", *lines, "", f"%% contextos:end {codes} %%"]


def generated_blocks(note: Note) -> list[GeneratedBlock]:
    blocks: list[GeneratedBlock] = []
    opened: tuple[str, int] | None = None
    for number, line in enumerate(note.lines if "%% contextos:" in note.text else ()):
        if begin := _BEGIN.fullmatch(line):
            opened = begin[1], number
        elif opened and (end := _END.fullmatch(line)):
            name, start = opened
            theirs = _theirs(note, range(start + 1, number), end[1])
            blocks.append(GeneratedBlock(name, range(start, number + 1), theirs))
            opened = None
    return blocks


def block_named(note: Note | None, name: str) -> GeneratedBlock | None:
    return next((b for b in generated_blocks(note) if b.name == name), None) if note else None


def lines_of_block(note: Note | None, name: str) -> list[str]:
    """What stands between the marks, the person's own lines included."""
    block = block_named(note, name)
    inner = (note.lines[number] for number in block.lines[1:-1]) if note and block else ()
    return [line for line in inner if line.strip()]


def generated_lines(note: Note) -> set[int]:
    return {n for block in generated_blocks(note) for n in set(block.lines) - set(block.theirs)}


def _code(line: str) -> str:
    return digest(fold(without_destinations(without_block_id(line)).strip()), _CODE_LENGTH)


def _theirs(note: Note, inner: range, codes: str) -> tuple[int, ...]:
    ours = Counter(codes[i : i + _CODE_LENGTH] for i in range(0, len(codes), _CODE_LENGTH))
    theirs = []
    for number in (n for n in inner if note.lines[n].strip() and WITHHELD not in note.lines[n]):
        code = _code(note.lines[number])
        ours[code] -= 1
        if ours[code] < 0:
            theirs.append(number)
    return tuple(theirs)
