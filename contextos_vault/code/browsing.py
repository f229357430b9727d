"""Looking around with no budget to plan: places to look, one symbol, and the map of modules."""

from collections import Counter
from dataclasses import asdict, dataclass
from posixpath import dirname
from typing import Any

from contextos_vault.code.codebase import Codebase
from contextos_vault.code.ranking import rank
from contextos_vault.code.result import LEFT_OUT, CommandResult
from contextos_vault.code.syntax import language_of
from contextos_vault.code.targets import Target, targets_of
from contextos_vault.errors import InputError
from contextos_vault.markdown.text import clipped, counted
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.vault.tokens import clip_to_tokens, count_fitting, count_tokens

MAX_DRAWN = 80  # modules; more are drawn by folder
_FRAME = 40  # tokens for saying where the rest is


@dataclass(frozen=True)
class Module:
    path: str
    language: str
    lines: int
    symbols: int
    imports: list[str]
    parses: bool


def explore(
    codebase: Codebase, task: str, file: str | None, depth: int, limit: int
) -> CommandResult:
    ranked = rank(codebase, task, codebase.source(file) if file else None, depth)
    places, lines = [], []
    for number, one in enumerate([one for one in ranked if one.worth][:limit], 1):
        source, symbol = one.piece.source, one.piece.symbol
        tokens = count_tokens(source.between(symbol.start, symbol.last))
        where = {"path": source.path, "line": symbol.start, "end": symbol.last}
        places.append(
            {"number": number, **where, "symbol": symbol.name, "tokens": tokens, "why": one.why}
        )
        about = symbol.doc or symbol.signature or clipped(one.piece.text, 80)
        title = " ".join(filter(None, [one.piece.place, symbol.name]))
        lines += [f"{number}. {title} ({tokens:,} tokens; {one.why})", f"   {about}"]
    kept = [(one.piece.place, one.piece.source.path, one.piece.source.version) for one in ranked]
    save_cached(codebase.root, "explored", "", kept[: len(places)])
    lines = [*(lines or ["No code has the task's words."]), *_unread(codebase)]
    return CommandResult("\n".join(lines), {"places": places})


def show(codebase: Codebase, said: str, token_limit: int) -> CommandResult:
    """A number stands for that place of the last `explore`."""
    targets = targets_of(
        codebase, _explored(codebase, int(said)) if said.isdecimal() and len(said) < 9 else said
    )
    source, first = targets[0].source, targets[0].first
    last = min(targets[-1].last, len(source.lines))
    lines, name = source.lines[first - 1 : last], _name(targets[0])
    left = token_limit - _FRAME - 2 * count_tokens(source.path + name)
    shown = lines[: count_fitting(lines, left)] or clip_to_tokens("".join(lines[:1]), left)
    end = first + len(shown) - 1
    head = f"=== {source.path}:{first}-{end}{name}, version {source.version}"
    rest = [f"{LEFT_OUT} {source.path}:{end + 1}-{last}."] * (end < last)
    fields = {"path": source.path, "line": first, "end": end, "version": source.version}
    return CommandResult("\n".join([head, *shown, *rest]), fields | {"is_whole": shown == lines})


def modules(codebase: Codebase) -> list[Module]:
    return [
        Module(
            path,
            language,
            source.pieces[-1].symbol.end if source.pieces else 0,
            sum(bool(piece.symbol.name) for piece in source.pieces),
            [other for other in codebase.imports[path] if language_of(other)],
            not source.is_broken,
        )
        for path, source in codebase.sources.items()
        if (language := language_of(path))
    ]


def module_map(codebase: Codebase) -> CommandResult:
    found, lines = modules(codebase), []
    for one in found:
        size = counted(one.symbols, "symbol") if one.parses else "not all parsed"
        near = (path.removeprefix(f"{dirname(one.path)}/") for path in one.imports)
        lines.append(f"{one.path} ({size}){' → ' * bool(one.imports)}{', '.join(near)}")
    lines = [*(lines or ["There is no Python, JavaScript or TypeScript here."]), *_unread(codebase)]
    skipped = [{"path": path, "reason": reason} for path, reason in codebase.skipped.items()]
    return CommandResult(
        "\n".join(lines), {"modules": list(map(asdict, found)), "skipped": skipped}
    )


def drawn_modules(codebase: Codebase) -> list[dict[str, Any]]:
    """By folder. The deepest folders are folded into one stop each until few enough are left."""
    found = modules(codebase)
    for depth in range(max((one.path.count("/") for one in found), default=0) + 1, 0, -1):
        stops = {one.path: _stop(one.path, depth) for one in found}
        if len(set(stops.values())) <= MAX_DRAWN:
            break
    sizes = Counter(stops.values())
    imports: dict[str, set[str]] = {stop: set() for stop in sizes}
    for one in found:
        imports[stops[one.path]].update(map(stops.__getitem__, one.imports))
    return [
        {
            "path": stop,
            "folder": dirname(stop.rstrip("/")),
            "modules": sizes[stop],
            "imports": sorted(imports[stop] - {stop}),
        }
        for stop in sorted(sizes, key=lambda stop: (dirname(stop.rstrip("/")), stop))
    ]


def _stop(path: str, depth: int) -> str:
    parts = path.split("/")
    return "/".join(parts[:depth]) + "/" * (len(parts) > depth)


def _name(target: Target) -> str:
    return f" {target.piece.symbol.name}" if target.piece else ""


def _explored(codebase: Codebase, number: int) -> str:
    for place, path, version in (load_cached(codebase.root, "explored", "") or [])[
        number - 1 : number
    ]:
        if codebase.source(path).version == version:
            return str(place)
    message = (
        f"There is no place {number}, or its file has changed. Run `vault code explore` again."
    )
    raise InputError("unknown-symbol", message)


def _unread(codebase: Codebase) -> list[str]:
    reasons = [f"Not read: {path}: {reason}." for path, reason in codebase.skipped.items()]
    return reasons[:3] + [f"Not read: {len(reasons) - 3} more."] * (len(reasons) > 3)
