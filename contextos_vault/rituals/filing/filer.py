"""Apply a reader's operations to the notes, with their sources, log lines and dates."""

from collections.abc import Callable, Sequence
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import (
    add_questions,
    parse_typed_fact,
    put_fact,
    replace_value,
    set_date_to_today,
    suggest_fact,
)
from contextos_vault.editing.given_text import escape_line, escape_phrase
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.log import NewEntry, add_entries, log_today
from contextos_vault.editing.projects import log_to_project
from contextos_vault.editing.sections import add_at_top
from contextos_vault.editing.statements import add_sentence, change_statement, propose_change
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.markdown.properties import add_to_list
from contextos_vault.markdown.text import clipped, plain, words
from contextos_vault.rituals.filing.changes import hunks_between, record_changes
from contextos_vault.rituals.filing.operation import Operation, OperationOrigin, require_parts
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
from contextos_vault.vault.content.fact_history import FACT_LOG_LINE, FactHistory
from contextos_vault.vault.content.filed_changes import FiledChange, Hunk
from contextos_vault.vault.content.people import find_person, glossary_entries, people
from contextos_vault.vault.content.statements import (
    Statement,
    StatementKind,
    find_matches,
    find_one_match,
    first_to_retire,
    statements_of,
)
from contextos_vault.vault.content.status import why_no_context
from contextos_vault.vault.facts import key_facts, key_name, normalize_for_comparison
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.tokens import note_tokens

_BLANK_GLOSSARY = """\
# Glossary

Nicknames and acronyms, one to a line. A person who has a note keeps theirs under `aliases` there.
"""

_EXCERPT = 60  # characters of a line that changes nothing that was known


def add_name(draft: Draft, operation: Operation, origin: OperationOrigin) -> str:
    """Record what a nickname or acronym stands for, and return a line on the change.

    It becomes an alias in the person's note if there is one, and otherwise goes in the glossary.
    """
    require_parts(operation, "key", "text")
    snapshot = draft.snapshot
    entry, meaning = parse_typed_fact(snapshot, operation.key, operation.text)
    everyone = people(snapshot)
    nickname = plain(operation.key)
    person = find_person(everyone, entry.value, "")
    existing = find_person(everyone, nickname, "")
    if person and existing == person:
        return f"{nickname} is {person.name} already"
    if person and existing:
        raise RefusedError("name-taken", f'"{nickname}" already stands for {existing.name}.')
    if person and not origin.doubt:
        draft.write(person.path, add_to_list(draft.open(person.path).text, "aliases", nickname))
        return f"Name: {nickname} is {person.name}"
    if snapshot.is_private(snapshot.layout.glossary):
        raise RefusedError("private", "The glossary is private, so no name can be added to it.")
    glossary = draft.open(snapshot.layout.glossary, _BLANK_GLOSSARY)
    old = next((e for e in glossary_entries(snapshot) if words(e.key) == words(nickname)), None)
    if old and normalize_for_comparison(old.value) == normalize_for_comparison(entry.value):
        return f"{nickname} is {old.value} already"
    if old and not origin.doubt:
        draft.write(glossary.path, replace_value(glossary, old, origin.cited(meaning)))
        return f"Name: {nickname} is {old.value} → {entry.value}"
    draft.write(glossary.path, add_at_top(glossary, [f"- {entry.key}: {origin.cited(meaning)}"]))
    if not snapshot.exists(glossary.path):
        Relinker(draft, snapshot, {}).run()
    return f"Name: {nickname} is {entry.value}"


class Filer:
    """Applies operations to a draft, oldest first, and lists what each one changed."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._start = draft.snapshot
        self._changes: list[FiledChange] = []
        self._day = draft.snapshot.today
        self._unlogged: dict[Domain, list[str]] = {}  # gathered, so that a day gets one entry
        self._new_log_lines: list[tuple[Domain, list[str]]] = []  # of the current operation
        self._found: list[Hunk] = []  # what the current operation found done already
        self._histories: dict[Domain, FactHistory] = {}

    def apply(self, operation: Operation, origin: OperationOrigin) -> list[Hunk]:
        """Make one change, and return the lines that now record it, new or not.

        If it is refused, the draft stays as it was.
        """
        text = f"{operation.key} {operation.text} {operation.who}"
        if has_forgotten(text, self._start.settings.never_store):
            raise RefusedError("forgotten", "It holds text that the owner asked to forget.")
        if origin.day != self._day or (operation.old and self._has_unlogged_decision()):
            self._write_logs()
        self._day = origin.day
        self._new_log_lines = []
        self._found = []
        before = Draft(self._draft.snapshot)
        with self._draft.all_or_nothing():
            summary = self._handler(operation.op)(operation, origin)
        hunks = hunks_between(before, self._draft)
        for domain, lines in self._new_log_lines:
            self._unlogged.setdefault(domain, []).extend(lines)
            hunks.append(Hunk(domain.log, new=lines))
        if hunks and origin.doubt:
            summary += f" [confirm] ({origin.doubt})"
        self._changes.append(
            FiledChange.create(self._start, summary, origin.path, origin.day, hunks)
        )
        return [*hunks, *self._found]

    def pass_over(self, summary: str, origin: OperationOrigin) -> None:
        """List an operation that needs no change."""
        self._changes.append(FiledChange.create(self._start, summary, origin.path, origin.day, []))

    def finish(self) -> list[FiledChange]:
        """Write the logs and the list of changes, and return the changes."""
        self._write_logs()
        self._require_within_limit()
        return record_changes(self._draft, self._changes)

    def _handler(self, name: str) -> Callable[[Operation, OperationOrigin], str]:
        """Return the function that applies this kind of operation and returns a line on it."""
        draft = self._draft
        handlers: dict[str, Callable[[Operation, OperationOrigin], str]] = {
            "fact": self._file_fact,
            "correct": self._correct,
            "decision": self._file_decision,
            "question": self._file_question,
            "resolve": self._resolve,
            "event": self._file_event,
            "promise": lambda operation, origin: open_promise(draft, operation, origin),
            "done": lambda operation, origin: close_promise(draft, operation, origin, "x"),
            "cancel": lambda operation, origin: close_promise(draft, operation, origin, "-"),
            "name": lambda operation, origin: add_name(draft, operation, origin),
        }
        return handlers[name]

    def _file_fact(self, operation: Operation, origin: OperationOrigin) -> str:
        """Set a key fact. A doubtful value is only suggested, and an outdated one only logged."""
        require_parts(operation, "domain", "key", "text")
        draft = self._draft
        domain = self._domain(operation)
        new, written = parse_typed_fact(
            draft.snapshot, operation.key, operation.text, origin.source
        )
        facts = key_facts(draft.open(domain.context), draft.snapshot.settings.vocabulary)
        old = next((fact for fact in facts if fact.name == new.name), None)
        key = f"{domain.name}: {old.key if old else new.key}"
        if old and normalize_for_comparison(old.value) == normalize_for_comparison(new.value):
            if not origin.doubt and "[confirm" in draft.open(domain.context).lines[old.line]:
                put_fact(draft, domain, new, written, self._log)
                return f"{key}: {old.value} is confirmed"
            return f"{key} is {old.value} already"
        if old and (later := self._set_after(domain, old.key, origin.day)):
            self._log(domain, [f"Noted: {new.key}: {written}"])
            return f"{key} stays {old.value}, from {later}; only the log has {new.value}"
        is_recent = old and origin.earliest and self._set_after(domain, old.key, origin.earliest)
        if origin.doubt or (old and origin.is_old) or is_recent:
            suggest_fact(draft, domain, new.key, new.value, origin.source, self._log)
            mark = "" if origin.doubt else " [confirm] (the passage may be older than the fact)"
            return (
                f"{key}: {old.value} → perhaps {new.value}{mark}" if old else f"{key}: {new.value}"
            )
        put_fact(draft, domain, new, written, self._log)
        return f"{key}: {old.value} → {new.value}" if old else f"{key}: {new.value}"

    def _set_after(self, domain: Domain, key: str, after: date) -> date | None:
        """Return the day on which the key was last set, if that is after the given day."""
        if domain not in self._histories:
            self._histories[domain] = FactHistory(self._start, domain)
        same = (s for s in statements_of(self._start, domain) if key_name(s.key) == key_name(key))
        days = [self._histories[domain].last_set(key), *(statement.day for statement in same)]
        return max((day for day in days if day and day > after), default=None)

    def _correct(self, operation: Operation, origin: OperationOrigin) -> str:
        """Reword or retire the statement that `old` names. With no `old`, add a sentence."""
        draft = self._draft
        text = escape_line(draft.snapshot, operation.text) if operation.text else ""
        if not operation.old:
            require_parts(operation, "domain", "text")
            domain = self._domain(operation)
            add_sentence(draft, domain, origin.cited(text))
            self._mark_updated(domain, origin)
            return f"{domain.name}: {text}"
        old = self._find_statement(operation, "known line", *StatementKind)
        if text and old.kind is StatementKind.FACT:
            value = (
                text.partition(": ")[2]
                if key_name(text.partition(":")[0]) == key_name(old.key)
                else text
            )
            return self._file_fact(Operation("fact", value, old.domain.name, old.key), origin)
        if text and old.kind is StatementKind.DECISION:
            return self._log_decision(old.domain, text, old, origin)
        if text and old.kind is StatementKind.QUESTION:  # reworded, and still open
            if not origin.doubt:
                self._change_statement(old, "", origin)
            self._file_question(Operation("question", operation.text, old.domain.name), origin)
            return f"{old.domain.name}, open: “{old.text}” → “{text}”"
        if text and text[-1] not in ".!?。" and old.text[-1] in ".!?。":
            text += "."
        self._change_statement(old, text, origin)
        return f"{old.domain.name}: “{old.text}” → {f'“{text}”' if text else 'retired'}"

    def _resolve(self, operation: Operation, origin: OperationOrigin) -> str:
        """Close an open question with its answer."""
        require_parts(operation, "old", "text")
        question = self._find_statement(operation, "open question", StatementKind.QUESTION)
        answer = escape_phrase(self._draft.snapshot, operation.text)
        self._change_statement(question, answer, origin)
        return f"{question.domain.name}: {question.text} → {answer}"

    def _change_statement(self, old: Statement, text: str, origin: OperationOrigin) -> None:
        """Replace a statement, or with no `text` retire it. A doubtful change is only proposed."""
        _require_not_later(old, origin)
        if origin.doubt:
            propose_change(self._draft, old, text, f"(source: {origin.source})")
        else:
            change_statement(self._draft, old, origin.cited(text) if text else "", self._log)

    def _file_decision(self, operation: Operation, origin: OperationOrigin) -> str:
        require_parts(operation, "domain", "text")
        owner = self._owner(operation)
        text = escape_phrase(self._draft.snapshot, operation.text)
        if is_decision(text, self._start.settings.vocabulary):
            text = text.partition(":")[2].strip("*_ ")
        old = (
            self._find_statement(operation, "decision", StatementKind.DECISION)
            if operation.old
            else None
        )
        return self._log_decision(old.domain if old else owner, text, old, origin)

    def _log_decision(
        self, owner: DomainOrProject, text: str, old: Statement | None, origin: OperationOrigin
    ) -> str:
        """Log a decision in place of `old`. With no `old`, a standing one is not repeated."""
        if old:
            _require_not_later(old, origin)
        statements = statements_of(self._draft.snapshot, owner) if isinstance(owner, Domain) else []
        decisions = (s.text for s in statements if s.kind is StatementKind.DECISION)
        if not old and words(text) in map(words, decisions):
            assert isinstance(owner, Domain)
            self._found.append(Hunk(owner.log, new=[f"Decision: {origin.cited(text)}"]))
            return f"{owner.name}: decided already: {text}"
        replaced = [f"{REPLACES}{old.text}"] if old else []
        self._log_line(owner, [f"Decision: {origin.cited(text)}", *replaced])
        was = f"{clipped(old.text, _EXCERPT)} → " if old else ""
        return f"{owner.name}, decision: {was}{text}"

    def _file_question(self, operation: Operation, origin: OperationOrigin) -> str:
        """Add an open question to a context, unless it is there already."""
        require_parts(operation, "domain", "text")
        draft = self._draft
        domain = self._domain(operation)
        text = escape_line(draft.snapshot, operation.text)
        asked = (
            s for s in statements_of(draft.snapshot, domain) if s.kind is StatementKind.QUESTION
        )
        if any(words(question.text) == words(text) for question in asked):
            return f"{domain.name}: open already: {text}"
        context = draft.open(domain.context)
        vocabulary = draft.snapshot.settings.vocabulary
        draft.write(context.path, add_questions(context, vocabulary, [origin.cited(text)]))
        self._mark_updated(domain, origin)
        return f"{domain.name}, open: {text}"

    def _file_event(self, operation: Operation, origin: OperationOrigin) -> str:
        """Add a line to a domain's or project's log."""
        require_parts(operation, "domain", "text")
        owner = self._owner(operation)
        text = escape_line(self._draft.snapshot, operation.text)
        # It must not read as the record of a change to the context.
        line = text.replace(":", "\\:", 1) if FACT_LOG_LINE.fullmatch(f"- {text}") else text
        self._log_line(owner, [origin.cited(line)])
        return f"{owner.name}, logged: {clipped(plain(text), _EXCERPT)}"

    def _mark_updated(self, domain: Domain, origin: OperationOrigin) -> None:
        """Set the context's `updated` date, unless the change still needs confirming."""
        if not origin.doubt:
            set_date_to_today(self._draft, domain.context)

    def _find_statement(self, operation: Operation, what: str, *kinds: StatementKind) -> Statement:
        """Find what `old` names: in the given domain if it is there, else in any."""
        snapshot = self._draft.snapshot
        known = [
            s for d in domains(snapshot) for s in statements_of(snapshot, d) if s.kind in kinds
        ]
        if operation.domain:
            owner = self._owner(operation)
            in_domain = [statement for statement in known if statement.domain == owner]
            if find_matches(operation.old, in_domain, lambda statement: statement.text):
                known = in_domain
        domain_names = {
            statement.domain.name
            for statement in find_matches(operation.old, known, lambda statement: statement.text)
        }
        if len(domain_names) > 1:
            message = (
                f'"{operation.old}" stands in {" and ".join(sorted(domain_names))}. Give `domain`.'
            )
            raise InputError("ambiguous-statement", message)
        return find_one_match(snapshot, operation.old, known, lambda s: s.text, what)

    def _domain(self, operation: Operation) -> Domain:
        """Return the domain that the operation names, or refuse if its context cannot be used."""
        domain = domain_named(self._draft.snapshot, operation.domain)
        if reason := why_no_context(self._draft.snapshot, domain):
            raise RefusedError("no-context", f"Nothing can be filed in {domain.name}: {reason}.")
        return domain

    def _owner(self, operation: Operation) -> DomainOrProject:
        """Return the domain of that name, or else the public project."""
        snapshot = self._draft.snapshot
        name = words(operation.domain)
        if name not in (words(domain.name) for domain in domains(snapshot)):
            for project in projects(snapshot):
                if words(project.name) == name and snapshot.note(project.home):
                    return project
        return self._domain(operation)

    def _log_line(self, owner: DomainOrProject, lines: list[str]) -> None:
        """Write lines in a project's log at once, or queue them for a domain's log."""
        if isinstance(owner, Project):
            log_to_project(self._draft, owner, self._day, lines)
        else:
            self._log(owner, lines)

    def _log(self, domain: Domain, lines: Sequence[str]) -> None:
        """Queue a bullet and the lines under it for the domain's log."""
        self._new_log_lines.append((domain, [f"- {lines[0]}", *lines[1:]]))

    def _has_unlogged_decision(self) -> bool:
        lines = (line for lines in self._unlogged.values() for line in lines)
        return any(is_decision(line, self._start.settings.vocabulary) for line in lines)

    def _write_logs(self) -> None:
        """Write the queued lines in each domain's log, under the day of their operations."""
        for domain, (first, *rest) in self._unlogged.items():
            if self._day == self._start.today:
                log_today(self._draft, domain, [first.removeprefix("- "), *rest])
            else:
                entry = NewEntry(self._day, f"{self._day} — filed", [first, *rest])
                add_entries(self._draft, domain, [entry])
        self._unlogged = {}

    def _require_within_limit(self) -> None:
        """Refuse the operations if they take a context over its token limit."""
        snapshot = self._draft.snapshot
        limit = self._start.settings.context_limit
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


def _require_not_later(old: Statement, origin: OperationOrigin) -> None:
    """Refuse to change a statement that is newer than the passage."""
    if old.day and old.day > origin.day:
        message = f'"{clipped(old.text, 80)}" is from {old.day}, later than the passage.'
        raise RefusedError("outdated", f"{message} Leave it, or note an event.")
