"""What the vault's own structure says of each match, and so what it is worth."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.text import without_prefix
from contextos_vault.search.context.filters import PassageMetadata
from contextos_vault.search.context.passage_set import Match, Matches
from contextos_vault.search.context.plan import Traits, worth
from contextos_vault.search.context.query import Query
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.passages import Passage
from contextos_vault.search.index.record import link_name
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.facts import comparable, key_facts, key_value
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

_VOTERS = 8  # the best passages, whose domains a query is taken to be about
_RUNNER_UP = 0.7  # of the winner's votes, for a second domain to be loaded too
_LEADS = 5  # the best passages, whose links are followed
_A_SHORT_TIME = 31  # days; a longer span says less of any one day in it
_WRITTEN_LATER = 7  # days after the fact, within which a note may still tell of it


class Ranker:
    def __init__(
        self, snapshot: Snapshot, places: PassageMetadata, question: Query, matches: Matches
    ) -> None:
        self._snapshot, self._places, self._question = snapshot, places, question
        self._all, self._matches = matches, matches.best

    def domains(self) -> list[Domain]:
        """Those that the query names, else the one or two that its best passages belong to."""
        named = self._places.router.named_in(self._question.text)
        if found := [domain for domain in self._places.router.domains if domain in named]:
            return found
        votes: dict[Domain, float] = {}
        for match in (match for match in self._matches[:_VOTERS] if match.relevance):
            for domain in self._places.domains(match.one):
                if self._snapshot.note(domain.context):
                    votes[domain] = votes.get(domain, 0) + match.relevance**4
        ranked = sorted(votes, key=votes.__getitem__, reverse=True)[:2]
        return [domain for domain in ranked if votes[domain] >= _RUNNER_UP * votes[ranked[0]]]

    def worths(self, domains: Sequence[Domain]) -> dict[Match, float]:
        """Best first, and only those that are worth anything."""
        decisions, cited, links = self._decisions(), self._cited(), self._links()
        fits, terms, today = self._fits(), set(self._question.terms), self._snapshot.today
        found = {}
        for match in dict.fromkeys([*self._matches, *fits, *decisions]):
            one = match.one
            day, own = self._places.day(one), self._places.domains(one)
            traits = Traits(
                relevance=match.relevance,
                age=(today - day).days if day else None,
                of_that_day=fits.get(match, 0.0),
                is_labelled=bool(one.label) and one.label <= terms,
                is_of_the_domain=bool(own) and any(domain in domains for domain in own),
                cited=cited.get(one.note.path, 0.0),
                decision=decisions.get(match, 0.0),
                is_current=self._is_current(one),
                is_news=bool(own) and self._is_news(one),
                is_superseded=bool(own) and self._is_superseded(one, day),
                is_pinned=one.analysis.record.is_pinned,
                links=links.get(one.note.path, 0),
            )
            found[match] = worth(traits, about_past=self._question.is_about_past)
        found = self._with_later_values(found)
        return {m: found[m] for m in sorted(found, key=found.__getitem__, reverse=True) if found[m]}

    def _fits(self) -> dict[Match, float]:
        """Those from the days that the question names, whatever their words."""
        found: dict[Match, float] = {}
        for section in self._all.pile.sections() if self._question.spans else ():
            if fit := self._fit_of(self._places.event_day(self._all.pile[section.start])):
                found |= dict.fromkeys(self._all.at(section), fit)
        return found

    def _fit_of(self, day: date | None) -> float:
        fits = (
            (1 - max((day - last).days, 0) / (_WRITTEN_LATER + 1))
            * min(_A_SHORT_TIME / ((last - first).days + 1), 1)
            for first, last in self._question.spans
            if day and day >= first
        )
        return max([0.0, *fits])

    def _is_current(self, one: IndexedPassage) -> bool:
        return self._snapshot.kind(one.note.path) is Kind.CONTEXT and not one.heading_day

    def _is_news(self, one: IndexedPassage) -> bool:
        day, contexts = self._places.day(one), (d.context for d in self._places.domains(one))
        updates = map(self._places.note_day, filter(self._snapshot.note, contexts))
        return day is not None and any(updated and updated < day for updated in updates)

    def _with_later_values(self, worths: dict[Match, float]) -> dict[Match, float]:
        """A key fact must not be shown without a newer line that gives it another value."""
        facts: dict[frozenset[str], Match] = {}
        for match in (m for m in worths if m.one.label and self._is_current(m.one)):
            facts.setdefault(match.one.label, match)
        later, domains = {}, self._places.domains
        for label, fact in facts.items():
            for match in self._all.at(self._all.pile.labelled(label)):
                if self._is_news(match.one) and {*domains(fact.one)} & {*domains(match.one)}:
                    later[match] = max(worths.get(match, 0.0), worths[fact])
        return worths | later

    def _is_superseded(self, one: IndexedPassage, day: date | None) -> bool:
        """It gives a key fact another value than a context that is newer."""
        passage = one.passage
        if ":" not in passage.text or day is None or self._is_current(one):
            return False
        lines = (without_prefix(line).removeprefix("Fact: ") for line in passage.text.split("\n"))
        said = [fact for line in lines if (fact := key_value(line))]
        for domain in self._places.domains(one) if said else ():
            context = self._snapshot.note(domain.context)
            if context and day < (context.properties.date("updated") or date.min):
                standing = {
                    f.name: comparable(f.value)
                    for f in key_facts(context, self._snapshot.settings.vocabulary)
                }
                known = [fact for fact in said if fact.name in standing]
                if known and all(comparable(fact.value) != standing[fact.name] for fact in known):
                    return True
        return False

    def _cited(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for match in reversed(self._matches[:_LEADS]):
            passage = match.one.passage
            found |= dict.fromkeys(self._targets(passage.note, passage.text), match.relevance)
        return found

    def _links(self) -> Counter[str]:
        """How many of the matching notes link to each of them."""
        notes = dict.fromkeys(match.one.analysis for match in self._matches)
        names, resolve = (
            {link_name(one.note.path) for one in notes},
            self._snapshot.resolver.resolve,
        )
        found: Counter[str] = Counter()
        for one in notes:
            path, known = one.note.path, one.record.targets
            targets = (t for name in names if name in known for t in known[name].split("\n"))
            found.update({resolve(target, path) or path for target in targets} - {path})
        return found

    def _targets(self, note: PublicNote, text: str) -> set[str]:
        lines = (line for line in text.split("\n") if "]" in line)
        targets = {link.target for line in lines for link in links_in(line, line)}
        return {self._snapshot.resolver.resolve(t, note.path) or "" for t in targets} - {
            "",
            note.path,
        }

    def _decisions(self) -> dict[Match, float]:
        """A decision seldom repeats its subject, so it stands for the best passage around it."""
        if not self._question.is_about_decisions:
            return {}
        best: dict[object, Match] = {}
        for match in (m for m in self._matches if m.is_literal or m.relevance > 0.5):
            best.setdefault(self._around(match.one.passage), match)
        found: dict[Match, float] = {}
        for around, near in best.items():
            note = near.one.analysis
            is_meeting = self._snapshot.kind(note.note.path) is Kind.MEETING
            run = range(len(note)) if is_meeting else note.sections[near.one.section]
            for match in self._all.at(self._all.pile.places(note, run)):
                passage = match.one.passage
                if self._is_decision(passage) and self._around(passage) == around:
                    found[match] = 1 + near.relevance - match.relevance
                    found.setdefault(near, 1.0)
        return found

    def _around(self, passage: Passage) -> object:
        """A meeting is about one thing, unless it has sub-headings for several."""
        section = passage.note.section_at(passage.block.start)
        is_meeting = self._snapshot.kind(passage.note.path) is Kind.MEETING
        return passage.note, None if is_meeting and not (section and section.level > 2) else section

    def _is_decision(self, passage: Passage) -> bool:
        vocabulary, lines = self._snapshot.settings.vocabulary, passage.text.split("\n")
        labels = (without_prefix(line).partition(":")[0][:60] for line in lines if ":" in line)
        is_listed = "decisions" in map(vocabulary.kind_of, passage.headings)
        return (
            is_listed
            or "#type/decision" in passage.text
            or "decision" in map(vocabulary.marker, labels)
        )
