"""Adding to a note's sections, in the note's own style."""

from collections.abc import Iterable, Sequence
from textwrap import dedent

from contextos_vault.errors import RefusedError
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import prefix_of, without_prefix, words
from contextos_vault.vault.generated import GeneratedBlock, block_named, wrap
from contextos_vault.vault.vocabulary import Vocabulary


def with_heading(note: Note, title: str, before: Section | None = None) -> tuple[Note, Section]:
    """`note` with a new, empty `##` section, at its end unless `before` is given."""
    splice = Splice(note.text)
    line = before.start if before else len(note.lines)
    splice.insert_block(line, [f"## {title}"])
    edited = Note(note.path, splice.text())
    added = (section for section in edited.sections if section.start in (line, line + 1))
    if section := next(added, None):
        return edited, section
    raise unclosed(note)


def with_section(
    note: Note, vocabulary: Vocabulary, kind: str, before: Sequence[str] = ()
) -> tuple[Note, Section]:
    """The note and its section of that kind, added ahead of the first of `before` if absent."""
    if section := vocabulary.find(note, kind):
        return note, section
    later = (found for other in before if (found := vocabulary.find(note, other)))
    return with_heading(note, vocabulary.names(kind)[0], next(later, None))


def with_title(note: Note, title: str, before: Section | None = None) -> tuple[Note, Section]:
    """The note and its section whose heading opens with `title`, added if absent."""
    wanted = f"{words(title)} "
    found = (section for section in note.sections if f"{words(section.title)} ".startswith(wanted))
    return (note, section) if (section := next(found, None)) else with_heading(note, title, before)


def own_end(note: Note, section: Section) -> int:
    """Where a section's own text ends, ahead of its sub-sections."""
    following = (other.start for other in note.sections if other.start > section.start)
    return note.content_end(section.body, next(following, len(note.lines)))


def add_bullets(note: Note, section: Section, texts: Sequence[str]) -> str:
    """The note's text with more bullets at the end of the section's list. One may span lines."""
    end = own_end(note, section)
    items = [b for b in note.top_blocks if b.kind == "item" and section.body <= b.start < end]
    splice = Splice(note.text)
    if items:
        prefix, line = prefix_of(note.lines[items[-1].start]), items[-1].end
        for offset, text in enumerate(texts, 1):
            bullet = prefix["bullet"]
            bullet = f"{int(bullet[:-1]) + offset}{bullet[-1]}" if bullet[0].isdigit() else bullet
            first, *rest = text.split("\n")
            indent = prefix["quote"] + " " * (len(bullet) - 1)
            splice.insert(line, [f"{prefix['quote']}{bullet} {first}", *(indent + r for r in rest)])
    else:
        line = end + 1
        splice.insert_block(end, [line for text in texts for line in f"- {text}".split("\n")])
    result = splice.text()
    if not Note(note.path, result).item_at(line):
        raise unclosed(note)
    return result


def add_at_top(note: Note, bullets: Sequence[str]) -> str:
    """The note's text with bullets ahead of its first list or `##` section."""
    first = next((b for b in note.top_blocks if b.kind == "item" or b.level > 1), None)
    splice = Splice(note.text)
    if first and first.kind == "item":
        splice.insert(first.start, bullets)
    else:
        splice.insert_block(first.start if first else len(note.lines), bullets)
    return splice.text()


def put_generated(note: Note, section: Section | None, name: str, lines: Sequence[str]) -> str:
    """Write the generated block `name`: where it stands, else at the end of `section`."""
    splice = Splice(note.text)
    if old := block_named(note, name):
        splice.remove(old.lines)
        splice.insert(old.lines.start, _rewritten(note, old, lines))
    else:
        splice.insert_block(
            own_end(note, section) if section else len(note.lines), wrap(name, lines)
        )
    return splice.text()


def _rewritten(note: Note, old: GeneratedBlock, lines: Sequence[str]) -> list[str]:
    """The block anew. The person's lines stay under the line that they followed, if it is left."""
    theirs = set(old.theirs)
    adopted = {words(without_prefix(note.lines[number])) for number in theirs} - {""}
    # A line of ours that they ticked, or wrote a remark after, is theirs now.
    ours = [
        line
        for line in lines
        if not (prefix_of(line)["bullet"] and _opens(words(without_prefix(line)), adopted))
        if words(without_prefix(line)) not in adopted
    ]
    under: dict[str, list[str]] = {}
    anchor = ""
    for number in old.lines[1:-1]:
        if number in theirs:
            under.setdefault(anchor, []).append(note.lines[number])
        elif note.lines[number].strip():
            anchor = note.lines[number]
    begin, *inner, end = wrap(old.name, ours)
    merged = [kept for line in inner for kept in (line, *under.pop(line, ()))]
    homeless = [line for group in under.values() for line in dedent("\n".join(group)).split("\n")]
    return [begin, *merged, end, *(["", *homeless] if homeless else [])]


def _opens(text: str, others: Iterable[str]) -> bool:
    return bool(text) and any(other.startswith(f"{text} ") for other in others)


def unclosed(note: Note) -> RefusedError:
    return RefusedError(
        "unclosed-block",
        f"{note.path} has a code block or comment that never closes and would hide new text; "
        "close it",
    )
