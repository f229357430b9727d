"""File passages and forget texts on a person's behalf, for the command line and the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.escape_notices import escape_notices
from contextos_vault.editing.pages import refreshing_pages
from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.errors import InputError, RefusedError, nearest
from contextos_vault.hints import join_messages
from contextos_vault.markdown.text import clipped, counted, without_prefix
from contextos_vault.rituals.filing import forget
from contextos_vault.rituals.filing.changes import take_back
from contextos_vault.rituals.filing.forget import MatchedLine
from contextos_vault.rituals.filing.operation import OPERATION_PARTS, Answerer, Operation
from contextos_vault.rituals.filing.passages import CitedOperation, file_passages
from contextos_vault.rituals.filing.related import TASK, RelatedLines
from contextos_vault.search.index.search_index import with_index
from contextos_vault.storage.cache import discard_all
from contextos_vault.storage.journal import ChangeRecord
from contextos_vault.storage.typed_text import TypedText
from contextos_vault.vault.content.filed_changes import FiledChange, recent_changes
from contextos_vault.vault.content.hidden import hidden_fingerprints
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text
from contextos_vault.vault.content.statements import StatementKind
from contextos_vault.vault.content.unread import UnreadQueue, unread_queue
from contextos_vault.vault.forgotten import ForgottenFingerprint, has_forgotten
from contextos_vault.vault.schemas import answer_problems
from contextos_vault.vault.snapshot import Snapshot

OUT_OF_REACH = (
    "Out of reach: git history, a sync service's versions, backups, Obsidian's file recovery, "
    "other computers, exports, a team's index, the names of notes, and the same "
    "thing said in other words."
)

_MAX_TEXT = 390  # characters of the passage that are offered as a default
_EDITED_LIKENESS = 60  # percent; a passage that is less like the old one counts as another
_OPERATIONS_SCHEMA = {
    "type": "array",
    "maxItems": 50,
    "items": {
        "type": "object",
        "properties": OPERATION_PARTS,
        "required": ["op"],
        "additionalProperties": False,
    },
}


def operation_forms(
    snapshot: Snapshot, related: RelatedLines, passage: SourcePassage
) -> list[dict[str, Any]]:
    """Return a form for each operation that can apply, with the key that chooses it.

    A part with `options` takes one of them, the likeliest first. Its `hints` are only offered.
    """
    written = passage_text(snapshot, passage)
    excerpt = clipped(" ".join(map(without_prefix, written.split("\n"))), _MAX_TEXT)
    ranked = list(dict.fromkeys([*related.ranked([written]), *related.lines]))

    def known(*kinds: str) -> list[str]:
        return [line.text for line in ranked if line.kind in kinds]

    names = [domain.name for domain in related.domains]
    domain = _form_field(
        "domain", "Domain", options=names, default="".join(related.suggested(passage)[:1])
    )
    task = _form_field("old", "Which task", options=known(TASK))
    forms = {
        ("f", "fact", "Fact"): [
            domain,
            _form_field(
                "key",
                "Its name",
                hints=list(dict.fromkeys(line.key for line in ranked if line.key)),
            ),
            _form_field("text", "Its value now"),
        ],
        ("d", "decision", "Decision"): [
            domain,
            _form_field("text", "What was decided, and why", default=excerpt),
            _form_field(
                "old", "It replaces", options=known(StatementKind.DECISION), required=False
            ),
        ],
        ("t", "promise", "Task or promise"): [
            _form_field("text", "What is to be done", default=excerpt),
            _form_field("who", "Who owes it, if not you", required=False),
            _form_field("due", "Due, as YYYY-MM-DD", required=False),
            domain | {"required": False},
        ],
        ("x", "done", "Task done"): [task],
        ("o", "cancel", "Task called off"): [task],
        ("e", "event", "Event for the log"): [
            domain,
            _form_field("text", "What happened", default=excerpt),
        ],
        ("q", "question", "Open question"): [
            domain,
            _form_field("text", "The question", default=excerpt),
        ],
        ("a", "resolve", "Answer to a question"): [
            _form_field("old", "Which question", options=known(StatementKind.QUESTION)),
            _form_field("text", "Its answer", default=excerpt),
        ],
        ("c", "correct", "Correction"): [
            _form_field(
                "old", "Which line", options=known(*set(StatementKind) - {StatementKind.QUESTION})
            ),
            _form_field("text", "What it should say; nothing retires it", required=False),
        ],
        ("n", "name", "Nickname"): [
            _form_field("key", "The nickname or acronym"),
            _form_field(
                "text", "What it stands for", hints=[n.name for n in related.names if n.is_person]
            ),
        ],
    }
    return [
        {
            "key": key,
            "op": op,
            "label": label,
            "parts": [p for p in parts if p.get("options") != []],
        }
        for (key, op, label), parts in forms.items()
        if all(part.get("options") != [] for part in parts if part["required"])
    ]


def _form_field(name: str, label: str, *, required: bool = True, **more: Any) -> dict[str, Any]:
    return {"name": name, "label": label, "required": required, **more}


@dataclass(frozen=True)
class ForgetReport:
    """Reports which lines have a text, and what forgetting it removes and leaves."""

    places: list[MatchedLine]
    undo_records: int  # changes on this computer that hold it, and can then no longer be undone
    own_notes: bool  # the owner's own notes are changed too

    @property
    def notes(self) -> list[str]:
        """Return sentences on where the text stays, and on what else is removed with it."""
        notes = []
        own_lines = sum(place.is_own and not place.is_fixed for place in self.places)
        if fixed := sum(place.is_fixed for place in self.places):
            notes.append(f"It stays on {counted(fixed, 'line')} of properties. Edit those by hand.")
        if own_lines and not self.own_notes:
            notes.append(
                f"It stays on {counted(own_lines, 'line')} of your own notes, hidden from Claude."
            )
        if self.undo_records:
            notes.append(
                f"The undo copies of {counted(self.undo_records, 'change')} hold it, and go too."
            )
        return [*notes, OUT_OF_REACH]


class FilingService:
    """Lists, files and forgets for a person. Each call sees the notes as they are then."""

    def __init__(self, workspace: Workspace, *, dry_run: bool = False) -> None:
        self._workspace = workspace
        self._dry_run = dry_run

    def unread(self, *, backlog: bool = False) -> dict[str, Any]:
        """Return the unread passages, oldest first, or those of the backlog, newest first."""
        snapshot = self._workspace.snapshot()
        queue = unread_queue(snapshot)
        related = RelatedLines(snapshot)
        passages = queue.passages
        if backlog:  # a stable sort, so that each note still reads from its top
            passages = sorted(queue.backlog, key=lambda passage: passage.day, reverse=True)
        return {
            "count": len(passages),
            "passages": [_passage_json(snapshot, queue, related, passage) for passage in passages],
            "backlog": len(queue.backlog),
            "notes": queue.problems,
        }

    def next_passage(
        self, put_off: Sequence[str] = (), *, backlog: bool = False
    ) -> dict[str, Any] | None:
        """Return the next passage with the forms for filing it, or None when there is none."""
        snapshot = self._workspace.snapshot()
        queue = unread_queue(snapshot)
        passages = queue.backlog[::-1] if backlog else queue.passages
        waiting = [passage for passage in passages if passage.id not in put_off]
        if not waiting:
            return None
        related = RelatedLines(snapshot)
        forms = operation_forms(snapshot, related, waiting[0])
        return _passage_json(snapshot, queue, related, waiting[0]) | {
            "left": len(waiting),
            "forms": forms,
        }

    def passage_now(self, passage_id: str, path: str, text: str) -> dict[str, Any] | None:
        """Return a passage that was shown earlier as it is now, or None if it is no longer unread.

        An edit changes a passage's id. Then it is the passage of its note that is most like `text`.
        """
        snapshot = self._workspace.snapshot()
        queue = unread_queue(snapshot)
        waiting = (*queue.passages, *queue.backlog)
        passage = next((p for p in waiting if p.id == passage_id), None)
        if passage is None:
            in_note = {passage_text(snapshot, p): p for p in waiting if p.path == path}
            if (closest := nearest(text, in_note, _EDITED_LIKENESS)) is None:
                return None
            passage = in_note[closest]
        related = RelatedLines(snapshot)
        forms = operation_forms(snapshot, related, passage)
        return _passage_json(snapshot, queue, related, passage) | {"forms": forms}

    def file(self, passage_id: str, operations: list[dict[str, Any]]) -> WriteResult[str]:
        """File one passage in the person's own name. With no operations it is dismissed."""
        if problems := answer_problems(_OPERATIONS_SCHEMA, operations):
            raise InputError("bad-option", f"{' '.join(problems[:3])} Nothing was written.")

        def plan(draft: Draft) -> str:
            queue = unread_queue(draft.snapshot)
            passage = next(
                (p for p in (*queue.passages, *queue.backlog) if p.id == passage_id), None
            )
            if passage is None:
                message = "That passage has been edited or filed meanwhile. Nothing was written."
                raise RefusedError("not-waiting", message)
            cited = [
                CitedOperation(Operation.from_answer(values), passage, number)
                for number, values in enumerate(operations, 1)
            ]
            lines = file_passages(draft, cited, [] if cited else [passage], Answerer.PERSON)
            typed = (str(value) for values in operations for value in values.values())
            return join_messages("\n", [*lines, *escape_notices(draft, typed)])

        return self._workspace.write(
            "file a passage", refreshing_pages(plan), self._dry_run, checked=True, by_owner=True
        )

    def changes(self) -> list[FiledChange]:
        """Return the recent changes that filing made, which can be taken back."""
        return recent_changes(self._workspace.snapshot())

    def take_back(self, ids: Sequence[str]) -> WriteResult[str]:
        """Undo the filed changes that have these ids."""
        return self._workspace.write(
            "filed undo", refreshing_pages(lambda d: take_back(d, ids)), self._dry_run
        )

    def preview_forgetting(self, text: str, *, own_notes: bool = False) -> ForgetReport:
        """Return the lines that have a text, or with no text, what an assistant has hidden."""
        snapshot = self._workspace.snapshot()
        return self._report(snapshot, _fingerprints(snapshot, text), own_notes)

    def forget(self, text: str, *, own_notes: bool = False) -> WriteResult[ForgetReport]:
        """Remove a text for good, or with no text, all that an assistant has hidden."""
        fingerprints = _fingerprints(self._workspace.snapshot(), text)

        def plan(draft: Draft) -> ForgetReport:
            report = self._report(draft.snapshot, fingerprints, own_notes)
            if text and not report.places and not report.undo_records:
                message = "No note has those words. Check their spelling, or give fewer of them."
                raise InputError("not-found", f"{message} Nothing was written.")
            forget.remove(draft, fingerprints, own_notes=own_notes)
            return report

        written = self._workspace.write(
            "forget", refreshing_pages(plan), self._dry_run, undoable=False
        )
        if not self._dry_run:
            self._remove_copies(fingerprints)
        return written

    def show_hidden_again(self) -> WriteResult[str]:
        """Bring back what an assistant has hidden and no person has confirmed."""

        def plan(draft: Draft) -> str:
            forget.show_again(draft, _fingerprints(draft.snapshot, ""))
            return "What was hidden can be served again, and its passages are unread."

        return self._workspace.write("forget --restore", plan, self._dry_run)

    def _report(
        self, snapshot: Snapshot, fingerprints: list[ForgottenFingerprint], own_notes: bool
    ) -> ForgetReport:
        places = forget.find_lines(snapshot, fingerprints)
        return ForgetReport(places, len(self._undo_records(fingerprints)), own_notes)

    def _undo_records(self, fingerprints: list[ForgottenFingerprint]) -> list[ChangeRecord]:
        """Return the changes in the undo history that hold one of the texts."""
        journal = self._workspace.store.journal
        return [
            record
            for record in journal.done(with_automatic=True)
            if has_forgotten(record.summary, fingerprints)
            or any(
                forget.bytes_contain(data, fingerprints)
                for path in record.paths
                for data in journal.copies_of(record, path)
            )
        ]

    def _remove_copies(self, fingerprints: list[ForgottenFingerprint]) -> None:
        """Clear what is kept outside the vault: undo copies, typed text, caches and the index."""
        store = self._workspace.store
        with store.locked():
            for record in self._undo_records(fingerprints):
                store.journal.discard(record.number)
        typed = TypedText(self._workspace.root)
        for key, value in typed.load().items():
            if (cleaned := _without_forgotten(value, fingerprints)) != value:
                typed.keep(key, cleaned)
        discard_all(self._workspace.root)
        with_index(self._workspace.snapshot(), lambda index: index.backend.tidy())


def _without_forgotten(value: Any, fingerprints: list[ForgottenFingerprint]) -> Any:
    """Return a JSON value without the lines of its strings that hold a forgotten text."""
    if isinstance(value, dict):
        return {key: _without_forgotten(inner, fingerprints) for key, inner in value.items()}
    if isinstance(value, str):
        lines = value.split("\n")
        return "\n".join(line for line in lines if not has_forgotten(line, fingerprints))
    return value


def _fingerprints(snapshot: Snapshot, text: str) -> list[ForgottenFingerprint]:
    """Return the text's fingerprint, or with no text, those of all that an assistant has hidden."""
    if text:
        return [forget.fingerprint_for(text)]
    if hidden := hidden_fingerprints(snapshot):
        return hidden
    raise InputError("text-empty", "No assistant has hidden anything. Give the words to forget.")


def _passage_json(
    snapshot: Snapshot, queue: UnreadQueue, related: RelatedLines, passage: SourcePassage
) -> dict[str, Any]:
    return {
        "id": passage.id,
        "path": passage.path,
        "line": passage.lines[0] + 1,
        "date": str(passage.day),
        "text": passage_text(snapshot, passage),
        "suggested": related.suggested(passage),
        "question": queue.questions.get(passage.id),
    }
