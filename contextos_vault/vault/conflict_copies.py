"""Recognise the copies that a sync tool makes when two computers changed the same file.

Some names say so outright. Others, such as iCloud's `Note 2.md`, could be the owner's own, so such
a note is a copy only if it stands beside its original and shares much of its text.
"""

from collections.abc import Callable, Iterator, Sequence

from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold, words
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind, Layout
from contextos_vault.vault.paths import (
    CERTAIN_SUFFIX,
    NUMBER_SUFFIX,
    OUR_NUMBER_SUFFIX,
    SYNC_SUFFIX,
    UNMISTAKABLE_SUFFIX,
)

_IDENTIFYING = ("date", "time", "title", "created")  # properties that tell two notes apart


def suspected_copies(paths: Sequence[str]) -> list[tuple[str, str]]:
    """Return each note that is named as a copy of a note beside it, with that note."""
    notes = sorted(path for path in paths if path.endswith(".md"))
    found = []
    for position, original in enumerate(notes):
        stem = original[: -len(".md")]
        # A space, a bracket and a hyphen sort before a dot, so copies come just before it.
        while position and notes[position - 1].startswith(stem):
            position -= 1
            if SYNC_SUFFIX.fullmatch(notes[position][len(stem) : -len(".md")]):
                found.append((notes[position], original))
    return found


def find_conflict_copies(
    paths: Sequence[str], layout: Layout, read: Callable[[str], Note | None]
) -> dict[str, str]:
    """Return the path of each conflict copy, with that of its original, which may be gone."""
    copies = {
        path: CERTAIN_SUFFIX.sub("", path)
        for path in paths
        if "onfli" in path.lower() and CERTAIN_SUFFIX.search(path)
    }
    # A copy of the settings may hold the only list of what is private.
    stem = layout.settings.removesuffix(".yaml")
    for path in (path for path in paths if path.startswith(stem) and path.endswith(".yaml")):
        if SYNC_SUFFIX.fullmatch(path[len(stem) : -len(".yaml")]):
            copies[path] = layout.settings
    boilerplate = None
    for copy, original in suspected_copies(paths):
        if copy in copies or _is_ledger_of_project(layout, copy, paths):
            continue
        if _name_suffices(layout, copy, original):
            copies[copy] = original
        elif not _is_our_second_note(copy, original, paths):
            if boilerplate is None:
                templates = filter(None, map(read, filter(layout.is_template, paths)))
                boilerplate = {line for note in templates for line in _own_lines(note)}
            if _share_their_text(read(copy), read(original), boilerplate):
                copies[copy] = original
    return {
        copy: copies.get(original, original)
        for copy, original in copies.items()
        if layout.kind(copy) is not Kind.EXEMPT
    }


def _is_ledger_of_project(layout: Layout, ledger: str, paths: Sequence[str]) -> bool:
    """Return whether a note is the ledger of a project of the owner's, such as "Phase 2"."""
    _, found, name = ledger.removesuffix(".md").partition("/_taken-project-")
    stem = f"{layout.projects}/{name}"
    if not found or not layout.is_owners(stem):
        return False
    return any(path == f"{stem}.md" or path.startswith(f"{stem}/") for path in paths)


def _suffix_of(copy: str, original: str) -> str:
    return copy[len(original) - len(".md") : -len(".md")]


def _name_suffices(layout: Layout, copy: str, original: str) -> bool:
    """Return whether a note beside its original is a copy whatever it holds.

    That is so for a default computer name, and for notes of which there can be only one.
    """
    suffix = _suffix_of(copy, original)
    if UNMISTAKABLE_SUFFIX.fullmatch(suffix):
        return True
    kind = layout.kind(original)
    if kind in (Kind.DAILY, Kind.WEEKLY):
        is_journal = kind is Kind.WEEKLY or layout.daily_note_date(original)
        return bool(is_journal and NUMBER_SUFFIX.fullmatch(suffix))
    if original.rpartition("/")[2].startswith("_taken-"):
        return suffix != suffix.lower() or " " in suffix  # "sales-desktop" may be a domain
    single = (layout.tasks, layout.inbox, layout.glossary, layout.resume)
    kinds = (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD, Kind.PROJECT, Kind.GENERATED)
    is_ours = kind in kinds and not layout.is_owners(original)  # "Phase 2" may be a project
    return layout.is_contextos and (is_ours or fold(original) in map(fold, single))


def _is_our_second_note(copy: str, original: str, paths: Sequence[str]) -> bool:
    """Return whether the toolkit numbered a note. It starts at (2), and Google Drive at (1)."""
    first = f"{original.removesuffix('.md')} (1).md"
    return bool(OUR_NUMBER_SUFFIX.fullmatch(_suffix_of(copy, original))) and first not in paths


def _share_their_text(copy: Note | None, original: Note | None, boilerplate: set[str]) -> bool:
    """Return whether two notes have half of the shorter's text and a fifth of the longer's."""
    if copy is None or original is None:
        return False
    if copy.lines == original.lines:
        return bool(copy.text.strip())
    if any(copy.properties.text(name) != original.properties.text(name) for name in _IDENTIFYING):
        return False
    if any(fold(section.title) == fold(copy.name) for section in copy.sections[:1]):
        return False
    ours, theirs = (set(_own_lines(note)) - boilerplate for note in (original, copy))
    shorter, longer = sorted(sum(map(len, lines)) for lines in (ours, theirs))
    shared = sum(map(len, ours & theirs))
    return shared > 0 and 2 * shared >= shorter and 5 * shared >= longer


def _own_lines(note: Note) -> Iterator[str]:
    """Yield the words of each line that is no property, heading or generated text."""
    generated = generated_lines(note)
    for number in range(note.properties.end, len(note.lines)):
        line = note.lines[number]
        if number not in generated and not line.startswith("#") and (text := words(line)):
            yield text
