"""Plan the candidates and write the context's text, on which the budget is counted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

from contextos_vault.hints import Message
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.candidates import (
    ContextCandidates,
    NoteCandidates,
    PassageItem,
    paragraph_cost,
)
from contextos_vault.search.context.plan import (
    OVER_BUDGET,
    Category,
    PlanDecision,
    PlanItem,
    plan,
    rising_cutoff,
)
from contextos_vault.search.context.search import MAY_NOT_ANSWER, WEAK_MATCH, RankedMatches
from contextos_vault.search.index.passages import Passage, render_passages
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens, shrink_to_fit

# Each category's share of the budget. A domain that was asked for by name comes before all else,
# but one that was only guessed from a question does not.
_DOMAIN_SHARES: dict[str, float] = {
    Category.CURRENT: 0.65,
    Category.EVIDENCE: 0.2,
    Category.HISTORY: 0.1,
    Category.ORIENTATION: 0.05,
}
_QUESTION_SHARES: dict[str, float] = {
    Category.EVIDENCE: 0.6,
    Category.CURRENT: 0.15,
    Category.HISTORY: 0.15,
    Category.ORIENTATION: 0.1,
}
# The footer names what was left out. It may take this share, unless no footer is that short.
_DOMAIN_FOOTER_SHARE = 0.2
_QUESTION_FOOTER_SHARE = 0.01
_MIN_DOMAIN_FOOTER = 30  # tokens
# The highest cutoffs, as shares of the best score. With no budget, a match in the foreground must
# always reach the first, and any other match the second.
_CUTOFF = 0.08
_CUTOFF_WITHOUT_BUDGET = 0.6
_WEAK_TOKENS = 380  # for the few nearest passages of a weak match


@dataclass(frozen=True)
class NoteSelection:
    """Holds the passages that the plan chose from one note's candidates."""

    candidates: NoteCandidates
    included: list[Passage]
    over_budget: list[Passage]
    is_outlined: bool

    @property
    def path(self) -> str:
        return self.candidates.note.path

    @cached_property
    def text(self) -> str:
        """Return the note's part of the context, not yet redacted. It may be empty."""
        candidates = self.candidates
        if candidates.full_text is not None and set(candidates.passages) <= set(self.included):
            return f"{candidates.header}\n{candidates.full_text}".rstrip() + "\n"
        body = candidates.outline if self.is_outlined else render_passages(self.included)
        return f"{candidates.header}\n{body}\n" if body else ""

    def describe_missing_sections(self) -> str:
        """Name the sections that did not fit, as in "part of Key Facts, Open Questions"."""
        if not self.included:
            return "all its text"
        begun = {passage.section_title for passage in self.included}
        missing = dict.fromkeys(passage.section_title for passage in self.over_budget)
        return ", ".join(f"part of {title}" if title in begun else title for title in missing)


@dataclass(frozen=True)
class RenderedContext:
    """Holds a context's redacted text, and the plan that it was written from."""

    text: str
    tokens: int
    selections: list[NoteSelection]
    decisions: dict[PlanItem, PlanDecision]


class ContextRenderer:
    """Fits the candidates of one context into a token limit."""

    def __init__(
        self, snapshot: Snapshot, candidates: ContextCandidates, ranked: RankedMatches
    ) -> None:
        self._snapshot = snapshot
        self._candidates = candidates
        self._is_for_domain = ranked.wants_whole_domains
        self._shares: dict[str, float] = {}
        if ranked.scores:
            self._shares = _DOMAIN_SHARES if self._is_for_domain else _QUESTION_SHARES
        is_only_matches = not (self._is_for_domain or candidates.requested)
        self._is_weak = ranked.is_weak and is_only_matches
        self._link_to = cache(snapshot.resolver.short_link_to)
        self._warning = unread_queue(snapshot).warning
        if self._is_weak:
            self._warning += f"{WEAK_MATCH}\n"
        elif ranked.is_weak and not ranked.names_only_domains:  # what was asked for still comes
            self._warning += f"{MAY_NOT_ANSWER}\n"
        self._items = _plan_items(candidates)

    def render(self, token_limit: int, *, follows_evidence: bool) -> RenderedContext:
        """Plan with fewer and fewer tokens until the text, with its footer, really fits.

        With `follows_evidence`, the text may stay far below the limit.
        """
        items = [item for note_items in self._items.values() for item in note_items]
        if follows_evidence:
            if self._is_weak:
                token_limit = min(token_limit, _WEAK_TOKENS)
            for item in items:
                is_foreground = item.key in self._candidates.foreground
                item.cutoff = _CUTOFF if is_foreground else _CUTOFF_WITHOUT_BUDGET
        cutoff = rising_cutoff(items, _CUTOFF_WITHOUT_BUDGET if follows_evidence else _CUTOFF)
        return shrink_to_fit(partial(self._render_once, items, cutoff, token_limit), token_limit)

    def _render_once(
        self, items: list[PlanItem], cutoff: float, token_limit: int, allowance: int
    ) -> tuple[RenderedContext, int]:
        """Plan for `allowance` tokens, and return the result with its real size."""
        warning = self._warning
        if warning:
            allowance -= paragraph_cost(warning)
        decisions = plan(items, allowance, self._shares, cutoff)
        selections = self._select_passages(decisions, allowance)
        note_texts = [selection.text for selection in selections if selection.text]
        if allowance <= 0:
            note_texts = []
        footers = list(self._footers(selections))
        if note_texts:
            footer_limit = self._footer_limit(token_limit)
        else:
            footer_limit = token_limit - count_tokens(f"{warning}\n")
        footer = _first_that_fits(footers, footer_limit)
        text, tokens = self._join_redacted([warning, *note_texts, footer])
        if tokens > token_limit and not note_texts:  # redacting can make even the footer too long
            text = Message(warning, footers[-1])
            tokens = count_tokens(text)
        return RenderedContext(text, tokens, selections, decisions), tokens

    def _select_passages(
        self, decisions: dict[PlanItem, PlanDecision], allowance: int
    ) -> list[NoteSelection]:
        """Group the decisions by note. A note that got nothing shows its outline, if that fits."""
        remaining = allowance - sum(decision.cost for decision in decisions.values())
        selections = []
        for note, items in self._items.items():
            decided = list(zip(note.passages, (decisions[item] for item in items), strict=True))
            included = _with_lead_ins([passage for passage, d in decided if d.included])
            over_budget = [
                passage
                for passage, decision in decided
                if decision.reason == OVER_BUDGET and passage not in included
            ]
            is_outlined = False
            if not included and note.outline:
                cost = paragraph_cost(f"{note.header}\n{note.outline}")
                if cost <= remaining:
                    is_outlined = True
                    remaining -= cost
            selections.append(NoteSelection(note, included, over_budget, is_outlined))
        return selections

    def _footer_limit(self, token_limit: int) -> int:
        """Return the tokens that the footer may take when there is other text."""
        if self._is_for_domain:
            limit = max(int(token_limit * _DOMAIN_FOOTER_SHARE), _MIN_DOMAIN_FOOTER)
            return min(limit, token_limit)
        return int(token_limit * _QUESTION_FOOTER_SHARE)

    def _footers(self, selections: list[NoteSelection]) -> Iterator[str]:
        """Yield ways to name what was left out, from the fullest to one that fits any budget."""
        cut = [selection for selection in selections if selection.over_budget]
        warnings = Message(*(Message(warning, "\n") for warning in self._candidates.warnings))
        if cut:
            for description in self._describe_cuts(cut):
                yield Message(warnings, f"Left out for the budget: {description}.\n")
        else:
            yield warnings
        notes = len(cut) + len(self._candidates.unavailable)
        yield f"Left out: all or part of {counted(max(notes, 1), 'note')}.\n"

    def _describe_cuts(self, cut: list[NoteSelection]) -> Iterator[str]:
        """Yield ever shorter lists of the notes that did not fit whole."""
        detailed, brief, other_links = [], [], []
        other_passages = 0
        for selection in cut:
            link = self._link_to(selection.path)
            if selection.candidates in self._candidates.contexts:
                detailed.append(f"{link}: {selection.describe_missing_sections()}")
                brief.append(f"part of {link}" if selection.text else link)
            else:
                other_links.append(link)
                other_passages += len(selection.over_budget)
        for contexts, named in (
            (detailed, len(other_links)),
            (detailed, 3),
            (brief, 3),
            (brief, 0),
        ):
            parts = list(contexts)
            if other_links:
                notes = other_links[:named]
                if len(other_links) > named:
                    notes.append(
                        counted(len(other_links) - named, "more note" if named else "note")
                    )
                parts.append(f"{counted(other_passages, 'passage')} in {', '.join(notes)}")
            yield "; ".join(parts)

    def _join_redacted(self, texts: list[str]) -> tuple[str, int]:
        """Redact the texts and join them with blank lines, and return that with its token count.

        Each text begins a line with no space, so no token or secret spans two. They can therefore
        be handled one by one, and those that are the same as in the last attempt come from a cache.
        """
        texts = [text for text in texts if text]
        pieces = [f"{text}\n" for text in texts[:-1]] + texts[-1:]
        results = [
            _redact_and_count(piece, self._snapshot.settings.never_store) for piece in pieces
        ]
        masked = [text for text, _ in results]
        if masked and masked[-1] == pieces[-1]:
            masked[-1] = pieces[-1]  # a footer keeps its hints
        return Message(*masked), sum(tokens for _, tokens in results)


def _plan_items(candidates: ContextCandidates) -> dict[NoteCandidates, list[PlanItem]]:
    """Return a plan item for each passage, by note."""
    matches = {match.passage: (match.indexed, score) for match, score in candidates.scores.items()}
    items: dict[NoteCandidates, list[PlanItem]] = {}
    for note in candidates.in_reading_order():
        items[note] = []
        for passage in note.passages:
            indexed, score = matches.get(passage, (None, 0.0))
            request_order = candidates.requested.get(passage)
            items[note].append(PassageItem(note, passage, request_order, indexed, score))
    by_passage = {item.key: item for note_items in items.values() for item in note_items}
    for fact, news in candidates.later_news.items():
        if fact in by_passage:
            by_passage[fact].only_with = by_passage.get(news)
    return items


def _with_lead_ins(passages: list[Passage]) -> list[Passage]:
    """Return the passages with each one's lead-in before it, and none twice."""
    result = []
    for passage in passages:
        if lead_in := passage.lead_in:
            result.append(lead_in)
        result.append(passage)
    return list(dict.fromkeys(result))


def _first_that_fits(texts: list[str], token_limit: int) -> str:
    """Return the first text that is within the limit, or else the last."""
    for text in texts:
        # No token spans two words, and words are quicker to count.
        if len(text.split()) <= token_limit and count_tokens(text) <= token_limit:
            return text
    return texts[-1]


@lru_cache(maxsize=256)
def _redact_and_count(text: str, never_store: tuple[str, ...]) -> tuple[str, int]:
    masked = redacted(text, never_store)
    return masked, count_tokens(masked)
