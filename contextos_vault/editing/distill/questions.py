"""Opening and closing a context's questions."""

import re

from contextos_vault.editing.distill.quoting import attributed
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import add_questions, remove_lines
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.facts import bare_value, open_questions
from contextos_vault.vault.content.vault_items import Item

# Where the repeated question may end and its answer begin.
_PAUSE = re.compile(r"[?？:：.;—–→]|\s-|=>|$")


class Questions:
    def __init__(self, draft: Draft, domain: Domain) -> None:
        self._draft = draft
        self._path = domain.context
        self._standing = set(self._written())
        self._open = set(self._standing)
        self._added: list[str] = []  # not yet written

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def open(self, item: Item) -> bool:
        question = words(bare_value(item.text))
        if question in self._open:
            return False
        self._open.add(question)
        self._added.append(attributed(self._draft.snapshot, item, item.text, self._path))
        return True

    def save(self) -> None:
        """Write the new questions. They are gathered so that the context is not parsed for each."""
        if self._added:
            vocabulary, context = (
                self._draft.snapshot.settings.vocabulary,
                self._draft.open(self._path),
            )
            self._draft.write(self._path, add_questions(context, vocabulary, self._added))
            self._added = []

    def close(self, item: Item) -> list[str] | None:
        """Remove the question that `item` repeats and return its lines; None if it repeats none."""
        openings = [words(item.text[: pause.start()]) for pause in _PAUSE.finditer(item.text)]
        repeated = next((text for text in reversed(openings) if text in self._open), None)
        # An answer in old history cannot close a question that the context still asks today.
        if repeated is None or item.imported or (item.moved and repeated in self._standing):
            return None
        self.save()
        context, lines = self._draft.open(self._path), self._written().get(repeated)
        if lines is None:
            return None
        self._draft.write(self._path, remove_lines(context, lines))
        self._open = set(self._written())
        return [context.lines[number] for number in lines]

    def _written(self) -> dict[str, range]:
        """Return the lines of each question in the context, by its words."""
        vocabulary = self._draft.snapshot.settings.vocabulary
        found = open_questions(self._draft.open(self._path), vocabulary)
        return {words(text): lines for text, lines in reversed(found)}
