"""The notes used lately, so that a text that is read again is not parsed again."""

import threading
from collections import OrderedDict
from collections.abc import Mapping

from contextos_vault.notes.note import Note

_ROOM = 4_000_000  # characters; parsed, a note takes up to twenty times its size
_A_NOTE = 500  # what even an empty one takes, in those terms


class _Shelf:
    def __init__(self) -> None:
        self._notes: OrderedDict[str, Note] = OrderedDict()
        self._used = 0
        self._guard = threading.Lock()

    def note(self, path: str, text: str, task_statuses: Mapping[str, str]) -> Note:
        with self._guard:
            if note := self._notes.pop(path, None):
                self._used -= len(note.text) + _A_NOTE
            if not note or note.text != text or note.task_statuses != task_statuses:
                note = Note(path, text, task_statuses)
            self._notes[path] = note
            self._used += len(text) + _A_NOTE
            while self._used > _ROOM:
                self._used -= len(self._notes.popitem(last=False)[1].text) + _A_NOTE
        return note


SHELF = _Shelf()
