"""Find the known lines that a passage may outdate, and the domain that it may belong to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from contextos_vault.markdown.text import plain, words
from contextos_vault.rituals.filing.promises import promise_text
from contextos_vault.search.index.terms import query_terms
from contextos_vault.vault.content.domains import Domain, public_domains
from contextos_vault.vault.content.people import KnownName, known_names
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.source_passages import SourcePassage, passage_text
from contextos_vault.vault.content.statements import Statement, StatementKind, statements_of
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.facts import CONFIRM
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

TASK = "task"
_MAX_LINES_PER_TERM = 300  # a word in more known lines than this tells nothing
# An outdated fact or a task left open misleads more than an outdated sentence.
_WEIGHTS: dict[str, float] = {StatementKind.FACT: 1.5, TASK: 1.5}


@dataclass(frozen=True, eq=False)  # hashed by identity, which is far faster
class KnownLine:
    """Holds a statement of a domain, or an open task, as a reader is shown it."""

    kind: str  # a `StatementKind`, or TASK
    domain: str
    text: str
    key: str = ""
    is_unconfirmed: bool = False


class RelatedLines:
    """Ranks all that is known by the rare words that it shares with a passage."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.domains = public_domains(snapshot)
        self.lines = [line for domain in self.domains for line in self._lines_of(domain)]
        self.lines += [
            KnownLine(TASK, "", self._plain_text(promise_text(t))) for t in open_tasks(snapshot)
        ]
        self._lines_by_term: dict[str, list[KnownLine]] = {}
        for line in self.lines:
            for term in query_terms(line.text):
                self._lines_by_term.setdefault(term, []).append(line)

    @cached_property
    def names(self) -> list[KnownName]:
        return known_names(self._snapshot)

    def names_in(self, text: str) -> list[KnownName]:
        """Return the known people and terms that the text mentions."""
        text_words = words(text)
        return [name for name in self.names if name.is_mentioned_in(text_words)]

    def scores(self, text: str) -> list[tuple[KnownLine, float]]:
        """Return the lines that share a word or a name with the text, best first, with scores."""
        forms = (f"{name.name} {' '.join(name.aliases)}" for name in self.names_in(text))
        scores: dict[KnownLine, float] = {}
        for term in query_terms(" ".join([plain(text), *forms])):
            lines = self._lines_by_term.get(term, [])
            if not 0 < len(lines) <= _MAX_LINES_PER_TERM:
                continue
            idf = math.log(1 + len(self.lines) / len(lines))
            for line in lines:
                scores[line] = scores.get(line, 0) + idf * _WEIGHTS.get(line.kind, 1)
        return sorted(scores.items(), key=lambda pair: -pair[1])

    def ranked(self, texts: Sequence[str]) -> list[KnownLine]:
        """Return the lines that any text touches. Each text's best comes before any second best."""
        best_ranks: dict[KnownLine, tuple[int, float]] = {}
        for text in texts:
            for rank, (line, score) in enumerate(self.scores(text)):
                best_ranks[line] = min(best_ranks.get(line, (rank, -score)), (rank, -score))
        return sorted(best_ranks, key=best_ranks.__getitem__)

    def suggested(self, passage: SourcePassage) -> list[str]:
        """Return the domains that the passage is routed to, or else the likeliest, if any."""
        if routed := [d.name for d in self.domains if d.home in passage.homes]:
            return routed
        totals: dict[str, float] = {}
        for line, score in self.scores(passage_text(self._snapshot, passage))[:5]:
            if line.domain:
                totals[line.domain] = totals.get(line.domain, 0) + score
        note = self._snapshot.note(passage.path)
        by_people = self._router.suggest(note, passage.lines) if note else None
        if by_people and by_people in (domain.name for domain in self.domains):
            return [by_people]
        return [max(totals, key=totals.__getitem__)] if totals else []

    @cached_property
    def _router(self) -> Router:
        return Router(self._snapshot)

    def _lines_of(self, domain: Domain) -> Iterator[KnownLine]:
        """Yield a line for each statement in the domain's context and log."""
        context = self._snapshot.note(domain.context)
        log = self._snapshot.note(domain.log)
        for statement in statements_of(self._snapshot, domain):
            note = log if statement.kind is StatementKind.DECISION else context
            is_unconfirmed = note is not None and _is_marked(note, statement)
            text = self._plain_text(statement.text)
            yield KnownLine(statement.kind, domain.name, text, statement.key, is_unconfirmed)

    def _plain_text(self, text: str) -> str:
        return plain(self._snapshot.redact(text))


def _is_marked(note: PublicNote, statement: Statement) -> bool:
    """Return whether a statement itself carries `[confirm]`."""
    written = note.lines[statement.lines.start : statement.lines.stop]
    if statement.kind is StatementKind.SENTENCE:
        return bool(CONFIRM.search("\n".join(written)[slice(*statement.span)]))
    return bool(CONFIRM.search(written[0]))
