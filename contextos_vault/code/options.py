"""Check what one request for context may choose: its selection, import depth and shares."""

import re
from collections.abc import Mapping
from dataclasses import replace

from contextos_vault.code.candidates import SHARES
from contextos_vault.code.codebase import Chunk, SourceFile
from contextos_vault.config import RepoLink
from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted

MAX_DEPTH = 10  # a test keeps this equal to the config's limit and the editor's

_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def link_with(link: RepoLink, depth: int | None, shares: Mapping[str, float]) -> RepoLink:
    """Return the link with another depth and other shares, or raise if one is out of range."""
    if depth is not None and not 0 <= depth <= MAX_DEPTH:
        raise InputError("bad-option", f"The depth is {depth}. Give 0 to {MAX_DEPTH}.")
    for name, share in shares.items():
        if name not in SHARES:
            message = f'There is no share "{name}". The shares are {", ".join(SHARES)}.'
            raise InputError("bad-option", message)
        if not 0 <= share <= 1:
            raise InputError("bad-option", f"The share of {name} is {share:g}. Give 0 to 1.")
    return replace(
        link, depth=link.depth if depth is None else depth, shares={**link.shares, **shares}
    )


def selected_chunks(file: SourceFile | None, lines: str | None) -> list[Chunk]:
    """Return the chunks of a file that a range of lines, such as "10-40" or "7", touches."""
    if lines is None:
        return []
    if file is None:
        raise InputError("bad-option", "Lines were given without their file. Name the file too.")
    match = _RANGE.fullmatch(lines.strip())
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= first <= last:
        raise InputError("bad-option", f'"{lines}" is no range of lines. Give one such as 10-40.')
    # An editor shows one more line, an empty one, after the last line end.
    if first > len(file.lines) + 1:
        length = counted(len(file.lines), "line")
        message = f"{file.path} has only {length}. Save it, or give lines that it has."
        raise InputError("bad-option", message)
    return [
        chunk for chunk in file.chunks if chunk.symbol.start <= last and first <= chunk.symbol.end
    ]
