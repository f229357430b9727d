"""Where sentences begin and end."""

from contextos_vault.markdown.lazy import lazy_pattern

_SENTENCE_END = lazy_pattern(
    # A full stop in a link or after an abbreviation ends nothing.
    r"(?P<inner>\[\[[^\[\]]*\]\]|\b(?i:mrs?|ms|dr|st|vs|approx|e\.g|i\.e)\.|\b[A-Z]\.)"
    # A mark and a source belong to the sentence before them.
    r"|[.!?]++[\"'”’)]*+(?: \[confirm\])?(?: \(source: (?:\[\[[^\[\]]*\]\]|[^()])*+\))?(?=\s|$)"
    r"|[。！？]"
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence, without the white space around it."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text) if not match["inner"]]
    spans, start = [], 0
    for end in (*ends, len(text)):
        sentence = text[start:end]
        if sentence.strip():
            spans.append((end - len(sentence.lstrip()), start + len(sentence.rstrip())))
        start = end
    return spans
