"""Keep a write from putting active content into a note, unless the owner wrote that content.

`Draft.write` passes every note through `Disarmer.disarmed`. It works on the whole note, since an
edit can also arm text that it does not touch, as by removing the fence around it.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from posixpath import basename

from contextos_vault.errors import RefusedError
from contextos_vault.markdown.active_content import (
    ActiveContent,
    disarm,
    disarm_fragment,
    find_active_content,
)
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import split_lines
from contextos_vault.vault.content.templates import template_outlines
from contextos_vault.vault.generated import generated_lines, with_renewed_hashes
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot

# What may fill a field or a link inside the owner's code. With a quote, it could add code.
_HARMLESS_FIELD = r"[\w ,.:/-]*"


class Disarmer:
    """Disarms the notes of one draft, and knows which active content is the owner's own.

    That is whatever stands, unchanged, in the note itself, in a template or in a trusted note. So
    the owner's queries can be moved and copied, but not altered.
    """

    def __init__(self, snapshot: Snapshot, *, by_owner: bool) -> None:
        self._snapshot = snapshot
        self._by_owner = by_owner
        self._unread: set[Note] = set()  # trusted notes, which are searched only if need be
        self._sources: set[str] = set()
        self.disarmed_kinds: dict[str, set[str]] = {}  # by path

    def trust(self, note: Note) -> None:
        """Let a note's active content be copied to other notes."""
        self._unread.add(note)

    def trust_relinked(self, note: Note, targets: Iterable[str]) -> None:
        """Let a note's active content stay when only its links changed, to these targets."""
        if all(re.fullmatch(_HARMLESS_FIELD, target) for target in targets):
            self.trust(note)

    def disarmed(self, note: Note, text: str) -> str:
        """Return the new text of a note with no new active content, nor secrets in generated lines.

        Raise if that would take a change to a line that the note had before.
        """
        if not note.path.lower().endswith(".md"):
            return text
        safe = self._without_generated_secrets(note, text)
        if not self._by_owner:
            inert = disarm(safe, lambda item: self._may_stay(note, item))
            if inert != safe:
                _require_old_lines_kept(note, safe, inert)
            safe = inert
        return text if safe == text else with_renewed_hashes(Note(note.path, text), safe)

    def require_inert_name(self, path: str) -> None:
        """Refuse a new file name with active content, since links and queries show the name."""
        if not self._by_owner and disarm_fragment(path) != path:
            message = f'A plugin could run the name "{basename(path)}". Nothing was written.'
            raise RefusedError("active-content", f"{message} Choose a plainer name.")

    def _may_stay(self, note: Note, item: ActiveContent) -> bool:
        if item.source in note.cached(_sources_in):
            return True
        while self._unread and item.source not in self._sources:
            self._sources |= self._unread.pop().cached(_sources_in)
        if item.source in self._sources:
            return True
        if any(pattern.fullmatch(item.source) for pattern in self._template_patterns):
            return True
        self.disarmed_kinds.setdefault(note.path, set()).add(item.kind)
        return False

    @cached_property
    def _template_patterns(self) -> list[re.Pattern[str]]:
        """Return a pattern for each piece of active content in a template, with its fields open."""
        patterns = []
        # A field is replaced by a word first, so that the properties parse.
        for outline in template_outlines(self._snapshot, "TemplateField"):
            for source in _sources_in(Note("", outline)):
                parts = map(re.escape, source.split("TemplateField"))
                patterns.append(re.compile(_HARMLESS_FIELD.join(parts)))
        return patterns

    def _without_generated_secrets(self, note: Note, text: str) -> str:
        """Mask the secrets in newly generated lines, which only ever quote other notes."""
        new = Note(note.path, text)
        numbers = generated_lines(new)
        if not numbers:
            return text
        old_lines = set(note.lines)
        splice = Splice(text)
        for number in numbers:
            line = new.lines[number]
            if line not in old_lines and not line.startswith("%% contextos:"):
                splice.set(number, redacted(line, self._snapshot.settings.never_store))
        return splice.text()


def _sources_in(note: Note) -> set[str]:
    return {item.source for item in find_active_content(note.text)}


def _require_old_lines_kept(note: Note, planned: str, inert: str) -> None:
    """Raise if disarming the planned text changed a line that was in the note already."""
    kept = Counter(note.lines) & Counter(split_lines(planned))
    if kept - Counter(split_lines(inert)):
        raise RefusedError(
            "active-content",
            f"That would change or switch on text in {note.path} that Obsidian or a plugin runs. "
            "Nothing was written. Only the owner can make this edit, in Obsidian.",
        )
