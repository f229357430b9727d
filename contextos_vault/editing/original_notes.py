"""Keep current what the original convention lists by hand: domains, and their dates."""

import re
from collections.abc import Sequence

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.dates import ISO_DATE
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import plain, prefix_of, without_prefix, words
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.facts import cell_spans
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.thresholds import REGISTRY

_NOTES_THAT_LIST_DOMAINS = ("system/_architecture.md", "rules/_rules-tagging.md", REGISTRY)
_TRACKED_PATH = re.compile(r"[\w./-]*_(?:context|index|log)\b(?:\.md)?")
_TREE_MARKS = re.compile(r"[ │├└─]*")


def refresh_tracker(draft: Draft) -> None:
    """Give each row of the registry's "Last updated" table the date of the note that it names."""
    snapshot = draft.snapshot
    note = draft.open(f"{snapshot.layout.system}/{REGISTRY}")
    splice = Splice(note.text)
    for table in (block for block in note.top_blocks if block.kind == "table"):
        titles = [words(text) for text in _cells(note.lines[table.start])]
        column = next((n for n, title in enumerate(titles) if "updated" in title), None)
        for number in table.lines[2:]:
            line = note.lines[number]
            spans, target = cell_spans(line), _TRACKED_PATH.search(line)
            if column is None or column >= len(spans) or not target:
                continue
            path = snapshot.resolver.resolve(target[0], note.path)
            tracked = snapshot.note(path) if path else None
            if day := tracked and tracked.properties.date("updated"):
                start, end = spans[column]
                # A cell with the owner's own words and no date stays as it is.
                cell = ISO_DATE.sub(str(day), line[start:end], 1) if words(line[start:end]) else day
                splice.set(number, f"{line[:start]}{cell}{line[end:]}")
    draft.write(note.path, splice.text())


def list_new_domain(draft: Draft, name: str) -> list[str]:
    """Add a domain wherever the system's notes list the others, and return the changed paths."""
    snapshot = draft.snapshot
    others = [domain.name for domain in domains(snapshot) if domain.name != name]
    changed = []
    for path in (f"{snapshot.layout.system}/{note}" for note in _NOTES_THAT_LIST_DOMAINS):
        if others and snapshot.note(path):
            note = draft.open(path)
            text = _with_domain(note, others, name)
            if text != note.text:
                draft.write(note.path, text)
                changed.append(note.path)
    return changed


def _with_domain(note: Note, others: Sequence[str], name: str) -> str:
    """Return a note's text with one more entry after each of its lists of domains."""
    names = "|".join(map(re.escape, others))
    # An entry is a domain's name, alone or in a tag or path, with the marks around it.
    entry = re.compile(rf"(?<![\w-])[`*]*#?(?:[\w-]+/)*(?P<name>{names})(?![\w-])(?:/[\w.]*)?[`*]*")
    generated = generated_lines(note)
    last_entries: dict[tuple[int, str], tuple[int, re.Match[str]]] = {}
    for number in range(note.properties.end, len(note.lines)):
        line = note.lines[number]
        match = entry.match(line, _entry_start(line))
        block = next((top for top in note.top_blocks if number in top.lines), None)
        if match and block and number not in generated:
            # The bullets of a section form one list. A tree may list the domains at several places.
            section = max((s.start for s in note.sections_around(number)), default=-1)
            parent = _parent_in_tree(note, number) if block.kind == "code" else section
            last_entries[parent, match[0].replace(match["name"], "")] = number, match
    splice = Splice(note.text)
    for number, match in last_entries.values():
        line = note.lines[number]
        new = match[0].replace(match["name"], name)
        in_line = list(entry.finditer(line))
        item = note.item_at(number)
        if number in note.table_lines:
            splice.insert(number + 1, [f"| {new} |" + " |" * (len(cell_spans(line)) - 1)])
        elif len({other["name"] for other in in_line}) > 1:
            separator = line[in_line[0].end() : in_line[1].start()]
            if not words(separator):
                end = in_line[-1].end()
                splice.set(number, f"{line[:end]}{separator}{new}{line[end:]}")
        elif item:
            splice.insert(note.content_end(item.start, item.end), [line[: match.start()] + new])
        elif match[0] != match["name"] or plain(without_prefix(line)) == match["name"]:
            # Before the last entry, since in a tree its children may follow it.
            splice.insert(number, [line[: match.start()].replace("└", "├") + new])
    return splice.text()


def _entry_start(line: str) -> int:
    """Return the column after a line's bullet, its table edge or the lines of a drawn tree."""
    if line.lstrip().startswith("|") and (spans := cell_spans(line)):
        return spans[0][0]
    marks = _TREE_MARKS.match(line, prefix_of(line).end())
    assert marks  # it matches the empty string too
    return marks.end()


def _parent_in_tree(note: Note, number: int) -> int:
    """Return the nearest line above that is indented less."""
    depth = _entry_start(note.lines[number])
    return next((n for n in range(number, -1, -1) if _entry_start(note.lines[n]) < depth), -1)


def _cells(line: str) -> list[str]:
    return [line[start:end] for start, end in cell_spans(line)]
