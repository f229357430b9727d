"""Give each match its final score, from its relevance and from the vault's own structure."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import without_prefix
from contextos_vault.search.context.filters import PassageMetadata
from contextos_vault.search.context.passage_set import MatchSet, PassageMatch
from contextos_vault.search.context.query import Query
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.passages import Passage
from contextos_vault.search.index.record import link_name
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.facts import key_facts, normalize_for_comparison, parse_key_value
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# What each feature adds to a passage's relevance, which is 1 for the best match.
_EXACT_BOOST = 1.0
_DATE_BOOST = 0.45
_DECISION_BOOST = 0.35
_LABEL_BOOST = 0.3
_NEWER_BOOST = 0.2
_PINNED_BOOST = 0.15
_CITED_BOOST = 0.12
_DOMAIN_BOOST = 0.1
_RECENCY_BOOST = 0.2
_CURRENT_BOOST = 0.05
_BACKLINK_BOOST = 0.01  # for each one

_FIGURE_FACTOR = 1.4  # people ask about amounts and dates, and small talk has few
_USUAL_IMPORTANCE = 0.5
_MAX_BACKLINKS = 5
_RECENCY_HALF_LIFE = 30  # days
_SUPERSEDED_FACTOR = 0.5
_VOTING_MATCHES = 8  # the domains of this many top matches are what a query is taken to be about
_RUNNER_UP_SHARE = 0.7  # of the winner's votes, for a second domain to be loaded too
_CITING_MATCHES = 5  # the links in this many top matches are followed
_SHORT_RANGE_DAYS = 31  # a longer date range says less about any one day in it
_WRITE_UP_DAYS = 7  # a note that is this much later than an event may still tell of it

_Topic = tuple[Note, Section | None]  # a section, or with None a whole note


class RankingFeatures(NamedTuple):
    """Holds all that decides a passage's final score."""

    relevance: float = 0.0
    age: int | None = None  # in days
    date_fit: float = 0.0  # how well its day fits one that the query names, from 0 to 1
    is_exact: bool = False  # it has each string of the query such as "2026.4.10"
    has_figure: bool = False
    is_label_named: bool = False  # the query names its speaker or its key
    is_in_domain: bool = False  # it belongs to a domain that the query is about
    cited: float = 0.0  # the relevance of a top match that links to its note
    decision: float = 0.0  # the query asks for decisions, and it is one or explains one
    is_current: bool = False  # it is in a context, under no dated heading
    is_newer_than_context: bool = False
    is_superseded: bool = False  # a newer context gives its key fact another value
    is_pinned: bool = False
    importance: float = _USUAL_IMPORTANCE  # from 0 to 1
    backlinks: int = 0  # how many other matching notes link to its note


def final_score(features: RankingFeatures, *, about_past: bool) -> float:
    """Return a passage's score for the planner.

    Only a date or a decision that was asked for counts by itself. Every other feature strengthens
    a passage that is relevant already. A question about the past does not prefer what is recent.
    """
    boost = 0.0
    if features.is_label_named:
        boost += _LABEL_BOOST
    if features.is_in_domain:
        boost += _DOMAIN_BOOST
    boost += _CITED_BOOST * features.cited
    if features.is_current and not about_past:
        boost += _CURRENT_BOOST
    if features.is_newer_than_context:
        boost += _NEWER_BOOST
    if features.is_pinned:
        boost += _PINNED_BOOST
    boost += _BACKLINK_BOOST * min(features.backlinks, _MAX_BACKLINKS)
    if features.age is not None and not about_past:
        boost += _RECENCY_BOOST * 0.5 ** (max(features.age, 0) / _RECENCY_HALF_LIFE)
    # The boost counts in full from a relevance of one quarter.
    score = features.relevance + boost * min(features.relevance * 4, 1)
    if features.has_figure:
        score *= _FIGURE_FACTOR
    # Importance scales a score by 0.5 to 1.5: in full from a relevance of 0.5, and not below 0.1.
    weight = min(max((features.relevance - 0.1) / 0.4, 0), 1)
    score *= 1 + (features.importance - _USUAL_IMPORTANCE) * weight
    if features.is_exact:
        score += _EXACT_BOOST
    score += _DATE_BOOST * features.date_fit + _DECISION_BOOST * features.decision
    if features.is_superseded and not about_past:
        score *= _SUPERSEDED_FACTOR
    return score


class Ranker:
    """Picks the domains that a query is about, and works out the features of each match."""

    def __init__(
        self, snapshot: Snapshot, metadata: PassageMetadata, query: Query, matches: MatchSet
    ) -> None:
        self._snapshot = snapshot
        self._metadata = metadata
        self._query = query
        self._matches = matches

    def pick_domains(self) -> list[Domain]:
        """Return the domains that the query names, or else up to two by its top matches."""
        router = self._metadata.router
        names = router.named_in(self._query.text)
        if named := [domain for domain in router.domains if domain in names]:
            return named
        votes: dict[Domain, float] = {}
        for match in self._matches.best[:_VOTING_MATCHES]:
            if not match.relevance:
                continue
            for domain in self._metadata.domains(match.indexed):
                if self._snapshot.note(domain.context):
                    votes[domain] = votes.get(domain, 0) + match.relevance**4
        top = sorted(votes, key=votes.__getitem__, reverse=True)[:2]
        return [domain for domain in top if votes[domain] >= _RUNNER_UP_SHARE * votes[top[0]]]

    def score_matches(
        self, domains: Sequence[Domain], later_news: Mapping[PassageMatch, PassageMatch]
    ) -> dict[PassageMatch, float]:
        """Return the final score of each match that has one above 0, best first.

        A passage in `later_news` scores just above the fact that it may overturn.
        """
        decisions = self._decision_scores()
        cited = self._cited_notes()
        backlinks = self._backlink_counts()
        date_fits = self._date_fits()
        terms, exact = set(self._query.terms), set(self._query.exact_terms)
        scores = {}
        for match in dict.fromkeys([*self._matches.best, *date_fits, *decisions]):
            indexed = match.indexed
            record = indexed.indexed_note.record
            day = self._metadata.day(indexed)
            its_domains = self._metadata.domains(indexed)
            features = RankingFeatures(
                relevance=match.relevance,
                age=(self._snapshot.today - day).days if day else None,
                date_fit=date_fits.get(match, 0.0),
                is_exact=bool(exact) and exact.issubset(indexed.terms),
                has_figure=any(term[0].isdigit() for term in indexed.terms),
                is_label_named=bool(indexed.label) and indexed.label <= terms,
                is_in_domain=any(domain in domains for domain in its_domains),
                cited=cited.get(indexed.note.path, 0.0),
                decision=decisions.get(match, 0.0),
                is_current=self._is_current(indexed),
                is_newer_than_context=bool(its_domains) and self._is_newer_than_context(indexed),
                is_superseded=bool(its_domains) and self._is_superseded(indexed, day),
                is_pinned=record.is_pinned,
                importance=record.importances.get(indexed.number, _USUAL_IMPORTANCE),
                backlinks=backlinks.get(indexed.note.path, 0),
            )
            scores[match] = final_score(features, about_past=self._query.is_about_past)
        scores |= self._newer_fact_scores(scores)
        for fact, news in later_news.items():
            if fact in scores:
                scores[news] = max(scores.get(news, 0.0), math.nextafter(scores[fact], math.inf))
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return {match: scores[match] for match in ranked if scores[match]}

    def _date_fits(self) -> dict[PassageMatch, float]:
        """Return the date fit of each passage from the days that the query names."""
        if not self._query.date_ranges:
            return {}
        passages = self._matches.passages
        fits: dict[PassageMatch, float] = {}
        for section in passages.sections():
            day = self._metadata.event_day(passages[section.start])
            if day and (fit := self._date_fit(day)):
                fits |= dict.fromkeys(self._matches.at(section), fit)
        return fits

    def _date_fit(self, day: date) -> float:
        """Return 1 for a day in a short named range, and less in a long one or just after one."""
        best = 0.0
        for first, last in self._query.date_ranges:
            if day >= first:
                closeness = 1 - max((day - last).days, 0) / (_WRITE_UP_DAYS + 1)
                precision = min(_SHORT_RANGE_DAYS / ((last - first).days + 1), 1)
                best = max(best, closeness * precision)
        return best

    def _is_current(self, indexed: IndexedPassage) -> bool:
        """Return whether a passage is in a context, and under no dated heading."""
        return self._snapshot.kind(indexed.note.path) is Kind.CONTEXT and not indexed.heading_day

    def _is_newer_than_context(self, indexed: IndexedPassage) -> bool:
        """Return whether a passage is later than the last update of one of its domains."""
        day = self._metadata.day(indexed)
        if day is None:
            return False
        for domain in self._metadata.domains(indexed):
            if self._snapshot.note(domain.context):
                updated = self._metadata.note_day(domain.context)
                if updated and updated < day:
                    return True
        return False

    def _newer_fact_scores(self, scores: dict[PassageMatch, float]) -> dict[PassageMatch, float]:
        """Return a score at least as high as a key fact's for each newer line with its key.

        A key fact must not be shown without a newer line that gives it another value.
        """
        facts: dict[frozenset[str], PassageMatch] = {}
        for match in scores:
            if match.indexed.label and self._is_current(match.indexed):
                facts.setdefault(match.indexed.label, match)
        raised = {}
        for label, fact in facts.items():
            fact_domains = set(self._metadata.domains(fact.indexed))
            for match in self._matches.at(self._matches.passages.positions_with_label(label)):
                shares_domain = fact_domains.intersection(self._metadata.domains(match.indexed))
                if shares_domain and self._is_newer_than_context(match.indexed):
                    raised[match] = max(scores.get(match, 0.0), scores[fact])
        return raised

    def _is_superseded(self, indexed: IndexedPassage, day: date | None) -> bool:
        """Return whether a newer context has another value for each key fact that both state."""
        text = indexed.passage.text
        if ":" not in text or day is None or self._is_current(indexed):
            return False
        lines = (without_prefix(line).removeprefix("Fact: ") for line in text.split("\n"))
        stated = [fact for line in lines if (fact := parse_key_value(line))]
        if not stated:
            return False
        for domain in self._metadata.domains(indexed):
            context = self._snapshot.note(domain.context)
            if context and day < (context.properties.date("updated") or date.min):
                facts = key_facts(context, self._snapshot.settings.vocabulary)
                current = {fact.name: normalize_for_comparison(fact.value) for fact in facts}
                shared = [fact for fact in stated if fact.name in current]
                if shared and all(
                    normalize_for_comparison(fact.value) != current[fact.name] for fact in shared
                ):
                    return True
        return False

    def _cited_notes(self) -> dict[str, float]:
        """Map each note that a top match links to onto the relevance of the best such match."""
        cited: dict[str, float] = {}
        for match in reversed(self._matches.best[:_CITING_MATCHES]):
            cited |= dict.fromkeys(self._linked_paths(match.passage), match.relevance)
        return cited

    def _linked_paths(self, passage: Passage) -> set[str]:
        """Return the paths of the other notes that a passage links to."""
        source = passage.note.path
        lines = (line for line in passage.text.split("\n") if "]" in line)
        targets = {link.target for line in lines for link in links_in(line, line)}
        paths = (self._snapshot.resolver.resolve(target, source) for target in targets)
        return {path for path in paths if path and path != source}

    def _backlink_counts(self) -> Counter[str]:
        """Count, for each matching note, the other matching notes that link to it."""
        notes = dict.fromkeys(match.indexed.indexed_note for match in self._matches.best)
        names = {link_name(indexed.note.path) for indexed in notes}
        resolve = self._snapshot.resolver.resolve
        counts: Counter[str] = Counter()
        for indexed in notes:
            source, targets_by_name = indexed.note.path, indexed.record.link_targets
            paths = {
                resolve(target, source)
                for name in targets_by_name.keys() & names
                for target in targets_by_name[name].split("\n")
            }
            counts.update(path for path in paths if path and path != source)
        return counts

    def _decision_scores(self) -> dict[PassageMatch, float]:
        """Return the `decision` feature of the decisions near a match, and of that match.

        A decision seldom repeats its subject, so it is found through the best match of its topic.
        """
        if not self._query.is_about_decisions:
            return {}
        best_by_topic: dict[_Topic, PassageMatch] = {}
        for match in self._matches.best:
            if match.is_literal or match.relevance > 0.5:
                best_by_topic.setdefault(self._topic_of(match.passage), match)
        scores: dict[PassageMatch, float] = {}
        for topic, best in best_by_topic.items():
            note = best.indexed.indexed_note
            is_meeting = self._snapshot.kind(note.note.path) is Kind.MEETING
            numbers = range(len(note)) if is_meeting else note.sections[best.indexed.section]
            for match in filter(None, (self._matches.of_passage(note, n) for n in numbers)):
                if self._is_decision(match.passage) and self._topic_of(match.passage) == topic:
                    scores[match] = 1 + best.relevance - match.relevance
                    scores.setdefault(best, 1.0)
        return scores

    def _topic_of(self, passage: Passage) -> _Topic:
        """Return the passage's section. A meeting is one topic, apart from its sub-sections."""
        section = passage.note.section_at(passage.block.start)
        is_meeting = self._snapshot.kind(passage.note.path) is Kind.MEETING
        if is_meeting and not (section and section.level > 2):
            return passage.note, None
        return passage.note, section

    def _is_decision(self, passage: Passage) -> bool:
        """Return whether a heading, a tag or a label marks the passage as a decision."""
        vocabulary = self._snapshot.settings.vocabulary
        lines = (line for line in passage.text.split("\n") if ":" in line)
        labels = (without_prefix(line).partition(":")[0][:60] for line in lines)
        return (
            "decisions" in map(vocabulary.kind_of, passage.headings)
            or "#type/decision" in passage.text
            or "decision" in map(vocabulary.marker, labels)
        )
