"""Resolve imports to a repository's files, and measure distances in the import graph."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from posixpath import dirname, join, normpath, splitext

from contextos_vault.code.python_paths import PythonPaths
from contextos_vault.code.syntax import language_of

_PYTHON_SUFFIXES = (".py", "/__init__.py", ".pyi")
_SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_SOURCE_ALIAS = re.compile(r"[@~#]/")  # by custom, the source folder


class ImportResolver:
    """Finds the file that an import names, from the repository's paths and project files."""

    def __init__(self, root: Path, paths: Collection[str], text_of: Callable[[str], str]) -> None:
        self._paths = paths
        self._root_package = root.name if "__init__.py" in paths else None
        self._search_path = cache(PythonPaths(paths, text_of).search_path)

    def resolve(self, path: str, imports: Sequence[str]) -> list[str]:
        """Return the other files of the repository that the imports in `path` name."""
        candidates = self._python_paths if language_of(path) == "python" else self._script_paths
        files = []
        for name in imports:
            file = next((file for file in candidates(path, name) if file in self._paths), None)
            if file and file != path:
                files.append(file)
        return list(dict.fromkeys(files))

    def _python_paths(self, path: str, name: str) -> Iterator[str]:
        """Yield the paths that a Python import may mean, likeliest first."""
        parts = name.lstrip(".").split(".")
        dots = len(name) - len(name.lstrip("."))
        # The last part may be a name inside a module, so the module without it is tried too.
        may_end_in_member = bool(dots) or len(parts) > 1
        if dots:
            base = normpath(join(dirname(path), *[".."] * (dots - 1)))
            bases = ["" if base == "." else base]
            parts = [part for part in parts if part]
        elif parts[0] == self._root_package:
            bases = [""]
            parts = parts[1:]
            may_end_in_member = True
        else:
            bases = self._search_path(dirname(path))
        modules = [parts, parts[:-1]] if may_end_in_member else [parts]
        for module in modules:
            for base in bases:
                stem = "/".join([base, *module])
                for suffix in _PYTHON_SUFFIXES:
                    yield (stem + suffix).lstrip("/")

    def _script_paths(self, path: str, name: str) -> Iterator[str]:
        """Yield the paths that a JavaScript or TypeScript import may mean, likeliest first."""
        if name.startswith("."):
            targets = [join(dirname(path), name)]
        elif _SOURCE_ALIAS.match(name) or "/" in name:
            parents = [
                "/".join(path.split("/")[:depth]) for depth in range(path.count("/"), -1, -1)
            ]
            relative = _SOURCE_ALIAS.sub("", name, 1)
            targets = [join(base, folder, relative) for base in parents for folder in ("src", "")]
        else:  # an installed package
            return
        for target in targets:
            yield normpath(target)
            # TypeScript imports `./a.ts` as `./a.js`.
            for stem in (target, splitext(target)[0], f"{target}/index"):
                yield from (normpath(stem + suffix) for suffix in _SCRIPT_SUFFIXES)


def import_distances(
    imports: Mapping[str, Sequence[str]], start: str, depth: int
) -> dict[str, int]:
    """Return how many imports away from `start` each file is, up to `depth`."""
    distances = {start: 0}
    frontier = {start}
    for distance in range(1, depth + 1):
        frontier = {file for path in frontier for file in imports.get(path, ())} - distances.keys()
        distances |= dict.fromkeys(sorted(frontier), distance)
    return distances
