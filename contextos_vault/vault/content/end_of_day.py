"""Read what a journal's End of Day hands on to the next day."""

from collections.abc import Iterator, Set

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import prefix_of, without_block_id, without_prefix, words

_LABEL = lazy_pattern(r"\*\*(?P<bold>[^*]+?)(?::\*\*|\*\*:|\*\*$)\s*|#+ (?P<heading>.*)")
_LOOKS_AHEAD = lazy_pattern(r"priorit|tomorrow|carry|roll ?over|next|open loop")


def handed_on(note: Note, section: Section, skip: Set[int]) -> Iterator[str]:
    """Yield each paragraph and bullet of the section as one line, without the lines in `skip`.

    If a label such as "**Tomorrow's priorities:**" says which part is for the next day, the other
    parts are a record, and are left out.
    """
    parts = _labelled_parts(note, section)
    ahead = [lines for label, lines in parts if _LOOKS_AHEAD.search(label)]
    for lines in ahead:
        for number in lines:
            text = _text(note, number)
            if number == lines[0]:
                text = _LABEL.sub("", text, 1)
            if number not in skip and words(note.visible[number]) and words(text):
                yield text
    if ahead:
        return
    for block in note.top_blocks:
        if block.start in section.lines and block.kind in ("item", "paragraph"):
            texts = [
                _text(note, n) for n in block.lines if n not in skip and note.visible[n].strip()
            ]
            if block.start not in skip and any(texts):
                yield " ".join(texts)


def _labelled_parts(note: Note, section: Section) -> list[tuple[str, list[int]]]:
    """Return the words of each label in a section, with the lines from it up to the next."""
    parts: list[tuple[str, list[int]]] = []
    label_indent = -1  # of the last label, if it is a bullet
    for number in range(section.body, section.end):
        prefix = prefix_of(note.visible[number])
        label = _LABEL.match(without_prefix(note.visible[number]))
        # A bullet under a label may open with bold words of its own.
        is_inner = parts and prefix["bullet"] and prefix.start("bullet") > label_indent
        if label and not is_inner:
            parts.append((words(label["bold"] or label["heading"]), []))
            label_indent = prefix.start("bullet") if prefix["bullet"] else -1
        if parts:
            parts[-1][1].append(number)
    return parts


def _text(note: Note, number: int) -> str:
    return without_block_id(without_prefix(note.lines[number]))
