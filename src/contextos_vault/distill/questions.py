"""Opening and closing a context's questions."""

import re

from contextos_vault.distill.items import Item
from contextos_vault.distill.quoting import attributed
from contextos_vault.edits.draft import Draft
from contextos_vault.edits.facts import add_question, remove_lines
from contextos_vault.notes.text import words
from contextos_vault.vault.domains import Domain
from contextos_vault.vault.facts import bare_value, open_questions

# Where the repeated question may end and its answer begin.
_PAUSE = re.compile(r"[?？:：.;—–→]|\s-|=>|$")


class Questions:
    def __init__(self, draft: Draft, domain: Domain) -> None:
        self._draft = draft
        self._path = domain.context
        self._standing = set(self.current())

    def current(self) -> dict[str, range]:
        """The lines of each open question, by its words."""
        found = open_questions(
            self._draft.open(self._path), self._draft.snapshot.settings.vocabulary
        )
        return {words(text): lines for text, lines in reversed(found)}

    def open(self, item: Item) -> bool:
        if words(bare_value(item.text)) in self.current():
            return False
        snapshot, context = self._draft.snapshot, self._draft.open(self._path)
        text = attributed(snapshot, item, item.text, self._path)
        self._draft.write(self._path, add_question(context, snapshot.settings.vocabulary, text))
        return True

    def close(self, item: Item) -> list[str] | None:
        """Remove the question that `item` repeats and return its lines; None if it repeats none."""
        current = self.current()
        openings = [words(item.text[: pause.start()]) for pause in _PAUSE.finditer(item.text)]
        repeated = next((text for text in reversed(openings) if text in current), None)
        # An answer in old history cannot close a question that the context still asks today.
        if repeated is None or item.imported or (item.moved and repeated in self._standing):
            return None
        context = self._draft.open(self._path)
        self._draft.write(self._path, remove_lines(context, current[repeated]))
        return [context.lines[number] for number in current[repeated]]
