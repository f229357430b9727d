"""Browse a repository: list the places that match a task, show one, or map the modules."""

from collections import Counter
from dataclasses import asdict, dataclass
from posixpath import dirname
from typing import Any

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.ranking import rank
from contextos_vault.code.result import LEFT_OUT, CommandResult
from contextos_vault.code.syntax import language_of
from contextos_vault.code.targets import resolve_targets
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import clipped, counted
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.vault.tokens import clip_to_tokens, count_fitting, count_tokens

_MAX_GRAPH_NODES = 80  # with more modules, folders are drawn in their place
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
    ranked = rank(codebase, task, codebase.source(file) if file else None, depth)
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
    lines = []
    for module in modules:
        size = counted(module.symbols, "symbol") if module.parses else "not all parsed"
        line = f"{module.path} ({size})"
        if module.imports:
            folder = f"{dirname(module.path)}/"
            line += f" → {', '.join(path.removeprefix(folder) for path in module.imports)}"
        lines.append(line)
    lines = lines or ["There is no Python, JavaScript or TypeScript here."]
    skipped = [{"path": path, "reason": reason} for path, reason in codebase.skipped.items()]
    fields = {"modules": list(map(asdict, modules)), "skipped": skipped}
    return CommandResult("\n".join([*lines, *_skipped_lines(codebase)]), fields)


def module_graph(codebase: Codebase) -> list[dict[str, Any]]:
    """Return the nodes of the import graph that the dashboard draws, sorted by folder.

    While there are too many, the deepest folders each become one node.
    """
    modules = _module_summaries(codebase)
    max_depth = max((module.path.count("/") for module in modules), default=0) + 1
    for depth in range(max_depth, 0, -1):
        node_of = {module.path: _truncate_path(module.path, depth) for module in modules}
        if len(set(node_of.values())) <= _MAX_GRAPH_NODES:
            break
    sizes = Counter(node_of.values())
    imports: dict[str, set[str]] = {node: set() for node in sizes}
    for module in modules:
        imports[node_of[module.path]].update(node_of[path] for path in module.imports)
    return [
        {
            "path": node,
            "folder": dirname(node.rstrip("/")),
            "modules": sizes[node],
            "imports": sorted(imports[node] - {node}),
        }
        for node in sorted(sizes, key=lambda node: (dirname(node.rstrip("/")), node))
    ]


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


def _truncate_path(path: str, depth: int) -> str:
    """Return the first `depth` parts of a path, with a final slash if they are a folder."""
    parts = path.split("/")
    return "/".join(parts[:depth]) + "/" if len(parts) > depth else path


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
