"""Do for path arguments, and for no others, what the shells of Windows leave undone."""

import os
import sys
from typing import IO, Any

import click


def typed_path(typed: str) -> str:
    """Return a path with a leading `~` spelled out. A name such as `~ 5 kg.md` stays as it is."""
    if sys.platform == "win32" and typed.endswith('"'):
        # No name there holds a quote. This is "My Folder\", whose backslash has escaped it.
        typed = typed[:-1] + "\\"
    if typed.replace(os.sep, "/").partition("/")[0] == "~":
        return os.path.expanduser(typed)  # noqa: PTH111 (Path would drop a trailing slash)
    return typed


def with_wildcards_expanded(paths: tuple[str, ...]) -> tuple[str, ...]:
    """Return the paths with `*` and `?` matched from the working folder, as other shells do."""
    if sys.platform != "win32":
        return paths
    from glob import glob

    found: list[str] = []
    for path in paths:
        # Brackets are likelier part of a name than a character class.
        matches = glob(path.replace("[", "[[]"), recursive=True)  # noqa: PTH207
        found += sorted(matches) or [path]
    return tuple(found)


class TypedFile(click.File):
    """Opens the file at a `typed_path`."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> IO[Any]:
        """Return the open file."""
        return super().convert(typed_path(value) if isinstance(value, str) else value, param, ctx)
