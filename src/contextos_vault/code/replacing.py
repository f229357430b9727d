"""Planning the replacement of symbols and ranges. Every other byte of a file stays as it is."""

import ast
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from contextos_vault.code.codebase import MAX_BYTES, Codebase, Source, parse
from contextos_vault.code.masking import MASK
from contextos_vault.code.syntax import descendants, first_line, language_of, last_line, tree_of
from contextos_vault.code.targets import Target, ambiguous, targets_of
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.notes.splice import Splice
from contextos_vault.notes.text import split_lines, trim_blank
from contextos_vault.store.change import Change, FileChange
from contextos_vault.store.reading import decode

_NOTHING = "Nothing was written."
_STRINGS = ("string", "template_string")


@dataclass(frozen=True)
class Edit:
    target: str
    text: str
    version: str = ""  # of the file as it was read
    is_new: bool = False  # `target` is the path of a file to make


def planned(
    codebase: Codebase, edits: Sequence[Edit], *, needs_version: bool
) -> tuple[Change, list[str]]:
    """Also what the caller should be told. All ranges count in the files as they are now."""
    by_file: dict[Source, list[tuple[Target, str]]] = {}
    made: dict[str, FileChange] = {}
    for edit in edits:
        _require_text(edit.text)
        if edit.is_new:
            path = codebase.path_of(edit.target)
            if path in made or os.path.lexists(codebase.root / path):
                raise RefusedError("exists", f"{path} exists already. {_NOTHING}")
            made[path] = FileChange(path, None, edit.text.encode())
        else:
            target = _target(codebase, edit, needs_version)
            by_file.setdefault(target.source, []).append((target, edit.text))
    remarks: list[str] = []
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


def _target(codebase: Codebase, edit: Edit, needs_version: bool) -> Target:
    target, *others = targets_of(codebase, edit.target)
    source = target.source
    if others:
        raise ambiguous([target, *others], edit.target)
    if target.last > len(source.lines):
        raise InputError("bad-range", f"{source.path} ends at line {len(source.lines)}. {_NOTHING}")
    if edit.version != source.version and (edit.version or (needs_version and not target.piece)):
        why = (
            "has changed since that version"
            if edit.version
            else "needs the `version` that was shown"
        )
        raise RefusedError("edit-conflict", f"{source.path} {why}. {_NOTHING} Show it again.")
    written = split_lines(decode(source.data).text)[target.first - 1 : target.last]
    if MASK in edit.text and written != source.lines[target.first - 1 : target.last]:
        message = f"{MASK} would take the place of a secret in {target.place}. {_NOTHING}"
        raise RefusedError("would-lose-secret", f"{message} Replace the lines around it instead.")
    return target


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
    if _parses(source.path, file.text) and not _parses(source.path, text):
        if all(target.piece for target, _ in edits):
            advice = "Correct the new text, or give its lines as a range to write it all the same."
            raise RefusedError(
                "syntax-error", f"{source.path} would no longer parse. {_NOTHING} {advice}"
            )
        remarks.append(f"{source.path} no longer parses.")
    return FileChange(source.path, source.data, file.encode(text))


def _fitted(target: Target, lines: list[str], remarks: list[str]) -> tuple[int, list[str]]:
    """The comment above a symbol stays unless a new one is given. A method stays in its class."""
    assert target.piece
    symbol, source = target.piece.symbol, target.source
    if not lines:
        return symbol.start, []
    old, new, language = (
        source.lines[symbol.code - 1],
        lines[0].lstrip(),
        language_of(source.path) or "",
    )
    has_comment = new.startswith("#" if language == "python" else ("//", "/*"))
    code = [line.lstrip() for line in lines]
    for sign, what in (("@", "decorators"), ("export ", "`export`")):
        if old.lstrip().startswith(sign) and not any(line.startswith(sign) for line in code):
            remarks.append(f"{symbol.name} has lost its {what}, which the new text lacks.")
    had, has = old[: len(old) - len(old.lstrip())], lines[0][: len(lines[0]) - len(new)]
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


def _parses(path: str, text: str) -> bool:
    """tree-sitter lets wrong indentation pass, and this Python may not know the newest syntax."""
    if language_of(path) == "python":
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text)
        except IndentationError:
            return False
        except (SyntaxError, RecursionError, MemoryError):
            pass
        else:
            return True
    return not parse(path, text).is_broken
