"""Answer the calls of the page's forms. None of them writes to the vault."""

from dataclasses import asdict
from difflib import SequenceMatcher
from typing import Any

from contextos_vault.editing.workspace import Workspace
from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.markdown.merge import content_lines, merge
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.filing.service import FilingService
from contextos_vault.rituals.records import RunRecord, StepRecord
from contextos_vault.rituals.service import RitualService
from contextos_vault.rituals.titles import step_title
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.typed_text import TypedText

# The methods of `FormsApi` that the page may call, with the types of their arguments.
FORM_CALLS: dict[str, dict[str, tuple[type, ...]]] = {
    "typed": {},
    "keep_typed": {"key": (str,), "value": (dict, str, type(None))},
    "form": {"run": (str,), "step": (str,), "key": (str, type(None))},
    "passage_now": {"passage": (str,), "path": (str,), "text": (str,)},
    "merge_typed": {"base": (str,), "typed": (str,), "current": (str,)},
}
# These read no note, so any thread may run them, and typed text never waits behind a slow view.
IMMEDIATE_CALLS = ("typed", "keep_typed")


class FormsApi:
    """Gives the forms what they show, and keeps what is typed into them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._typed = TypedText(workspace.root)
        self._rituals = RitualService(workspace.snapshot, workspace.write, Answerer.PERSON)
        self._filing = FilingService(workspace)

    def typed(self) -> Json:
        """Return all typed text that is kept for this vault, by its key."""
        return {"vault": vault_key(self._workspace.root), "values": self._typed.load()}

    def keep_typed(self, key: str, value: Any) -> None:
        """Keep typed text under a key, or with None discard it."""
        self._typed.keep(key, value)

    def form(self, run: str, step: str, key: str | None = None) -> Json | None:
        """Return a waiting question with its title and key, or None if it no longer waits.

        With `key`, return the question that has that key, since a later run may have taken it over.
        """
        for record, _ in self._rituals.recent()[0]:
            for waiting in (other for other in record.steps if other.status == "waiting"):
                own_key = _form_key(record, waiting)
                is_wanted = own_key == key if key else (record.id, waiting.id) == (run, step)
                if not is_wanted:
                    continue
                title = step_title(self._workspace.snapshot(), waiting)
                for question in self._rituals.status(record.id).pending:
                    if question.step == waiting.id:
                        return asdict(question) | {"run": record.id, "key": own_key, "title": title}
        return None

    def passage_now(self, passage: str, path: str, text: str) -> Json | None:
        """Return a passage that was shown for filing as it is now, or None if it is gone."""
        return self._filing.passage_now(passage, path, text)

    def merge_typed(self, base: str, typed: str, current: str) -> Json:
        """Combine what was typed over `base` with the note's `current` text.

        `merged` is None if the two clash. `edits` shows how the note changed, line by line.
        """
        merged = merge(base, current, typed)
        old, new = content_lines(base), content_lines(current)
        edits = []
        for tag, start, end, at, until in SequenceMatcher(None, old, new, False).get_opcodes():
            if tag == "equal":
                edits += [{"kind": "same", "text": line} for line in old[start:end]]
            else:
                edits += [{"kind": "removed", "text": line} for line in old[start:end]]
                edits += [{"kind": "added", "text": line} for line in new[at:until]]
        if merged is not None:  # the person may be about to type after a space or on a new line
            merged = merged.rstrip().lstrip("\n") + typed[len(typed.rstrip()) :]
        return {"merged": merged, "edits": edits}


def _form_key(record: RunRecord, step: StepRecord) -> str:
    """Return the key of a question's typed text, which stays the same if it is asked again."""
    if step.topic and step.topic.about:
        return f"answer {step.judgement} {step.topic.about} {step.topic.name}"
    return f"answer {record.id} {step.id}"
