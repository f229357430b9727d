"""Draft a domain's first context from the owner's overview note, in the owner's own words."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.sections import add_bullets, ensure_section
from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note, visible_text
from contextos_vault.markdown.text import plain, without_block_id, without_prefix, words
from contextos_vault.vault.content.dated_history import find_history
from contextos_vault.vault.content.templates import without_placeholders
from contextos_vault.vault.facts import cell_spans, parse_key_value
from contextos_vault.vault.privacy import WITHHELD, PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens, note_tokens

_SHARE_OF_LIMIT = 0.75  # the rest is room for what will be filed
_MAX_KEY_WORDS = 4


class DraftedContext(NamedTuple):
    """Holds a context's text, and how many of the overview's statements it has and lacks."""

    text: str
    lines: int
    left_out: int  # for lack of room


def draft_context(snapshot: Snapshot, blank: Note, overview: PublicNote) -> DraftedContext:
    """Return the `blank` context with the overview's statements, as many as fit."""
    source = f"(source: {snapshot.resolver.link_to(overview.path)})"
    room = snapshot.settings.context_limit * _SHARE_OF_LIMIT - note_tokens(blank)
    sections: dict[str, list[str]] = {}
    keys: set[str] = set()
    left_out = 0
    for labels, statement in dict.fromkeys(_statements(snapshot, overview)):
        text = _with_working_links(snapshot, " — ".join([*labels, statement]), overview, blank)
        line = f"{without_placeholders(text)} {source}"
        if snapshot.redact(line) != line or find_history(snapshot, Note("", f"- {line}")):
            continue
        cost = count_tokens(f"- {line}\n") + 1
        if cost > room:
            left_out += 1
            continue
        room -= cost
        sections.setdefault(_section_for(statement, text, keys), []).append(line)
    note = blank
    for kind, lines in sections.items():
        note, section = ensure_section(note, snapshot.settings.vocabulary, kind)
        note = Note(note.path, add_bullets(note, section, lines))
    return DraftedContext(note.text, sum(map(len, sections.values())), left_out)


def _section_for(statement: str, text: str, keys: set[str]) -> str:
    """Return the kind of section for a statement. `keys` collects those of the key facts."""
    if statement.endswith("?"):
        return "open_questions"
    own, labelled = parse_key_value(statement), parse_key_value(text)
    if own and labelled and len(own.key.split()) <= _MAX_KEY_WORDS and labelled.name not in keys:
        keys.add(labelled.name)
        return "key_facts"
    return "true_now"


def _statements(snapshot: Snapshot, note: Note) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each paragraph, innermost bullet and table row, with the labels that it stands under.

    Tasks, quotations, code and dated history do not say what is true now, and are left out.
    """
    skipped = {number for passage in find_history(snapshot, note) for number in passage.lines}
    task_lines = {task.line for task in note.tasks}
    for block in note.blocks:
        if block.kind in ("quote", "code", "html") or block.start in task_lines:
            skipped.update(block.lines)
    for block in note.blocks:
        if block.start in skipped:
            continue
        labels = _labels(note, block)
        for text in _texts_of(note, block):
            if words(text) and WITHHELD not in text and not text.startswith(("![", "<%", "`$=")):
                yield labels, text


def _texts_of(note: Note, block: Block) -> list[str]:
    if block.kind == "table":
        header, _, *rows = (_cells(_shown(note, number)) for number in block.lines)
        return [_row_text(header, row) for row in rows]
    if block.kind == "item":
        has_children = any(note.item_at(number) for number in block.lines[1:])
        return [] if has_children else [_joined(note, block)]
    if block.kind != "paragraph" or block.depth:
        return []
    lines = [_shown(note, number) for number in block.lines]
    return lines if all(map(parse_key_value, lines)) else [_joined(note, block)]


def _cells(line: str) -> list[str]:
    return [line[start:end].replace("\\|", "|") for start, end in cell_spans(line)]


def _row_text(header: list[str], row: list[str]) -> str:
    """Return a row as its first cell, followed by each other cell under its column's name."""
    rest = [
        f"{name} {cell}".strip() for name, cell in zip(header[1:], row[1:], strict=False) if cell
    ]
    return f"{row[0]} ({', '.join(rest)})" if rest else ""


def _labels(note: Note, block: Block) -> tuple[str, ...]:
    """Return the headings and bullets above a block. Without "Ideas", a wish reads as a fact."""
    sections = sorted(note.sections_around(block.start), key=lambda section: section.start)
    first = note.top_blocks[0]
    title = first.start if first.level == 1 else -1
    parents = sorted(item for item in note.items_around(block.start) if item.start < block.start)
    labels = [plain(section.title) for section in sections if section.start != title]
    labels += [_joined(note, parent) for parent in parents]
    return tuple(label.rstrip(":") for label in labels if words(label))


def _joined(note: Note, block: Block) -> str:
    """Return a block's own text on one line, without the bullets or the code under it."""
    rest = takewhile(lambda number: not note.item_at(number), block.lines[1:])
    return " ".join(" ".join(_shown(note, number) for number in (block.start, *rest)).split())


def _shown(note: Note, number: int) -> str:
    """Return a line without its bullet, its comments and its block id."""
    line, visible = note.lines[number], note.visible[number]
    if "%%" in line or "<!--" in line or not visible.strip():
        line = visible
    return without_block_id(without_prefix(line)).strip()


def _with_working_links(snapshot: Snapshot, text: str, overview: Note, context: Note) -> str:
    """Return the text with links that work from the context. A link to no note becomes words."""
    links = links_in(text, visible_text(text))
    if all(snapshot.resolver.resolve(link.target, overview.path) for link in links):
        return relocate_links(snapshot, text, overview.path, context.path)
    return plain(text)
