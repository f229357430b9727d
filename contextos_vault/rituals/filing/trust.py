"""Decide whether an operation rests on the user's own words, or needs confirming."""

from functools import cache, cached_property, partial

from contextos_vault.markdown.dates import ISO_DATE
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.rituals.filing.grounding import GroundingCheck
from contextos_vault.rituals.filing.operation import INBOX_AGE, Answerer, Operation
from contextos_vault.rituals.filing.promises import is_the_owner, promise_text
from contextos_vault.rituals.filing.related import RelatedLines
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.people import KnownName, find_person, known_names, people
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text, passages_in
from contextos_vault.vault.content.statements import find_matches, statements_of
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.facts import CONFIRM, key_name
from contextos_vault.vault.snapshot import Snapshot

_TOUCHED_LINES = 3  # of any domain, besides those of the operation's own


class TrustCheck:
    """Checks the operations of one answer. Passages are read as they stand in `start`."""

    def __init__(self, start: Snapshot, answerer: Answerer) -> None:
        self._start = start
        self._answerer = answerer
        self._names: tuple[KnownName, ...] | None = None
        # Operations often cite the same passage, so equal checks are built only once.
        self._grounding_check = cache(partial(GroundingCheck, dates=start.settings.dates))

    def doubt(self, now: Snapshot, operation: Operation, passage: SourcePassage) -> str:
        """Return why an operation needs confirming, or nothing if it needs none."""
        if passage.imported:
            return "the passage is quoted or unconfirmed text"
        if self._answerer is Answerer.MODEL:
            return "an unattended model filed it"
        if operation.is_guess:
            return "the reader was unsure"
        if self._answerer is Answerer.PERSON:
            return ""
        if CONFIRM.search(self._with_titles(passage)):
            return "the passage is marked so itself"
        missing = self._missing(now, operation, passage)
        return f"not in the passage: {', '.join(missing)}" if missing else ""

    def _missing(self, now: Snapshot, operation: Operation, passage: SourcePassage) -> list[str]:
        """Return what an operation states that neither the passage nor the changed line has."""
        cited = self._with_titles(passage)
        names = self._known_names(now, operation)
        if operation.who and now.resolver.resolve(operation.who, ""):  # a note in any folder
            names = (*names, KnownName(operation.who, (), is_person=True))

        def grounding(*texts: str) -> GroundingCheck:
            return self._grounding_check("\n".join(texts), passage.day, names=names)

        if operation.op == "name":
            if f" {words(operation.key)}" not in f" {words(cited)}":
                return [operation.key]
            if _fits_a_person(now, operation):
                return []
        text_above = self._text_above(passage)
        changed = _changed_lines(now, operation)
        if operation.op in ("done", "cancel"):
            is_about_it = not changed or grounding(cited, *text_above).has_any_word_of(
                " ".join(changed)
            )
            return [] if is_about_it else ["any of its words"]
        stated = f"{operation.key} {operation.text} {operation.old}"
        if operation.text and not grounding(cited).has_any_word_of(stated):
            return ["any of its words"]
        always_known = [now.settings.name, *(domain.name for domain in domains(now))]
        source = grounding(cited, *always_known, *changed)
        subjects = self._subjects(operation, passage)
        # A fact's value is the claim itself, so another known line cannot vouch for it.
        vouching = [] if operation.op in ("fact", "name") else subjects
        missing = source.missing_from(operation.text, grounding(*text_above, *vouching))
        if operation.op == "fact":
            missing += grounding(cited, *text_above, *always_known, *subjects).missing_people(
                operation.key
            )
        if operation.op == "promise" and not is_the_owner(now, operation.who):
            missing += source.missing_from(f"for {operation.who.title()}", grounding(*text_above))
        if operation.due:
            # "Tomorrow" names no day in an undated passage, so the date must hold earlier too.
            day = passage.day if passage.is_dated else passage.day - INBOX_AGE
            earlier = self._grounding_check("\n".join([cited, *changed]), day, names=names)
            if not (source.has_day(operation.due) and earlier.has_day(operation.due)):
                missing.append(str(operation.due))
        return list(dict.fromkeys(missing))

    def _known_names(self, now: Snapshot, operation: Operation) -> tuple[KnownName, ...]:
        """Return the known names. Only `name` operations change them, and those come first."""
        if operation.op == "name":
            return tuple(known_names(now))
        if self._names is None:
            self._names = tuple(known_names(now))
        return self._names

    def _with_titles(self, passage: SourcePassage) -> str:
        """Return the passage with the names that stand over it: its note's, and its headings."""
        note = self._start.note(passage.path) or Note(passage.path, "")
        titles = [note.name, *(section.title for section in note.sections_around(passage.lines[0]))]
        names = [ISO_DATE.sub("", title) for title in titles] + note.properties.texts("attendees")
        return "\n".join([passage_text(self._start, passage), *names])

    def _text_above(self, passage: SourcePassage) -> list[str]:
        """Return what the owner wrote above the passage, in its note and on its day."""
        if passage.is_in_inbox:
            return []
        return [
            passage_text(self._start, other)
            for other in passages_in(self._start, passage.path)
            if other.day == passage.day and other.lines <= passage.lines and not other.imported
        ]

    def _subjects(self, operation: Operation, passage: SourcePassage) -> list[str]:
        """Return the known lines that may name what the passage is about."""
        scores = self._related.scores(passage_text(self._start, passage))
        domain = words(operation.domain)
        in_domain = [
            line for line in self._related.lines if domain and words(line.domain) == domain
        ]
        return [line.text for line in (*in_domain, *(line for line, _ in scores[:_TOUCHED_LINES]))]

    @cached_property
    def _related(self) -> RelatedLines:
        return RelatedLines(self._start)


def _fits_a_person(snapshot: Snapshot, operation: Operation) -> bool:
    """Return whether a nickname begins like a known person, whose name seldom stands beside it."""
    person = find_person(people(snapshot), operation.text, "")
    initials = [part[0] for part in words(person.name).split()] if person else []
    return words(operation.key)[:1] in initials


def _changed_lines(snapshot: Snapshot, operation: Operation) -> list[str]:
    """Return the known lines that an operation rewrites, of which it may keep any part."""
    tasks = list(map(promise_text, open_tasks(snapshot)))
    if operation.op == "promise":
        return find_matches(operation.old, tasks, str)
    if operation.op in ("done", "cancel"):
        return find_matches(operation.old or operation.text, tasks, str)
    if operation.op not in ("fact", "correct", "decision", "resolve"):
        return []
    known = [s for domain in domains(snapshot) for s in statements_of(snapshot, domain)]
    if operation.op != "fact":
        return find_matches(operation.old, [statement.text for statement in known], str)
    in_domain = (s for s in known if words(s.domain.name) == words(operation.domain))
    return [s.text for s in in_domain if s.key and key_name(s.key) == key_name(operation.key)]
