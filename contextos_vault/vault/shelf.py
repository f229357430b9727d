"""The files read lately, so that bytes that are read again are not parsed again."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from contextos_vault.markdown.note import Note
from contextos_vault.storage.reading import TextFile

_ROOM = 8_000_000  # bytes; parsed, a note takes up to thirty times its size
_A_NOTE = 500  # what even an empty one takes, in those terms


@dataclass(frozen=True)
class Stored:
    """A file as it was on disk."""

    data: bytes
    file: TextFile
    note: Note


def unpacked(
    path: str, data: bytes, read: Callable[[bytes], TextFile], statuses: Mapping[str, str]
) -> Stored:
    file = read(data)
    return Stored(data, file, Note(path, file.text, statuses))


class _Shelf:
    def __init__(self) -> None:
        self._files: OrderedDict[str, Stored] = OrderedDict()
        self._used = 0
        self._guard = threading.Lock()

    def stored(
        self, path: str, data: bytes, read: Callable[[bytes], TextFile], statuses: Mapping[str, str]
    ) -> Stored:
        with self._guard:
            stored = self._files.get(path)
            if stored and stored.data == data and stored.note.task_statuses == statuses:
                self._files.move_to_end(path)
                return stored
            if stored:
                self._drop(path)
            stored = self._files[path] = unpacked(path, data, read, statuses)
            self._used += len(data) + _A_NOTE
            while self._used > _ROOM:
                self._drop(next(iter(self._files)))
        return stored

    def clear(self) -> None:
        with self._guard:
            self._files.clear()
            self._used = 0

    def _drop(self, path: str) -> None:
        stored = self._files.pop(path)
        self._used -= len(stored.data) + _A_NOTE
        stored.note.forget_derived()


SHELF = _Shelf()
