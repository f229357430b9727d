"""Which of a repository's files an import names."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from posixpath import dirname, join, normpath, splitext

from contextos_vault.code.syntax import language_of

_PYTHON = (".py", "/__init__.py", ".pyi")
_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_ALIAS = re.compile(r"[@~#]/")  # by custom, the source folder


class Importer:
    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self._paths = paths
        self._own_name = root.name if "__init__.py" in paths else None
        packages = {dirname(path) for path in paths if path.endswith("/__init__.py")}
        self._tops = sorted({"", "src", *({dirname(one) for one in packages} - packages)})

    def files(self, path: str, imports: Sequence[str]) -> list[str]:
        options = self._for_python if language_of(path) == "python" else self._for_script
        found = (
            next((p for p in options(path, name) if p in self._paths), None) for name in imports
        )
        return [one for one in dict.fromkeys(found) if one and one != path]

    def _for_python(self, path: str, name: str) -> Iterator[str]:
        parts, dots = name.lstrip(".").split("."), len(name) - len(name.lstrip("."))
        if dots:
            bases, parts = [join(dirname(path), *[".."] * (dots - 1))], list(filter(None, parts))
        elif parts[0] == self._own_name:  # the repository is the package itself
            bases, parts, dots = [""], parts[1:], 1
        else:
            is_script = join(dirname(path), "__init__.py") not in self._paths
            bases = [
                *[dirname(path)] * is_script,
                *(t for t in self._tops if t or not self._own_name),
            ]
        for kept in (parts, parts[:-1]) if dots or len(parts) > 1 else (parts,):
            for base in bases:
                yield from (normpath(join(".", base, *kept) + ending) for ending in _PYTHON)

    def _for_script(self, path: str, name: str) -> Iterator[str]:
        if name.startswith("."):
            targets = [join(dirname(path), name)]
        elif _ALIAS.match(name) or "/" in name:
            above = ["/".join(path.split("/")[:depth]) for depth in range(path.count("/"), -1, -1)]
            inner = _ALIAS.sub("", name, 1)
            targets = [join(base, folder, inner) for base in above for folder in ("src", "")]
        else:
            targets = []
        for target in targets:
            yield normpath(target)
            # TypeScript imports `./a.ts` as `./a.js`.
            for stem in (target, splitext(target)[0], f"{target}/index"):
                yield from (normpath(stem + ending) for ending in _SCRIPTS)


def distances(imports: Mapping[str, Sequence[str]], start: str, depth: int) -> dict[str, int]:
    """How many imports away from `start` each file is, up to `depth`."""
    found, edge = {start: 0}, [start]
    for distance in range(1, depth + 1):
        edge = list(
            dict.fromkeys(p for one in edge for p in imports.get(one, ()) if p not in found)
        )
        found |= dict.fromkeys(edge, distance)
    return found
