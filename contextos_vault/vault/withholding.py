"""Mask the lines of public notes that were copied from a note which is private now.

The files keep those lines. A reader gets a placeholder for each, so line numbers stay true.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import basename

from contextos_vault.markdown.conflicts import CONFLICT_NOTICE
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tasks import task_in
from contextos_vault.markdown.text import lines_with_ends, plain, prefix_of, without_prefix, words
from contextos_vault.vault.facts import CONFIRM, SOURCE, bare_value, parse_key_value
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import PROJECT_TABLE, REVIEW_LIST
from contextos_vault.vault.privacy import WITHHELD

IsPrivate = Callable[[str], bool]  # given the target of a link

_OPENING_WORDS = 6  # a report may clip a line, so only its opening is compared
# Where a repeated text may end and a report's own words begin, as before " (due …)" or a tag.
_CLAUSE_END = lazy_pattern(r'[:;,.()\[\]"“”—·…]|(?<=\s)(?=[^\w\s]|due [0-9])')
_LABEL = lazy_pattern(r"^(?:\*\*[0-9-]{10}\*\* — )?(?:[A-Z][a-z]+: )?")


@dataclass(frozen=True, eq=False)
class MaskedNote(Note):
    """Holds a note with placeholders for withheld lines. Never write its text back."""

    original_text: str = ""
    withheld: frozenset[int] = frozenset()


class Openings:
    """Recognises a line that repeats one of some texts, by their first words."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._by_first_word: dict[str, set[tuple[str, ...]]] = {}
        for text in texts:
            if opening := tuple(words(text).split()[:_OPENING_WORDS]):
                self._by_first_word.setdefault(opening[0], set()).add(opening)

    def sorted(self) -> list[tuple[str, ...]]:
        """Return the openings in a fixed order, for a cache key."""
        return sorted(opening for group in self._by_first_word.values() for opening in group)

    def occur_in(self, line: str) -> bool:
        """Return whether a line has one of the openings.

        A short text must end where a clause of the line does, so that "on hold" is not found in
        "on hold until May". A single word must be a whole clause.
        """
        if not self._by_first_word:
            return False
        line_words: list[str] = []
        edges = {0}
        for clause in _CLAUSE_END.split(plain(line)):
            line_words += words(clause).split()
            edges.add(len(line_words))
        for start, word in enumerate(line_words):
            for opening in self._by_first_word.get(word, ()):
                end = start + len(opening)
                is_whole = end in edges and (len(opening) > 1 or start in edges)
                if tuple(line_words[start:end]) == opening and (
                    is_whole or len(opening) == _OPENING_WORDS
                ):
                    return True
        return False


@dataclass(frozen=True)
class PrivateText:
    """Holds what a vault must keep from its readers."""

    paths: Collection[str] = ()  # of the private notes
    citing: Collection[str] = ()  # the notes that name one of them as a source
    cited: Openings = field(default_factory=Openings)  # of the lines that do so
    quoted: Openings = field(default_factory=Openings)  # of private lines that reports may quote


def cited_targets(text: str) -> tuple[str, ...]:
    """Return the targets of the links in each `(source: …)`, or its words if it has no link."""
    if "(s" not in text and "(S" not in text:  # far quicker than the pattern, on a whole vault
        return ()
    targets: set[str] = set()
    for match in SOURCE.finditer(text):
        source = match[1].strip()
        linked = [link.target for link in links_in(source, source)]
        targets.update(linked or filter(None, [source]))
    return tuple(sorted(targets))


def is_kept_by_toolkit(path: str) -> bool:
    """Return whether the toolkit may copy a line into this note without naming its source."""
    return basename(path).startswith("_")


def may_hold_copies(note: Note) -> bool:
    """Return False for a note that needs no closer look, as most do not."""
    is_marked = "%% contextos:" in note.text or SOURCE.search(note.text)
    return bool(is_marked) or is_kept_by_toolkit(note.path)


def cited_texts(note: Note, is_private: IsPrivate) -> Iterator[str]:
    """Yield each form in which a line that cites a private note may be repeated elsewhere."""
    for number in _citing_lines(note, is_private):
        line = note.lines[number]
        if task := task_in(line, line):
            yield bare_value(task.title)
        text = bare_value(task.title if task else without_prefix(SOURCE.split(line)[0]))
        # In a context, what looks like a label is a fact's key.
        unlabelled = text if basename(note.path) == "_context.md" else _LABEL.sub("", text)
        texts = [text, unlabelled]
        if fact := parse_key_value(f"- {unlabelled}"):
            texts.append(f"context says {fact.value}")  # how a log names a disputed value
        yield from (form for form in texts if " " in words(form))  # "10" alone says too little


def quotable_texts(note: Note) -> Iterator[str]:
    """Yield the tasks, bullets and marked lines of a private note, which reports may quote."""
    tasks = {task.line: task.title for task in note.tasks}
    yield from map(bare_value, tasks.values())
    for number, line in enumerate(note.visible):
        if number not in tasks and (prefix_of(line)["bullet"] or CONFIRM.search(line)):
            text = bare_value(without_prefix(note.lines[number]))
            if " " in words(text):
                yield text


def withheld_lines(
    note: Note, private: PrivateText, is_private: IsPrivate, *, is_report: bool = False
) -> frozenset[int]:
    """Return the lines that cite a private note or repeat one that does, and those under them.

    In generated text, and all through a report, any link counts as citing.
    """
    is_list = basename(note.path) in (basename(PROJECT_TABLE), REVIEW_LIST, "_questions.md")
    every_line = range(note.properties.end, len(note.lines))
    generated = every_line if is_report or is_list else generated_lines(note)
    found = set(_citing_lines(note, is_private))
    for number in generated:
        line = note.lines[number]
        if private.quoted.occur_in(line):
            found.add(number)
        if any(is_private(link.target) for link in links_in(line, line)):
            found.add(number)
            if not is_list:  # one line names the source for the lines around it
                found.update(_run_around(note, number, generated))
    if private.citing:
        # A source that has been renamed leads nowhere, as on one side of a diff.
        sourced = (number for number in every_line if SOURCE.search(note.lines[number]))
        compared = every_line if is_kept_by_toolkit(note.path) else (*generated, *sourced)
        found.update(number for number in compared if private.cited.occur_in(note.lines[number]))
    whole = _with_their_blocks(note, found, generated) if found else ()
    return frozenset(number for number in whole if note.lines[number].strip())


def masked(note: Note, withheld: frozenset[int], conflicts: Sequence[range] = ()) -> Note:
    """Return the note with a placeholder for each withheld line, and a notice for each conflict."""
    if not withheld and not conflicts:
        return note
    return note.cached(_with_placeholders, withheld, tuple(conflicts))


def _with_placeholders(
    note: Note, withheld: frozenset[int], conflicts: tuple[range, ...]
) -> MaskedNote:
    texts = {number: _placeholder(note, number) for number in withheld}
    for conflict in conflicts:
        texts.update(dict.fromkeys(conflict, ""))
        # With blank lines around it, the notice joins no paragraph.
        comment = "# " if conflict.start < note.properties.end else ""
        texts[conflict[1]] = comment + CONFLICT_NOTICE
    lines = lines_with_ends(note.text)
    for number, text in texts.items():
        lines[number] = text + lines[number][len(lines[number].rstrip("\r\n")) :]
    return MaskedNote(
        note.path,
        "".join(lines),
        note.task_statuses,
        note.text,
        frozenset(texts),
        property_names=note.property_names,
    )


def _citing_lines(note: Note, is_private: IsPrivate) -> Iterator[int]:
    for number, line in enumerate(note.lines):
        if any(map(is_private, cited_targets(line))):
            yield number


def _run_around(note: Note, number: int, among: Collection[int]) -> Iterator[int]:
    """Yield the lines above and below this one, as far as the next blank line."""
    for step in (-1, 1):
        other = number + step
        while other in among and note.lines[other].strip():
            yield other
            other += step


def _with_their_blocks(note: Note, numbers: set[int], generated: Iterable[int]) -> set[int]:
    """Add the rest of each line's paragraph, and all that stands under its bullet."""
    whole, written = set(numbers), numbers.difference(generated)
    for block in note.blocks:
        if (block.kind == "item" and block.start in numbers) or (
            block.kind == "paragraph" and not written.isdisjoint(block.lines)
        ):
            whole.update(block.lines)
    return {number for number in whole if not note.lines[number].startswith("%% contextos:")}


def _placeholder(note: Note, number: int) -> str:
    line = note.lines[number]
    if number in note.table_lines:
        return f"| {WITHHELD} |"
    if number < note.properties.end:
        return f"# {WITHHELD}"
    prefix = prefix_of(line)
    if prefix["box"] and prefix["box"] != " ":
        # Without its box, a finished task is not taken for news to log.
        return line[: prefix.start("box") - 1] + WITHHELD
    return prefix[0] + WITHHELD
