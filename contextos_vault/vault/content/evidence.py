"""Read the items of a journal or a meeting note, with their dates and where they belong."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta

from contextos_vault.markdown.conflicts import conflicted_lines
from contextos_vault.markdown.footnotes import definitions
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.vault.cache import NoteMetadata
from contextos_vault.vault.content.domains import DomainOrProject, aliases_of
from contextos_vault.vault.content.items import Item, ItemReader
from contextos_vault.vault.content.logs import day_in_title, entry_date
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.templates import template_path, unwritten_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.link_cache import LinkAwareCache, name_codes
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.paths import is_excluded
from contextos_vault.vault.privacy import holds_transcript
from contextos_vault.vault.snapshot import Snapshot

TEMPLATES = {
    Kind.DAILY: "Daily-Journal",
    Kind.WEEKLY: "Weekly-Journal",
    Kind.MEETING: "Meeting-Note",
}
_RETROSPECTIVE_WORDS = {"review", "summary"}  # in headings written at a week's end
_TO_FRIDAY = timedelta(days=4)
# A heading with a digit in it, or a line that may underline one.
_DATED_HEADING = re.compile(r"\n *+(?:#[^\n0-9]*+[0-9]|(?<!\n\n)[-=]++[ \t]*+(?:\n|$))")


def is_dated_note(snapshot: Snapshot, path: str) -> bool:
    """Return whether a note is a journal or a meeting note, or else has a date in its name.

    A vault with folders of its own keeps its meetings in notes of the last kind.
    """
    return _is_dated(snapshot.index, path)


def dated_notes(snapshot: Snapshot) -> list[str]:
    """Return the sorted paths of all the notes for which `is_dated_note` is true."""
    return list(snapshot.index.cached(_dated_paths))


def _dated_paths(index: PathIndex) -> list[str]:
    return sorted(path for path in index.kinds if _is_dated(index, path))


def _is_dated(index: PathIndex, path: str) -> bool:
    kind = index.kinds.get(path)
    if kind is not Kind.OTHER:
        return kind in TEMPLATES
    if index.named_day(path) is None:
        return False
    return not holds_transcript(path) and not is_excluded(index.layout.excluded, path)


def items_of(
    snapshot: Snapshot, note: Note, day: date, *, today: date | None = None
) -> Iterator[Item]:
    """Yield the items of a note about `day`, each dated by the day on which it was written.

    No heading dates an item later than `today`, which defaults to the snapshot's.
    """
    reader = ItemReader(note, day, snapshot.settings.vocabulary, lines_not_written(snapshot, note))
    kind = snapshot.kind(note.path)
    for item in reader.items():
        written = _day_written(item, kind, today or snapshot.today)
        yield item if written == day else replace(item, day=written)


def lines_not_written(snapshot: Snapshot, note: Note) -> set[int]:
    """Return the lines of a dated note that the user did not write.

    Those are a template's hints, generated lines, merge conflicts, and definitions of links.
    """
    vocabulary = snapshot.settings.vocabulary
    template = TEMPLATES.get(snapshot.kind(note.path), TEMPLATES[Kind.MEETING])
    skip = unwritten_lines(snapshot, note, template)
    skip.update(conflicted_lines(note))
    # This section reports on a distillation, so it must not feed the next one.
    if report := vocabulary.find(note, "context_written"):
        skip.update(n for n in report.lines if note.section_at(n) is report)
    if "]:" in note.text:
        skip.update(*(lines for label, lines in definitions(note).items() if label[0] != "^"))
    return skip


def owners_of(router: Router, item: Item) -> set[DomainOrProject]:
    """Return the domains and projects that an item belongs to.

    An item that points to none belongs where its paragraph does, if that is exactly one place.
    """
    note = item.note
    owners = router.route(note, [n for n in item.lines if n not in item.details])
    if not owners and (block := note.block_at(item.lines[0])):
        around = router.route(note, [*item.lines, *block.lines])
        owners = around if len(around) == 1 else set()
    return owners


def last_day_of(snapshot: Snapshot, note: Note, day: date) -> date:
    """Return the latest day that any item of a note about `day` can ever be dated with."""
    kind = snapshot.kind(note.path)
    if kind is Kind.DAILY:
        return day
    last = day + _TO_FRIDAY if kind is Kind.WEEKLY else day
    heading_days = map(day_in_title, _possibly_dated_titles(note))
    return max([last, *filter(None, heading_days)])


def linked_names(note: Note, numbers: Iterable[int]) -> tuple[int, ...]:
    """Return the codes of the names that these lines link to, for a `LinkAwareCache`."""
    targets = []
    for number in numbers:
        line = note.lines[number]
        if "[" in line:
            # Routing uses only the visible links, but a line's code also uses those in comments.
            for masked in {line, note.visible[number]}:
                targets += [link.target for link in links_in(line, masked)]
    return name_codes(targets)


def routing_cache(
    snapshot: Snapshot, router: Router, name: str, basis: object = ""
) -> LinkAwareCache:
    """Return a cache for results that are computed from a note's items and their routing.

    All its entries lapse with a change to the settings, the templates, the names of the domains and
    projects, or `basis`.
    """
    settings = snapshot.settings
    metadata = snapshot.metadata
    owners: list[DomainOrProject] = [*router.domains, *router.projects]
    names = [(o.name, o.home, o.folders, aliases_of(snapshot, o)) for o in owners]
    templates = [snapshot.spelled(template_path(snapshot, t)) for t in TEMPLATES.values()]
    digests = [metadata.get(path, NoteMetadata()).digest for path in templates]
    cache_key = repr([settings.text, settings.never_store, snapshot.layout, names, digests, basis])
    # A line that links to a meeting may belong where the meeting does.
    private = snapshot.private_paths
    meetings = {p: metadata[p].digest for p in snapshot.paths_of(Kind.MEETING) if p not in private}
    return LinkAwareCache(snapshot, name, cache_key, meetings)


def _possibly_dated_titles(note: Note) -> list[str]:
    """Return a note's section titles, or none if a quick search shows that none has a date."""
    if not _DATED_HEADING.search("\n".join(["", *note.lines[note.properties.end :]])):
        return []
    return [section.title for section in note.sections]


def _day_written(item: Item, kind: Kind, today: date) -> date:
    """Return the day on which an item was written.

    A note that spans days, such as a running one-to-one, dates its parts by their headings. The
    review in a weekly journal counts as written on Friday.
    """
    if kind is Kind.DAILY:
        return item.day
    for outer in item.note.sections_around(item.lines[0]):
        if (day := entry_date(outer)) and item.day < day <= today:
            return day
        if kind is Kind.WEEKLY and _RETROSPECTIVE_WORDS & set(words(outer.title).split()):
            return min(item.day + _TO_FRIDAY, today)
    return item.day
