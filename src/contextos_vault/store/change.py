"""A planned change to a vault: for each file, the bytes expected and the bytes wanted."""

import difflib
import re
from collections.abc import Container
from dataclasses import dataclass

from contextos_vault.store.reading import UnreadableError, decode


@dataclass(frozen=True)
class FileChange:
    """None stands for a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None

    def reversed(self) -> "FileChange":
        return FileChange(self.path, self.after, self.before)


@dataclass(frozen=True)
class Change:
    summary: str
    files: tuple[FileChange, ...] = ()
    folders: tuple[str, ...] = ()  # to create even though they hold no file

    def __bool__(self) -> bool:
        return bool(self.files or self.folders)

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    def diff(self, hidden: Container[str] = ()) -> str:
        """The change as a unified diff, in which the `hidden` paths are only named."""
        lines: list[str] = []
        for file in self.files:
            old = "/dev/null" if file.before is None else f"a/{file.path}"
            new = "/dev/null" if file.after is None else f"b/{file.path}"
            if file.path in hidden:
                lines.append(f"--- {old}\n+++ {new}\n(private, so not shown)\n")
                continue
            lines += difflib.unified_diff(_lines(file.before), _lines(file.after), old, new)
        return "".join(
            line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n"
            for line in lines
        )


def _lines(data: bytes | None) -> list[str]:
    try:
        text = decode(data or b"").text
    except UnreadableError:
        return [f"({len(data or b'')} bytes that are not text)\n"]
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
