"""Split, compare, shorten and escape lines of text."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from contextos_vault.markdown.lazy import lazy_pattern

# Not str.splitlines: form feeds and U+2028 do not end a line in Markdown.
LINE_END = lazy_pattern(r"\r\n|\r|\n")
# Quote marks, then a bullet, then a checkbox: whatever stands before a line's own words.
LINE_PREFIX = lazy_pattern(
    r"(?P<quote>[ \t>]*)(?:(?P<bullet>[-*+]|\d{1,9}[.)])(?:[ \t]+|$)"
    r"(?:\[(?P<box>[^\]\n])\](?:[ \t]+|$))?)?"
)

_CARET_AND_ID = lazy_pattern(r"\^([A-Za-z0-9-]+)[ \t]*$")
_SPACED_BLOCK_ID = lazy_pattern(r"(?:^|(?<=\s))\^[A-Za-z0-9-]+[ \t]*$")
# A block id follows a space, a link or an embed. In "(a + b)^2" there is none.
_BEFORE_BLOCK_ID = lazy_pattern(r"(?:^|\s|\]\]|\]\([^()]*\))\Z")
_MARKUP = lazy_pattern(r"[\\`*\[\]<|$]|(?<!\w)_|_(?!\w)|(?<!\S)[#^]|%(?=%)|(?<=%)%|~(?=~)|=(?==)")
# A pattern whose every branch opens with a fixed character is searched for much faster.
_WIKILINK = lazy_pattern(r"(?:!\[|\[)\[([^\[\]|]*)(?:\|([^\[\]]*))?\]\]")
_MARKDOWN_LINK = lazy_pattern(r"(?:!\[|\[)([^\[\]]*)\]\([^()]*\)")
_UNDERSCORES = lazy_pattern(r"_(?<!\w_)_*|_(?<!__)_*(?!\w)")
_LINE_WITH_END = lazy_pattern(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SENTENCE_END = lazy_pattern(
    # A full stop in a link or after an abbreviation ends nothing.
    r"(?P<inner>\[\[[^\[\]]*\]\]|\[[^\[\]]*\]\([^()]*\)"
    r"|\b(?i:mrs?|ms|dr|st|vs|approx|e\.g|i\.e)\.|\b[A-Z]\.)"
    # A mark and a source belong to the sentence before them.
    r"|[.!?]++[\"'”’)]*+(?: \[confirm\])?"
    r"(?: \(source: (?:\[\[[^\[\]]*\]\]|\([^()]*\)|[^()])*+\))?(?=\s|$)"
    r"|[。！？]"
)


class _WordCharacters(dict[int, int]):
    """Maps whatever is no letter, digit or symbol to a space, for `str.translate`."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMNS" else ord(" ")
        return self[code]


_WORD_CHARACTERS = _WordCharacters()


def split_lines(text: str) -> list[str]:
    """Return the lines of a text without their ends."""
    lines = LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def lines_with_ends(text: str) -> list[str]:
    """Return the lines of a text, each with its own line end."""
    return _LINE_WITH_END.findall(text)


def prefix_of(line: str) -> re.Match[str]:
    """Match a line's quote marks, bullet and checkbox, as groups `quote`, `bullet` and `box`."""
    match = LINE_PREFIX.match(line)
    assert match  # every part of the pattern is optional
    return match


def without_prefix(line: str) -> str:
    """Return a line without its quote marks, bullet and checkbox."""
    return line[prefix_of(line).end() :].rstrip()


def find_block_id(text: str) -> re.Match[str] | None:
    """Match the `^block-id` at a text's end. Group 1 is the id."""
    match = _CARET_AND_ID.search(text)
    return match if match and _BEFORE_BLOCK_ID.search(text, 0, match.start()) else None


def without_block_id(text: str) -> str:
    """Return a text without the `^block-id` at its end."""
    match = find_block_id(text)
    return (text[: match.start()] if match else text).rstrip()


def without_spaced_block_id(text: str) -> str:
    """Remove a block id only if a space precedes it. Stored hashes are computed this way."""
    return _SPACED_BLOCK_ID.sub("", text).rstrip()


def rest_of_line(line: str, column: int) -> str:
    """Return a line from `column` on, to follow new text. A block id there gets its space."""
    rest = line[column:]
    return f" {rest}" if rest.startswith("^") else rest


def fold(text: str) -> str:
    """Return the form in which Obsidian compares names: NFC, lower case and plain spaces."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ").lower()


def plain(text: str) -> str:
    """Return what a reader sees of a line: link labels, no emphasis marks and single spaces."""
    if "[[" in text:
        text = _WIKILINK.sub(lambda link: link[2] or link[1], text)
    if "](" in text:
        text = _MARKDOWN_LINK.sub(lambda link: link[1], text)
    if "_" in text:
        text = _UNDERSCORES.sub("", text)
    return " ".join(text.replace("==", "").replace("*", "").replace("`", "").split())


def words(text: str) -> str:
    """Return a text's folded words alone, for asking whether two phrases say the same."""
    visible = fold(plain(text)).replace("'", "").replace("’", "")
    return " ".join(visible.translate(_WORD_CHARACTERS).split())


def escape(text: str) -> str:
    """Return outside text as one line that cannot become a link, tag, comment or other markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def unescaped(text: str) -> str:
    """Return a text without the backslashes that `escape` adds."""
    return re.sub(r"\\([^\w\s]|_)", r"\1", text)


def clipped(text: str, length: int) -> str:
    """Return a text on one line, cut after a word if it is longer than `length`."""
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    return f"{line[:length].rpartition(' ')[0] or line[: length - 1]}…"


def trim_blank(lines: list[str]) -> list[str]:
    """Return the lines without the blank ones at either end."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 note" or "1,200 notes"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def numbered(name: str, ending: str = "") -> Iterator[str]:
    """Yield `name`, `name (2)`, `name (3)` and so on, for taking the first that is free."""
    yield name + ending
    yield from (f"{name} ({number}){ending}" for number in count(2))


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
