"""Planning the replacement of symbols and ranges. Every other byte of a file stays as it is."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from contextos_vault.code.codebase import MAX_BYTES, Codebase, Piece, Source
from contextos_vault.code.listing import IGNORE_FILES
from contextos_vault.code.result import LEFT_OUT
from contextos_vault.code.soundness import new_fault
from contextos_vault.code.syntax import descendants, first_line, language_of, last_line, tree_of
from contextos_vault.code.targets import Target, ambiguous, targets_of
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import split_lines, trim_blank
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.encoding import decode
from contextos_vault.vault.layout import READ_AS_INSTRUCTIONS
from contextos_vault.vault.secrets import MASK

_NOTHING = "Nothing was written."
# They say what an assistant may read, and what it is told to do.
_OWNERS_ONLY = (*IGNORE_FILES, *READ_AS_INSTRUCTIONS, ".mcp.json")
_OUR_OWN_LINE = re.compile(
    rf"^(?:{re.escape(LEFT_OUT)} .+:[0-9]+-[0-9]+\.|=== .+, version \w{{12}})\r?$", re.M
)
_CODING = re.compile(r"^[ \t]*#.*?coding[:=][ \t]*+(?!utf-?8)([-\w.]+)", re.M | re.I)
_STRINGS = ("string", "template_string")


@dataclass(frozen=True)
class Edit:
    target: str
    text: str
    version: str = ""  # of the file as it was read
    is_new: bool = False  # `target` is the path of a file to make


def planned(
    codebase: Codebase, edits: Sequence[Edit], *, by_server: bool
) -> tuple[Change, list[str]]:
    """Also what the caller should be told. All ranges count in the files as they are now."""
    by_file: dict[Source, list[tuple[Target, str]]] = {}
    made: dict[str, FileChange] = {}
    remarks: list[str] = []
    for edit in edits:
        _require_text(edit.text)
        if edit.is_new:
            path = codebase.path_of(edit.target)
            if edit.target.rstrip().endswith(("/", "\\")):
                raise InputError("bad-option", f"{edit.target} is a folder. Name a file in it.")
            if fault := new_fault(path, "", edit.text):
                remarks.append(f"{path} has a syntax error ({fault}).")
            if path in made or os.path.lexists(codebase.root / path):
                raise RefusedError("exists", f"{path} exists already. {_NOTHING}")
            made[path] = FileChange(path, None, edit.text.encode())
        else:
            target = _target(codebase, edit, by_server)
            by_file.setdefault(target.source, []).append((target, edit.text))
    if any(MASK in edit.text for edit in edits):
        _require_no_secret_lost(target for own in by_file.values() for target, _ in own)
    for path in (*made, *(source.path for source in by_file)) if by_server else ():
        if Path(path).name.lower().rstrip(". ") in _OWNERS_ONLY:
            raise RefusedError("not-allowed", f"Only the owner changes {path}. {_NOTHING}")
    files = [*(_edited(source, own, remarks) for source, own in by_file.items()), *made.values()]
    summary = f"code change {', '.join(edit.target for edit in edits)}"[:200]
    return Change(summary, tuple(file for file in files if file.before != file.after)), remarks


def _require_text(text: str) -> None:
    if len(text) > MAX_BYTES:
        raise InputError(
            "text-too-long", f"The new text is over {MAX_BYTES:,} characters. {_NOTHING}"
        )
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InputError("text-garbled", f"The new text is not UTF-8. Convert it. {_NOTHING}")
    if shown := _OUR_OWN_LINE.search(text):
        message = f'"{shown[0].strip()[:100]}" comes from `show`, and is no part of the file.'
        raise InputError(
            "text-garbled", f"{message} {_NOTHING} Replace only the range that was shown."
        )


def _target(codebase: Codebase, edit: Edit, by_server: bool) -> Target:
    target, *others = targets_of(codebase, edit.target)
    source = target.source
    if others:
        raise ambiguous([target, *others], edit.target)
    if target.last > len(source.lines):
        raise InputError("bad-range", f"{source.path} ends at line {len(source.lines)}. {_NOTHING}")
    if edit.version != source.version and (edit.version or by_server):
        why = (
            "has changed since that version"
            if edit.version
            else "needs the `version` that was shown"
        )
        raise RefusedError("edit-conflict", f"{source.path} {why}. {_NOTHING} Show it again.")
    here, is_bare = Path(source.path).absolute(), edit.target.strip().startswith(source.path)
    is_another = here.is_relative_to(codebase.root) and here != codebase.root / source.path
    if is_bare and is_another and here.exists() and not by_server:
        message = f"There is a {source.path} both here and at the repository's top. {_NOTHING}"
        raise InputError("ambiguous-symbol", f"{message} Begin it with ./ or ../ to say which.")
    return target


def _require_no_secret_lost(targets: Iterable[Target]) -> None:
    """Of any target, since the mask may have moved to another place than the secret's."""
    for target in targets:
        lines = slice(target.first - 1, target.last)
        if split_lines(decode(target.source.data).text)[lines] != target.source.lines[lines]:
            message = f"{MASK} would take the place of a secret in {target.place}. {_NOTHING}"
            raise RefusedError(
                "would-lose-secret", f"{message} Replace the lines around it instead."
            )


def _edited(source: Source, edits: list[tuple[Target, str]], remarks: list[str]) -> FileChange:
    for one, other in pairwise(sorted((target for target, _ in edits), key=lambda t: t.first)):
        if other.first <= one.last:
            raise InputError("bad-range", f"{one.place} and {other.place} overlap. {_NOTHING}")
    file = decode(source.data)
    splice = Splice(file.text)
    for target, text in edits:
        first, lines = target.first, split_lines(text)
        if target.piece:
            first, lines = _fitted(target, trim_blank(lines), remarks)
        splice.insert(first - 1, lines)
        splice.remove(range(first - 1, target.last))
    text = splice.text()
    if fault := new_fault(source.path, file.text, text):
        said = f"{source.path} has a syntax error with the new text ({fault})."
        if all(target.piece for target, _ in edits):
            advice = "Correct it, or give its lines as a range to write it all the same."
            raise RefusedError("syntax-error", f"{said} {_NOTHING} {advice}")
        remarks.append(said)
    declared = _CODING.search("\n".join(source.lines[:2]))
    if declared and source.data.isascii() and not text.isascii():
        message = (
            f"{source.path} declares the encoding {declared[1]}. Keep to ASCII, or declare utf-8."
        )
        raise RefusedError("text-garbled", f"{message} {_NOTHING}")
    return FileChange(source.path, source.data, file.encode(text))


def _fitted(target: Target, lines: list[str], remarks: list[str]) -> tuple[int, list[str]]:
    """The comment above a symbol stays unless a new one is given. A method stays in its class."""
    assert target.piece
    symbol, source = target.piece.symbol, target.source
    if not lines:
        return symbol.code, []
    old, new, language = (
        source.lines[symbol.code - 1],
        lines[0].lstrip(),
        language_of(source.path) or "",
    )
    has_comment = new.startswith("#" if language == "python" else ("//", "/*"))
    remarks += _surprises(target.piece, lines)
    top = source.lines[symbol.start - 1] if has_comment else old
    had, has = top[: len(top) - len(top.lstrip())], lines[0][: len(lines[0]) - len(new)]
    if had != has:
        strings = (
            n for n in descendants(tree_of(language, "\n".join(lines))) if n.type in _STRINGS
        )
        quoted = {row for node in strings for row in range(first_line(node), last_line(node))}
        lines = [
            had + line.removeprefix(has) if line.strip() and row not in quoted else line
            for row, line in enumerate(lines)
        ]
        remarks.append(f"The new {symbol.name} was indented like the old.")
    return symbol.start if has_comment else symbol.code, lines


def _surprises(piece: Piece, lines: Sequence[str]) -> Iterator[str]:
    """What the new text changes that may not have been meant."""
    symbol = piece.symbol
    old = piece.source.lines[symbol.code - 1 : symbol.last]
    for sign, what in (("@", "decorators"), ("export ", "`export`")):
        if old[0].lstrip().startswith(sign) and not any(x.lstrip().startswith(sign) for x in lines):
            yield f"{symbol.name} has lost its {what}, which the new text lacks."
    names = {"default", "exports", *re.findall(r"[\w$]+", "\n".join(lines))}
    if symbol.short_name.isidentifier() and symbol.short_name not in names:
        yield f"{symbol.name} is gone: the new text does not have that name."
    if _indents(old) == {"\t"} and " " in _indents(lines):
        yield f"{symbol.name} was indented with tabs, and the new text has spaces."


def _indents(lines: Sequence[str]) -> set[str]:
    return {line[0] for line in lines if line.startswith(("\t", "  "))}
