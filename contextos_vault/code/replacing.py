"""Plan the replacement of symbols and ranges. Every other byte of a file stays as it is."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from contextos_vault.code.codebase import MAX_BYTES, Chunk, Codebase, SourceFile, parse_file
from contextos_vault.code.listing import IGNORE_FILES
from contextos_vault.code.result import LEFT_OUT
from contextos_vault.code.syntax import descendants, first_line, language_of, last_line, parse_tree
from contextos_vault.code.targets import CodeTarget, ambiguity_error, resolve_targets
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import split_lines, trim_blank
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.encoding import decode
from contextos_vault.vault.layout import READ_AS_INSTRUCTIONS
from contextos_vault.vault.secrets import MASK

SUMMARY_PREFIX = "code change"  # tells these changes from a vault's in the same journal

_NOTHING_WRITTEN = "Nothing was written."
# These files say what an assistant may read, and what it is told to do.
_OWNER_ONLY_FILES = (*IGNORE_FILES, *READ_AS_INSTRUCTIONS, ".mcp.json")
_LINE_ADDED_BY_SHOW = re.compile(
    rf"^(?:{re.escape(LEFT_OUT)} .+:[0-9]+-[0-9]+\.|=== .+, version \w{{12}})\r?$", re.M
)
_NON_UTF8_DECLARATION = re.compile(r"^[ \t]*#.*?coding[:=][ \t]*+(?!utf-?8)([-\w.]+)", re.M | re.I)
_STRING_NODES = ("string", "template_string")


@dataclass(frozen=True)
class CodeEdit:
    """Holds the new text for one symbol, range or file."""

    target: str
    text: str
    version: str = ""  # of the file as it was read
    is_new: bool = False  # `target` is the path of a file to create


def plan_edits(
    codebase: Codebase, edits: Sequence[CodeEdit], *, by_server: bool
) -> tuple[Change, list[str]]:
    """Return the change that makes all the edits, and the notices for whoever asked for them.

    All line numbers count in the files as they are now. An edit that comes through the MCP server
    must carry its file's version, and may not touch the files that steer an assistant.
    """
    replacements: dict[SourceFile, list[tuple[CodeTarget, str]]] = {}
    new_files: dict[str, FileChange] = {}
    notices: list[str] = []
    for edit in edits:
        _require_valid_text(edit.text)
        if not edit.is_new:
            target = _resolve_edit(codebase, edit, by_server)
            replacements.setdefault(target.source, []).append((target, edit.text))
            continue
        path = codebase.resolve_path(edit.target)
        if edit.target.rstrip().endswith(("/", "\\")):
            raise InputError("bad-option", f"{edit.target} is a folder. Name a file in it.")
        if error := _new_syntax_error(path, "", edit.text):
            notices.append(f"{path} has a syntax error ({error}).")
        if path in new_files or os.path.lexists(codebase.root / path):
            raise RefusedError("exists", f"{path} exists already. {_NOTHING_WRITTEN}")
        new_files[path] = FileChange(path, None, edit.text.encode())
    if any(MASK in edit.text for edit in edits):
        _require_no_secret_lost(target for pairs in replacements.values() for target, _ in pairs)
    if by_server:
        _require_not_owner_only([*new_files, *(source.path for source in replacements)])
    files = [_edit_file(source, pairs, notices) for source, pairs in replacements.items()]
    files += new_files.values()
    summary = f"{SUMMARY_PREFIX} {', '.join(edit.target for edit in edits)}"[:200]
    return Change(summary, tuple(file for file in files if file.before != file.after)), notices


def _require_valid_text(text: str) -> None:
    """Raise if new text is too long, is not UTF-8, or has a line that `show` added."""
    if len(text) > MAX_BYTES:
        message = f"The new text is over {MAX_BYTES:,} characters. {_NOTHING_WRITTEN}"
        raise InputError("text-too-long", message)
    if "\0" in text or text.encode(errors="replace").decode() != text:
        message = f"The new text is not UTF-8. Convert it. {_NOTHING_WRITTEN}"
        raise InputError("text-garbled", message)
    if line := _LINE_ADDED_BY_SHOW.search(text):
        problem = f'"{line[0].strip()[:100]}" comes from `show`, and is no part of the file.'
        message = f"{problem} {_NOTHING_WRITTEN} Replace only the range that was shown."
        raise InputError("text-garbled", message)


def _resolve_edit(codebase: Codebase, edit: CodeEdit, by_server: bool) -> CodeTarget:
    """Return the lines that an edit replaces, or raise if they are in doubt or have changed."""
    target, *others = resolve_targets(codebase, edit.target)
    source = target.source
    if others:
        raise ambiguity_error([target, *others], edit.target)
    if target.last > len(source.lines):
        message = f"{source.path} ends at line {len(source.lines)}. {_NOTHING_WRITTEN}"
        raise InputError("bad-range", message)
    if edit.version != source.version and (edit.version or by_server):
        problem = "needs the `version` that was shown"
        if edit.version:
            problem = "has changed since that version"
        message = f"{source.path} {problem}. {_NOTHING_WRITTEN} Show it again."
        raise RefusedError("edit-conflict", message)
    is_bare_path = edit.target.strip().startswith(source.path)
    if is_bare_path and not by_server and _has_namesake_in_working_folder(codebase, source.path):
        problem = f"There is a {source.path} both here and at the repository's top."
        message = f"{problem} {_NOTHING_WRITTEN} Begin it with ./ or ../ to say which."
        raise InputError("ambiguous-symbol", message)
    return target


def _has_namesake_in_working_folder(codebase: Codebase, path: str) -> bool:
    """Return whether a path leads to another file of the repository from the working folder."""
    local = Path(path).absolute()
    return local.is_relative_to(codebase.root) and local != codebase.root / path and local.exists()


def _require_no_secret_lost(targets: Iterable[CodeTarget]) -> None:
    """Raise if any target holds a secret, for use when some new text holds the mask.

    All targets are checked, since the mask may have been moved away from the secret's place.
    """
    for target in targets:
        span = slice(target.first - 1, target.last)
        if split_lines(decode(target.source.data).text)[span] != target.source.lines[span]:
            problem = f"{MASK} would take the place of a secret in {target.location}."
            message = f"{problem} {_NOTHING_WRITTEN} Replace the lines around it instead."
            raise RefusedError("would-lose-secret", message)


def _require_not_owner_only(paths: Iterable[str]) -> None:
    for path in paths:
        if Path(path).name.lower().rstrip(". ") in _OWNER_ONLY_FILES:
            raise RefusedError("not-allowed", f"Only the owner changes {path}. {_NOTHING_WRITTEN}")


def _edit_file(
    source: SourceFile, replacements: list[tuple[CodeTarget, str]], notices: list[str]
) -> FileChange:
    """Return one file with its replacements made, and add to `notices`.

    A new syntax error is refused if only symbols were replaced. With a range, it is a notice.
    """
    targets = sorted((target for target, _ in replacements), key=lambda target: target.first)
    for earlier, later in pairwise(targets):
        if later.first <= earlier.last:
            message = f"{earlier.location} and {later.location} overlap. {_NOTHING_WRITTEN}"
            raise InputError("bad-range", message)
    file = decode(source.data)
    splice = Splice(file.text)
    for target, new_text in replacements:
        first, lines = target.first, split_lines(new_text)
        if target.chunk:
            first, lines = _fit_to_symbol(target.chunk, trim_blank(lines), notices)
        splice.insert(first - 1, lines)
        splice.remove(range(first - 1, target.last))
    text = splice.text()
    if error := _new_syntax_error(source.path, file.text, text):
        problem = f"{source.path} has a syntax error with the new text ({error})."
        if all(target.chunk for target in targets):
            advice = "Correct it, or give its lines as a range to write it all the same."
            raise RefusedError("syntax-error", f"{problem} {_NOTHING_WRITTEN} {advice}")
        notices.append(problem)
    declared = _NON_UTF8_DECLARATION.search("\n".join(source.lines[:2]))
    if declared and source.data.isascii() and not text.isascii():
        problem = f"{source.path} declares the encoding {declared[1]}."
        message = f"{problem} Keep to ASCII, or declare utf-8. {_NOTHING_WRITTEN}"
        raise RefusedError("text-garbled", message)
    return FileChange(source.path, source.data, file.encode(text))


def _fit_to_symbol(chunk: Chunk, lines: list[str], notices: list[str]) -> tuple[int, list[str]]:
    """Return the first line to replace and the new lines, indented like the old. Add to `notices`.

    The comment above the symbol stays unless the new text begins with one.
    """
    symbol = chunk.symbol
    if not lines:
        return symbol.code_start, []
    language = language_of(chunk.source.path) or ""
    has_comment = lines[0].lstrip().startswith("#" if language == "python" else ("//", "/*"))
    first = symbol.start if has_comment else symbol.code_start
    notices += _unintended_changes(chunk, lines)
    old_indent = _indent_of(chunk.source.lines[first - 1])
    if _indent_of(lines[0]) != old_indent:  # so that a method stays in its class
        lines = _reindent(lines, old_indent, language)
        notices.append(f"The new {symbol.name} was indented like the old.")
    return first, lines


def _reindent(lines: list[str], indent: str, language: str) -> list[str]:
    """Shift the lines so that the first has that indentation. Lines inside strings stay."""
    in_strings: set[int] = set()
    for node in descendants(parse_tree(language, "\n".join(lines))):
        if node.type in _STRING_NODES:
            in_strings.update(range(first_line(node) + 1, last_line(node) + 1))
    current = _indent_of(lines[0])
    return [
        indent + line.removeprefix(current) if line.strip() and number not in in_strings else line
        for number, line in enumerate(lines, 1)
    ]


def _indent_of(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _unintended_changes(chunk: Chunk, new_lines: Sequence[str]) -> Iterator[str]:
    """Yield a notice for each thing that the new text changes, perhaps by mistake."""
    symbol = chunk.symbol
    old_lines = chunk.source.lines[symbol.code_start - 1 : symbol.full_end]
    for prefix, description in (("@", "decorators"), ("export ", "`export`")):
        is_kept = any(line.lstrip().startswith(prefix) for line in new_lines)
        if old_lines[0].lstrip().startswith(prefix) and not is_kept:
            yield f"{symbol.name} has lost its {description}, which the new text lacks."
    names = {"default", "exports", *re.findall(r"[\w$]+", "\n".join(new_lines))}
    if symbol.short_name.isidentifier() and symbol.short_name not in names:
        yield f"{symbol.name} is gone: the new text does not have that name."
    if _indent_characters(old_lines) == {"\t"} and " " in _indent_characters(new_lines):
        yield f"{symbol.name} was indented with tabs, and the new text has spaces."


def _indent_characters(lines: Sequence[str]) -> set[str]:
    return {line[0] for line in lines if line.startswith(("\t", "  "))}


def _new_syntax_error(path: str, before: str, after: str) -> str:
    """Describe the syntax error that a change adds, or return "".

    Python itself judges a file that it could compile before. tree-sitter judges all others.
    """
    if language_of(path) == "python" and not _python_syntax_error(before):
        return _python_syntax_error(after)
    has_more_errors = parse_file(path, after).error_count > parse_file(path, before).error_count
    return "it does not parse" if has_more_errors else ""


def _python_syntax_error(text: str) -> str:
    """Describe why Python cannot compile a text, or return ""."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (RecursionError, MemoryError, ValueError):
        return "it is nested too deeply"
    return ""
