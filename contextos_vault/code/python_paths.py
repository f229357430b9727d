"""Find the folders from which a repository's Python files import, as Python and pytest do."""

import configparser
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from posixpath import dirname, join, normpath
from typing import Any

# The settings that name such folders, by file. Each is the keys that lead to its value.
_SETTINGS: dict[str, list[tuple[str, ...]]] = {
    "pytest.toml": [("pytest", "pythonpath")],
    ".pytest.toml": [("pytest", "pythonpath")],
    "pytest.ini": [("pytest", "pythonpath")],
    ".pytest.ini": [("pytest", "pythonpath")],
    "pyproject.toml": [
        ("tool", "pytest", "pythonpath"),
        ("tool", "pytest", "ini_options", "pythonpath"),
        ("tool", "setuptools", "package-dir", ""),
        ("tool", "setuptools", "packages", "find", "where"),
    ],
    "tox.ini": [("pytest", "pythonpath")],
    "setup.cfg": [("tool:pytest", "pythonpath"), ("options.packages.find", "where")],
    "setup.py": [],
}


class PythonPaths:
    """Gives the search path of each folder. A folder is a path from the root, which is ""."""

    def __init__(self, paths: Collection[str], text_of: Callable[[str], str]) -> None:
        self._paths = paths
        self._text_of = text_of
        self._added: dict[str, list[str]] = {}
        packages = {dirname(path) for path in paths if path.endswith("/__init__.py")}
        package_parents = {dirname(package) for package in packages} - packages
        self._anywhere = sorted({"", "src", *package_parents})

    def search_path(self, folder: str) -> list[str]:
        """Return the folders in which a file in `folder` finds its imports, nearest first."""
        found = [self._above_package(folder), *self._added_from_above(folder), *self._anywhere]
        if "__init__.py" in self._paths:  # the root is a package, and is imported by its name
            found = [base for base in found if base]
        return list(dict.fromkeys(found))

    def _above_package(self, folder: str) -> str:
        """Return the folder itself, or the one that holds the outermost package around it."""
        while folder and f"{folder}/__init__.py" in self._paths:
            folder = dirname(folder)
        return folder

    def _added_from_above(self, folder: str) -> list[str]:
        """Return what this folder and those around it add to the search path."""
        if folder not in self._added:
            outer = self._added_from_above(dirname(folder)) if folder else []
            self._added[folder] = [*self._added_by(folder), *outer]
        return self._added[folder]

    def _added_by(self, folder: str) -> Iterator[str]:
        """Yield what a folder's conftest.py and project files add for all that is below it."""
        if join(folder, "conftest.py") in self._paths:
            yield self._above_package(folder)
        names = [name for name in _SETTINGS if join(folder, name) in self._paths]
        for name in names:
            for entry in _folders_named_in(name, self._text_of(join(folder, name))):
                path = normpath(join(folder, entry.replace("\\", "/")))
                yield "" if path == "." else path
        if names:
            yield from (self._above_package(folder), join(folder, "src"))


def _folders_named_in(name: str, text: str) -> list[str]:
    """Return the folders that a project file's settings name. A broken file names none."""
    folders: list[str] = []
    for keys in _SETTINGS[name]:
        with suppress(ValueError, KeyError, TypeError, configparser.Error):
            value: Any = tomllib.loads(text) if name.endswith(".toml") else _parse_ini(text)
            for key in keys:
                value = value[key]
            entries = shlex.split(value) if isinstance(value, str) else value
            folders += [entry for entry in entries if isinstance(entry, str)]
    return folders


def _parse_ini(text: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return parser
