"""Edits to a context's key facts and open questions."""

from collections.abc import Iterable, Sequence
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import add_bullets, with_section
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import prefix_of, without_block_id, without_prefix
from contextos_vault.vault.content.facts import Fact
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.vocabulary import Vocabulary


def add_facts(note: Note, vocabulary: Vocabulary, facts: Iterable[tuple[str, str]]) -> str:
    note, section = with_section(
        note, vocabulary, "key_facts", ("open_questions", "related_domains")
    )
    return add_bullets(note, section, [f"{key}: {value}" for key, value in facts])


def add_questions(note: Note, vocabulary: Vocabulary, texts: Sequence[str]) -> str:
    note, section = with_section(note, vocabulary, "open_questions", ["related_domains"])
    return add_bullets(note, section, texts)


def replace_value(note: Note, fact: Fact, value: str) -> str:
    """Only the value changes; the bullet, the key's styling and a block id stay."""
    line = note.lines[fact.line]
    if fact.in_table:
        value = value.replace("\\|", "|").replace("|", "\\|")
    splice = Splice(note.text)
    splice.set(fact.line, line[: fact.start] + value + line[fact.end :])
    splice.remove(fact.lines[1:])
    return splice.text()


def replace_facts(
    note: Note, fact: Fact, value: str, outdated: Iterable[Fact]
) -> tuple[str, list[str]]:
    """Replace a value and drop the lines that it settles. Also returns what they all said."""
    gone = [number for other in outdated for number in other.lines]
    was = [without_block_id(without_prefix(note.lines[fact.line]))]
    was += [without_prefix(note.lines[number]) for number in (*fact.lines[1:], *gone)]
    edited = Note(note.path, replace_value(note, fact, value))
    return remove_lines(edited, (n - fact.wrapped * (n > fact.line) for n in gone)), was


def touch(draft: Draft, path: str, name: str = "updated") -> str | None:
    """Move a date property up to today, or return a sentence on why it could not be."""
    note, today = draft.open(path), draft.snapshot.today
    try:
        if (note.properties.date(name) or date.min) < today:
            draft.write(path, set_property(note.text, name, str(today)))
    except RefusedError as error:
        return f"`{name}` was not moved, since {error}. Set it by hand."
    return None


def add_beside(note: Note, fact: Fact, text: str) -> str:
    """A sub-bullet of the fact, or a bullet under the table or paragraph that holds it."""
    splice = Splice(note.text)
    item, block = note.item_at(fact.line), note.block_at(fact.line)
    if item:
        prefix = prefix_of(note.lines[fact.line])
        bullet = prefix["bullet"]
        indent = prefix["quote"] + " " * (len(bullet) + 1)
        splice.insert(item.end, [f"{indent}{bullet if bullet in '-*+' else '-'} {text}"])
    else:
        splice.insert_block(block.end if block else fact.line + 1, [f"- {text}"])
    return splice.text()


def remove_lines(note: Note, numbers: Iterable[int]) -> str:
    splice = Splice(note.text)
    splice.remove_blocks(numbers)
    return splice.text()


def require_unlinked(draft: Draft, note: Note, lines: range) -> None:
    anchors = [f"#^{name}" for name, number in note.block_ids.items() if number in lines]
    for other in draft.snapshot.notes_of(*Kind) if anchors else ():
        if any(anchor in other.text.lower() for anchor in anchors):
            message = f"{other.path} links to that very line. Remove the link first."
            raise RefusedError("not-rejectable", message)
