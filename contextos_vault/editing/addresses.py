"""Find the section of a note that an address names, the same way for reading and for writing.

An address is a heading's title or its first words, `Parent#Child` for a heading under another, or
`Title (12)` for the heading on line 12.
"""

import re
from collections.abc import Sequence

from contextos_vault.errors import InputError, nearest
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import clipped, fold, words
from contextos_vault.vault.tokens import count_fitting

OUTLINE_TOKENS = 150

_WITH_LINE = re.compile(r"(.+) \(([0-9]{1,6})\)")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_SEPARATOR = re.compile(r"#+|\s[>›]\s#*")
# Such text was meant as an address, unlike the titles "C#" and "Order #12".
_LIKE_AN_ADDRESS = re.compile(r"^\^|[^\s#]#+[^\s#]|\s[>›]\s|\[\[.*#")
_LABEL = re.compile(r"\b(?:\w*\d\w*|\w)\b")  # what tells "Option A" from "Option B"
_PATH_SEPARATOR = re.compile(r"/|\\|->|→|::")
_FILLER = re.compile(r"^(?:the|my|our|section|heading) | (?:section|heading)$")
_MISSPELT = 80  # percent alike


def find_section(note: Note, address: str) -> Section | None:
    """Return the section that an address names, if there is one. Raise if several fit."""
    title = plain_title(address)
    matches = _titled(note.sections, title)
    if not matches and (numbered := _WITH_LINE.fullmatch(title)):
        line = int(numbered[2]) - 1
        matches = [s for s in note.sections if s.start == line and _titled([s], numbered[1])]
    if not matches and len(parts := _SEPARATOR.split(title)) > 1:
        matches = _titled(note.sections, parts[0].strip())
        for part in parts[1:]:
            below = [s for s in note.sections if any(above in matches for above in s.lineage[1:])]
            matches = _titled(below, part.strip())
    if len(matches) > 1:
        options = "; ".join(_address_of(section) for section in matches[:8])
        message = f'Several headings of {note.path} fit "{address[:80]}". Give one of: {options}'
        raise InputError("ambiguous-section", message)
    return next(iter(matches), None)


def find_block(note: Note, address: str) -> range | None:
    """Return the lines of the block that an address such as `^id` names, if there is one."""
    anchor = plain_title(address)
    line = note.anchor_line(anchor) if anchor.startswith("^") else None
    block = None if line is None else note.block_at(line)
    return block.lines if block else None


def plain_title(address: str) -> str:
    """Return an address on one line, without the marks of a heading."""
    return " ".join(address.lstrip("# ").split())


def seems_a_miss(note: Note, address: str) -> bool:
    """Return whether an address that names nothing was likelier meant for an existing section."""
    title = plain_title(address)
    if not title or _LIKE_AN_ADDRESS.search(title):
        return True
    numbered = _WITH_LINE.fullmatch(title)
    if numbered and not _YEAR.fullmatch(numbered[2]) and _titled(note.sections, numbered[1]):
        return True
    titles = {words(section.title) for section in note.sections}
    steps = _PATH_SEPARATOR.split(title)
    if len(steps) > 1 and all(words(step) in titles for step in steps):
        return True
    if find_block(note, f"^{title}"):
        return True
    wanted = _FILLER.sub("", words(title))
    for section in note.sections:
        own = words(section.title)
        is_note_title = section is note.sections[0] and section.level == 1
        if wanted and f" {wanted} " in f" {own} " and not is_note_title:
            return True
        if any(wanted == f"{words(above.title)} {own}" for above in section.lineage[1:]):
            return True
        if _LABEL.findall(wanted) == _LABEL.findall(own) and nearest(wanted, [own], _MISSPELT):
            return True
    return False


def no_section_error(note: Note, address: str, advice: str = "") -> InputError:
    """Return the error that lists a note's sections."""
    listed = outline(note, range(len(note.lines))) or " It has no headings."
    message = f'{note.path} has no section "{address[:80]}".{advice}{listed}'
    return InputError("no-such-section", message)


def outline(note: Note, lines: range) -> str:
    """Return a sentence that lists the headings among those lines, or an empty string."""
    titles = [f"{_address_of(section)};" for section in note.sections if section.start in lines]
    if not titles:
        return ""
    count = count_fitting(titles, OUTLINE_TOKENS - 10)
    ellipsis = " …" if count < len(titles) else ""
    return f" Sections, by line: {' '.join(titles[:count]).removesuffix(';')}{ellipsis}"


def _address_of(section: Section) -> str:
    return f"{clipped(section.title, 60)} ({section.start + 1})"


def _titled(sections: Sequence[Section], title: str) -> list[Section]:
    """Return the sections with this very title, else with its words, else that start with them."""
    key = words(title)
    exact = [s for s in sections if fold(s.title) == fold(title)]
    if exact or not key:
        return exact
    same = [s for s in sections if words(s.title) == key]
    return same or [s for s in sections if words(s.title).startswith(f"{key} ")]
