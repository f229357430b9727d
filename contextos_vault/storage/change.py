"""Describe a planned change to a vault: for each file, the bytes expected and the bytes wanted."""

import difflib
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from contextos_vault.markdown.text import lines_with_ends
from contextos_vault.storage.encoding import UnreadableError, decode

# The toolkit's own records. They change along with the notes, and nothing depends on them.
BOOKKEEPING = ".contextos/"


@dataclass(frozen=True)
class FileChange:
    """Holds one file's bytes before and after. None stands for a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None = None  # the permissions that a moved file takes along
    other_path: str | None = None  # where a moved file comes from, or goes to
    before_mtime: int | None = None  # modification times in nanoseconds; None stands for now
    after_mtime: int | None = None

    def reversed(self) -> "FileChange":
        """Return the change that takes this one back."""
        return replace(
            self,
            before=self.after,
            after=self.before,
            before_mtime=self.after_mtime,
            after_mtime=self.before_mtime,
        )


@dataclass(frozen=True)
class Change:
    """Holds all that one transaction writes. It is false if it would change nothing."""

    summary: str
    files: tuple[FileChange, ...] = ()
    folders: tuple[str, ...] = ()  # to create even though they hold no file
    vacated: tuple[str, ...] = ()  # to remove afterwards, if they are empty
    call: str = ""  # a digest of the server call that asked for it, to recognise a retry
    # The old and the new path of a file or folder whose name changes only in letter case.
    respelled: tuple[str, ...] = ()
    # Nobody asked for it, so it is no step in the history, and stands in the way of no undo.
    automatic: bool = False

    def __bool__(self) -> bool:
        return bool(self.files or self.folders or self.respelled)

    @property
    def paths(self) -> list[str]:
        """Return the changed files, without the toolkit's own records."""
        return [file.path for file in self.files if not file.path.startswith(BOOKKEEPING)]

    def diff(self, hidden: Container[str] = ()) -> str:
        """Return the change as a unified diff, in which the `hidden` paths are only named."""
        lines: list[str] = []
        for file in self.files:
            if file.path.startswith(BOOKKEEPING):
                continue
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


def in_place(files: Sequence[FileChange], respelled: Sequence[str]) -> list[FileChange]:
    """Return the files with each move that `respelled` covers turned into an edit at the old path.

    On Windows and macOS both spellings name one file, so writing the new and removing the old would
    delete it. The transaction edits the files where they are, and then renames in one step.
    """
    if not respelled:
        return list(files)
    old = f"{respelled[0]}/"
    arrivals = {
        file.other_path: file
        for file in files
        if file.before is None and f"{file.other_path}/".startswith(old)
    }
    found = []
    for file in files:
        if new := arrivals.get(file.path):
            found.append(
                replace(file, after=new.after, after_mtime=new.after_mtime, other_path=None)
            )
        elif file.other_path not in arrivals:
            found.append(file)
    return found


def _lines(data: bytes | None) -> list[str]:
    try:
        text = decode(data or b"").text
    except UnreadableError:
        return [f"({len(data or b'')} bytes that are not text)\n"]
    return lines_with_ends(text)
