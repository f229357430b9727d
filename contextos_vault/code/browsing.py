"""Browse a repository: list the places that match a task, show one, or map the modules."""

from dataclasses import asdict, dataclass
from posixpath import dirname, normpath
from typing import Any

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.meaning import meaning_scores
from contextos_vault.code.module_graph import folded_graph, folders_around
from contextos_vault.code.ranking import rank, require_task
from contextos_vault.code.result import LEFT_OUT, CommandResult
from contextos_vault.code.syntax import language_of
from contextos_vault.code.targets import resolve_targets
from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import clipped, counted
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.vault.tokens import clip_to_tokens, count_fitting, count_tokens, fit_lines

_NO_MODULES = "There is no Python, JavaScript or TypeScript here."
_HEADER_TOKENS = 40  # for the first line of `show`, and the one that says what was left out
_MAX_SKIPPED_LISTED = 3


@dataclass(frozen=True)
class ModuleSummary:
    """Holds one row of `vault code map`. Its fields are those of the JSON."""

    path: str
    language: str
    lines: int
    symbols: int
    imports: list[str]
    parses: bool


def explore(
    codebase: Codebase, task: str, file: str | None, depth: int, limit: int
) -> CommandResult:
    """List the best places for a task, and remember their numbers for `show`."""
    require_task(task)
    named_file = codebase.source(file) if file else None
    meaning = meaning_scores(codebase, task)
    ranked = rank(codebase, task, named_file, depth, meaning.scores)
    matches = [match for match in ranked if match.score][:limit]
    places, lines, explored = [], [], []
    for number, match in enumerate(matches, 1):
        chunk = match.chunk
        source, symbol = chunk.source, chunk.symbol
        tokens = count_tokens(source.text_of_lines(symbol.start, symbol.full_end))
        places.append(
            {
                "number": number,
                "path": source.path,
                "line": symbol.start,
                "end": symbol.full_end,
                "symbol": symbol.name,
                "tokens": tokens,
                "why": match.reason,
            }
        )
        title = f"{chunk.location} {symbol.name}" if symbol.name else chunk.location
        lines.append(f"{number}. {title} ({tokens:,} tokens; {match.reason})")
        lines.append(f"   {symbol.doc or symbol.signature or clipped(chunk.text, 80)}")
        explored.append((chunk.location, source.path, source.version))
    save_cached(codebase.root, "explored", "", explored)
    lines = lines or ["No code has the task's words."]
    lines += meaning.notices
    return CommandResult("\n".join([*lines, *_skipped_lines(codebase)]), {"places": places})


def show(codebase: Codebase, query: str, token_limit: int) -> CommandResult:
    """Show as much of a symbol, range or file as fits. A number refers to the last `explore`."""
    if query.isdecimal() and len(query) < 9:
        query = _explored_location(codebase, int(query))
    targets = resolve_targets(codebase, query)
    target = targets[0]
    source = target.source
    last = min(targets[-1].last, len(source.lines))
    lines = source.lines[target.first - 1 : last]
    name = f" {target.chunk.symbol.name}" if target.chunk else ""
    allowance = token_limit - _HEADER_TOKENS - 2 * count_tokens(source.path + name)
    shown = lines[: count_fitting(lines, allowance)] or clip_to_tokens(
        "".join(lines[:1]), allowance
    )
    end = target.first + len(shown) - 1
    output = [f"=== {source.path}:{target.first}-{end}{name}, version {source.version}", *shown]
    if end < last:
        output.append(f"{LEFT_OUT} {source.path}:{end + 1}-{last}.")
    fields = {"path": source.path, "line": target.first, "end": end, "version": source.version}
    return CommandResult("\n".join(output), fields | {"is_whole": shown == lines})


def module_map(codebase: Codebase) -> CommandResult:
    """List each module with its number of symbols and the modules that it imports."""
    modules = _module_summaries(codebase)
    lines = [_map_line(module.path, _size_of(module), module.imports) for module in modules]
    skipped = [{"path": path, "reason": reason} for path, reason in codebase.skipped.items()]
    fields = {"modules": list(map(asdict, modules)), "skipped": skipped}
    return CommandResult("\n".join([*(lines or [_NO_MODULES]), *_skipped_lines(codebase)]), fields)


def folded_map(codebase: Codebase, folder: str, token_limit: int, advice: str) -> str:
    """List the modules in a folder, with as many folders folded as the limit needs."""
    modules = {module.path: module for module in _module_summaries(codebase)}
    imports = {path: module.imports for path, module in modules.items()}
    folder = normpath(folder.strip().replace("\\", "/")).strip("/")
    folder = "" if folder in ("", ".") else f"{folder}/"
    folders = {outer for path in modules for outer in folders_around(path)}
    if folder and folder not in folders:
        hint = did_you_mean(folder, folders) or " Give its path from the top."
        raise InputError("no-such-path", f"There is no folder {folder} with modules.{hint}")
    max_nodes = len(modules)
    while True:
        nodes = [node for node in folded_graph(imports, folder, max_nodes) if not node.is_outside]
        lines = []
        if any(node.path not in modules for node in nodes):
            lines.append(f"A path that ends in / is a folded folder. {advice}")
        for node in nodes:
            module = modules.get(node.path)
            size = _size_of(module) if module else counted(node.modules, "module")
            lines.append(_map_line(node.path, size, node.imports))
        lines = [*(lines or [_NO_MODULES]), *_skipped_lines(codebase)]
        if not max_nodes or count_fitting(lines, token_limit) == len(lines):
            return fit_lines(lines, token_limit, "Raise `budget`, or use explore.")
        max_nodes = min(max_nodes, len(nodes)) * 3 // 4


def module_drawing(codebase: Codebase, folder: str) -> dict[str, Any]:
    """Return the graph that the dashboard draws for a folder, and the folders that lead to it.

    If the folder has no modules any more, the nearest one around it is drawn.
    """
    imports = {module.path: module.imports for module in _module_summaries(codebase)}
    trail = [
        outer
        for outer in folders_around(folder)
        if not outer or any(path.startswith(outer) for path in imports)
    ]
    nodes = folded_graph(imports, trail[-1])
    return {"modules": list(map(asdict, nodes)), "trail": trail, "unread": len(codebase.skipped)}


def _size_of(module: ModuleSummary) -> str:
    return counted(module.symbols, "symbol") if module.parses else "not all parsed"


def _map_line(path: str, size: str, imports: list[str]) -> str:
    """Return a line of the map. What is imported from the same folder is named without it."""
    line = f"{path} ({size})"
    if imports:
        folder = f"{dirname(path.rstrip('/'))}/"
        line += f" → {', '.join(imported.removeprefix(folder) for imported in imports)}"
    return line


def _module_summaries(codebase: Codebase) -> list[ModuleSummary]:
    return [
        ModuleSummary(
            path=path,
            language=language,
            lines=source.chunks[-1].symbol.end if source.chunks else 0,
            symbols=sum(1 for chunk in source.chunks if chunk.symbol.name),
            imports=[imported for imported in codebase.imports[path] if language_of(imported)],
            parses=not source.has_syntax_error,
        )
        for path, source in codebase.sources.items()
        if (language := language_of(path))
    ]


def _explored_location(codebase: Codebase, number: int) -> str:
    """Return the location with that number in the last `explore`, if its file is unchanged."""
    explored = load_cached(codebase.root, "explored", "") or []
    if 1 <= number <= len(explored):
        location, path, version = explored[number - 1]
        if codebase.source(path).version == version:
            return str(location)
    message = Message(
        f"There is no place {number}, or its file has changed. Run ", Hint.EXPLORE_CODE, " again."
    )
    raise InputError("unknown-symbol", message)


def _skipped_lines(codebase: Codebase) -> list[str]:
    """Name the first few files that could not be read, and count the rest."""
    lines = [f"Not read: {path}: {reason}." for path, reason in codebase.skipped.items()]
    if len(lines) <= _MAX_SKIPPED_LISTED:
        return lines
    return [*lines[:_MAX_SKIPPED_LISTED], f"Not read: {len(lines) - _MAX_SKIPPED_LISTED} more."]
