"""Filing passages: checking the operations that cite them, and taking them out of the queue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.given_text import as_phrase
from contextos_vault.edits.inbox import archive_items, ask_about
from contextos_vault.edits.unread import keep_questions, mark_read, migrate_review_lists
from contextos_vault.errors import RefusedError, VaultError
from contextos_vault.filing.changes import FiledChange
from contextos_vault.filing.filer import Filer
from contextos_vault.filing.grounding import Grounding
from contextos_vault.filing.operation import Answerer, Operation, Origin, require
from contextos_vault.filing.promises import is_the_owner, promise_text
from contextos_vault.notes.dates import ISO_DATE
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import counted, words
from contextos_vault.vault.domains import domains
from contextos_vault.vault.facts import CONFIRM, key_name
from contextos_vault.vault.names import known_names
from contextos_vault.vault.people import people, person_called
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.source_passages import SourcePassage, passage_text, source_link
from contextos_vault.vault.statements import matching, statements_of
from contextos_vault.vault.task_list import open_tasks
from contextos_vault.vault.unread import read_ledger, unread_queue

_MAX_PROBLEMS = 8


@dataclass(frozen=True)
class Cited:
    """An operation with the passage that it cites."""

    operation: Operation
    passage: SourcePassage
    number: int  # its place in the answer, from 1


def file_passages(
    draft: Draft, cited: Sequence[Cited], dismissed: Sequence[SourcePassage], by: Answerer
) -> list[str]:
    """Apply the operations and dismiss the other passages. Return the lines that tell the owner."""
    start = draft.snapshot
    asks = [one for one in cited if one.operation.op == "ask"]
    asked = {one.passage: one.operation.text for one in asks}
    filed = list(dict.fromkeys(one.passage for one in cited if one.passage not in asked))
    migrate_review_lists(draft)
    mark_read(draft, (p for p in filed if not p.is_in_inbox), filed=True)
    mark_read(draft, (p for p in dismissed if not p.is_in_inbox))
    changes = _apply(draft, start, cited, by)
    archive_items(draft, [(p.code, "") for p in (*filed, *dismissed) if p.is_in_inbox])
    questions = {passage: as_phrase(start, text) for passage, text in asked.items()}
    for passage in (passage for passage in asked if passage.is_in_inbox):
        ask_about(draft, passage.code, asked[passage])
    keep_questions(draft, [(p, text) for p, text in questions.items() if not p.is_in_inbox])
    return _receipt(draft.snapshot, changes, len(filed), len(dismissed), list(questions.values()))


def _apply(
    draft: Draft, start: Snapshot, cited: Sequence[Cited], by: Answerer
) -> list[FiledChange]:
    """Try every operation, so that one refusal names all problems. Passages are as in `start`."""
    filer, since, problems = Filer(draft), read_ledger(start).since, []
    # A nickname that is taught anywhere in the answer counts in all of it.
    for one in sorted(cited, key=lambda one: (one.operation.op != "name", one.passage.day)):
        try:
            if one.operation.op == "ask":
                require(one.operation, "text")
                continue
            doubt = _doubt(draft.snapshot, _setting(start, one.passage), one, by)
            filer.apply(one.operation, replace(_origin(start, one.passage, since), doubt=doubt))
        except VaultError as error:
            reason = error.message.removesuffix(" Nothing was written.")
            problems.append(f"Operation {one.number}: {reason}" if len(cited) > 1 else reason)
    if len(problems) > _MAX_PROBLEMS:
        problems[_MAX_PROBLEMS:] = [f"And {len(problems) - _MAX_PROBLEMS} more."]
    if problems:
        raise RefusedError("bad-operation", " ".join([*problems, "Nothing was written."]))
    return filer.finish()


def _origin(snapshot: Snapshot, passage: SourcePassage, since: date) -> Origin:
    note = snapshot.note(passage.path) or Note(passage.path, "")
    boxes = [task for task in note.tasks if task.line in passage.lines]
    is_one_box = len(boxes) == 1 and boxes[0].is_open and passage.lines == (boxes[0].line,)
    return Origin(
        source=source_link(snapshot, passage),
        day=passage.day,
        path=passage.path,
        is_old=passage.day < since or not passage.is_dated,
        box=boxes[0].title if is_one_box and not passage.is_in_inbox else "",
    )


def _setting(snapshot: Snapshot, passage: SourcePassage) -> str:
    """Return the passage with the names that stand over it: its note's, and its headings."""
    note = snapshot.note(passage.path) or Note(passage.path, "")
    titles = [note.name, *(section.title for section in note.sections_around(passage.lines[0]))]
    names = [ISO_DATE.sub("", title) for title in titles] + note.properties.texts("attendees")
    return "\n".join([passage_text(snapshot, passage), *names])


def _doubt(snapshot: Snapshot, setting: str, cited: Cited, by: Answerer) -> str:
    """Return why an operation needs confirming, or nothing if it rests on the owner's own words."""
    operation, passage = cited.operation, cited.passage
    if passage.imported:
        return "the passage is quoted or unconfirmed text"
    if by is Answerer.MODEL:
        return "an unattended model filed it"
    if operation.is_guess:
        return "the reader was unsure"
    if by is Answerer.PERSON:
        return ""
    if CONFIRM.search(setting):
        return "the passage is marked so itself"
    missing = _missing(snapshot, setting, operation, passage)
    return f"not in the passage: {', '.join(missing)}" if missing else ""


def _missing(
    snapshot: Snapshot, setting: str, operation: Operation, passage: SourcePassage
) -> list[str]:
    """Return what an operation states that neither the passage nor the line that it changes has."""
    if operation.op in ("done", "cancel"):
        return []
    names, dates = known_names(snapshot), snapshot.settings.dates
    grounding = Grounding(setting, passage.day, dates, names)
    if operation.op == "name":
        if f" {words(operation.key)}" not in f" {words(setting)}":
            return [operation.key]
        person = person_called(people(snapshot), operation.text, "")
        # A nickname seldom stands beside the full name, so its first letter has to do.
        if person and words(operation.key)[:1] in (part[0] for part in words(person.name).split()):
            return []
    if operation.text and not grounding.has_any_word_of(
        f"{operation.key} {operation.text} {operation.old}"
    ):
        return ["any of its words"]
    own = [snapshot.settings.name, *(domain.name for domain in domains(snapshot))]
    wider = Grounding(
        "\n".join([setting, *own, *_changed_lines(snapshot, operation)]), passage.day, dates, names
    )
    missing = wider.missing_from(operation.text)
    if operation.op == "promise" and not is_the_owner(snapshot, operation.who):
        missing += wider.missing_from(f"for {operation.who.title()}")
    if operation.due and not wider.has_day(operation.due):
        missing.append(str(operation.due))
    return missing


def _changed_lines(snapshot: Snapshot, operation: Operation) -> list[str]:
    """Return the known lines that an operation rewrites, of which it may keep any part."""
    if operation.op == "promise":
        return matching(operation.old, list(map(promise_text, open_tasks(snapshot))), str)
    if operation.op not in ("fact", "correct", "decision", "resolve"):
        return []
    known = [s for domain in domains(snapshot) for s in statements_of(snapshot, domain)]
    if operation.op != "fact":
        return matching(operation.old, [statement.text for statement in known], str)
    own = (s for s in known if words(s.domain.name) == words(operation.domain))
    return [s.text for s in own if s.key and key_name(s.key) == key_name(operation.key)]


def _receipt(
    snapshot: Snapshot, changes: list[FiledChange], filed: int, dismissed: int, asked: list[str]
) -> list[str]:
    left = unread_queue(snapshot).summary or "nothing unread"
    lines = [f"Filed {counted(filed, 'passage')} and dismissed {dismissed}. Left: {left}."]
    lines += [change.line for change in changes]
    lines += [f"- For the owner: {question}" for question in asked]
    if any(change.id for change in changes):
        lines.append("To take a line back: `vault filed undo ID`.")
    return lines
