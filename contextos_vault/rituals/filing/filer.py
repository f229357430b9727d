"""Applying a reader's operations, with their sources, log lines and dates."""

from collections.abc import Callable, Sequence
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import (
    add_questions,
    given_fact,
    put_fact,
    replace_value,
    suggest_fact,
    touch,
)
from contextos_vault.editing.given_text import as_line, as_phrase
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.log import NewEntry, add_entries, log_today
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.sections import add_at_top
from contextos_vault.editing.statements import add_sentence, change_statement, propose_change
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.properties import add_to_list
from contextos_vault.markdown.text import clipped, plain, words
from contextos_vault.rituals.filing.changes import hunks_between, keep_changes
from contextos_vault.rituals.filing.operation import Operation, Origin, require
from contextos_vault.rituals.filing.promises import close_promise, open_promise
from contextos_vault.vault.content.decisions import REPLACES, is_decision
from contextos_vault.vault.content.domains import (
    Domain,
    DomainOrProject,
    Project,
    domain_named,
    domains,
    projects,
)
from contextos_vault.vault.content.fact_history import RECORD, FactHistory
from contextos_vault.vault.content.filed_changes import FiledChange, Hunk
from contextos_vault.vault.content.people import glossary_entries, people, person_called
from contextos_vault.vault.content.statements import (
    Statement,
    StatementKind,
    first_to_retire,
    matching,
    statements_of,
    the_one_meant,
)
from contextos_vault.vault.content.status import why_no_context
from contextos_vault.vault.facts import comparable, key_facts, key_name
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.tokens import note_tokens

_BLANK_GLOSSARY = """\
# Glossary

Nicknames and acronyms, one to a line. A person who has a note keeps theirs under `aliases` there.
"""


def teach_name(draft: Draft, operation: Operation, origin: Origin) -> str:
    require(operation, "key", "text")
    snapshot = draft.snapshot
    entry, meaning = given_fact(snapshot, operation.key, operation.text)
    everyone, short = people(snapshot), plain(operation.key)
    person, bearer = (person_called(everyone, name, "") for name in (entry.value, short))
    if person and bearer == person:
        return f"{short} is {person.name} already"
    if person and bearer:
        raise RefusedError("name-taken", f'"{short}" already stands for {bearer.name}.')
    if person and not origin.doubt:
        draft.write(person.path, add_to_list(draft.open(person.path).text, "aliases", short))
        return f"Name: {short} is {person.name}"
    if snapshot.is_private(snapshot.layout.glossary):
        raise RefusedError("private", "The glossary is private, so no name can be added to it.")
    glossary = draft.open(snapshot.layout.glossary, _BLANK_GLOSSARY)
    old = next((e for e in glossary_entries(snapshot) if words(e.key) == words(short)), None)
    if old and comparable(old.value) == comparable(entry.value):
        return f"{short} is {old.value} already"
    if old and not origin.doubt:
        draft.write(glossary.path, replace_value(glossary, old, origin.cited(meaning)))
        return f"Name: {short} is {old.value} → {entry.value}"
    draft.write(glossary.path, add_at_top(glossary, [f"- {entry.key}: {origin.cited(meaning)}"]))
    if not snapshot.exists(glossary.path):
        Relinker(draft, snapshot, {}).run()
    return f"Name: {short} is {entry.value}"


_EXCERPT = 60  # characters of a line that changes nothing that was known


class Filer:
    """Applies operations to a draft, oldest first, and lists what each one changed."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._start = draft, draft.snapshot
        self._changes: list[FiledChange] = []
        self._day = draft.snapshot.today
        self._unlogged: dict[Domain, list[str]] = {}  # gathered, so that a day gets one entry
        self._logged: list[tuple[Domain, list[str]]] = []  # by the operation under way
        self._timelines: dict[Domain, FactHistory] = {}

    def apply(self, operation: Operation, origin: Origin) -> None:
        """Make one change. If it is refused, the draft stays as it was."""
        said = f"{operation.key} {operation.text} {operation.who}"
        if has_forgotten(said, self._start.settings.never_store):
            raise RefusedError("forgotten", "It holds text that the owner asked to forget.")
        if origin.day != self._day or (operation.old and self._has_unlogged_decision()):
            self._write_logs()
        self._day, self._logged, before = origin.day, [], Draft(self._draft.snapshot)
        with self._draft.all_or_nothing():
            summary = self._handler(operation.op)(operation, origin)
        hunks = hunks_between(before, self._draft)
        for domain, lines in self._logged:
            self._unlogged.setdefault(domain, []).extend(lines)
            hunks.append(Hunk(domain.log, new=lines))
        if hunks and origin.doubt:
            summary += f" [confirm] ({origin.doubt})"
        self._changes.append(FiledChange.of(self._start, summary, origin.path, origin.day, hunks))

    def finish(self) -> list[FiledChange]:
        """Write the logs and the list of changes, and return the changes."""
        self._write_logs()
        self._require_within_limit()
        return keep_changes(self._draft, self._changes)

    def _handler(self, name: str) -> Callable[[Operation, Origin], str]:
        draft = self._draft
        handlers: dict[str, Callable[[Operation, Origin], str]] = {
            "fact": self._fact,
            "correct": self._correct,
            "decision": self._decision,
            "question": self._question,
            "resolve": self._resolve,
            "event": self._event,
            "promise": lambda operation, origin: open_promise(draft, operation, origin),
            "done": lambda operation, origin: close_promise(draft, operation, origin, "x"),
            "cancel": lambda operation, origin: close_promise(draft, operation, origin, "-"),
            "name": lambda operation, origin: teach_name(draft, operation, origin),
        }
        return handlers[name]

    def _fact(self, operation: Operation, origin: Origin) -> str:
        require(operation, "domain", "key", "text")
        draft, domain = self._draft, self._domain(operation)
        new, written = given_fact(draft.snapshot, operation.key, operation.text, origin.source)
        facts = key_facts(draft.open(domain.context), draft.snapshot.settings.vocabulary)
        old = next((fact for fact in facts if fact.name == new.name), None)
        key = f"{domain.name}: {old.key if old else new.key}"
        if old and comparable(old.value) == comparable(new.value):
            if not origin.doubt and "[confirm" in draft.open(domain.context).lines[old.line]:
                put_fact(draft, domain, new, written, self._log)
                return f"{key}: {old.value} is confirmed"
            return f"{key} is {old.value} already"
        if old and (later := self._later_value(domain, old.key, origin.day)):
            self._log(domain, [f"Noted: {new.key}: {written}"])
            return f"{key} stays {old.value}, from {later}; only the log has {new.value}"
        is_recent = old and origin.earliest and self._later_value(domain, old.key, origin.earliest)
        if origin.doubt or (old and origin.is_old) or is_recent:
            suggest_fact(draft, domain, new.key, new.value, origin.source, self._log)
            mark = "" if origin.doubt else " [confirm] (the passage may be older than the fact)"
            return (
                f"{key}: {old.value} → perhaps {new.value}{mark}" if old else f"{key}: {new.value}"
            )
        put_fact(draft, domain, new, written, self._log)
        return f"{key}: {old.value} → {new.value}" if old else f"{key}: {new.value}"

    def _later_value(self, domain: Domain, key: str, after: date) -> date | None:
        """Return the day on which the key was last set, if that is after the given day."""
        if domain not in self._timelines:
            self._timelines[domain] = FactHistory(self._start, domain)
        same = (s for s in statements_of(self._start, domain) if key_name(s.key) == key_name(key))
        days = [self._timelines[domain].last_set(key), *(statement.day for statement in same)]
        return max((day for day in days if day and day > after), default=None)

    def _correct(self, operation: Operation, origin: Origin) -> str:
        draft = self._draft
        text = as_line(draft.snapshot, operation.text) if operation.text else ""
        if not operation.old:
            require(operation, "domain", "text")
            domain = self._domain(operation)
            add_sentence(draft, domain, origin.cited(text))
            self._touch(domain, origin)
            return f"{domain.name}: {text}"
        old = self._statement(operation, "known line", *StatementKind)
        if text and old.kind is StatementKind.FACT:
            value = (
                text.partition(": ")[2]
                if key_name(text.partition(":")[0]) == key_name(old.key)
                else text
            )
            return self._fact(Operation("fact", value, old.domain.name, old.key), origin)
        if text and old.kind is StatementKind.DECISION:
            return self._log_decision(old.domain, text, old, origin)
        if text and old.kind is StatementKind.QUESTION:  # reworded, and still open
            if not origin.doubt:
                self._change(old, "", origin)
            self._question(Operation("question", operation.text, old.domain.name), origin)
            return f"{old.domain.name}, open: “{old.text}” → “{text}”"
        if text and text[-1] not in ".!?。" and old.text[-1] in ".!?。":
            text += "."
        self._change(old, text, origin)
        return f"{old.domain.name}: “{old.text}” → {f'“{text}”' if text else 'retired'}"

    def _resolve(self, operation: Operation, origin: Origin) -> str:
        require(operation, "old", "text")
        question = self._statement(operation, "open question", StatementKind.QUESTION)
        answer = as_phrase(self._draft.snapshot, operation.text)
        self._change(question, answer, origin)
        return f"{question.domain.name}: {question.text} → {answer}"

    def _change(self, old: Statement, text: str, origin: Origin) -> None:
        _require_not_later(old, origin)
        if origin.doubt:
            propose_change(self._draft, old, text, f"(source: {origin.source})")
        else:
            change_statement(self._draft, old, origin.cited(text) if text else "", self._log)

    def _decision(self, operation: Operation, origin: Origin) -> str:
        require(operation, "domain", "text")
        owner, text = self._owner(operation), as_phrase(self._draft.snapshot, operation.text)
        if is_decision(text, self._start.settings.vocabulary):
            text = text.partition(":")[2].strip("*_ ")
        old = (
            self._statement(operation, "decision", StatementKind.DECISION)
            if operation.old
            else None
        )
        return self._log_decision(old.domain if old else owner, text, old, origin)

    def _log_decision(
        self, owner: DomainOrProject, text: str, old: Statement | None, origin: Origin
    ) -> str:
        if old:
            _require_not_later(old, origin)
        standing = statements_of(self._draft.snapshot, owner) if isinstance(owner, Domain) else []
        decisions = (s.text for s in standing if s.kind is StatementKind.DECISION)
        if not old and words(text) in map(words, decisions):
            return f"{owner.name}: decided already: {text}"
        replaced = [f"{REPLACES}{old.text}"] if old else []
        self._log_line(owner, [f"Decision: {origin.cited(text)}", *replaced])
        was = f"{clipped(old.text, _EXCERPT)} → " if old else ""
        return f"{owner.name}, decision: {was}{text}"

    def _question(self, operation: Operation, origin: Origin) -> str:
        require(operation, "domain", "text")
        draft, domain = self._draft, self._domain(operation)
        text = as_line(draft.snapshot, operation.text)
        asked = (
            s for s in statements_of(draft.snapshot, domain) if s.kind is StatementKind.QUESTION
        )
        if any(words(question.text) == words(text) for question in asked):
            return f"{domain.name}: open already: {text}"
        context, vocabulary = draft.open(domain.context), draft.snapshot.settings.vocabulary
        draft.write(context.path, add_questions(context, vocabulary, [origin.cited(text)]))
        self._touch(domain, origin)
        return f"{domain.name}, open: {text}"

    def _event(self, operation: Operation, origin: Origin) -> str:
        require(operation, "domain", "text")
        owner, text = self._owner(operation), as_line(self._draft.snapshot, operation.text)
        # It must not read as the record of a change to the context.
        line = text.replace(":", "\\:", 1) if RECORD.fullmatch(f"- {text}") else text
        self._log_line(owner, [origin.cited(line)])
        return f"{owner.name}, logged: {clipped(plain(text), _EXCERPT)}"

    def _touch(self, domain: Domain, origin: Origin) -> None:
        if not origin.doubt:
            touch(self._draft, domain.context)

    def _statement(self, operation: Operation, what: str, *kinds: StatementKind) -> Statement:
        """Find what `old` names: in the given domain if it is there, else in any."""
        snapshot = self._draft.snapshot
        known = [
            s for d in domains(snapshot) for s in statements_of(snapshot, d) if s.kind in kinds
        ]
        if operation.domain:
            owner = self._owner(operation)
            own = [statement for statement in known if statement.domain == owner]
            if matching(operation.old, own, lambda statement: statement.text):
                known = own
        homes = {one.domain.name for one in matching(operation.old, known, lambda one: one.text)}
        if len(homes) > 1:
            message = f'"{operation.old}" stands in {" and ".join(sorted(homes))}. Give `domain`.'
            raise InputError("ambiguous-statement", message)
        return the_one_meant(snapshot, operation.old, known, lambda s: s.text, what)

    def _domain(self, operation: Operation) -> Domain:
        domain = domain_named(self._draft.snapshot, operation.domain)
        if reason := why_no_context(self._draft.snapshot, domain):
            raise RefusedError("no-context", f"Nothing can be filed in {domain.name}: {reason}.")
        return domain

    def _owner(self, operation: Operation) -> DomainOrProject:
        """Return the domain of that name, or else the public project."""
        snapshot, name = self._draft.snapshot, words(operation.domain)
        if name not in (words(domain.name) for domain in domains(snapshot)):
            for project in projects(snapshot):
                if words(project.name) == name and snapshot.note(project.home):
                    return project
        return self._domain(operation)

    def _log_line(self, owner: DomainOrProject, lines: list[str]) -> None:
        if isinstance(owner, Project):
            log_to_project(self._draft, owner, self._day, lines)
        else:
            self._log(owner, lines)

    def _log(self, domain: Domain, lines: Sequence[str]) -> None:
        self._logged.append((domain, [f"- {lines[0]}", *lines[1:]]))

    def _has_unlogged_decision(self) -> bool:
        lines = (line for lines in self._unlogged.values() for line in lines)
        return any(is_decision(line, self._start.settings.vocabulary) for line in lines)

    def _write_logs(self) -> None:
        for domain, (first, *rest) in self._unlogged.items():
            if self._day == self._start.today:
                log_today(self._draft, domain, [first.removeprefix("- "), *rest])
            else:
                entry = NewEntry(self._day, f"{self._day} — filed", [first, *rest])
                add_entries(self._draft, domain, [entry])
        self._unlogged = {}

    def _require_within_limit(self) -> None:
        snapshot, limit = self._draft.snapshot, self._start.settings.context_limit
        for domain in domains(snapshot):
            after = snapshot.edited.get(snapshot.spelled(domain.context))
            if after is None or not self._start.exists(domain.context):
                continue
            before = Draft(self._start).open(domain.context)
            if note_tokens(before) <= limit < note_tokens(after):
                excess = note_tokens(after) - limit
                oldest = "; ".join(
                    f'"{s.text}"' for s in first_to_retire(self._start, domain, 2 * excess)
                )
                raise RefusedError(
                    "contract",
                    f"The context of {domain.name} would be {excess:,} tokens over its limit "
                    "(context-over-budget). Retire what no longer matters, with `correct` and no "
                    f"`text`. The longest unused are: {oldest or 'none'}.",
                )


def _require_not_later(old: Statement, origin: Origin) -> None:
    if old.day and old.day > origin.day:
        message = f'"{clipped(old.text, 80)}" is from {old.day}, later than the passage.'
        raise RefusedError("outdated", f"{message} Leave it, or note an event.")
