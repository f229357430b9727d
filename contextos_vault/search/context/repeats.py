"""Take out of a context's matches whatever only repeats other text, or says nothing."""

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.text import without_prefix, words
from contextos_vault.search.context.passage_set import PassageMatch
from contextos_vault.search.index.passages import Passage
from contextos_vault.search.index.terms import stop_words, terms_of
from contextos_vault.vault.facts import CONFIRM, SOURCE
from contextos_vault.vault.generated import generated_blocks
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_LEADING_DATE = lazy_pattern(r"^\*\*[0-9-]{10}\*\* — ")  # as in a project's log
_COPIED_SHARE = 0.8  # of a line's terms that its source has, for the line to be a copy
_WHOLE_SHARE = 0.6  # of the source's terms that a copy has, for it to say all that the source does


def without_repeats(
    snapshot: Snapshot, scores: dict[PassageMatch, float]
) -> dict[PassageMatch, PassageMatch]:
    """Map each match that is worth showing onto the match that is shown for it.

    A source and its copies share one. That is the source, unless a context note says as much.
    """
    shown = {match: match for match in scores if not _is_filler(snapshot, match.passage)}
    shown = shown or {match: match for match in scores}  # a bare title is better than nothing
    by_path: dict[str, list[PassageMatch]] = {}
    for match in shown:
        by_path.setdefault(match.indexed.note.path, []).append(match)
    stands_for_source: dict[PassageMatch, PassageMatch] = {}
    for copy in list(shown):
        source, says_all = _source_of(snapshot, copy, by_path)
        if source is None:
            continue
        if snapshot.kind(copy.indexed.note.path) is not Kind.CONTEXT:
            shown[copy] = source
        elif says_all:
            stands_for_source[source] = copy
    return {match: stands_for_source.get(kept, kept) for match, kept in shown.items()}


def _source_of(
    snapshot: Snapshot, copy: PassageMatch, by_path: dict[str, list[PassageMatch]]
) -> tuple[PassageMatch | None, bool]:
    """Return the match that a line was copied from, and whether the line says all that it does."""
    text, path = copy.passage.text, copy.indexed.note.path
    cited = SOURCE.search(text)
    link = next(links_in(cited[1], cited[1]), None) if cited else None
    source_path = snapshot.resolver.resolve(link.target, path) if link else None
    if source_path is None or source_path == path or CONFIRM.search(text):
        return None, False
    terms = _statement_terms(snapshot, text)
    sources = {m: _statement_terms(snapshot, m.passage.text) for m in by_path.get(source_path, ())}
    # A longer line, such as the decision behind a fact, may have all the same words.
    for source, source_terms in sorted(sources.items(), key=lambda pair: len(pair[1] ^ terms)):
        shared = len(terms & source_terms)
        has_own_figure = any(term[0].isdigit() for term in terms - source_terms)
        if terms and shared >= _COPIED_SHARE * len(terms) and not has_own_figure:
            return source, shared >= _WHOLE_SHARE * len(source_terms)
    return None, False


def _statement_terms(snapshot: Snapshot, text: str) -> set[str]:
    """Return the terms of a passage without its source, and without a label such as "Decision"."""
    text = _LEADING_DATE.sub("", without_prefix(SOURCE.sub("", text)))
    label, _, rest = text.partition(":")
    if label == "Done" or snapshot.settings.vocabulary.marker(label):
        text = rest
    return set(terms_of(text)) - stop_words()


def _is_filler(snapshot: Snapshot, passage: Passage) -> bool:
    """Return whether a passage is a bare heading, a table with no rows, or an old briefing."""
    block, note = passage.block, passage.note
    if block.kind == "heading" or (block.kind == "table" and len(block.lines) <= 2):
        return True
    # Beside a generated block, what stands under that heading is the owner's own.
    return (
        snapshot.kind(note.path) is Kind.DAILY
        and "Briefing" in note.text
        and any(words(s.title).startswith("daily briefing") for s in passage.headings)
        and not generated_blocks(note)
    )
